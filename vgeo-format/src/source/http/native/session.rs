//! Carries out reads on the HTTP thread: sends their requests, follows redirects and handles cancellation.

use std::{
    collections::HashMap,
    error::Error,
    future::poll_fn,
    sync::{
        Arc, Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{BodyExt, Empty};
use hyper::{HeaderMap, Request, Version, header};
use url::{Origin, Position};

use super::{
    limit::OriginLimit,
    options::HttpOptions,
    pool::{Pool, new_pool},
    redirect::{MAX_REDIRECTS, redirect_target},
};
use crate::{
    Url,
    source::{
        Bytes, Reply,
        http::{
            pace::Pace,
            parts::read_in_parts,
            request::{has_credentials, range_header},
            response::Download,
            retry::AttemptError,
        },
        transport::{Delivery, Failure, ReadRequest},
    },
};

/// A cancelled read of up to this size is received and discarded. HTTP/1.1 can abort a request only by closing its
/// connection, and reconnecting costs more than that.
const MAX_DRAINED_BYTES: u64 = 256 << 10;

/// The connections and limits that all reads of one client share.
pub(super) struct Session {
    options: HttpOptions,
    http_pool: OnceLock<Result<Pool, rustls::Error>>,
    https_pool: OnceLock<Result<Pool, rustls::Error>>,
    limits: Mutex<HashMap<Origin, Arc<OriginLimit>>>,
}

enum Outcome {
    Delivered(Delivery),
    Redirected(Url),
}

impl Session {
    pub fn new(options: HttpOptions) -> Self {
        Self { options, http_pool: OnceLock::new(), https_pool: OnceLock::new(), limits: Mutex::default() }
    }

    pub async fn read(self: Arc<Self>, url: Arc<Url>, request: ReadRequest, reply: Reply<Result<Delivery, Failure>>) {
        let should_drain = AtomicBool::new(false);
        let attempt = |request| self.attempt(&url, request, &should_drain);
        let mut work = Box::pin(read_in_parts(request, self.options.attempts, self.options.timeout, attempt));
        if let Some(answer) = reply.unless_cancelled(&mut work).await {
            return reply.send(answer);
        }
        // The read was cancelled. Finish only the response in flight, and only if that saves its connection.
        poll_fn(|context| {
            let is_draining = should_drain.load(Relaxed) && work.as_mut().poll(context).is_pending();
            if is_draining && should_drain.load(Relaxed) { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }

    /// Sends a request and follows its redirects. `should_drain` is set while a small read uses an HTTP/1.1 connection.
    async fn attempt(
        &self,
        url: &Url,
        request: ReadRequest,
        should_drain: &AtomicBool,
    ) -> Result<Delivery, AttemptError> {
        let is_small = matches!(&request, ReadRequest::Range(range) if range.end - range.start <= MAX_DRAINED_BYTES);
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let limit = self.limit(&url);
            let _permit = limit.acquire().await;
            should_drain.store(is_small && !limit.is_http2(), Relaxed);
            let outcome = self.exchange(&url, &request, &limit).await;
            should_drain.store(false, Relaxed);
            match outcome? {
                Outcome::Delivered(delivery) => return Ok(delivery),
                Outcome::Redirected(next) => url = next,
            }
        }
        Err(AttemptError::permanent(format_args!("the server redirected it more than {MAX_REDIRECTS} times")))
    }

    /// Sends one HTTP request and reads its response.
    async fn exchange(&self, url: &Url, request: &ReadRequest, limit: &OriginLimit) -> Result<Outcome, AttemptError> {
        let sent = self.pool(url)?.request(self.http_request(url, request)?);
        let response = self.with_timeout(sent).await?.map_err(connection_failed)?;
        if response.version() == Version::HTTP_2 {
            limit.set_http2();
        }
        let (status, headers) = (response.status(), response.headers());
        if let Some(next) = redirect_target(url, status, headers)? {
            return Ok(Outcome::Redirected(next));
        }
        let mut download = Download::accept(request, status.as_u16(), |name| joined_header(headers, name))?;
        let (mut body, mut pace) = (response.into_body(), Pace::new(self.options.timeout));
        while download.wants_body()
            && let Some(frame) = self.with_timeout(body.frame()).await?
        {
            let chunk = frame.map_err(connection_failed)?.into_data().unwrap_or_default();
            download.push(&chunk)?;
            if !download.is_complete() {
                pace.count(chunk.len()).map_err(AttemptError::transient)?;
            }
        }
        download.finish(Some(url.clone())).map(Outcome::Delivered)
    }

    async fn with_timeout<T>(&self, step: impl Future<Output = T>) -> Result<T, AttemptError> {
        let timeout = self.options.timeout;
        tokio::time::timeout(timeout, step).await.map_err(|_| AttemptError::timed_out(timeout))
    }

    fn http_request(&self, url: &Url, request: &ReadRequest) -> Result<Request<Empty<Bytes>>, AttemptError> {
        let uri = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
        let mut builder = Request::get(uri)
            .header(header::USER_AGENT, concat!("vgeo/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT_ENCODING, "identity");
        builder = match range_header(request) {
            Some(range) => builder.header(header::RANGE, range),
            // A manifest keeps its name when it changes, so caches must revalidate it.
            None => builder.header(header::CACHE_CONTROL, "max-age=0"),
        };
        if has_credentials(url) {
            let escaped = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let credentials: Vec<u8> = percent_encoding::percent_decode_str(&escaped).collect();
            builder = builder.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        let mut http_request = builder.body(Empty::new()).map_err(AttemptError::permanent)?;
        http_request.headers_mut().extend(self.options.headers_for(url));
        Ok(http_request)
    }

    fn limit(&self, url: &Url) -> Arc<OriginLimit> {
        let mut limits = self.limits.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = limits.entry(url.origin()).or_insert_with(|| {
            let limit = OriginLimit::new(self.options.max_connections);
            if self.options.h2c && url.scheme() == "http" {
                limit.set_http2();
            }
            Arc::new(limit)
        });
        limit.clone()
    }

    fn pool(&self, url: &Url) -> Result<&Pool, AttemptError> {
        let is_https = url.scheme() == "https";
        let pool = if is_https { &self.https_pool } else { &self.http_pool };
        pool.get_or_init(|| new_pool(&self.options, is_https)).as_ref().map_err(AttemptError::permanent)
    }
}

/// A header's value. Repeated lines are joined with commas, as a browser joins them.
fn joined_header(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.map(String::from).reduce(|joined, line| format!("{joined}, {line}"))
}

/// Reports the innermost error, because the outer ones name only the stage that failed.
fn connection_failed(error: impl Error) -> AttemptError {
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    AttemptError::transient(format_args!("the connection failed: {}", innermost.unwrap_or(&error)))
}

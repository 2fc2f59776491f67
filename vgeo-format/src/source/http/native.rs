//! HTTP and HTTPS on hyper, on a thread of its own.
//!
//! Reads queue in order at a gate for each origin, which lets through as many as there are connections, or streams
//! once the server has shown that it speaks HTTP/2. A read cancelled at the gate costs nothing.

use std::{
    collections::HashMap,
    error::Error,
    sync::{
        Arc, Mutex, Once, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::{BodyExt, Empty};
use hyper::{Request, Response, Version, body::Incoming, header};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use tokio::sync::{Semaphore, mpsc};
use url::{Origin, Position};

use super::{
    options::{HttpOptions, MAX_STREAMS},
    parts::gather,
    retry::Setback,
    rules::{self, Download},
};
use crate::{
    Url,
    location::moved_within_origin,
    source::{
        Bytes, Reply,
        transport::{Delivery, Failure, Transport, Want},
    },
};

const MAX_REDIRECTS: usize = 8;
/// HTTP/1.1 can abort a request only by closing its connection, which costs more than receiving this much.
const MAX_DRAINED_BYTES: u64 = 256 << 10;

type Pool = legacy::Client<HttpsConnector<HttpConnector>, Empty<Bytes>>;

struct Job {
    url: Arc<Url>,
    want: Want,
    reply: Reply<Result<Delivery, Failure>>,
}

/// Starts the thread when the first URL is opened.
#[derive(Default)]
pub(in crate::source) struct Client {
    options: HttpOptions,
    jobs: OnceLock<mpsc::UnboundedSender<Job>>,
}

impl Client {
    pub fn new(options: HttpOptions) -> Self {
        Self { options, jobs: OnceLock::new() }
    }

    pub fn transport(&self, url: &Url) -> impl Transport + use<> {
        HttpTransport { jobs: self.jobs.get_or_init(|| start(self.options.clone())).clone(), url: url.clone().into() }
    }
}

struct HttpTransport {
    jobs: mpsc::UnboundedSender<Job>,
    url: Arc<Url>,
}

impl Transport for HttpTransport {
    fn fetch(&self, want: Want, reply: Reply<Result<Delivery, Failure>>) {
        // The job keeps the thread running, so that a read outlives its source.
        let jobs = self.jobs.clone();
        let reply = reply.wrap(|answer, reply| {
            reply.send(answer);
            drop(jobs);
        });
        if let Err(mpsc::error::SendError(job)) = self.jobs.send(Job { url: self.url.clone(), want, reply }) {
            job.reply.send(Err(Failure::other("the HTTP thread could not be started")));
        }
    }
}

/// A failure to start closes the channel, which `fetch` reports.
fn start(options: HttpOptions) -> mpsc::UnboundedSender<Job> {
    let (sender, mut jobs) = mpsc::unbounded_channel();
    if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
        let session = Arc::new(Session { options, pools: Default::default(), gates: Mutex::default() });
        let _ = thread::Builder::new().name("vgeo-http".into()).spawn(move || {
            runtime.block_on(async {
                while let Some(job) = jobs.recv().await {
                    tokio::spawn(session.clone().run(job));
                }
            });
        });
    }
    sender
}

struct Session {
    options: HttpOptions,
    /// For `http://` and for `https://`, which alone has to load the system's certificates.
    pools: [OnceLock<Result<Pool, rustls::Error>>; 2],
    gates: Mutex<HashMap<Origin, Arc<Gate>>>,
}

struct Gate {
    places: Semaphore,
    multiplexed: Once,
}

impl Session {
    async fn run(self: Arc<Self>, Job { url, want, reply }: Job) {
        let worth_draining = AtomicBool::new(false);
        let attempt = |want| self.attempt(&url, want, &worth_draining);
        let mut work = Box::pin(gather(&url, want, self.options.attempts, attempt, tokio::time::sleep));
        if let Some(answer) = reply.unless_cancelled(&mut work).await {
            return reply.send(answer);
        }
        std::future::poll_fn(|context| {
            let finished = !worth_draining.load(Relaxed) || work.as_mut().poll(context).is_ready();
            if finished || !worth_draining.load(Relaxed) { ().into() } else { std::task::Poll::Pending }
        })
        .await;
    }

    /// `worth_draining` is set while a small read occupies an HTTP/1.1 connection.
    async fn attempt(&self, url: &Url, want: Want, worth_draining: &AtomicBool) -> Result<Delivery, Setback> {
        let is_small = matches!(&want, Want::Range(range) if range.end - range.start <= MAX_DRAINED_BYTES);
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let gate = self.gate(&url);
            let _place = gate.places.acquire().await;
            worth_draining.store(is_small && !gate.multiplexed.is_completed(), Relaxed);
            let outcome = self.exchange(&url, &want, &gate).await;
            worth_draining.store(false, Relaxed);
            match outcome? {
                Outcome::Delivered(delivery) => return Ok(delivery),
                Outcome::Redirected(next) => url = next,
            }
        }
        Err(Setback::refusal(format_args!("the server redirected it more than {MAX_REDIRECTS} times")))
    }

    async fn exchange(&self, url: &Url, want: &Want, gate: &Gate) -> Result<Outcome, Setback> {
        let response = self.in_time(self.pool(url)?.request(self.request(url, want)?)).await?.map_err(broken)?;
        if response.version() == Version::HTTP_2 {
            self.widen(gate);
        }
        if let Some(next) = redirect(url, &response)? {
            return Ok(Outcome::Redirected(next));
        }
        let mut download = Download::accept(want, response.status().as_u16(), |name| field(&response, name))?;
        let mut body = response.into_body();
        while download.wants_body()
            && let Some(frame) = self.in_time(body.frame()).await?
        {
            download.push(frame.map_err(broken)?.data_ref().map_or(&[], |chunk| chunk))?;
        }
        download.finish(Some(url.clone())).map(Outcome::Delivered)
    }

    async fn in_time<T>(&self, step: impl Future<Output = T>) -> Result<T, Setback> {
        tokio::time::timeout(self.options.timeout, step).await.map_err(|_| Setback::silence(self.options.timeout))
    }

    fn request(&self, url: &Url, want: &Want) -> Result<Request<Empty<Bytes>>, Setback> {
        let uri = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
        let mut request = Request::get(uri)
            .header(header::USER_AGENT, concat!("vgeo/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT_ENCODING, "identity");
        request = match rules::range_header(want) {
            Some(range) => request.header(header::RANGE, range),
            // A manifest keeps its name when it changes, so a cache on the way should revalidate it.
            None => request.header(header::CACHE_CONTROL, "max-age=0"),
        };
        if rules::has_credentials(url) {
            let escaped = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            let credentials: Vec<u8> = percent_encoding::percent_decode_str(&escaped).collect();
            request = request.header(header::AUTHORIZATION, format!("Basic {}", BASE64_STANDARD.encode(credentials)));
        }
        let mut request = request.body(Empty::new()).map_err(Setback::refusal)?;
        request.headers_mut().extend(self.options.headers_for(url));
        Ok(request)
    }

    fn gate(&self, url: &Url) -> Arc<Gate> {
        let mut gates = self.gates.lock().unwrap_or_else(PoisonError::into_inner);
        let gate = gates.entry(url.origin()).or_insert_with(|| {
            let gate = Gate { places: Semaphore::new(self.options.max_connections), multiplexed: Once::new() };
            if self.options.h2c && url.scheme() == "http" {
                self.widen(&gate);
            }
            gate.into()
        });
        gate.clone()
    }

    fn widen(&self, gate: &Gate) {
        gate.multiplexed.call_once(|| gate.places.add_permits(MAX_STREAMS - self.options.max_connections));
    }

    fn pool(&self, url: &Url) -> Result<&Pool, Setback> {
        let secure = url.scheme() == "https";
        self.pools[usize::from(secure)]
            .get_or_init(|| new_pool(&self.options, secure))
            .as_ref()
            .map_err(Setback::refusal)
    }
}

enum Outcome {
    Delivered(Delivery),
    Redirected(Url),
}

fn new_pool(options: &HttpOptions, secure: bool) -> Result<Pool, rustls::Error> {
    let mut roots = options.roots.clone();
    if secure {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds with only a C compiler")]
    let provider = rustls::crypto::ring::default_provider();
    let tls = rustls::ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(options.timeout));
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_all_versions();
    Ok(legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(options.max_connections)
        .http2_only(options.h2c && !secure)
        // Flow control must not be what limits a fast, distant link.
        .http2_initial_stream_window_size(8 << 20)
        .http2_initial_connection_window_size(32 << 20)
        .http2_max_frame_size(256 << 10)
        // Pings retire a connection that died silently, or every retry would be sent down it.
        .http2_keep_alive_interval(options.timeout / 2)
        .http2_keep_alive_timeout(options.timeout)
        .build(connector.wrap_connector(tcp)))
}

/// A header's value, with its lines joined as a browser joins them.
fn field(response: &Response<Incoming>, name: &str) -> Option<String> {
    let lines = response.headers().get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.map(String::from).reduce(|joined, line| format!("{joined}, {line}"))
}

/// Where to go next, with the credentials of `from` if that is in its origin, and otherwise with none.
fn redirect(from: &Url, response: &Response<Incoming>) -> Result<Option<Url>, Setback> {
    if !matches!(response.status().as_u16(), 301..=303 | 307 | 308) {
        return Ok(None);
    }
    let target = response.headers().get(header::LOCATION).map(|target| String::from_utf8_lossy(target.as_bytes()));
    let Some(to) = target.and_then(|target| from.join(&target).ok()) else {
        return Err(Setback::refusal("the server redirected it without a valid Location"));
    };
    let refused =
        |how: &str| Err(Setback::refusal(format_args!("the server redirected it {how}, which is not followed")));
    if to.scheme() != "https" && to.scheme() != from.scheme() {
        refused(&format!("from {}: to {}:", from.scheme(), to.scheme()))
    } else if let Some(moved) = moved_within_origin(from, &to) {
        Ok(Some(moved))
    } else if rules::has_credentials(&to) {
        refused("to a URL with a user name or password")
    } else {
        Ok(Some(to))
    }
}

/// hyper's outer errors name only the stage, and the innermost one the cause.
fn broken(error: impl Error) -> Setback {
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    Setback::passing(format_args!("the connection failed: {}", innermost.unwrap_or(&error)))
}

//! The HTTP client in a browser, on `fetch`.
//!
//! A source holds only its URL, so it is `Send` and `Sync`. Each read is a task on the page's event loop. The only
//! header sent is a single `Range`, which needs no CORS preflight. A dropped file is read by ranges through its `blob:`
//! URL.

use futures_lite::future;
use gloo_timers::future::sleep;
use js_sys::Uint8Array;
use wasm_bindgen::prelude::{JsCast, JsValue, wasm_bindgen};
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    AbortController, Headers, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestCache, RequestInit,
    RequestMode, Response,
};

use super::{
    pace::Pace,
    parts::read_in_parts,
    request::{has_credentials, range_header},
    response::Download,
    retry::{AttemptError, DEFAULT_ATTEMPTS, DEFAULT_TIMEOUT},
};
use crate::{
    Url,
    source::{
        Reply,
        transport::{Delivery, Failure, ReadRequest, Transport},
    },
};

#[wasm_bindgen]
extern "C" {
    /// The global `fetch`, which unlike `Window::fetch` also exists in a worker.
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(url: &str, init: &RequestInit) -> js_sys::Promise;
}

/// Has no state, because the browser manages the connections.
#[derive(Default)]
pub(in crate::source) struct Client;

impl Client {
    pub fn transport(&self, url: &Url) -> impl Transport + use<> {
        FetchTransport(url.clone())
    }
}

struct FetchTransport(Url);

impl Transport for FetchTransport {
    fn fetch(&self, request: ReadRequest, reply: Reply<Result<Delivery, Failure>>) {
        let url = self.0.clone();
        spawn_local(async move {
            let work = read_in_parts(request, DEFAULT_ATTEMPTS, DEFAULT_TIMEOUT, |request| attempt(&url, request));
            if let Some(answer) = reply.unless_cancelled(work).await {
                reply.send(answer);
            }
        });
    }
}

async fn attempt(url: &Url, request: ReadRequest) -> Result<Delivery, AttemptError> {
    if has_credentials(url) {
        return Err(AttemptError::permanent("a browser does not fetch a URL with a user name or password"));
    }
    let fetch = Fetch::new()?;
    let headers = Headers::new().map_err(connection_failed)?;
    if let Some(range) = range_header(&request) {
        headers.set("Range", &range).map_err(connection_failed)?;
    }
    fetch.init.set_headers(&headers);
    // Chromium's cache serialises the requests for one URL, so range requests bypass it. A whole file is revalidated,
    // because a manifest keeps its name when it changes.
    fetch.init.set_cache(if matches!(request, ReadRequest::Range(_)) {
        RequestCache::NoStore
    } else {
        RequestCache::NoCache
    });
    // This step has no timeout, because the request may wait in the browser's own queue for any length of time.
    let Ok(response) = fetch.send(url).await else { return Err(diagnose(url).await?) };
    let response: Response = response.unchecked_into();

    let headers = response.headers();
    let mut download = Download::accept(&request, response.status(), |name| headers.get(name).ok().flatten())?;
    if let Some(body) = response.body().filter(|_| download.wants_body()) {
        let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
        let mut pace = Pace::new(DEFAULT_TIMEOUT);
        loop {
            let chunk: ReadableStreamReadResult =
                with_timeout(reader.read().into()).await?.map_err(connection_failed)?.unchecked_into();
            if chunk.get_done() == Some(true) {
                break;
            }
            let bytes = chunk.get_value().unchecked_into::<Uint8Array>().to_vec();
            download.push(&bytes)?;
            if !download.is_complete() {
                pace.count(bytes.len()).map_err(AttemptError::transient)?;
            }
        }
    }
    download.finish(response.url().parse().ok())
}

/// Finds out why a fetch failed, which the browser does not tell. If a `no-cors` request succeeds, the cause was CORS.
async fn diagnose(url: &Url) -> Result<AttemptError, AttemptError> {
    if url.scheme() == "blob" {
        // For a blob, a range past the end gives a network error instead of status 416.
        return Ok(AttemptError::permanent("the file is empty or too short, or was changed while open"));
    }
    let probe = Fetch::new()?;
    probe.init.set_method("HEAD");
    probe.init.set_mode(RequestMode::NoCors);
    probe.init.set_cache(RequestCache::NoStore);
    Ok(AttemptError::transient(match with_timeout(probe.send(url)).await? {
        Ok(_) => "the server answers, but not with an Access-Control-Allow-Origin (CORS) header that admits this page",
        Err(_) => "the server cannot be reached, or the browser blocks it, as it does http:// from an https:// page",
    }))
}

/// One request, which is aborted when this is dropped: on cancellation, a timeout or a refused response.
struct Fetch {
    init: RequestInit,
    controller: AbortController,
}

impl Fetch {
    fn new() -> Result<Self, AttemptError> {
        let (init, controller) = (RequestInit::new(), AbortController::new().map_err(connection_failed)?);
        init.set_signal(Some(&controller.signal()));
        Ok(Self { init, controller })
    }

    fn send(&self, url: &Url) -> JsFuture {
        global_fetch(url.as_str(), &self.init).into()
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        self.controller.abort();
    }
}

async fn with_timeout(step: JsFuture) -> Result<Result<JsValue, JsValue>, AttemptError> {
    let timeout = async {
        sleep(DEFAULT_TIMEOUT).await;
        Err(AttemptError::timed_out(DEFAULT_TIMEOUT))
    };
    future::or(async { Ok(step.await) }, timeout).await
}

fn connection_failed(error: JsValue) -> AttemptError {
    let cause = error.dyn_ref::<js_sys::Error>().map(|error| String::from(error.message())).unwrap_or_default();
    AttemptError::transient(format_args!("the connection failed: {cause}"))
}

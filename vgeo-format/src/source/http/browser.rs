//! The browser's fetch.
//!
//! A source holds only its URL, so it is `Send` and `Sync`; each read is a task on the page's event loop. The only
//! header sent is one simple `Range`, which needs no preflight. A `blob:` URL reads a dropped file by ranges.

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
    parts::gather,
    retry::{ATTEMPTS, Setback, TIMEOUT},
    rules::{self, Download},
};
use crate::{
    Url,
    source::{
        Reply,
        transport::{Delivery, Failure, Transport, Want},
    },
};

#[wasm_bindgen]
extern "C" {
    /// The global function, which a worker has as well as a window.
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(url: &str, init: &RequestInit) -> js_sys::Promise;
}

/// The browser keeps the connections.
#[derive(Default)]
pub(in crate::source) struct Client;

impl Client {
    pub fn transport(&self, url: &Url) -> impl Transport + use<> {
        FetchTransport(url.clone())
    }
}

struct FetchTransport(Url);

impl Transport for FetchTransport {
    fn fetch(&self, want: Want, reply: Reply<Result<Delivery, Failure>>) {
        let url = self.0.clone();
        spawn_local(async move {
            let work = gather(&url, want, ATTEMPTS, |want| attempt(&url, want), sleep);
            if let Some(answer) = reply.unless_cancelled(work).await {
                reply.send(answer);
            }
        });
    }
}

async fn attempt(url: &Url, want: Want) -> Result<Delivery, Setback> {
    if rules::has_credentials(url) {
        return Err(Setback::refusal("a browser does not fetch a URL with a user name or password"));
    }
    let fetch = Fetch::new()?;
    let headers = Headers::new().map_err(broken)?;
    if let Some(range) = rules::range_header(&want) {
        headers.set("Range", &range).map_err(broken)?;
    }
    fetch.init.set_headers(&headers);
    // Chromium's cache lets only one request a URL proceed at a time, so ranges go round it. A whole file is
    // revalidated, as a manifest keeps its name when it changes.
    fetch.init.set_cache(if matches!(want, Want::Range(_)) { RequestCache::NoStore } else { RequestCache::NoCache });
    // No timeout yet: the request may wait its turn in the browser's own queue for any time.
    let Ok(response) = fetch.send(url).await else { return Err(diagnose(url).await?) };
    let response: Response = response.unchecked_into();

    let headers = response.headers();
    let mut download = Download::accept(&want, response.status(), |name| headers.get(name).ok().flatten())?;
    if let Some(body) = response.body().filter(|_| download.wants_body()) {
        let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
        loop {
            let piece: ReadableStreamReadResult =
                in_time(reader.read().into()).await?.map_err(broken)?.unchecked_into();
            if piece.get_done() == Some(true) {
                break;
            }
            download.push(&piece.get_value().unchecked_into::<Uint8Array>().to_vec())?;
        }
    }
    download.finish(response.url().parse().ok())
}

/// A browser tells a page nothing of why a fetch failed. But if a request that needs no CORS gets through, CORS it was.
async fn diagnose(url: &Url) -> Result<Setback, Setback> {
    if url.scheme() == "blob" {
        // A blob has no 416: a range past its end fails as a network does.
        return Ok(Setback::refusal("the file is empty or too short, or was changed while open"));
    }
    let probe = Fetch::new()?;
    probe.init.set_method("HEAD");
    probe.init.set_mode(RequestMode::NoCors);
    probe.init.set_cache(RequestCache::NoStore);
    Ok(Setback::passing(match in_time(probe.send(url)).await? {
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
    fn new() -> Result<Self, Setback> {
        let (init, controller) = (RequestInit::new(), AbortController::new().map_err(broken)?);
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

async fn in_time(step: JsFuture) -> Result<Result<JsValue, JsValue>, Setback> {
    let silence = async {
        sleep(TIMEOUT).await;
        Err(Setback::silence(TIMEOUT))
    };
    future::or(async { Ok(step.await) }, silence).await
}

fn broken(error: JsValue) -> Setback {
    let cause = error.dyn_ref::<js_sys::Error>().map(|error| String::from(error.message())).unwrap_or_default();
    Setback::passing(format_args!("the connection failed: {cause}"))
}

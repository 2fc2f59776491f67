//! The HTTP client on native targets. It runs on one thread of its own, with a single-threaded Tokio runtime.

mod limit;
mod options;
mod pool;
mod redirect;
mod session;

use std::{
    sync::{Arc, OnceLock},
    thread,
};

use tokio::sync::mpsc;

pub use self::options::HttpOptions;
use self::session::Session;
use crate::{
    Url,
    source::{
        Reply,
        transport::{Delivery, Failure, ReadRequest, Transport},
    },
};

struct Job {
    url: Arc<Url>,
    request: ReadRequest,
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
        HttpTransport {
            jobs: self.jobs.get_or_init(|| start_thread(self.options.clone())).clone(),
            url: url.clone().into(),
        }
    }
}

struct HttpTransport {
    jobs: mpsc::UnboundedSender<Job>,
    url: Arc<Url>,
}

impl Transport for HttpTransport {
    fn fetch(&self, request: ReadRequest, reply: Reply<Result<Delivery, Failure>>) {
        // The reply holds a sender, which keeps the thread running even if the source is dropped during the read.
        let jobs = self.jobs.clone();
        let reply = reply.wrap(|answer, reply| {
            reply.send(answer);
            drop(jobs);
        });
        if let Err(mpsc::error::SendError(job)) = self.jobs.send(Job { url: self.url.clone(), request, reply }) {
            job.reply.send(Err(Failure::other("the HTTP thread could not be started")));
        }
    }
}

/// If the thread cannot start, the returned channel is closed, and `fetch` reports that.
fn start_thread(options: HttpOptions) -> mpsc::UnboundedSender<Job> {
    let (sender, mut jobs) = mpsc::unbounded_channel();
    if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() {
        let session = Arc::new(Session::new(options));
        let _ = thread::Builder::new().name("vgeo-http".into()).spawn(move || {
            runtime.block_on(async {
                while let Some(Job { url, request, reply }) = jobs.recv().await {
                    tokio::spawn(session.clone().read(url, request, reply));
                }
            });
        });
    }
    sender
}

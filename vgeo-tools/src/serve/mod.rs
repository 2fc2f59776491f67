//! The server behind `vgeo-serve`. It serves one folder's scenes by range requests, over HTTP/1.1 and cleartext HTTP/2.
//!
//! [`Server`] handles the connections, and [`Site`] makes the responses. The `testing` feature adds `FaultyServer`,
//! which simulates a slow and unreliable network for tests and benchmarks.

mod access;
mod body;
mod conditions;
#[cfg(feature = "testing")]
mod faulty;
mod range;
mod site;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Context;
use http_body_util::BodyExt;
use hyper::{body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::Runtime,
    sync::Semaphore,
};

#[cfg(feature = "testing")]
pub use self::faulty::{Fault, FaultyServer};
pub use self::{
    access::AllowedOrigin,
    body::{Body, full},
    site::Site,
};

/// The limit on open files that the server asks for. Each connection is one, and the usual default is only 1,024.
const WANTED_FILES: u64 = 1 << 20;

/// A request. Its body is dropped, because the server accepts only methods that have none.
pub type Request = hyper::Request<()>;
/// A response.
pub type Response = hyper::Response<Body>;

/// What to serve, and to whom.
#[derive(Clone, Debug)]
pub struct ServeOptions {
    /// The folder whose scenes are served.
    pub folder: PathBuf,
    /// Where to listen; port 0 takes any free one.
    pub address: SocketAddr,
    /// The origins, besides localhost, whose pages may read the files.
    pub allowed_origins: Vec<AllowedOrigin>,
    /// A connection that makes no progress for a whole period of this length is closed.
    pub stall_timeout: Duration,
}

impl ServeOptions {
    /// `folder` on a free loopback port.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            address: (Ipv4Addr::LOCALHOST, 0).into(),
            allowed_origins: Vec::new(),
            stall_timeout: Duration::from_secs(30),
        }
    }
}

/// A server that runs on its own threads until it is dropped.
pub struct Server {
    address: SocketAddr,
    connections: Arc<AtomicU64>,
    runtime: Option<Runtime>,
}

impl Server {
    /// Starts serving; connections are accepted from the moment that this returns. It raises the process's soft limit
    /// on open files, as far as the hard limit allows.
    pub fn start(options: &ServeOptions) -> anyhow::Result<Self> {
        Self::start_with(options, |request, site| async move { Ok(site.respond(&request)) })
    }

    /// Starts a server with a custom handler, which runs on a Tokio runtime and may call [`Site::respond`]. An error
    /// from the handler closes an HTTP/1.1 connection, or resets an HTTP/2 stream.
    pub fn start_with<Answer: Future<Output = io::Result<Response>> + Send + 'static>(
        options: &ServeOptions,
        handle: impl Fn(Request, Arc<Site>) -> Answer + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let site = Arc::new(Site::new(options).with_context(|| options.folder.display().to_string())?);
        // Files are read directly on these threads, which is fastest for cached files. Use at least four, so that
        // reads from a cold disk overlap.
        let workers = std::thread::available_parallelism().map_or(4, usize::from).clamp(4, 16);
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        let listener = runtime
            .block_on(TcpListener::bind(options.address))
            .with_context(|| format!("cannot listen on {}", options.address))?;
        let address = listener.local_addr()?;

        let connections = Arc::new(AtomicU64::new(0));
        let (accepted, stall_timeout) = (connections.clone(), options.stall_timeout);
        let handle = Arc::new(move |request| handle(request, site.clone()));
        // Leave a quarter of the handles for the files that are served. Further clients wait in the listen queue.
        let files = rlimit::increase_nofile_limit(WANTED_FILES).context("cannot raise the limit on open files")?;
        let vacancies = Arc::new(Semaphore::new((files.min(WANTED_FILES) * 3 / 4) as usize));
        runtime.spawn(async move {
            while let Ok(vacancy) = vacancies.clone().acquire_owned().await {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        accepted.fetch_add(1, Relaxed);
                        let connection = serve_connection(stream, handle.clone(), stall_timeout);
                        tokio::spawn(async move {
                            connection.await;
                            drop(vacancy);
                        });
                    }
                    // Most likely the process is out of file handles. Wait for a connection to end.
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        });
        Ok(Self { address, connections, runtime: Some(runtime) })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The folder's URL from this machine, ending in `/`.
    pub fn url(&self) -> String {
        match self.address {
            SocketAddr::V4(any) if any.ip().is_unspecified() => format!("http://127.0.0.1:{}/", any.port()),
            SocketAddr::V6(any) if any.ip().is_unspecified() => format!("http://[::1]:{}/", any.port()),
            address => format!("http://{address}/"),
        }
    }

    /// How many connections it has accepted.
    pub fn connections(&self) -> u64 {
        self.connections.load(Relaxed)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Serves a connection until it closes or stalls. Receiving a whole request or sending a chunk of a response counts as
/// progress. So in either protocol, one timeout covers clients that send nothing, trickle headers, or do not read.
async fn serve_connection<Answer: Future<Output = io::Result<Response>> + Send + 'static>(
    stream: TcpStream,
    handle: Arc<impl Fn(Request) -> Answer + Send + Sync + 'static>,
    stall_timeout: Duration,
) {
    let progressed = Arc::new(AtomicBool::new(false));
    let service = service_fn(|request: hyper::Request<Incoming>| {
        progressed.store(true, Relaxed);
        let (answer, progressed) = (handle(request.map(drop)), progressed.clone());
        let note_progress = move |frame| {
            progressed.store(true, Relaxed);
            frame
        };
        async { io::Result::Ok(answer.await?.map(|body| body.map_frame(note_progress))) }
    });
    // Ignore a failure: it only makes small responses slower.
    let _ = stream.set_nodelay(true);
    let builder = auto::Builder::new(TokioExecutor::new());
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    while tokio::time::timeout(stall_timeout, &mut connection).await.is_err() {
        if !progressed.swap(false, Relaxed) {
            break;
        }
    }
}

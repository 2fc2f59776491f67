//! Reads ranges of files on worker threads.
//!
//! Each read opens and closes its file. So any number of containers need only one handle for each worker, every read
//! sees the file that currently has the name, and no lock blocks a conversion that replaces it. Opening takes a
//! microsecond or two, which is less than handing the read to a worker. Files are not memory-mapped, because truncating
//! a mapped file kills the process.

#![cfg(not(target_arch = "wasm32"))]

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
    thread,
};

use super::{
    Reply,
    range::clamp,
    transport::{Delivery, Failure, FailureKind, ReadRequest, Transport, fingerprint},
};

/// Enough reads in flight to keep a solid-state disk busy; the threads mostly wait.
const WORKERS: usize = 8;

struct Job {
    path: Arc<Path>,
    request: ReadRequest,
    reply: Reply<Result<Delivery, Failure>>,
}

/// The worker threads, which end when the last clone is dropped.
#[derive(Clone)]
pub(super) struct FileWorkers(Sender<Job>);

impl FileWorkers {
    pub fn start() -> Self {
        let (sender, receiver) = mpsc::channel::<Job>();
        let receiver = Arc::new(Mutex::new(receiver));
        for _ in 0..WORKERS {
            let receiver = receiver.clone();
            let next_job = move || receiver.lock().ok()?.recv().ok();
            // A worker that fails to start only slows reading down. If none starts, `fetch` reports that.
            let _ = thread::Builder::new().name("vgeo-file".into()).spawn(move || {
                while let Some(Job { path, request, reply }) = next_job() {
                    if !reply.is_cancelled() {
                        reply.send(read(&path, request));
                    }
                }
            });
        }
        Self(sender)
    }

    pub fn transport(&self, path: &Path) -> impl Transport + use<> {
        // Make the path absolute, so that a later change of the working directory does not affect it.
        FileTransport { workers: self.clone(), path: std::path::absolute(path).as_deref().unwrap_or(path).into() }
    }
}

struct FileTransport {
    workers: FileWorkers,
    path: Arc<Path>,
}

impl Transport for FileTransport {
    fn fetch(&self, request: ReadRequest, reply: Reply<Result<Delivery, Failure>>) {
        if let Err(mpsc::SendError(job)) = self.workers.0.send(Job { path: self.path.clone(), request, reply }) {
            job.reply.send(Err(Failure::other("no thread is left to read files")));
        }
    }
}

fn read(path: &Path, request: ReadRequest) -> Result<Delivery, Failure> {
    // Opening a pipe would block this worker forever.
    if !fs::metadata(path)?.is_file() {
        return Err(Failure::other("not a file"));
    }
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let source_length = metadata.len();
    let range = match request {
        ReadRequest::Range(range) => clamp(&range, source_length),
        ReadRequest::Whole { limit } if source_length > limit => return Err(Failure::too_long(limit)),
        ReadRequest::Whole { .. } => 0..source_length,
    };
    let count = range.end - range.start;
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(count.try_into().unwrap_or(usize::MAX)).map_err(Failure::other)?;
    file.seek(SeekFrom::Start(range.start))?;
    if (file.take(count).read_to_end(&mut bytes)? as u64) < count {
        return Err(Failure::other("truncated while it was being read"));
    }
    let validator = metadata.modified().ok().map(fingerprint);
    Ok(Delivery { bytes: bytes.into(), source_length, validator, final_url: None })
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self { kind: FailureKind::Missing, cause: "no such file".into() },
            _ => Self::other(error),
        }
    }
}

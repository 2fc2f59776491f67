//! Where bytes come from: an object-safe, non-blocking reader of ranges.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

pub use bytes::Bytes;

/// Something that ranges of bytes can be read from without waiting.
pub trait ByteSource: Send + Sync {
    /// The path or URL, for messages.
    fn name(&self) -> &str;

    /// Starts reading `range` and returns at once. A range that runs past the end gives the bytes up to the end.
    fn read(&self, range: Range<u64>, reply: Reply);
}

/// The answer to a read.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The bytes of the range.
    pub bytes: Bytes,
    /// The length of the whole source.
    pub source_length: u64,
}

/// Why a read failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct SourceError {
    /// The source's path or URL.
    pub name: String,
    /// What went wrong.
    pub cause: String,
}

/// Takes the answer to one read, on any thread.
pub struct Reply {
    deliver: Box<dyn FnOnce(Result<Fetched, SourceError>) + Send>,
    cancelled: Arc<AtomicBool>,
}

/// Keeps a read wanted: dropping it cancels the read.
#[must_use = "dropping a ticket cancels its read"]
pub struct Ticket(Arc<AtomicBool>);

impl Reply {
    /// A reply that passes the answer to `deliver`, and its ticket.
    pub fn new(deliver: impl FnOnce(Result<Fetched, SourceError>) + Send + 'static) -> (Self, Ticket) {
        let cancelled = Arc::new(AtomicBool::new(false));
        (Self { deliver: Box::new(deliver), cancelled: cancelled.clone() }, Ticket(cancelled))
    }

    /// Whether the ticket was dropped, so that the source may give up.
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Delivers the answer.
    pub fn send(self, answer: Result<Fetched, SourceError>) {
        (self.deliver)(answer);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

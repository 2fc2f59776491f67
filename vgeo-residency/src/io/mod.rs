//! Reading, decoding and the RAM cache. Nothing here knows what the bytes mean.

mod backoff;
mod decoders;
mod loads;
mod ram;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use self::decoders::Decoders;
pub(crate) use self::{
    backoff::Backoff,
    loads::{Arrival, Loads, Part},
    ram::Ram,
};

/// What all loads share: the decoding threads, and the counts of what was read.
pub(crate) struct Io {
    pub decoders: Decoders,
    pub requests: u64,
    /// Added to on the sources' threads.
    bytes_read: Arc<AtomicU64>,
}

impl Io {
    pub fn new() -> Self {
        Self { decoders: Decoders::new(), requests: 0, bytes_read: Arc::default() }
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }
}

//! Reading, decoding and the RAM cache. Nothing here knows what the bytes mean.

mod backoff;
mod decoders;
mod loads;
mod ram;
mod start_limit;

use self::decoders::Decoders;
pub(crate) use self::{
    backoff::Backoff,
    loads::{Arrival, Loads, Part},
    ram::Ram,
    start_limit::StartLimit,
};

/// What all loads share.
pub(crate) struct Io {
    pub decoders: Decoders,
    /// How many reads have been asked of sources.
    pub requests: u64,
}

impl Io {
    pub fn new() -> Self {
        Self { decoders: Decoders::new(), requests: 0 }
    }
}

//! Byte sources: non-blocking readers of byte ranges, from files, web servers or memory.
//!
//! A [`Storage`] opens a [`Location`](crate::Location) as a [`ByteSource`]. Features: `http` reads URLs on native
//! targets (browsers always can), and `mmap` adds `MappedSource`.

mod consistent;
mod error;
mod file;
#[cfg(any(feature = "http", target_arch = "wasm32"))]
mod http;
#[cfg(feature = "mmap")]
mod mapped;
mod memory;
mod range;
mod reply;
mod storage;
mod transport;
mod window;

use std::ops::Range;

pub use bytes::Bytes;

#[cfg(all(feature = "http", not(target_arch = "wasm32")))]
pub use self::http::HttpOptions;
#[cfg(feature = "mmap")]
pub use self::mapped::MappedSource;
pub use self::{
    error::SourceError,
    memory::MemorySource,
    reply::{Reply, Ticket},
    storage::Storage,
    window::Window,
};
pub(crate) use self::{
    reply::Pending,
    transport::{Delivery, Failure, FailureKind},
};

/// Something that ranges of bytes can be read from without waiting.
pub trait ByteSource: Send + Sync {
    /// The path or URL, for messages.
    fn name(&self) -> &str;

    /// Starts reading `range` and returns at once. A range that runs past the end returns the bytes up to the end.
    ///
    /// The reply's callback may run before this returns, so do not hold a lock that the callback takes.
    fn read(&self, range: Range<u64>, reply: Reply);
}

impl dyn ByteSource + '_ {
    /// Starts reading `range`, and returns a future for any executor. Dropping the future cancels the read.
    pub fn read_async(&self, range: Range<u64>) -> impl Future<Output = Result<Fetched, SourceError>> + use<> {
        let name = self.name().to_owned();
        let answer = Reply::to_future(|reply| self.read(range, reply));
        async { answer.await.unwrap_or_else(|| Err(SourceError::new(name, "the read was abandoned"))) }
    }

    /// Reads `range` and waits for it. This is for tools; never call it while rendering.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_blocking(&self, range: Range<u64>) -> Result<Fetched, SourceError> {
        futures_lite::future::block_on(self.read_async(range))
    }

    /// Reads the whole source and waits for it. This is for tools; never call it while rendering.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn read_all_blocking(&self) -> Result<Bytes, SourceError> {
        Ok(self.read_blocking(0..u64::MAX)?.bytes)
    }
}

/// The answer to a read.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The bytes of the range.
    pub bytes: Bytes,
    /// The length of the whole source.
    pub source_length: u64,
}

//! A source of bytes in memory.

use std::ops::Range;

use super::{ByteSource, Bytes, Fetched, Reply, range::clamp};

/// Bytes in memory. A read is answered before it returns, without a copy.
pub struct MemorySource {
    name: String,
    bytes: Bytes,
}

impl MemorySource {
    /// A source of `bytes`, called `name` in messages.
    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }
}

impl ByteSource for MemorySource {
    fn name(&self) -> &str {
        &self.name
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        let source_length = self.bytes.len() as u64;
        let Range { start, end } = clamp(&range, source_length);
        reply.send(Ok(Fetched { bytes: self.bytes.slice(start as usize..end as usize), source_length }));
    }
}

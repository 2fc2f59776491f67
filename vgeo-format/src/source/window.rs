//! A source that is part of another, for containers packed into one file.

use std::{ops::Range, sync::Arc};

use super::{ByteSource, Fetched, Reply, SourceError, range::clamp};

/// `length` bytes of another source, from `offset`. Every read fails if that source is too short to hold them.
pub struct Window {
    inner: Arc<dyn ByteSource>,
    offset: u64,
    length: u64,
}

impl Window {
    /// The part of `inner` that starts at `offset`.
    pub fn new(inner: Arc<dyn ByteSource>, offset: u64, length: u64) -> Self {
        Self { inner, offset, length: length.min(u64::MAX - offset) }
    }
}

impl ByteSource for Window {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        let (inner, offset, length) = (self.inner.clone(), self.offset, self.length);
        let reply = reply.wrap(move |answer: Result<Fetched, _>, reply| {
            reply.send(answer.and_then(|Fetched { bytes, source_length }| {
                let needed = offset + length;
                if source_length < needed {
                    let cause = format!("truncated or replaced: it has {source_length} bytes of the {needed} expected");
                    return Err(SourceError::new(inner.name(), cause));
                }
                Ok(Fetched { bytes, source_length: length })
            }));
        });
        let Range { start, end } = clamp(&range, length);
        self.inner.read(offset + start..offset + end, reply);
    }
}

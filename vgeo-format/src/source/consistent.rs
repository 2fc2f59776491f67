//! Detects a file that is replaced while it is open, so that bytes of two versions are never mixed.
//!
//! A different length always means a different file. A different validator (ETag or modification time) may not:
//! converting or uploading again writes the same bytes with a later date, and mirrors disagree on ETags. So when the
//! validator changes, a *sample* of the file, the start of the first range that was read, is read again and compared.
//! The container's checksums catch changes outside the sample.

use std::{
    ops::Range,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use xxhash_rust::xxh3::xxh3_64;

use super::{
    ByteSource, Fetched, Reply, SourceError,
    transport::{Delivery, Failure, ReadRequest, Transport},
};

const MAX_SAMPLE_BYTES: usize = 16 << 10;

pub(super) struct ConsistentSource(Arc<Shared>);

struct Shared {
    name: String,
    transport: Box<dyn Transport>,
    first: OnceLock<FirstRead>,
}

struct FirstRead {
    source_length: u64,
    sample: Range<u64>,
    sample_hash: u64,
    /// The latest validator with which the sample still matched.
    validator: AtomicU64,
}

impl ConsistentSource {
    pub fn new(name: String, transport: Box<dyn Transport>) -> Self {
        Self(Arc::new(Shared { name, transport, first: OnceLock::new() }))
    }
}

impl ByteSource for ConsistentSource {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        let shared = self.0.clone();
        // HTTP cannot request an empty range, but the answer must report the file's length, so request one byte.
        let start = range.start.min(u64::MAX - 1);
        let asked = start..range.end.max(start + 1);
        let reply = reply.wrap(move |answer, reply| match answer {
            Ok(delivery) => shared.check_unchanged(range, delivery, reply),
            Err(Failure { cause, .. }) => reply.send(Err(SourceError::new(&shared.name, cause))),
        });
        self.0.transport.fetch(ReadRequest::Range(asked), reply);
    }
}

impl Shared {
    fn check_unchanged(self: Arc<Self>, range: Range<u64>, delivery: Delivery, reply: Reply) {
        let Delivery { mut bytes, source_length, validator, .. } = delivery;
        if range.is_empty() {
            bytes.clear();
        }
        let fetched = Fetched { bytes, source_length };
        if fetched.bytes.is_empty() && self.first.get().is_none() {
            return reply.send(Ok(fetched));
        }
        let first = self.first.get_or_init(|| {
            let sample = &fetched.bytes[..fetched.bytes.len().min(MAX_SAMPLE_BYTES)];
            FirstRead {
                source_length,
                sample: range.start..range.start + sample.len() as u64,
                sample_hash: xxh3_64(sample),
                validator: validator.unwrap_or_default().into(),
            }
        });
        if source_length != first.source_length {
            let cause = format!(
                "truncated or replaced while open: it had {} bytes, and now has {source_length}",
                first.source_length
            );
            return reply.send(Err(SourceError::new(&self.name, cause)));
        }
        let Some(validator) = validator.filter(|&validator| validator != first.validator.load(Relaxed)) else {
            return reply.send(Ok(fetched));
        };

        let (shared, sample_hash) = (self.clone(), first.sample_hash);
        let reply = reply.wrap(move |answer: Result<Delivery, Failure>, reply| {
            reply.send(match answer {
                Ok(sample) if xxh3_64(&sample.bytes) == sample_hash => {
                    shared.first.get().inspect(|first| first.validator.store(validator, Relaxed));
                    Ok(fetched)
                }
                Ok(_) => Err(SourceError::new(&shared.name, "replaced while open: it now holds other bytes")),
                Err(failure) => Err(SourceError::new(&shared.name, failure.cause)),
            });
        });
        self.transport.fetch(ReadRequest::Range(first.sample.clone()), reply);
    }
}

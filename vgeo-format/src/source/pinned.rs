//! Ties a source to the file that it first read, so that one replaced meanwhile is noticed and never mixed in.
//!
//! A new length is a new file. A new validator need not be: a repeated conversion or upload writes the same bytes with
//! a later date, and mirrors disagree on entity tags. So the first range ever read is then read again as a witness.
//! The container's checksums catch what a witness cannot.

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
    transport::{Delivery, Failure, Transport, Want},
};

const MAX_WITNESS_BYTES: usize = 16 << 10;

pub(super) struct PinnedSource(Arc<Shared>);

struct Shared {
    name: String,
    transport: Box<dyn Transport>,
    first: OnceLock<FirstRead>,
}

struct FirstRead {
    source_length: u64,
    witness: Range<u64>,
    witness_hash: u64,
    /// The latest validator under which the witness was seen.
    validator: AtomicU64,
}

impl PinnedSource {
    pub fn new(name: String, transport: Box<dyn Transport>) -> Self {
        Self(Arc::new(Shared { name, transport, first: OnceLock::new() }))
    }
}

impl ByteSource for PinnedSource {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        let shared = self.0.clone();
        // HTTP cannot ask for no bytes, and the answer must still tell the length.
        let start = range.start.min(u64::MAX - 1);
        let asked = start..range.end.max(start + 1);
        let reply = reply.wrap(move |answer, reply| match answer {
            Ok(delivery) => shared.admit(range, delivery, reply),
            Err(Failure { cause, .. }) => reply.send(Err(SourceError::new(&shared.name, cause))),
        });
        self.0.transport.fetch(Want::Range(asked), reply);
    }
}

impl Shared {
    fn admit(self: Arc<Self>, range: Range<u64>, delivery: Delivery, reply: Reply) {
        let Delivery { mut bytes, source_length, validator, .. } = delivery;
        if range.is_empty() {
            bytes.clear();
        }
        let fetched = Fetched { bytes, source_length };
        if fetched.bytes.is_empty() && self.first.get().is_none() {
            return reply.send(Ok(fetched));
        }
        let first = self.first.get_or_init(|| {
            let witness = &fetched.bytes[..fetched.bytes.len().min(MAX_WITNESS_BYTES)];
            FirstRead {
                source_length,
                witness: range.start..range.start + witness.len() as u64,
                witness_hash: xxh3_64(witness),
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

        let (shared, witness_hash) = (self.clone(), first.witness_hash);
        let reply = reply.wrap(move |answer: Result<Delivery, Failure>, reply| {
            reply.send(match answer {
                Ok(witness) if xxh3_64(&witness.bytes) == witness_hash => {
                    shared.first.get().inspect(|first| first.validator.store(validator, Relaxed));
                    Ok(fetched)
                }
                Ok(_) => Err(SourceError::new(&shared.name, "replaced while open: it now holds other bytes")),
                Err(failure) => Err(SourceError::new(&shared.name, failure.cause)),
            });
        });
        self.transport.fetch(Want::Range(first.witness.clone()), reply);
    }
}

//! The interface that files, HTTP and the browser's `fetch` implement. [`super::consistent`] turns it into a source.

use std::{hash::Hash, ops::Range};

use super::{Bytes, Reply};
use crate::Url;

/// Reads one file, from a disk or a server.
pub(super) trait Transport: Send + Sync {
    /// Starts a read and returns at once.
    fn fetch(&self, request: ReadRequest, reply: Reply<Result<Delivery, Failure>>);
}

#[derive(Clone)]
pub(super) enum ReadRequest {
    /// Never empty.
    Range(Range<u64>),
    /// The whole file, if it is no longer than `limit`. This works without server support for ranges, and a
    /// browser may receive it compressed.
    Whole { limit: u64 },
}

/// The result of a successful read.
pub(crate) struct Delivery {
    pub bytes: Bytes,
    pub source_length: u64,
    /// The [`fingerprint`] of the file's modification time or ETag, where it is known.
    pub validator: Option<u64>,
    /// The URL that answered, after any redirects.
    pub final_url: Option<Url>,
}

pub(super) fn fingerprint(of: impl Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, of)
}

/// The result of a failed read. The caller adds the file's name.
pub(crate) struct Failure {
    pub kind: FailureKind,
    pub cause: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// There is no such file, or none that we may read.
    Missing,
    /// Anything else.
    Other,
}

impl Failure {
    pub fn other(cause: impl ToString) -> Self {
        Self { kind: FailureKind::Other, cause: cause.to_string() }
    }

    pub(super) fn too_long(limit: u64) -> Self {
        Self::other(format_args!("it is longer than the {limit} bytes allowed"))
    }
}

/// Fails every read with this message, for a kind of location that this build cannot read.
#[cfg(any(not(feature = "http"), target_arch = "wasm32"))]
pub(super) struct Unsupported(pub &'static str);

#[cfg(any(not(feature = "http"), target_arch = "wasm32"))]
impl Transport for Unsupported {
    fn fetch(&self, _: ReadRequest, reply: Reply<Result<Delivery, Failure>>) {
        reply.send(Err(Failure::other(self.0)));
    }
}

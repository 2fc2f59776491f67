//! What files, HTTP and the browser's fetch have in common, below the rules that [`super::pinned`] adds.

use std::{hash::Hash, ops::Range};

use super::{Bytes, Reply};
use crate::Url;

/// One file, however it is reached.
pub(super) trait Transport: Send + Sync {
    /// Starts a read and returns at once.
    fn fetch(&self, want: Want, reply: Reply<Result<Delivery, Failure>>);
}

#[derive(Clone)]
pub(super) enum Want {
    /// Never empty.
    Range(Range<u64>),
    /// The whole file, if it is no longer than `limit`. A server need not know ranges for this, and a browser may
    /// get it compressed.
    Whole { limit: u64 },
}

pub(crate) struct Delivery {
    pub bytes: Bytes,
    pub source_length: u64,
    /// The [`fingerprint`] of the file's modification time or entity tag, where it is known.
    pub validator: Option<u64>,
    /// Where redirects led.
    pub final_url: Option<Url>,
}

pub(super) fn fingerprint(of: impl Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, of)
}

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

/// A transport for what this build cannot reach.
impl Transport for &'static str {
    fn fetch(&self, _: Want, reply: Reply<Result<Delivery, Failure>>) {
        reply.send(Err(Failure::other(self)));
    }
}

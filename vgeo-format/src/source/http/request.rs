//! What the native and the browser client both need to make a request.

use std::ops::Range;

use crate::{Url, source::transport::ReadRequest};

/// Servers keep offsets in signed 64-bit integers, and some reject a larger number.
const MAX_OFFSET: u64 = 1 << 62;

/// The `Range` header that asks for `request`.
pub(super) fn range_header(request: &ReadRequest) -> Option<String> {
    match request {
        ReadRequest::Range(Range { start, end }) if *end >= MAX_OFFSET => {
            Some(format!("bytes={}-", MAX_OFFSET.min(*start)))
        }
        ReadRequest::Range(Range { start, end }) => Some(format!("bytes={start}-{}", end - 1)),
        ReadRequest::Whole { .. } => None,
    }
}

/// Whether `url` has a `user:password@`.
pub(super) fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

//! Byte ranges.

use std::ops::Range;

/// The part of `range` that a source of `length` bytes has.
pub(super) fn clamp(range: &Range<u64>, length: u64) -> Range<u64> {
    let start = range.start.min(length);
    start..range.end.clamp(start, length)
}

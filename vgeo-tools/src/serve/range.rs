//! The `Range` header (RFC 9110, section 14).

use std::ops::Range;

/// What a `Range` header selects.
#[derive(PartialEq, Eq, Debug)]
pub(super) enum Selection {
    /// The header is ignored, which the RFC allows for an unknown unit or several ranges.
    Whole,
    Part(Range<u64>),
    Unsatisfiable,
}

pub(super) fn select(header: &str, length: u64) -> Selection {
    let Some((unit, set)) = header.split_once('=') else { return Selection::Whole };
    let mut ranges = set.split(',').map(str::trim).filter(|range| !range.is_empty());
    let range = ranges.next();
    if !unit.eq_ignore_ascii_case("bytes") || ranges.next().is_some() {
        return Selection::Whole;
    }
    match range.and_then(|range| resolve(range, length)) {
        Some(range) if !range.is_empty() => Selection::Part(range),
        // A suffix range is satisfiable even for an empty file, but Content-Range cannot express an empty range.
        Some(_) if range.and_then(|range| number(range.strip_prefix('-')?)) > Some(0) => Selection::Whole,
        _ => Selection::Unsatisfiable,
    }
}

fn resolve(range: &str, length: u64) -> Option<Range<u64>> {
    Some(match range.split_once('-')? {
        ("", suffix) => length.saturating_sub(number(suffix)?)..length,
        (first, "") => number(first)?..length,
        (first, last) => number(first)?..length.min(number(last)?.saturating_add(1)),
    })
}

/// Parses a run of digits. Any length is valid, so a number that is too large saturates.
fn number(text: &str) -> Option<u64> {
    (!text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit())).then(|| text.parse().unwrap_or(u64::MAX))
}

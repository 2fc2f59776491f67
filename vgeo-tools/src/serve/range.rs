//! The `Range` header (RFC 9110, section 14).

use std::ops::Range;

/// What a `Range` header selects.
#[derive(PartialEq, Eq, Debug)]
pub(super) enum Selection {
    /// The header is ignored, as it may be for an unknown unit or several ranges.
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
        // A suffix is satisfiable even in an empty file, but no Content-Range can say so.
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

/// Any run of digits is valid, however long.
fn number(text: &str) -> Option<u64> {
    (!text.is_empty() && text.bytes().all(|digit| digit.is_ascii_digit())).then(|| text.parse().unwrap_or(u64::MAX))
}

//! Which responses answer a read (RFC 9110, sections 14 and 15.3.7).
//!
//! A range is answered only by a 206 that names that very range, unencoded. The head is judged before any of the body
//! is taken, and the body may not outgrow what the head announced.

use std::{ops::Range, time::Duration};

use super::retry::Setback;
use crate::{
    Url,
    source::{
        clamp,
        transport::{Delivery, Failure, FailureKind, Want, validator},
    },
};

const IN_BROWSER: bool = cfg!(target_arch = "wasm32");
/// Servers keep offsets in signed 64-bit integers, and some refuse a greater number.
const MAX_OFFSET: u64 = 1 << 62;
/// A server's word on a length is trusted with no more memory than this.
const MAX_RESERVED_BYTES: u64 = 16 << 20;

/// The `Range` header that asks for `want`.
pub(super) fn range_header(want: &Want) -> Option<String> {
    match want {
        Want::Range(Range { start, end }) if *end >= MAX_OFFSET => Some(format!("bytes={}-", MAX_OFFSET.min(*start))),
        Want::Range(Range { start, end }) => Some(format!("bytes={start}-{}", end - 1)),
        Want::Whole { .. } => None,
    }
}

/// A number that differs between the reads in flight.
pub(super) fn salt(url: &Url, want: &Want) -> u64 {
    validator((url, range_header(want)))
}

/// The body of an accepted response, as it arrives.
pub(super) struct Download {
    bytes: Vec<u8>,
    extent: Extent,
    validator: Option<u64>,
}

enum Extent {
    Part { count: u64, source_length: u64 },
    Whole { limit: u64 },
}

impl Download {
    /// Judges a response's status and headers, which `header` looks up by lower-case name.
    pub fn accept(want: &Want, status: u16, header: impl Fn(&str) -> Option<String>) -> Result<Self, Setback> {
        let announced = header("content-length").and_then(|length| length.parse::<u64>().ok());
        let extent = match (want, status) {
            (&Want::Whole { limit }, 200) if announced.is_some_and(|length| length > limit) => {
                return Err(Setback::Final(Failure::too_long(limit)));
            }
            (&Want::Whole { limit }, 200) => Extent::Whole { limit },
            (Want::Range(_), 200) if announced == Some(0) => {
                return Err(Setback::refusal("the file is empty, or the server ignores Range: it answered 200"));
            }
            (Want::Range(_), 200) => {
                return Err(Setback::refusal("the server ignores Range: it answered 200 with the whole file, not 206"));
            }
            (Want::Range(range), 206) => part(range, header("content-range"))?,
            (Want::Range(range), 416) => match part(range, header("content-range"))? {
                past_the_end @ Extent::Part { count: 0, .. } => past_the_end,
                _ => return Err(bad_status(status, None)),
            },
            _ => return Err(bad_status(status, header("retry-after"))),
        };
        // A browser undoes the encoding of a whole file itself.
        let decoded = IN_BROWSER && status == 200;
        if let Some(encoding) = header("content-encoding").filter(|name| !name.eq_ignore_ascii_case("identity"))
            && !decoded
            && status != 416
        {
            return Err(Setback::refusal(format_args!(
                "the server sent it with Content-Encoding {encoding:?}; vgeo's files must be served as they are"
            )));
        }
        let expected = match extent {
            Extent::Part { count, .. } => count,
            Extent::Whole { .. } => announced.unwrap_or(0),
        };
        Ok(Self {
            bytes: Vec::with_capacity(expected.min(MAX_RESERVED_BYTES) as usize),
            extent,
            validator: header("etag").or_else(|| header("last-modified")).map(validator),
        })
    }

    /// Whether the body is the file's bytes. That of a 416 is only a page of explanation.
    pub fn wants_body(&self) -> bool {
        !matches!(self.extent, Extent::Part { count: 0, .. })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Setback> {
        let total = self.bytes.len() as u64 + chunk.len() as u64;
        match self.extent {
            Extent::Part { count, .. } if total > count => {
                Err(Setback::refusal(format_args!("the server sent more than the {count} bytes of the range")))
            }
            Extent::Whole { limit } if total > limit => Err(Setback::Final(Failure::too_long(limit))),
            _ => {
                self.bytes.try_reserve(chunk.len()).map_err(Setback::refusal)?;
                self.bytes.extend_from_slice(chunk);
                Ok(())
            }
        }
    }

    pub fn finish(self, final_url: Option<Url>) -> Result<Delivery, Setback> {
        let got = self.bytes.len() as u64;
        let source_length = match self.extent {
            Extent::Part { count, .. } if got < count => {
                return Err(Setback::passing(format_args!("the server sent {got} of the range's {count} bytes")));
            }
            Extent::Part { source_length, .. } => source_length,
            Extent::Whole { .. } => got,
        };
        Ok(Delivery { bytes: self.bytes.into(), source_length, validator: self.validator, final_url })
    }
}

fn part(asked: &Range<u64>, content_range: Option<String>) -> Result<Extent, Setback> {
    let Some(content_range) = content_range else {
        return Err(Setback::refusal(if IN_BROWSER {
            "the server hides Content-Range from this page; it must send Access-Control-Expose-Headers: Content-Range"
        } else {
            "the server answered a range without Content-Range"
        }));
    };
    match parse_content_range(&content_range) {
        Some((given, source_length)) if given == clamp(asked, source_length) => {
            Ok(Extent::Part { count: given.end - given.start, source_length })
        }
        _ => Err(Setback::refusal(format_args!(
            "the server answered Content-Range {content_range:?} to a request for bytes {}-{}",
            asked.start,
            asked.end - 1
        ))),
    }
}

/// The range and the file's length; `bytes */N` is the empty range at the end.
fn parse_content_range(text: &str) -> Option<(Range<u64>, u64)> {
    let (unit, rest) = text.trim().split_once(' ')?;
    let (range, length) = rest.split_once('/').filter(|_| unit.eq_ignore_ascii_case("bytes"))?;
    let length = length.parse().ok()?;
    if range == "*" {
        return Some((length..length, length));
    }
    let (first, last) = range.split_once('-')?;
    Some((first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, length))
}

fn bad_status(status: u16, retry_after: Option<String>) -> Setback {
    let cause = match status {
        404 | 410 => format!("no such file (HTTP {status})"),
        401 | 403 => format!("access is denied, or there is no such file (HTTP {status})"),
        _ => format!("the server answered HTTP {status}"),
    };
    match status {
        408 | 429 | 500 | 502..=504 => {
            let seconds = retry_after.and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
            Setback::Passing { cause, pause: Duration::from_secs(seconds) }
        }
        401 | 403 | 404 | 410 => Setback::Final(Failure { kind: FailureKind::Missing, cause }),
        _ => Setback::refusal(cause),
    }
}

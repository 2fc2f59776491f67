//! Which responses answer a read (RFC 9110, sections 14 and 15.3.7).
//!
//! A range is answered by a 206 with that range or its start, or by a 200 if it covers the whole file; never encoded.
//! The headers are judged before any of the body is taken, and the body may not outgrow what was asked for.

use std::{ops::Range, time::Duration};

use super::retry::Setback;
use crate::{
    Url,
    source::{
        range::clamp,
        transport::{Delivery, Failure, FailureKind, Want, fingerprint},
    },
};

const IN_BROWSER: bool = cfg!(target_arch = "wasm32");
/// Servers keep offsets in signed 64-bit integers, and some refuse a greater number.
const MAX_OFFSET: u64 = 1 << 62;
/// A server's word on a length is trusted with no more memory than this.
const MAX_RESERVED_BYTES: u64 = 16 << 20;
/// In a browser `Content-Length` may count the bytes of a hidden compression, which can exceed the file's by this much.
const MAX_CODING_GROWTH: u64 = 1 << 20;

/// The `Range` header that asks for `want`.
pub(super) fn range_header(want: &Want) -> Option<String> {
    match want {
        Want::Range(Range { start, end }) if *end >= MAX_OFFSET => Some(format!("bytes={}-", MAX_OFFSET.min(*start))),
        Want::Range(Range { start, end }) => Some(format!("bytes={start}-{}", end - 1)),
        Want::Whole { .. } => None,
    }
}

/// Whether `url` has a `user:password@`.
pub(super) fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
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
    /// Judges a response's status and headers. `header` takes a lower-case name, and joins repeated lines with commas.
    pub fn accept(want: &Want, status: u16, header: impl Fn(&str) -> Option<String>) -> Result<Self, Setback> {
        let announced = header("content-length").and_then(|length| length.parse::<u64>().ok());
        // A proxy turns 200 into 203, and an unknown status counts as the first of its class.
        let is_whole = matches!(status, 200 | 203 | 207..=299);
        let extent = match want {
            &Want::Whole { limit } if is_whole => {
                if announced.is_some_and(|length| length.saturating_sub(limit) > MAX_CODING_GROWTH) {
                    return Err(Setback::Final(Failure::too_long(limit)));
                }
                Extent::Whole { limit }
            }
            Want::Range(range) if is_whole => match announced {
                Some(length) if clamp(range, length) == (0..length) => Extent::Whole { limit: length },
                _ => {
                    return Err(Setback::refusal(format_args!(
                        "the server ignores Range: it answered {status} with the whole file, not 206"
                    )));
                }
            },
            Want::Range(range) if matches!(status, 206 | 416) => part(range, status, header("content-range"))?,
            _ => return Err(bad_status(status, header)),
        };
        let is_plain = |coding: &str| coding.trim().is_empty() || coding.trim().eq_ignore_ascii_case("identity");
        // A browser undoes the encoding of a whole file itself.
        let decoded = IN_BROWSER && is_whole;
        if let Some(codings) = header("content-encoding").filter(|codings| !codings.split(',').all(is_plain))
            && !decoded
            && status != 416
        {
            return Err(Setback::refusal(format_args!(
                "the server sent it with Content-Encoding {codings:?}; vgeo's files must be served as they are"
            )));
        }
        let expected = match extent {
            Extent::Part { count, .. } => count,
            Extent::Whole { .. } => announced.unwrap_or(0),
        };
        Ok(Self {
            bytes: Vec::with_capacity(expected.min(MAX_RESERVED_BYTES) as usize),
            extent,
            validator: validator(header),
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

/// A weak entity tag may outlast a change of the bytes, so then the date counts too.
fn validator(header: impl Fn(&str) -> Option<String>) -> Option<u64> {
    match (header("etag"), header("last-modified")) {
        (None, None) => None,
        (Some(tag), _) if !tag.starts_with("W/") => Some(fingerprint(tag)),
        weak => Some(fingerprint(weak)),
    }
}

/// What a 206 or a 416 holds of the range that was asked for.
fn part(asked: &Range<u64>, status: u16, content_range: Option<String>) -> Result<Extent, Setback> {
    let Some(content_range) = content_range else {
        return Err(Setback::refusal(if IN_BROWSER {
            "the server hides Content-Range from this page; it must send Access-Control-Expose-Headers: Content-Range"
        } else {
            "the server answered a range without Content-Range"
        }));
    };
    let is_answer = |(given, source_length): &(Range<u64>, u64)| {
        let there = clamp(asked, *source_length);
        given.start == there.start && given.end <= there.end && given.is_empty() == (status == 416)
    };
    match parse_content_range(&content_range).filter(is_answer) {
        Some((given, source_length)) => Ok(Extent::Part { count: given.end - given.start, source_length }),
        None if content_range.ends_with("/*") => {
            Err(Setback::refusal("the server does not give the file's length in Content-Range, and vgeo needs it"))
        }
        None => Err(Setback::refusal(format_args!(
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
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && last < length).then(|| (first..last + 1, length))
}

fn bad_status(status: u16, header: impl Fn(&str) -> Option<String>) -> Setback {
    let missing = |what| Failure { kind: FailureKind::Missing, cause: format!("{what} (HTTP {status})") };
    let cause = format!("the server answered HTTP {status}");
    match status {
        404 | 410 => Setback::Final(missing("no such file")),
        401 | 403 => Setback::Final(missing("access is denied, or there is no such file")),
        // An unknown status from 500 up counts as 500; CDNs have many.
        408 | 429 | 500 | 502..=504 | 506.. => {
            Setback::Passing { cause, pause: retry_after(header).unwrap_or_default() }
        }
        _ => Setback::refusal(cause),
    }
}

/// A date is measured from the server's own `Date`, as its clock need not agree with ours.
fn retry_after(header: impl Fn(&str) -> Option<String>) -> Option<Duration> {
    let date = |name| httpdate::parse_http_date(&header(name)?).ok();
    match header("retry-after")?.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => date("retry-after")?.duration_since(date("date")?).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accept(want: Want, status: u16, headers: &[(&str, &str)]) -> Result<Download, Setback> {
        Download::accept(&want, status, |name| Some(headers.iter().find(|header| header.0 == name)?.1.into()))
    }

    fn pause(status: u16, headers: &[(&str, &str)]) -> Option<u64> {
        match accept(Want::Range(0..1), status, headers) {
            Err(Setback::Passing { pause, .. }) => Some(pause.as_secs()),
            _ => None,
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_in_any_of_its_three_forms() {
        let asking = |after| pause(503, &[("retry-after", after), ("date", "Sun, 06 Nov 1994 08:49:30 GMT")]);
        for after in
            ["7", "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"]
        {
            assert_eq!(asking(after), Some(7), "{after}");
        }
        assert_eq!(["Sun, 06 Nov 1994 08:49:00 GMT", "soon"].map(asking), [Some(0); 2]);
    }

    #[test]
    fn an_unknown_status_counts_as_the_first_of_its_class() {
        assert_eq!([522, 999, 471, 501].map(|status| pause(status, &[]).is_some()), [true, true, false, false]);
        let is_accepted = |status| accept(Want::Whole { limit: 9 }, status, &[]).is_ok();
        assert_eq!([203, 299, 204, 206].map(is_accepted), [true, true, false, false]);
    }

    #[test]
    fn a_whole_files_limit_is_on_its_decoded_bytes() {
        let announcing = |length| accept(Want::Whole { limit: 9 }, 200, &[("content-length", length)]);
        let Ok(mut download) = announcing("32") else { panic!("gzip makes 32 bytes of 9") };
        assert!(download.push(&[0; 9]).is_ok() && download.push(&[0]).is_err());
        assert!(announcing("2000000").is_err());
    }

    #[test]
    fn a_new_date_counts_unless_the_entity_tag_is_strong() {
        let of = |tag, date| {
            accept(Want::Whole { limit: 9 }, 200, &[("etag", tag), ("last-modified", date)]).ok().unwrap().validator
        };
        assert_eq!(of(r#""a""#, "Monday"), of(r#""a""#, "Tuesday"));
        assert_ne!(of(r#"W/"a""#, "Monday"), of(r#"W/"a""#, "Tuesday"));
    }

    #[test]
    fn only_a_416_with_the_length_says_that_a_range_is_past_the_end() {
        let is_accepted = |(status, given)| accept(Want::Range(9..20), status, &[("content-range", given)]).is_ok();
        let answers = [(416, "bytes */9"), (416, "bytes */10"), (206, "bytes */9"), (416, "bytes 9-8/9")];
        assert_eq!(answers.map(is_accepted), [true, false, false, false]);
    }
}

//! Checks that a response answers the read that it was sent for (RFC 9110, sections 14 and 15.3.7).
//!
//! A range request needs a 206 that holds the range or its start, or a 200 if the range covers the whole file. Neither
//! may be compressed. The headers are checked before the body is read, and a body longer than was asked for is an
//! error.

use std::{ops::Range, time::Duration};

use super::retry::AttemptError;
use crate::{
    Url,
    source::{
        range::clamp,
        transport::{Delivery, Failure, FailureKind, ReadRequest, fingerprint},
    },
};

const IN_BROWSER: bool = cfg!(target_arch = "wasm32");
/// The most memory that is reserved up front for a body, whatever length the server announces.
const MAX_RESERVED_BYTES: u64 = 16 << 20;
/// How far `Content-Length` may exceed a size limit. A browser decompresses transparently but reports the compressed
/// length, and compression can make a file longer.
const MAX_COMPRESSION_OVERHEAD: u64 = 1 << 20;

/// The body of an accepted response, as it arrives.
pub(super) struct Download {
    bytes: Vec<u8>,
    expected: ExpectedBody,
    validator: Option<u64>,
}

enum ExpectedBody {
    Part { count: u64, source_length: u64 },
    Whole { limit: u64 },
}

impl Download {
    /// Checks a response's status and headers. `header` takes a lower-case name, and joins repeated lines with commas.
    pub fn accept(
        request: &ReadRequest,
        status: u16,
        header: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, AttemptError> {
        let announced = header("content-length").and_then(|length| length.parse::<u64>().ok());
        // A proxy may turn 200 into 203, and RFC 9110 says to treat an unknown 2xx status as 200.
        let is_whole = matches!(status, 200 | 203 | 207..=299);
        let expected = match request {
            &ReadRequest::Whole { limit } if is_whole => {
                if announced.is_some_and(|length| length.saturating_sub(limit) > MAX_COMPRESSION_OVERHEAD) {
                    return Err(AttemptError::Permanent(Failure::too_long(limit)));
                }
                ExpectedBody::Whole { limit }
            }
            ReadRequest::Range(range) if is_whole => match announced {
                Some(length) if clamp(range, length) == (0..length) => ExpectedBody::Whole { limit: length },
                _ => {
                    return Err(AttemptError::permanent(format_args!(
                        "the server ignores Range: it answered {status} with the whole file, not 206"
                    )));
                }
            },
            ReadRequest::Range(range) if matches!(status, 206 | 416) => {
                check_content_range(range, status, header("content-range"))?
            }
            _ => return Err(bad_status(status, header)),
        };
        let is_plain = |coding: &str| coding.trim().is_empty() || coding.trim().eq_ignore_ascii_case("identity");
        // A browser decompresses a whole file itself.
        let decoded = IN_BROWSER && is_whole;
        if let Some(codings) = header("content-encoding").filter(|codings| !codings.split(',').all(is_plain))
            && !decoded
            && status != 416
        {
            return Err(AttemptError::permanent(format_args!(
                "the server sent it with Content-Encoding {codings:?}; vgeo's files must be served as they are"
            )));
        }
        let expected_bytes = match expected {
            ExpectedBody::Part { count, .. } => count,
            ExpectedBody::Whole { .. } => announced.unwrap_or(0),
        };
        Ok(Self {
            bytes: Vec::with_capacity(expected_bytes.min(MAX_RESERVED_BYTES) as usize),
            expected,
            validator: validator(header),
        })
    }

    /// Whether the body holds bytes of the file. The body of a 416 is only an error page.
    pub fn wants_body(&self) -> bool {
        !matches!(self.expected, ExpectedBody::Part { count: 0, .. })
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), AttemptError> {
        let total = self.bytes.len() as u64 + chunk.len() as u64;
        match self.expected {
            ExpectedBody::Part { count, .. } if total > count => {
                Err(AttemptError::permanent(format_args!("the server sent more than the {count} bytes of the range")))
            }
            ExpectedBody::Whole { limit } if total > limit => Err(AttemptError::Permanent(Failure::too_long(limit))),
            _ => {
                self.bytes.try_reserve(chunk.len()).map_err(AttemptError::permanent)?;
                self.bytes.extend_from_slice(chunk);
                Ok(())
            }
        }
    }

    /// Whether the body is known to be whole, though its end may not have been read.
    pub fn is_complete(&self) -> bool {
        let (ExpectedBody::Part { count: most, .. } | ExpectedBody::Whole { limit: most }) = self.expected;
        self.bytes.len() as u64 == most
    }

    pub fn finish(self, final_url: Option<Url>) -> Result<Delivery, AttemptError> {
        let got = self.bytes.len() as u64;
        let source_length = match self.expected {
            ExpectedBody::Part { count, .. } if got < count => {
                return Err(AttemptError::transient(format_args!(
                    "the server sent {got} of the range's {count} bytes"
                )));
            }
            ExpectedBody::Part { source_length, .. } => source_length,
            ExpectedBody::Whole { .. } => got,
        };
        Ok(Delivery { bytes: self.bytes.into(), source_length, validator: self.validator, final_url })
    }
}

/// Identifies the file's version. A weak ETag may stay the same when the bytes change, so it is hashed with the date.
fn validator(header: impl Fn(&str) -> Option<String>) -> Option<u64> {
    match (header("etag"), header("last-modified")) {
        (None, None) => None,
        (Some(tag), _) if !tag.starts_with("W/") => Some(fingerprint(tag)),
        weak => Some(fingerprint(weak)),
    }
}

/// Checks the `Content-Range` of a 206 or 416 against the range that was asked for.
fn check_content_range(
    asked: &Range<u64>,
    status: u16,
    content_range: Option<String>,
) -> Result<ExpectedBody, AttemptError> {
    let Some(content_range) = content_range else {
        return Err(AttemptError::permanent(if IN_BROWSER {
            "the server hides Content-Range from this page; it must send Access-Control-Expose-Headers: Content-Range"
        } else {
            "the server answered a range without Content-Range"
        }));
    };
    let is_answer = |(given, source_length): &(Range<u64>, u64)| {
        let available = clamp(asked, *source_length);
        given.start == available.start && given.end <= available.end && given.is_empty() == (status == 416)
    };
    match parse_content_range(&content_range).filter(is_answer) {
        Some((given, source_length)) => Ok(ExpectedBody::Part { count: given.end - given.start, source_length }),
        None if content_range.ends_with("/*") => Err(AttemptError::permanent(
            "the server does not give the file's length in Content-Range, and vgeo needs it",
        )),
        None => Err(AttemptError::permanent(format_args!(
            "the server answered Content-Range {content_range:?} to a request for bytes {}-{}",
            asked.start,
            asked.end - 1
        ))),
    }
}

/// Returns the range and the file's length. `bytes */N` is read as the empty range at the end of the file.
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

fn bad_status(status: u16, header: impl Fn(&str) -> Option<String>) -> AttemptError {
    let missing = |what| Failure { kind: FailureKind::Missing, cause: format!("{what} (HTTP {status})") };
    let cause = format!("the server answered HTTP {status}");
    match status {
        404 | 410 => AttemptError::Permanent(missing("no such file")),
        401 | 403 => AttemptError::Permanent(missing("access is denied, or there is no such file")),
        // An unknown status from 500 up is treated as 500. CDNs define many of their own.
        408 | 429 | 500 | 502..=504 | 506.. => {
            AttemptError::Transient { cause, retry_after: retry_after(header).unwrap_or_default() }
        }
        _ => AttemptError::permanent(cause),
    }
}

/// Parses `Retry-After`. A date is measured from the response's `Date`, since the server's clock may differ from ours.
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

    fn accept(request: ReadRequest, status: u16, headers: &[(&str, &str)]) -> Result<Download, AttemptError> {
        Download::accept(&request, status, |name| Some(headers.iter().find(|header| header.0 == name)?.1.into()))
    }

    fn retry_seconds(status: u16, headers: &[(&str, &str)]) -> Option<u64> {
        match accept(ReadRequest::Range(0..1), status, headers) {
            Err(AttemptError::Transient { retry_after, .. }) => Some(retry_after.as_secs()),
            _ => None,
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_in_any_of_its_three_forms() {
        let asking = |after| retry_seconds(503, &[("retry-after", after), ("date", "Sun, 06 Nov 1994 08:49:30 GMT")]);
        for after in
            ["7", "Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"]
        {
            assert_eq!(asking(after), Some(7), "{after}");
        }
        assert_eq!(["Sun, 06 Nov 1994 08:49:00 GMT", "soon"].map(asking), [Some(0); 2]);
    }

    #[test]
    fn an_unknown_status_counts_as_the_first_of_its_class() {
        assert_eq!([522, 999, 471, 501].map(|status| retry_seconds(status, &[]).is_some()), [true, true, false, false]);
        let is_accepted = |status| accept(ReadRequest::Whole { limit: 9 }, status, &[]).is_ok();
        assert_eq!([203, 299, 204, 206].map(is_accepted), [true, true, false, false]);
    }

    #[test]
    fn a_whole_files_limit_is_on_its_decoded_bytes() {
        let announcing = |length| accept(ReadRequest::Whole { limit: 9 }, 200, &[("content-length", length)]);
        let Ok(mut download) = announcing("32") else { panic!("gzip makes 32 bytes of 9") };
        assert!(download.push(&[0; 9]).is_ok() && download.push(&[0]).is_err());
        assert!(announcing("2000000").is_err());
    }

    #[test]
    fn a_new_date_counts_unless_the_entity_tag_is_strong() {
        let of = |tag, date| {
            accept(ReadRequest::Whole { limit: 9 }, 200, &[("etag", tag), ("last-modified", date)])
                .ok()
                .unwrap()
                .validator
        };
        assert_eq!(of(r#""a""#, "Monday"), of(r#""a""#, "Tuesday"));
        assert_ne!(of(r#"W/"a""#, "Monday"), of(r#"W/"a""#, "Tuesday"));
    }

    #[test]
    fn only_a_416_with_the_length_says_that_a_range_is_past_the_end() {
        let is_accepted =
            |(status, given)| accept(ReadRequest::Range(9..20), status, &[("content-range", given)]).is_ok();
        let answers = [(416, "bytes */9"), (416, "bytes */10"), (206, "bytes */9"), (416, "bytes 9-8/9")];
        assert_eq!(answers.map(is_accepted), [true, false, false, false]);
    }
}

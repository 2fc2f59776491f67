//! Assembles one read from several responses.
//!
//! A server may answer with only the start of a range (RFC 9110, section 15.3.7), and the client then asks for the
//! rest.

use std::time::Duration;

use super::{
    pace::Pace,
    retry::{AttemptError, retry},
};
use crate::source::{
    range::clamp,
    transport::{Delivery, Failure, ReadRequest},
};

/// Reads all that `request` asks for. `attempt` sends one HTTP request; each part is tried up to `attempts` times.
pub(super) async fn read_in_parts<Attempt: Future<Output = Result<Delivery, AttemptError>>>(
    request: ReadRequest,
    attempts: u32,
    timeout: Duration,
    attempt: impl Fn(ReadRequest) -> Attempt,
) -> Result<Delivery, Failure> {
    let attempt = &attempt;
    let fetch = |request: ReadRequest| retry(attempts, move || attempt(request.clone()));
    let first = fetch(request.clone()).await?;
    let ReadRequest::Range(asked) = request else { return Ok(first) };
    let mut rest = clamp(&asked, first.source_length);
    rest.start += first.bytes.len() as u64;
    if rest.is_empty() {
        return Ok(first);
    }
    let mut bytes = Vec::from(first.bytes);
    let mut pace = Pace::new(timeout);
    while !rest.is_empty() {
        let part = fetch(ReadRequest::Range(rest.clone())).await?;
        if (part.source_length, part.validator) != (first.source_length, first.validator) {
            return Err(Failure::other("replaced while it was being read"));
        }
        bytes.try_reserve(part.bytes.len()).map_err(Failure::other)?;
        bytes.extend_from_slice(&part.bytes);
        rest.start += part.bytes.len() as u64;
        if !rest.is_empty() {
            pace.count(part.bytes.len()).map_err(Failure::other)?;
        }
    }
    Ok(Delivery { bytes: bytes.into(), ..first })
}

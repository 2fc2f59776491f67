//! One read, from as many responses as it takes: a server may send only the start of a range (RFC 9110, section 15.3.7).

use std::time::Duration;

use super::{
    retry::{Setback, retry},
    rules::range_header,
};
use crate::{
    Url,
    source::{
        range::clamp,
        transport::{Delivery, Failure, Want, fingerprint},
    },
};

/// All of `want`. `attempt` sends one request, and each part gets up to `attempts` of them.
pub(super) async fn gather<Attempt: Future<Output = Result<Delivery, Setback>>, Sleep: Future>(
    url: &Url,
    want: Want,
    attempts: u32,
    attempt: impl Fn(Want) -> Attempt,
    sleep: impl Fn(Duration) -> Sleep,
) -> Result<Delivery, Failure> {
    let (salt, attempt) = (fingerprint((url, range_header(&want))), &attempt);
    let fetch = |want: Want| retry(attempts, salt, move || attempt(want.clone()), &sleep);
    let first = fetch(want.clone()).await?;
    let Want::Range(asked) = want else { return Ok(first) };
    let mut rest = clamp(&asked, first.source_length);
    rest.start += first.bytes.len() as u64;
    if rest.is_empty() {
        return Ok(first);
    }
    let mut bytes = Vec::from(first.bytes);
    while !rest.is_empty() {
        let part = fetch(Want::Range(rest.clone())).await?;
        if (part.source_length, part.validator) != (first.source_length, first.validator) {
            return Err(Failure::other("replaced while it was being read"));
        }
        bytes.try_reserve(part.bytes.len()).map_err(Failure::other)?;
        bytes.extend_from_slice(&part.bytes);
        rest.start += part.bytes.len() as u64;
    }
    Ok(Delivery { bytes: bytes.into(), ..first })
}

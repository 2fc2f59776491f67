//! Which redirects are followed, and which credentials go with them.

use hyper::{HeaderMap, StatusCode, header};

use crate::{
    Url,
    location::moved_within_origin,
    source::http::{request::has_credentials, retry::AttemptError},
};

pub(super) const MAX_REDIRECTS: usize = 8;

/// The URL to request next, or `None` if the response is no redirect.
///
/// The `user:password@` of `from` is kept within its origin and dropped outside it.
pub(super) fn redirect_target(
    from: &Url,
    status: StatusCode,
    headers: &HeaderMap,
) -> Result<Option<Url>, AttemptError> {
    if !matches!(status.as_u16(), 301..=303 | 307 | 308) {
        return Ok(None);
    }
    let target = headers.get(header::LOCATION).map(|target| String::from_utf8_lossy(target.as_bytes()));
    let Some(to) = target.and_then(|target| from.join(&target).ok()) else {
        return Err(AttemptError::permanent("the server redirected it without a valid Location"));
    };
    let refused =
        |how: &str| Err(AttemptError::permanent(format_args!("the server redirected it {how}, which is not followed")));
    if to.scheme() != "https" && to.scheme() != from.scheme() {
        refused(&format!("from {}: to {}:", from.scheme(), to.scheme()))
    } else if let Some(moved) = moved_within_origin(from, &to) {
        Ok(Some(moved))
    } else if has_credentials(&to) {
        refused("to a URL with a user name or password")
    } else {
        Ok(Some(to))
    }
}

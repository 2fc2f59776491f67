//! Validators, and the conditional requests that compare them (RFC 9110, sections 8.8 and 13).

use std::{
    fs::Metadata,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    io,
    time::{SystemTime, UNIX_EPOCH},
};

use headers::{
    Date, ETag, HeaderMapExt, IfMatch, IfModifiedSince, IfNoneMatch, IfRange, IfUnmodifiedSince, LastModified,
};
use hyper::{HeaderMap, StatusCode, header::IF_RANGE};

/// The ETag and modification time that identify one version of a file or a scene index.
pub(super) struct Validators {
    tag: ETag,
    modified: Option<SystemTime>,
    now: SystemTime,
}

impl Validators {
    pub fn of_content(content: impl Hash) -> io::Result<Self> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(content);
        let tag = format!("\"{hash:x}\"").parse().map_err(io::Error::other)?;
        Ok(Self { tag, modified: None, now: SystemTime::now() })
    }

    pub fn of_file(metadata: &Metadata) -> io::Result<Self> {
        let written = metadata.modified()?;
        // Length and date are not enough: a copy can keep its source's date, and an edited manifest often keeps its
        // length.
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = metadata.created().ok();
        let undated = Self::of_content((metadata.len(), written, identity))?;
        // HTTP has no dates before 1970, and allows none after the response's own.
        Ok(Self { modified: Some(written.min(undated.now).max(UNIX_EPOCH)), ..undated })
    }

    pub fn add_to(&self, response: &mut HeaderMap) {
        response.typed_insert(self.tag.clone());
        if let Some(modified) = self.modified {
            response.typed_insert(LastModified::from(modified));
            // hyper caches its own `Date`, which can be a second earlier than `Last-Modified`.
            response.typed_insert(Date::from(self.now));
        }
    }

    /// The status for a request whose preconditions fail. A condition on the ETag overrides the matching one on the
    /// date.
    pub fn unmet_precondition(&self, request: &HeaderMap) -> Option<StatusCode> {
        let is_expected_version = match request.typed_get::<IfMatch>() {
            Some(tags) => tags.precondition_passes(&self.tag),
            None => (request.typed_get::<IfUnmodifiedSince>().zip(self.modified))
                .is_none_or(|(date, at)| date.precondition_passes(at)),
        };
        let is_changed = match request.typed_get::<IfNoneMatch>() {
            Some(tags) => tags.precondition_passes(&self.tag),
            None => {
                request.typed_get::<IfModifiedSince>().zip(self.modified).is_none_or(|(date, at)| date.is_modified(at))
            }
        };
        if !is_expected_version {
            Some(StatusCode::PRECONDITION_FAILED)
        } else if !is_changed {
            Some(StatusCode::NOT_MODIFIED)
        } else {
            None
        }
    }

    /// `If-Range` needs a strong validator, which a date is not: a file can be written twice in a second.
    pub fn allow_range(&self, request: &HeaderMap) -> bool {
        !request.contains_key(IF_RANGE)
            || request.typed_get::<IfRange>().is_some_and(|held| !held.is_modified(Some(&self.tag), None))
    }
}

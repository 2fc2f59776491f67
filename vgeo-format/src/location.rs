//! Where a file is: a path or an HTTP URL.
//!
//! A manifest names its files only through [`Location::sibling`], which appends plain names to the manifest's own
//! folder. So it cannot reach another folder, scheme or origin, whatever it holds.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
pub use url::Url;

/// Every character that a server might treat specially: some read `+` as a space, and `..;` as `..`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A file or folder, on this machine or on a server.
///
/// It displays without a URL's password and query, which may be secrets.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Location {
    /// On this machine.
    Path(PathBuf),
    /// On an HTTP or HTTPS server.
    Url(Url),
}

/// Why a string is not a valid location.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
pub enum LocationError {
    /// It starts like a URL, but does not parse as one.
    #[error("not a valid URL: {0}")]
    Url(url::ParseError),
    /// It is a URL whose scheme is not `http` or `https`.
    #[error("{0}:// URLs cannot be read; give a path, or an http:// or https:// URL")]
    Scheme(String),
    /// It is not a relative path that stays inside its folder.
    #[error(r#"{0:?} is not a path below the scene's folder: it must be relative, with "/" between names and no "..", "\" or ":""#)]
    NotBelow(String),
}

impl Location {
    /// The location of `relative` in the folder that holds this file. A URL's query is kept, for signed URLs.
    pub fn sibling(&self, relative: &str) -> Result<Self, LocationError> {
        match self {
            Self::Path(path) => Self::from(path.parent().unwrap_or(path)).child(relative),
            Self::Url(url) => {
                let mut folder = url.clone();
                folder.set_path(url.path().trim_end_matches(|letter| letter != '/'));
                Self::Url(folder).child(relative)
            }
        }
    }

    /// The location of `relative` in this folder. A URL's query is kept, for signed URLs.
    pub fn child(&self, relative: &str) -> Result<Self, LocationError> {
        let parts = relative_parts(relative)?;
        let mut child = self.clone();
        match &mut child {
            Self::Path(path) => path.extend(parts),
            Self::Url(url) if url.cannot_be_a_base() => return Err(LocationError::Scheme(url.scheme().into())),
            Self::Url(url) => {
                let mut path = url.path().strip_suffix('/').unwrap_or(url.path()).to_owned();
                path.extend(parts.flat_map(|part| ["/"].into_iter().chain(utf8_percent_encode(part, ESCAPED))));
                url.set_path(&path);
            }
        }
        Ok(child)
    }

    /// The last segment of the path, percent-decoded for a URL. It is empty for a URL that ends in `/`.
    pub fn file_name(&self) -> String {
        match self {
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
            Self::Url(url) => {
                let name = url.path().rsplit('/').next().unwrap_or_default();
                percent_decode_str(name).decode_utf8_lossy().into()
            }
        }
    }

    /// The path, if this is on this machine.
    pub fn as_path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) => Some(path),
            Self::Url(_) => None,
        }
    }
}

/// Splits a relative path into its segments. Fails if it could leave its folder, on any system or in a URL.
pub(crate) fn relative_parts(relative: &str) -> Result<impl Iterator<Item = &str>, LocationError> {
    let parts = relative.split('/').filter(|&part| part != ".");
    // Windows drops a name's trailing dots and spaces, so ".. " would be "..".
    let is_plain = |part: &str| {
        !part.trim_end_matches(['.', ' ']).is_empty()
            && !part.contains(|letter: char| letter.is_control() || matches!(letter, '\\' | ':'))
    };
    if parts.clone().next().is_some() && parts.clone().all(is_plain) {
        Ok(parts)
    } else {
        Err(LocationError::NotBelow(relative.chars().take(200).collect()))
    }
}

/// Whether the file called `name` has this extension, in any case.
pub(crate) fn has_extension(name: &str, extension: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, actual)| actual.eq_ignore_ascii_case(extension))
}

/// `to` with the credentials of `from`, if both have the same origin.
pub(crate) fn moved_within_origin(from: &Url, to: &Url) -> Option<Url> {
    (from.origin() == to.origin()).then(|| {
        let mut moved = from.clone();
        moved.set_path(to.path());
        moved.set_query(to.query());
        moved
    })
}

impl FromStr for Location {
    type Err = LocationError;

    /// Text that starts with `SCHEME://` is a URL; anything else is a path.
    fn from_str(text: &str) -> Result<Self, LocationError> {
        let is_scheme = |start: &str| start.len() > 1 && start.bytes().all(|letter| letter.is_ascii_alphanumeric());
        if !text.split_once("://").is_some_and(|(start, _)| is_scheme(start)) {
            return Ok(Self::Path(text.into()));
        }
        let mut url = Url::parse(text).map_err(LocationError::Url)?;
        url.set_fragment(None);
        match url.scheme() {
            "http" | "https" => Ok(Self::Url(url)),
            other => Err(LocationError::Scheme(other.into())),
        }
    }
}

impl From<PathBuf> for Location {
    fn from(path: PathBuf) -> Self {
        Self::Path(path)
    }
}

impl From<&Path> for Location {
    fn from(path: &Path) -> Self {
        Self::Path(path.into())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => {
                write!(f, "{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
            }
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Location({self})")
    }
}

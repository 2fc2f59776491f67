//! Which web pages may read from the server.
//!
//! Any page that the user visits can send requests to a loopback port. A page on another site is recognised by its
//! `Origin` header. A page that points its own host name at 127.0.0.1 (DNS rebinding) sends no `Origin`, and is
//! recognised by `Host`.

use std::str::FromStr;

use hyper::{
    StatusCode, Version,
    header::{HOST, HeaderValue, ORIGIN},
};
use url::{Host, Url};

use super::{Request, ServeOptions};

/// An origin such as `https://example.com`, or `*` for all.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AllowedOrigin(Option<Url>);

impl FromStr for AllowedOrigin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Url::parse(text) {
            _ if text == "*" => Ok(Self(None)),
            Ok(url) if matches!(url.scheme(), "http" | "https") && url.path() == "/" && !text.contains('*') => {
                Ok(Self(Some(url)))
            }
            _ => Err("an origin is a scheme and a host with no path, such as https://example.com, or * for all"),
        }
    }
}

/// A status and its reason.
type Refusal = (StatusCode, &'static str);

pub(super) struct Access {
    allowed: Vec<AllowedOrigin>,
    on_loopback: bool,
}

impl Access {
    pub fn new(options: &ServeOptions) -> Self {
        Self {
            allowed: options.allowed_origins.clone(),
            on_loopback: options.address.ip().to_canonical().is_loopback(),
        }
    }

    /// Checks a request. Returns its `Origin`, if it has one, to echo in `Access-Control-Allow-Origin`.
    pub fn check<'a>(&self, request: &'a Request) -> Result<Option<&'a HeaderValue>, Refusal> {
        let host = host_url(request)?;
        let origin = request.headers().get(ORIGIN);
        if self.allowed.contains(&AllowedOrigin(None)) {
            return Ok(origin);
        }
        let mut allowed = self.allowed.iter().filter_map(|origin| origin.0.as_ref());

        // DNS rebinding needs a host name, so any IP address is safe.
        let is_allowed_host = |host: &Url| {
            host.domain().is_none() || is_localhost(host) || allowed.clone().any(|url| url.host() == host.host())
        };
        if self.on_loopback && !host.as_ref().is_some_and(is_allowed_host) {
            return Err((StatusCode::FORBIDDEN, "this server answers only to localhost; --allow-origin adds a name"));
        }
        let Some(origin) = origin else { return Ok(None) };
        let page = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
        let is_allowed_page = |page: Url| {
            is_localhost(&page)
                || host.is_some_and(|host| host.origin() == page.origin())
                || allowed.any(|url| url.origin() == page.origin())
        };
        if page.is_some_and(is_allowed_page) {
            Ok(Some(origin))
        } else {
            Err((
                StatusCode::FORBIDDEN,
                "only pages on localhost may read from this server; --allow-origin adds an origin",
            ))
        }
    }
}

/// The server's URL according to the request's `Host`. Only HTTP/1.0 may omit that (RFC 9112, section 3.2).
fn host_url(request: &Request) -> Result<Option<Url>, Refusal> {
    const MALFORMED: Refusal = (StatusCode::BAD_REQUEST, "a request needs one valid Host");
    let hosts: Vec<_> = request.headers().get_all(HOST).iter().collect();
    let authority = match (request.uri().authority(), &*hosts) {
        (Some(authority), [] | [_]) => authority.clone(),
        (None, [host]) => host.as_bytes().try_into().map_err(|_| MALFORMED)?,
        (None, []) if request.version() == Version::HTTP_10 => return Ok(None),
        _ => return Err(MALFORMED),
    };
    Url::parse(&format!("http://{authority}")).map(Some).map_err(|_| MALFORMED)
}

fn is_localhost(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

//! Which web pages may read from the server.
//!
//! Any page that the user visits can send requests to a loopback port. `Origin` gives away a page on another site.
//! A page that has pointed its own name at 127.0.0.1 (DNS rebinding) sends none, and `Host` gives it away.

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

    /// The origin to name in `Access-Control-Allow-Origin`, if the request has one; or why it is refused.
    pub fn admit<'a>(&self, request: &'a Request) -> Result<Option<&'a HeaderValue>, Refusal> {
        let own = own_url(request)?;
        let origin = request.headers().get(ORIGIN);
        if self.allowed.contains(&AllowedOrigin(None)) {
            return Ok(origin);
        }
        let mut allowed = self.allowed.iter().filter_map(|origin| origin.0.as_ref());

        // Only a name can be rebound, not an address.
        let is_ours = |own: &Url| {
            own.domain().is_none() || is_localhost(own) || allowed.clone().any(|url| url.host() == own.host())
        };
        if self.on_loopback && !own.as_ref().is_some_and(is_ours) {
            return Err((StatusCode::FORBIDDEN, "this server answers only to localhost; --allow-origin adds a name"));
        }
        let Some(origin) = origin else { return Ok(None) };
        let page = origin.to_str().ok().and_then(|origin| Url::parse(origin).ok());
        let is_welcome = |page: Url| {
            is_localhost(&page)
                || own.is_some_and(|own| own.origin() == page.origin())
                || allowed.any(|url| url.origin() == page.origin())
        };
        if page.is_some_and(is_welcome) {
            Ok(Some(origin))
        } else {
            Err((
                StatusCode::FORBIDDEN,
                "only pages on localhost may read from this server; --allow-origin adds an origin",
            ))
        }
    }
}

/// The server as the request names it. Only HTTP/1.0 may leave that out (RFC 9112, section 3.2).
fn own_url(request: &Request) -> Result<Option<Url>, Refusal> {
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

//! The settings of the native HTTP client.

use std::time::Duration;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use url::Origin;

use super::limit::MAX_STREAMS;
use crate::{
    Location, Url,
    source::{SourceError, http::retry},
};

/// How a [`Storage`](crate::source::Storage) reads URLs. The defaults suit any public server.
#[derive(Clone, Debug)]
pub struct HttpOptions {
    pub(super) headers: Vec<(Origin, HeaderName, HeaderValue)>,
    pub(super) roots: Vec<CertificateDer<'static>>,
    pub(super) h2c: bool,
    pub(super) max_connections: usize,
    pub(super) timeout: Duration,
    pub(super) attempts: u32,
}

impl Default for HttpOptions {
    fn default() -> Self {
        Self {
            headers: Vec::new(),
            roots: Vec::new(),
            h2c: false,
            max_connections: 16,
            timeout: retry::DEFAULT_TIMEOUT,
            attempts: retry::DEFAULT_ATTEMPTS,
        }
    }
}

impl HttpOptions {
    /// Sends a header, such as `Authorization`, to the scheme, host and port of `origin`, and never anywhere else.
    pub fn header(mut self, origin: &Url, name: &str, value: &str) -> Result<Self, SourceError> {
        let (Ok(parsed_name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            let cause = format!("the header {name:?} has a name or value that HTTP does not allow");
            return Err(SourceError::new(Location::Url(origin.clone()), cause));
        };
        value.set_sensitive(true);
        self.headers.push((origin.origin(), parsed_name, value));
        Ok(self)
    }

    /// Trusts the certificates in `pem`, besides the system's.
    pub fn root_certificates(mut self, pem: &[u8]) -> Result<Self, SourceError> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        let (valid, invalid) = rustls::RootCertStore::empty().add_parsable_certificates(certificates.iter().cloned());
        if valid == 0 || invalid > 0 {
            return Err(SourceError::new("root certificates", "not PEM certificates"));
        }
        self.roots.extend(certificates);
        Ok(self)
    }

    /// Uses cleartext HTTP/2 for `http://` URLs, whose servers must support it. For `https://`, TLS negotiates it.
    pub fn h2c(self, h2c: bool) -> Self {
        Self { h2c, ..self }
    }

    /// Uses at most this many HTTP/1.1 connections at once for each origin: 1 to 128, by default 16.
    pub fn max_connections(self, count: usize) -> Self {
        Self { max_connections: count.clamp(1, MAX_STREAMS), ..self }
    }

    /// Fails an attempt when the server has sent nothing, or less than 1 KiB of a body, for this long. The default is
    /// 15 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.clamp(Duration::from_millis(1), Duration::from_secs(86_400)), ..self }
    }

    /// Sends a request at most this many times before its read fails; by default 4.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    pub(super) fn headers_for(&self, url: &Url) -> HeaderMap {
        let headers = self.headers.iter().filter(|(origin, ..)| *origin == url.origin());
        headers.map(|(_, name, value)| (name.clone(), value.clone())).collect()
    }
}

//! Configures hyper's connection pool and its TLS.
//!
//! reqwest was rejected. It takes about a tenth more CPU time for each request, and its redirects cannot be used: they
//! send custom headers on to other origins, and bypass the limit on each origin's connections.

use std::sync::Arc;

use http_body_util::Empty;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

use super::options::HttpOptions;
use crate::source::Bytes;

pub(super) type Pool = legacy::Client<HttpsConnector<HttpConnector>, Empty<Bytes>>;

/// A pool for `https://` URLs if `is_https`, and otherwise for `http://` URLs.
pub(super) fn new_pool(options: &HttpOptions, is_https: bool) -> Result<Pool, rustls::Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(options.timeout));
    let tls = tls_config(options, is_https)?;
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_all_versions();
    Ok(legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(options.max_connections)
        .http2_only(options.h2c && !is_https)
        // Large windows, so that flow control does not throttle a fast link with a long round trip.
        .http2_initial_stream_window_size(8 << 20)
        .http2_initial_connection_window_size(32 << 20)
        .http2_max_frame_size(256 << 10)
        // Pings detect a connection that died silently. Without them, every retry would use that connection again.
        .http2_keep_alive_interval(options.timeout / 2)
        .http2_keep_alive_timeout(options.timeout)
        .build(connector.wrap_connector(tcp)))
}

fn tls_config(options: &HttpOptions, is_https: bool) -> Result<ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds with only a C compiler")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    if !is_https {
        // This pool never uses TLS, so it need not load the system's certificates, or fail where there are none.
        return Ok(config.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    #[cfg(not(target_os = "android"))]
    let verifier = Verifier::new_with_extra_roots(options.roots.iter().cloned(), provider)?;
    #[cfg(target_os = "android")]
    let verifier = if options.roots.is_empty() {
        Verifier::new(provider)?
    } else {
        return Err(rustls::Error::General("Android does not allow extra root certificates".into()));
    };
    // rustls calls every verifier but its own dangerous. This one applies the operating system's checks.
    Ok(config.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

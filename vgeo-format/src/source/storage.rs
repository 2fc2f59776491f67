//! The owner of the threads and connections that sources share.

use std::sync::Arc;
#[cfg(not(target_arch = "wasm32"))]
use std::sync::OnceLock;

use super::{
    ByteSource, Reply,
    consistent::ConsistentSource,
    transport::{Delivery, Failure, ReadRequest, Transport},
};
use crate::Location;

/// Opens locations as sources. Clones share threads and connections, which start when first needed, and end once the
/// last clone and the last source are dropped.
#[derive(Clone, Default)]
pub struct Storage {
    #[cfg(not(target_arch = "wasm32"))]
    files: Arc<OnceLock<super::file::FileWorkers>>,
    #[cfg(any(feature = "http", target_arch = "wasm32"))]
    http: Arc<super::http::Client>,
}

impl Storage {
    /// A storage that reads URLs as `options` say.
    #[cfg(all(feature = "http", not(target_arch = "wasm32")))]
    pub fn with_http(options: super::HttpOptions) -> Self {
        Self { files: Arc::default(), http: Arc::new(super::http::Client::new(options)) }
    }

    /// The source at `location`. Nothing is read yet, so a missing file is reported only by its reads.
    ///
    /// Once a read has succeeded, later ones fail while the file is truncated or replaced by other bytes.
    pub fn open(&self, location: &Location) -> Arc<dyn ByteSource> {
        Arc::new(ConsistentSource::new(location.to_string(), self.transport(location)))
    }

    /// Reads a whole file, and fails if it is longer than `limit` bytes.
    pub(crate) async fn read_whole(&self, location: &Location, limit: u64) -> Result<Delivery, Failure> {
        let answer = Reply::to_future(|reply| self.transport(location).fetch(ReadRequest::Whole { limit }, reply));
        answer.await.unwrap_or_else(|| Err(Failure::other("the read was abandoned")))
    }

    fn transport(&self, location: &Location) -> Box<dyn Transport> {
        match location {
            #[cfg(not(target_arch = "wasm32"))]
            Location::Path(path) => Box::new(self.files.get_or_init(super::file::FileWorkers::start).transport(path)),
            #[cfg(target_arch = "wasm32")]
            Location::Path(_) => Box::new(super::transport::Unsupported("a browser reads URLs, not paths")),
            #[cfg(any(feature = "http", target_arch = "wasm32"))]
            Location::Url(url) => Box::new(self.http.transport(url)),
            #[cfg(not(any(feature = "http", target_arch = "wasm32")))]
            Location::Url(_) => {
                Box::new(super::transport::Unsupported("reading URLs needs vgeo-format's `http` feature"))
            }
        }
    }
}

//! Limits the requests in flight to one origin, since the connection pool would open a connection for each.
//!
//! Requests wait here in order, so a read that is cancelled while it waits is never sent.

use std::sync::Once;

use tokio::sync::{Semaphore, SemaphorePermit};

/// The most requests in flight to one origin over HTTP/2.
pub(super) const MAX_STREAMS: usize = 128;

/// Starts at the number of HTTP/1.1 connections, and rises to [`MAX_STREAMS`] once the server is known to speak HTTP/2.
pub(super) struct OriginLimit {
    permits: Semaphore,
    max_connections: usize,
    http2: Once,
}

impl OriginLimit {
    pub fn new(max_connections: usize) -> Self {
        Self { permits: Semaphore::new(max_connections), max_connections, http2: Once::new() }
    }

    /// Waits until another request may be sent. Hold the permit until its response has been read.
    pub async fn acquire(&self) -> SemaphorePermit<'_> {
        self.permits.acquire().await.expect("the semaphore is never closed")
    }

    pub fn is_http2(&self) -> bool {
        self.http2.is_completed()
    }

    pub fn set_http2(&self) {
        self.http2.call_once(|| self.permits.add_permits(MAX_STREAMS - self.max_connections));
    }
}

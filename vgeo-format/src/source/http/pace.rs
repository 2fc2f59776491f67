//! Notices a server that sends too slowly ever to finish. A timeout alone misses one that sends a byte now and then.

use std::time::Duration;

use web_time::Instant;

/// The least that a server must send in each period of the timeout. Over the default 15 s that is 68 bytes a second,
/// which each of 128 streams gets from a link of 70 kbit/s.
const MIN_BYTES: usize = 1 << 10;

pub(super) struct Pace {
    timeout: Duration,
    period_start: Instant,
    bytes_in_period: usize,
}

impl Pace {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, period_start: Instant::now(), bytes_in_period: 0 }
    }

    /// Counts bytes that have just arrived, and that are not the last. The error is a message.
    pub fn count(&mut self, bytes: usize) -> Result<(), String> {
        self.bytes_in_period += bytes;
        if self.bytes_in_period >= MIN_BYTES {
            *self = Self::new(self.timeout);
        } else if self.period_start.elapsed() > self.timeout {
            return Err(format!("the server is too slow: it sent less than {MIN_BYTES} bytes in {:?}", self.timeout));
        }
        Ok(())
    }
}

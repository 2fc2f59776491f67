//! When to try again what failed.

use std::time::Duration;

use web_time::Instant;

/// The wait doubles with each failure, from a quarter of a second to 16 seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Retry {
    wait: Duration,
    pub at: Instant,
}

impl Retry {
    pub fn after(previous: Option<Self>) -> Self {
        let wait =
            previous.map_or(Duration::from_millis(250), |previous| Duration::from_secs(16).min(previous.wait * 2));
        Self { wait, at: Instant::now() + wait }
    }
}

//! When to try a failed load again. The frame polls this, so there is no timer or task.

use std::time::Duration;

use web_time::Instant;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(16);

/// Exponential backoff: the wait doubles with each failure in a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    wait: Duration,
    pub retry_at: Instant,
}

impl Backoff {
    /// The backoff for a failure just now, given that of the failure before it.
    pub fn after(previous: Option<Self>) -> Self {
        let wait = previous.map_or(FIRST_WAIT, |previous| LONGEST_WAIT.min(previous.wait * 2));
        Self { wait, retry_at: Instant::now() + wait }
    }
}

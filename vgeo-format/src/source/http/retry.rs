//! Which failed requests are retried, and after how long: exponential backoff with jitter, or `Retry-After`.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};

use crate::source::Failure;

/// How many times a request is sent before its read fails.
pub(super) const DEFAULT_ATTEMPTS: u32 = 4;
/// How long a server may send nothing before the attempt fails.
pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
const MIN_DELAY: Duration = Duration::from_millis(50);
const MAX_DELAY: Duration = Duration::from_secs(10);

/// Why one attempt failed.
pub(super) enum AttemptError {
    /// A retry would fail in the same way.
    Permanent(Failure),
    /// A retry may succeed. `retry_after` is the delay that the server asked for, or zero.
    Transient { cause: String, retry_after: Duration },
}

impl AttemptError {
    pub fn permanent(cause: impl ToString) -> Self {
        Self::Permanent(Failure::other(cause))
    }

    pub fn transient(cause: impl ToString) -> Self {
        Self::Transient { cause: cause.to_string(), retry_after: Duration::ZERO }
    }

    pub fn timed_out(timeout: Duration) -> Self {
        Self::transient(format_args!("the server sent nothing for {timeout:?}"))
    }
}

/// Calls `attempt` until it succeeds, fails permanently, or has been called `attempts` times.
pub(super) async fn retry<T, Attempt: Future<Output = Result<T, AttemptError>>>(
    attempts: u32,
    attempt: impl FnMut() -> Attempt,
) -> Result<T, Failure> {
    let backoff = ExponentialBuilder::new()
        .with_min_delay(MIN_DELAY)
        .with_max_delay(MAX_DELAY)
        .with_max_times(attempts.saturating_sub(1) as usize)
        .with_jitter();
    attempt.retry(backoff).adjust(next_delay).await.map_err(|error| match error {
        AttemptError::Permanent(failure) => failure,
        AttemptError::Transient { cause, .. } => Failure::other(cause),
    })
}

/// How long to wait before the next attempt, or `None` to give up. `backoff` is `None` after the last attempt.
fn next_delay(error: &AttemptError, backoff: Option<Duration>) -> Option<Duration> {
    match error {
        AttemptError::Permanent(_) => None,
        AttemptError::Transient { retry_after, .. } => Some(backoff?.max(*retry_after).min(MAX_DELAY)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_lengthens_a_delay_up_to_the_limit_and_adds_no_attempt() {
        let asking =
            |seconds| AttemptError::Transient { cause: String::new(), retry_after: Duration::from_secs(seconds) };
        assert_eq!(next_delay(&asking(0), Some(MIN_DELAY)), Some(MIN_DELAY));
        assert_eq!(next_delay(&asking(3), Some(MIN_DELAY)), Some(Duration::from_secs(3)));
        assert_eq!(next_delay(&asking(3600), Some(MIN_DELAY)), Some(MAX_DELAY));
        assert_eq!(next_delay(&asking(3), None), None);
    }
}

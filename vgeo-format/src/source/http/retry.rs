//! Bounded retries, with pauses that double.

use std::time::Duration;

use crate::source::Failure;

/// How often a request is sent before its read fails, by default.
pub(super) const ATTEMPTS: u32 = 4;
/// How long a server may stay silent, by default.
pub(super) const TIMEOUT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Why one attempt failed.
pub(super) enum Setback {
    /// Another attempt would end the same way.
    Final(Failure),
    /// Another attempt may succeed, after at least the pause that the server asked for.
    Passing { cause: String, pause: Duration },
}

impl Setback {
    pub fn refusal(cause: impl ToString) -> Self {
        Self::Final(Failure::other(cause))
    }

    pub fn passing(cause: impl ToString) -> Self {
        Self::Passing { cause: cause.to_string(), pause: Duration::ZERO }
    }

    pub fn silence(timeout: Duration) -> Self {
        Self::passing(format_args!("the server sent nothing for {timeout:?}"))
    }
}

/// Makes up to `attempts` attempts. `salt` spreads out the retries of reads that failed together.
pub(super) async fn retry<T, Attempt: Future<Output = Result<T, Setback>>, Sleep: Future>(
    attempts: u32,
    salt: u64,
    attempt: impl Fn() -> Attempt,
    sleep: impl Fn(Duration) -> Sleep,
) -> Result<T, Failure> {
    let mut backoff = FIRST_PAUSE + FIRST_PAUSE * (salt % 61) as u32 / 61;
    let mut made = 0;
    loop {
        made += 1;
        match attempt().await {
            Ok(done) => return Ok(done),
            Err(Setback::Final(failure)) => return Err(failure),
            Err(Setback::Passing { cause, .. }) if made >= attempts => return Err(Failure::other(cause)),
            Err(Setback::Passing { pause, .. }) => drop(sleep(pause.max(backoff).min(LONGEST_PAUSE)).await),
        }
        backoff = LONGEST_PAUSE.min(backoff * 2);
    }
}

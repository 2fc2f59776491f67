//! Runs jobs on the thread pool, largest first, within a budget of memory.
//!
//! Only the calling thread waits for memory, and it spawns a job only after reserving the job's memory. Waiting inside
//! jobs could deadlock: in the middle of one job, a pool thread may steal another that waits for the first one's
//! memory.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    time::{Duration, Instant},
};

use bytesize::ByteSize;

/// Why a job returned no result.
pub(super) enum JobError {
    /// It needs this many bytes, which are not free now.
    NeedsMemory(u64),
    Failed(String),
}

impl<E: std::fmt::Display> From<E> for JobError {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

/// What the scheduler reports on the calling thread.
pub(super) enum Event<T> {
    /// A job's number and its result.
    Finished(usize, Result<T, String>),
    /// No job has finished for a [`TICK`].
    Tick,
}

const TICK: Duration = Duration::from_millis(100);

/// The memory that a job holds.
pub(super) struct Reservation<'a> {
    free: &'a AtomicU64,
    held: u64,
}

impl Reservation<'_> {
    /// Raises the reservation to `bytes`. If that fails, the job should return the error, and will be run again when
    /// there is room.
    pub fn grow_to(&mut self, bytes: u64) -> Result<(), JobError> {
        let more = bytes.saturating_sub(self.held);
        self.free
            .try_update(Relaxed, Relaxed, |free| free.checked_sub(more))
            .map_err(|_| JobError::NeedsMemory(bytes))?;
        self.held += more;
        Ok(())
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.free.fetch_add(self.held, Relaxed);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub memory: u64,
    /// The part of `memory` that shared caches hold for the whole run.
    pub shared: u64,
}

impl Budget {
    /// Succeeds if a job of this size fits the budget when it runs alone.
    pub fn check_fits(self, bytes: u64) -> Result<(), String> {
        let need = bytes.saturating_add(self.shared);
        if need <= self.memory {
            return Ok(());
        }
        let (need, memory) = (need.div_ceil(1 << 20), ByteSize(self.memory));
        Err(format!("it needs {need} MiB of memory and the budget is {memory}; allow it with --memory {need}MiB"))
    }

    /// [Runs](Self::run) the jobs, and returns the results of those that succeed, by their numbers.
    pub fn successes<T: Send>(
        self,
        jobs: impl IntoIterator<Item = (u64, usize)>,
        work: impl Fn(usize) -> Result<T, JobError> + Sync,
    ) -> BTreeMap<usize, T> {
        let mut results = BTreeMap::new();
        let keep = |event| {
            if let Event::Finished(job, Ok(result)) = event {
                results.insert(job, result);
            }
            Ok::<_, Infallible>(())
        };
        let Ok(()) = self.run(jobs, |job, _| work(job), keep);
        results
    }

    /// Runs `work` for each job, given as its memory in bytes and its number. `on_event` gets the results on this
    /// thread, and aborts the run by returning an error. A job that exceeds the budget or panics has an error message
    /// as its result.
    pub fn run<T: Send, E>(
        self,
        jobs: impl IntoIterator<Item = (u64, usize)>,
        work: impl Fn(usize, &mut Reservation) -> Result<T, JobError> + Sync,
        mut on_event: impl FnMut(Event<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut waiting = BTreeSet::new();
        for (bytes, job) in jobs {
            match self.check_fits(bytes) {
                Ok(()) => drop(waiting.insert((bytes, job))),
                Err(cause) => on_event(Event::Finished(job, Err(cause)))?,
            }
        }
        let free = AtomicU64::new(self.memory.saturating_sub(self.shared));
        let (sender, receiver) = mpsc::channel();
        // One more than there are threads, so that none idles while this thread is waking up.
        let max_running = rayon::current_num_threads() + 1;
        rayon::in_place_scope(|scope| {
            let mut running = 0;
            loop {
                while running < max_running
                    && let Some(&(bytes, job)) = waiting.range(..=(free.load(Relaxed), usize::MAX)).next_back()
                    && let mut reservation = (Reservation { free: &free, held: 0 })
                    && reservation.grow_to(bytes).is_ok()
                {
                    waiting.remove(&(bytes, job));
                    running += 1;
                    let (work, sender) = (&work, &sender);
                    scope.spawn(move |_| {
                        let result = catch_unwind(AssertUnwindSafe(|| work(job, &mut reservation)));
                        drop(reservation);
                        // The receiver outlives the scope.
                        sender.send((job, result.unwrap_or_else(|_| Err("a fault in vgeo stopped it".into())))).ok();
                    });
                }
                if running == 0 {
                    return Ok(());
                }
                let Some((job, result)) = receive(&receiver) else {
                    on_event(Event::Tick)?;
                    continue;
                };
                running -= 1;
                match result {
                    Ok(value) => on_event(Event::Finished(job, Ok(value)))?,
                    Err(JobError::Failed(cause)) => on_event(Event::Finished(job, Err(cause)))?,
                    Err(JobError::NeedsMemory(bytes)) => match self.check_fits(bytes) {
                        Ok(()) => drop(waiting.insert((bytes, job))),
                        Err(cause) => on_event(Event::Finished(job, Err(cause)))?,
                    },
                }
            }
        })
    }
}

/// Waits up to a [`TICK`] for a message. If the caller is itself a pool thread it runs jobs meanwhile, because it may
/// be the only one.
fn receive<T>(receiver: &mpsc::Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < TICK {
        let timeout = match rayon::yield_now() {
            Some(rayon::Yield::Executed) => Duration::ZERO,
            Some(rayon::Yield::Idle) => Duration::from_micros(200),
            None => TICK,
        };
        if let Ok(message) = receiver.recv_timeout(timeout) {
            return Some(message);
        }
    }
    None
}

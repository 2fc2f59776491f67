//! Runs jobs on the thread pool, largest first, within a budget of memory.
//!
//! Only the calling thread waits for memory, and it starts a job only once the job's share is set aside. Had the jobs
//! waited instead, a pool thread could steal one while it is in the midst of another whose memory that one waits for.

use std::{
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc,
    },
    time::{Duration, Instant},
};

use bytesize::ByteSize;

/// Why a job gave nothing.
pub(super) enum Stop {
    /// It needs this many bytes, which are not free now.
    Needs(u64),
    Failed(String),
}

impl<E: std::fmt::Display> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

/// What the calling thread hears.
pub(super) enum Event<T> {
    /// A job's number and its result.
    Finished(usize, Result<T, String>),
    /// None has finished for a [`TICK`].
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
    pub fn grow_to(&mut self, bytes: u64) -> Result<(), Stop> {
        let more = bytes.saturating_sub(self.held);
        self.free.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(more)).map_err(|_| Stop::Needs(bytes))?;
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
    /// The part of it that is taken throughout.
    pub shared: u64,
}

impl Budget {
    /// Passes if a job of that many bytes can ever run.
    pub fn admit(self, bytes: u64) -> Result<(), String> {
        let need = bytes.saturating_add(self.shared);
        if need <= self.memory {
            return Ok(());
        }
        let (need, memory) = (need.div_ceil(1 << 20), ByteSize(self.memory));
        Err(format!("it needs {need} MiB of memory and the budget is {memory}; allow it with --memory {need}MiB"))
    }

    /// Runs `work` for each job, given as the bytes that it needs and a number. `hear` gets the results on this
    /// thread, and stops the run by returning an error. A job that can never fit, or that panics, has a message as its
    /// result.
    pub fn run<T: Send, E>(
        self,
        jobs: impl IntoIterator<Item = (u64, usize)>,
        work: impl Fn(usize, &mut Reservation) -> Result<T, Stop> + Sync,
        mut hear: impl FnMut(Event<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut waiting = BTreeSet::new();
        for (bytes, job) in jobs {
            match self.admit(bytes) {
                Ok(()) => drop(waiting.insert((bytes, job))),
                Err(cause) => hear(Event::Finished(job, Err(cause)))?,
            }
        }
        let free = AtomicU64::new(self.memory.saturating_sub(self.shared));
        let (sender, receiver) = mpsc::channel();
        // One more than there are threads, so that none idles while this thread is waking up.
        let most_running = rayon::current_num_threads() + 1;
        rayon::in_place_scope(|scope| {
            let mut running = 0;
            loop {
                while running < most_running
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
                    hear(Event::Tick)?;
                    continue;
                };
                running -= 1;
                match result {
                    Ok(value) => hear(Event::Finished(job, Ok(value)))?,
                    Err(Stop::Failed(cause)) => hear(Event::Finished(job, Err(cause)))?,
                    Err(Stop::Needs(bytes)) => match self.admit(bytes) {
                        Ok(()) => drop(waiting.insert((bytes, job))),
                        Err(cause) => hear(Event::Finished(job, Err(cause)))?,
                    },
                }
            }
        })
    }
}

/// Waits a [`TICK`] for a message. A caller that is itself one of the pool's threads works meanwhile: it may be
/// the only one.
fn receive<T>(receiver: &mpsc::Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while start.elapsed() < TICK {
        let patience = match rayon::yield_now() {
            Some(rayon::Yield::Executed) => Duration::ZERO,
            Some(rayon::Yield::Idle) => Duration::from_micros(200),
            None => TICK,
        };
        if let Ok(message) = receiver.recv_timeout(patience) {
            return Some(message);
        }
    }
    None
}

//! How far a conversion has come, counted by the threads that build and told by the one that waits.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::plan::Failure;

/// How far a conversion has come. Triangles are the plan's estimates.
#[derive(Clone, Copy, Default, Debug)]
pub struct Progress<'a> {
    /// The geometries to convert.
    pub geometries: usize,
    /// Those that are built, were up to date, or failed.
    pub geometries_done: usize,
    /// Their triangles.
    pub triangles: u64,
    /// The triangles of those that are done, and a share of those being built.
    pub triangles_done: u64,
    /// What has failed since the last call.
    pub failures: &'a [Failure],
}

pub(super) struct Meter {
    triangles: u64,
    /// For each job, the triangles that are not yet counted as done.
    left: Vec<AtomicU64>,
    triangles_done: AtomicU64,
    jobs_done: AtomicUsize,
}

impl Meter {
    /// For jobs of that many triangles each.
    pub fn new(jobs: impl Iterator<Item = u64> + Clone) -> Self {
        Self {
            triangles: jobs.clone().fold(0, u64::saturating_add),
            left: jobs.map(AtomicU64::new).collect(),
            triangles_done: AtomicU64::new(0),
            jobs_done: AtomicUsize::new(0),
        }
    }

    /// Counts more of a job as done, but never more than it has.
    pub fn advance(&self, job: usize, triangles: u64) {
        let left = self.left[job].update(Relaxed, Relaxed, |left| left.saturating_sub(triangles));
        self.triangles_done.update(Relaxed, Relaxed, |done| done.saturating_add(left.min(triangles)));
    }

    pub fn finish(&self, job: usize) {
        self.advance(job, u64::MAX);
        self.jobs_done.fetch_add(1, Relaxed);
    }

    pub fn read<'a>(&self, failures: &'a [Failure]) -> Progress<'a> {
        Progress {
            geometries: self.left.len(),
            geometries_done: self.jobs_done.load(Relaxed),
            triangles: self.triangles,
            triangles_done: self.triangles_done.load(Relaxed),
            failures,
        }
    }
}

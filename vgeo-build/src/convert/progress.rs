//! Progress of a conversion. Worker threads update the counters, and the calling thread reports them.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::plan::Failure;

/// A snapshot of a conversion's progress. Triangle counts are the plan's estimates.
#[derive(Clone, Copy, Default, Debug)]
pub struct Progress<'a> {
    /// The geometries to convert.
    pub geometries: usize,
    /// Those that are built, were up to date, or failed.
    pub geometries_done: usize,
    /// The triangles of all geometries to convert.
    pub triangles: u64,
    /// The triangles of finished geometries, plus the finished fraction of those being built.
    pub triangles_done: u64,
    /// What has failed since the last call.
    pub failures: &'a [Failure],
}

pub(super) struct ProgressCounter {
    triangles: u64,
    /// For each job, the triangles that are not yet counted as done.
    left: Vec<AtomicU64>,
    triangles_done: AtomicU64,
    jobs_done: AtomicUsize,
}

impl ProgressCounter {
    /// `jobs` gives each job's triangle count.
    pub fn new(jobs: impl Iterator<Item = u64> + Clone) -> Self {
        Self {
            triangles: jobs.clone().fold(0, u64::saturating_add),
            left: jobs.map(AtomicU64::new).collect(),
            triangles_done: AtomicU64::new(0),
            jobs_done: AtomicUsize::new(0),
        }
    }

    /// Counts `triangles` more of a job as done, up to the job's total.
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

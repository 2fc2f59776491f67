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
    /// The texels of all images to convert. It is 0 until the geometries are done, since images come after them.
    pub texels: u64,
    /// Those that are converted.
    pub texels_done: u64,
    /// What has failed since the last call.
    pub failures: &'a [Failure],
}

/// Counts the work of some jobs, in triangles or in texels.
pub(super) struct ProgressCounter {
    total: u64,
    /// For each job, the work that is not yet counted as done.
    left: Vec<AtomicU64>,
    done: AtomicU64,
    jobs_done: AtomicUsize,
}

impl ProgressCounter {
    /// `jobs` gives each job's work.
    pub fn new(jobs: impl Iterator<Item = u64> + Clone) -> Self {
        Self {
            total: jobs.clone().fold(0, u64::saturating_add),
            left: jobs.map(AtomicU64::new).collect(),
            done: AtomicU64::new(0),
            jobs_done: AtomicUsize::new(0),
        }
    }

    /// Counts `work` more of a job as done, up to the job's total.
    pub fn advance(&self, job: usize, work: u64) {
        let left = self.left[job].update(Relaxed, Relaxed, |left| left.saturating_sub(work));
        self.done.update(Relaxed, Relaxed, |done| done.saturating_add(left.min(work)));
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    pub fn finish(&self, job: usize) {
        self.advance(job, u64::MAX);
        self.jobs_done.fetch_add(1, Relaxed);
    }

    /// The progress, for a counter of geometries.
    pub fn read<'a>(&self, failures: &'a [Failure]) -> Progress<'a> {
        Progress {
            geometries: self.left.len(),
            geometries_done: self.jobs_done.load(Relaxed),
            triangles: self.total,
            triangles_done: self.done(),
            failures,
            ..Progress::default()
        }
    }
}

//! Knows when the picture is final, by counting changes and matching them with the reports that come back.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

/// A frame after a change is culled against older depth, and what its second pass draws occludes only two frames later.
const REPORTS_TO_SETTLE: u32 = 4;

/// Counts changes, so that a report that comes back frames later can be told from a stale one.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct Epoch {
    /// Changes to instances, materials and views.
    poses: u64,
    /// Changes to what is resident, and to queues' sizes.
    contents: u64,
}

/// Where a scene's views report their changes. Each holds a clone.
#[derive(Clone, Default)]
pub(crate) struct ViewReports(Arc<[AtomicU64; 2]>);

impl ViewReports {
    pub fn report_moved(&self) {
        self.0[0].fetch_add(1, Relaxed);
    }

    /// Larger queues can change what a view wants, if it had overflowed.
    pub fn report_resized_queues(&self) {
        self.0[1].fetch_add(1, Relaxed);
    }

    /// Whether both belong to one scene.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(Default)]
pub(crate) struct Progress {
    pub views: ViewReports,
    /// Whether the scene was edited since the frame began.
    pub is_edited: bool,
    /// How many frames began with edits, and how many with changes to what is resident.
    edits: u64,
    uploads: u64,
    /// The epoch of the last report, and how many complete reports in a row have had it.
    reported: Epoch,
    repeats: u32,
}

impl Progress {
    pub fn epoch(&self) -> Epoch {
        let [moves, resizes] = self.views.0.each_ref().map(|count| count.load(Relaxed));
        Epoch { poses: self.edits + moves, contents: self.uploads + resizes }
    }

    pub fn begin_frame(&mut self, has_uploads: bool) {
        self.edits += u64::from(std::mem::take(&mut self.is_edited));
        self.uploads += u64::from(has_uploads);
    }

    /// Counts a report from a frame of `epoch`, and says whether nothing had moved since the report before.
    pub fn receive_report(&mut self, epoch: Epoch, is_complete: bool) -> bool {
        let previous = std::mem::replace(&mut self.reported, epoch);
        if epoch != previous {
            self.repeats = 0;
        }
        self.repeats = self.repeats.saturating_add(is_complete.into());
        epoch.poses == previous.poses
    }

    /// Whether the views have reported all that they want of the scene as it is now.
    pub fn is_reported(&self) -> bool {
        !self.is_edited && self.reported == self.epoch() && self.repeats >= REPORTS_TO_SETTLE
    }

    pub fn revision(&self) -> u64 {
        self.edits + self.epoch().contents
    }
}

//! The pool's free space, handed out by best fit.
//!
//! Sizes are not rounded up to classes, because a budget of exactly the roots' size must hold them. Gaps are kept in trees,
//! not in a list to scan, because allocation is tried again after every eviction.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

#[derive(Default)]
pub(crate) struct FreeList {
    /// Each gap's end, by its start.
    ends: BTreeMap<u32, u32>,
    /// Each gap's length and start.
    lengths: BTreeSet<(u32, u32)>,
}

impl FreeList {
    pub fn allocate(&mut self, length: u32) -> Option<Range<u32>> {
        let &(gap, start) = self.lengths.range((length, 0)..).next()?;
        self.remove(start..start + gap);
        self.insert(start + length..start + gap);
        Some(start..start + length)
    }

    pub fn free(&mut self, mut range: Range<u32>) {
        if let Some((&start, _)) = self.ends.range(..range.start).next_back().filter(|(_, end)| **end == range.start) {
            self.remove(start..range.start);
            range.start = start;
        }
        if let Some(&end) = self.ends.get(&range.end) {
            self.remove(range.end..end);
            range.end = end;
        }
        self.insert(range);
    }

    fn insert(&mut self, gap: Range<u32>) {
        if !gap.is_empty() {
            self.ends.insert(gap.start, gap.end);
            self.lengths.insert((gap.len() as u32, gap.start));
        }
    }

    fn remove(&mut self, gap: Range<u32>) {
        self.ends.remove(&gap.start);
        self.lengths.remove(&(gap.len() as u32, gap.start));
    }
}

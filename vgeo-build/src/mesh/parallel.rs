//! Helpers for parallel loops over a whole mesh.

use std::sync::atomic::AtomicU32;

use rayon::prelude::*;

/// The fewest vertices or triangles that are worth handing to another thread.
pub(super) const MIN_TASK_LEN: usize = 1 << 13;

/// A vector of atomics. It is filled in parallel, since the first touch of the memory is most of the cost.
pub(super) fn atomics(count: usize, value: impl Fn(u32) -> u32 + Sync) -> Vec<AtomicU32> {
    (0..count).into_par_iter().with_min_len(8 * MIN_TASK_LEN).map(|index| AtomicU32::new(value(index as u32))).collect()
}

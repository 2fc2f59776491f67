//! Splits things in space by repeated medians, into runs of exactly one size.
//!
//! Growing clusters along the surface gives slightly shorter borders, at many times the cost. Cutting at multiples of
//! the run length fills every cluster but one, which makes up for it.

use glam::{IVec3, Vec3A};

/// Something to be split: where it is, and which it is.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub at: [i32; 3],
    pub index: u32,
}

impl Item {
    /// An item at three times the centroid of `corners`, which needs no division and still fits.
    pub fn at_centroid(corners: [[i32; 3]; 3], index: u32) -> Self {
        Self { at: corners.into_iter().map(IVec3::from).sum::<IVec3>().into(), index }
    }
}

/// Reorders `items` so that each of `items.chunks(run)` is compact, and neighbouring runs are close.
///
/// Items at one place stay together, unless a cut falls among them.
pub(crate) fn split(items: &mut [Item], run: usize) {
    let runs = items.len().div_ceil(run);
    if runs > 1 {
        let parallel = items.len() > 1 << 14;
        let (low, high) = cut(items, runs / 2 * run);
        if parallel {
            rayon::join(|| split(low, run), || split(high, run));
        } else {
            split(low, run);
            split(high, run);
        }
    }
}

/// Parts `items` into the first `count` along their widest axis, and the rest.
pub(crate) fn cut(items: &mut [Item], count: usize) -> (&mut [Item], &mut [Item]) {
    fn select<const AXIS: usize>(items: &mut [Item], count: usize) {
        items.select_nth_unstable_by_key(count, |item| i64::from(item.at[AXIS]) << 32 | i64::from(item.index));
    }
    [select::<0>, select::<1>, select::<2>][widest_axis(items)](items, count);
    items.split_at_mut(count)
}

/// The axis of greatest variance, judged from a sample.
fn widest_axis(items: &[Item]) -> usize {
    let place = |item: &Item| IVec3::from(item.at).as_vec3a();
    let origin = place(&items[0]);
    let (mut count, mut sum, mut squares) = (0.0, Vec3A::ZERO, Vec3A::ZERO);
    for item in items.iter().step_by((items.len() / 128) | 1) {
        let offset = place(item) - origin;
        (count, sum, squares) = (count + 1.0, sum + offset, squares + offset * offset);
    }
    (squares * count - sum * sum).max_position()
}

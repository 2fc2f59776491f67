//! Splits items into spatially compact runs of equal length, by recursive median cuts as in a k-d tree.
//!
//! Growing clusters along the surface gives slightly shorter borders, at many times the cost. Cutting at multiples of
//! the run length fills every cluster but one, which makes up for it.

use glam::{IVec3, Vec3A};

/// A position, and the index of the triangle, cluster or component that lies there.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub at: [i32; 3],
    pub index: u32,
}

impl Item {
    /// An item at three times the centroid of `corners`, which avoids a division and still fits an `i32`.
    pub fn at_centroid(corners: [[i32; 3]; 3], index: u32) -> Self {
        Self { at: corners.into_iter().map(IVec3::from).sum::<IVec3>().into(), index }
    }
}

/// Reorders `items` so that each of `items.chunks(run)` is compact, and neighbouring runs are close.
///
/// Items at the same position stay together, unless a cut falls among them.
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

/// Partitions `items` along their widest axis, into the first `count` and the rest.
pub(crate) fn cut(items: &mut [Item], count: usize) -> (&mut [Item], &mut [Item]) {
    fn select<const AXIS: usize>(items: &mut [Item], count: usize) {
        items.select_nth_unstable_by_key(count, |item| i64::from(item.at[AXIS]) << 32 | i64::from(item.index));
    }
    match widest_axis(items) {
        0 => select::<0>(items, count),
        1 => select::<1>(items, count),
        _ => select::<2>(items, count),
    }
    items.split_at_mut(count)
}

/// The axis of greatest variance, estimated from a sample.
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

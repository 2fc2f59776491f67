//! Short rays from points of a surface, which find other surfaces that lie closely in front of it or behind it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use glam::DVec3;
use rayon::prelude::*;

use super::parallel::MIN_TASK_LEN;
use crate::box_tree::{Aabb, BoxTree, aabb};

/// Surfaces count as parallel if their normals have at least this cosine.
const PARALLEL_COS: f64 = 0.9;
/// A triangle is tested against at most this many probes.
const MAX_PROBES_PER_TRIANGLE: usize = 256;

/// A point of a surface, and how far to look along its normal in both directions.
#[derive(Clone, Copy)]
pub(crate) struct Probe {
    pub origin: DVec3,
    pub normal: DVec3,
    pub reach: f64,
}

/// Where a probe passes through a parallel triangle.
#[derive(Clone, Copy)]
pub(crate) struct Crossing {
    pub triangle: u32,
    /// Along the probe's normal, so negative behind it.
    pub distance: f64,
    pub faces_same_way: bool,
}

impl Probe {
    /// At the middle of a triangle. `None` if that has no area.
    pub fn on([a, b, c]: [DVec3; 3], reach: f64) -> Option<Self> {
        Some(Self { origin: (a + b + c) / 3.0, normal: (b - a).cross(c - a).try_normalize()?, reach })
    }

    fn cross(&self, triangle: u32, corners: [DVec3; 3]) -> Option<Crossing> {
        let [a, b, c] = corners.map(|corner| corner - self.origin);
        let normal = (b - a).cross(c - a);
        let facing = normal.dot(self.normal);
        if facing * facing <= PARALLEL_COS * PARALLEL_COS * normal.length_squared() {
            return None;
        }
        let is_inside =
            [(a, b), (b, c), (c, a)].iter().all(|(from, to)| from.cross(*to).dot(self.normal) * facing >= 0.0);
        let distance = a.dot(normal) / facing;
        (is_inside && distance.abs() <= self.reach).then_some(Crossing {
            triangle,
            distance,
            faces_same_way: facing > 0.0,
        })
    }
}

/// The box around `points`, with a margin for their rounding to `f32`.
pub(crate) fn rounded_box<const N: usize>(points: [DVec3; N], margin: f64) -> Aabb {
    let [min, max] = aabb(points.map(|point| point.as_vec3a()), margin as f32);
    [min - min.abs() * f32::EPSILON, max + max.abs() * f32::EPSILON]
}

/// For each probe, its nearest crossing with one of `count` triangles, among those that `counts` accepts for it.
pub(crate) fn nearest_crossings(
    probes: &[Probe],
    count: usize,
    corners: impl Fn(u32) -> [DVec3; 3] + Sync,
    counts: impl Fn(usize, &Crossing) -> bool + Sync,
) -> Vec<Option<Crossing>> {
    const NONE: u64 = u64::MAX;
    // There are fewer probes than triangles, so the tree holds the probes.
    let ends = |probe: &Probe| [-probe.reach, probe.reach].map(|along| probe.origin + probe.normal * along);
    let tree = BoxTree::new(probes.iter().map(|probe| rounded_box(ends(probe), 0.0)));
    // Each holds the bits of a distance above the index of a triangle.
    let nearest: Vec<AtomicU64> = probes.iter().map(|_| AtomicU64::new(NONE)).collect();
    (0..count as u32).into_par_iter().with_min_len(MIN_TASK_LEN).for_each(|triangle| {
        let corners = corners(triangle);
        tree.overlapping(rounded_box(corners, 0.0), MAX_PROBES_PER_TRIANGLE, |probe| {
            if let Some(crossing) = probes[probe].cross(triangle, corners).filter(|crossing| counts(probe, crossing)) {
                let distance = (crossing.distance.abs() as f32).to_bits();
                nearest[probe].fetch_min(u64::from(distance) << 32 | u64::from(triangle), Relaxed);
            }
        });
    });
    let crossing = |(probe, nearest): (&Probe, AtomicU64)| {
        let triangle = Some(nearest.into_inner()).filter(|&nearest| nearest != NONE)? as u32;
        probe.cross(triangle, corners(triangle))
    };
    probes.iter().zip(nearest).map(crossing).collect()
}

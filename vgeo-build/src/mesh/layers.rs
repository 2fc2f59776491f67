//! Finds flat layers that lie closely over large faces, as a road does over the ground or a sign over a wall. A grid
//! that put both in one plane would cause z-fighting at any distance.

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::parallel::MIN_TASK_LEN;
use crate::Mesh;

/// Only the largest faces are searched, so that the work stays linear.
const FACES: usize = 64;
/// Faces whose normals have at least this cosine count as parallel.
const PARALLEL: f32 = 0.9999;

struct Face {
    corners: [Vec3A; 3],
    normal: Vec3A,
    doubled_area: f32,
}

impl Face {
    /// `None` for a faulty or degenerate triangle, as the mesh may not be validated yet.
    fn of(mesh: &Mesh, [a, b, c]: [u32; 3]) -> Option<Self> {
        let at = |vertex: u32| mesh.positions.get(vertex as usize).map(|&position| Vec3A::from(Vec3::from(position)));
        let corners @ [a, b, c] = [at(a)?, at(b)?, at(c)?];
        let (normal, doubled_area) = (b - a).cross(c - a).normalize_and_length();
        doubled_area.is_normal().then_some(Self { corners, normal, doubled_area })
    }

    /// The gap between this face and `other`, if that lies over or under it and faces the same way.
    fn gap_to(&self, other: &Self) -> Option<f32> {
        if self.normal.dot(other.normal) < PARALLEL {
            return None;
        }
        let ([a, b, c], middle) = (self.corners, other.corners.iter().sum::<Vec3A>() / 3.0);
        let is_inside = |(from, to): (Vec3A, Vec3A)| (to - from).cross(middle - from).dot(self.normal) >= 0.0;
        let heights = Vec3::from(other.corners.map(|corner| (corner - a).dot(self.normal)));
        let gap = heights.min_element().max(-heights.max_element());
        [(a, b), (b, c), (c, a)].into_iter().all(is_inside).then_some(gap)
    }
}

/// The smallest gap greater than `noise` between a face at least `large` across and a layer on it.
pub(super) fn smallest_gap(mesh: &Mesh, large: f64, noise: f64) -> Option<f64> {
    let faces =
        || mesh.triangles.par_iter().with_min_len(MIN_TASK_LEN).filter_map(|&triangle| Face::of(mesh, triangle));
    let mut largest: Vec<Face> = faces().filter(|face| f64::from(face.doubled_area) > large * large).collect();
    let count = largest.len().min(FACES);
    largest.select_nth_unstable_by(count.checked_sub(1)?, |a, b| b.doubled_area.total_cmp(&a.doubled_area));
    largest.truncate(count);
    // Most triangles are parallel to none of these faces. Separate arrays for each axis let that test vectorise.
    let [xs, ys, zs] = [0, 1, 2].map(|axis| largest.iter().map(|face| face.normal[axis]).collect::<Vec<_>>());
    let is_parallel_to_any = |Face { normal, .. }: &Face| {
        let cosines = xs.iter().zip(&ys).zip(&zs).map(|((x, y), z)| x * normal.x + y * normal.y + z * normal.z);
        cosines.fold(false, |any, cosine| any | (cosine >= PARALLEL))
    };
    let gap_under = |layer: Face| {
        largest.iter().filter_map(|face| face.gap_to(&layer)).map(f64::from).filter(|&gap| gap > noise).reduce(f64::min)
    };
    faces().filter(is_parallel_to_any).filter_map(gap_under).reduce_with(f64::min)
}

//! Finds flat layers that lie closely over large faces, as a road does over the ground or a sign over a wall. A grid
//! that put both in one plane would cause z-fighting at any distance. Unlike the [search for all
//! layers](super::layers), this tests every triangle, whatever its material.

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{grid::Tolerances, layers::GAP_PER_PRECISION, parallel::MIN_TASK_LEN, small_parts::Detail};
use crate::Mesh;

/// Only the largest faces are searched, so that the work stays linear.
const FACES: usize = 64;
/// Faces whose normals have at least this cosine count as parallel.
const PARALLEL: f32 = 0.9999;
/// Only faces that are this fraction of the mesh's diagonal across count as large.
const LARGE_PER_DIAGONAL: f64 = 1.0 / 48.0;

struct Face {
    triangle: u32,
    corners: [Vec3A; 3],
    normal: Vec3A,
    doubled_area: f32,
}

impl Face {
    /// `None` for a degenerate triangle.
    fn of(mesh: &Mesh, triangle: u32) -> Option<Self> {
        let corners @ [a, b, c] = mesh.triangles[triangle as usize].map(|at| Vec3A::from(mesh.positions[at as usize]));
        let (normal, doubled_area) = (b - a).cross(c - a).normalize_and_length();
        doubled_area.is_normal().then_some(Self { triangle, corners, normal, doubled_area })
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

/// The triangles that the grid could merge with a large face, and the large faces.
pub(super) fn flat_layers(mesh: &Mesh, tolerances: &Tolerances) -> Vec<Detail> {
    let triangles = || (0..mesh.triangles.len() as u32).into_par_iter().with_min_len(MIN_TASK_LEN);
    let faces = || triangles().filter_map(|triangle| Face::of(mesh, triangle));
    let large = tolerances.diagonal * LARGE_PER_DIAGONAL;
    let mut largest: Vec<Face> = faces().filter(|face| f64::from(face.doubled_area) > large * large).collect();
    let Some(last) = largest.len().min(FACES).checked_sub(1) else { return Vec::new() };
    largest.select_nth_unstable_by(last, |a, b| b.doubled_area.total_cmp(&a.doubled_area));
    largest.truncate(last + 1);
    // Most triangles are parallel to none of these faces. Separate arrays for each axis let that test vectorise.
    let [xs, ys, zs] = [0, 1, 2].map(|axis| largest.iter().map(|face| face.normal[axis]).collect::<Vec<_>>());
    let is_parallel_to_any = |Face { normal, .. }: &Face| {
        let cosines = xs.iter().zip(&ys).zip(&zs).map(|((x, y), z)| x * normal.x + y * normal.y + z * normal.z);
        cosines.fold(false, |any, cosine| any | (cosine >= PARALLEL))
    };
    let too_close = tolerances.noise..tolerances.precision * GAP_PER_PRECISION;
    let detail = |layer: Face| {
        let gaps = largest.iter().filter_map(|face| face.gap_to(&layer)).map(f64::from);
        let gap = gaps.filter(|gap| too_close.contains(gap)).reduce(f64::min)?;
        Some(Detail { triangles: vec![layer.triangle], precision: gap / GAP_PER_PRECISION })
    };
    let mut details: Vec<Detail> = faces().filter(is_parallel_to_any).filter_map(detail).collect();
    // The large faces are few, so they all get the finest grid. Those that lie in one plane then stay in it.
    let finest = details.iter().map(|detail| detail.precision).reduce(f64::min);
    details.extend(
        finest.map(|precision| Detail { triangles: largest.iter().map(|face| face.triangle).collect(), precision }),
    );
    details
}

//! Finds a welded mesh's open borders, and matches borders that run side by side.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::DVec3;
use rayon::prelude::*;

use super::parallel::{MIN_TASK_LEN, atomics};
use crate::hash::border_balance;

/// Two borders continue one surface if the gap between them is at most this fraction of their edges' lengths.
const GAP_PER_LENGTH: f64 = 1.0 / 16.0;
/// The gap must also be at most this fraction of the mesh's diagonal.
pub(crate) const GAP_PER_DIAGONAL: f64 = 1.0 / 2048.0;

/// For each point, whether it has an edge that no opposite edge cancels. `points` maps vertices to points.
pub(super) fn border_points(triangles: &[[u32; 3]], points: &[u32]) -> Vec<bool> {
    let balance = atomics(points.len(), |_| 0);
    triangles.par_iter().with_min_len(MIN_TASK_LEN).for_each(|triangle| {
        let corners = triangle.map(|vertex| points[vertex as usize]);
        for corner in 0..3 {
            let change = border_balance(corners[(corner + 1) % 3], corners[(corner + 2) % 3]);
            balance[corners[corner] as usize].fetch_add(change, Relaxed);
        }
    });
    balance.into_par_iter().with_min_len(MIN_TASK_LEN).map(|sum| AtomicU32::into_inner(sum) != 0).collect()
}

/// A directed edge between two points.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub from: u32,
    pub to: u32,
    pub triangle: u32,
}

impl Edge {
    fn undirected(&self) -> u64 {
        u64::from(self.from.min(self.to)) << 32 | u64::from(self.from.max(self.to))
    }
}

/// The edges that join two border points. Every open or wrongly wound edge is among them.
pub(crate) struct BorderEdges(Vec<Edge>);

impl BorderEdges {
    pub(super) fn new(triangles: &[[u32; 3]], points: &[u32], is_border: &[bool]) -> Self {
        if !is_border.contains(&true) {
            return Self(Vec::new());
        }
        let of_chunk = |(chunk, triangles): (usize, &[[u32; 3]])| {
            let mut edges = Vec::new();
            for (triangle, vertices) in ((chunk * MIN_TASK_LEN) as u32..).zip(triangles) {
                let [a, b, c] = vertices.map(|vertex| points[vertex as usize]);
                for (from, to) in [(a, b), (b, c), (c, a)] {
                    if is_border[from as usize] && is_border[to as usize] && a != b && b != c && c != a {
                        edges.push(Edge { from, to, triangle });
                    }
                }
            }
            edges
        };
        let mut edges: Vec<Edge> = triangles.par_chunks(MIN_TASK_LEN).enumerate().flat_map_iter(of_chunk).collect();
        edges.par_sort_unstable_by_key(|edge| (edge.undirected(), edge.triangle));
        Self(edges)
    }

    /// The edges between each pair of points.
    pub fn by_points(&self) -> impl Iterator<Item = &[Edge]> {
        self.0.chunk_by(|a, b| a.undirected() == b.undirected())
    }

    /// The edges that only one triangle has.
    pub fn open(&self) -> Vec<Edge> {
        self.by_points().filter(|edges| edges.len() == 1).map(|edges| edges[0]).collect()
    }
}

/// The widest gap across which a border edge of this length continues the surface.
pub(crate) fn widest_gap(length: f64, limit: f64) -> f64 {
    (length * GAP_PER_LENGTH).min(limit)
}

/// Whether two border edges run side by side in opposite directions, as the two sides of a crack do. If so, returns the
/// widest gap that they may have, which is at most `limit`.
pub(crate) fn face_each_other([a, b]: [DVec3; 2], [c, d]: [DVec3; 2], limit: f64) -> Option<f64> {
    let (direction, length) = (b - a).normalize_and_length();
    let other_length = c.distance(d);
    if (c - d).dot(direction) <= 0.95 * other_length {
        return None;
    }
    let gap = widest_gap(length.min(other_length), limit);
    // The part of the second edge that lies beside the first, as distances along the first.
    let (start, end) = ((d - a).dot(direction), (c - a).dot(direction));
    let shared = [start.max(0.0), end.min(length)];
    let is_near = |along: f64| d.lerp(c, (along - start) / (end - start)).distance(a + direction * along) <= gap;
    (shared[1] - shared[0] > 2.0 * gap && shared.into_iter().all(is_near)).then_some(gap)
}

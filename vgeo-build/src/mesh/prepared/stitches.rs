//! Closes cracks for the coarse levels: open borders that run side by side, but whose vertices do not coincide.
//!
//! Tiles and primitives that were rounded or tessellated separately have such borders. At full detail the crack is too
//! narrow to see, and stays as the source has it. But the two sides would be simplified independently, and it would
//! widen to a pixel. So simplification starts from a copy in which matching points are merged, and edges are split at
//! T-junctions.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use glam::{DVec3, IVec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::SHARED;
use crate::{
    box_tree::{Aabb, BoxTree},
    mesh::{
        borders::{Edge, face_each_other, widest_gap},
        grid::sample_indices,
        parallel::MIN_TASK_LEN,
        probes::rounded_box,
    },
    union_find::UnionFind,
};

/// With more open edges than this, as in foliage, a sample of this many first shows whether any match.
const SAMPLED_EDGES: usize = 1024;
/// An edge is compared with at most this many others.
const MAX_NEIGHBOURS: usize = 256;

/// Any mesh may have this many open edges stitched. [`estimate_build_memory`](crate::estimate_build_memory) allows for it.
pub(crate) const ALWAYS_STITCHED_EDGES: usize = 1 << 17;

/// A mesh with more open edges is foliage or a soup of loose triangles. Stitching it would take several times the memory
/// of its build, so its gaps are left to fusion.
pub(super) fn max_open_edges(triangles: usize) -> usize {
    ALWAYS_STITCHED_EDGES.max(triangles / 4)
}

type Position = [i32; 3];

/// A point that splits an edge, and whether several groups use it.
#[derive(Clone, Copy)]
pub(crate) struct Junction {
    pub edge_end: Position,
    pub position: Position,
    pub is_shared: bool,
}

#[derive(Default)]
pub(crate) struct Stitches {
    /// Where a point goes.
    pub moves: FxHashMap<Position, Position>,
    /// The points to insert in the edges that start at a position, in order along each. Positions are from before the moves.
    pub junctions: FxHashMap<Position, Vec<Junction>>,
}

impl Stitches {
    /// Closes gaps of up to `limit` steps. `cells` has each point's position, and `owners` the group that uses it. Points
    /// that come to be used by several groups are marked there as shared.
    pub(super) fn find(open: &[Edge], cells: &[Position], owners: &[AtomicU32], limit: f64) -> Self {
        let at = |point: u32| IVec3::from(cells[point as usize]).as_dvec3();
        let ends = |edge: &Edge| [at(edge.from), at(edge.to)];
        let sample: Vec<Edge> = sample_indices(open.len()).take(SAMPLED_EDGES).map(|index| open[index]).collect();
        if open.len() > SAMPLED_EDGES && facing_pairs(open, &sample, ends, limit).is_empty() {
            return Self::default();
        }
        let pairs = facing_pairs(open, open, ends, limit);
        if pairs.is_empty() {
            return Self::default();
        }

        let (mut merged, mut splits) = (UnionFind::default(), Vec::new());
        merged.reset(cells.len());
        for &(edge, other, gap) in &pairs {
            let [a, b] = ends(&edge);
            for (point, counterpart) in [(other.to, edge.from), (other.from, edge.to)] {
                let along = (at(point) - a).dot(b - a) / a.distance_squared(b);
                if at(point).distance(at(counterpart)) <= 1.5 * gap {
                    merged.join(point, counterpart);
                } else if along > 0.0 && along < 1.0 {
                    splits.push((edge, along, point));
                }
            }
        }

        let owner = |point: u32| owners[point as usize].load(Relaxed);
        let share_unless = |point: u32, group: u32| {
            if owner(point) != group {
                owners[point as usize].store(SHARED, Relaxed);
            }
        };
        let points = || pairs.iter().flat_map(|(edge, ..)| [edge.from, edge.to]);
        // The edge's triangle is in the group of either end that is not shared.
        let groups = Vec::from_iter(splits.iter().map(|(edge, ..)| owner(edge.from).min(owner(edge.to))));
        points().for_each(|point| share_unless(merged.root(point), owner(point)));
        splits.iter().zip(groups).for_each(|(&(.., point), group)| share_unless(merged.root(point), group));
        points().for_each(|point| share_unless(point, owner(merged.root(point))));

        let mut stitches = Self::default();
        for point in points().filter(|&point| merged.root(point) != point) {
            stitches.moves.insert(cells[point as usize], cells[merged.root(point) as usize]);
        }
        splits.sort_by(|a, b| a.1.total_cmp(&b.1));
        for (edge, _, point) in splits {
            let point = merged.root(point);
            let (edge_end, position) = (cells[edge.to as usize], cells[point as usize]);
            let junction = Junction { edge_end, position, is_shared: owner(point) == SHARED };
            let list = stitches.junctions.entry(cells[edge.from as usize]).or_default();
            let is_new = list.iter().all(|known| (known.edge_end, known.position) != (edge_end, position));
            if is_new && point != merged.root(edge.from) && point != merged.root(edge.to) {
                list.push(junction);
            }
        }
        stitches
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.junctions.is_empty()
    }
}

/// Each of `edges` with each of `others` that faces it, and the widest gap that the two may have.
fn facing_pairs(
    edges: &[Edge],
    others: &[Edge],
    ends: impl Fn(&Edge) -> [DVec3; 2] + Sync,
    limit: f64,
) -> Vec<(Edge, Edge, f64)> {
    let widened = |edge: &Edge| -> Aabb {
        let [a, b] = ends(edge);
        rounded_box([a, b], widest_gap(a.distance(b), limit))
    };
    let tree = BoxTree::new(others.iter().map(widened));
    let of_chunk = |edges: &[Edge]| {
        let mut pairs = Vec::new();
        for edge in edges {
            tree.overlapping(rounded_box(ends(edge), 0.0), MAX_NEIGHBOURS, |other| {
                let other = others[other];
                if other.triangle != edge.triangle {
                    pairs.extend(face_each_other(ends(edge), ends(&other), limit).map(|gap| (*edge, other, gap)));
                }
            });
        }
        pairs
    };
    edges.par_chunks(MIN_TASK_LEN).flat_map_iter(of_chunk).collect()
}

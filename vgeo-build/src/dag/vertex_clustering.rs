//! Vertex clustering, the fallback for a group whose edges will not collapse: all unlocked points in each cell of a
//! grid are merged.
//!
//! This maps points to points and drops only triangles that are degenerate or cancel in opposite pairs, so a closed
//! surface stays closed. meshopt's sloppy mode drops duplicates one by one, which opens it.

use glam::Vec3A;
use rustc_hash::FxHashMap;

use super::patch::Patch;

/// A triangle's vertices, each with the vertex whose position it takes.
type Moved = [[u32; 2]; 3];

/// Searches for a cell size that leaves at most `target` triangles, but never none. Returns the farthest that a point
/// moved.
///
/// With `drop_copies`, repeated triangles are kept once. Nothing else can reduce many copies of one triangle.
pub(super) fn cluster_vertices(patch: &mut Patch, target: usize, drop_copies: bool) -> Option<f32> {
    let used = || patch.triangles.as_flattened().iter().map(|&vertex| patch.position(vertex));
    let origin = used().reduce(Vec3A::min)?;
    let (mut fine, mut coarse) = (0.5f32, 2.0 * (used().reduce(Vec3A::max)? - origin).max_element());
    let mut best: Option<(Vec<Moved>, f32)> = None;
    for _ in 0..9 {
        let cell = (fine * coarse).sqrt();
        let (triangles, error) = merge_cells(patch, origin, cell, drop_copies);
        if triangles.len() > target {
            fine = cell;
        } else {
            coarse = cell;
        }
        let rank = |triangles: &[Moved], error: f32| (triangles.len().max(target), error);
        if !triangles.is_empty() && best.as_ref().is_none_or(|best| rank(&triangles, error) < rank(&best.0, best.1)) {
            best = Some((triangles, error));
        }
    }
    let (triangles, error) = best?;
    // A moved vertex keeps its attributes, so that no triangle changes its material or ends up spanning two UV islands.
    let mut copies = FxHashMap::default();
    let mut moved = |[vertex, to]: [u32; 2]| {
        *copies.entry(vertex).or_insert_with(|| if vertex == to { vertex } else { patch.copy_to(vertex, to) })
    };
    patch.triangles = triangles.into_iter().map(|triangle| triangle.map(&mut moved)).collect();
    Some(error)
}

fn merge_cells(patch: &Patch, origin: Vec3A, cell: f32, drop_copies: bool) -> (Vec<Moved>, f32) {
    let cell_of = |vertex: u32| ((patch.position(vertex) - origin) / cell).as_ivec3().to_array();
    let mut survivors = FxHashMap::default();
    for &vertex in patch.triangles.as_flattened() {
        let survivor = survivors.entry(cell_of(vertex)).or_insert(vertex);
        if patch.locked[vertex as usize] {
            *survivor = vertex;
        }
    }
    let mut error = 0f32;
    let mut merged: Vec<([u32; 3], bool, Moved)> = Vec::with_capacity(patch.triangles.len());
    for triangle in &patch.triangles {
        let triangle = triangle.map(|vertex| {
            let survivor = if patch.locked[vertex as usize] { vertex } else { survivors[&cell_of(vertex)] };
            error = error.max(patch.position(vertex).distance(patch.position(survivor)));
            [vertex, if patch.points[survivor as usize] == patch.points[vertex as usize] { vertex } else { survivor }]
        });
        let mut points @ [a, b, c] = patch.points_of(triangle.map(|[_, to]| to));
        if a != b && b != c && c != a {
            points.sort_unstable();
            merged.push((points, (a < b) ^ (b < c) ^ (c < a), triangle));
        }
    }
    merged.sort_unstable();

    let mut triangles = Vec::new();
    for copies in merged.chunk_by(|a, b| a.0 == b.0) {
        let (backs, fronts) = copies.split_at(copies.partition_point(|copy| !copy.1));
        // If all copies would cancel, keep one opposite pair: it is what remains of a thin plate.
        let cancelled = backs.len().min(fronts.len()) - usize::from(backs.len() == fronts.len());
        for side in [backs, fronts] {
            triangles
                .extend(side[cancelled..].iter().take(if drop_copies { 1 } else { usize::MAX }).map(|copy| copy.2));
        }
    }
    (triangles, error)
}

//! Finds the parts of a mesh that its grid is too coarse for, such as posts on a kilometre of ground.
//!
//! Any scan has slivers that the grid flattens, and nobody misses them. A *part* is a connected set of such triangles
//! that stands by itself, or that stands out from the surface around it.

use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    grid::{Grid, Tolerances},
    parallel::MIN_TASK_LEN,
    positions::Positions,
};
use crate::{BuildError, Mesh, union_find::UnionFind};

/// A triangle is at risk if an edge is shorter than this many times the precision.
const RISK_PER_PRECISION: f64 = 4.0;
/// A part's precision is this fraction of its triangles' median width.
const PRECISION_PER_WIDTH: f64 = 1.0 / 16.0;
/// A triangle that is longer than this for its width cannot be held by one grid. Only a stray vertex makes one.
const MAX_ASPECT: f32 = (1 << 19) as f32;
/// An edge under this fraction of its coordinates, or of the precision, is rounding noise.
const NOISE: f64 = 1.0 / (1 << 21) as f64;
/// A part that is welded to the surface has at least this many triangles, whose normals cancel to below
/// [`MAX_FLATNESS`] of their total length.
const MIN_WELDED_TRIANGLES: usize = 6;
const MAX_FLATNESS: f64 = 0.7;

/// Triangles that need a finer grid than the rest of their mesh.
pub(super) struct Detail {
    pub triangles: Vec<u32>,
    pub precision: f64,
}

struct Sliver {
    triangle: u32,
    width: f64,
}

/// Fails if a part needs a finer grid than can reach the whole mesh.
pub(super) fn small_parts(
    mesh: &Mesh,
    positions: Positions,
    tolerances: &Tolerances,
) -> Result<Vec<Detail>, BuildError> {
    let parts = find_parts(mesh, positions, tolerances.precision, tolerances.grid);
    match parts.iter().min_by(|a, b| a.precision.total_cmp(&b.precision)) {
        Some(part) if part.precision < tolerances.finest => Err(BuildError::PartTooSmall {
            position: positions.at(mesh.triangles[part.triangles[0] as usize][0]).into(),
            precision: part.precision,
            finest: tolerances.finest,
        }),
        _ => Ok(parts),
    }
}

fn find_parts(mesh: &Mesh, positions: Positions, precision: f64, grid: Grid) -> Vec<Detail> {
    let (slivers, is_sound) = find_slivers(mesh, positions, precision);
    if slivers.is_empty() {
        return Vec::new();
    }
    let corners = |sliver: &Sliver| mesh.triangles[sliver.triangle as usize];
    let cell = |vertex: u32| grid.snap_exact(positions.at(vertex));
    let (mut sets, mut first_users) = (UnionFind::default(), FxHashMap::default());
    sets.reset(slivers.len());
    for (member, sliver) in (0..).zip(&slivers) {
        corners(sliver).into_iter().for_each(|at| sets.join(member, *first_users.entry(cell(at)).or_insert(member)));
    }

    // What the sound triangles have in the slivers' cells.
    let is_near: Vec<bool> = (0..mesh.positions.len() as u32)
        .into_par_iter()
        .with_min_len(MIN_TASK_LEN)
        .map(|vertex| first_users.contains_key(&cell(vertex)))
        .collect();
    let place =
        |triangle: usize, vertex: u32| (positions.at(vertex).to_array().map(f64::to_bits), mesh.slot_of(triangle));
    let (mut sound_cells, mut sound_places) = (FxHashSet::default(), FxHashSet::default());
    let mut last_slots = vec![u32::MAX; mesh.positions.len()];
    for (triangle, vertices) in mesh.triangles.iter().enumerate().filter(|&(triangle, _)| is_sound[triangle]) {
        for &vertex in vertices.iter().filter(|&&vertex| is_near[vertex as usize]) {
            let place = place(triangle, vertex);
            if std::mem::replace(&mut last_slots[vertex as usize], place.1.into()) != u32::from(place.1) {
                sound_cells.insert(cell(vertex));
                sound_places.insert(place);
            }
        }
    }

    let mut members = Vec::from_iter((0..slivers.len() as u32).map(|member| (sets.root(member), member)));
    members.sort_unstable();
    let part = |set: &[(u32, u32)]| {
        let set = || set.iter().map(|&(_, member)| &slivers[member as usize]);
        let is_separate = !set().any(|sliver| {
            corners(sliver).iter().any(|&at| sound_places.contains(&place(sliver.triangle as usize, at)))
        });
        let free_corners = || set().flat_map(corners).filter(|&at| !sound_cells.contains(&cell(at))).count();
        let normals = set().map(|sliver| {
            let [a, b, c] = positions.corners(corners(sliver));
            (b - a).cross(c - a)
        });
        let is_raised = || {
            set().len() >= MIN_WELDED_TRIANGLES
                && normals.clone().sum::<DVec3>().length() < MAX_FLATNESS * normals.map(DVec3::length).sum::<f64>()
        };
        (is_separate || is_raised() || 2 * free_corners() >= 3 * set().len()).then(|| {
            let mut widths = Vec::from_iter(set().map(|sliver| sliver.width));
            widths.sort_unstable_by(f64::total_cmp);
            let typical = widths[widths.len() / 2] * PRECISION_PER_WIDTH;
            let precision = (widths[0] / RISK_PER_PRECISION).clamp(typical / 4.0, typical);
            Detail { triangles: set().map(|sliver| sliver.triangle).collect(), precision }
        })
    };
    members.chunk_by(|a, b| a.0 == b.0).filter_map(part).collect()
}

/// The triangles at risk, and for each triangle whether it is sound. A degenerate one is neither.
fn find_slivers(mesh: &Mesh, positions: Positions, precision: f64) -> (Vec<Sliver>, Vec<bool>) {
    let per_risk = (RISK_PER_PRECISION * precision).recip() as f32;
    // In units of the length at risk, so that no square leaves the range of an `f32`.
    let edge = |from: u32, to: u32| positions.edge(from, to) * per_risk;
    let edges = |[a, b, c]: [u32; 3]| [edge(a, b), edge(b, c), edge(c, a)];
    let is_sound: Vec<bool> = (mesh.triangles.par_iter().with_min_len(MIN_TASK_LEN))
        .map(|&vertices| edges(vertices).iter().fold(true, |all, edge| all & (edge.length_squared() >= 1.0)))
        .collect();
    let sliver = |triangle: usize| {
        let vertices = mesh.triangles[triangle];
        let [a, b, c] = edges(vertices).map(|edge| edge.length());
        let (shortest, longest) = (a.min(b).min(c), a.max(b).max(c));
        let width = f64::from(shortest) * RISK_PER_PRECISION * precision;
        let coordinates =
            if positions.residuals.is_empty() { positions.at(vertices[0]).abs().max_element() } else { 0.0 };
        let is_real = width > NOISE * coordinates.max(precision) && longest < MAX_ASPECT * shortest;
        is_real.then_some(Sliver { triangle: triangle as u32, width })
    };
    ((0..is_sound.len()).filter(|&triangle| !is_sound[triangle]).filter_map(sliver).collect(), is_sound)
}

//! Welds vertices into points.
//!
//! Vertices in the same grid cell become one point. That misses pairs that differ only by rounding noise but straddle a
//! cell's face. Those lie on open borders, so only border vertices are searched for neighbours, and a closed surface is
//! never changed. A point is identified by the lowest vertex index in its cell, so the result does not depend on thread
//! scheduling.

use std::sync::atomic::Ordering::Relaxed;

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::{
    borders::border_points,
    grid::Tolerances,
    parallel::{MIN_TASK_LEN, atomics},
    positions::Positions,
    snapped::Snapped,
};
use crate::Mesh;
use crate::hash::hash_point;

pub(super) struct Welded {
    /// For each vertex, the vertex whose grid position it takes.
    pub points: Vec<u32>,
    /// For each point, whether it lies on a border.
    pub is_border: Vec<bool>,
}

pub(super) fn weld(mesh: &Mesh, positions: Positions, snapped: &Snapped, tolerances: &Tolerances) -> Welded {
    let mut points = weld_cells(&snapped.cells);
    let mut is_border = border_points(&mesh.triangles, &points);
    if tolerances.weld > 0.0 {
        // The weld distance goes with the coarse grid, and could flatten a detail.
        let may_move = |vertex: usize| is_border[points[vertex] as usize] && snapped.is_fine.get(vertex) != Some(&true);
        let border = near_cell_faces(positions, tolerances, may_move);
        if weld_borders(&border, positions, tolerances, &mut points) {
            is_border = border_points(&mesh.triangles, &points);
        }
    }
    Welded { points, is_border }
}

fn weld_cells(cells: &[[i32; 3]]) -> Vec<u32> {
    const VACANT: u32 = u32::MAX;
    let buckets = (cells.len() as u64 * 2).min(u32::MAX.into());
    let table = atomics(buckets as usize, |_| VACANT);
    let claim = |vertex: u32| {
        let own = cells[vertex as usize];
        let mut bucket = (((hash_point(own) >> 32) * buckets) >> 32) as usize;
        while let Err(other) = table[bucket].compare_exchange(VACANT, vertex, Relaxed, Relaxed) {
            if cells[other as usize] == own {
                if vertex < other {
                    table[bucket].fetch_min(vertex, Relaxed);
                }
                break;
            }
            bucket = if bucket + 1 == table.len() { 0 } else { bucket + 1 };
        }
        bucket as u32
    };
    let mut points: Vec<u32> = (0..cells.len() as u32).into_par_iter().with_min_len(MIN_TASK_LEN).map(claim).collect();
    points.par_iter_mut().with_min_len(MIN_TASK_LEN).for_each(|bucket| *bucket = table[*bucket as usize].load(Relaxed));
    points
}

/// The vertices that `may_move`, and might have a neighbour in another cell.
fn near_cell_faces(positions: Positions, tolerances: &Tolerances, may_move: impl Fn(usize) -> bool + Sync) -> Vec<u32> {
    let steps_per_unit = tolerances.grid.steps_per_unit;
    let near_face = |position: DVec3| {
        let offset = position * steps_per_unit - IVec3::from(tolerances.grid.snap_exact(position)).as_dvec3();
        offset.abs().max_element() + tolerances.weld * steps_per_unit >= 0.5
    };
    (0..positions.rounded.len() as u32)
        .into_par_iter()
        .with_min_len(MIN_TASK_LEN)
        .filter(|&vertex| may_move(vertex as usize) && near_face(positions.at(vertex)))
        .collect()
}

/// Returns whether any points were merged.
fn weld_borders(border: &[u32], positions: Positions, tolerances: &Tolerances, points: &mut [u32]) -> bool {
    let weld = tolerances.weld;
    let position = |vertex: u32| positions.at(vertex);
    let buckets_per_unit = (0.25 / weld).min(2.0 * tolerances.grid.steps_per_unit);
    let bucket = |at: DVec3| (at * buckets_per_unit).floor().as_ivec3();

    let mut sorted: Vec<(u64, u32)> =
        border.par_iter().map(|&vertex| (hash_point(bucket(position(vertex)).into()), vertex)).collect();
    sorted.par_sort_unstable();
    let least_neighbour = |&vertex: &u32| {
        let at = position(vertex);
        let (low, high) = (bucket(at - weld), bucket(at + weld));
        let mut least = vertex;
        for x in low.x..=high.x {
            for y in low.y..=high.y {
                for z in low.z..=high.z {
                    let key = hash_point([x, y, z]);
                    least = sorted[sorted.partition_point(|entry| entry.0 < key)..]
                        .iter()
                        .take_while(|entry| entry.0 == key && entry.1 < least)
                        .find(|entry| position(entry.1).distance_squared(at) <= weld * weld)
                        .map_or(least, |entry| entry.1);
                }
            }
        }
        least
    };
    let neighbours: Vec<u32> = border.par_iter().map(least_neighbour).collect();

    // A neighbour may have a neighbour of its own. Following the chain merges a scattered set of vertices, and the
    // distance limit stops a long chain from collapsing to one point.
    let destination = |(&vertex, &neighbour): (&u32, &u32)| {
        let mut target = neighbour;
        while let Ok(index) = border.binary_search(&target)
            && neighbours[index] != target
            && position(neighbours[index]).distance(position(vertex)) <= 2.0 * weld
        {
            target = neighbours[index];
        }
        (vertex, points[target as usize])
    };
    let moved = border.par_iter().zip(&neighbours).filter(|(vertex, neighbour)| vertex != neighbour);
    let mut has_merged = false;
    for (vertex, point) in moved.map(destination).collect::<Vec<_>>() {
        has_merged |= std::mem::replace(&mut points[vertex as usize], point) != point;
    }
    has_merged
}

//! Welds vertices into points.
//!
//! Vertices in the same grid cell become one point. That misses pairs that differ only by rounding noise but straddle a
//! cell's face. Those lie on open borders, so only border vertices are searched for neighbours, and a closed surface is
//! never changed. A point is identified by the lowest vertex index in its cell, so the result does not depend on thread
//! scheduling.

use std::sync::atomic::Ordering::Relaxed;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::{
    grid::Tolerances,
    parallel::{MIN_TASK_LEN, atomics},
};
use crate::Mesh;
use crate::hash::{border_balance, hash_point};

/// For each vertex, the vertex whose grid position it takes.
pub(super) fn weld(mesh: &Mesh, tolerances: &Tolerances) -> Vec<u32> {
    let mut points = weld_cells(mesh, tolerances);
    if tolerances.weld > 0.0 {
        weld_borders(mesh, tolerances, &mut points);
    }
    points
}

fn weld_cells(mesh: &Mesh, tolerances: &Tolerances) -> Vec<u32> {
    const VACANT: u32 = u32::MAX;
    let cell = |vertex: u32| tolerances.grid.snap(mesh.positions[vertex as usize]);
    let buckets = (mesh.positions.len() as u64 * 2).min(u32::MAX.into());
    let table = atomics(buckets as usize, |_| VACANT);
    let claim = |vertex: u32| {
        let own = cell(vertex);
        let mut bucket = (((hash_point(own) >> 32) * buckets) >> 32) as usize;
        while let Err(other) = table[bucket].compare_exchange(VACANT, vertex, Relaxed, Relaxed) {
            if cell(other) == own {
                if vertex < other {
                    table[bucket].fetch_min(vertex, Relaxed);
                }
                break;
            }
            bucket = if bucket + 1 == table.len() { 0 } else { bucket + 1 };
        }
        bucket as u32
    };
    let mut points: Vec<u32> =
        (0..mesh.positions.len() as u32).into_par_iter().with_min_len(MIN_TASK_LEN).map(claim).collect();
    points.par_iter_mut().with_min_len(MIN_TASK_LEN).for_each(|bucket| *bucket = table[*bucket as usize].load(Relaxed));
    points
}

/// The vertices on open borders that might have a neighbour in another cell.
fn border_vertices(mesh: &Mesh, tolerances: &Tolerances, points: &[u32]) -> Vec<u32> {
    let balance = atomics(points.len(), |_| 0);
    mesh.triangles.par_iter().with_min_len(MIN_TASK_LEN).for_each(|triangle| {
        let corners = triangle.map(|vertex| points[vertex as usize]);
        for corner in 0..3 {
            let change = border_balance(corners[(corner + 1) % 3], corners[(corner + 2) % 3]);
            balance[corners[corner] as usize].fetch_add(change, Relaxed);
        }
    });
    let steps_per_unit = tolerances.grid.steps_per_unit;
    let near_face = |position: [f32; 3]| {
        let centre = DVec3::from(tolerances.grid.snap(position).map(f64::from));
        let offset = Vec3::from(position).as_dvec3() * steps_per_unit - centre;
        offset.abs().max_element() + tolerances.weld * steps_per_unit >= 0.5
    };
    (0..points.len() as u32)
        .into_par_iter()
        .with_min_len(MIN_TASK_LEN)
        .filter(|&vertex| balance[points[vertex as usize] as usize].load(Relaxed) != 0)
        .filter(|&vertex| near_face(mesh.positions[vertex as usize]))
        .collect()
}

fn weld_borders(mesh: &Mesh, tolerances: &Tolerances, points: &mut [u32]) {
    let weld = tolerances.weld;
    let position = |vertex: u32| Vec3::from(mesh.positions[vertex as usize]).as_dvec3();
    let buckets_per_unit = (0.25 / weld).min(2.0 * tolerances.grid.steps_per_unit);
    let bucket = |at: DVec3| (at * buckets_per_unit).floor().as_ivec3();

    let border = border_vertices(mesh, tolerances, points);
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
    for (vertex, point) in moved.map(destination).collect::<Vec<_>>() {
        points[vertex as usize] = point;
    }
}

//! Snaps a mesh's vertices to its grid.
//!
//! Precision is local. Where a mesh has details that need a finer grid, the container gets that grid, but only the
//! vertices near the details use all of it. The others have low bits of zero, which the container does not store.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    grid::{Grid, Tolerances},
    parallel::MIN_TASK_LEN,
    positions::Positions,
    small_parts::Detail,
};
use crate::Mesh;

pub(crate) struct Snapped {
    /// The container's grid.
    pub grid: Grid,
    /// How many low bits of a coordinate are zero away from details.
    pub spare_bits: u32,
    /// For each vertex, its grid point.
    pub cells: Vec<[i32; 3]>,
    /// For each vertex, whether it is near a detail. Empty if there are none.
    pub is_fine: Vec<bool>,
}

impl Snapped {
    pub(super) fn new(mesh: &Mesh, positions: Positions, tolerances: &Tolerances, details: &[Detail]) -> Self {
        let vertices = || (0..mesh.positions.len() as u32).into_par_iter().with_min_len(MIN_TASK_LEN);
        let coarse = tolerances.grid;
        let mut cells: Vec<[i32; 3]> = vertices().map(|vertex| coarse.snap_exact(positions.at(vertex))).collect();
        let finest = details.iter().map(|detail| detail.precision).fold(tolerances.precision, f64::min);
        let grid = Grid::within(finest.max(tolerances.finest));
        let spare_bits = (i32::from(coarse.exponent) - i32::from(grid.exponent)).max(0) as u32;
        if details.is_empty() || spare_bits == 0 {
            return Self { grid: coarse, spare_bits: 0, cells, is_fine: Vec::new() };
        }
        // Going by cell, not by vertex, treats coincident vertices alike.
        let mut cell_grids: FxHashMap<[i32; 3], Grid> = FxHashMap::default();
        for detail in details {
            let own =
                Grid::within(detail.precision.clamp(tolerances.finest, tolerances.precision.max(tolerances.finest)));
            for vertex in detail.triangles.iter().flat_map(|&triangle| mesh.triangles[triangle as usize]) {
                let finest = cell_grids.entry(cells[vertex as usize]).or_insert(coarse);
                if own.exponent < finest.exponent {
                    *finest = own;
                }
            }
        }
        let refine = |(cell, vertex): (&mut [i32; 3], u32)| {
            let own = cell_grids.get(cell).copied();
            let (steps, exponent) =
                own.map_or((*cell, coarse.exponent), |own| (own.snap_exact(positions.at(vertex)), own.exponent));
            *cell = steps.map(|steps| steps << (exponent - grid.exponent));
            own.is_some()
        };
        let is_fine = cells.par_iter_mut().zip(vertices()).map(refine).collect();
        Self { grid, spare_bits, cells, is_fine }
    }
}

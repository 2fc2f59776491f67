//! Simplifies one group: collapses edges and thins out loose components, and then moves the remaining points to restore
//! the volume, the coverage and the order of layers.

use glam::{IVec3, Vec3A};
use vgeo_format::{GridBox, Layout, MAX_CLUSTER_TRIANGLES, MAX_GRID_COORDINATE};

use super::clearance;
use super::collapse::{Collapsed, collapse};
use super::components::Components;
use super::creases::mend_creases;
use super::opacity::Opacity;
use super::patch::Patch;
use super::thinning::Thinning;
use crate::hints::{Slots, TriangleOpacity};
use crate::mesh::grid::round;

/// A patch is scaled to this size, at which the eighth powers of lengths in the flip test fit an `f32`.
const PATCH_SIZE: f32 = 4096.0;
/// A point that moves is snapped to a coarser grid, which saves up to 40% of a level's bytes. The cell size is at most
/// this fraction of the error, which is too little to increase the measured distance.
const CELL_PER_ERROR: f32 = 0.5;
/// The same limit for a loose component. Snapping widens it, which makes dropping it cost more at every later level.
const LOOSE_CELL_PER_ERROR: f32 = 0.0625;
/// The cell size is also at most this many times the move, so that flat faces stay in place.
const CELL_PER_SHIFT: f32 = 32.0;
/// Groups with fewer triangles stay on the fine grid: they would save few bytes, and lose their shape sooner.
const MIN_COARSENED_TRIANGLES: usize = 1200;
/// A group goes on past half while it adds less than this fraction to its error. That happens where its clusters came
/// from groups of very different errors.
const FREE_ERROR: f32 = 0.6;
/// Scales the error of a group of one or two clusters, where a single collapse affects over 1% of the surface.
const SMALL_GROUP_FACTOR: f32 = 1.2;

/// What simplification needs to know of the whole mesh.
#[derive(Clone, Copy)]
pub(super) struct MeshFacts<'a> {
    pub layout: Layout,
    /// The source's box.
    pub bounds: GridBox,
    /// Whether every edge of the source has an opposite.
    pub is_closed: bool,
    /// How many low bits of a coordinate are zero away from small parts and close layers.
    pub spare_bits: u32,
    pub opacity: Option<TriangleOpacity<'a>>,
    pub slots: Slots<'a>,
}

impl MeshFacts<'_> {
    /// In grid steps.
    pub fn diagonal(&self) -> f32 {
        (self.bounds.max - self.bounds.min).as_vec3().length()
    }
}

/// Maps grid positions to floating-point ones of a convenient size.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    origin: IVec3,
    /// Units for each grid step.
    pub scale: f32,
}

impl Frame {
    pub fn around(patch: &Patch) -> Self {
        let own = GridBox::around(patch.vertices.iter().map(|vertex| vertex.position));
        let side = ((own.max - own.min).max_element().max(1) as u32).next_power_of_two();
        Self { origin: own.min, scale: PATCH_SIZE / side as f32 }
    }

    pub fn place(self, position: impl Into<IVec3>) -> Vec3A {
        (position.into() - self.origin).as_vec3a() * self.scale
    }

    /// The nearest grid position whose `spare_bits` lowest bits are zero.
    pub fn grid_point(self, position: Vec3A, spare_bits: u32) -> IVec3 {
        shifted(self.origin, position / self.scale, (1 << spare_bits.min(28)) as f32, 0)
    }

    pub fn positions(self, patch: &Patch) -> Vec<Vec3A> {
        patch.vertices.iter().map(|vertex| self.place(vertex.position)).collect()
    }
}

/// How far to simplify.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub triangles: usize,
    /// The error that the patch already has, in grid steps.
    pub drawn_error: f32,
    /// Whether small components keep their shapes, and are only thinned out.
    pub is_rigid: bool,
}

/// Returns the simplified patch with its error in grid steps.
pub(super) fn simplify(source: &Patch, components: Option<&Components>, mesh: &MeshFacts, goal: Goal) -> (Patch, f32) {
    let (mut patch, frame) = (source.clone(), Frame::around(source));
    let (positions, drawn_error) = (frame.positions(source), goal.drawn_error * frame.scale);
    let opacity_of = |patch: &Patch, indices: &[u32]| Opacity::of(patch, mesh, indices);
    let mut thinning = components
        .map(|components| Thinning::new(source, components, &positions, goal.is_rigid, |at| opacity_of(source, at)));
    let Collapsed { error, mut shifts, successors, fans } =
        collapse(&mut patch, &positions, thinning.as_mut(), mesh, goal.triangles, FREE_ERROR * drawn_error);
    mend_creases(source, &mut patch, &fans, &positions, error.hypot(drawn_error));
    let bounds = [mesh.bounds.min, mesh.bounds.max].map(|corner| frame.place(corner));
    for (shift, &at) in shifts.iter_mut().zip(&positions) {
        *shift = shift.max((bounds[0] - at).min(Vec3A::ZERO)).min((bounds[1] - at).max(Vec3A::ZERO));
    }
    if let Some((thinning, components)) = thinning.zip(components) {
        let remaining = components.sort(&patch, &patch.triangles);
        let growth = thinning.growth(&remaining, |indices| opacity_of(&patch, indices), bounds, error);
        for (vertex, &point) in patch.points.iter().enumerate().filter(|(_, point)| thinning.is_isolated_at(**point)) {
            patch.surroundings[vertex].drift += growth[point as usize].length() / frame.scale;
        }
        for (point, (shift, growth)) in (0..).zip(shifts.iter_mut().zip(growth)) {
            // A small component has its area restored instead of its volume.
            *shift = growth + if components.of(point).is_small() { Vec3A::ZERO } else { *shift };
        }
    }

    let triangles = source.triangles.len();
    let cell_error = if triangles < MIN_COARSENED_TRIANGLES { 0.0 } else { error / frame.scale };
    let mut moved: Vec<IVec3> = (0..positions.len())
        .map(|point| {
            let position = IVec3::from(source.vertices[point].position);
            if source.locked[point] || source.points[point] != point as u32 || successors[point] != point as u32 {
                return position;
            }
            let shift = shifts[point] / frame.scale;
            let is_loose = components.is_some_and(|components| !components.of(point as u32).locked);
            let largest_cell = cell_error * if is_loose { LOOSE_CELL_PER_ERROR } else { CELL_PER_ERROR };
            let snapped =
                shifted(position, shift, (CELL_PER_SHIFT * shift.length()).min(largest_cell), mesh.spare_bits);
            let unsnapped = shifted(position, shift, 1.0, 0);
            snapped.max(mesh.bounds.min.min(unsnapped)).min(mesh.bounds.max.max(unsnapped))
        })
        .collect();
    clearance::keep_layers_apart(source, &mut patch, &fans, &successors, frame, &mut moved, error / frame.scale);
    let limit = IVec3::splat(MAX_GRID_COORDINATE - 1);
    for (vertex, &point) in patch.vertices.iter_mut().zip(&patch.points) {
        vertex.position = moved[point as usize].clamp(-limit, limit).into();
    }
    patch.drop_degenerate();
    let factor = if triangles <= 2 * MAX_CLUSTER_TRIANGLES { SMALL_GROUP_FACTOR } else { 1.0 };
    (patch, error / frame.scale * factor)
}

/// A position after a shift, on the coarsest grid whose step is a power of two and at most `cell`. Up to `spare_bits`
/// low bits that are zero stay so.
fn shifted(position: IVec3, shift: Vec3A, cell: f32, spare_bits: u32) -> IVec3 {
    let zero_bits = (position.x | position.y | position.z).trailing_zeros().min(spare_bits);
    let bits = (cell as u32).clamp(1, 1 << 28).ilog2().max(zero_bits) as i32;
    let (coarse, rest) = (position >> bits, position & ((1 << bits) - 1));
    let cells = (rest.as_vec3a() + shift) / (1 << bits) as f32;
    coarse
        .saturating_add(IVec3::from(cells.to_array().map(|cells| round(cells.into()))))
        .saturating_mul(IVec3::splat(1 << bits))
}

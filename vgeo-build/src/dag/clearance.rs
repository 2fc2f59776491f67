//! Keeps [layers](crate::mesh::layers) in their order.
//!
//! Two layers are simplified apart, and a cut may draw them at any two levels. So each keeps to its own side: it may use
//! a share of the gap, and where simplification takes it farther toward the other, it is lifted back. A cover thus ends up
//! outside the source, as in Sander et al.'s progressive hulls, and what it covers inside.

use glam::{IVec3, Vec3, Vec3A};

use super::fans::Fans;
use super::patch::Patch;
use super::simplify::Frame;
use crate::mesh::layers::tighter_gap;

/// The share of the gap that each layer may use.
const SHARE_OF_GAP: f32 = 0.35;
/// Only the former vertices are tested. Lifting this much farther covers the edges between them.
const LIFT_MARGIN: f32 = 1.1;
/// A triangle's unlocked corners are lifted for its locked ones, as if they had at least this weight at the sample.
const MIN_UNLOCKED_WEIGHT: f32 = 0.4;
/// A lift is at most this many times the error of the collapses. A larger miss means that the surface is no smooth layer.
const MAX_LIFT_PER_ERROR: f32 = 1.5;
/// A lift counts for more than its length, since the error of the collapses comes on top of it.
const DRIFT_PER_LIFT: f32 = 1.35;
/// A sample belongs to a triangle whose normal has at least this cosine with its own.
const MIN_FACING: f32 = 0.8;
const MAX_WALK_STEPS: usize = 3;

/// How far a surface may move toward the layer beside it, in grid steps. It is positive if that layer is behind it, and
/// negative if in front.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Clearance(f32);

impl Clearance {
    pub const FREE: Self = Self(f32::INFINITY);

    pub fn of_gap(gap: f32) -> Self {
        Self(gap * SHARE_OF_GAP)
    }

    pub fn tighter(self, other: Self) -> Self {
        Self(tighter_gap(self.0, other.0))
    }
}

/// A former vertex of a layer, on the simplified surface.
struct Sample {
    triangle: [u32; 3],
    weights: Vec3,
    /// 1 if the triangle must stay in front, -1 if behind.
    side: f32,
    /// How much farther the triangle could move toward the other layer. It is negative if it has gone too far.
    slack: f32,
}

/// Lifts the `moved` points of the simplified `patch` where they come too near another layer, and updates its
/// clearances and drifts. `fans` and `successors` are those of its collapses, and `error` is their error.
pub(super) fn keep_layers_apart(
    source: &Patch,
    patch: &mut Patch,
    fans: &Fans,
    successors: &[u32],
    frame: Frame,
    moved: &mut [IVec3],
    error: f32,
) {
    if source.surroundings.iter().all(|each| each.clearance == Clearance::FREE) {
        return;
    }
    let (old, new) = (frame.positions(source), Vec::from_iter(moved.iter().map(|&at| frame.place(at))));
    let (old_normals, new_normals) = (vertex_normals(source, &old), vertex_normals(patch, &new));
    let sample = |vertex: usize| {
        let clearance = source.surroundings[vertex].clearance;
        let mut point = (clearance != Clearance::FREE).then_some(source.points[vertex])?;
        while successors[point as usize] != point {
            point = successors[point as usize];
        }
        let slot = source.vertices[vertex].slot;
        let (triangle, weights, height) = locate(patch, fans, &new, point, (old[vertex], old_normals[vertex], slot))?;
        let side = clearance.0.signum();
        Some(Sample { triangle, weights, side, slack: clearance.0.abs() - side * height / frame.scale })
    };
    let samples: Vec<Sample> = (0..source.vertices.len()).filter_map(sample).collect();

    // Each vertex's lift along its normal.
    let mut lifts = vec![0f32; patch.vertices.len()];
    for Sample { triangle, weights, side, slack } in samples.iter().filter(|sample| sample.slack < 0.0) {
        let is_free = Vec3::from(triangle.map(|vertex| f32::from(!patch.locked[vertex as usize])));
        let lift = -slack * LIFT_MARGIN / weights.dot(is_free).max(MIN_UNLOCKED_WEIGHT);
        let lift = lift.min(MAX_LIFT_PER_ERROR * error);
        // Spread by weight, so that the lift at the sample is right, and a far corner moves less.
        let spread = (*weights * is_free).normalize_or_zero();
        let spread = spread * (weights.dot(is_free) / spread.dot(*weights).max(1e-6));
        for (&vertex, share) in triangle.iter().zip(spread.to_array()) {
            let known = &mut lifts[vertex as usize];
            if share > 0.0 && (*side < 0.0 || *known >= 0.0) {
                *known = side * (side * *known).max(lift * share);
            }
        }
    }
    let mut moves = vec![Vec3A::ZERO; moved.len()];
    for ((&point, &lift), &normal) in patch.points.iter().zip(&lifts).zip(&new_normals) {
        // Of the vertices at one point, each adds what the others' lifts leave it short of.
        let so_far = &mut moves[point as usize];
        let direction = normal * lift.signum();
        if lift != 0.0 {
            *so_far += direction * (lift.abs() - so_far.dot(direction).max(0.0)).max(0.0);
        }
    }
    for (position, step) in moved.iter_mut().zip(&moves) {
        // Round away from zero, so that rounding takes nothing from the lift.
        *position = position.saturating_add((step.abs() + 0.75).copysign(*step).as_ivec3());
    }

    patch.surroundings.iter_mut().for_each(|each| each.clearance = Clearance::FREE);
    for &Sample { triangle, weights, side, slack } in &samples {
        let lift = weights.dot(triangle.map(|vertex| lifts[vertex as usize]).into());
        let left = Clearance(side * (slack + side * lift).max(0.0));
        for vertex in triangle {
            let clearance = &mut patch.surroundings[vertex as usize].clearance;
            *clearance = clearance.tighter(left);
        }
    }
    for (surroundings, &point) in patch.surroundings.iter_mut().zip(&patch.points) {
        surroundings.drift += DRIFT_PER_LIFT * moves[point as usize].length();
    }
}

/// Each vertex's unit normal, from its triangles. `positions` are those of the points.
fn vertex_normals(patch: &Patch, positions: &[Vec3A]) -> Vec<Vec3A> {
    let mut normals = vec![Vec3A::ZERO; patch.vertices.len()];
    for &triangle in &patch.triangles {
        let [a, b, c] = patch.points_of(triangle).map(|point| positions[point as usize]);
        let normal = (b - a).cross(c - a);
        triangle.into_iter().for_each(|vertex| normals[vertex as usize] += normal);
    }
    normals.into_iter().map(Vec3A::normalize_or_zero).collect()
}

/// Finds the triangle under a position with this normal and slot, by walking from the fan of `point`. Returns it with
/// the position's barycentric weights, and its height above it.
fn locate(
    patch: &Patch,
    fans: &Fans,
    positions: &[Vec3A],
    mut point: u32,
    (position, normal, slot): (Vec3A, Vec3A, u16),
) -> Option<([u32; 3], Vec3, f32)> {
    let mut best: Option<([u32; 3], Vec3, f32)> = None;
    for _ in 0..MAX_WALK_STEPS {
        for corner in fans.around(point).filter(|corner| patch.vertices[corner.vertex as usize].slot == slot) {
            let [a, b, c] = [point, corner.next, corner.previous].map(|point| positions[point as usize] - position);
            let (face, area) = (b - a).cross(c - a).normalize_and_length();
            let weights = Vec3::new(b.cross(c).dot(face), c.cross(a).dot(face), a.cross(b).dot(face)) / area;
            let is_better = best.is_none_or(|(_, known, _)| weights.min_element() > known.min_element());
            if area > 0.0 && face.dot(normal) > MIN_FACING && is_better {
                best = Some(([corner.vertex, corner.next_vertex, corner.previous_vertex], weights, -a.dot(face)));
            }
        }
        let (triangle, weights, _) = best?;
        let nearest = patch.points[triangle[weights.max_position()] as usize];
        if weights.min_element() > -0.05 || nearest == point {
            break;
        }
        point = nearest;
    }
    let (triangle, weights, height) = best.filter(|(_, weights, _)| weights.min_element() > -0.4)?;
    let inside = weights.max(Vec3::ZERO);
    Some((triangle, inside / inside.element_sum(), height))
}

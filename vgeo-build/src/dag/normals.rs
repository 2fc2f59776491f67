//! Fits a simplified surface's normals to those that it replaces.
//!
//! A normal that merely survives is a point sample of finer relief, so it aliases: shallow relief turns to mottle. Instead
//! each collapse notes how it changed the integral of the normals over the surface, and the neighbours make up for that
//! at the end. So every region keeps its mean normal. It is the update step of Sweldens' lifting scheme.

use glam::Vec3A;
use vgeo_format::{decode_normal, encode_normal};

use super::fans::{Corner, Fans};
use super::patch::Patch;

/// A least-squares fit would correct by 1 where the loss varies slowly, and by up to 4 where it varies from vertex to
/// vertex. This value in between fits relief and scans best.
const GAIN: f32 = 1.4;
/// Relief shows by its shading, however shallow it is. Once a collapse changes a normal by this much, its error depends
/// only on its width: it is this fraction of the side of a square of its fan's area.
const VISIBLE_CHANGE: f32 = 0.18;
const ERROR_PER_WIDTH: f32 = 0.18;
/// The longest correction of a unit normal.
const MAX_CORRECTION: f32 = 0.7;

pub(super) struct NormalFit {
    normals: Vec<Vec3A>,
    /// For each vertex, six times the part of the integral that it has to restore.
    lost: Vec<Vec3A>,
    /// The doubled area of all collapses, and the sum of their squared errors weighted by it.
    area: f32,
    squared_errors: f32,
}

impl NormalFit {
    pub fn new(patch: &Patch) -> Self {
        let normals: Vec<Vec3A> = patch.vertices.iter().map(|vertex| decode_normal(vertex.normal).into()).collect();
        Self { lost: vec![Vec3A::ZERO; normals.len()], normals, area: 1e-20, squared_errors: 0.0 }
    }

    /// Notes a collapse that is about to happen. `normal` is the sum of the fan's area normals.
    #[inline]
    pub fn collapse(&mut self, from: u32, to: u32, fan: &[Corner], normal: Vec3A, positions: &[Vec3A], fans: &Fans) {
        // Normals are not averaged across a crease. Neither are they along a border, which takes area with it.
        if fans.has_seam(from as usize) || fans.is_open(from as usize) {
            return;
        }
        let Some(beside) = fan.iter().find(|corner| corner.next == to) else { return };
        // A vertex that was copied during this level is past the end, and keeps its normal.
        let own = self.normals[from as usize];
        let relative = |vertex: u32| self.normals.get(vertex as usize).map_or(Vec3A::ZERO, |&other| other - own);
        let (up, target) = (normal.normalize_or_zero(), relative(beside.next_vertex));
        let (at_from, at_to) = (positions[from as usize], positions[to as usize]);
        let (mut lost, mut weights) = (Vec3A::ZERO, 1e-30);
        let weight = |corner: &Corner| (positions[corner.next as usize].distance_squared(at_from) + 1e-6).recip();
        for corner in fan {
            let (next, previous) = (positions[corner.next as usize], positions[corner.previous as usize]);
            let across = (previous - next).cross(up);
            let (old_area, new_area) = ((next - at_from).dot(across), (next - at_to).dot(across));
            let others = relative(corner.next_vertex) + relative(corner.previous_vertex);
            lost += others * (old_area - new_area) - target * new_area;
            weights += weight(corner);
        }
        let area = normal.length();
        let visibility = (lost.length_squared() / (VISIBLE_CHANGE * area + 1e-12).powi(2)).min(1.0);
        self.area += area;
        self.squared_errors += area * area * visibility;
        lost = (lost + self.lost[from as usize]) / weights;
        for corner in fan {
            if let Some(neighbour) = self.lost.get_mut(corner.next_vertex as usize) {
                *neighbour += lost * weight(corner);
            }
        }
    }

    /// The size of a pixel that blurs the lost relief away.
    pub fn error(&self) -> f32 {
        ERROR_PER_WIDTH * (self.squared_errors / self.area / 2.0).sqrt()
    }

    /// Corrects the normals of the simplified patch. Those of locked points stay, as another group has them too.
    pub fn apply(&self, patch: &mut Patch, positions: &[Vec3A]) {
        let mut areas = vec![0.0; patch.vertices.len()];
        for &triangle in &patch.triangles {
            let [a, b, c] = patch.points_of(triangle).map(|point| positions[point as usize]);
            let area = (b - a).cross(c - a).length();
            triangle.into_iter().for_each(|vertex| areas[vertex as usize] += area);
        }
        for (vertex, (&normal, &lost)) in self.normals.iter().zip(&self.lost).enumerate() {
            if areas[vertex] > 0.0 && lost != Vec3A::ZERO && !patch.locked[vertex] {
                let correction = (lost * GAIN / areas[vertex]).clamp_length_max(MAX_CORRECTION);
                patch.vertices[vertex].normal = encode_normal((normal + correction).into());
            }
        }
    }
}

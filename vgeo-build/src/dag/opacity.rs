//! How much of a loose component its mask or its blended alpha leaves.

use super::patch::Patch;
use super::simplify::MeshFacts;

/// The least share that a component counts with, which bounds its growth when it inherits from a denser one.
const MIN_SHARE: f32 = 1.0 / 64.0;
/// A component of at least this share counts as opaque.
const OPAQUE_SHARE: f32 = 0.999;
/// How many classes the shares within a factor of two fall into.
const CLASSES_PER_OCTAVE: f32 = 2.0;

#[derive(Clone, Copy)]
pub(super) struct Opacity {
    /// The share of its area that is drawn.
    pub share: f32,
    /// Equal for components that look alike from afar: those of one material and a similar share.
    pub class: u32,
}

impl Default for Opacity {
    /// Opaque.
    fn default() -> Self {
        Self { share: 1.0, class: 0 }
    }
}

impl Opacity {
    /// The mean, by area, over the triangles of `patch` at `indices`. There must be one.
    pub fn of(patch: &Patch, mesh: &MeshFacts, indices: &[u32]) -> Self {
        let slot = patch.vertices[patch.triangles[indices[0] as usize][0] as usize].slot;
        let opaque = Self { share: 1.0, class: mesh.slots.material(slot).id << 8 };
        let Some(opacity) = mesh.opacity else { return opaque };
        let (mut drawn, mut total) = (0.0, 0.0);
        for triangle in indices.iter().map(|&index| patch.triangles[index as usize]) {
            let [a, b, c] = triangle.map(|vertex| patch.position(vertex).as_dvec3());
            let area = (b - a).cross(c - a).length();
            drawn += area * f64::from(opacity(&mesh.layout, triangle.map(|vertex| patch.vertices[vertex as usize])));
            total += area;
        }
        let share = (drawn / total) as f32;
        if share.is_nan() || share >= OPAQUE_SHARE {
            return opaque;
        }
        let share = share.max(MIN_SHARE);
        Self { share, class: opaque.class + 1 + (-share.log2() * CLASSES_PER_OCTAVE).round() as u32 }
    }
}

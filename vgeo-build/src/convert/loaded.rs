//! A geometry in memory, between its source and the builder: checked, trimmed, and brought near its origin.

use glam::{DVec3, Vec3};
use vgeo_format::Material;
use vgeo_format::manifest::MAX_MAGNITUDE;

use super::{Failure, Size};
use crate::Mesh;

/// What loading a [`Part`](super::Part) gives.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Loaded {
    /// The mesh.
    pub mesh: Mesh,
    /// Unless empty, these stand for the mesh's positions. They are rounded to `f32` only once recentred.
    pub precise_positions: Vec<[f64; 3]>,
    /// A material for each slot; those past the end are the default.
    pub materials: Vec<Material>,
    /// Pieces that are missing from a geometry that is joined from many.
    pub failures: Vec<Failure>,
}

impl Loaded {
    /// How many vertices there are.
    pub fn vertex_count(&self) -> usize {
        if self.precise_positions.is_empty() { self.mesh.positions.len() } else { self.precise_positions.len() }
    }

    /// A vertex's position, from whichever list holds it.
    #[inline]
    pub fn position(&self, vertex: usize) -> DVec3 {
        match self.precise_positions.get(vertex) {
            Some(&precise) => precise.into(),
            None => Vec3::from(self.mesh.positions[vertex]).as_dvec3(),
        }
    }

    pub(super) fn size(&self) -> Size {
        Size { triangles: self.mesh.triangles.len() as u64, vertices: self.vertex_count() as u64 }
    }

    /// Scanners mark missing samples with NaN, so only the vertices that triangles use must be sound.
    pub(super) fn check_and_trim(&mut self) -> Result<(), String> {
        let (count, mesh) = (self.vertex_count(), &self.mesh);
        if mesh.triangles.is_empty() {
            return Err("no triangle geometry".into());
        }
        let fits = |length, wanted| length == 0 || length == wanted;
        if ![mesh.normals.len(), mesh.uvs.len(), mesh.colors.len()].into_iter().all(|length| fits(length, count))
            || !fits(mesh.slots.len(), mesh.triangles.len())
        {
            return Err("the mesh's attributes differ in length".into());
        }
        let mut used = vec![false; count];
        for (corner, &vertex) in mesh.triangles.as_flattened().iter().enumerate() {
            *used
                .get_mut(vertex as usize)
                .ok_or_else(|| format!("triangle {} uses vertex {vertex}, but there are only {count}", corner / 3))? =
                true;
        }
        for vertex in (0..count).filter(|&vertex| used[vertex]) {
            let position = self.position(vertex);
            if !position.abs().cmple(DVec3::splat(MAX_MAGNITUDE)).all() {
                let [x, y, z] = position.to_array();
                return Err(format!(
                    "vertex {vertex} lies at {x:?}, {y:?}, {z:?}; coordinates must be numbers within ±1e18"
                ));
            }
            if let Some([u, v]) = mesh.uvs.get(vertex).filter(|[u, v]| !u.is_finite() || !v.is_finite()) {
                return Err(format!("vertex {vertex} has the texture coordinates {u}, {v}, which are not finite"));
            }
        }
        // Exporters give NaN for the normal of a sliver. Zero has the builder compute it.
        for normal in self.mesh.normals.iter_mut().filter(|normal| !Vec3::from(**normal).is_finite()) {
            *normal = [0.0; 3];
        }
        if used.contains(&false) {
            self.keep_vertices(&used);
        }
        Ok(())
    }

    fn keep_vertices(&mut self, kept: &[bool]) {
        fn keep<T>(values: &mut Vec<T>, kept: &[bool]) {
            let mut kept = kept.iter();
            values.retain(|_| kept.next() == Some(&true));
        }
        let mesh = &mut self.mesh;
        let before = kept.iter().scan(0, |count, &kept| Some(std::mem::replace(count, *count + u32::from(kept))));
        let renumbered: Vec<u32> = before.collect();
        mesh.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = renumbered[*vertex as usize]);
        keep(&mut self.precise_positions, kept);
        keep(&mut mesh.positions, kept);
        keep(&mut mesh.normals, kept);
        keep(&mut mesh.uvs, kept);
        keep(&mut mesh.colors, kept);
    }

    /// Whether every triangle has two corners in one place.
    pub(super) fn is_degenerate(&self) -> bool {
        self.mesh.triangles.iter().all(|triangle| {
            let [a, b, c] = triangle.map(|vertex| self.position(vertex as usize));
            a == b || b == c || c == a
        })
    }

    pub(super) fn bounds(&self) -> Bounds {
        let points = (0..self.vertex_count()).map(|vertex| self.position(vertex));
        points.fold(Bounds::EMPTY, |bounds, point| bounds.union(Bounds { min: point, max: point }))
    }

    /// Leaves the mesh with positions relative to `origin`.
    pub(super) fn recentre(&mut self, origin: DVec3) {
        if origin != DVec3::ZERO || !self.precise_positions.is_empty() {
            let moved = |vertex| (self.position(vertex) - origin).as_vec3().to_array();
            self.mesh.positions = (0..self.vertex_count()).map(moved).collect();
            self.precise_positions = Vec::new();
        }
    }
}

/// A box.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn center(self) -> DVec3 {
        (self.min + self.max) * 0.5
    }

    /// The origin that geometry in this box is stored about: its own, unless that is far away. The other is a round
    /// number in binary, so `f32` sources move without rounding, and the grids of neighbouring tiles line up.
    pub fn origin(self) -> DVec3 {
        let extent = (self.max - self.min).max_element();
        if self.center().abs().max_element() <= 2.0 * extent || extent < f64::from(f32::MIN_POSITIVE) {
            return DVec3::ZERO;
        }
        let step = 2f64.powi(extent.log2().floor() as i32);
        let center = self.center();
        DVec3::select(center.abs().cmpgt(DVec3::splat(2.0 * extent)), (center / step).round() * step, DVec3::ZERO)
    }
}

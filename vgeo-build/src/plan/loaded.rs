//! A loaded geometry, and the steps that prepare it for the builder: validation, removal of unused vertices and
//! recentring.

use glam::{DVec3, Vec3, Vec4};
use vgeo_format::manifest::MAX_MAGNITUDE;

use super::{bounds::Bounds, failure::Failure, image::SourceMaterial};
use crate::Mesh;

/// How large a geometry is.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct MeshSize {
    /// Its triangles.
    pub triangles: u64,
    /// Its vertices, before welding.
    pub vertices: u64,
}

/// What loading a [`Part`](super::Part) gives.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct LoadedPart {
    /// The mesh.
    pub mesh: Mesh,
    /// If not empty, these replace the mesh's positions. They are rounded to `f32` only after recentring.
    pub precise_positions: Vec<[f64; 3]>,
    /// A material for each slot. Slots past the end use the default material.
    pub materials: Vec<SourceMaterial>,
    /// For a merged part, the source parts that failed to load.
    pub failures: Vec<Failure>,
}

impl LoadedPart {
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

    pub(crate) fn size(&self) -> MeshSize {
        MeshSize { triangles: self.mesh.triangles.len() as u64, vertices: self.vertex_count() as u64 }
    }

    /// Validates the mesh and removes unused vertices. Only used vertices must be finite, because scanners mark missing
    /// samples with NaN.
    pub(crate) fn check_and_trim(&mut self) -> Result<(), String> {
        let (count, mesh) = (self.vertex_count(), &self.mesh);
        if mesh.triangles.is_empty() {
            return Err("no triangle geometry".into());
        }
        let fits = |length, wanted| length == 0 || length == wanted;
        let lengths =
            [mesh.normals.len(), mesh.uvs.len(), mesh.second_uvs.len(), mesh.tangents.len(), mesh.colors.len()];
        if !lengths.into_iter().all(|length| fits(length, count)) || !fits(mesh.slots.len(), mesh.triangles.len()) {
            return Err("the mesh's attributes differ in length".into());
        }
        let mut used = vec![false; count];
        for (corner, &vertex) in mesh.triangles.as_flattened().iter().enumerate() {
            if vertex as usize >= count {
                return Err(format!("triangle {} uses vertex {vertex}, but there are only {count}", corner / 3));
            }
            used[vertex as usize] = true;
        }
        for vertex in (0..count).filter(|&vertex| used[vertex]) {
            let position = self.position(vertex);
            if !position.abs().cmple(DVec3::splat(MAX_MAGNITUDE)).all() {
                let [x, y, z] = position.to_array();
                return Err(format!(
                    "vertex {vertex} lies at {x:?}, {y:?}, {z:?}; coordinates must be numbers within ±1e18"
                ));
            }
            let mut uvs = mesh.uvs.get(vertex).into_iter().chain(mesh.second_uvs.get(vertex));
            if let Some([u, v]) = uvs.find(|[u, v]| !u.is_finite() || !v.is_finite()) {
                return Err(format!("vertex {vertex} has the texture coordinates {u}, {v}, which are not finite"));
            }
        }
        // Exporters give NaN for the normal of a sliver. The builder recomputes zero normals.
        for normal in self.mesh.normals.iter_mut().filter(|normal| !Vec3::from(**normal).is_finite()) {
            *normal = [0.0; 3];
        }
        // Likewise for tangents. One that is zero follows the UVs.
        for tangent in self.mesh.tangents.iter_mut().filter(|tangent| !Vec4::from(**tangent).is_finite()) {
            *tangent = [0.0; 4];
        }
        if used.contains(&false) {
            self.keep_vertices(&used);
        }
        Ok(())
    }

    /// Removes the other triangles, and the vertices that only they use.
    pub(crate) fn keep_triangles(&mut self, kept: &[bool]) {
        keep(&mut self.mesh.triangles, kept);
        keep(&mut self.mesh.slots, kept);
        let mut used = vec![false; self.vertex_count()];
        self.mesh.triangles.as_flattened().iter().for_each(|&vertex| used[vertex as usize] = true);
        self.keep_vertices(&used);
    }

    fn keep_vertices(&mut self, kept: &[bool]) {
        let mesh = &mut self.mesh;
        let mut renumbered = Vec::with_capacity(kept.len());
        let mut next = 0;
        for &is_kept in kept {
            renumbered.push(next);
            if is_kept {
                next += 1;
            }
        }
        mesh.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = renumbered[*vertex as usize]);
        keep(&mut self.precise_positions, kept);
        keep(&mut mesh.positions, kept);
        keep(&mut mesh.normals, kept);
        keep(&mut mesh.uvs, kept);
        keep(&mut mesh.second_uvs, kept);
        keep(&mut mesh.tangents, kept);
        keep(&mut mesh.colors, kept);
    }

    /// Whether every triangle has two coincident corners.
    pub(crate) fn is_degenerate(&self) -> bool {
        self.mesh.triangles.iter().all(|triangle| {
            let [a, b, c] = triangle.map(|vertex| self.position(vertex as usize));
            a == b || b == c || c == a
        })
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let points = (0..self.vertex_count()).map(|vertex| self.position(vertex));
        points.fold(Bounds::EMPTY, |bounds, point| bounds.union(Bounds { min: point, max: point }))
    }

    /// Makes the positions relative to `origin`, and rounds them to `f32`.
    pub(crate) fn recentre(&mut self, origin: DVec3) {
        if origin != DVec3::ZERO || !self.precise_positions.is_empty() {
            let moved = |vertex| (self.position(vertex) - origin).as_vec3().to_array();
            self.mesh.positions = (0..self.vertex_count()).map(moved).collect();
            self.precise_positions = Vec::new();
        }
    }
}

fn keep<T>(values: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

//! A loaded geometry, and the steps that prepare it for the builder: validation, removal of unused vertices and
//! recentring.

use glam::{DVec3, Vec3};
use vgeo_format::manifest::MAX_MAGNITUDE;

use super::{bounds::Bounds, failure::Failure, image::SourceMaterial, repairs::Repairs};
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
    /// The local damage that loading dropped or repaired.
    pub repairs: Repairs,
    /// For a merged part, the sources of the parts that were left out because all their triangles are degenerate.
    pub degenerate: Vec<String>,
    /// For a part that was joined from several models, the number of the one that each slot belongs to.
    pub slot_members: Vec<u32>,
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

    /// Validates the mesh, removes unused vertices, and repairs or drops damaged ones. A second call changes nothing.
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
        let mut has_non_finite = false;
        for vertex in (0..count).filter(|&vertex| used[vertex]) {
            let position = self.position(vertex);
            if !position.is_finite() {
                has_non_finite = true;
            } else if position.abs().max_element() > MAX_MAGNITUDE {
                let [x, y, z] = position.to_array();
                return Err(format!(
                    "vertex {vertex} lies at {x:?}, {y:?}, {z:?}; coordinates must be numbers within ±1e18"
                ));
            }
        }
        if has_non_finite {
            self.drop_non_finite_triangles()?;
        } else if used.contains(&false) {
            self.keep_vertices(&used);
        }
        self.repair_uvs();
        self.repair_directions();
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

    /// Makes the positions relative to `origin`, and rounds them to `f32`. Returns what the rounding took from each, or
    /// nothing if it was exact.
    pub(crate) fn recentre(&mut self, origin: DVec3) -> Vec<[f32; 3]> {
        if origin == DVec3::ZERO && self.precise_positions.is_empty() {
            return Vec::new();
        }
        let moved = (0..self.vertex_count()).map(|vertex| self.position(vertex) - origin);
        let residual = |position: DVec3| (position - position.as_vec3().as_dvec3()).as_vec3().to_array();
        let is_exact = moved.clone().all(|position| residual(position) == [0.0; 3]);
        let residuals = if is_exact { Vec::new() } else { moved.clone().map(residual).collect() };
        self.mesh.positions = moved.map(|position| position.as_vec3().to_array()).collect();
        self.precise_positions = Vec::new();
        residuals
    }
}

fn keep<T>(values: &mut Vec<T>, kept: &[bool]) {
    let mut kept = kept.iter();
    values.retain(|_| kept.next() == Some(&true));
}

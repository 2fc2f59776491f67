//! Flat shading, which glTF asks for where a primitive has no normals.
//!
//! Low-polygon art leaves normals out to get that look. Dense meshes leave them out to save space, and flat normals
//! would triple their vertices and make every edge a seam. So those are left to the builder, which computes smooth ones.

use glam::DVec3;

use crate::{mesh::corners::VertexSplitter, plan::LoadedPart};

/// The most triangles, over all its primitives, of a mesh that is flat-shaded.
pub(super) const MAX_FLAT_TRIANGLES: u64 = 4096;

/// Gives each corner its triangle's normal. The indices must be valid.
pub(super) fn add_flat_normals(loaded: &mut LoadedPart) {
    let mut splitter = VertexSplitter::new(loaded.vertex_count());
    for index in 0..loaded.mesh.triangles.len() {
        let triangle = loaded.mesh.triangles[index];
        let [a, b, c]: [DVec3; 3] = triangle.map(|vertex| loaded.position(vertex as usize));
        // Adding zero turns -0 into 0, so that the triangles of one plane share their vertices.
        let normal = ((b - a).cross(c - a).normalize_or_zero().as_vec3() + 0.0).to_array().map(f32::to_bits);
        loaded.mesh.triangles[index] = triangle.map(|vertex| splitter.vertex(vertex, normal));
    }
    let mesh = &mut loaded.mesh;
    splitter.extend(&mut loaded.precise_positions);
    splitter.extend(&mut mesh.positions);
    splitter.extend(&mut mesh.uvs);
    splitter.extend(&mut mesh.second_uvs);
    splitter.extend(&mut mesh.colors);
    mesh.normals = splitter.values(|normal| normal.map(f32::from_bits));
}

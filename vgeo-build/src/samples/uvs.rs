//! UVs for generated meshes, by projection along the axes.

use glam::{Vec2, Vec3, vec2};

use crate::Mesh;
use crate::mesh::corners::VertexSplitter;

/// The UV of `point` seen along `axis`, in its own units. On walls the image is upright.
pub(crate) fn project(point: Vec3, axis: usize) -> Vec2 {
    match axis {
        0 => vec2(-point.z, -point.y),
        1 => vec2(point.x, point.z),
        _ => vec2(point.x, -point.y),
    }
}

/// Gives a roughly convex mesh UVs by projecting each triangle onto the side of the bounding box that it is toward. An
/// image repeats every `period` units. Vertices are split along the seams.
pub fn box_mapped(mut mesh: Mesh, period: f32) -> Mesh {
    let points = mesh.positions.iter().map(|&position| Vec3::from(position));
    let (min, max) = (points.clone().fold(Vec3::MAX, Vec3::min), points.fold(Vec3::MIN, Vec3::max));
    let mut splitter = VertexSplitter::new(mesh.positions.len());
    for triangle in &mut mesh.triangles {
        let centre = triangle.iter().map(|&vertex| Vec3::from(mesh.positions[vertex as usize])).sum::<Vec3>() / 3.0;
        let axis = ((centre - min.midpoint(max)) / (max - min)).abs().max_position();
        *triangle = triangle.map(|vertex| splitter.vertex(vertex, axis));
    }
    splitter.extend(&mut mesh.positions);
    splitter.extend(&mut mesh.normals);
    splitter.extend(&mut mesh.second_uvs);
    splitter.extend(&mut mesh.tangents);
    splitter.extend(&mut mesh.colors);
    let axes = splitter.values(|axis| axis);
    mesh.uvs = mesh.positions.iter().zip(axes).map(|(&at, axis)| (project(at.into(), axis) / period).into()).collect();
    mesh
}

//! Closes a group's cracks before it is first simplified, as the mesh's [`Stitches`] say.

use glam::{IVec3, Vec3};
use vgeo_format::Vertex;

use super::blend::blend;
use super::patch::{Patch, PatchBuilder};
use crate::mesh::prepared::stitches::{Junction, Stitches};

/// The patch with its cracks closed, and the farthest that this moves its surface. `None` if it has no cracks.
pub(super) fn stitched(patch: &Patch, stitches: &Stitches) -> Option<(Patch, f32)> {
    if stitches.is_empty() {
        return None;
    }
    let original = |vertex: u32| patch.vertices[vertex as usize];
    let starting = Vec::from_iter(patch.vertices.iter().map(|vertex| stitches.junctions.get(&vertex.position)));
    let junctions = |from: u32, to: u32| {
        starting[from as usize].into_iter().flatten().filter(move |junction| junction.edge_end == original(to).position)
    };
    let added: usize = starting.iter().flatten().map(|junctions| junctions.len()).sum();
    if added == 0 && patch.vertices.iter().all(|vertex| !stitches.moves.contains_key(&vertex.position)) {
        return None;
    }

    let (mut result, mut farthest) = (PatchBuilder::new(patch.vertices.len() + added, patch.triangles.len()), 0f32);
    let offset = |from: [i32; 3], to: [i32; 3]| (IVec3::from(to) - IVec3::from(from)).as_vec3();
    let moved: Vec<u32> = (patch.vertices.iter().zip(&patch.locked).zip(&patch.surroundings))
        .map(|((vertex, &locked), &surroundings)| {
            let position = stitches.moves.get(&vertex.position).copied().unwrap_or(vertex.position);
            farthest = farthest.max(offset(vertex.position, position).length());
            result.vertex(Vertex { position, ..*vertex }, locked, surroundings)
        })
        .collect();
    for &triangle in &patch.triangles {
        if triangle.iter().all(|&vertex| starting[vertex as usize].is_none()) {
            result.triangle(triangle.map(|vertex| moved[vertex as usize]));
            continue;
        }
        // The corners of each edge in turn, from its start and without its end.
        let mut sides = [0, 1, 2].map(|corner| vec![moved[triangle[corner] as usize]]);
        for (side, corners) in sides.iter_mut().enumerate() {
            let (from, to) = (triangle[side], triangle[(side + 1) % 3]);
            let edge = offset(original(from).position, original(to).position);
            for &Junction { position, is_shared, .. } in junctions(from, to) {
                let from_start = offset(original(from).position, position);
                let along = (from_start.dot(edge) / edge.length_squared()).clamp(0.0, 1.0);
                farthest = farthest.max(from_start.distance(edge * along));
                let vertex = blend([from, to, to].map(original), Vec3::new(1.0 - along, along, 0.0), position);
                corners.push(result.vertex(vertex, is_shared, patch.surroundings[from as usize]));
            }
        }
        triangulate(&sides, |corners| result.triangle(corners));
    }
    let mut result = result.finish();
    result.drop_degenerate();
    (!result.triangles.is_empty()).then_some((result, farthest))
}

/// Splits a triangle that has more corners along its sides, without making a triangle along one side.
fn triangulate([first, second, third]: &[Vec<u32>; 3], mut add: impl FnMut([u32; 3])) {
    let (a, b, c) = (first[0], second[0], third[0]);
    let path = |side: &[u32], end: u32| [side, &[end]].concat();
    let first = path(first, b);
    // A fan from the third corner covers the first side. Its first and last triangles have the other two sides.
    let (near_a, near_b) = (first[1], first[first.len() - 2]);
    if first.len() == 2 && second.len() + third.len() > 2 {
        return triangulate(&[second.clone(), third.clone(), vec![a]], add);
    }
    if first.len() == 2 {
        return add([a, b, c]);
    }
    path(third, a).windows(2).for_each(|edge| add([edge[0], edge[1], near_a]));
    first[1..first.len() - 1].windows(2).for_each(|edge| add([edge[0], edge[1], c]));
    path(second, c).windows(2).for_each(|edge| add([edge[0], edge[1], near_b]));
}

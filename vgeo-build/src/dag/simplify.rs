//! Halves a group by collapsing edges, with meshopt's quadric simplifier.
//!
//! It may cross any seam, so flat shading and UV islands never stall it. What a collapse does to normals, UVs, colours
//! and slots counts as error, but for no more than the size of the triangles that it spoils.

use glam::{IVec2, Vec2};
use meshopt::SimplifyOptions;
use vgeo_format::{Layout, decode_normal};

use super::grouping::adapter;
use super::patch::Patch;

const NORMAL_WEIGHT: f32 = 0.5;
const COLOR_WEIGHT: f32 = 1.0;

/// About `target` triangles over the patch's own vertices, and their error in grid steps.
pub(super) fn collapse_edges(patch: &Patch, layout: &Layout, target: usize) -> (Vec<[u32; 3]>, f32) {
    let positions: Vec<[f32; 3]> = patch.vertices.iter().map(|vertex| vertex.position.map(|at| at as f32)).collect();
    let (attributes, count) = attributes(patch, layout);
    let mut error = 0.0;
    let indices = meshopt::simplify_with_attributes_and_locks(
        patch.triangles.as_flattened(),
        &adapter(&positions),
        &attributes,
        &[1.0; 10][..count],
        count * size_of::<f32>(),
        &patch.locked,
        target * 3,
        f32::MAX,
        SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped,
        Some(&mut error),
    );
    (indices.as_chunks().0.to_vec(), error)
}

/// Every vertex's weighted attributes, and how many each has.
fn attributes(patch: &Patch, layout: &Layout) -> (Vec<f32>, usize) {
    let uv_scale = layout.uv_exponent.map(|_| uv_scale(patch));
    let alpha = layout.colors && patch.vertices.iter().any(|vertex| vertex.color[3] != patch.vertices[0].color[3]);
    let channels = 3 * usize::from(layout.colors) + usize::from(alpha);
    let mut slots: Vec<u16> = patch.vertices.iter().filter(|_| layout.slots).map(|vertex| vertex.slot).collect();
    slots.sort_unstable();
    slots.dedup();

    let count = 3 + 2 * usize::from(uv_scale.is_some()) + channels + usize::from(slots.len() > 1);
    let mut attributes = Vec::with_capacity(patch.vertices.len() * count);
    for vertex in &patch.vertices {
        attributes.extend((decode_normal(vertex.normal) * NORMAL_WEIGHT).to_array());
        if let Some(scale) = uv_scale {
            let offset = IVec2::from(vertex.uv) - IVec2::from(patch.vertices[0].uv);
            attributes.extend((offset.as_vec2() * scale).to_array());
        }
        attributes.extend(vertex.color[..channels].iter().map(|&channel| f32::from(channel) * (COLOR_WEIGHT / 255.0)));
        if slots.len() > 1 {
            attributes.push(slots.partition_point(|&slot| slot < vertex.slot) as f32);
        }
    }
    (attributes, count)
}

/// A weight under which a texture that slides costs about as much as a surface that moves as far.
fn uv_scale(patch: &Patch) -> f32 {
    let uv = |vertex: u32| IVec2::from(patch.vertices[vertex as usize].uv).as_vec2();
    let edges: f32 = patch.triangles.iter().map(|&[a, b, _]| uv(a).distance(uv(b))).sum();
    let range = (0..patch.vertices.len() as u32).fold(Vec2::ONE, |range, vertex| range.max((uv(vertex) - uv(0)).abs()));
    // Quadrics are single precision: much larger values would drown in their own rounding.
    (0.25 * patch.triangles.len() as f32 / edges).min(32.0 / range.max_element())
}

//! Gives a loaded part the tangents that its normal map needs.

use vgeo_format::{Sampling, TextureRole};

use crate::plan::{LoadedPart, SourceMaterial};

/// How a material's normal map is sampled, or else its clear coat's. `None` if it has neither, and needs no tangents.
pub(super) fn normal_map(material: &SourceMaterial) -> Option<&Sampling> {
    let roles = [TextureRole::Normal, TextureRole::ClearcoatNormal];
    roles.iter().find_map(|role| material.textures.get(role)).map(|binding| &binding.sampling)
}

/// Computes tangents for a normal map. A mesh that is not valid gets none: the conversion checks it again,
/// and reports what is wrong.
pub(super) fn compute(loaded: &mut LoadedPart, normal_map: &Sampling) {
    if loaded.check_and_trim().is_err() {
        return;
    }
    let is_precise = !loaded.precise_positions.is_empty();
    if is_precise {
        // Surveyed coordinates are too large for `f32` until they are made relative to the mesh.
        let origin = loaded.position(0);
        let relative = |vertex| (loaded.position(vertex) - origin).as_vec3().to_array();
        loaded.mesh.positions = (0..loaded.vertex_count()).map(relative).collect();
    }
    loaded.mesh.compute_tangents_with(normal_map, &mut loaded.precise_positions).ok();
    if is_precise {
        loaded.mesh.positions = Vec::new();
    }
}

//! Tells scans from modelled meshes in OBJ and PLY, neither of which says whether its colours already hold light.
//!
//! Lighting a scan again darkens it, and not lighting a model makes it flat. The second is worse, so a mesh counts as a
//! scan only if its materials are plain pictures, and either the program that wrote it is known to make scans or its
//! geometry has none of the marks of modelling.

use glam::Vec2;
use rustc_hash::FxHashMap;
use vgeo_format::{AlphaMode, Sampling, TextureRole};

use crate::plan::{LoadedPart, SourceMaterial};

/// Photogrammetry and scanning programs, as they name themselves in a file's opening comments, in lower case.
const SCANNING_PROGRAMS: [&str; 14] = [
    "agisoft",
    "alicevision",
    "artec",
    "contextcapture",
    "itwin capture",
    "meshroom",
    "metashape",
    "openmvs",
    "pix4d",
    "polycam",
    "realitycapture",
    "realityscan",
    "scaniverse",
    "zephyr",
];
/// Below this, irregular triangles are no sign of a scan.
const MIN_TRIANGLES: usize = 1000;
/// Vertex colours from a camera have more distinct values than this, and those that mark parts have fewer.
const MIN_COLORS: usize = 64;
/// How many vertices are tested for a twin.
const SAMPLE_VERTICES: usize = 256;

/// What a file tells about its origin, besides its mesh.
pub(super) struct Origin {
    /// Whether it says that a scanning program wrote it.
    pub is_declared_scan: bool,
    /// Whether it has what only modelling programs write, such as polygons of more than three corners.
    pub is_modelled: bool,
}

/// Whether a comment in the first lines of a file names a scanning program.
pub(super) fn names_scanning_program(file: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&file[..file.len().min(2048)]).to_ascii_lowercase();
    let mut comments = start.split(['\n', '\r']).filter(|line| line.starts_with('#') || line.starts_with("comment"));
    comments.any(|comment| SCANNING_PROGRAMS.iter().any(|program| comment.contains(program)))
}

/// If `loaded` is a scan, marks its pictures as holding light, and its materials without a picture as unlit.
pub(super) fn mark_if_scan(loaded: &mut LoadedPart, origin: &Origin) {
    let has_colors = has_many_colors(&loaded.mesh.colors);
    let has_pictures = loaded.materials.iter().any(|material| !material.textures.is_empty());
    if !(has_colors || has_pictures) || !loaded.materials.iter().all(is_plain_picture) {
        return;
    }
    // One huge UV would pass for a texture that repeats.
    loaded.repair_uvs();
    let looks_modelled = || {
        origin.is_modelled
            || loaded.mesh.triangles.len() < MIN_TRIANGLES
            || (has_pictures && reuses_texels(loaded))
            || has_many_twins(loaded)
    };
    if !origin.is_declared_scan && looks_modelled() {
        return;
    }
    for material in &mut loaded.materials {
        material.unlit = has_colors;
        material.textures.values_mut().for_each(|binding| binding.texture.has_baked_light = true);
    }
}

/// Whether a material has at most a base colour image, and nothing that is meant to react to light.
fn is_plain_picture(material: &SourceMaterial) -> bool {
    let untransformed = Sampling::default().transform;
    material
        .textures
        .iter()
        .all(|(&role, binding)| role == TextureRole::BaseColor && binding.sampling.transform == untransformed)
        && material.alpha_mode == AlphaMode::Opaque
        && material.metallic == 0.0
}

fn has_many_colors(colors: &[[u8; 4]]) -> bool {
    let mut distinct = rustc_hash::FxHashSet::default();
    colors.iter().any(|color| distinct.insert(color) && distinct.len() >= MIN_COLORS)
}

/// Whether some material's triangles cover more than its images' area. Light that is baked in needs a texel of its own
/// for every point, whereas modelled textures repeat and mirror.
fn reuses_texels(loaded: &LoadedPart) -> bool {
    let mesh = &loaded.mesh;
    let mut areas = vec![0.0; loaded.materials.len()];
    for (index, triangle) in mesh.triangles.iter().enumerate() {
        let [a, b, c] = triangle.map(|vertex| mesh.uvs.get(vertex as usize).map_or(Vec2::ZERO, |&uv| uv.into()));
        if let Some(area) = areas.get_mut(mesh.slots.get(index).map_or(0, |&slot| usize::from(slot))) {
            *area += f64::from((b - a).perp_dot(c - a).abs()) / 2.0;
        }
    }
    let image_count =
        |material: &SourceMaterial| material.textures.values().next().map(|binding| binding.texture.leaves().len());
    loaded
        .materials
        .iter()
        .zip(areas)
        .any(|(material, area)| image_count(material).is_some_and(|count| area > 1.01 * count as f64))
}

/// Whether many vertices have a *twin*: another vertex that differs in only one coordinate. Mirroring, extruding and
/// snapping to a grid all make twins, and measuring almost never does.
fn has_many_twins(loaded: &LoadedPart) -> bool {
    let count = loaded.vertex_count();
    // A vertex's axis, with its other two coordinates.
    let keys = |vertex: usize| {
        let [x, y, z] = (loaded.position(vertex) + 0.0).to_array().map(f64::to_bits);
        [(0u8, y, z), (1, x, z), (2, x, y)]
    };
    let samples: Vec<usize> = (0..count).step_by(count.div_ceil(SAMPLE_VERTICES).max(1)).collect();
    let mut by_key: FxHashMap<_, (usize, bool)> =
        samples.iter().flat_map(|&sample| keys(sample).map(|key| (key, (sample, false)))).collect();
    for vertex in 0..count {
        for key in keys(vertex) {
            if let Some((sample, has_twin)) = by_key.get_mut(&key) {
                *has_twin |= loaded.position(*sample) != loaded.position(vertex);
            }
        }
    }
    let with_twins = samples.iter().filter(|&&sample| keys(sample).iter().any(|key| by_key[key].1)).count();
    4 * with_twins > samples.len()
}

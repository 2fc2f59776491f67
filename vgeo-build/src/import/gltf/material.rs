//! Converts glTF materials, and decides which texture coordinates a primitive keeps.

use std::array;

use glam::{Affine2, DAffine2, DVec2};
use vgeo_format::{AlphaMode, SpecularGlossiness, TextureBinding, TextureRole, manifest::MAX_MAGNITUDE};

use super::{
    json::{self, TextureUse, floats},
    textures::Textures,
};
use crate::{import::color::clamped, plan::SourceMaterial};

/// The largest factor that is not limited to 1. Its products stay finite.
const MAX_FACTOR: f32 = 1e9;

/// A material, and the texture coordinates that go with it.
pub(super) struct GltfMaterial {
    pub material: SourceMaterial,
    /// The `TEXCOORD` that becomes the container's UV set 0: that of the first texture.
    pub uv_set: u64,
    /// The first texture's transform, which is applied to those UVs. Quantised files need it to restore their range.
    pub uv_transform: Affine2,
    /// The `TEXCOORD` that the textures with a `uv_set` of 1 read. No transform is applied to it.
    pub second_uv_set: Option<u64>,
}

impl GltfMaterial {
    pub fn new(json: &json::Material, index: usize, textures: &mut Textures, notes: &mut Vec<String>) -> Self {
        let uses = texture_uses(json);
        let (uv_set, first_transform) = uses.first().map_or((0, DAffine2::IDENTITY), |(_, first)| coordinates(first));
        let can_be_undone = is_in_range(first_transform) && is_in_range(first_transform.inverse());
        let baked = if can_be_undone { first_transform } else { DAffine2::IDENTITY };
        let material =
            SourceMaterial { name: json.name.clone().unwrap_or_else(|| format!("material {index}")), ..factors(json) };
        let mut imported = Self { material, uv_set, uv_transform: baked.as_affine2(), second_uv_set: None };

        for (role, texture_use) in uses {
            let uri = image_key(role).zip(textures.uri(texture_use));
            imported.material.images.extend(uri.map(|(key, uri)| (key.into(), uri)));
            let (set, transform) = coordinates(texture_use);
            let placement = if set == uv_set {
                Ok((0, if transform == baked { DAffine2::IDENTITY } else { transform * baked.inverse() }))
            } else if *imported.second_uv_set.get_or_insert(set) == set {
                Ok((1, transform))
            } else {
                Err(format!("it reads TEXCOORD_{set}, and only two UV sets are kept"))
            };
            match placement {
                Ok((uv_set, transform)) if is_in_range(transform) => {
                    let TextureBinding { texture, mut sampling } = textures.binding(texture_use);
                    (sampling.uv_set, sampling.transform) = (uv_set, transform.as_affine2().to_cols_array());
                    imported.material.textures.insert(role, TextureBinding { texture, sampling });
                }
                other => {
                    let cause = other.err().unwrap_or_else(|| "its transform is out of range".into());
                    notes.push(format!("the {role:?} texture of {:?} is left out: {cause}", imported.material.name));
                }
            }
        }
        imported
    }
}

/// A material without its name and textures.
fn factors(json: &json::Material) -> SourceMaterial {
    let extensions = &json.extensions;
    let pbr = extensions.specular_glossiness.as_ref().unwrap_or(&json.pbr_metallic_roughness);
    let (specular, clearcoat) = (&extensions.specular.0, &extensions.clearcoat.0);
    let unit = |factor: Option<f32>, default: f32| factor.map_or(default, clamped);
    let positive = |factor: Option<f32>, default: f32| factor.unwrap_or(default).clamp(0.0, MAX_FACTOR);
    let scale = |normal_map: &Option<TextureUse>| {
        normal_map.as_ref().and_then(|map| map.scale.0).unwrap_or(1.0).clamp(-MAX_FACTOR, MAX_FACTOR)
    };
    SourceMaterial {
        base_color: array::from_fn(|at| unit(pbr.base_color_factor.0.get(at).copied(), 1.0)),
        double_sided: json.double_sided,
        alpha_mode: match json.alpha_mode.as_str() {
            "MASK" => AlphaMode::Mask,
            "BLEND" => AlphaMode::Blend,
            _ => AlphaMode::Opaque,
        },
        alpha_cutoff: json.alpha_cutoff.unwrap_or(0.5).clamp(0.0, 2.0),
        unlit: extensions.unlit.is_some(),
        metallic: unit(pbr.metallic_factor.0, if extensions.specular_glossiness.is_some() { 0.0 } else { 1.0 }),
        roughness: unit(pbr.roughness_factor.0, 1.0),
        emissive: array::from_fn(|at| positive(json.emissive_factor.0.get(at).copied(), 0.0)),
        emissive_strength: positive(extensions.emissive_strength.0.emissive_strength, 1.0),
        normal_scale: scale(&json.normal_texture),
        occlusion_strength: unit(json.occlusion_texture.as_ref().and_then(|map| map.strength.0), 1.0),
        ior: positive(extensions.ior.0.ior, 1.5),
        specular: unit(specular.specular_factor, 1.0),
        specular_color: array::from_fn(|at| positive(specular.specular_color_factor.get(at).copied(), 1.0)),
        clearcoat: unit(clearcoat.clearcoat_factor, 0.0),
        clearcoat_roughness: unit(clearcoat.clearcoat_roughness_factor, 0.0),
        clearcoat_normal_scale: scale(&clearcoat.clearcoat_normal_texture),
        transmission: unit(extensions.transmission.0.transmission_factor, 0.0),
        specular_glossiness: extensions.specular_glossiness.as_ref().map(|pbr| SpecularGlossiness {
            specular: array::from_fn(|at| unit(pbr.specular_factor.0.get(at).copied(), 1.0)),
            glossiness: unit(pbr.glossiness_factor.0, 1.0),
        }),
        ..SourceMaterial::default()
    }
}

/// A material's textures. The first decides the container's UVs.
fn texture_uses(json: &json::Material) -> Vec<(TextureRole, &TextureUse)> {
    let extensions = &json.extensions;
    let pbr = extensions.specular_glossiness.as_ref().unwrap_or(&json.pbr_metallic_roughness);
    let (specular, clearcoat) = (&extensions.specular.0, &extensions.clearcoat.0);
    let uses = [
        (TextureRole::BaseColor, &pbr.base_color_texture),
        (TextureRole::Normal, &json.normal_texture),
        (TextureRole::MetallicRoughness, &pbr.metallic_roughness_texture),
        (TextureRole::Emissive, &json.emissive_texture),
        (TextureRole::Occlusion, &json.occlusion_texture),
        (TextureRole::SpecularGlossiness, &pbr.specular_glossiness_texture.0),
        (TextureRole::Specular, &specular.specular_texture),
        (TextureRole::SpecularColor, &specular.specular_color_texture),
        (TextureRole::Clearcoat, &clearcoat.clearcoat_texture),
        (TextureRole::ClearcoatRoughness, &clearcoat.clearcoat_roughness_texture),
        (TextureRole::ClearcoatNormal, &clearcoat.clearcoat_normal_texture),
        (TextureRole::Transmission, &extensions.transmission.0.transmission_texture),
    ];
    uses.into_iter()
        .filter_map(|(role, texture)| Some((role, texture.as_ref().filter(|texture| texture.index.is_some())?)))
        .collect()
}

/// A role's key in a material's `images`, which lists only the core textures.
fn image_key(role: TextureRole) -> Option<&'static str> {
    match role {
        TextureRole::BaseColor => Some("base_color"),
        TextureRole::Normal => Some("normal"),
        TextureRole::MetallicRoughness => Some("metallic_roughness"),
        TextureRole::Emissive => Some("emissive"),
        TextureRole::Occlusion => Some("occlusion"),
        _ => None,
    }
}

/// Which `TEXCOORD` a texture reads, and its transform.
fn coordinates(texture: &TextureUse) -> (u64, DAffine2) {
    let json::TextureTransform { offset, rotation, scale, tex_coord } = texture.extensions.transform;
    let (scale, offset) = (DVec2::from(scale.map_or([1.0; 2], floats)), DVec2::from(floats(offset)));
    // Anticlockwise where v runs down, as the extension's text and example say. Its GLSL has the other sign.
    let transform = DAffine2::from_scale_angle_translation(scale, -f64::from(rotation), offset);
    (tex_coord.unwrap_or(texture.tex_coord).0, transform)
}

fn is_in_range(transform: DAffine2) -> bool {
    transform.to_cols_array().iter().all(|number| number.abs() < MAX_MAGNITUDE / 2.0)
}

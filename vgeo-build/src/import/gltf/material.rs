//! Converts glTF materials. Images are recorded by URI and never opened.

use glam::{Affine2, Vec2};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use vgeo_format::{AlphaMode, Material};

use super::{
    buffers::is_data_uri,
    json::{self, Document, TextureUse},
};
use crate::import::color;

/// A material, and the texture coordinates that go with it.
pub(super) struct GltfMaterial {
    pub material: Material,
    pub uv_set: u64,
    /// A container has one set of UVs, so the first texture's transform is applied to them. Quantised files need it
    /// to restore their range.
    pub uv_transform: Affine2,
}

impl GltfMaterial {
    pub fn new(document: &Document, index: usize, file_name: &str) -> Self {
        let json: &json::Material = &document.materials[index];
        let pbr = json.extensions.specular_glossiness.as_ref().unwrap_or(&json.pbr_metallic_roughness);
        let textures = [
            ("base_color", &pbr.base_color_texture),
            ("normal", &json.normal_texture),
            ("metallic_roughness", &pbr.metallic_roughness_texture),
            ("emissive", &json.emissive_texture),
            ("occlusion", &json.occlusion_texture),
        ];
        let mut textures = textures.into_iter().filter_map(|(role, texture)| Some((role, texture.as_ref()?)));
        let image = |(role, texture): (&str, _)| Some((role.into(), image_uri(document, texture, file_name)?));
        let material = Material {
            name: json.name.clone().unwrap_or_else(|| format!("material {index}")),
            base_color: std::array::from_fn(|at| pbr.base_color_factor.get(at).copied().map_or(1.0, color::clamped)),
            double_sided: json.double_sided,
            alpha_mode: match json.alpha_mode.as_str() {
                "MASK" => AlphaMode::Mask,
                "BLEND" => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            alpha_cutoff: json.alpha_cutoff.unwrap_or(0.5).clamp(0.0, 2.0),
            images: textures.clone().filter_map(image).collect(),
            ..Material::default()
        };
        let absent = TextureUse::default();
        let first = textures.next().map_or(&absent, |(_, texture)| texture);
        let json::TextureTransform { offset, rotation, scale, tex_coord } = first.extensions.transform;
        // Anticlockwise where v runs down, as the extension's text and example say. Its GLSL has the other sign.
        let uv_transform =
            Affine2::from_scale_angle_translation(scale.map_or(Vec2::ONE, Vec2::from), -rotation, offset.into());
        Self { material, uv_set: tex_coord.unwrap_or(first.tex_coord).0, uv_transform }
    }
}

/// Everything but a URI's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The URI of a texture's image. An embedded image gets a JSON pointer into the glTF file.
fn image_uri(document: &Document, texture: &TextureUse, file_name: &str) -> Option<String> {
    let index = |number: f64| usize::try_from(number as i64).ok();
    let texture = document.textures.get(index(texture.index)?)?;
    let source =
        index(texture.source.or_else(|| texture.extensions.values().find_map(|other| other["source"].as_f64()))?)?;
    let uri = document.images.get(source)?.uri.as_ref().filter(|uri| !is_data_uri(uri));
    Some(uri.cloned().unwrap_or_else(|| format!("{}#/images/{source}", utf8_percent_encode(file_name, ESCAPED))))
}

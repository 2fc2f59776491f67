//! How a surface looks: glTF's metallic-roughness material, with the extensions that vgeo keeps.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

/// A material of a manifest. Its textures are indices into [`Manifest::textures`](crate::Manifest::textures).
pub type Material = MaterialOf<u32>;

/// How a surface looks. `Texture` is whatever names a texture: an index in a manifest, or a handle in a running scene.
///
/// The fields mean what they do in glTF, and colours are linear. Unlike glTF's, the default is not a metal.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default, bound(serialize = "Texture: Serialize", deserialize = "Texture: Deserialize<'de>"))]
pub struct MaterialOf<Texture> {
    /// The source material's name.
    pub name: String,
    /// Red, green, blue and alpha. Under [`specular_glossiness`](Self::specular_glossiness) it is the diffuse colour.
    pub base_color: [f32; 4],
    /// Whether back faces are drawn too.
    #[serde(skip_serializing_if = "is_default")]
    pub double_sided: bool,
    /// What alpha means.
    #[serde(skip_serializing_if = "is_default")]
    pub alpha_mode: AlphaMode,
    /// Under [`AlphaMode::Mask`], the least alpha that is drawn.
    pub alpha_cutoff: f32,
    /// Whether the base colour is shown as it is, with no light or tone mapping.
    #[serde(skip_serializing_if = "is_default")]
    pub unlit: bool,
    /// From 0, a dielectric, to 1, a metal.
    #[serde(skip_serializing_if = "is_default")]
    pub metallic: f32,
    /// Perceptual roughness, from 0 to 1.
    #[serde(skip_serializing_if = "is_one")]
    pub roughness: f32,
    /// The light that it gives off, before [`emissive_strength`](Self::emissive_strength).
    #[serde(skip_serializing_if = "is_default")]
    pub emissive: [f32; 3],
    /// Multiplies [`emissive`](Self::emissive).
    #[serde(skip_serializing_if = "is_one")]
    pub emissive_strength: f32,
    /// Multiplies the normal map's x and y.
    #[serde(skip_serializing_if = "is_one")]
    pub normal_scale: f32,
    /// How much of the occlusion map applies, from 0 to 1.
    #[serde(skip_serializing_if = "is_one")]
    pub occlusion_strength: f32,
    /// The index of refraction, which sets a dielectric's reflectance.
    #[serde(skip_serializing_if = "is_default_ior")]
    pub ior: f32,
    /// The strength of a dielectric's specular reflection, from 0 to 1.
    #[serde(skip_serializing_if = "is_one")]
    pub specular: f32,
    /// Tints a dielectric's reflectance at normal incidence.
    #[serde(skip_serializing_if = "is_white")]
    pub specular_color: [f32; 3],
    /// The strength of a clear layer on top, from 0 to 1.
    #[serde(skip_serializing_if = "is_default")]
    pub clearcoat: f32,
    /// That layer's roughness.
    #[serde(skip_serializing_if = "is_default")]
    pub clearcoat_roughness: f32,
    /// Multiplies x and y of that layer's normal map.
    #[serde(skip_serializing_if = "is_one")]
    pub clearcoat_normal_scale: f32,
    /// The share of the unreflected light that passes through, from 0 to 1.
    #[serde(skip_serializing_if = "is_default")]
    pub transmission: f32,
    /// With this, `metallic`, `roughness`, `ior`, `specular` and `specular_color` are not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub specular_glossiness: Option<SpecularGlossiness>,
    /// The textures that multiply the factors above.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "known_roles")]
    pub textures: BTreeMap<TextureRole, TextureBinding<Texture>>,
    /// Image URIs as the source gave them, by role, for an engine that loads them itself. vgeo never opens them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub images: BTreeMap<String, String>,
}

const DEFAULT_IOR: f32 = 1.5;

impl<Texture> Default for MaterialOf<Texture> {
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: [1.0; 4],
            double_sided: false,
            alpha_mode: AlphaMode::Opaque,
            alpha_cutoff: 0.5,
            unlit: false,
            metallic: 0.0,
            roughness: 1.0,
            emissive: [0.0; 3],
            emissive_strength: 1.0,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            ior: DEFAULT_IOR,
            specular: 1.0,
            specular_color: [1.0; 3],
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            transmission: 0.0,
            specular_glossiness: None,
            textures: BTreeMap::new(),
            images: BTreeMap::new(),
        }
    }
}

impl<Texture> MaterialOf<Texture> {
    /// A mask that nothing passes. A slot with this material is not drawn or picked, and casts no shadow.
    pub fn hidden() -> Self {
        Self { alpha_mode: AlphaMode::Mask, base_color: [0.0; 4], ..Self::default() }
    }

    /// Whether it is a mask that nothing passes.
    pub fn is_hidden(&self) -> bool {
        self.alpha_mode == AlphaMode::Mask && self.base_color[3] == 0.0 && self.alpha_cutoff > 0.0
    }

    /// The same material with its textures named another way. A texture for which `rename` gives `None` is left out.
    pub fn map_textures<Other>(
        self,
        mut rename: impl FnMut(TextureRole, Texture) -> Option<Other>,
    ) -> MaterialOf<Other> {
        let rebind = |(role, binding): (TextureRole, TextureBinding<Texture>)| {
            let TextureBinding { texture, sampling } = binding;
            Some((role, TextureBinding { texture: rename(role, texture)?, sampling }))
        };
        MaterialOf {
            textures: self.textures.into_iter().filter_map(rebind).collect(),
            name: self.name,
            base_color: self.base_color,
            double_sided: self.double_sided,
            alpha_mode: self.alpha_mode,
            alpha_cutoff: self.alpha_cutoff,
            unlit: self.unlit,
            metallic: self.metallic,
            roughness: self.roughness,
            emissive: self.emissive,
            emissive_strength: self.emissive_strength,
            normal_scale: self.normal_scale,
            occlusion_strength: self.occlusion_strength,
            ior: self.ior,
            specular: self.specular,
            specular_color: self.specular_color,
            clearcoat: self.clearcoat,
            clearcoat_roughness: self.clearcoat_roughness,
            clearcoat_normal_scale: self.clearcoat_normal_scale,
            transmission: self.transmission,
            specular_glossiness: self.specular_glossiness,
            images: self.images,
        }
    }

    /// Every number in it, each with its field's name.
    pub fn numbers(&self) -> impl Iterator<Item = (&'static str, f32)> {
        let one = std::slice::from_ref;
        let factors: [(&'static str, &[f32]); 15] = [
            ("base_color", &self.base_color),
            ("alpha_cutoff", one(&self.alpha_cutoff)),
            ("metallic", one(&self.metallic)),
            ("roughness", one(&self.roughness)),
            ("emissive", &self.emissive),
            ("emissive_strength", one(&self.emissive_strength)),
            ("normal_scale", one(&self.normal_scale)),
            ("occlusion_strength", one(&self.occlusion_strength)),
            ("ior", one(&self.ior)),
            ("specular", one(&self.specular)),
            ("specular_color", &self.specular_color),
            ("clearcoat", one(&self.clearcoat)),
            ("clearcoat_roughness", one(&self.clearcoat_roughness)),
            ("clearcoat_normal_scale", one(&self.clearcoat_normal_scale)),
            ("transmission", one(&self.transmission)),
        ];
        let gloss =
            self.specular_glossiness.iter().flat_map(move |gloss| [&gloss.specular[..], one(&gloss.glossiness)]);
        let transforms = self.textures.values().map(|binding| ("transform", &binding.sampling.transform[..]));
        let fields = factors.into_iter().chain(gloss.map(|numbers| ("specular_glossiness", numbers))).chain(transforms);
        fields.flat_map(|(key, numbers)| numbers.iter().map(move |&number| (key, number)))
    }
}

/// What a material's alpha means, as in glTF.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AlphaMode {
    /// Nothing.
    #[default]
    Opaque,
    /// The surface is absent where alpha is under the cutoff.
    Mask,
    /// The surface is translucent.
    Blend,
}

/// The factors of glTF's older specular-glossiness model.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct SpecularGlossiness {
    /// The reflectance at normal incidence.
    pub specular: [f32; 3],
    /// One minus the roughness.
    pub glossiness: f32,
}

/// What a texture is for. Each reads the channels that glTF gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextureRole {
    /// The base or diffuse colour, and alpha.
    BaseColor,
    /// Roughness in green, and metalness in blue.
    MetallicRoughness,
    /// A tangent-space normal map.
    Normal,
    /// Ambient occlusion, in red.
    Occlusion,
    /// The emitted colour.
    Emissive,
    /// The specular strength, in alpha.
    Specular,
    /// The specular tint.
    SpecularColor,
    /// The clear coat's strength, in red.
    Clearcoat,
    /// The clear coat's roughness, in green.
    ClearcoatRoughness,
    /// The clear coat's normal map.
    ClearcoatNormal,
    /// The specular colour, with glossiness in alpha.
    SpecularGlossiness,
    /// Transmission, in red.
    Transmission,
}

/// A texture, and how one material samples it.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct TextureBinding<Texture> {
    /// Which texture.
    pub texture: Texture,
    /// How it is sampled.
    #[serde(flatten)]
    pub sampling: Sampling,
}

impl<Texture> From<Texture> for TextureBinding<Texture> {
    /// The texture, sampled the default way.
    fn from(texture: Texture) -> Self {
        Self { texture, sampling: Sampling::default() }
    }
}

/// How a texture is laid over a surface.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    /// Which of the container's UV sets is used: 0 or 1.
    #[serde(skip_serializing_if = "is_default")]
    pub uv_set: u8,
    /// An affine map of the UVs, by columns: the image of the u axis, that of the v axis, and the offset.
    #[serde(skip_serializing_if = "is_identity")]
    pub transform: [f32; 6],
    /// What lies outside 0 to 1, along u and along v.
    #[serde(skip_serializing_if = "is_default")]
    pub wrap: [Wrap; 2],
    /// The filter for texels that are larger than pixels.
    #[serde(skip_serializing_if = "is_default")]
    pub mag_filter: Filter,
    /// The source's filter for texels that are smaller than pixels. vgeo itself always filters those, through mips.
    #[serde(skip_serializing_if = "is_default")]
    pub min_filter: Filter,
}

impl Default for Sampling {
    fn default() -> Self {
        let (mag_filter, min_filter) = Default::default();
        Self { uv_set: 0, transform: IDENTITY, wrap: Default::default(), mag_filter, min_filter }
    }
}

/// How a texture continues past its edge.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    /// It tiles.
    #[default]
    Repeat,
    /// Its edge texels stretch on.
    Clamp,
    /// It tiles, with every other copy flipped.
    Mirror,
}

/// How a texture is read between the centres of its texels.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    /// Neighbours are blended.
    #[default]
    Linear,
    /// The nearest texel is taken.
    Nearest,
}

const IDENTITY: [f32; 6] = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_one(value: &f32) -> bool {
    *value == 1.0
}

fn is_white(color: &[f32; 3]) -> bool {
    *color == [1.0; 3]
}

fn is_default_ior(ior: &f32) -> bool {
    *ior == DEFAULT_IOR
}

fn is_identity(transform: &[f32; 6]) -> bool {
    *transform == IDENTITY
}

/// Skips the roles that a later writer may add, as a manifest's reader skips any key that it does not know.
fn known_roles<'de, D: Deserializer<'de>, Binding: Deserialize<'de>>(
    deserializer: D,
) -> Result<BTreeMap<TextureRole, Binding>, D::Error> {
    #[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
    #[serde(untagged)]
    enum Key {
        Known(TextureRole),
        Unknown(String),
    }

    let known = |(key, binding)| if let Key::Known(role) = key { Some((role, binding)) } else { None };
    Ok(BTreeMap::<Key, Binding>::deserialize(deserializer)?.into_iter().filter_map(known).collect())
}

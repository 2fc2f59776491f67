//! The subset of glTF's JSON, and of its extensions, that the importer reads.
//!
//! Everything else is ignored, so an error in a file's animations or skins never makes it fail.

use std::collections::BTreeMap;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny},
};

use crate::import::error::{Result, malformed};

/// A count, an offset or an index. glTF lets `3` be written `3.0`. It is at most 2^53, so sums of a few, and products
/// with a stride, cannot overflow.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Default, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Uint(pub u64);

impl TryFrom<f64> for Uint {
    type Error = String;

    fn try_from(number: f64) -> std::result::Result<Self, String> {
        let whole = (number as u64).min(1 << 53);
        if whole as f64 == number { Ok(Self(whole)) } else { Err(format!("{number} is not a count or an index")) }
    }
}

impl Uint {
    /// The entry of `list` that this indexes.
    pub fn of<'a, T>(self, list: &'a [T], what: &str) -> Result<&'a T> {
        let entry = usize::try_from(self.0).ok().and_then(|index| list.get(index));
        entry.ok_or_else(|| malformed!("there is no {what} {}: the file has {}", self.0, list.len()))
    }
}

/// A value that only changes how a surface looks. If it is invalid it takes its default, and the file still converts.
#[derive(Default)]
pub(super) struct Lenient<T>(pub T);

impl<'de, T: DeserializeOwned + Default> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(Self(T::deserialize(serde_json::Value::deserialize(deserializer)?).unwrap_or_default()))
    }
}

/// Declares structs whose keys are in camel case and may all be absent.
macro_rules! objects {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name { $($(#[$meta])* pub $field: $type,)* }
    )*};
}

objects! {
    Document {
        asset: Asset,
        extensions_required: Vec<String>,
        extensions_used: Vec<String>,
        extensions: DocumentExtensions,
        scene: Uint,
        scenes: Vec<SceneNodes>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<View>,
        buffers: Vec<Buffer>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Lenient<Vec<Lenient<Sampler>>>,
        images: Vec<Image>,
        cameras: Vec<Camera>,
    }
    Requirements { asset: Asset, extensions_required: Vec<String>, }
    Asset { version: String, min_version: Option<String>, }
    DocumentExtensions { #[serde(rename = "KHR_lights_punctual")] lights: Lights, }
    Lights { lights: Vec<Light>, }
    Light { #[serde(rename = "type")] kind: String, }
    Camera { #[serde(rename = "type")] kind: String, perspective: Perspective, }
    Perspective { yfov: Option<f64>, }
    SceneNodes { nodes: Vec<Uint>, }

    Node {
        name: Option<String>,
        children: Vec<Uint>,
        mesh: Option<Uint>,
        camera: Option<Uint>,
        skin: Option<Uint>,
        matrix: Option<Box<[f64; 16]>>,
        translation: [f64; 3],
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        extensions: Option<Box<NodeExtensions>>,
    }
    NodeExtensions {
        #[serde(rename = "EXT_mesh_gpu_instancing")] instancing: Option<Instancing>,
        #[serde(rename = "KHR_lights_punctual")] light: Option<NodeLight>,
        #[serde(rename = "KHR_node_visibility")] visibility: Visibility,
    }
    Instancing { attributes: BTreeMap<String, Uint>, }
    NodeLight { light: Uint, }
    Visibility { visible: Option<bool>, }

    Mesh { name: Option<String>, primitives: Vec<Primitive>, }
    Primitive {
        attributes: BTreeMap<String, Uint>,
        indices: Option<Uint>,
        material: Option<Uint>,
        mode: Option<Uint>,
        targets: Vec<IgnoredAny>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions { #[serde(rename = "KHR_draco_mesh_compression")] draco: Option<Draco>, }
    Draco { buffer_view: Uint, attributes: BTreeMap<String, Uint>, }

    Accessor {
        buffer_view: Option<Uint>,
        byte_offset: Uint,
        component_type: Uint,
        normalized: bool,
        count: Uint,
        #[serde(rename = "type")] kind: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: Uint, indices: SparseList, values: SparseList, }
    SparseList { buffer_view: Uint, byte_offset: Uint, component_type: Uint, }
    View { buffer: Uint, byte_offset: Uint, byte_length: Uint, byte_stride: Uint, extensions: ViewExtensions, }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression")] ext_meshopt: Option<Box<Meshopt>>,
        #[serde(rename = "KHR_meshopt_compression")] khr_meshopt: Option<Box<Meshopt>>,
    }
    Meshopt {
        buffer: Uint,
        byte_offset: Uint,
        byte_length: Uint,
        byte_stride: Uint,
        count: Uint,
        mode: String,
        filter: Option<String>,
    }
    Buffer { uri: Option<String>, }

    Material {
        name: Option<String>,
        pbr_metallic_roughness: Pbr,
        normal_texture: Option<TextureUse>,
        occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>,
        emissive_factor: Lenient<Vec<f32>>,
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MaterialExtensions {
        #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] specular_glossiness: Option<Pbr>,
        #[serde(rename = "KHR_materials_unlit")] unlit: Option<IgnoredAny>,
        #[serde(rename = "KHR_materials_emissive_strength")] emissive_strength: Lenient<EmissiveStrength>,
        #[serde(rename = "KHR_materials_ior")] ior: Lenient<Ior>,
        #[serde(rename = "KHR_materials_specular")] specular: Lenient<Specular>,
        #[serde(rename = "KHR_materials_clearcoat")] clearcoat: Lenient<Clearcoat>,
        #[serde(rename = "KHR_materials_transmission")] transmission: Lenient<Transmission>,
    }
    Pbr {
        #[serde(alias = "diffuseFactor")] base_color_factor: Vec<f32>,
        #[serde(alias = "diffuseTexture")] base_color_texture: Option<TextureUse>,
        metallic_factor: Lenient<Option<f32>>,
        roughness_factor: Lenient<Option<f32>>,
        metallic_roughness_texture: Option<TextureUse>,
        specular_factor: Lenient<Vec<f32>>,
        glossiness_factor: Lenient<Option<f32>>,
        specular_glossiness_texture: Lenient<Option<TextureUse>>,
    }
    EmissiveStrength { emissive_strength: Option<f32>, }
    Ior { ior: Option<f32>, }
    Specular {
        specular_factor: Option<f32>,
        specular_texture: Option<TextureUse>,
        specular_color_factor: Vec<f32>,
        specular_color_texture: Option<TextureUse>,
    }
    Clearcoat {
        clearcoat_factor: Option<f32>,
        clearcoat_texture: Option<TextureUse>,
        clearcoat_roughness_factor: Option<f32>,
        clearcoat_roughness_texture: Option<TextureUse>,
        clearcoat_normal_texture: Option<TextureUse>,
    }
    Transmission { transmission_factor: Option<f32>, transmission_texture: Option<TextureUse>, }
    TextureUse {
        index: f64,
        tex_coord: Uint,
        scale: Lenient<Option<f32>>,
        strength: Lenient<Option<f32>>,
        extensions: TextureUseExtensions,
    }
    TextureUseExtensions { #[serde(rename = "KHR_texture_transform")] transform: TextureTransform, }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<Uint>, }
    Texture { source: Option<f64>, sampler: Lenient<Option<Uint>>, extensions: BTreeMap<String, serde_json::Value>, }
    Sampler { mag_filter: Uint, min_filter: Uint, wrap_s: Uint, wrap_t: Uint, }
    Image { name: Lenient<Option<String>>, uri: Option<String>, buffer_view: Lenient<Option<Uint>>, }
}

impl View {
    pub fn meshopt(&self) -> Option<&Meshopt> {
        self.extensions.khr_meshopt.as_deref().or(self.extensions.ext_meshopt.as_deref())
    }
}

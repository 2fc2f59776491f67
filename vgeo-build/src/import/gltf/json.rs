//! The subset of glTF's JSON, and of its extensions, that the importer reads.
//!
//! Everything else is ignored, so an error in a file's animations never makes it fail.

use std::{collections::BTreeMap, ops::Deref};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, IgnoredAny},
};

use super::object::objects;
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

/// A number of a transform. `null` is how JSON writers spell NaN.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Option<f64>")]
pub(super) struct Real(f64);

impl From<Option<f64>> for Real {
    fn from(number: Option<f64>) -> Self {
        Self(number.unwrap_or(f64::NAN))
    }
}

pub(super) fn floats<const N: usize>(numbers: [Real; N]) -> [f64; N] {
    numbers.map(|number| number.0)
}

/// An index for each attribute's name. One that is `null` is absent.
#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<String, Option<Uint>>")]
pub(super) struct AttributeMap(BTreeMap<String, Uint>);

impl From<BTreeMap<String, Option<Uint>>> for AttributeMap {
    fn from(written: BTreeMap<String, Option<Uint>>) -> Self {
        Self(written.into_iter().filter_map(|(name, index)| Some((name, index?))).collect())
    }
}

impl Deref for AttributeMap {
    type Target = BTreeMap<String, Uint>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// An index that may be -1, as some exporters write for none.
pub(super) fn to_index(number: f64) -> Option<usize> {
    usize::try_from(number as i64).ok()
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
        skins: Lenient<Vec<Lenient<Skin>>>,
        materials: Vec<Option<Material>>,
        textures: Vec<Texture>,
        samplers: Lenient<Vec<Lenient<Sampler>>>,
        images: Vec<Image>,
        cameras: Vec<Camera>,
    }
    Requirements { asset: Asset, extensions_required: Vec<String>, }
    Asset { version: String, min_version: Option<String>, }
    DocumentExtensions { lights or "KHR_lights_punctual": Lights, cesium_rtc or "CESIUM_RTC": Rtc, }
    Rtc { center: [f64; 3], }
    Lights { lights: Vec<Light>, }
    Light { kind or "type": String, }
    Camera { kind or "type": String, perspective: Perspective, }
    Perspective { yfov: Option<f64>, }
    SceneNodes { nodes: Vec<Uint>, }

    Node {
        name: Option<String>,
        children: Vec<Uint>,
        mesh: Option<Uint>,
        camera: Option<f64>,
        skin: Lenient<Option<Uint>>,
        weights: Lenient<Vec<f32>>,
        matrix: Option<Box<[Real; 16]>>,
        translation: [Real; 3],
        rotation: [Real; 4],
        scale: Option<[Real; 3]>,
        extensions: Option<Box<NodeExtensions>>,
    }
    NodeExtensions {
        instancing or "EXT_mesh_gpu_instancing": Option<Instancing>,
        light or "KHR_lights_punctual": Option<NodeLight>,
        visibility or "KHR_node_visibility": Visibility,
    }
    Instancing { attributes: AttributeMap, }
    NodeLight { light: f64, }
    Visibility { visible: Option<bool>, }
    Skin { joints: Vec<Uint>, inverse_bind_matrices: Option<Uint>, }

    Mesh { name: Option<String>, primitives: Vec<Primitive>, weights: Lenient<Vec<f32>>, }
    Primitive {
        attributes: AttributeMap,
        indices: Option<Uint>,
        material: Option<f64>,
        mode: Option<Uint>,
        targets: Lenient<Vec<AttributeMap>>,
        extensions: PrimitiveExtensions,
    }
    PrimitiveExtensions { draco or "KHR_draco_mesh_compression": Option<Draco>, }
    Draco { buffer_view: Uint, attributes: AttributeMap, }

    Accessor {
        buffer_view: Option<Uint>,
        byte_offset: Uint,
        component_type: Uint,
        normalized: bool,
        count: Uint,
        kind or "type": String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: Uint, indices: SparseList, values: SparseList, }
    SparseList { buffer_view: Uint, byte_offset: Uint, component_type: Uint, }
    View { buffer: Uint, byte_offset: Uint, byte_length: Uint, byte_stride: Uint, extensions: ViewExtensions, }
    ViewExtensions {
        ext_meshopt or "EXT_meshopt_compression": Option<Box<Meshopt>>,
        khr_meshopt or "KHR_meshopt_compression": Option<Box<Meshopt>>,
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
    Buffer { uri: Option<String>, byte_length: Lenient<Uint>, }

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
        specular_glossiness or "KHR_materials_pbrSpecularGlossiness": Option<Pbr>,
        unlit or "KHR_materials_unlit": Option<IgnoredAny>,
        emissive_strength or "KHR_materials_emissive_strength": Lenient<EmissiveStrength>,
        ior or "KHR_materials_ior": Lenient<Ior>,
        specular or "KHR_materials_specular": Lenient<Specular>,
        clearcoat or "KHR_materials_clearcoat": Lenient<Clearcoat>,
        transmission or "KHR_materials_transmission": Lenient<Transmission>,
    }
    Pbr {
        base_color_factor or "diffuseFactor": Lenient<Vec<f32>>,
        base_color_texture or "diffuseTexture": Option<TextureUse>,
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
        index: Option<f64>,
        tex_coord: Uint,
        scale: Lenient<Option<f32>>,
        strength: Lenient<Option<f32>>,
        extensions: TextureUseExtensions,
    }
    TextureUseExtensions { transform or "KHR_texture_transform": TextureTransform, }
    TextureTransform { offset: [Real; 2], rotation: f32, scale: Option<[Real; 2]>, tex_coord: Option<Uint>, }
    Texture { source: Option<f64>, sampler: Lenient<Option<Uint>>, extensions: BTreeMap<String, serde_json::Value>, }
    Sampler { mag_filter: Uint, min_filter: Uint, wrap_s: Uint, wrap_t: Uint, }
    Image { name: Lenient<Option<String>>, uri: Option<String>, buffer_view: Lenient<Option<Uint>>, }
}

impl View {
    pub fn meshopt(&self) -> Option<&Meshopt> {
        self.extensions.khr_meshopt.as_deref().or(self.extensions.ext_meshopt.as_deref())
    }

    /// The buffer that holds its stored bytes, and where they end in it.
    pub fn stored_end(&self) -> (Uint, u64) {
        match self.meshopt() {
            Some(meshopt) => (meshopt.buffer, meshopt.byte_offset.0 + meshopt.byte_length.0),
            None => (self.buffer, self.byte_offset.0 + self.byte_length.0),
        }
    }
}

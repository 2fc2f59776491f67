//! The scene manifest: which containers make a scene, and where each is placed.
//!
//! A manifest is untrusted, so [`Manifest::parse`] gives only one that passed [`Manifest::validate`].

mod bounds;
mod heads;
mod json;
mod stored;
mod validate;

use glam::{DAffine3, DVec3};
use serde::{Deserialize, Serialize};

pub(crate) use self::json::without_bom;
pub use self::{
    heads::{Heads, HeadsFile},
    validate::{MAX_MAGNITUDE, ManifestError},
};
pub use crate::material::{AlphaMode, Material};
use crate::{ContentId, material::is_default, texture::TextureKind};

/// A scene: geometries, their placements, and how to look at them first.
#[derive(Clone, PartialEq, Default, Debug)]
pub struct Manifest {
    /// The authored first view.
    pub camera: Option<Camera>,
    /// The direction toward the sun, of any length but zero.
    pub sun: Option<[f64; 3]>,
    /// The file that holds every geometry's head.
    pub heads: Option<HeadsFile>,
    /// The table that materials' textures index.
    pub textures: Vec<Texture>,
    /// The table that [`Geometry::materials`] indexes.
    pub materials: Vec<Material>,
    /// The table that [`Instance::geometry`] indexes.
    pub geometries: Vec<Geometry>,
    /// Every placement of a geometry.
    pub instances: Vec<Instance>,
    /// The source nodes within the instances that were joined from several, in the order of the instances.
    pub members: Vec<Member>,
}

impl Manifest {
    /// The name of the manifest that a folder opens as.
    pub const FILE_NAME: &str = "scene.json";
    /// The version that is written, and the newest that is read.
    pub const VERSION: u32 = 1;
    /// The longest manifest, and the longest file of heads.
    pub const MAX_BYTES: u64 = 1 << 30;
    /// The most geometries.
    pub const MAX_GEOMETRIES: usize = 1 << 20;
    /// The most instances.
    pub const MAX_INSTANCES: usize = 1 << 23;
    /// The most materials.
    pub const MAX_MATERIALS: usize = 1 << 20;
    /// The most textures.
    pub const MAX_TEXTURES: usize = 1 << 20;

    /// The source nodes that an instance was joined from. Empty if it is just one.
    pub fn members_of(&self, instance: u32) -> &[Member] {
        let [start, end] = [instance, instance.saturating_add(1)]
            .map(|first| self.members.partition_point(|member| member.instance < first));
        &self.members[start..end]
    }

    /// The names of the source node and mesh that a material slot of an instance came from, as a pick gives them.
    pub fn names_at(&self, instance: u32, slot: u16) -> Option<[&str; 2]> {
        if let Some(member) = self.members_of(instance).iter().find(|member| member.slots.contains(&slot)) {
            return Some([&member.node, &member.mesh]);
        }
        let instance = self.instances.get(instance as usize)?;
        Some([&instance.node, &self.geometries.get(instance.geometry as usize)?.name])
    }
}

/// One container.
#[derive(Clone, PartialEq, Debug)]
pub struct Geometry {
    /// The source mesh's name.
    pub name: String,
    /// A path below the manifest's folder, with `/` between its parts and no escapes.
    pub file: String,
    /// Where in the file the container starts.
    pub offset: u64,
    /// The container's length in bytes.
    pub length: u64,
    /// The id that the container's head must have.
    pub content_id: ContentId,
    /// The least and the greatest corner at full detail, in object units.
    pub bounds: [[f64; 3]; 2],
    /// For each material slot, an index into [`Manifest::materials`]. A slot past the end has the default material.
    pub materials: Vec<u32>,
}

/// One placement of a geometry.
#[derive(Clone, PartialEq, Debug)]
pub struct Instance {
    /// An index into [`Manifest::geometries`].
    pub geometry: u32,
    /// World from object, column by column: the X, Y and Z axes, then the translation.
    pub matrix: [f64; 12],
    /// The source node's name.
    pub node: String,
}

impl Instance {
    /// A placement of `geometry` by the source node named `node`.
    pub fn new(geometry: u32, world_from_object: DAffine3, node: impl Into<String>) -> Self {
        Self { geometry, matrix: world_from_object.to_cols_array(), node: node.into() }
    }

    /// The matrix as a transform.
    pub fn world_from_object(&self) -> DAffine3 {
        DAffine3::from_cols_array(&self.matrix)
    }

    /// Whether the matrix reverses handedness.
    pub fn is_mirrored(&self) -> bool {
        self.world_from_object().matrix3.determinant() < 0.0
    }

    /// The least and the greatest corner, in the world, of the box around `geometry`'s bounds as placed here.
    pub fn world_bounds(&self, geometry: &Geometry) -> [DVec3; 2] {
        let [min, max] = geometry.bounds.map(DVec3::from);
        let transform = self.world_from_object();
        let center = transform.transform_point3((min + max) * 0.5);
        let reach = transform.matrix3.abs() * (max - min) * 0.5;
        [center - reach, center + reach]
    }
}

/// One source node of an instance whose geometry was joined from several. It has material slots of its own.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Member {
    /// An index into [`Manifest::instances`].
    pub instance: u32,
    /// The source node's name.
    pub node: String,
    /// The source mesh's name.
    pub mesh: String,
    /// The slots of its triangles.
    pub slots: Vec<u16>,
}

/// One texture file. This is enough to draw with its mean colour, and to number its tiles, before any of it is read.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct Texture {
    /// The source image's name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// A path below the manifest's folder, as for a [`Geometry`].
    pub file: String,
    /// Where in the file the texture starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub offset: u64,
    /// The texture's length in bytes.
    pub length: u64,
    /// The length of its head, which lists the tiles.
    pub head_length: u32,
    /// The id that its head must have.
    pub content_id: ContentId,
    /// Its width and height in texels.
    pub size: [u32; 2],
    /// What its texels mean.
    pub kind: TextureKind,
    /// The one texel of its last mip level.
    pub mean: [u8; 4],
    /// Whether alpha below level 0 is the share of texels that pass a mask's cutoff, and not their mean.
    #[serde(default, skip_serializing_if = "is_default")]
    pub coverage_mips: bool,
}

/// A view of the scene, Y up.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Camera {
    /// Where the camera is.
    pub eye: [f64; 3],
    /// A point that it looks at.
    pub at: [f64; 3],
    /// The vertical field of view, in degrees.
    #[serde(default = "Camera::default_fov")]
    pub fov: f64,
}

impl Camera {
    /// The field of view where none is given, in degrees.
    pub const fn default_fov() -> f64 {
        60.0
    }
}

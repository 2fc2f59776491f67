//! `build.json`: what a conversion, or one shard of it, built.

use std::path::Path;

use serde::{Deserialize, Serialize};
use vgeo_format::{Camera, ContentId, Material, Texture};

use super::{ConvertError, Shard};
use crate::{BuildReport, plan::Failure};

/// Everything needed to write a scene, and the statistics of each build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// [`Report::FORMAT`].
    pub format: String,
    /// [`Report::VERSION`].
    pub version: u32,
    /// A hash of the plan and the options, which the shards of one conversion share.
    pub conversion: ContentId,
    /// Which shard this is, or `None` for a whole conversion.
    pub shard: Option<Shard>,
    /// The source's first perspective camera.
    pub camera: Option<Camera>,
    /// The direction toward the source's first directional light.
    pub sun: Option<[f64; 3]>,
    /// What was left out on purpose.
    pub notes: Vec<String>,
    /// What is missing, and why.
    pub failures: Vec<Failure>,
    /// The containers, in the source's order.
    pub geometries: Vec<GeometryReport>,
    /// The texture files.
    #[serde(default)]
    pub textures: Vec<TextureReport>,
    /// The images that are missing or cannot be read. Their materials are drawn without them.
    #[serde(default)]
    pub image_failures: Vec<Failure>,
}

/// One texture file, which lies beside the report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextureReport {
    /// The number by which the materials of all shards refer to it.
    pub index: u32,
    /// Where its image came from.
    pub source: String,
    /// What a manifest says about it.
    #[serde(flatten)]
    pub entry: Texture,
}

/// One container and its instances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GeometryReport {
    /// Its part's index among those of all shards. A part that no one grid can hold gives several containers.
    pub index: usize,
    /// The source mesh's name.
    pub name: String,
    /// The source file, and the place in it.
    pub source: String,
    /// The container's file, beside the report.
    pub file: String,
    /// The container's id.
    pub content_id: ContentId,
    /// What was subtracted from the source's coordinates. The instances' matrices add it again.
    pub origin: [f64; 3],
    /// The builder's statistics, in object units.
    #[serde(flatten)]
    pub build: BuildReport,
    /// A material for each slot. Its textures are named by [`TextureReport::index`].
    pub materials: Vec<Material>,
    /// The meshes that it was joined from, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<MemberReport>,
    /// Its instances.
    pub instances: Vec<InstanceReport>,
}

/// One placement of a container.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct InstanceReport {
    /// The source node's name.
    pub node: String,
    /// World from object, column by column: the X, Y and Z axes, then the translation.
    pub matrix: [f64; 12],
    /// The source node's name for each of its geometry's [`members`](GeometryReport::members).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub member_nodes: Vec<String>,
}

/// One of the source meshes that a container was joined from.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub struct MemberReport {
    /// The mesh's name.
    pub mesh: String,
    /// The slots of its triangles.
    pub slots: Vec<u16>,
}

impl Report {
    /// The value of `format`, which distinguishes a report from other JSON.
    pub const FORMAT: &str = "vgeo-build";
    /// The version that is written, and the newest that is read.
    pub const VERSION: u32 = 1;

    /// `build.json`, or `build.K.json` for a shard.
    pub fn file_name(shard: Option<Shard>) -> String {
        shard.map_or("build.json".into(), |shard| format!("build.{}.json", shard.number()))
    }

    /// Reads a report.
    pub fn read(path: &Path) -> Result<Self, ConvertError> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stamp {
            format: String,
            version: u32,
        }

        let bytes = std::fs::read(path).map_err(ConvertError::io(path))?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let error = match serde_json::from_str::<Self>(&text) {
            Ok(report) if report.format == Self::FORMAT && report.version == Self::VERSION => return Ok(report),
            other => other.err().map(|error| error.to_string()).unwrap_or_default(),
        };
        let cause = match serde_json::from_str::<Stamp>(&text) {
            Ok(Stamp { format, .. }) if format != Self::FORMAT => "not a build report of vgeo-convert".into(),
            Ok(Stamp { version, .. }) if version != Self::VERSION => {
                format!("the build report has version {version}, and this vgeo reads version {}", Self::VERSION)
            }
            _ => format!("not a readable build report: {error}"),
        };
        Err(ConvertError::no_scene(path, cause))
    }
}

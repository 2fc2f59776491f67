//! A scene's statistics, printed as JSON or as a table.

use std::fmt;

use bytesize::ByteSize;
use indicatif::HumanCount;
use serde::Serialize;
use vgeo_cli::terminal::printable;
use vgeo_format::{Camera, ContentId, Head, Material, Scene, Texture};

#[derive(Serialize)]
pub struct Facts<'a> {
    source: &'a str,
    containers: u64,
    instances: u64,
    mirrored: u64,
    source_triangles: u64,
    instanced_triangles: u64,
    max_root_triangles: u64,
    max_head_bytes: u64,
    /// Of the containers.
    bytes: u64,
    textures: u64,
    texture_bytes: u64,
    /// The minimum and maximum corners of the instances' world-space bounds.
    bounds: Option<[[f64; 3]; 2]>,
    verified: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exported_triangles: Option<u64>,
    camera: Option<Camera>,
    sun: Option<[f64; 3]>,
    materials: &'a [Material],
    /// The table that the materials' textures index.
    texture_files: &'a [Texture],
    geometries: Vec<GeometryFacts<'a>>,
}

#[derive(Serialize)]
struct GeometryFacts<'a> {
    name: &'a str,
    file: &'a str,
    content_id: ContentId,
    bytes: u64,
    source_triangles: u64,
    pages: u32,
    position_step: f64,
    /// Besides positions and normals.
    attributes: Vec<&'static str>,
    materials: &'a [u32],
    /// Finest first.
    levels: Vec<LevelFacts>,
}

#[derive(Serialize)]
struct LevelFacts {
    groups: u32,
    clusters: u32,
    triangles: u64,
    error: f32,
}

impl<'a> Facts<'a> {
    pub fn of(scene: &'a Scene, heads: &[Head], verified: bool) -> Self {
        let manifest = &scene.manifest;
        let instances = manifest.instances.iter();
        let sum = |counts: &mut dyn Iterator<Item = u64>| counts.fold(0, u64::saturating_add);
        Self {
            source: &scene.name,
            containers: heads.len() as u64,
            instances: instances.len() as u64,
            mirrored: instances.clone().filter(|instance| instance.is_mirrored()).count() as u64,
            source_triangles: sum(&mut heads.iter().map(|head| head.source_triangles)),
            instanced_triangles: sum(&mut instances.map(|instance| heads[instance.geometry as usize].source_triangles)),
            max_root_triangles: heads
                .iter()
                .filter_map(|head| head.levels.last())
                .map(|root| root.triangles)
                .max()
                .unwrap_or(0),
            max_head_bytes: heads.iter().map(|head| head.head_bytes.into()).max().unwrap_or(0),
            bytes: sum(&mut heads.iter().map(|head| head.container_bytes)),
            textures: manifest.textures.len() as u64,
            texture_bytes: sum(&mut manifest.textures.iter().map(|texture| texture.length)),
            bounds: manifest.world_bounds().map(|corners| corners.map(Into::into)),
            verified,
            exported_triangles: None,
            camera: manifest.camera,
            sun: manifest.sun,
            materials: &manifest.materials,
            texture_files: &manifest.textures,
            geometries: manifest
                .geometries
                .iter()
                .zip(heads)
                .map(|(geometry, head)| GeometryFacts::of(geometry, head))
                .collect(),
        }
    }
}

impl<'a> GeometryFacts<'a> {
    fn of(geometry: &'a vgeo_format::Geometry, head: &Head) -> Self {
        let layout = head.layout;
        let attributes = [
            ("uvs", layout.uv_exponent.is_some()),
            ("colors", layout.colors),
            ("slots", layout.slots),
            ("second_uvs", layout.second_uv_exponent.is_some()),
            ("tangents", layout.tangents),
        ];
        let level = |&vgeo_format::Level { groups, clusters, triangles, error }| LevelFacts {
            groups,
            clusters,
            triangles,
            error,
        };
        Self {
            name: &geometry.name,
            file: &geometry.file,
            content_id: head.content_id,
            bytes: head.container_bytes,
            source_triangles: head.source_triangles,
            pages: head.page_count(),
            position_step: layout.position_step(),
            attributes: attributes.into_iter().filter_map(|(name, present)| present.then_some(name)).collect(),
            materials: &geometry.materials,
            levels: head.levels.iter().map(level).collect(),
        }
    }
}

impl fmt::Display for Facts<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let per_triangle = self.bytes as f64 / self.source_triangles.max(1) as f64;
        let mut rows = vec![
            ("containers", HumanCount(self.containers).to_string()),
            ("instances", format!("{}, of which {} mirrored", HumanCount(self.instances), HumanCount(self.mirrored))),
            ("source triangles", HumanCount(self.source_triangles).to_string()),
            ("instanced triangles", HumanCount(self.instanced_triangles).to_string()),
            ("size", format!("{}, {per_triangle:.2} bytes a source triangle", ByteSize(self.bytes))),
            ("largest root", format!("{} triangles", self.max_root_triangles)),
            ("largest head", format!("{} bytes", self.max_head_bytes)),
        ];
        let textures = format!("{}, {}", HumanCount(self.textures), ByteSize(self.texture_bytes));
        rows.extend((self.textures > 0).then_some(("textures", textures)));
        rows.extend(self.bounds.map(|[min, max]| ("bounds", format!("{min:?} to {max:?}"))));
        let sound = if self.textures > 0 { "every page and tile is sound" } else { "every page is sound" };
        rows.extend(self.verified.then(|| ("verified", sound.into())));
        rows.extend(self.exported_triangles.map(|triangles| ("exported triangles", HumanCount(triangles).to_string())));
        write!(f, "{}", printable(self.source))?;
        rows.iter().try_for_each(|(label, value)| write!(f, "\n  {label:<21}{value}"))?;

        if let [only] = &self.geometries[..] {
            let attributes = [&["positions", "normals"], &only.attributes[..]].concat().join(", ");
            write!(f, "\n  {:<21}{attributes}\n\n  level   groups  clusters    triangles  error", "attributes")?;
            for (level, LevelFacts { groups, clusters, triangles, error }) in only.levels.iter().enumerate() {
                write!(f, "\n  {level:>5} {groups:>8} {clusters:>9} {triangles:>12}  {error:.3e}")?;
            }
        }
        Ok(())
    }
}

//! The materials of the textured town. A *finish* adds images and factors to the plain material of the mesh that it is on.

use glam::Vec2;
use vgeo_format::{Material, MaterialOf, Sampling, TextureBinding, TextureRole, Wrap};

use super::floor::{self, FLOOR_SIDE};
use crate::samples::Surface;

/// The side of a tiling image, in pixels.
const TILING_PIXELS: u32 = 1024;
const FLOOR_PIXELS: u32 = 4096;
/// The side of the stone's grain on the floor, in metres.
const FLOOR_GRAIN: f32 = 3.0;

/// One of the town's images.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum TownImage {
    /// A surface's base colour.
    Color(Surface),
    /// Its normal map.
    Normal(Surface),
    /// Its roughness, in green.
    Roughness(Surface),
    /// The colour of the courtyard's whole floor, which does not repeat.
    Floor,
}

impl TownImage {
    /// Its name in a manifest.
    pub fn name(self) -> String {
        let name = match self {
            Self::Color(surface) => format!("{surface:?}-color"),
            Self::Normal(surface) => format!("{surface:?}-normal"),
            Self::Roughness(surface) => format!("{surface:?}-roughness"),
            Self::Floor => "floor".into(),
        };
        name.to_lowercase()
    }

    /// Its width and height in pixels.
    pub fn side(self) -> u32 {
        if self == Self::Floor { FLOOR_PIXELS } else { TILING_PIXELS }
    }

    /// Paints its rows of RGBA pixels on the current rayon pool, the same each time.
    pub fn generate(self) -> Vec<u8> {
        match self {
            Self::Color(surface) => surface.paint(self.side()).color,
            Self::Normal(surface) => surface.paint(self.side()).normal,
            Self::Roughness(surface) => surface.paint(self.side()).roughness,
            Self::Floor => floor::image(self.side()),
        }
    }
}

/// What a part of a mesh looks like.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(super) enum Finish {
    /// No images.
    #[default]
    Bare,
    /// No images, and a mirror's gloss: glass and water.
    Glossy,
    /// No images, and the sheen of paint or copper.
    Satin,
    /// A colour map alone, for what is smooth or is seen from afar. It needs no tangents.
    Tinted(Surface),
    /// Colour, normal and roughness maps.
    Detailed(Surface),
    /// The courtyard's floor.
    Floor,
}

/// How a part gets its UVs.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mapping {
    /// Every UV is zero, which costs almost nothing to store.
    None,
    /// From the position, seen along the axis that the part faces. The image repeats at this many metres.
    Projected(f32),
    /// From a sheet's parameters: the UV of its lower left corner, and how many images it spans.
    Stretched { corner: Vec2, repeats: Vec2 },
}

impl Mapping {
    pub fn repeating(across: f32, up: f32) -> Self {
        Self::Stretched { corner: Vec2::ZERO, repeats: Vec2::new(across, up) }
    }
}

impl Finish {
    pub fn needs_tangents(self) -> bool {
        matches!(self, Self::Detailed(_) | Self::Floor)
    }

    /// Whether its image has all the colour, so that the part's vertex colours are left out.
    pub fn replaces_colors(self) -> bool {
        matches!(self, Self::Floor | Self::Tinted(Surface::RoofTiles) | Self::Detailed(Surface::RoofTiles))
    }

    pub fn applied_to(self, material: Material) -> MaterialOf<TownImage> {
        let mut material = material.map_textures(|_, _| None);
        let mut bind = |role, texture, sampling| material.textures.insert(role, TextureBinding { texture, sampling });
        if let Self::Tinted(surface) | Self::Detailed(surface) = self {
            bind(TextureRole::BaseColor, TownImage::Color(surface), Sampling::default());
        }
        let mut bind_relief = |surface, repeats: f32| {
            let sampling = Sampling { transform: [repeats, 0.0, 0.0, repeats, 0.0, 0.0], ..Sampling::default() };
            bind(TextureRole::Normal, TownImage::Normal(surface), sampling);
            bind(TextureRole::MetallicRoughness, TownImage::Roughness(surface), sampling);
        };
        match self {
            Self::Bare | Self::Tinted(_) => {}
            Self::Glossy => material.roughness = 0.08,
            Self::Satin => material.roughness = 0.45,
            Self::Detailed(surface) => {
                bind_relief(surface, 1.0);
                material.roughness = 1.0;
            }
            Self::Floor => {
                bind_relief(Surface::Limestone, FLOOR_SIDE / FLOOR_GRAIN);
                bind(
                    TextureRole::BaseColor,
                    TownImage::Floor,
                    Sampling { wrap: [Wrap::Clamp; 2], ..Sampling::default() },
                );
                material.roughness = 1.0;
            }
        }
        let detail = match self {
            Self::Bare => return material,
            Self::Tinted(surface) | Self::Detailed(surface) => format!("{surface:?}"),
            other => format!("{other:?}"),
        };
        MaterialOf { name: format!("{}, {}", material.name, detail.to_lowercase()), ..material }
    }
}

//! Writes textured sources, and reads a converted scene's textures.

use std::{
    fs,
    path::{Path, PathBuf},
};

use glam::uvec2;
use vgeo_build::{
    convert::{ConvertOptions, Report},
    import::import,
    texture::BuiltTexture,
};
use vgeo_format::{Container, Manifest, TextureRole, texture::TextureHead};

use super::pixels::{Image, Stored};
use crate::support::{Scratch, convert_into, manifest};

/// The vertices and face of a square that shows a whole image.
pub const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n";

pub fn png(image: &Image) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, image.size.x, image.size.y);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(image.texels.as_flattened()).unwrap();
    file
}

pub fn flat_png([red, green, blue]: [u8; 3]) -> Vec<u8> {
    png(&Image::from_fn(uvec2(4, 4), |_, _| [red, green, blue, 255]))
}

/// Writes `NAME.obj`, a square, and `NAME.mtl`, whose one material has these statements.
pub fn square(scratch: &Scratch, name: &str, statements: impl AsRef<[u8]>) -> PathBuf {
    scratch.write(&format!("{name}.mtl"), [b"newmtl m\n", statements.as_ref()].concat());
    let library = name.rsplit('/').next().unwrap();
    scratch.write(&format!("{name}.obj"), format!("mtllib {library}.mtl\nusemtl m\n{SQUARE}"))
}

pub struct Scene {
    pub folder: PathBuf,
    pub manifest: Manifest,
    pub report: Report,
}

impl Scene {
    /// Converts into the scratch folder's `out`, and asserts that no geometry fails.
    #[track_caller]
    pub fn convert(scratch: &Scratch, source: &Path) -> Self {
        Self::with(scratch, source, &ConvertOptions::default())
    }

    #[track_caller]
    pub fn with(scratch: &Scratch, source: &Path, options: &ConvertOptions) -> Self {
        let folder = scratch.path("out");
        let report = convert_into(import(&[source], false), &folder, options).report;
        assert_eq!(report.failures, []);
        Self { manifest: manifest(&folder), folder, report }
    }

    pub fn container(&self, geometry: usize) -> Container {
        Container::parse(fs::read(self.folder.join(&self.manifest.geometries[geometry].file)).unwrap().into()).unwrap()
    }

    pub fn stored(&self, texture: u32) -> Stored {
        let entry = self.manifest.textures[texture as usize].clone();
        let bytes = fs::read(self.folder.join(&entry.file)).unwrap();
        Stored { head: TextureHead::parse(&bytes).unwrap(), built: BuiltTexture { bytes, entry } }
    }

    /// Level 0 of a material's texture.
    #[track_caller]
    pub fn picture(&self, material: usize, role: TextureRole) -> Image {
        let binding = self.manifest.materials[material].textures.get(&role);
        self.stored(binding.unwrap_or_else(|| panic!("no {role:?}: {:?}", self.report.image_failures)).texture).level(0)
    }

    /// The mean of each material's base colour image, if it has one.
    pub fn colors(&self) -> Vec<Option<[u8; 3]>> {
        let mean = |texture: u32| *self.manifest.textures[texture as usize].mean.first_chunk().unwrap();
        let bindings = self.manifest.materials.iter().map(|material| material.textures.get(&TextureRole::BaseColor));
        bindings.map(|binding| Some(mean(binding?.texture))).collect()
    }

    /// Asserts that exactly one image failed, and how.
    #[track_caller]
    pub fn assert_lacks(&self, name: &str, cause: &str) {
        let [failure] = &self.report.image_failures[..] else { panic!("{name}: {:?}", self.report.image_failures) };
        assert!(failure.source.contains(name) && failure.cause.contains(cause), "{failure}");
    }
}

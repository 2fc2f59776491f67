//! The description of a scene to convert. Importers and generators make it, and [`convert`](crate::convert) builds it.
//!
//! A plan is small: it holds each geometry's size and a function that loads it, but no vertices.

mod bounds;
mod damage;
mod failure;
mod image;
mod image_use;
mod loaded;
mod materials;
mod merge;
mod repairs;
mod udim;

use std::fmt;

use glam::DAffine3;
use vgeo_format::{Camera, Material};

pub(crate) use self::{
    bounds::Bounds,
    image::{Channel, Content, ImageFile},
    image_use::{AlphaUse, ImageUse},
    materials::MaterialTable,
    merge::MemberNames,
};
pub use self::{
    failure::{Failure, PartError},
    image::{Image, SourceMaterial},
    loaded::{LoadedPart, MeshSize},
    repairs::{Repair, Repairs},
};
use crate::Mesh;

/// A scene to convert, from importers or from a generator.
#[derive(Default, Debug)]
pub struct ConversionPlan {
    /// The meshes, with their instances.
    pub models: Vec<Model>,
    /// The authored view.
    pub camera: Option<Camera>,
    /// The direction toward the sun.
    pub sun: Option<[f64; 3]>,
    /// Messages about what was skipped on purpose, such as points and lines.
    pub notes: Vec<String>,
    /// Files and primitives that could not be imported. They go into the report, and the rest is converted.
    pub failures: Vec<Failure>,
    /// Bytes that the parts' loaders may keep in shared caches for the whole conversion.
    pub shared_bytes: u64,
}

/// Parts that are placed together and share one grid and origin, as the primitives of a glTF mesh do.
#[derive(Default, Debug)]
pub struct Model {
    /// The mesh's name, in the manifest and in its containers' file names.
    pub name: String,
    /// They are joined into one container, unless the conversion is [split](crate::convert::ConvertOptions::split).
    pub parts: Vec<Part>,
    /// Each makes one instance of every part.
    pub placements: Vec<Placement>,
}

/// One instance of a model.
#[derive(Clone, PartialEq, Debug)]
pub struct Placement {
    /// The name of the node that places it.
    pub node: String,
    /// Any affine transform.
    pub world_from_object: DAffine3,
}

/// One geometry that is not loaded yet. It becomes one container.
pub struct Part {
    /// Where it comes from, for messages.
    pub source: String,
    /// An estimate, used to order the jobs and reserve their memory.
    pub size: MeshSize,
    pub(crate) image_uses: Vec<ImageUse>,
    /// For a part that was joined from several models, their names. [`LoadedPart::slot_members`] indexes them.
    pub(crate) members: Vec<MemberNames>,
    /// Whether its faces may be turned to agree with their neighbours.
    pub(crate) may_flip: bool,
    /// Whether loading generates it, which is too slow to repeat in search of its neighbours.
    pub(crate) is_generated: bool,
    loader: Box<dyn Fn() -> Result<LoadedPart, PartError> + Send + Sync>,
}

impl Part {
    /// A part that is loaded by `load`, which runs on the conversion's thread pool. It may be called more than once,
    /// and must return the same data each time.
    pub fn new(
        source: impl Into<String>,
        size: MeshSize,
        load: impl Fn() -> Result<LoadedPart, PartError> + Send + Sync + 'static,
    ) -> Self {
        let (source, loader) = (source.into(), Box::new(load));
        Self { source, size, image_uses: Vec::new(), members: Vec::new(), may_flip: false, is_generated: false, loader }
    }

    /// Lets the conversion turn faces that are wound the other way from their neighbours.
    pub fn with_any_winding(self) -> Self {
        Self { may_flip: true, ..self }
    }

    /// Declares the materials that loading may give. Only the images of declared materials are converted.
    pub fn with_images_of<'a>(mut self, materials: impl IntoIterator<Item = &'a SourceMaterial>) -> Self {
        self.image_uses.extend(materials.into_iter().flat_map(ImageUse::of));
        self
    }

    /// The images of its declared materials. One that is used several times comes as often.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.image_uses.iter().map(|image_use| &image_use.image)
    }

    /// Loads the geometry, checks its indices, repairs damaged numbers, and drops the vertices that no triangle uses. A
    /// mesh loses the textures whose UV set it lacks, and UDIM materials are split by tile.
    pub fn load(&self) -> Result<LoadedPart, PartError> {
        let mut loaded = (self.loader)()?;
        loaded.check_and_trim()?;
        loaded.repairs.set_source(&self.source);
        let has_uv_set = [&loaded.mesh.uvs, &loaded.mesh.second_uvs].map(|uvs| !uvs.is_empty());
        for material in &mut loaded.materials {
            material.textures.retain(|_, binding| has_uv_set.get(usize::from(binding.sampling.uv_set)) == Some(&true));
        }
        if has_uv_set[0] {
            udim::split_materials(&mut loaded.mesh, &mut loaded.materials)?;
        }
        Ok(loaded)
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part").field("source", &self.source).field("size", &self.size).finish_non_exhaustive()
    }
}

impl Model {
    /// A model with one procedural part. `triangles` estimates the size of the mesh that `generate` returns, and
    /// `materials` has one entry for each slot. For materials with textures, use [`textured`](Self::textured).
    pub fn generated(
        name: impl Into<String>,
        triangles: u64,
        materials: Vec<Material>,
        placements: Vec<Placement>,
        generate: impl Fn() -> Mesh + Send + Sync + 'static,
    ) -> Self {
        let materials = materials.into_iter().map(|material| material.map_textures(|_, _| None)).collect();
        Self::textured(name, triangles, materials, placements, generate)
    }

    /// As [`generated`](Self::generated), with materials that may have images, such as [`Image::generated`] makes.
    pub fn textured(
        name: impl Into<String>,
        triangles: u64,
        materials: Vec<SourceMaterial>,
        placements: Vec<Placement>,
        generate: impl Fn() -> Mesh + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        let declared = materials.clone();
        let load = move || Ok(LoadedPart { mesh: generate(), materials: materials.clone(), ..LoadedPart::default() });
        let part = Part::new(&name, MeshSize { triangles, vertices: triangles / 2 }, load).with_images_of(&declared);
        Self { name, parts: vec![Part { is_generated: true, ..part }], placements }
    }
}

impl ConversionPlan {
    /// Adds another plan's scene to this one. If both have a camera or a sun, this one's is kept.
    pub fn extend(&mut self, other: ConversionPlan) {
        self.models.extend(other.models);
        self.camera = self.camera.or(other.camera);
        self.sun = self.sun.or(other.sun);
        self.notes.extend(other.notes);
        self.failures.extend(other.failures);
        self.shared_bytes += other.shared_bytes;
    }
}

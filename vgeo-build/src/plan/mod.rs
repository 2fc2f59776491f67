//! What a conversion is asked to do. A plan is small: it knows how large each geometry is and how to get it, but
//! holds none of them.

mod bounds;
mod failure;
mod loaded;
mod materials;
mod merge;

use std::fmt;

use glam::DAffine3;
use vgeo_format::{Camera, Material};

pub(crate) use self::{bounds::Bounds, materials::MaterialTable};
pub use self::{
    failure::Failure,
    loaded::{LoadedPart, MeshSize},
};
use crate::Mesh;

/// A scene to convert, from importers or from a generator.
#[derive(Default, Debug)]
pub struct ConversionPlan {
    /// The things to build.
    pub models: Vec<Model>,
    /// The authored view.
    pub camera: Option<Camera>,
    /// The direction toward the sun.
    pub sun: Option<[f64; 3]>,
    /// What is left out on purpose, such as lines and skins.
    pub notes: Vec<String>,
    /// What could not be planned. It goes into the report, and the rest is converted.
    pub failures: Vec<Failure>,
    /// Memory that the loaders may hold between them throughout, in bytes.
    pub shared_bytes: u64,
}

/// Parts that are placed together and share one grid and origin, as the primitives of a glTF mesh do.
#[derive(Default, Debug)]
pub struct Model {
    /// The mesh's name, in the manifest and in its containers' file names.
    pub name: String,
    /// Each becomes one container.
    pub parts: Vec<Part>,
    /// Each makes one instance of every part.
    pub placements: Vec<Placement>,
}

/// One place where a model stands.
#[derive(Clone, PartialEq, Debug)]
pub struct Placement {
    /// The name of the node that places it.
    pub node: String,
    /// Any affine transform.
    pub world_from_object: DAffine3,
}

/// Why a part could not be loaded.
pub type PartError = Box<dyn std::error::Error + Send + Sync>;

/// One geometry, not yet in memory.
pub struct Part {
    /// Where it comes from, for messages.
    pub source: String,
    /// An estimate, which orders the work and reserves its memory.
    pub size: MeshSize,
    loader: Box<dyn Fn() -> Result<LoadedPart, PartError> + Send + Sync>,
}

impl Part {
    /// A part that `load` gives. It is called on the conversion's thread pool, perhaps more than once, and must give
    /// the same each time.
    pub fn new(
        source: impl Into<String>,
        size: MeshSize,
        load: impl Fn() -> Result<LoadedPart, PartError> + Send + Sync + 'static,
    ) -> Self {
        Self { source: source.into(), size, loader: Box::new(load) }
    }

    /// Loads the geometry, checks its indices and numbers, and drops the vertices that no triangle uses.
    pub fn load(&self) -> Result<LoadedPart, PartError> {
        let mut loaded = (self.loader)()?;
        loaded.check_and_trim()?;
        Ok(loaded)
    }
}

impl fmt::Debug for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Part").field("source", &self.source).field("size", &self.size).finish_non_exhaustive()
    }
}

impl Model {
    /// A model of one part, which `generate` makes with about that many triangles, and a material for each slot.
    pub fn generated(
        name: impl Into<String>,
        triangles: u64,
        materials: Vec<Material>,
        placements: Vec<Placement>,
        generate: impl Fn() -> Mesh + Send + Sync + 'static,
    ) -> Self {
        let name = name.into();
        let load = move || Ok(LoadedPart { mesh: generate(), materials: materials.clone(), ..LoadedPart::default() });
        let part = Part::new(&name, MeshSize { triangles, vertices: triangles / 2 }, load);
        Self { name, parts: vec![part], placements }
    }
}

impl ConversionPlan {
    /// Adds another plan's scene to this one. The first camera and the first sun stay.
    pub fn extend(&mut self, other: ConversionPlan) {
        self.models.extend(other.models);
        self.camera = self.camera.or(other.camera);
        self.sun = self.sun.or(other.sun);
        self.notes.extend(other.notes);
        self.failures.extend(other.failures);
        self.shared_bytes += other.shared_bytes;
    }
}

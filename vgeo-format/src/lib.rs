//! The vgeo container format and scene manifest, and the byte sources that they stream from. It needs no GPU or C++.
//!
//! A container holds one mesh as a DAG of clusters. Its [`Head`] is enough to draw it coarsely; [`Container`] reads
//! all of it and selects cuts on the CPU.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let container = vgeo_format::Container::parse(std::fs::read("statue.vgeo")?.into())?;
//! container.verify()?;
//! let cut = container.cut_within(0.001)?;
//! println!("{} triangles are within a millimetre", cut.iter().map(|cluster| cluster.triangles.len()).sum::<usize>());
//! # Ok(()) }
//! ```

mod bom;
mod codec;
mod container;
mod content_id;
mod error;
pub mod gpu;
mod head;
mod hierarchy;
mod location;
pub mod manifest;
mod material;
mod model;
mod page;
mod ply;
mod scene;
pub mod source;
mod stretch;
pub mod texture;
mod verify;
mod wire;
mod writer;

pub use bom::without_bom;
pub use codec::{EncodedGroup, GroupEncoder};
pub use container::{ClusterId, Container};
pub use content_id::ContentId;
pub use error::FormatError;
pub use gpu::Cluster;
pub use head::{Head, Level, MAGIC, MAX_PAGES};
pub use hierarchy::{Extent, GroupRecord, MAX_BLOCK_BYTES, PageRecord, PieceRecord};
pub use location::{Location, LocationError, Url};
pub use manifest::{Camera, Geometry, Heads, HeadsFile, Instance, Manifest, ManifestError, Member, Texture};
pub use material::{
    AlphaMode, Filter, Material, MaterialOf, Sampling, SpecularGlossiness, TextureBinding, TextureRole, Wrap,
};
pub use model::*;
pub use page::PageDecoder;
pub use ply::PlyExport;
pub use scene::{ContainerSource, Opened, Scene, SceneChoice, SceneError, SceneIndex, SceneLoader};
pub use stretch::largest_stretch;
pub use writer::{DEFAULT_PAGE_BYTES, DagGroup, write_container};

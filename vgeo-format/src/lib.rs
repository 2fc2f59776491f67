//! The vgeo container format.

mod content_id;
mod location;
pub mod manifest;
mod model;
pub mod source;

pub use content_id::ContentId;
pub use location::{Location, LocationError, Url};
pub use manifest::{AlphaMode, Camera, Geometry, Heads, HeadsFile, Instance, Manifest, ManifestError, Material};
pub use model::*;

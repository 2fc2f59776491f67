//! The vgeo container format.

mod content_id;
mod model;
pub mod source;

pub use content_id::ContentId;
pub use model::*;

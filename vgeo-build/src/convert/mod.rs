//! From a [`Plan`] to a folder of containers with a scene.

mod loaded;
mod materials;
mod merge;
mod plan;

pub use loaded::Loaded;
pub use plan::{Failure, LoadError, Model, Part, Placement, Plan, Size};

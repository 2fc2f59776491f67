//! Builds vgeo containers from meshes.
//!
//! ```
//! let built = vgeo_build::build(vgeo_build::samples::torus(64, 32), &Default::default())?;
//! assert_eq!(built.report.levels[0].triangles, 4096);
//! # Ok::<(), vgeo_build::BuildError>(())
//! ```

pub mod accuracy;
mod build;
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "import")]
pub mod convert;
mod dag;
mod error;
mod hash;
#[cfg(feature = "import")]
pub mod import;
mod mesh;
pub mod samples;
mod source;
mod split;
pub mod texture;
pub mod town;
mod union_find;

pub use build::{BuildOptions, BuildReport, Built, LevelReport, build, build_with_progress, estimate_build_memory};
pub use error::BuildError;
pub use mesh::Mesh;
pub use source::grid::{default_precision, finest_precision};

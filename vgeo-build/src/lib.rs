//! Builds vgeo containers from meshes.
//!
//! ```
//! let built = vgeo_build::build(vgeo_build::samples::torus(64, 32), &Default::default())?;
//! assert_eq!(built.report.levels[0].triangles, 4096);
//! # Ok::<(), vgeo_build::BuildError>(())
//! ```

pub mod accuracy;
#[cfg(feature = "import")]
pub mod atomic_file;
mod box_tree;
mod build;
#[cfg(feature = "import")]
pub mod convert;
mod dag;
#[cfg(feature = "import")]
mod decode;
mod error;
mod hash;
mod hints;
#[cfg(feature = "import")]
pub mod import;
mod mesh;
mod options;
#[cfg(feature = "import")]
pub mod plan;
mod report;
pub mod samples;
mod split;
mod srgb;
pub mod texture;
pub mod town;
mod union_find;
mod up;

pub use build::{Built, build, build_with_progress, estimate_build_memory};
pub use error::BuildError;
pub use mesh::Mesh;
pub use mesh::grid::{default_precision, finest_precision};
pub use options::BuildOptions;
pub use report::{BuildReport, LevelReport};
pub use up::Up;

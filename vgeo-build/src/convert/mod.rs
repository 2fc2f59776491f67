//! From a [`ConversionPlan`](crate::plan::ConversionPlan) to a folder of containers and textures, with a
//! report and a scene.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use vgeo_build::{convert, import};
//!
//! let plan = import::import(&["statue.glb"], false);
//! let converted = convert::convert(plan, "statue".as_ref(), &Default::default(), |progress| {
//!     eprintln!("{} of {} triangles", progress.triangles_done, progress.triangles);
//! })?;
//! println!("{} geometries failed", converted.report.failures.len());
//! # Ok(()) }
//! ```

mod camera;
mod error;
mod exclusion;
mod folder;
mod job;
mod joining;
mod journal;
mod options;
mod pipeline;
mod progress;
mod regions;
mod report;
mod rounding;
mod scene;
mod scene_options;
mod scene_textures;
mod schedule;
mod shared_grid;
mod textures;

pub use error::ConvertError;
pub use options::{ConvertOptions, Lighting, Shard, default_memory};
pub use pipeline::{Converted, convert};
pub use progress::Progress;
pub use report::{GeometryReport, InstanceReport, MemberReport, Report, TextureReport};
pub use scene::{SceneSummary, write_scene};
pub use scene_options::{Exclusion, SceneOptions};
pub use vgeo_format::largest_stretch;

pub use crate::{
    Up,
    plan::{Failure, Model, Part, Placement},
};

/// The former name of [`ConversionPlan`](crate::plan::ConversionPlan).
#[deprecated = "use `vgeo_build::plan::ConversionPlan`"]
pub type Plan = crate::plan::ConversionPlan;

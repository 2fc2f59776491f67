//! From a mesh to a container.

use serde::{Deserialize, Serialize};
use vgeo_format::{DEFAULT_PAGE_BYTES, write_container};
use web_time::Instant;

use crate::dag::Dag;
use crate::source::Source;
use crate::{BuildError, Mesh};

/// How to build a container. Distances are in the mesh's units.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct BuildOptions {
    /// The size at which a page is full.
    pub page_bytes: u32,
    /// The farthest that a vertex may move; by default, [`default_precision`](crate::default_precision).
    pub precision: Option<f64>,
    /// Vertices on open borders that are this close become one; by default, 1/32 of the precision. Welding moves a
    /// vertex up to twice this far. Below 0.45 of the precision that is part of it; above, it comes on top.
    pub weld: Option<f64>,
}

impl Default for BuildOptions {
    fn default() -> Self {
        Self { page_bytes: DEFAULT_PAGE_BYTES, precision: None, weld: None }
    }
}

/// A container, and how it came out.
#[derive(Clone, Debug)]
pub struct Built {
    /// The whole container.
    pub bytes: Vec<u8>,
    /// Counts, tolerances and times.
    pub report: BuildReport,
}

/// What [`build`] did.
#[derive(Clone, PartialEq, Default, Debug, Serialize, Deserialize)]
pub struct BuildReport {
    /// Triangles as given, degenerate ones included.
    pub source_triangles: u64,
    /// The precision in use.
    pub precision: f64,
    /// The weld distance in use.
    pub weld: f64,
    /// The levels, finest first; the last is the root.
    pub levels: Vec<LevelReport>,
    /// The container's length.
    pub bytes: u64,
    /// Wall time of the whole build.
    pub seconds: f64,
    /// The part of the work that was encoding and writing, summed over threads.
    pub encode_seconds: f64,
}

/// One level of a DAG.
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize, Deserialize)]
pub struct LevelReport {
    /// How many groups it has.
    pub groups: u64,
    /// How many clusters.
    pub clusters: u64,
    /// How many triangles.
    pub triangles: u64,
    /// The largest error of its clusters; 0 for the finest level.
    pub error: f32,
}

/// Builds a container on the current rayon pool. The bytes are the same at any thread count.
pub fn build(mesh: Mesh, options: &BuildOptions) -> Result<Built, BuildError> {
    build_with_progress(mesh, options, &|_| ())
}

/// [`build`], telling `on_progress` from any thread how many more triangles' worth of the work is done. The amounts add
/// up to about the mesh's triangles.
pub fn build_with_progress(
    mesh: Mesh,
    options: &BuildOptions,
    on_progress: &(dyn Fn(u64) + Sync),
) -> Result<Built, BuildError> {
    let start = Instant::now();
    let source_triangles = mesh.triangles.len() as u64;
    let source = Source::new(mesh, options)?;
    let (layout, tolerances) = (source.layout(), source.tolerances);
    // All levels together have twice the source's triangles.
    let dag = Dag::build(source, &|triangles| on_progress(triangles as u64 / 2))?;
    let writing = Instant::now();
    let bytes = write_container(&layout, source_triangles, dag.groups, options.page_bytes)?;
    let report = BuildReport {
        source_triangles,
        precision: tolerances.precision,
        weld: tolerances.weld,
        levels: dag.levels,
        bytes: bytes.len() as u64,
        seconds: start.elapsed().as_secs_f64(),
        encode_seconds: (dag.encoding + writing.elapsed()).as_secs_f64(),
    };
    Ok(Built { bytes, report })
}

/// A bound on the bytes that [`build`] holds at once for a mesh of this size, the mesh itself included.
pub fn estimate_build_memory(triangles: u64, vertices: u64) -> u64 {
    triangles.saturating_mul(72).saturating_add(vertices.saturating_mul(64)).saturating_add(4 << 20)
}

//! Builds a container from a mesh: prepare the mesh, build the DAG, and write it.

use vgeo_format::write_container;
use web_time::Instant;

use crate::dag::Dag;
use crate::hints::MaterialHints;
use crate::mesh::prepared::PreparedMesh;
use crate::{BuildError, BuildOptions, BuildReport, Mesh};

/// A container and its build report.
#[derive(Clone, Debug)]
pub struct Built {
    /// The whole container.
    pub bytes: Vec<u8>,
    /// Counts, tolerances and times.
    pub report: BuildReport,
}

/// Builds a container on the current rayon pool. The bytes are the same at any thread count.
pub fn build(mesh: Mesh, options: &BuildOptions) -> Result<Built, BuildError> {
    build_with_progress(mesh, options, &|_| ())
}

/// [`build`], with progress. `on_progress` is called from any thread with the work done since the last call, measured
/// in triangles. The amounts add up to about the mesh's triangle count.
pub fn build_with_progress(
    mesh: Mesh,
    options: &BuildOptions,
    on_progress: &(dyn Fn(u64) + Sync),
) -> Result<Built, BuildError> {
    build_with_hints(mesh, options, MaterialHints::default(), on_progress)
}

pub(crate) fn build_with_hints(
    mesh: Mesh,
    options: &BuildOptions,
    hints: MaterialHints,
    on_progress: &(dyn Fn(u64) + Sync),
) -> Result<Built, BuildError> {
    let start = Instant::now();
    let source_triangles = mesh.triangles.len() as u64;
    let source = PreparedMesh::new(mesh, options, hints.image_sides)?;
    let (layout, tolerances) = (source.layout(), source.tolerances);
    // All levels together have twice the source's triangles.
    let dag = Dag::build(source, hints.opacity, &|triangles| on_progress(triangles as u64 / 2))?;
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

/// An upper bound on the peak memory of [`build`] for a mesh of this size, in bytes, including the mesh itself.
pub fn estimate_build_memory(triangles: u64, vertices: u64) -> u64 {
    triangles.saturating_mul(72).saturating_add(vertices.saturating_mul(64)).saturating_add(4 << 20)
}

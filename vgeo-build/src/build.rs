//! Builds a container from a mesh: prepare the mesh, build the DAG, and write it.

use vgeo_format::{GridBox, write_container};
use web_time::Instant;

use crate::dag::Dag;
use crate::hints::BuildHints;
use crate::mesh::prepared::{PreparedMesh, stitches::ALWAYS_STITCHED_EDGES};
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
    build_with_hints(mesh, options, BuildHints::default(), on_progress)
}

pub(crate) fn build_with_hints(
    mesh: Mesh,
    options: &BuildOptions,
    hints: BuildHints,
    on_progress: &(dyn Fn(u64) + Sync),
) -> Result<Built, BuildError> {
    let start = Instant::now();
    let source_triangles = mesh.triangles.len() as u64;
    let source = PreparedMesh::new(mesh, options, &hints)?;
    let (layout, tolerances, flipped_triangles) = (source.layout(), source.tolerances, source.flipped);
    // All levels together have twice the source's triangles.
    let dag = Dag::build(source, &hints, &|triangles| on_progress(triangles as u64 / 2))?;
    let finest = dag.groups.iter().take_while(|group| group.level == 0);
    let bounds = finest.fold(GridBox::EMPTY, |all, group| all.union(group.encoded.bounds()));
    let writing = Instant::now();
    let bytes = write_container(&layout, source_triangles, dag.groups, options.page_bytes)?;
    let report = BuildReport {
        source_triangles,
        flipped_triangles,
        bounds: Some([bounds.min, bounds.max].map(|corner| layout.position(corner.into()).into())),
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
    let for_stitching = vertices.min(ALWAYS_STITCHED_EDGES as u64) * 128;
    triangles.saturating_mul(72).saturating_add(vertices.saturating_mul(64)).saturating_add(for_stitching + (4 << 20))
}

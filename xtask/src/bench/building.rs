//! Compares the builder with meshopt's `clod_build`: speed, triangles at equal measured error, and bytes.
//!
//! Times on one thread are wall times of work that never waits, so they stand for CPU time on a quiet machine.

use std::{
    io::{BufWriter, Write},
    path::Path,
    time::Instant,
};

use anyhow::ensure;
use meshopt::{ClodMesh, VertexDataAdapter};
use rayon::ThreadPoolBuilder;
use vgeo_build::{
    Mesh,
    accuracy::{Bvh, Triangle, cut_triangles, mesh_triangles},
    build,
    convert::convert,
    import::import,
    samples,
};
use vgeo_render::{format::Container, glam::Vec3};

use crate::{
    Options,
    table::{Table, median},
};

const ROUNDS: usize = 3;
const NORMAL_WEIGHT: f32 = 0.5;
const LARGE_TRIANGLES: u64 = 32_000_000;
/// Points at which a cut's distance from the source is measured.
const SAMPLES: usize = 20_000;

/// One thread on meshes of about a million triangles.
pub fn run(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    let one_thread = ThreadPoolBuilder::new().num_threads(1).build()?;
    for (name, mesh) in options.meshes()? {
        let (mut theirs, mut dags, mut wholes) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            theirs.push(Peer::build(&mesh, false)?.seconds);
            let report = one_thread.install(|| build(mesh.clone(), &Default::default()))?.report;
            dags.push(report.seconds - report.encode_seconds);
            wholes.push(one_thread.install(|| time_conversion(&mesh))?);
        }
        let [theirs, dag, whole] = [theirs, dags, wholes].map(median);
        let rate = |seconds: f64| mesh.triangles.len() as f64 / seconds / 1e3;
        table.row(
            format_args!("DAG on one thread, {name}"),
            format_args!("{:.0}k triangles a second; clod_build {:.0}k; {:.2}×", rate(dag), rate(theirs), theirs / dag),
        );
        table.row(
            format_args!("whole conversion on one thread, {name}"),
            format_args!("{whole:.2} s; clod_build's DAG alone {theirs:.2} s"),
        );
        let container = report_size(table, name, &mesh)?;
        table.row(format_args!("triangles at equal measured error, {name}"), compare_cuts(&mesh, &container)?);
    }
    report_size(table, "rock with UVs", &samples::rock_with_uvs(samples::ROCK_TRIANGLES, 1)).map(drop)
}

/// All threads on one large mesh.
pub fn large(table: &mut Table) -> anyhow::Result<()> {
    let mesh = samples::rock(LARGE_TRIANGLES, 1);
    let (ours, threads) = (time_conversion(&mesh)?, rayon::current_num_threads());
    let theirs = Peer::build(&mesh, false)?.seconds;
    table.row(
        format_args!("whole conversion of a 32M rock on {threads} threads"),
        format_args!("{ours:.1} s; clod_build's DAG alone {theirs:.1} s; {:.1}×", theirs / ours),
    );
    Ok(())
}

fn report_size(table: &mut Table, name: &str, mesh: &Mesh) -> anyhow::Result<Container> {
    let container = Container::parse(build(mesh.clone(), &Default::default())?.bytes.into())?;
    let [disk, vram] = [container.head().container_bytes, container.vram_bytes()]
        .map(|bytes| bytes as f64 / mesh.triangles.len() as f64);
    table.row(format_args!("bytes a source triangle, {name}"), format_args!("{disk:.2} on disk; {vram:.2} in VRAM"));
    Ok(container)
}

/// Seconds from a binary PLY file to a folder with a scene.
fn time_conversion(mesh: &Mesh) -> anyhow::Result<f64> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("mesh.ply");
    write_ply(mesh, &file)?;
    let start = Instant::now();
    let converted = convert(import(&[&file], false), &folder.path().join("out"), &Default::default(), |_| ())?;
    ensure!(converted.report.failures.is_empty(), "the mesh did not convert: {}", converted.report.failures[0]);
    Ok(start.elapsed().as_secs_f64())
}

/// Indexed and in single precision, as scanners save it.
fn write_ply(mesh: &Mesh, path: &Path) -> anyhow::Result<()> {
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    writeln!(file, "ply\nformat binary_little_endian 1.0\nelement vertex {}", mesh.positions.len())?;
    writeln!(file, "property float x\nproperty float y\nproperty float z\nelement face {}", mesh.triangles.len())?;
    writeln!(file, "property list uchar uint vertex_indices\nend_header")?;
    mesh.positions.as_flattened().iter().try_for_each(|value| file.write_all(&value.to_le_bytes()))?;
    for triangle in &mesh.triangles {
        file.write_all(&[3])?;
        file.write_all(triangle.map(u32::to_le_bytes).as_flattened())?;
    }
    Ok(file.into_inner()?.sync_all()?)
}

/// The ratio of our triangle count to `clod_build`'s, in cuts with the same 99th percentile of distance from the
/// source.
fn compare_cuts(mesh: &Mesh, container: &Container) -> anyhow::Result<String> {
    let (source, head) = (Bvh::new(&mesh_triangles(mesh)), container.head());
    // Triangle count against distance is nearly a straight line on a log-log plot, so interpolate there.
    let measure =
        |cut: &[Triangle]| [source.distances_from(cut, SAMPLES).percentile(0.99).ln(), (cut.len() as f64).ln()];
    let mut ours = Vec::new();
    for level in &head.levels[1..] {
        ours.push(measure(&cut_triangles(&head.layout, &container.cut_within(level.error)?)));
    }
    let peer = Peer::build(mesh, true)?;
    let ratio = |error: f32| {
        let [distance, triangles] = measure(&peer.cut(mesh, error));
        let &[a, b] = ours.array_windows().find(|[a, b]| (a[0]..b[0]).contains(&distance))?;
        Some((a[1] + (b[1] - a[1]) * (distance - a[0]) / (b[0] - a[0]) - triangles).exp())
    };
    let ratios: Vec<f64> = head.levels[1..].iter().take(10).filter_map(|level| ratio(level.error)).collect();
    let worst = ratios.iter().copied().fold(f64::NAN, f64::max);
    Ok(format!(
        "{:.2} of clod_build's, the median of {} cuts; at worst {worst:.2}",
        median(ratios.clone()),
        ratios.len()
    ))
}

/// What `clod_build` made, with its defaults.
struct Peer {
    /// The time of `clod_build` alone: its normals are computed beforehand, and nothing is encoded.
    seconds: f64,
    /// Each cluster's triangles, and the errors for which a cut holds it.
    clusters: Vec<(Vec<[u32; 3]>, std::ops::Range<f32>)>,
}

impl Peer {
    fn build(mesh: &Mesh, keep_clusters: bool) -> anyhow::Result<Self> {
        let mut normals = vec![Vec3::ZERO; mesh.positions.len()];
        for triangle in &mesh.triangles {
            let [a, b, c] = triangle.map(|vertex| Vec3::from(mesh.positions[vertex as usize]));
            triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
        }
        normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        let positions = VertexDataAdapter::new(bytemuck::cast_slice(&mesh.positions), size_of::<[f32; 3]>(), 0)?;
        let input = ClodMesh {
            vertex_attributes: bytemuck::cast_slice(&normals),
            vertex_attributes_stride: size_of::<Vec3>(),
            attribute_weights: &[NORMAL_WEIGHT; 3],
            ..ClodMesh::new(mesh.triangles.as_flattened(), &positions)
        };
        let (start, mut errors, mut clusters) = (Instant::now(), Vec::new(), Vec::new());
        meshopt::clod_build(meshopt::clod_default_config(128), &input, |group, members| {
            for cluster in members.iter().filter(|_| keep_clusters) {
                let own_error = usize::try_from(cluster.refined).map_or(0.0, |finer| errors[finer]);
                clusters.push((cluster.indices.as_chunks().0.to_vec(), own_error..group.simplified.error));
            }
            errors.push(group.simplified.error);
            errors.len() as i32 - 1
        });
        Ok(Self { seconds: start.elapsed().as_secs_f64(), clusters })
    }

    fn cut(&self, mesh: &Mesh, error: f32) -> Vec<Triangle> {
        let held = self.clusters.iter().filter(|cluster| cluster.1.contains(&error)).flat_map(|cluster| &cluster.0);
        held.map(|triangle| triangle.map(|vertex| Vec3::from(mesh.positions[vertex as usize]).as_dvec3())).collect()
    }
}

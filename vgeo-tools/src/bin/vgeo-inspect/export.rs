//! Exports a scene's surface as one PLY file.

use std::path::Path;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use vgeo_build::convert::{default_memory, largest_stretch};
use vgeo_cli::output;
use vgeo_format::{Cluster, Container, Head, Manifest, PlyExport, Scene};

use crate::read;

/// Memory for each exported triangle: its indices, and half a vertex.
const TRIANGLE_BYTES: u64 = 24;

/// Writes each instance's coarsest cut whose error is within `error` in world units, and returns the triangle count.
pub fn export(scene: &Scene, heads: &[Head], error: f64, path: &Path) -> anyhow::Result<u64> {
    let within = |instance: &vgeo_format::Instance| match error {
        0.0 => 0.0,
        _ => (error / largest_stretch(&instance.world_from_object())).min(1e29) as f32,
    };
    // A lower bound: a cut has at least as many triangles as the finest level that is too coarse, or else as the root.
    let least_triangles = scene.manifest.instances.iter().map(|instance| {
        let levels = &heads[instance.geometry as usize].levels;
        let too_coarse = levels.iter().find(|level| error == 0.0 || level.error > within(instance));
        too_coarse.or(levels.last()).map_or(0, |level| level.triangles)
    });
    let needed = least_triangles.fold(0, u64::saturating_add).saturating_mul(TRIANGLE_BYTES);
    ensure!(
        needed <= default_memory(),
        "{}: the export would take about {} of memory; give a larger --error",
        path.display(),
        ByteSize(needed)
    );

    let mut instances: Vec<_> = scene.manifest.instances.iter().collect();
    instances.sort_by_key(|instance| instance.geometry);
    let mut ply = PlyExport::default();
    for instances in instances.chunk_by(|a, b| a.geometry == b.geometry) {
        let source = &scene.containers[instances[0].geometry as usize];
        let container: Container = read::whole(source)?;
        for alike in instances.chunk_by(|a, b| within(a) == within(b)) {
            let mut cut: Vec<Cluster> = container.cut_within(within(alike[0])).with_context(|| read::name(source))?;
            cut.iter_mut().for_each(|cluster| remove_hidden(cluster, &scene.manifest, alike[0].geometry));
            alike.iter().for_each(|instance| ply.add(&container.head().layout, &cut, instance.world_from_object()));
        }
    }
    output::write(path, |out| ply.write(out))?;
    Ok(ply.triangles.len() as u64)
}

/// Removes the triangles of the slots that the scene hides.
fn remove_hidden(Cluster { vertices, triangles, .. }: &mut Cluster, manifest: &Manifest, geometry: u32) {
    let materials = &manifest.geometries[geometry as usize].materials;
    triangles.retain(|corners| {
        let slot = corners.iter().map(|&corner| vertices[usize::from(corner)].slot).fold(u16::MAX, u16::min);
        materials.get(usize::from(slot)).is_none_or(|&material| !manifest.materials[material as usize].is_hidden())
    });
}

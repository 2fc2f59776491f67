//! Converts a workload into a folder, and times that.

use std::{path::Path, time::Instant};

use anyhow::ensure;
use vgeo_build::{
    BuildOptions,
    convert::{ConvertOptions, convert},
    plan::ConversionPlan,
};
use vgeo_render::format::{Location, Scene, source::Storage};

use crate::table::{Table, megabytes, process_bytes};

const MEMORY_BYTES: u64 = 8 << 30;

/// Converts the plan, adds a row of this name, and opens the scene.
pub fn measure(
    table: &mut Table,
    name: &str,
    plan: ConversionPlan,
    folder: &Path,
    build: BuildOptions,
) -> anyhow::Result<Scene> {
    let start = Instant::now();
    let options =
        ConvertOptions { memory: MEMORY_BYTES.min(vgeo_build::convert::default_memory()), build, ..Default::default() };
    vgeo_tools::allocator::keep_within(options.memory);
    let mut peak_bytes = 0;
    let converted = convert(plan, folder, &options, |_| peak_bytes = peak_bytes.max(process_bytes()))?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(converted.report.failures.is_empty(), "{name} failed: {}", converted.report.failures[0]);
    let scene = open(folder)?;
    let bytes = scene.manifest.geometries.iter().map(|geometry| geometry.length).sum();
    let texture_bytes = scene.manifest.textures.iter().map(|texture| texture.length).sum();
    let measured = format!(
        "{seconds:.1} s on {} threads; {} of geometry and {} of textures written; peak memory {}",
        rayon::current_num_threads(),
        megabytes(bytes),
        megabytes(texture_bytes),
        megabytes(peak_bytes)
    );
    table.row(name, measured);
    Ok(scene)
}

/// The scene in a folder.
pub fn open(folder: &Path) -> anyhow::Result<Scene> {
    Ok(Scene::open_blocking(&Storage::default(), &Location::Path(folder.to_owned()))?)
}

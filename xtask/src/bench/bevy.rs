//! Runs the harness of `peers/bevy` on the same rock and fields, and measures its pictures as ours are measured.

use std::{fs::File, path::Path, process::Command};

use anyhow::{Context, ensure};
use vgeo_render::{
    format::{Container, PlyExport, Scene},
    glam::{DAffine3, UVec2, dvec3},
};

use crate::{
    accuracy::{self, Sample},
    field_scene::{self, SPACING},
    table::Table,
};

/// The GPU idles while Bevy converts the mesh, and needs a while to raise its clocks again.
const WARM_UP_FRAMES: &str = "200";

/// `one` is the scene of a single rock.
pub fn run(table: &mut Table, program: &Path, one: &Scene, workloads: &[(u32, UVec2)]) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let (container, mesh) =
        (Container::parse(one.containers[0].source.read_all_blocking()?)?, scratch.path().join("rock.ply"));
    let mut export = PlyExport::default();
    export.add(&container.head().layout, &container.cut_within(0.0)?, DAffine3::IDENTITY);
    export.write(File::create(&mesh)?)?;

    let fields = workloads.iter().map(|(count, size)| format!("{count}:{}x{}", size.x, size.y));
    let output = Command::new(program)
        .args(["--warm-up", WARM_UP_FRAMES, "--out"])
        .arg(scratch.path())
        .arg(&mesh)
        .args(fields)
        .output();
    let output = output.with_context(|| program.display().to_string())?;
    ensure!(output.status.success(), "{}: {}", program.display(), String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout)?;
    for (&(count, size), line) in workloads.iter().zip(printed.lines().filter(|line| line.starts_with("field "))) {
        let figures: Vec<&str> = line.split_whitespace().skip(2).collect();
        table.row(format_args!("Bevy, field of {count} rocks, {}×{}", size.x, size.y), figures.join(" "));
        let depth = std::fs::read(scratch.path().join(format!("bevy-{count}-{}x{}.pfm", size.x, size.y)))?;
        let distances = accuracy::of_samples(
            &field_scene::field(one, count),
            &field_scene::view(size, 0),
            &samples(&depth, count, size)?,
        )?;
        table.row("· distance from the source", distances);
    }
    Ok(())
}

/// Unprojects sample pixels of a little-endian PFM, whose rows run from the bottom. Each point is assigned to the rock
/// whose cell it is in.
fn samples(pfm: &[u8], count: u32, size: UVec2) -> anyhow::Result<Vec<Sample>> {
    let start = pfm.len().checked_sub(4 * size.element_product() as usize).context("the depth picture is cut short")?;
    let (depths, view): (Vec<f32>, _) = (bytemuck::pod_collect_to_vec(&pfm[start..]), field_scene::view(size, 0));
    let sample = |pixel: UVec2| {
        let depth = f64::from(depths[((size.y - 1 - pixel.y) * size.x + pixel.x) as usize]);
        let position = view.eye + depth * view.ray(pixel.as_dvec2() + 0.5).1;
        let cell = (position / SPACING).round();
        let instance = (cell.dot(dvec3(1.0, 0.0, field_scene::side(count).into())) as usize).min(count as usize - 1);
        (depth > 0.0).then_some(Sample { instance, position })
    };
    Ok(accuracy::sample_pixels(size).filter_map(sample).collect())
}

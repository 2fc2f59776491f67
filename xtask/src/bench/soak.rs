//! A long flight through the town on small budgets, while its geometries are removed and added again.

use std::path::Path;

use anyhow::ensure;
use vgeo_render::{Budgets, Culling, View, glam::uvec2};

use crate::{
    rig::Rig,
    streaming::{flight_view, holes},
    table::{Table, megabytes, process_bytes},
    town,
};

/// Twenty minutes at 60 Hz, drawn as fast as they go.
const FRAMES: u32 = 72_000;
const READINGS: u32 = 6;
/// This often, the missing geometries come back and others go.
const CHURN_FRAMES: u32 = 50;
const CHURNED_GEOMETRIES: usize = 40;
/// Reading a frame back stalls, so only one in this many is searched for holes.
const CHECKED_FRAMES: u32 = 97;

pub fn run(table: &mut Table, folder: &Path) -> anyhow::Result<()> {
    let (mut rig, scene) = (Rig::new(table)?, town::open(folder)?);
    let budgets = rig.runtime.scene_mut().set_budgets(Budgets { ram_bytes: 32 << 20, vram_bytes: 48 << 20 })?;
    let mut placed = rig.runtime.scene_mut().add_scene(&scene)?.geometries;
    rig.settle(&flight_view(0))?;
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut absent, mut readings, mut hole_pixels) = (Vec::new(), Vec::new(), 0);
    // The ground stays, since holes are looked for in it.
    let is_small = |index: &usize| {
        scene.manifest.geometries[*index].bounds[1][0] - scene.manifest.geometries[*index].bounds[0][0] < 1.5
    };
    let mut churnable: Vec<usize> = (0..placed.len()).filter(is_small).collect();
    for frame in 1..=FRAMES {
        if frame % CHURN_FRAMES == 0 {
            for index in absent.drain(..) {
                placed[index] = restore(&mut rig, &scene, index)?;
            }
            rng.shuffle(&mut churnable);
            for &index in churnable.iter().take(CHURNED_GEOMETRIES) {
                rig.runtime.scene_mut().remove_geometry(placed[index])?;
                absent.push(index);
            }
        }
        let view = flight_view(frame);
        rig.frame(&view)?;
        let stats = rig.runtime.scene().residency().stats();
        ensure!(
            stats.ram_bytes <= budgets.ram_bytes && stats.vram_bytes <= budgets.vram_bytes,
            "a budget was exceeded: {stats:?}"
        );
        if frame % CHECKED_FRAMES == 0 {
            hole_pixels += holes(&view, &rig.target.read_depth(&rig.runtime)?);
        }
        if frame % (FRAMES / READINGS) == 0 {
            readings.push(format!(
                "{} + {}",
                megabytes(process_bytes()),
                megabytes(rig.runtime.scene().working_bytes() + rig.target.working_bytes())
            ));
        }
    }
    let measured = format!("process + GPU working memory: {}; {hole_pixels} pixels of holes", readings.join(", "));
    table.row(format_args!("town, {FRAMES} frames of churn on 32 + 48 MiB"), measured);
    Ok(())
}

fn restore(rig: &mut Rig, town: &vgeo_render::format::Scene, index: usize) -> anyhow::Result<vgeo_render::GeometryId> {
    let scene = rig.runtime.scene_mut();
    let geometry = scene.add_geometry(town.containers[index].source.clone(), &[])?;
    for instance in town.manifest.instances.iter().filter(|instance| instance.geometry as usize == index) {
        scene.add_instance(geometry, instance.world_from_object(), 0)?;
    }
    Ok(geometry)
}

/// Whether a still view keeps its cut and its depth for 600 frames.
pub fn hold_still(table: &mut Table, folder: &Path) -> anyhow::Result<()> {
    let (mut rig, scene) = (Rig::new(table)?, town::open(folder)?);
    rig.runtime.scene_mut().add_scene(&scene)?;
    let view = town::authored_view(&scene.manifest, uvec2(3441, 1440))?;
    rig.settle(&View { culling: Culling::Frustum, ..view })?;
    let unculled = rig.target.read_depth(&rig.runtime)?;
    rig.settle(&view)?;
    let (first, mut changed) = (rig.target.stats(), 0);
    for frame in 0..600 {
        rig.frame(&view)?;
        let is_depth_checked = frame % 20 == 0;
        changed += u32::from(
            rig.target.stats() != first || is_depth_checked && rig.target.read_depth(&rig.runtime)? != unculled,
        );
    }
    table.row(
        "town, still, 3441×1440",
        format_args!(
            "{changed} of 600 frames differ in their counts, or in depth from the frame without occlusion culling"
        ),
    );
    Ok(())
}

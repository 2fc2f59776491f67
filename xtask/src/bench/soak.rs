//! A long flight through the town in real time, on small budgets, while its geometries are removed and added again.

use std::{
    f64::consts::TAU,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::ensure;
use vgeo_render::{Budgets, GeometryId, format::Scene, glam::dvec3, wgpu};
use vgeo_viewer::{
    Pose,
    catcher::{Catcher, FrameInfo},
    state::FrameRecord,
};

use crate::{
    converting,
    rig::Rig,
    streaming::holes,
    table::{Table, megabytes, process_bytes},
    town,
};

const FRAMES_PER_SECOND: u32 = 60;
const READINGS: u32 = 10;
/// Every this many frames, the removed geometries are added again and others are removed.
const CHURN_FRAMES: u32 = 50;
const CHURNED_GEOMETRIES: usize = 40;
/// Reading a frame back stalls, so only one in this many is searched for holes.
const CHECKED_FRAMES: u32 = 97;

/// Round the court every 20 seconds, on a path that does not repeat. It keeps clear of the plants: a leaf that brushes the
/// lens for one frame looks just like a dropout.
fn pose(frame: u32) -> Pose {
    let angle = TAU * f64::from(frame) / f64::from(20 * FRAMES_PER_SECOND);
    let radius = 8.0 + 1.5 * (0.37 * angle).sin();
    let eye = dvec3(radius * angle.cos(), 5.5 + 2.5 * (1.3 * angle).sin(), radius * angle.sin());
    Pose { eye, at: dvec3(-0.8 * eye.z, 3.0, 0.8 * eye.x), fov: 60.0 }
}

/// Takes geometries out of the town, and puts them back.
struct Churn<'a> {
    town: &'a Scene,
    placed: Vec<GeometryId>,
    /// The geometries that may be removed. The first `absent` of them currently are.
    candidates: Vec<usize>,
    absent: usize,
    rng: fastrand::Rng,
}

impl<'a> Churn<'a> {
    fn new(town: &'a Scene, placed: Vec<GeometryId>) -> Self {
        // The ground stays, since holes are looked for in it.
        let is_small = |&index: &usize| {
            let [min, max] = town.manifest.geometries[index].bounds;
            max[0] - min[0] < 1.5
        };
        Self {
            town,
            candidates: (0..placed.len()).filter(is_small).collect(),
            placed,
            absent: 0,
            rng: fastrand::Rng::with_seed(1),
        }
    }

    fn step(&mut self, scene: &mut vgeo_render::Scene) -> anyhow::Result<()> {
        for &index in &self.candidates[..self.absent] {
            self.placed[index] = scene.add_geometry(self.town.containers[index].source.clone(), &[])?;
            for instance in self.town.manifest.instances.iter().filter(|instance| instance.geometry as usize == index) {
                scene.add_instance(self.placed[index], instance.world_from_object(), 0)?;
            }
        }
        self.rng.shuffle(&mut self.candidates);
        self.absent = CHURNED_GEOMETRIES.min(self.candidates.len());
        Ok(self.candidates[..self.absent].iter().try_for_each(|&index| scene.remove_geometry(self.placed[index]))?)
    }
}

/// Runs the soak test. A wgpu validation error also fails it, since wgpu panics by default.
pub fn run(table: &mut Table, folder: &Path, seconds: u32) -> anyhow::Result<()> {
    let (mut rig, scene) = (Rig::new(table)?, converting::open(folder)?);
    // A software adapter draws a smaller picture, which needs smaller budgets to fill them. It also needs a higher
    // dropout threshold: 0.1% of its picture is only five tiles, and that many can change when something comes into
    // view coarse and is then refined.
    let is_software = rig.device.adapter_info().device_type == wgpu::DeviceType::Cpu;
    let (size, ram_mib, vram_mib, dropout_threshold) =
        if is_software { (town::SIZE / 4, 10, 16, 0.003) } else { (town::SIZE, 32, 48, 0.001) };
    let budgets =
        rig.runtime.scene_mut().set_budgets(Budgets { ram_bytes: ram_mib << 20, vram_bytes: vram_mib << 20 })?;
    let mut churn = Churn::new(&scene, rig.runtime.scene_mut().add_scene(&scene)?.geometries);
    rig.settle(&pose(0).view(size))?;
    let (mut catcher, mut hole_pixels, mut worst) = (Catcher::new(&rig.device), 0, 0f64);
    let (mut frame, mut readings, start) = (0, 0, Instant::now());
    while readings < READINGS {
        frame += 1;
        std::thread::sleep((Duration::from_secs(frame.into()) / FRAMES_PER_SECOND).saturating_sub(start.elapsed()));
        if frame % CHURN_FRAMES == 0 {
            churn.step(rig.runtime.scene_mut())?;
        }
        let view = pose(frame).view(size);
        let record = FrameRecord { frame: frame.into(), ..Default::default() };
        rig.frame_with(&view, |encoder, picture| {
            catcher.watch(encoder, picture, FrameInfo { record, pose: pose(frame), jitters: false, stops: false })
        })?;
        catcher.check_frames(dropout_threshold, Default::default(), |info| format!("{:?}", info.pose));
        worst = catcher.log.iter().rev().take(8).filter_map(|record| record.dropped).fold(worst, f64::max);
        let stats = rig.runtime.scene().residency().stats();
        ensure!(
            stats.ram_bytes <= budgets.ram_bytes && stats.vram_bytes <= budgets.vram_bytes,
            "a budget was exceeded: {stats:?}"
        );
        ensure!(rig.target.stats().overflowed == 0, "a queue overflowed near frame {frame}");
        if frame % CHECKED_FRAMES == 0 {
            hole_pixels += holes(&view, &rig.target.read_depth(&rig.runtime)?);
        }
        if start.elapsed() >= Duration::from_secs(seconds.into()) * (readings + 1) / READINGS {
            readings += 1;
            let working = megabytes(rig.runtime.scene().working_bytes() + rig.target.working_bytes());
            table.row(
                format_args!("town in flux on {ram_mib} + {vram_mib} MiB, after {frame} frames and {:.0} s", start.elapsed().as_secs_f64()),
                format_args!(
                    "process {}, GPU working memory {working}; {} evictions; {hole_pixels} pixels of holes; {} dropouts, and at most {:.3}% of a frame",
                    megabytes(process_bytes()), stats.evictions, catcher.count, 100.0 * worst
                ),
            );
        }
    }
    ensure!(
        hole_pixels == 0 && catcher.count == 0,
        "the flight had holes or dropouts: {:?}",
        catcher.caught.iter().map(|caught| &caught.link).collect::<Vec<_>>()
    );
    Ok(())
}

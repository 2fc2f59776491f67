//! Scenes behind a server with latency: the town from a cold start, over each transport, and a fast flight on a small budget.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{bail, ensure};
use vgeo_build::accuracy::percentile;
use vgeo_render::{
    Budgets, View,
    format::{
        Location, Opened, SceneLoader,
        source::{HttpOptions, Storage},
    },
    glam::{dvec3, uvec2},
};
use vgeo_tools::serve::FaultyServer;

use crate::{
    converting,
    rig::Rig,
    table::{Table, median, megabytes},
    town,
};

const LATENCY: Duration = Duration::from_millis(20);
const FLIGHT_FRAMES: u32 = 600;
const FRAME_INTERVAL: Duration = Duration::from_micros(8333);

/// A folder behind a server that adds [`LATENCY`] to every response.
pub struct Served {
    pub server: FaultyServer,
    storage: Storage,
    location: Location,
}

impl Served {
    pub fn over_http2(folder: &Path) -> anyhow::Result<Self> {
        Self::new(folder, Some(HttpOptions::default().h2c(true)))
    }

    /// Without `http`, the folder is read from disk.
    fn new(folder: &Path, http: Option<HttpOptions>) -> anyhow::Result<Self> {
        let server = FaultyServer::start(folder, 0)?;
        server.set_latency(LATENCY);
        let (storage, location) = match http {
            Some(options) => (Storage::with_http(options), server.location()),
            None => (Storage::default(), Location::Path(folder.to_owned())),
        };
        Ok(Self { server, storage, location })
    }

    /// Adds the scene to the rig, and draws frames until all its geometries are open. It gives the number of requests that
    /// the manifest and the heads took.
    pub fn open(&self, rig: &mut Rig, view: &View) -> anyhow::Result<u64> {
        let mut loader = SceneLoader::start(&self.storage, self.location.clone());
        let opened = loop {
            match loader.poll() {
                Some(opened) => break opened?,
                None => rig.frame(view)?,
            };
        };
        let Opened::Scene(scene) = opened else { bail!("the folder holds several scenes") };
        let requests = self.server.requests();
        rig.runtime.scene_mut().add_scene(&scene)?;
        while rig.runtime.scene().residency().stats().opening > 0 {
            rig.frame(view)?;
        }
        Ok(requests)
    }
}

pub fn run(table: &mut Table, folder: &Path) -> anyhow::Result<()> {
    cold_start(table, folder, "from disk", None)?;
    cold_start(table, folder, "over HTTP/2, 20 ms", Some(HttpOptions::default().h2c(true)))?;
    cold_start(
        table,
        folder,
        "over HTTP/1.1 on 6 connections, 20 ms",
        Some(HttpOptions::default().max_connections(6)),
    )?;
    flight(table, folder)
}

fn cold_start(table: &mut Table, folder: &Path, name: &str, http: Option<HttpOptions>) -> anyhow::Result<()> {
    let scene = converting::open(folder)?;
    let (mut rig, view) = (Rig::new(table)?, town::authored_view(&scene.manifest, town::SIZE)?);
    let before = rig.compile_pipelines_for(&scene, &view)?;
    let is_local = http.is_none();
    let served = Served::new(folder, http)?;

    let start = Instant::now();
    let opening_requests = served.open(&mut rig, &view)?;
    let open_seconds = start.elapsed().as_secs_f64();
    rig.settle(&view)?;
    let (seconds, stats) = (start.elapsed().as_secs_f64(), rig.runtime.scene().residency().stats());
    let measured = if is_local {
        format!(
            "all open in {open_seconds:.2} s; settled in {seconds:.2} s; {} of pages in {} reads",
            megabytes(stats.bytes_read - before.bytes_read),
            stats.requests - before.requests
        )
    } else {
        let (bytes, requests) = (megabytes(served.server.bytes()), served.server.requests());
        format!(
            "all open in {open_seconds:.2} s and {opening_requests} requests; settled in {seconds:.2} s; {bytes} in {requests} requests, manifest and heads included"
        )
    };
    let [textures, vram] = [stats.texture_bytes_read - before.texture_bytes_read, stats.vram_bytes].map(megabytes);
    table.row(format_args!("town {name}"), format_args!("{measured}; {textures} of it textures; {vram} in VRAM"));
    Ok(())
}

/// Twice round the court in five seconds, looking across it.
fn flight_view(frame: u32) -> View {
    let angle = f64::from(frame) / f64::from(FLIGHT_FRAMES) * 2.0 * std::f64::consts::TAU;
    let eye = dvec3(12.0 * angle.cos(), 3.5 + 1.5 * (2.5 * angle).sin(), 12.0 * angle.sin());
    View::look_at(eye, dvec3(-0.8 * eye.z, 3.0, 0.8 * eye.x), 60.0, town::SIZE)
}

/// The town has ground everywhere, so a pixel that looks down and shows nothing is a hole.
pub fn holes(view: &View, depth: &[f32]) -> usize {
    let looks_down = |index: u32| {
        let pixel = uvec2(index % view.size.x, index / view.size.x);
        view.ray(pixel.as_dvec2() + 0.5).1.normalize().y < -0.05
    };
    (0..).zip(depth).filter(|&(index, &depth)| depth == 0.0 && looks_down(index)).count()
}

fn flight(table: &mut Table, folder: &Path) -> anyhow::Result<()> {
    let mut rig = Rig::new(table)?;
    let budgets = Budgets { vram_bytes: 64 << 20, ..rig.runtime.scene().residency().budgets() };
    rig.runtime.scene_mut().set_budgets(budgets)?;
    rig.runtime.scene_mut().add_scene(&converting::open(folder)?)?;
    rig.settle(&flight_view(0))?;

    let (mut cpu, start) = (Vec::new(), Instant::now());
    for frame in 0..FLIGHT_FRAMES {
        std::thread::sleep((FRAME_INTERVAL * frame).saturating_sub(start.elapsed()));
        cpu.push(rig.frame(&flight_view(frame))?);
        ensure!(
            rig.runtime.scene().residency().stats().vram_bytes <= budgets.vram_bytes,
            "the VRAM budget was exceeded"
        );
    }
    let evictions = rig.runtime.scene().residency().stats().evictions;
    // Reading each frame back stalls, so holes are looked for on a second flight.
    let mut hole_pixels = 0;
    for view in (0..FLIGHT_FRAMES).map(flight_view) {
        rig.frame(&view)?;
        hole_pixels += holes(&view, &rig.target.read_depth(&rig.runtime)?);
    }
    let (usual, most, worst) = (median(cpu.clone()), percentile(cpu.clone(), 0.99), percentile(cpu, 1.0));
    let measured = format!(
        "CPU median {usual:.2} ms, 99% within {most:.2} ms, worst {worst:.2} ms; {evictions} evictions; {hole_pixels} pixels of holes"
    );
    table.row("town, a fast flight on 64 MiB at 120 Hz", measured);
    Ok(())
}

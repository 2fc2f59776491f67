//! Draws vgeo's field benchmark with Bevy's meshlet renderer, without a window, and prints median frame times.

mod capture;
mod field;
mod ply;
mod stages;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, ensure};
use bevy::{
    app::{PluginsState, TerminalCtrlCHandlerPlugin},
    pbr::experimental::meshlet::{MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR, MeshletMesh, MeshletPlugin},
    prelude::*,
    render::{RenderPlugin, pipelined_rendering::PipelinedRenderingPlugin, renderer::RenderAdapterInfo},
    window::ExitCondition,
};

use crate::{
    field::{Field, Workload},
    stages::Stages,
};

const USAGE: &str = "usage: bevy-field [--frames 120] [--warm-up 20] [--out FOLDER] ROCK.ply N:WxH...";

struct Options {
    frames: usize,
    warm_up: usize,
    out: Option<PathBuf>,
    mesh: PathBuf,
    workloads: Vec<Workload>,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut args = pico_args::Arguments::from_env();
        let options = Self {
            frames: args.opt_value_from_str("--frames")?.unwrap_or(120),
            warm_up: args.opt_value_from_str("--warm-up")?.unwrap_or(20),
            out: args.opt_value_from_str("--out")?,
            mesh: args.free_from_str()?,
            workloads: std::iter::from_fn(|| args.opt_free_from_str().transpose()).collect::<Result<_, _>>()?,
        };
        ensure!(options.frames > 0 && !options.workloads.is_empty(), "there is nothing to measure");
        Ok(options)
    }
}

fn headless_app() -> App {
    let mut app = App::new();
    app.add_plugins((
        DefaultPlugins
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
            .disable::<PipelinedRenderingPlugin>()
            .disable::<TerminalCtrlCHandlerPlugin>(),
        MeshletPlugin { cluster_buffer_slots: 1 << 22 },
    ));
    while app.plugins_state() == PluginsState::Adding {
        bevy::tasks::tick_global_task_pools_on_main_thread();
    }
    app.finish();
    app.cleanup();
    app
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<()> {
    let options = Options::parse().context(USAGE)?;
    let mesh = ply::read(&options.mesh).with_context(|| options.mesh.display().to_string())?;
    let mut app = headless_app();
    let stages = Stages::install(&mut app)?;

    let started = Instant::now();
    let rock = MeshletMesh::from_mesh(&mesh, MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR)?;
    let adapter = &app.world().resource::<RenderAdapterInfo>().name;
    println!("Bevy 0.19.1 on {adapter}; the mesh took {:.1} s to convert", started.elapsed().as_secs_f64());
    let rock = app.world_mut().add_asset::<MeshletMesh>(rock);

    for workload in options.workloads {
        let field = Field::spawn(app.world_mut(), &rock, workload);
        let mut draw = |frame: usize| -> Result<_> {
            field.pose(app.world_mut(), frame);
            let started = Instant::now();
            app.update();
            let cpu_ms = 1e3 * started.elapsed().as_secs_f64();
            Ok((stages.wait_for_frame()?, cpu_ms))
        };
        for _ in 0..options.warm_up {
            draw(0)?;
        }
        let frames = (0..options.frames).map(&mut draw).collect::<Result<Vec<_>>>()?;
        // The picture is that of frame 0, once the depth pyramid has caught up with it.
        draw(0)?;
        draw(0)?;
        let capture = capture::Capture::of(&mut app, &field)?;
        ensure!(capture.coverage() > 0.0, "{workload}: nothing was drawn");

        let gpu = |stage| median(frames.iter().map(|(times, _)| times.ms(stage)).collect());
        println!(
            "field {workload}  gpu_frame_ms {:.3}  compute_ms {:.3}  hardware_raster_ms {:.3}  cpu_ms {:.2}  coverage {:.4}",
            gpu(None),
            gpu(Some("compute")),
            gpu(Some("hardware")),
            median(frames.iter().map(|&(_, cpu_ms)| cpu_ms).collect()),
            capture.coverage(),
        );
        if let Some(folder) = &options.out {
            capture.save(folder, &format!("bevy-{workload}").replace(':', "-"))?;
        }
        field.despawn(app.world_mut());
    }
    Ok(())
}

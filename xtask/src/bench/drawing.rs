//! Times one drawing workload.

use std::fmt::Write;

use vgeo_render::{FrameTimes, Profiling, View, format::Scene};

use crate::{
    Options, accuracy,
    rig::Rig,
    table::{Table, median},
};

/// Draws `frames` frames, and gives their times on the GPU and on the CPU.
fn fly(
    rig: &mut Rig,
    profiling: Profiling,
    frames: u32,
    view_at: &impl Fn(u32) -> View,
) -> anyhow::Result<(Vec<FrameTimes>, Vec<f64>)> {
    rig.runtime.set_profiling(profiling)?;
    let first = rig.runtime.frame() + 1;
    let (mut gpu, mut cpu) = (Vec::new(), Vec::new());
    // Draw three more frames, so that the last GPU times are read back.
    for frame in 0..frames + 3 {
        cpu.push(rig.frame(&view_at(frame))?);
        gpu.extend(rig.runtime.frame_times().iter().filter(|times| times.frame >= first).cloned());
    }
    Ok((gpu, cpu))
}

/// Lets the view settle, then returns a flight's median times as text.
pub fn time(rig: &mut Rig, options: &Options, view_at: &impl Fn(u32) -> View) -> anyhow::Result<String> {
    rig.settle(&view_at(0))?;
    // A warm-up flight streams what the camera's sway reveals, and lets the GPU's clocks rise.
    fly(rig, Profiling::Off, options.frames, view_at)?;
    let (gpu, cpu) = fly(rig, Profiling::Stages, options.frames, view_at)?;
    let stats = rig.target.stats();
    Ok(format!(
        "geometry {:.3} ms, GPU frame {:.3} ms, CPU {:.3} ms; {} clusters, {:.2}M triangles",
        median(gpu.iter().map(|times| times.stage_ms("geometry"))),
        median(gpu.iter().map(FrameTimes::total_ms)),
        median(cpu),
        stats.clusters_drawn,
        f64::from(stats.triangles_drawn) * 1e-6,
    ))
}

/// Like [`time`], but adds table rows, with each pass's time and the distance from the source. It can also save the
/// picture.
pub fn measure(
    table: &mut Table,
    options: &Options,
    rig: &mut Rig,
    scene: &Scene,
    name: &str,
    view_at: impl Fn(u32) -> View,
) -> anyhow::Result<()> {
    let size = view_at(0).size;
    let name = format!("{name}, {}×{}", size.x, size.y);
    table.row(&name, time(rig, options, &view_at)?);

    let (gpu, _) = fly(rig, Profiling::Passes, options.frames.div_ceil(3), &view_at)?;
    let mut passes = String::new();
    for (index, span) in
        gpu.first().iter().flat_map(|times| times.spans.iter().enumerate()).filter(|(_, span)| span.stage != "shadows")
    {
        write!(
            passes,
            "{} {:.0}, ",
            span.pass,
            1e3 * median(gpu.iter().filter_map(|times| Some(times.spans.get(index)?.duration_ms)))
        )?;
    }
    table.row(
        "· passes, µs",
        format_args!("{passes}shadows {:.0}", 1e3 * median(gpu.iter().map(|times| times.stage_ms("shadows")))),
    );
    rig.runtime.set_profiling(Profiling::Off)?;

    rig.converge(&view_at(0))?;
    rig.save_picture(options, &name)?;
    if !options.no_accuracy {
        table.row("· distance from the source", accuracy::of_picture(rig, scene, &view_at(0))?);
    }
    Ok(())
}

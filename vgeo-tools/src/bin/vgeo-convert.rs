//! Converts mesh files into a folder of containers and textures, with a scene.

use std::{
    path::PathBuf,
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::Context;
use bytesize::ByteSize;
use clap::Parser;
use indicatif::{HumanCount, ProgressBar, ProgressState, ProgressStyle};
use vgeo_build::{
    BuildOptions,
    convert::{self, ConvertError, ConvertOptions, Converted, Lighting, Report, SceneOptions, Shard, Up},
    import,
};
use vgeo_cli::{
    terminal::{self, message},
    values,
};
use vgeo_tools::summary::{self, counted};

/// Converts glTF, GLB, OBJ, PLY and STL files into one scene of vgeo containers.
#[derive(Parser)]
#[command(name = "vgeo-convert", version, after_help = EXAMPLES)]
struct Arguments {
    /// Mesh files, or folders or ZIPs of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for the containers, the textures, build.json and scene.json; a rerun skips what is done
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The axis that points up in the input
    #[arg(long, value_name = "y|z", default_value = "y")]
    up: Up,
    /// Scales the scene, such as by 0.001 from millimetres to metres
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = values::positive, allow_negative_numbers = true)]
    scale: f64,
    /// Makes one container of everything, with a copy of every instance
    #[arg(long, conflicts_with = "split")]
    merge: bool,
    /// Makes a container of each glTF primitive or file, and joins none; their coarse levels can crack apart
    #[arg(long)]
    split: bool,
    /// Converts no image; UVs and the materials' factors are kept
    #[arg(long)]
    no_textures: bool,
    /// Which materials show their colours without light; auto means scans, and what a glTF marks as unlit
    #[arg(long, value_name = "auto|lit|unlit", default_value = "auto")]
    lighting: Lighting,
    /// Keeps masked and blended materials as they are, even where they are solid or clear
    #[arg(long)]
    keep_alpha: bool,
    /// The size at which a page is full
    #[arg(long, value_name = "SIZE", value_parser = page_size)]
    page_size: Option<u32>,
    /// Joins vertices on open borders that are this close, in the input's units [default: chosen for each mesh]
    #[arg(long, value_name = "DISTANCE", value_parser = values::not_negative, allow_negative_numbers = true)]
    weld: Option<f64>,
    /// The farthest that a vertex may move, in the input's units [default: chosen for each mesh]
    #[arg(long, value_name = "DISTANCE", value_parser = values::positive, allow_negative_numbers = true)]
    precision: Option<f64>,
    /// The number of threads [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// The memory to work within, such as 8GiB [default: half of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = values::size)]
    memory: Option<u64>,
    /// Converts shard K of N, counted from 0 or from 1, and writes build.K.json for vgeo-scene to join
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

/// The most notes to print. The report has them all.
const MAX_NOTES: usize = 20;

const EXAMPLES: &str = "Examples:
  vgeo-convert statue.glb -o statue
  vgeo-convert tiles -o site --up z";

fn page_size(text: &str) -> Result<u32, String> {
    let bytes = u32::try_from(values::size(text)?).ok().filter(|bytes| (256..=1 << 20).contains(bytes));
    bytes.ok_or_else(|| "expected a size from 256B to 1MiB".into())
}

fn main() -> ExitCode {
    terminal::exit(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let Arguments { inputs, output, up, scale, merge, page_size, weld, precision, jobs, memory, shard, .. } = arguments;
    let start = Instant::now();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from));
    threads.build_global().context("cannot start the threads")?;
    let build = BuildOptions { page_bytes: page_size.unwrap_or(vgeo_format::DEFAULT_PAGE_BYTES), precision, weld };
    let memory = memory.unwrap_or_else(convert::default_memory);
    let (textures, lighting, keep_alpha) = (!arguments.no_textures, arguments.lighting, arguments.keep_alpha);
    let split = arguments.split;
    let options = ConvertOptions { build, up, scale, memory, shard, textures, lighting, keep_alpha, split };

    vgeo_tools::allocator::keep_within(options.memory);

    let plan = import::import(&inputs, merge);
    plan.notes.iter().take(MAX_NOTES).for_each(|note| message(format_args!("note: {note}")));
    if plan.notes.len() > MAX_NOTES {
        message(format_args!("note: {} has {} more", Report::file_name(shard), plan.notes.len() - MAX_NOTES));
    }

    let (bar, notes_of_plan) = (progress_bar()?, plan.notes.len());
    let converted = convert::convert(plan, &output, &options, |progress| {
        progress.failures.iter().for_each(|failure| bar.suspend(|| message(format_args!("error: {failure}"))));
        let (done, total, unit) = match progress.texels {
            0 => (progress.triangles_done, progress.triangles, "triangles"),
            texels => (progress.texels_done, texels, "texels"),
        };
        if bar.message() != unit {
            bar.reset();
            bar.set_message(unit);
        }
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    match converted {
        // The progress callback has already printed each failure.
        Err(ConvertError::NothingConverted(failures)) if !failures.is_empty() => Ok(ExitCode::FAILURE),
        Err(error) => Err(error.into()),
        Ok(converted) => {
            converted.report.notes[notes_of_plan..].iter().for_each(|note| message(format_args!("note: {note}")));
            summary::warn_of_images(&converted.report.image_failures);
            summarise(&converted, &output.join(Report::file_name(shard)), start.elapsed())
        }
    }
}

/// A bar that shows only on a terminal.
fn progress_bar() -> anyhow::Result<ProgressBar> {
    // Meshes finish in bursts, so the mean rate since the start predicts better than the latest rate.
    let pace = |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        let rate = state.pos() as f64 / state.elapsed().as_secs_f64();
        let left = state.len().unwrap_or(0).saturating_sub(state.pos()) as f64 / rate;
        if let Ok(left) = Duration::try_from_secs_f64(left) {
            write!(out, ", {} a second, {:#} left", HumanCount(rate as u64), indicatif::HumanDuration(left)).ok();
        }
    };
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_bar} {human_pos} of {human_len} {msg}{pace}")?;
    let bar = ProgressBar::no_length().with_style(style.with_key("pace", pace));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    Ok(bar)
}

fn summarise(converted: &Converted, report_path: &std::path::Path, time: Duration) -> anyhow::Result<ExitCode> {
    let Converted { report, up_to_date, textures_up_to_date, scene } = converted;
    let containers = report.geometries.len();
    let headline = match scene {
        Some(scene) => {
            if scene.options != SceneOptions::default() {
                message(
                    "note: the camera, sun and exclusions given to vgeo-scene are kept; run it again to change them",
                );
            }
            summary::headline(scene)
        }
        None => {
            let bytes = ByteSize(report.geometries.iter().map(|geometry| geometry.build.bytes).sum());
            let texture_bytes = report.textures.iter().map(|texture| texture.entry.length).sum();
            let textures = summary::textures(report.textures.len(), texture_bytes);
            format!("{}: {}, {bytes}{textures}", report_path.display(), counted(containers as u64, "container"))
        }
    };
    let up_to_date = up_to_date + textures_up_to_date;
    let (built, failed, seconds) =
        (containers + report.textures.len() - up_to_date, report.failures.len(), time.as_secs_f64());
    terminal::print(format_args!(
        "{headline}\n{built} built, {up_to_date} up to date, {failed} failed, in {seconds:.2} s"
    ))?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

//! `vgeo-bench`: the benchmarks of docs/performance.md, as one table. It needs no cargo, network or display.

mod accuracy;
mod assets;
mod bevy;
mod building;
mod converting;
mod decoding;
mod drawing;
mod field;
mod field_scene;
mod rig;
mod site;
mod soak;
mod still;
mod streaming;
mod table;
mod textured;
mod town;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    time::Instant,
};

use anyhow::Context;
use clap::{Parser, Subcommand, ValueEnum};
use vgeo_build::Mesh;
use vgeo_render::format::{Camera, DEFAULT_PAGE_BYTES};

use crate::table::Table;

/// Times building, drawing and streaming.
#[derive(Parser)]
#[command(name = "vgeo-bench", version, args_conflicts_with_subcommands = true)]
#[command(after_help = "Example:\n  cargo xtask bench field town --town-scale 0.05 --pictures target/pictures")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Only generates the town, and times that
    MakeTown {
        /// The share of its 1.36 billion triangles
        #[arg(long, default_value_t = 1.0)]
        scale: f64,
        /// The page size in bytes
        #[arg(long, default_value_t = DEFAULT_PAGE_BYTES)]
        page_size: u32,
        /// Writes it in vertex colours alone, with no images or UVs
        #[arg(long)]
        no_textures: bool,
        /// The folder to write
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Only generates the site, as GLB and JPEG files for vgeo-convert, and times that
    MakeSite {
        /// About how many triangles it has
        #[arg(long, default_value_t = site::TRIANGLES, value_name = "N")]
        triangles: u64,
        /// About how many billion texels its images have
        #[arg(long, default_value_t = site::GIGATEXELS, value_name = "G")]
        gigatexels: f64,
        /// The folder to write
        #[arg(short, long)]
        output: PathBuf,
    },
}

#[derive(clap::Args)]
struct Options {
    /// What to run; by default, everything but the soak
    suites: Vec<Suite>,
    /// A scan to use beside the rock, such as the Stanford dragon
    #[arg(long, value_name = "FILE")]
    scan: Option<PathBuf>,
    /// A folder in which to keep the town between runs
    #[arg(long, value_name = "DIR")]
    town: Option<PathBuf>,
    /// The share of the town's triangles
    #[arg(long, default_value_t = 1.0, value_name = "SCALE")]
    town_scale: f64,
    /// A folder in which to keep the converted site between runs
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    /// The share of the site's triangles and texels
    #[arg(long, default_value_t = 1.0, value_name = "SCALE")]
    site_scale: f64,
    /// A model for the `assets` suite; give it once for each
    #[arg(long = "asset", value_name = "FILE")]
    assets: Vec<PathBuf>,
    /// The harness of peers/bevy, to time in the same run
    #[arg(long, value_name = "PROGRAM")]
    bevy: Option<PathBuf>,
    /// A folder for a PNG of each workload
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
    /// How many frames each median is taken over
    #[arg(long, default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    frames: u32,
    /// How long the soak lasts
    #[arg(long, default_value_t = 1200, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    soak_seconds: u32,
    /// Leaves out the slow measuring of each picture's distance from its source
    #[arg(long)]
    no_accuracy: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    /// Building on one core, beside meshopt
    Building,
    /// One mesh of 32 million triangles on all cores, beside meshopt
    Large,
    /// Page decoding on one core
    Decoding,
    /// Fields of rocks and scans
    Field,
    /// A wall of large triangles, plain and textured
    Wall,
    /// A million trees with masked leaves
    Forest,
    /// Each `--asset` converted, streamed, and drawn as a field
    Assets,
    /// Moving instances, and the other rasterisers
    Variants,
    /// The town from its authored pose
    Town,
    /// The town over a range of tau
    Sweep,
    /// The town from five viewpoints
    Tour,
    /// The town from disk and over HTTP
    Streaming,
    /// The site over HTTP, jumping between eight poses
    Site,
    /// The town, still for 600 frames
    Still,
    /// A long flight while geometries come and go
    Soak,
}

impl Options {
    /// The rock of a million triangles, and the scan if there is one.
    fn meshes(&self) -> anyhow::Result<Vec<(&'static str, Mesh)>> {
        let scan = self.scan.as_deref().map(load_mesh).transpose()?;
        Ok([("rock", vgeo_build::samples::rock(vgeo_build::samples::ROCK_TRIANGLES, 1))]
            .into_iter()
            .chain(scan.map(|mesh| ("scan", mesh)))
            .collect())
    }
}

fn load_mesh(path: &Path) -> anyhow::Result<Mesh> {
    let plan = vgeo_build::import::import(&[path], true);
    let part = plan.models.first().and_then(|model| model.parts.first());
    let part = part.with_context(|| {
        format!("{}: {}", path.display(), plan.failures.first().map_or("no mesh", |failure| &failure.cause))
    })?;
    let loaded = part.load().map_err(anyhow::Error::from_boxed)?;
    let positions = (0..loaded.vertex_count()).map(|vertex| loaded.position(vertex).as_vec3().into()).collect();
    Ok(Mesh { positions, ..loaded.mesh })
}

fn run(options: &Options) -> anyhow::Result<()> {
    let table = &mut Table::start();
    let scratch = tempfile::tempdir()?;
    let town_folder = options.town.clone().unwrap_or_else(|| scratch.path().join("town"));
    let site_folder = options.site.clone().unwrap_or_else(|| scratch.path().join("site"));
    let town =
        |table: &mut Table| town::ensure(table, &town_folder, options.town_scale).map(|()| town_folder.as_path());
    let usual = Suite::value_variants().iter().copied().filter(|&suite| suite != Suite::Soak).collect();
    for suite in if options.suites.is_empty() { &usual } else { &options.suites } {
        match suite {
            Suite::Building => building::run(table, options)?,
            Suite::Large => building::large(table)?,
            Suite::Decoding => decoding::run(table, options)?,
            Suite::Field => field::run(table, options)?,
            Suite::Wall => field::wall(table, options).and_then(|()| textured::wall(table, options))?,
            Suite::Forest => textured::forest(table, options)?,
            Suite::Assets => assets::run(table, options)?,
            Suite::Site => site::jumps::run(table, options, &site_folder)?,
            Suite::Variants => field::variants(table, options)?,
            Suite::Town => town(table).and_then(|folder| town::draw(table, options, folder))?,
            Suite::Sweep => town(table).and_then(|folder| town::sweep(table, options, folder))?,
            Suite::Tour => town(table).and_then(|folder| town::tour(table, options, folder))?,
            Suite::Still => town(table).and_then(|folder| still::run(table, folder))?,
            Suite::Soak => town(table).and_then(|folder| soak::run(table, folder, options.soak_seconds))?,
            Suite::Streaming => town(table).and_then(|folder| streaming::run(table, folder))?,
        }
    }
    Ok(())
}

fn make_site(folder: &Path, triangles: u64, gigatexels: f64) -> anyhow::Result<()> {
    let start = Instant::now();
    let written = site::generate(folder, triangles, gigatexels)?;
    let (seconds, threads) = (start.elapsed().as_secs_f64(), rayon::current_num_threads());
    let mut table = Table::start();
    table.row("generating the site", format_args!("{seconds:.1} s on {threads} threads; {written}"));
    for (name, Camera { eye, at, fov }) in site::poses() {
        let [eye, at] = [eye, at].map(|[x, y, z]| format!("{x:.1},{y:.1},{z:.1}"));
        table.row(format_args!("pose: {name}"), format_args!("`--eye {eye} --at {at} --fov {fov}`"));
    }
    Ok(())
}

fn main() -> ExitCode {
    let Arguments { command, options } = Arguments::parse();
    let outcome = match command {
        Some(Command::MakeTown { scale, page_size, no_textures, output }) => {
            town::generate(&mut Table::start(), &output, scale, page_size, !no_textures)
        }
        Some(Command::MakeSite { triangles, gigatexels, output }) => make_site(&output, triangles, gigatexels),
        None => run(&options),
    };
    vgeo_cli::terminal::exit(outcome.map(|()| ExitCode::SUCCESS))
}

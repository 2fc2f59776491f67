//! Describes, verifies and exports containers and scenes.

mod export;
mod facts;
mod read;
mod textures;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use clap::Parser;
use vgeo_cli::{output, terminal, values};
use vgeo_format::{Location, Scene, source::Storage};

/// Describes a vgeo container or scene, and on request verifies it or exports its surface.
#[derive(Parser)]
#[command(name = "vgeo-inspect", version, after_help = EXAMPLES)]
struct Arguments {
    /// A container, a scene manifest, or a folder that holds one, by path or URL
    source: OsString,
    /// Prints JSON
    #[arg(long)]
    json: bool,
    /// Reads every page and texture tile, and checks the checksums, the structure and the DAG
    #[arg(long)]
    verify: bool,
    /// Writes every instance in world space as binary PLY
    #[arg(long, value_name = "OUT.ply")]
    export: Option<PathBuf>,
    /// Exports the coarsest cut that is within this distance of the source, in world units [default: 0, full detail]
    #[arg(long, value_name = "DISTANCE", requires = "export", value_parser = values::not_negative, allow_negative_numbers = true)]
    error: Option<f64>,
}

const EXAMPLES: &str = "Examples:
  vgeo-inspect statue --verify
  vgeo-inspect http://localhost:8080/scene.json --export coarse.ply --error 0.01";

fn main() -> ExitCode {
    terminal::exit(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let location = match arguments.source.to_str() {
        Some(text) => text.parse()?,
        None => Location::Path(arguments.source.into()),
    };
    let export = arguments.export.as_deref();
    output::check(export.as_slice(), location.as_path().as_slice())?;
    let scene = Scene::open_blocking(&Storage::default(), &location)?;
    output::check_against(export.as_slice(), &scene)?;
    let heads = read::each(&scene, if arguments.verify { read::verified_head } else { read::head });
    let mut faults: Vec<String> = heads.as_ref().err().map(ToString::to_string).into_iter().collect();
    faults.extend(textures::faults(&scene, arguments.verify));
    anyhow::ensure!(faults.is_empty(), faults.join("\n"));
    let heads = heads?;
    let mut facts = facts::Facts::of(&scene, &heads, arguments.verify);
    if let Some(path) = export {
        facts.exported_triangles = Some(export::export(&scene, &heads, arguments.error.unwrap_or(0.0), path)?);
    }
    terminal::print(if arguments.json { serde_json::to_string_pretty(&facts)? } else { facts.to_string() })?;
    Ok(ExitCode::SUCCESS)
}

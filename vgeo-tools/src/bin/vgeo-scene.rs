//! Combines build reports into a scene manifest.

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use vgeo_build::convert::{Exclusion, SceneOptions, write_scene};
use vgeo_cli::{
    terminal::{self, message},
    values,
};
use vgeo_format::{Camera, Manifest};
use vgeo_tools::summary;

/// Writes a scene manifest from vgeo-convert's build reports, checking the head of every container and texture.
#[derive(Parser)]
#[command(name = "vgeo-scene", version, after_help = EXAMPLES)]
struct Arguments {
    /// build.json, or the build.K.json of every shard
    #[arg(required = true, value_name = "BUILD_JSON")]
    reports: Vec<PathBuf>,
    /// The first view: eye, target, and vertical field of view in degrees [default: the source's, or on the geometry]
    #[arg(long, value_name = "ex,ey,ez,tx,ty,tz[,fov]", value_parser = values::camera, allow_hyphen_values = true)]
    camera: Option<Camera>,
    /// The direction toward the sun [default: the source's]
    #[arg(long, value_name = "x,y,z", value_parser = values::direction::<[f64; 3]>, allow_hyphen_values = true)]
    sun: Option<[f64; 3]>,
    /// Leaves out instances by the name of their node, mesh or material; may be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Exclusion>,
    /// The manifest to write, beside or above the containers [default: scene.json beside the first report]
    #[arg(short, long, value_name = "SCENE_JSON")]
    output: Option<PathBuf>,
}

const EXAMPLES: &str = "Examples:
  vgeo-scene town/build.*.json
  vgeo-scene town/build.json --camera -5,1.7,8,0,1,0 --sun 0.6,0.7,0.36 --exclude '*Fog*'";

fn main() -> ExitCode {
    terminal::exit(run(Arguments::parse()))
}

fn run(Arguments { reports, camera, sun, exclude, output }: Arguments) -> anyhow::Result<ExitCode> {
    if let Some(folder) = reports.iter().find(|report| report.is_dir()) {
        anyhow::bail!("{}: this is a folder; name the build.json in it, or every shard's", folder.display());
    }
    let output = output.unwrap_or_else(|| reports[0].with_file_name(Manifest::FILE_NAME));
    let scene = write_scene(&reports, &SceneOptions { camera, sun, exclude }, &output)?;
    for failure in &scene.failures {
        message(format_args!("warning: the scene lacks {failure}"));
    }
    summary::warn_of_images(&scene.image_failures);
    for glob in &scene.unmatched_exclusions {
        message(format_args!(
            "warning: --exclude {glob:?} matches no node, no mesh, and not all the materials of a mesh"
        ));
    }
    terminal::print(summary::headline(&scene))?;
    Ok(ExitCode::SUCCESS)
}

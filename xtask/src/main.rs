//! `cargo xtask`: the project's development tasks. It only checks the machine and calls cargo, so that it compiles in
//! seconds.

mod package;
mod setup;
mod web;
mod workspace;

use std::{ffi::OsString, path::Path, process::ExitCode};

use clap::Parser;
// Only the tests of `vgeo-bench` use it, and cargo would call it unused without the `bench` feature.
#[cfg(test)]
use zune_jpeg as _;

use crate::{
    setup::Need,
    workspace::{cargo, run, target_folder},
};

/// Sets up the machine, then builds and runs what is asked.
#[derive(Parser)]
#[command(name = "xtask", bin_name = "cargo xtask", version, after_help = "Example:\n  cargo xtask demo --town 0.01")]
enum Task {
    /// Builds the viewer and opens a sample scene; with no display, writes a picture of it
    Demo {
        /// Generates the town with this share of its triangles, such as 0.01, and opens that
        #[arg(long, value_name = "SCALE", value_parser = positive)]
        town: Option<f64>,
    },
    /// Runs all the tests
    Test {
        /// Passed on to `cargo test --workspace`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Checks that the last commit can be installed, and depended on, from outside the checkout
    Package,
    Web(web::Web),
    /// Builds the benchmarks and runs them
    Bench {
        /// Passed on to `vgeo-bench`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|scale: &f64| scale.is_normal() && *scale > 0.0).ok_or("it must be a number above 0")
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo { town } => demo(town),
        Task::Test { arguments } => test(&arguments),
        Task::Package => setup::ensure(&[Need::CppCompiler, Need::GpuAdapter]).and_then(|()| package::check()),
        Task::Web(options) => web::web(options),
        Task::Bench { arguments } => {
            setup::ensure(&[Need::CppCompiler, Need::GpuAdapter]).and_then(|()| bench(&arguments))
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn demo(town: Option<f64>) -> anyhow::Result<()> {
    let has_display = setup::has_display();
    let mut needs = vec![Need::CppCompiler, Need::GpuAdapter];
    needs.extend(has_display.then_some(Need::WindowLibraries));
    setup::ensure(&needs)?;

    let mut viewer = cargo(["run", "--release", "--package", "vgeo-viewer", "--"]);
    if let Some(scale) = town {
        let folder = target_folder().join(format!("town-{scale}"));
        generate_town(scale, &folder)?;
        viewer.arg(folder);
    }
    if has_display {
        return run(&mut viewer);
    }
    let picture = target_folder().join("demo.png");
    run(viewer.arg("--screenshot").arg(&picture))?;
    println!("There is no display, so the picture is in {}", picture.display());
    Ok(())
}

fn generate_town(scale: f64, folder: &Path) -> anyhow::Result<()> {
    bench(&["make-town".into(), "--scale".into(), scale.to_string().into(), "-o".into(), folder.into()])
}

fn test(arguments: &[OsString]) -> anyhow::Result<()> {
    setup::ensure(&[Need::CppCompiler, Need::GpuAdapter, Need::WindowLibraries, Need::Xvfb, Need::Xdotool])?;
    let nginx = setup::nginx()?;
    run(cargo(["test", "--workspace"]).args(arguments).env("VGEO_NGINX", nginx))
}

fn bench(arguments: &[OsString]) -> anyhow::Result<()> {
    let build = ["run", "--release", "--package", "xtask", "--features", "bench", "--bin", "vgeo-bench", "--"];
    run(cargo(build).args(arguments))
}

//! `cargo xtask web`: compiles the viewer for browsers, and has `vgeo-page` pack it and test it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;

use crate::{
    setup::{self, Need},
    workspace::{cargo, run, target_folder},
};

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds the browser viewer, as a folder of static files
#[derive(clap::Args)]
pub struct Web {
    /// The folder to put it in, such as a scene's [default: target/web]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Builds it without optimising, and tests it in headless Chromium
    #[arg(long, conflicts_with = "output")]
    test: bool,
    /// Only runs clippy on the browser build
    #[arg(long, conflicts_with_all = ["output", "test"])]
    lint: bool,
    /// Tests the optimised build
    #[arg(long, requires = "test")]
    release: bool,
    /// Tests against the vgeo-viewer, vgeo-convert and vgeo-serve in this folder, instead of building them
    #[arg(long, value_name = "DIR", requires = "test")]
    programs: Option<PathBuf>,
}

pub fn web(Web { output, test, lint, release, programs }: Web) -> anyhow::Result<()> {
    let for_test = [Need::CppCompiler, Need::GpuAdapter, Need::Chromium];
    setup::ensure(&[&[Need::Clang][..], if test { &for_test } else { &[] }].concat())?;
    ensure_target()?;
    if lint {
        let mut clippy = cargo(["clippy", "--locked", "--package", "vgeo-viewer", "--target", TARGET]);
        return run(clippy.args(["--", "-D", "warnings"]));
    }
    let (profile, profile_folder) = if test && !release { ("dev", "debug") } else { ("wasm", "wasm") };
    run(&mut cargo(["build", "--package", "vgeo-viewer", "--target", TARGET, "--profile", profile]))?;

    let mut page = cargo(["run", "--package", "xtask", "--features", "web", "--bin", "vgeo-page", "--"]);
    page.arg(target_folder().join(TARGET).join(profile_folder).join("vgeo-viewer.wasm"));
    page.arg(output.unwrap_or_else(|| target_folder().join(if test { "web-test" } else { "web" })));
    page.args((profile == "wasm").then_some("--optimised"));
    if test {
        if programs.is_none() {
            run(&mut cargo(["build", "--package", "vgeo-viewer", "--package", "vgeo-tools"]))?;
        }
        page.arg("--programs").arg(programs.unwrap_or_else(|| target_folder().join("debug")));
        page.arg("--chromium").arg(setup::chromium().context("no Chromium was found; set CHROMIUM to its path")?);
    }
    run(&mut page)
}

/// Adds Rust's WebAssembly target, unless the toolchain has it. One that has it need not be managed by rustup.
fn ensure_target() -> anyhow::Result<()> {
    let libraries = Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir() {
        return Ok(());
    }
    run(Command::new("rustup").args(["target", "add", TARGET]))
        .with_context(|| format!("this needs Rust's {TARGET} target"))
}

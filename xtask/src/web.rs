//! `cargo xtask web`: compiles the viewer for browsers, and has `vgeo-page` pack it and test it.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;

use crate::{
    setup::{self, Need},
    workspace::{cargo, run, target_folder},
};

const TARGET: &str = "wasm32-unknown-unknown";
/// conda-forge's Rust, for where rustup cannot add the target.
const CONDA_RUST: &str = "1.96.0";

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
    if lint {
        let (mut clippy, _) = cargo_with_target("clippy")?;
        return run(clippy.args(["--locked", "--package", "vgeo-viewer", "--target", TARGET, "--", "-D", "warnings"]));
    }
    let (profile, profile_folder) = if test && !release { ("dev", "debug") } else { ("wasm", "wasm") };
    let (mut build, products) = cargo_with_target("build")?;
    run(build.args(["--package", "vgeo-viewer", "--target", TARGET, "--profile", profile]))?;

    let mut page = cargo(["run", "--package", "xtask", "--features", "web", "--bin", "vgeo-page", "--"]);
    page.arg(products.join(TARGET).join(profile_folder).join("vgeo-viewer.wasm"));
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

/// Returns `cargo SUBCOMMAND` from a toolchain that has the WebAssembly target, and its target folder.
fn cargo_with_target(subcommand: &str) -> anyhow::Result<(Command, PathBuf)> {
    let libraries = Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]).output();
    let has_target = libraries.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir());
    let prefix = target_folder().join("conda-rust");
    let has_conda_rust = prefix.join("conda-meta").is_dir();
    if has_target || (!has_conda_rust && run(Command::new("rustup").args(["target", "add", TARGET])).is_ok()) {
        return Ok((cargo([subcommand]), target_folder()));
    }
    if !has_conda_rust {
        let packages = [format!("rust={CONDA_RUST}"), format!("rust-std-{TARGET}={CONDA_RUST}")];
        let create = ["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"];
        run(Command::new("micromamba").args(create).arg(&prefix).args(packages))
            .with_context(|| format!("this needs Rust's {TARGET} target, from rustup or through micromamba"))?;
    }
    // Use a separate target folder, or the two compilers would keep overwriting each other's builds.
    let (programs, products) = (prefix.join(if cfg!(windows) { "Library/bin" } else { "bin" }), prefix.join("target"));
    let program = |name: &str| programs.join(name).with_extension(env::consts::EXE_EXTENSION);
    // Start clippy directly, because cargo would look for it in rustup's folder first, and find the wrong version.
    let mut conda_cargo = Command::new(program(if subcommand == "clippy" { "cargo-clippy" } else { "cargo" }));
    conda_cargo.arg(subcommand).env("CARGO", program("cargo"));
    conda_cargo.env("RUSTC", program("rustc")).env("CARGO_TARGET_DIR", &products);
    Ok((conda_cargo, products))
}

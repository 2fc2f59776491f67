//! `vgeo-page`: packs the viewer's WebAssembly module into a folder for any host, and tests that folder.
//!
//! `cargo xtask web` runs it. It links wasm-bindgen's generator, so Cargo.lock keeps that at the library's version.

mod alpha_scene;
mod browser;
mod editable;
mod servers;
mod test;

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::Parser;
use flate2::{Compression, write::GzEncoder};

use crate::editable::{PAGE, START_SCRIPT};

const FILES: [&str; 4] = [PAGE, START_SCRIPT, "vgeo-viewer.js", "vgeo-viewer_bg.wasm"];
const MAX_DOWNLOAD_BYTES: usize = 2_500_000;

#[derive(Parser)]
struct Arguments {
    /// What cargo built
    module: PathBuf,
    /// The folder to fill
    folder: PathBuf,
    /// The module is the optimised one, whose download is limited
    #[arg(long)]
    optimised: bool,
    /// Tests the page against the native programs in this folder
    #[arg(long, requires = "chromium")]
    programs: Option<PathBuf>,
    /// The browser to test in
    #[arg(long)]
    chromium: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let Arguments { module, folder, optimised, programs, chromium } = Arguments::parse();
    pack(&module, &folder).with_context(|| folder.display().to_string())?;
    if optimised {
        let bytes = compressed_bytes(&folder)?;
        println!("The viewer is in {}: {bytes} bytes with gzip.", folder.display());
        ensure!(bytes <= MAX_DOWNLOAD_BYTES, "the download should be at most {MAX_DOWNLOAD_BYTES} bytes");
    }
    match programs.zip(chromium) {
        Some((programs, chromium)) => test::run(&folder, &programs, &chromium),
        None => Ok(()),
    }
}

fn pack(module: &Path, folder: &Path) -> anyhow::Result<()> {
    editable::write(folder)?;
    let mut generator = wasm_bindgen_cli_support::Bindgen::new();
    generator.input_path(module).out_name("vgeo-viewer").web(true)?;
    generator.typescript(false).omit_default_module_path(false).demangle(false);
    generator.remove_name_section(true).remove_producers_section(true).generate(folder)
}

fn compressed_bytes(folder: &Path) -> anyhow::Result<usize> {
    let size = |name: &&str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&fs::read(folder.join(name))?)?;
        Ok(encoder.finish()?.len())
    };
    FILES.iter().map(size).sum()
}

//! The files that a windowless run writes.

use std::path::{Path, PathBuf};

use glam::UVec2;
use vgeo_cli::output::{self, OutputError, write};
use vgeo_render::{InstanceCut, format::PlyExport};

/// The output flags. Giving any of them runs the viewer without a window.
#[derive(Clone, PartialEq, Default, Debug, clap::Args)]
#[command(next_help_heading = "Without a window", about = None, long_about = None)]
pub(super) struct Outputs {
    /// Writes the picture
    #[arg(long, value_name = "OUT.png")]
    pub screenshot: Option<PathBuf>,
    /// Writes each pixel's distance along the view axis, or 0 where nothing is drawn
    #[arg(long, value_name = "OUT.pfm")]
    pub depth: Option<PathBuf>,
    /// Writes the clusters that the GPU selected; with --cull none, the whole surface
    #[arg(long, value_name = "OUT.ply")]
    pub export_cut: Option<PathBuf>,
    /// Writes all that the panel shows
    #[arg(long, value_name = "OUT.json")]
    pub state: Option<PathBuf>,
    /// Writes every frame's times, for Perfetto
    #[arg(long, value_name = "OUT.json")]
    pub trace: Option<PathBuf>,
    /// Draws this many frames, instead of until the picture has settled; on a tour, for each pose
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub frames: Option<u32>,
    /// Flies through a list of poses, each like {"eye": [0,1,5], "at": [0,0,0]}
    #[arg(long, value_name = "POSES.json")]
    pub tour: Option<PathBuf>,
}

impl Outputs {
    pub fn files(&self) -> Vec<&Path> {
        let files = [&self.screenshot, &self.depth, &self.export_cut, &self.state, &self.trace];
        files.into_iter().filter_map(Option::as_deref).collect()
    }

    /// Refuses, before any rendering, an output whose folder is missing or that would overwrite an input or a scene's
    /// file.
    pub fn check(&self, options: &crate::Options) -> Result<(), OutputError> {
        let named = options.source.iter().chain(&options.environment);
        let inputs: Vec<_> = named.map(Path::new).chain(self.tour.as_deref()).collect();
        output::check(&self.files(), &inputs)
    }
}

pub(super) fn write_text(path: &Path, text: &str) -> Result<(), OutputError> {
    write(path, |out| writeln!(out, "{text}"))
}

/// A Portable Float Map: little-endian, as its negative scale says, with the bottom row first.
pub(super) fn write_pfm(path: &Path, size: UVec2, values: &[f32]) -> Result<(), OutputError> {
    write(path, |out| {
        write!(out, "Pf\n{} {}\n-1.0\n", size.x, size.y)?;
        values.rchunks(size.x as usize).flatten().try_for_each(|value| out.write_all(&value.to_le_bytes()))
    })
}

pub(super) fn write_ply(path: &Path, cuts: Vec<InstanceCut>) -> Result<(), OutputError> {
    let mut export = PlyExport::default();
    cuts.into_iter().for_each(|cut| export.add(&cut.layout, &cut.clusters, cut.world_from_object));
    write(path, |out| export.write(out))
}

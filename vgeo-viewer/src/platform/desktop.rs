//! Dropped files, the title, links, traces and fatal errors on a desktop.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path,
};

use anyhow::Context;
use eframe::egui;
use vgeo_cli::terminal;

use crate::{Opening, Options};

pub(crate) fn can_open(_source: &str) -> bool {
    true
}

/// Whether `source` is a mesh file, whose conversion depends on [`Options::up`].
pub(crate) fn is_mesh_source(source: &str) -> bool {
    source.parse().is_ok_and(|location| crate::opening::mesh_file(&location).is_some())
}

pub(crate) fn open_dropped(_file: &dyn egui::DroppedFile, options: &Options) -> anyhow::Result<Opening> {
    Ok(Opening::start(options))
}

pub(crate) fn set_title(context: &egui::Context, name: &str) {
    context.send_viewport_cmd(egui::ViewportCommand::Title(format!("{} - vgeo", terminal::printable(name))));
}

/// Prints a copied link to standard output, in case there is no clipboard.
pub(crate) fn publish_link(link: &str) -> anyhow::Result<()> {
    Ok(terminal::print(link)?)
}

/// Writes the trace under a new name in the current folder, and returns a message with its path.
pub(crate) fn save_trace(json: &str) -> anyhow::Result<String> {
    let mut number = 1;
    loop {
        let path = path::absolute(format!("vgeo-trace-{number}.json"))?;
        let fill = |mut file: File| file.write_all(json.as_bytes()).inspect_err(|_| _ = fs::remove_file(&path));
        match File::create_new(&path).and_then(fill) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            outcome => {
                outcome.with_context(|| path.display().to_string())?;
                return Ok(format!("The trace is in {}. Perfetto opens it.", path.display()));
            }
        }
    }
}

/// Prints a fatal error and exits. It is used when the GPU has failed, so no message can be drawn.
pub(crate) fn fail(cause: &str) {
    terminal::message(format_args!("error: {cause}"));
    std::process::exit(1);
}

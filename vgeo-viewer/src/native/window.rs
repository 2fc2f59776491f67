//! The window, and what the interactive viewer asks of a desktop.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path,
    time::Duration,
};

use anyhow::{Context, anyhow};
use eframe::egui;
use vgeo_build::cli::terminal;

use crate::{Opening, Options, ui};

/// How long a source gets to fail before there is a window. A wrong path should not flash one.
const GRACE: Duration = Duration::from_millis(100);

pub(super) fn run(options: Options) -> anyhow::Result<()> {
    let mut opening = Opening::start(&options);
    if options.source.is_some() {
        opening = opening.unless_failed_within(GRACE)?;
    }
    let size = options.size.unwrap_or_default().0.as_vec2();
    let viewport = egui::ViewportBuilder::default().with_inner_size(size.to_array()).with_app_id("vgeo-viewer");
    let native = eframe::NativeOptions {
        // Without this, eframe decodes and sets its own icon.
        viewport: viewport.with_icon(egui::IconData::default()),
        wgpu_options: ui::gpu_configuration(),
        // The picture is passed on as it is.
        dithering: false,
        ..Default::default()
    };
    let create = |creation: &eframe::CreationContext| {
        // A size that was asked for is in pixels, and a window's is in points.
        if let Some(window) = creation.winit_window().filter(|_| options.size.is_some()) {
            let points = egui::Vec2::from(size.to_array()) / window.scale_factor() as f32;
            creation.egui_ctx.send_viewport_cmd(egui::ViewportCommand::InnerSize(points));
        }
        Ok(Box::new(ui::App::new(creation, options, opening)?) as _)
    };
    eframe::run_native("vgeo", native, Box::new(create))
        .map_err(|error| anyhow!("no window could be opened ({error}); --screenshot OUT.png needs none"))
}

pub(crate) fn can_open(_source: &str) -> bool {
    true
}

/// Whether `source` is a mesh file, and so opens differently with another [`Options::up`].
pub(crate) fn converts(source: &str) -> bool {
    source.parse().is_ok_and(|location| crate::opening::mesh_file(&location).is_some())
}

pub(crate) fn open_dropped(_file: &dyn egui::DroppedFile, options: &Options) -> anyhow::Result<Opening> {
    Ok(Opening::start(options))
}

pub(crate) fn set_title(context: &egui::Context, name: &str) {
    context.send_viewport_cmd(egui::ViewportCommand::Title(format!("{} - vgeo", terminal::printable(name))));
}

/// A copied link is also a line of standard output, for where there is no clipboard.
pub(crate) fn announce(link: &str) -> anyhow::Result<()> {
    Ok(terminal::print(link)?)
}

/// Writes the trace under a new name in the current folder, and says where.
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

/// Without a device not even a message can be drawn.
pub(crate) fn fail(cause: &str) {
    super::say("error", cause);
    std::process::exit(1);
}

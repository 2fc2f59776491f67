//! Opens the desktop window.

use std::time::Duration;

use anyhow::anyhow;
use eframe::egui;

use crate::{Opening, Options, ui};

/// How long to wait for the source to fail before opening the window, so that a wrong path does not flash a window.
const FAILURE_WAIT: Duration = Duration::from_millis(100);

pub(super) fn run(options: Options) -> anyhow::Result<()> {
    let mut opening = Opening::start(&options);
    if options.source.is_some() {
        opening = opening.unless_failed_within(FAILURE_WAIT)?;
    }
    let size = options.size.unwrap_or_default().0.as_vec2();
    let viewport = egui::ViewportBuilder::default().with_inner_size(size.to_array()).with_app_id("vgeo-viewer");
    let native = eframe::NativeOptions {
        // Without this, eframe decodes and sets its own icon.
        viewport: viewport.with_icon(egui::IconData::default()),
        wgpu_options: ui::gpu_configuration(),
        // Present the picture unchanged.
        dithering: false,
        ..Default::default()
    };
    let create = |creation: &eframe::CreationContext| {
        // `--size` is in physical pixels, but a window's size is in logical points.
        if let Some(window) = creation.winit_window().filter(|_| options.size.is_some()) {
            let points = egui::Vec2::from(size.to_array()) / window.scale_factor() as f32;
            creation.egui_ctx.send_viewport_cmd(egui::ViewportCommand::InnerSize(points));
        }
        Ok(Box::new(ui::App::new(creation, options, opening)?) as _)
    };
    eframe::run_native("vgeo", native, Box::new(create))
        .map_err(|error| anyhow!("no window could be opened ({error}); --screenshot OUT.png needs none"))
}

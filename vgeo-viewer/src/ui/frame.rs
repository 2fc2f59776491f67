//! One iteration of the UI loop: handle input, lay out the panel, and draw the picture if it would change.

use std::time::Duration;

use eframe::egui;
use glam::UVec2;
use vgeo_render::{View, wgpu};

use super::{App, notices, panel, sources};
use crate::{options::Size, platform, state::State};

/// Extra frames to draw after the picture is final, so that TAA's history fills and the last counters and picks are
/// read back.
const EXTRA_FRAMES: u32 = 16;

impl App {
    fn take_opened(&mut self) {
        let opened = self.session.poll_opening();
        // Do this after a failure too, since that may have restored the previous scene.
        if let Some(scene) = self.session.scene().filter(|_| !matches!(opened, Ok(false))) {
            (self.camera, self.panel.copied) = Default::default();
            self.dropout_frame = 2;
            platform::set_title(&self.context, &scene.name);
        }
        self.report(opened.map(drop));
    }

    /// Draws a frame unless it would repeat the last one, and schedules the next repaint.
    fn draw(&mut self, State { reading, .. }: &State) -> anyhow::Result<()> {
        let session = &mut self.session;
        if session.opening().is_some() || session.is_loading_environment() {
            self.context.request_repaint_after(Duration::from_millis(30));
        }
        if session.catcher.stop.is_some() {
            return Ok(());
        }
        let is_watched = session.options.catch.is_some() || session.trace.is_some();
        let now = self.context.input(|input| input.time);
        let rest_of_pause = session.pause().as_secs_f64() - (now - self.drawn_at);
        if rest_of_pause > 0.0 && !is_watched && !self.camera.awaits_pick() {
            self.context.request_repaint_after(Duration::from_secs_f64(rest_of_pause));
            return Ok(());
        }
        let has_picture = reading.scene.containers > 0 && session.check().is_ok();
        if has_picture && (!session.is_picture_final() || is_watched || self.camera.awaits_pick()) {
            self.extra_frames = EXTRA_FRAMES;
        }
        // Failed loads are retried only while drawing, so keep drawing about once a second.
        let has_failures = reading.scene.failed + reading.residency.failed_pages + reading.residency.failed_tiles > 0;
        if has_failures {
            self.context.request_repaint_after(Duration::from_millis(1100));
        }
        if self.extra_frames > 0 || !session.is_up_to_date() || (has_failures && now - self.drawn_at >= 1.0) {
            (self.extra_frames, self.drawn_at) = (self.extra_frames.saturating_sub(1), now);
            self.camera.probe(session);
            session.draw()?;
            self.context.request_repaint();
        }
        Ok(())
    }

    fn paint_picture(&mut self, painter: &egui::Painter, rect: egui::Rect) {
        let stopped = self.session.catcher.stop.as_ref().map(|stop| &stop.pictures[self.dropout_frame]);
        let Some(picture) = stopped.or(self.session.target.picture()) else { return };
        let mut renderer = self.gpu.renderer.write();
        if let Some((_, id)) = self.texture.take_if(|(known, _)| known != picture) {
            renderer.free_texture(&id);
        }
        let register = || {
            (picture.clone(), renderer.register_native_texture(&self.gpu.device, picture, wgpu::FilterMode::Nearest))
        };
        let whole = egui::Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(1.0, 1.0));
        painter.image(self.texture.get_or_insert_with(register).1, rect, whole, egui::Color32::WHITE);
    }

    fn fit(&mut self, rect: egui::Rect) {
        let pixels = (rect.size() * self.context.pixels_per_point()).round();
        let size = UVec2::new(pixels.x as u32, pixels.y as u32).clamp(UVec2::ONE, UVec2::splat(View::MAX_SIZE));
        if std::mem::replace(&mut self.session.size, size) != size {
            // Notices are positioned from their size in the previous frame, and nothing else repaints while stopped at
            // a dropout.
            self.context.request_repaint();
        }
        // An explicit `--size` goes into links, so keep it equal to the actual size.
        self.session.options.size = self.session.options.size.map(|_| Size(size));
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if let Some(fault) = self.session.device_error.get() {
            return platform::fail(fault);
        }
        let rect = ui.max_rect();
        self.fit(rect);
        self.take_opened();
        let dropped = sources::open_dropped(&mut self.session, &self.context);
        self.report(dropped);

        let mut actions = Vec::new();
        self.read_keys(&mut actions);
        let response = ui.allocate_rect(rect, egui::Sense::click_and_drag());
        match &self.session.catcher.stop {
            Some(stop) => self.session.pose = stop.pose,
            None => self.camera.steer(&response, &mut self.session),
        }

        let state = self.session.state();
        let mut free = rect;
        if !state.options.no_panel {
            free.min.x = panel::show(&self.context, &state, &mut self.session.options, &mut self.panel, &mut actions);
        }
        let stop = self.session.catcher.stop.as_ref().map(|stop| (&stop.caught, self.dropout_frame));
        notices::show(&self.context, free, &state, stop, &mut actions);
        for action in actions {
            let outcome = self.act(action);
            self.report(outcome);
            self.context.request_repaint();
        }

        let applied = self.session.apply_options();
        self.report(applied);
        let drawn = self.draw(&state);
        self.report(drawn);
        self.paint_picture(ui.painter(), rect);
    }

    #[cfg(target_arch = "wasm32")]
    fn as_any_mut(&mut self) -> Option<&mut dyn std::any::Any> {
        Some(self)
    }
}

//! The graph of frame times.

use eframe::egui::{self, Color32, Ui};

use super::theme::{AMBER, GREEN};
use crate::{
    session::HISTORY,
    state::{FrameReading, FrameSample},
};

const HEIGHT: f32 = 44.0;

pub(super) fn show(ui: &mut Ui, history: &[FrameSample], frame: &FrameReading) {
    let gpu = frame.gpu_ms.map_or("GPU not timed".into(), |ms| format!("GPU {ms:.2} ms"));
    let cpu = format!("CPU {:.2} ms", frame.cpu_ms);
    egui::Sides::new().height(15.0).show(ui, |ui| ui.colored_label(GREEN, gpu), |ui| ui.colored_label(AMBER, cpu));

    // The scale leaves out the few slowest frames, which compile shaders and would flatten all the rest.
    let mut times: Vec<f64> = history.iter().map(|sample| sample.cpu_ms.max(sample.gpu_ms.unwrap_or(0.0))).collect();
    times.sort_by(f64::total_cmp);
    let top_ms = (1.2 * times.get(times.len() * 9 / 10).unwrap_or(&1.0)).max(0.25).log2().ceil().exp2();

    let (rect, _) = ui.allocate_exact_size(egui::vec2(ui.available_width(), HEIGHT), egui::Sense::hover());
    let painter = ui.painter_at(rect);
    painter.rect_filled(rect, 3, Color32::from_black_alpha(120));
    let line = |color: Color32, time: fn(&FrameSample) -> Option<f64>| {
        let points = history.iter().rev().enumerate().filter_map(|(age, sample)| {
            let height = (time(sample)? / top_ms).min(1.0) as f32;
            Some(rect.lerp_inside(egui::vec2(1.0 - age as f32 / (HISTORY - 1) as f32, 1.0 - height)))
        });
        painter.line(points.collect(), (1.0, color));
    };
    line(AMBER, |sample| Some(sample.cpu_ms));
    line(GREEN, |sample| sample.gpu_ms);
    let (corner, font) = (rect.min + egui::vec2(4.0, 2.0), egui::FontId::proportional(10.0));
    painter.text(corner, egui::Align2::LEFT_TOP, format!("{top_ms} ms"), font, Color32::GRAY);
}

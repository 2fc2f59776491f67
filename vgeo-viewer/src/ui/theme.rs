//! Colours, fonts and frames of the panel and the notices.

use std::sync::Arc;

use eframe::egui::{self, Color32};

pub(super) const MARGIN: f32 = 8.0;
pub(super) const RED: Color32 = Color32::from_rgb(255, 110, 100);
pub(super) const AMBER: Color32 = Color32::from_rgb(245, 190, 80);
pub(super) const GREEN: Color32 = Color32::from_rgb(120, 210, 130);

/// One font, which keeps the page's download small.
pub(super) fn set_style(context: &egui::Context) {
    let mut fonts = egui::FontDefinitions::empty();
    fonts.font_data.insert("text".into(), Arc::new(egui::FontData::from_static(epaint_default_fonts::UBUNTU_LIGHT)));
    fonts.families.values_mut().for_each(|family| family.push("text".into()));
    context.set_fonts(fonts);
    context.set_theme(egui::Theme::Dark);
    context.global_style_mut(|style| {
        style.visuals.widgets.noninteractive.fg_stroke.color = Color32::from_gray(205);
        style.visuals.widgets.inactive.fg_stroke.color = Color32::from_gray(225);
        style.interaction.selectable_labels = false;
        style.spacing.slider_width = 160.0;
    });
}

/// The background frame of the panel and the notices.
pub(super) fn card() -> egui::Frame {
    egui::Frame::new().fill(Color32::from_rgba_unmultiplied(20, 22, 26, 235)).corner_radius(6).inner_margin(MARGIN)
}

//! Overlays that stay visible when the panel is hidden: progress, errors, the choice of scenes and a caught dropout.

use eframe::egui::{self, Align2, Color32, RichText, Ui};

use super::{
    Action,
    theme::{AMBER, MARGIN, RED, card},
};
use crate::state::{Dropout, FrameRecord, State, Status, grouped};

const WIDTH: f32 = 480.0;
const HINT: &str =
    "drag to look  ·  right drag to orbit  ·  wheel to close in  ·  WASD to fly  ·  drop a file to open it";
/// For how many seconds from the start the hint is shown.
const HINT_SECONDS: f64 = 20.0;

/// Shows the notices in `free`, the part of the picture beside the panel. `stop` is a dropout, and the index of its
/// frame that is shown.
pub(super) fn show(
    context: &egui::Context,
    free: egui::Rect,
    state: &State,
    stop: Option<(&Dropout, usize)>,
    actions: &mut Vec<Action>,
) {
    let area = egui::Area::new(egui::Id::unique("notices"))
        .pivot(Align2::CENTER_TOP)
        .fixed_pos(free.center_top() + egui::vec2(0.0, MARGIN));
    area.show(context, |ui| {
        let mut notice = |body: &mut dyn FnMut(&mut Ui)| {
            card().show(ui, |ui| {
                ui.set_width((free.width() - 4.0 * MARGIN).clamp(160.0, WIDTH));
                body(ui);
            });
        };
        if let Some(activity) = &state.activity {
            notice(&mut |ui| {
                ui.label(activity);
                // Without a known fraction, animate the bar to show activity.
                let fraction = state.progress.unwrap_or(ui.input(|input| (0.5 * input.time).fract() as f32));
                ui.add(egui::ProgressBar::new(fraction).desired_height(6.0));
            });
        }
        if state.error.is_some() || !state.notes.is_empty() {
            notice(&mut |ui| {
                let lines =
                    state.error.iter().map(|error| (RED, error)).chain(state.notes.iter().map(|note| (AMBER, note)));
                lines.for_each(|(color, text)| {
                    _ = ui.add(egui::Label::new(RichText::new(text).color(color)).selectable(true))
                });
                if state.status != Status::Failed && ui.small_button("Dismiss").clicked() {
                    actions.push(Action::Dismiss);
                }
            });
        }
        if state.status == Status::Choosing {
            notice(&mut |ui| {
                ui.strong("Choose a scene");
                let height = 0.7 * free.height();
                egui::ScrollArea::vertical()
                    .max_height(height)
                    .min_scrolled_height(height)
                    .show(ui, |ui| choices(ui, state, actions));
                if !state.reading.scene.name.is_empty() && ui.small_button("Cancel").clicked() {
                    actions.push(Action::Dismiss);
                }
            });
        }
        if let Some((caught, dropout_frame)) = stop {
            notice(&mut |ui| dropout(ui, caught, dropout_frame, actions));
        }
        if state.reading.cut.frozen {
            notice(&mut |ui| _ = ui.colored_label(AMBER, "The cut is frozen: fly around it. X thaws it."));
        }
    });
    if !state.options.no_panel && context.input(|input| input.time) < HINT_SECONDS {
        let painter = context.layer_painter(egui::LayerId::new(egui::Order::Middle, egui::Id::unique("hint")));
        let text =
            painter.layout(HINT.into(), egui::FontId::proportional(13.0), Color32::WHITE, free.width() - 4.0 * MARGIN);
        let rect = Align2::CENTER_BOTTOM.anchor_size(free.center_bottom() - egui::vec2(0.0, 2.0 * MARGIN), text.size());
        painter.add(card().paint(rect));
        painter.galley(rect.min, text, Color32::WHITE);
    }
}

pub(super) fn choices(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let chosen = state.choices.iter().enumerate().filter(|(_, name)| ui.selectable_label(false, *name).clicked());
    actions.extend(chosen.map(|(index, _)| Action::Choose(index)));
}

fn dropout(ui: &mut Ui, caught: &Dropout, dropout_frame: usize, actions: &mut Vec<Action>) {
    ui.colored_label(
        RED,
        format!("{:.2}% of the picture dropped out in frame {}.", 100.0 * caught.dropped, caught.frame),
    );
    ui.horizontal_wrapped(|ui| {
        for (index, name) in ["-2", "-1", "the dropout", "+1", "+2"].into_iter().enumerate() {
            if ui.selectable_label(index == dropout_frame, name).clicked() {
                actions.push(Action::ShowDropoutFrame(index));
            }
        }
        if ui.button("Go on").clicked() {
            actions.push(Action::Resume);
        }
        ui.weak("arrows turn the pages; Space goes on");
    });
    five_frames(ui, caught);
}

/// The counters of a dropout and its neighbours, a frame a row.
pub(super) fn five_frames(ui: &mut Ui, caught: &Dropout) {
    egui::Grid::new(("frames", caught.frame)).min_col_width(0.0).show(ui, |ui| {
        let mut line = |cells: [String; 5]| {
            cells.into_iter().for_each(|cell| _ = ui.small(cell));
            ui.end_row();
        };
        line(["frame", "clusters", "clamped", "overflowed", "pages"].map(String::from));
        for &FrameRecord { frame, cut, resident_pages, .. } in &caught.frames {
            line(
                [frame, cut.clusters_drawn.into(), cut.clamped.into(), cut.overflowed.into(), resident_pages.into()]
                    .map(grouped),
            );
        }
    });
}

//! Keyboard shortcuts. The camera controller handles the movement keys.

use eframe::egui::{self, Key};
use vgeo_render::Colors;

use super::{Action, App, TAU_RANGE};
use crate::{Viewpoint, options::Choice};

/// All controls, as the panel lists them.
pub(super) const KEYS: [(&str, &str); 15] = [
    ("drag", "look around"),
    ("right or Alt drag", "orbit"),
    ("middle or Ctrl drag", "pan"),
    ("wheel", "close in"),
    ("double click", "go there"),
    ("W A S D, Q E", "fly; Shift hurries"),
    ("1 to 5", "viewpoints"),
    ("F", "frame the scene"),
    ("[ ]", "halve or double τ"),
    ("V", "next colours"),
    ("X", "freeze the cut"),
    ("J", "pin the jitter"),
    ("C, Ctrl+V", "copy, open a link"),
    ("T", "start, save a trace"),
    ("H", "hide the panel"),
];

impl App {
    pub(super) fn read_keys(&mut self, actions: &mut Vec<Action>) {
        if self.context.text_edit_focused() {
            return;
        }
        let (options, is_stopped) = (&mut self.session.options, self.session.catcher.stop.is_some());
        for event in self.context.input(|input| input.events.clone()) {
            let key = match event {
                egui::Event::Key { key, pressed: true, repeat: false, modifiers, .. } if !modifiers.command => key,
                egui::Event::Paste(text) => {
                    actions.push(Action::Open(text));
                    continue;
                }
                _ => continue,
            };
            match key {
                Key::ArrowLeft if is_stopped => {
                    actions.push(Action::ShowDropoutFrame(self.dropout_frame.saturating_sub(1)))
                }
                Key::ArrowRight if is_stopped => actions.push(Action::ShowDropoutFrame(self.dropout_frame + 1)),
                Key::Space if is_stopped => actions.push(Action::Resume),
                Key::Escape => actions.push(Action::Dismiss),
                Key::F => actions.push(Action::FrameScene),
                Key::C => actions.push(Action::CopyLink),
                Key::T => actions.push(Action::ToggleTrace),
                Key::X => actions.push(Action::ToggleFrozenCut),
                Key::H => options.no_panel = !options.no_panel,
                Key::J => options.pin_jitter = !options.pin_jitter,
                Key::OpenBracket | Key::Minus => options.tau = scaled_tau(options.tau, 0.5),
                Key::CloseBracket | Key::Plus | Key::Equals => options.tau = scaled_tau(options.tau, 2.0),
                Key::V => {
                    let mut later =
                        Colors::ALL.iter().map(|(_, mode)| *mode).skip_while(|mode| *mode != options.colors);
                    options.colors = later.nth(1).unwrap_or_default();
                }
                _ => {
                    let digits = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5];
                    let viewpoint = digits.into_iter().zip(Viewpoint::ALL).find(|(digit, _)| *digit == key);
                    actions.extend(viewpoint.map(|(_, (_, viewpoint))| Action::Go(viewpoint)));
                }
            }
        }
    }
}

/// Multiplies τ by `factor`, clamped to the slider's range. If a link set τ outside that range, it moves no further
/// out.
pub(super) fn scaled_tau(tau: f64, factor: f64) -> f64 {
    (tau * factor).clamp(TAU_RANGE.start().min(tau), TAU_RANGE.end().max(tau))
}

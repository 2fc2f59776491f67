//! The side panel. It displays only a [`State`], so `--state` writes everything that it shows.

use bytesize::ByteSize;
use eframe::egui::{self, Color32, RichText, Ui};
use vgeo_render::{Colors, Culling, Profiling, Raster, Side};

use super::{
    Action, TAU_RANGE, graph,
    keys::KEYS,
    theme::{AMBER, GREEN, MARGIN, RED, card},
};
use crate::{
    Options, Viewpoint,
    options::{Choice, Mirrored, Switch},
    state::{Reading, State, Status, grouped},
};

const WIDTH: f32 = 288.0;
const DEFAULT_CATCH: f64 = 0.001;

#[derive(Clone, Copy, PartialEq, Default)]
enum Tab {
    #[default]
    Readings,
    Time,
    Picture,
    Diagnosis,
    Keys,
}

const TABS: [(&str, Tab); 5] = [
    ("Readings", Tab::Readings),
    ("Time", Tab::Time),
    ("Picture", Tab::Picture),
    ("Diagnosis", Tab::Diagnosis),
    ("Keys", Tab::Keys),
];

/// What the panel keeps from frame to frame.
#[derive(Default)]
pub(super) struct Panel {
    tab: Tab,
    /// The link that was last copied, to select by hand if the clipboard refused it.
    pub copied: Option<String>,
}

/// Shows the panel, and returns the x coordinate of its right edge.
pub(super) fn show(
    context: &egui::Context,
    state: &State,
    options: &mut Options,
    panel: &mut Panel,
    actions: &mut Vec<Action>,
) -> f32 {
    let (reading, screen) = (&state.reading, context.content_rect());
    let body = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        heading(ui, state, options);
        let tau =
            egui::Slider::new(&mut options.tau, TAU_RANGE).logarithmic(true).clamping(egui::SliderClamping::Edits);
        // Showing fewer decimals through the slider's own setting would round a τ that a link gave.
        let tau = tau.custom_formatter(|tau, _| format!("{tau:.2} px")).text("error, τ");
        ui.add(tau).on_hover_text("The error that is allowed. Less is finer.");
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 3.0;
            ui.spacing_mut().button_padding.x = 3.0;
            let pressed = Viewpoint::ALL.into_iter().filter(|(name, _)| ui.button(*name).clicked());
            actions.extend(pressed.map(|(_, viewpoint)| Action::Go(viewpoint)));
        });
        choose(ui, "Colours", &mut options.colors);
        if let Some(legend) = legend(options.colors) {
            ui.weak(legend);
        }
        sharing(ui, state, &mut panel.copied, actions);
        ui.separator();
        ui.horizontal(|ui| {
            (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (4.0, 5.0);
            TABS.into_iter().for_each(|(name, tab)| _ = ui.selectable_value(&mut panel.tab, tab, name));
        });
        match panel.tab {
            Tab::Readings => {
                section(ui, "Scene", |ui| scene(ui, state, actions));
                section(ui, "Cut", |ui| cut(ui, state));
                section(ui, "Residency", |ui| residency(ui, reading, options));
                graph::show(ui, &state.history, &reading.frame);
            }
            Tab::Time => time(ui, state, options),
            Tab::Picture => picture(ui, reading, options),
            Tab::Diagnosis => diagnosis(ui, state, options, actions),
            Tab::Keys => KEYS.iter().for_each(|(keys, effect)| _ = row(ui, keys, *effect)),
        }
    };
    let height = (screen.height() - 4.0 * MARGIN).max(0.0);
    let area =
        egui::Area::new(egui::Id::unique("panel")).fixed_pos(screen.min + egui::Vec2::splat(MARGIN)).constrain(false);
    let scrolled =
        |ui: &mut Ui| egui::ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, body);
    area.show(context, |ui| card().show(ui, scrolled)).response.rect.right()
}

fn section(ui: &mut Ui, title: &str, body: impl FnOnce(&mut Ui)) {
    egui::CollapsingHeader::new(RichText::new(title).strong()).default_open(true).show_unindented(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        body(ui);
    });
}

/// A name at the left and its value at the right.
pub(super) fn row(ui: &mut Ui, name: &str, value: impl Into<RichText>) -> egui::Response {
    let sides = egui::Sides::new().height(15.0);
    sides.show(ui, |ui| ui.label(name), |ui| ui.label(value.into().strong())).0
}

fn count(ui: &mut Ui, name: &str, count: impl Into<u64>) -> egui::Response {
    row(ui, name, grouped(count.into()))
}

/// A counter that is highlighted unless it is zero.
fn warning_count(ui: &mut Ui, name: &str, count: impl Into<u64>, color: Color32) -> egui::Response {
    let count = count.into();
    let text = RichText::new(grouped(count));
    row(ui, name, if count > 0 { text.color(color) } else { text })
}

fn choose<T: Choice>(ui: &mut Ui, name: &str, value: &mut T) {
    let menu = egui::ComboBox::from_id_salt(name).selected_text(value.name()).width(130.0).height(400.0);
    let items = |ui: &mut Ui| T::ALL.iter().for_each(|&(name, choice)| _ = ui.selectable_value(value, choice, name));
    egui::Sides::new().show(ui, |ui| ui.label(name), |ui| menu.show_ui(ui, items));
}

fn heading(ui: &mut Ui, state: &State, options: &mut Options) {
    let name = &state.reading.scene.name;
    let short = name.trim_end_matches("scene.json").rsplit(['/', '\\']).find(|part| !part.trim_matches('.').is_empty());
    let (status, color) = match state.status {
        Status::Opening => ("opening", AMBER),
        Status::Choosing => ("choose a scene", AMBER),
        Status::Failed => ("failed", RED),
        Status::Streaming => ("streaming", AMBER),
        Status::Settled if state.reading.residency.refused > 0 => ("out of room", RED),
        Status::Settled => ("settled", GREEN),
        Status::Stopped => ("stopped", RED),
    };
    egui::Sides::new().shrink_left().truncate().show(
        ui,
        |ui| {
            ui.label(RichText::new(short.unwrap_or(if name.is_empty() { "vgeo" } else { name })).strong().size(15.0))
                .on_hover_text(name)
        },
        |ui| {
            options.no_panel |= ui.small_button("×").on_hover_text("Hide the panel; H brings it back").clicked();
            ui.colored_label(color, status);
        },
    );
}

fn legend(colors: Colors) -> Option<&'static str> {
    Some(match colors {
        Colors::Level => "Red is the source's own level; green and blue are coarser.",
        Colors::Overdraw => "Blue is one fragment in a pixel; red is eight.",
        Colors::Clamped => "Red is coarser than τ asks.",
        Colors::Difference => "The change since the last frame, × 16. Edges are shimmer; blobs are dropouts.",
        _ => return None,
    })
}

fn sharing(ui: &mut Ui, state: &State, copied: &mut Option<String>, actions: &mut Vec<Action>) {
    ui.horizontal(|ui| {
        if ui.button("Copy camera link").clicked() {
            actions.push(Action::CopyLink);
        }
        let label =
            if state.is_tracing { RichText::new("Stop and save trace").color(RED) } else { "Start a trace".into() };
        if ui.button(label).clicked() {
            actions.push(Action::ToggleTrace);
        }
    });
    if let Some(mut link) = copied.as_deref() {
        ui.add(egui::TextEdit::multiline(&mut link).desired_rows(1).desired_width(WIDTH).font(egui::TextStyle::Small));
        if ui.small_button("Done").clicked() {
            *copied = None;
        }
    }
}

fn scene(ui: &mut Ui, state: &State, actions: &mut Vec<Action>) {
    let scene = &state.reading.scene;
    count(ui, "containers", scene.containers);
    warning_count(ui, "failed", scene.failed, RED);
    scene.failures.iter().take(3).for_each(|failure| _ = ui.colored_label(RED, failure));
    row(
        ui,
        "instances (mirrored)",
        format!("{} ({})", grouped(scene.instances.into()), grouped(scene.mirrored.into())),
    );
    count(ui, "source triangles", scene.source_triangles);
    count(ui, "instanced triangles", scene.instanced_triangles);
    if !state.choices.is_empty() {
        let menu = egui::ComboBox::from_id_salt("scenes").selected_text("Open another scene").width(WIDTH);
        menu.show_ui(ui, |ui| super::notices::choices(ui, state, actions));
    }
}

fn cut(ui: &mut Ui, state: &State) {
    let cut = &state.reading.cut;
    count(ui, "triangles drawn", cut.triangles_drawn);
    count(ui, "clusters drawn", cut.clusters_drawn);
    count(ui, "clusters tested", cut.clusters_tested);
    count(ui, "nodes visited", cut.nodes_visited);
    warning_count(ui, "clamped", cut.clamped, AMBER).on_hover_text("Clusters drawn coarser than τ asks");
    warning_count(ui, "overflowed", cut.overflowed, RED)
        .on_hover_text("Pushes that found a queue full; it has grown since");
    if state.options.catch.is_some() {
        warning_count(ui, "dropouts caught", state.caught_count, RED).on_hover_text("They are listed under Diagnosis");
    }
}

fn residency(ui: &mut Ui, Reading { residency, .. }: &Reading, options: &mut Options) {
    budget(ui, "VRAM", residency.vram_bytes, residency.vram_budget, &mut options.vram);
    budget(ui, "RAM", residency.ram_bytes, residency.ram_budget, &mut options.ram);
    row(ui, "working buffers", ByteSize(residency.working_bytes).to_string())
        .on_hover_text("On the GPU, outside the budget");
    row(
        ui,
        "resident pages (pending)",
        format!("{} ({})", grouped(residency.resident_pages.into()), residency.pending),
    );
    count(ui, "resident tiles", residency.resident_tiles);
    row(ui, "read (requests)", format!("{} ({})", ByteSize(residency.bytes_read), grouped(residency.requests)));
    count(ui, "evictions", residency.evictions);
    warning_count(ui, "refused", residency.refused, RED).on_hover_text("Pages and tiles that a budget turned down");
    warning_count(ui, "failed pages", residency.failed_pages, RED);
    warning_count(ui, "failed tiles", residency.failed_tiles, RED);
    if let Some(cause) = &residency.page_error {
        ui.colored_label(RED, cause);
    }
}

/// A budget is chosen from a menu, not dragged, as each change rebuilds the pool.
fn budget(ui: &mut Ui, name: &str, used: u64, budget: u64, option: &mut Option<u64>) {
    let menu =
        egui::ComboBox::from_id_salt(name).selected_text(format!("of {}", ByteSize(budget))).width(104.0).height(400.0);
    let items = |ui: &mut Ui| {
        ui.selectable_value(option, None, "default");
        (19..=33).for_each(|power| _ = ui.selectable_value(option, Some(1 << power), ByteSize(1 << power).to_string()));
    };
    egui::Sides::new().show(
        ui,
        |ui| ui.label(name),
        |ui| (menu.show_ui(ui, items), ui.strong(ByteSize(used).to_string())),
    );
}

fn time(ui: &mut Ui, state: &State, options: &mut Options) {
    let frame = &state.reading.frame;
    graph::show(ui, &state.history, frame);
    ui.scope(|ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        ui.weak(format!("{}, {} × {}, {}", state.adapter, frame.width, frame.height, frame.raster));
        choose::<Profiling>(ui, "Timing", &mut options.timing);
        for time in &frame.passes {
            let name =
                if time.stage == time.pass { time.stage.into() } else { format!("{}: {}", time.stage, time.pass) };
            row(ui, &name, format!("{:.3} ms", time.ms));
        }
    });
}

/// A checkbox for a value that is not a plain `bool` field. Returns the new value if it was toggled.
fn checkbox(ui: &mut Ui, name: &str, mut is_on: bool) -> Option<bool> {
    ui.checkbox(&mut is_on, name).changed().then_some(is_on)
}

fn picture(ui: &mut Ui, Reading { frame, .. }: &Reading, options: &mut Options) {
    let switch = |is_on| if is_on { Switch::On } else { Switch::Off };
    options.shadows = checkbox(ui, "Shadows", frame.shadows).map(switch).or(options.shadows);
    options.ao = checkbox(ui, "Ambient occlusion", frame.ao).map(switch).or(options.ao);
    if let Some(is_on) = checkbox(ui, "Haze", !options.no_haze) {
        options.no_haze = !is_on;
    }
    if let Some(is_on) = checkbox(ui, "Temporal anti-aliasing", !options.no_taa) {
        options.no_taa = !is_on;
    }
    let exposure = egui::Slider::new(&mut options.exposure, 0.125..=8.0).logarithmic(true);
    ui.add(exposure.clamping(egui::SliderClamping::Edits).text("exposure"));
}

fn diagnosis(ui: &mut Ui, state: &State, options: &mut Options, actions: &mut Vec<Action>) {
    choose::<Raster>(ui, "Rasteriser", &mut options.raster);
    choose::<Culling>(ui, "Culling", &mut options.cull);
    choose::<Side>(ui, "Sides", &mut options.side);
    choose::<Mirrored>(ui, "Mirrored instances", &mut options.mirrored);
    actions.extend(checkbox(ui, "Freeze the cut", state.reading.cut.frozen).map(|_| Action::ToggleFrozenCut));
    ui.checkbox(&mut options.pin_jitter, "Pin the jitter");
    if let Some(is_on) = checkbox(ui, "Catch dropouts", options.catch.is_some()) {
        (options.catch, options.freeze) = (is_on.then_some(DEFAULT_CATCH), false);
    }
    let Some(fraction) = &mut options.catch else { return };
    ui.add(egui::Slider::new(fraction, 1e-5..=0.1).logarithmic(true).clamping(egui::SliderClamping::Edits));
    ui.checkbox(&mut options.freeze, "Stop at one");
    warning_count(ui, "caught", state.caught_count, RED);
    for caught in &state.caught {
        let title = format!("frame {}: {:.2}% of the picture", caught.frame, 100.0 * caught.dropped);
        ui.collapsing(title, |ui| {
            super::notices::five_frames(ui, caught);
            ui.add(egui::Label::new(RichText::new(&caught.link).small()).selectable(true));
            if ui.button("Go there").clicked() {
                actions.push(Action::Open(caught.link.clone()));
            }
        });
    }
}

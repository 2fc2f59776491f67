//! The interactive viewer, the same in a window and in a page: the picture, with the panel over it.

mod graph;
mod notices;
mod panel;
mod pilot;

use std::{sync::Arc, time::Duration};

use eframe::{
    egui::{self, Key},
    egui_wgpu::{self, RenderState},
};
use glam::UVec2;
use vgeo_render::{Colors, Runtime, View, format::Location, wgpu};

use self::pilot::Pilot;
#[cfg(not(target_arch = "wasm32"))]
use crate::native::window as host;
#[cfg(target_arch = "wasm32")]
use crate::web as host;
use crate::{
    Opening, Options, Session, Viewpoint,
    link::{Audience, Link},
    options::{Choice, Size},
    state::{State, Status},
    trace::Capture,
};

/// Frames drawn after the picture is final: TAA's average fills up, and the last counts and picks come back.
const SPARE_FRAMES: u32 = 16;
const TAU_RANGE: std::ops::RangeInclusive<f64> = 0.25..=16.0;

/// What a key or a button asks for, besides a change of the options.
#[derive(Clone, Debug)]
enum Action {
    Go(Viewpoint),
    FrameScene,
    CopyLink,
    ToggleCapture,
    ToggleFrozenCut,
    Choose(usize),
    /// Opens a link, a URL or a path.
    Open(String),
    /// Shows one of the five frames of a dropout.
    Page(usize),
    Resume,
    Dismiss,
}

/// How eframe is to make its device.
pub(crate) fn gpu_configuration() -> egui_wgpu::WgpuConfiguration {
    let setup = egui_wgpu::WgpuSetupCreateNew {
        device_descriptor: Arc::new(Runtime::device_descriptor),
        ..egui_wgpu::WgpuSetupCreateNew::without_display_handle()
    };
    egui_wgpu::WgpuConfiguration { wgpu_setup: setup.into(), ..Default::default() }
}

pub(crate) struct App {
    pub session: Session,
    pub context: egui::Context,
    gpu: RenderState,
    pilot: Pilot,
    /// The picture as egui knows it.
    texture: Option<(wgpu::TextureView, egui::TextureId)>,
    spare_frames: u32,
    /// When the last frame was drawn, on egui's clock.
    drawn_at: f64,
    /// Which of a dropout's five frames is shown.
    page: usize,
    panel: panel::Panel,
}

impl App {
    pub fn new(creation: &eframe::CreationContext, options: Options, opening: Opening) -> anyhow::Result<Self> {
        let gpu = anyhow::Context::context(creation.wgpu_render_state.clone(), "there is no GPU")?;
        panel::set_style(&creation.egui_ctx);
        Ok(Self {
            session: Session::new(&gpu.adapter, &gpu.device, &gpu.queue, options, opening)?,
            context: creation.egui_ctx.clone(),
            gpu,
            pilot: Pilot::default(),
            texture: None,
            spare_frames: 0,
            drawn_at: 0.0,
            page: 2,
            panel: Default::default(),
        })
    }

    /// Puts the camera somewhere at once.
    #[cfg(target_arch = "wasm32")]
    pub fn set_pose(&mut self, pose: crate::Pose) {
        self.pilot.stop();
        self.session.pose = pose;
        self.context.request_repaint();
    }

    /// Shows a failure in the window, which stays usable.
    fn report(&mut self, outcome: anyhow::Result<()>) {
        if let Err(error) = outcome {
            self.session.error = Some(format!("{error:#}"));
        }
    }

    /// The present options, for another source.
    fn options_for(&self, source: Option<String>) -> Options {
        Options { source, eye: None, at: None, fov: None, sun: None, ..self.session.options.clone() }
    }

    fn open(&mut self, text: &str) -> anyhow::Result<()> {
        let Some(link) = Link::parse(text)? else {
            let options = self.options_for(Some(text.trim().into()));
            self.session.open(options.clone(), Opening::start(&options));
            return Ok(());
        };
        let options = Options { size: self.session.options.size, ..link.options()? };
        let is_shown =
            |link: &String| Link::parse(link).is_ok_and(|own| own.is_some_and(|own| own.source == options.source));
        let own_links = [Audience::Chosen, Audience::Anyone].map(|audience| self.session.link(audience));
        if options.source.as_deref().is_none_or(|source| !host::can_open(source)) || own_links.iter().any(is_shown) {
            self.pilot.stop();
            return self.session.adopt(options);
        }
        self.session.open(options.clone(), Opening::start(&options));
        Ok(())
    }

    fn act(&mut self, action: Action) -> anyhow::Result<()> {
        let session = &mut self.session;
        match action {
            Action::Go(viewpoint) => self.pilot.visit(viewpoint, session),
            Action::FrameScene => self.pilot.fly(session.pose, session.survey.framed(session.pose, session.size)),
            Action::CopyLink => {
                let link = session.link(Audience::Chosen);
                self.context.copy_text(link.clone());
                host::announce(&link);
                self.panel.copied = Some(link);
            }
            Action::ToggleCapture => match session.capture.take() {
                None => session.capture = Some(Capture::new()),
                Some(capture) => session.notes = vec![host::save_trace(&capture.to_json(&session.state()))?],
            },
            Action::ToggleFrozenCut => session.is_cut_frozen ^= true,
            Action::Choose(index) => {
                let source = session.choices.get(index).map(|choice| match &choice.location {
                    Location::Path(path) => path.display().to_string(),
                    Location::Url(url) => url.to_string(),
                });
                self.open(&source.unwrap_or_default())?;
            }
            Action::Open(text) => self.open(&text)?,
            Action::Page(page) => self.page = page.min(4),
            Action::Resume => (session.catcher.stop, self.page) = (None, 2),
            Action::Dismiss => (session.error, session.notes) = (None, Vec::new()),
        }
        Ok(())
    }

    /// Reads the keys that are not the pilot's.
    fn read_keys(&mut self, actions: &mut Vec<Action>) {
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
            let mut scale_tau = |by: f64| options.tau = (options.tau * by).clamp(*TAU_RANGE.start(), *TAU_RANGE.end());
            match key {
                Key::ArrowLeft if is_stopped => actions.push(Action::Page(self.page.saturating_sub(1))),
                Key::ArrowRight if is_stopped => actions.push(Action::Page(self.page + 1)),
                Key::Space if is_stopped => actions.push(Action::Resume),
                Key::Escape => actions.push(Action::Dismiss),
                Key::F => actions.push(Action::FrameScene),
                Key::C => actions.push(Action::CopyLink),
                Key::T => actions.push(Action::ToggleCapture),
                Key::X => actions.push(Action::ToggleFrozenCut),
                Key::H => options.no_panel ^= true,
                Key::J => options.pin_jitter ^= true,
                Key::OpenBracket | Key::Minus => scale_tau(0.5),
                Key::CloseBracket | Key::Plus | Key::Equals => scale_tau(2.0),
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

    fn open_dropped_file(&mut self) -> anyhow::Result<()> {
        let files = self.context.input_mut(|input| std::mem::take(&mut input.raw.dropped_files));
        // With a model come its buffers and images, and with a manifest its containers.
        let rank = |name: &str| {
            ["json", "gltf", "glb", "obj", "ply", "stl", "vgeo"].iter().rev().position(|end| name.ends_with(end))
        };
        if let Some(file) = files.iter().max_by_key(|file| rank(&file.path().to_string_lossy().to_lowercase())) {
            let options = self.options_for(Some(file.path().display().to_string()));
            self.session.open(options.clone(), host::open_dropped(&**file, &options)?);
        }
        Ok(())
    }

    /// Draws a frame unless it would repeat the last one, and says when to come again.
    fn draw(&mut self, State { status, reading, .. }: &State) -> anyhow::Result<()> {
        let session = &mut self.session;
        if session.is_opening() {
            self.context.request_repaint_after(Duration::from_millis(30));
        }
        if session.catcher.stop.is_some() {
            return Ok(());
        }
        let is_watched = session.options.catch.is_some() || session.capture.is_some();
        let has_picture = reading.scene.containers > 0 && *status != Status::Failed;
        if has_picture && (!session.is_picture_final() || is_watched || self.pilot.awaits_pick()) {
            self.spare_frames = SPARE_FRAMES;
        }
        // What failed to load is tried again only within a frame.
        let has_failures = reading.scene.failed + reading.residency.failed_pages > 0;
        let now = self.context.input(|input| input.time);
        if has_failures {
            self.context.request_repaint_after(Duration::from_millis(1100));
        }
        if self.spare_frames > 0 || !session.is_up_to_date() || (has_failures && now - self.drawn_at >= 1.0) {
            (self.spare_frames, self.drawn_at) = (self.spare_frames.saturating_sub(1), now);
            self.pilot.probe(session);
            session.draw()?;
            self.context.request_repaint();
        }
        Ok(())
    }

    fn paint_picture(&mut self, painter: &egui::Painter, rect: egui::Rect) {
        let stopped = self.session.catcher.stop.as_ref().map(|stop| &stop.pictures[self.page]);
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
        self.session.size = size;
        // A size that was asked for goes into links, and so has to stay true.
        self.session.options.size = self.session.options.size.map(|_| Size(size));
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if let Some(fault) = self.session.device_fault.get() {
            return host::fail(fault);
        }
        let rect = ui.max_rect();
        self.fit(rect);
        let opened = self.session.poll_opening().map(|is_new| {
            if is_new {
                (self.pilot, self.panel.copied) = Default::default();
                host::set_title(&self.context, &self.session.reading().scene.name);
            }
        });
        self.report(opened);
        let dropped = self.open_dropped_file();
        self.report(dropped);

        let mut actions = Vec::new();
        self.read_keys(&mut actions);
        let response = ui.allocate_rect(rect, egui::Sense::click_and_drag());
        match &self.session.catcher.stop {
            Some(stop) => self.session.pose = stop.pose,
            None => self.pilot.steer(&response, &mut self.session),
        }

        let state = self.session.state();
        let mut free = rect;
        if !state.options.no_panel {
            free.min.x = panel::show(&self.context, &state, &mut self.session.options, &mut self.panel, &mut actions);
        }
        let stop = self.session.catcher.stop.as_ref().map(|stop| (&stop.caught, self.page));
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

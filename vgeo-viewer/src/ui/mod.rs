//! The interactive viewer, shared by the desktop and the browser: the picture, with the panel over it.

mod camera;
mod frame;
mod graph;
mod keys;
mod notices;
mod panel;
mod sources;
#[cfg(test)]
mod tests;
mod theme;

use std::sync::Arc;

use anyhow::Context;
use eframe::{
    egui,
    egui_wgpu::{self, RenderState},
};
use vgeo_render::{Runtime, wgpu};

use self::camera::CameraController;
use crate::{Opening, Options, Session, Viewpoint, link::Audience, platform, trace::Trace};

const TAU_RANGE: std::ops::RangeInclusive<f64> = 0.25..=16.0;

/// What a key or a button asks for, besides a change of the options.
#[derive(Clone, Debug)]
enum Action {
    Go(Viewpoint),
    FrameScene,
    CopyLink,
    ToggleTrace,
    ToggleFrozenCut,
    Choose(usize),
    /// Opens a link, a URL or a path.
    Open(String),
    /// Shows one of the five frames of a dropout.
    ShowDropoutFrame(usize),
    Resume,
    Dismiss,
}

/// The configuration from which eframe creates the device.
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
    camera: CameraController,
    /// The picture, and the id under which it is registered with egui.
    texture: Option<(wgpu::TextureView, egui::TextureId)>,
    extra_frames: u32,
    /// When the last frame was drawn, on egui's clock.
    drawn_at: f64,
    /// Which of a dropout's five frames is shown.
    dropout_frame: usize,
    panel: panel::Panel,
}

impl App {
    pub fn new(creation: &eframe::CreationContext, options: Options, opening: Opening) -> anyhow::Result<Self> {
        let gpu = creation.wgpu_render_state.clone().context("there is no GPU")?;
        theme::set_style(&creation.egui_ctx);
        Ok(Self {
            session: Session::new(&gpu.adapter, &gpu.device, &gpu.queue, options, opening)?,
            context: creation.egui_ctx.clone(),
            gpu,
            camera: CameraController::default(),
            texture: None,
            extra_frames: 0,
            drawn_at: 0.0,
            dropout_frame: 2,
            panel: Default::default(),
        })
    }

    /// Sets the camera immediately, and cancels any flight.
    #[cfg(target_arch = "wasm32")]
    pub fn look(&mut self, eye: glam::DVec3, at: glam::DVec3) -> anyhow::Result<()> {
        self.session.look(eye, at)?;
        self.camera.stop();
        self.context.request_repaint();
        Ok(())
    }

    /// Shows a failure in the window, which stays usable.
    fn report(&mut self, outcome: anyhow::Result<()>) {
        if let Err(error) = outcome {
            self.session.error = Some(format!("{error:#}"));
        }
    }

    fn act(&mut self, action: Action) -> anyhow::Result<()> {
        let session = &mut self.session;
        match action {
            Action::Go(viewpoint) => self.camera.visit(viewpoint, session),
            Action::FrameScene => self.camera.fly(session.pose, session.overview.framed(session.pose, session.size)),
            Action::CopyLink => {
                let link = session.link(Audience::Chosen);
                self.context.copy_text(link.clone());
                platform::publish_link(self.panel.copied.insert(link))?;
            }
            Action::ToggleTrace => toggle_trace(session, platform::save_trace)?,
            Action::ToggleFrozenCut => session.is_cut_frozen = !session.is_cut_frozen,
            Action::Choose(index) => session.choose(index),
            Action::Open(text) => {
                self.camera.stop();
                sources::open_text(session, &text)?;
            }
            Action::ShowDropoutFrame(dropout_frame) => self.dropout_frame = dropout_frame.min(4),
            Action::Resume => (session.catcher.stop, self.dropout_frame) = (None, 2),
            Action::Dismiss => session.dismiss(),
        }
        Ok(())
    }
}

/// Starts a trace, or ends it once it is saved.
fn toggle_trace(session: &mut Session, save: fn(&str) -> anyhow::Result<String>) -> anyhow::Result<()> {
    let Some(trace) = &session.trace else {
        session.trace = Some(Trace::new());
        return Ok(());
    };
    let note = save(&trace.to_json(&session.state())).context("the trace was not saved, and goes on")?;
    session.notes.push(note);
    session.trace = None;
    Ok(())
}

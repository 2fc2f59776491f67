//! The runtime, its scene and the camera: what the window, the browser and windowless runs have in common.

mod readings;
mod scenes;
mod waiting;

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, bail};
use bytesize::ByteSize;
use glam::UVec2;
use url::Url;
use vgeo_render::{
    Budgets, FrameTimes, Look, Mirroring, Profiling, Runtime, Target, View,
    format::{Manifest, SceneChoice},
    wgpu,
};
use web_time::Instant;

use self::{
    scenes::{Request, ShownScene, UnloadedScene},
    waiting::Waiting,
};
use crate::{
    Opening, Options, Pose,
    catcher::{Catcher, FrameInfo},
    environment::EnvironmentLoader,
    options::Mirrored,
    overview::SceneOverview,
    state::{FrameRecord, FrameSample},
    trace::Trace,
};

/// How many frames the graph shows.
pub(crate) const HISTORY: usize = 120;

/// One viewer, with or without a window.
pub(crate) struct Session {
    /// The settings. A change takes effect in the next frame, except for the source and the initial pose, which are
    /// read when a scene opens.
    pub options: Options,
    /// The camera.
    pub pose: Pose,
    /// Whether the cut is held while the camera moves.
    pub is_cut_frozen: bool,
    /// The dropout catcher, which runs while the options ask for it.
    pub catcher: Catcher,
    /// The error to show, if a request failed.
    pub error: Option<String>,
    /// Notes to show, in addition to the scene's own.
    pub notes: Vec<String>,
    /// The scenes of the folder that was opened, if it has several.
    pub choices: Vec<SceneChoice>,
    /// In a browser, the page's URL, used as the base of links.
    pub page: Option<Url>,
    pub trace: Option<Trace>,
    pub overview: SceneOverview,
    pub size: UVec2,
    pub runtime: Runtime,
    pub target: Target,
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    adapter: wgpu::AdapterInfo,
    pub device_error: Arc<OnceLock<String>>,
    environment: EnvironmentLoader,
    default_budgets: Budgets,
    asked_budgets: Budgets,
    request: Option<Request>,
    shown: Option<ShownScene>,
    /// The previous scene, kept until the current one has proved drawable.
    fallback: Option<UnloadedScene>,
    /// The last frame's view, look, options and whether its cut was frozen.
    drawn: Option<(View, Look, Options, bool)>,
    history: VecDeque<FrameSample>,
    times: Option<FrameTimes>,
    waiting: Waiting,
}

impl Session {
    /// Creates a session that will show the scene from `opening`. It takes over the device's error and device-lost
    /// callbacks.
    pub fn new(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        options: Options,
        opening: Opening,
    ) -> anyhow::Result<Self> {
        let device_error = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (device_error.clone(), device_error.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = on_error.set(format!("the GPU failed: {error}"))));
        device.set_device_lost_callback(move |_, cause| _ = on_loss.set(format!("the GPU was lost: {cause}")));

        let adapter = adapter.get_info();
        let runtime = Runtime::new(device, queue).with_context(|| adapter.name.clone())?;
        let (overview, size) = (SceneOverview::of(&Manifest::default()), options.size.unwrap_or_default().0);
        let budgets = runtime.scene().residency().budgets();
        Ok(Self {
            pose: overview.home(size),
            is_cut_frozen: false,
            catcher: Catcher::new(device),
            error: None,
            notes: Vec::new(),
            choices: Vec::new(),
            page: None,
            trace: None,
            overview,
            size,
            target: Target::new(&runtime),
            runtime,
            device: device.clone(),
            queue: queue.clone(),
            adapter,
            device_error,
            environment: EnvironmentLoader::default(),
            default_budgets: budgets,
            asked_budgets: budgets,
            request: Some(Request::new(options.clone(), opening, &options)),
            options,
            shown: None,
            fallback: None,
            drawn: None,
            history: VecDeque::new(),
            times: None,
            waiting: Waiting::default(),
        })
    }

    /// Applies the options to the runtime. An option that the runtime rejects is reverted, and the others still apply.
    pub fn apply_options(&mut self) -> anyhow::Result<()> {
        let timing = if self.trace.is_some() { Profiling::Passes } else { self.options.timing };
        // Ignore the error: without timestamp queries, GPU times are simply not shown.
        let _ = self.runtime.set_profiling(timing);
        self.target.set_frozen(self.is_cut_frozen);
        let raster = self.runtime.set_raster(self.options.raster);
        if raster.is_err() {
            self.options.raster = vgeo_render::Raster::Auto;
        }
        self.environment.poll(&mut self.runtime, &self.options.environment)?;
        self.apply_budgets()?;
        Ok(raster?)
    }

    fn apply_budgets(&mut self) -> anyhow::Result<()> {
        let asked = Budgets {
            ram_bytes: self.options.ram.unwrap_or(self.default_budgets.ram_bytes),
            vram_bytes: self.options.vram.unwrap_or(self.default_budgets.vram_bytes),
        };
        if asked != self.asked_budgets {
            let given = self.runtime.scene_mut().set_budgets(asked).inspect_err(|_| {
                let Budgets { ram_bytes, vram_bytes } = self.asked_budgets;
                (self.options.ram, self.options.vram) = (Some(ram_bytes), Some(vram_bytes));
            })?;
            self.asked_budgets = asked;
            if given.vram_bytes < asked.vram_bytes {
                let [given, asked] = [given, asked].map(|budgets| ByteSize(budgets.vram_bytes));
                self.notes.push(format!("the VRAM budget is {given}, not {asked}: this device binds no more"));
            }
        }
        Ok(())
    }

    /// Returns an error if the scene cannot be drawn at all.
    pub fn check(&self) -> anyhow::Result<()> {
        if let Some(fault) = self.device_error.get() {
            bail!("{fault}");
        }
        self.check_scene()
    }

    fn is_software(&self) -> bool {
        self.adapter.device_type == wgpu::DeviceType::Cpu
    }

    fn view_and_look(&self) -> (View, Look) {
        let Options { tau, cull, side, mirrored, .. } = self.options;
        let mirroring = match mirrored {
            Mirrored::Correct | Mirrored::Tint => Mirroring::Correct,
            Mirrored::Flip => Mirroring::Flip,
            Mirrored::Double => Mirroring::Double,
        };
        let view = View { tau: tau as f32, culling: cull, side, mirroring, ..self.pose.view(self.size) };
        (view, self.overview.look(&self.options, self.pose, self.is_software()))
    }

    fn to_draw(&self) -> (View, Look, Options, bool) {
        let (view, look) = self.view_and_look();
        (view, look, self.options.clone(), self.is_cut_frozen)
    }

    /// Whether the last frame was drawn from the present pose and options.
    pub fn is_up_to_date(&self) -> bool {
        self.drawn.as_ref() == Some(&self.to_draw())
    }

    /// Whether the panorama that the options name is still being read. [`Self::apply_options`] takes it in.
    pub fn is_loading_environment(&self) -> bool {
        self.environment.is_loading()
    }

    /// Whether another frame would only repeat the last one.
    pub fn is_picture_final(&self) -> bool {
        self.is_up_to_date()
            && !self.is_loading_environment()
            && self.runtime.scene().is_settled()
            && self.target.is_converged()
    }

    /// Whether the requested scene is open and its picture is final.
    pub fn is_settled(&self) -> bool {
        self.shown.is_some() && self.request.is_none() && self.is_picture_final()
    }

    /// How long to pause before the next frame, because the last ones only waited for the source.
    pub fn pause(&self) -> Duration {
        if self.is_up_to_date() { self.waiting.pause() } else { Duration::ZERO }
    }

    /// Whether reads are pending, and none has ended for several seconds.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn is_stalled(&self) -> bool {
        self.waiting.is_stalled()
    }

    /// Draws and submits one frame. It never waits.
    pub fn draw(&mut self) -> anyhow::Result<()> {
        let start = Instant::now();
        let drawn @ (view, look, ..) = self.to_draw();
        let is_same_view = self.drawn.as_ref() == Some(&drawn);
        self.drawn = Some(drawn);
        let mut encoder = self.record(&view, &look)?;
        let (frame, cut) = (self.runtime.frame(), self.cut_reading());
        if let Some(picture) = self.target.unblended_picture().filter(|_| self.options.catch.is_some()) {
            let stats = self.runtime.scene().residency().stats();
            let record = FrameRecord {
                frame,
                dropped: None,
                cut,
                resident_pages: stats.resident_pages,
                evictions: stats.evictions,
            };
            self.catcher.watch(
                &mut encoder,
                picture,
                FrameInfo {
                    record,
                    pose: self.pose,
                    jitters: look.taa && !look.pin_jitter,
                    stops: self.options.freeze,
                },
            );
        }
        self.queue.submit([encoder.finish()]);

        let cpu_ms = start.elapsed().as_secs_f64() * 1e3;
        self.history.drain(..self.history.len().saturating_sub(HISTORY - 1));
        self.history.push_back(FrameSample { frame, cpu_ms, gpu_ms: None });
        if let Some(trace) = &mut self.trace {
            trace.add_frame(frame, start, cpu_ms, view.size, cut);
        }
        self.count_geometries();
        let (scene, stats) = (self.runtime.scene(), self.runtime.scene().residency().stats());
        let is_waiting = is_same_view && !scene.residency().is_idle();
        self.waiting.count_frame(is_waiting.then(|| [scene.revision(), stats.requests, stats.bytes_read]));
        Ok(())
    }

    /// Draws the same view without jitter or effects, and without adding to the history. This also reads back the
    /// previous frame's GPU counters and times.
    #[cfg(not(target_arch = "wasm32"))]
    pub fn draw_plain(&mut self) -> anyhow::Result<()> {
        let encoder = self.record(&self.view_and_look().0, &Look::default())?;
        self.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn record(&mut self, view: &View, look: &Look) -> anyhow::Result<wgpu::CommandEncoder> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        self.runtime.begin_frame();
        self.runtime.draw(&mut encoder, &mut self.target, view, look)?;
        self.runtime.end_frame(&mut encoder);
        self.collect_readbacks();
        Ok(encoder)
    }
}

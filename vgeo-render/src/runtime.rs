//! The one object that an engine holds.

use vgeo_cut::{Scene, View};

use crate::{
    Attachment, Error, FrameTimes, Look, Panorama, environment::Environment, Profiling, Raster, Target, context::Context, pick::Picker, present::Presenter,
    recorder::Recorder, shading::Shading, timing::Timer, visibility::Visibility,
};

/// A [`Scene`], and the pipelines that draw it into any number of [`Target`]s.
///
/// A frame is [`begin_frame`](Self::begin_frame), then [`draw`](Self::draw) or [`rasterize`](Self::rasterize) for each
/// view, then [`end_frame`](Self::end_frame). Submit the encoder, or drop it, before the next frame begins; any number
/// of submitted frames may be in flight. After a device is lost, make a new runtime on the new one.
pub struct Runtime {
    context: Context,
    raster: Raster,
    presenter: Presenter,
    timer: Timer,
}

impl Runtime {
    /// The features and limits that the runtime would like of an adapter. Request them, or merge them with your own;
    /// it also runs with none of them, on WebGPU's defaults.
    pub fn device_descriptor(adapter: &wgpu::Adapter) -> wgpu::DeviceDescriptor<'static> {
        let wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, .. } = adapter.limits();
        wgpu::DeviceDescriptor {
            required_features: adapter.features() & (Raster::FEATURES_64 | wgpu::Features::TIMESTAMP_QUERY),
            required_limits: wgpu::Limits { max_storage_buffer_binding_size, max_buffer_size, ..Default::default() }
                .or_worse_values_from(&adapter.limits()),
            ..Default::default()
        }
    }

    /// An empty scene on the host's device.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, Error> {
        let context = Context::new(Scene::new(device, queue)?);
        Ok(Self {
            raster: Raster::Auto.on(device)?,
            presenter: Presenter::new(&context),
            timer: Timer::default(),
            context,
        })
    }

    /// The geometries, the instances and their residency.
    pub fn scene(&self) -> &Scene {
        &self.context.scene
    }

    /// The same, to edit, and to set budgets on.
    pub fn scene_mut(&mut self) -> &mut Scene {
        &mut self.context.scene
    }

    /// The rasteriser in use; never [`Raster::Auto`].
    pub fn raster(&self) -> Raster {
        self.raster
    }

    /// Chooses the rasteriser.
    pub fn set_raster(&mut self, raster: Raster) -> Result<(), Error> {
        self.raster = raster.on(&self.context.gpu.device)?;
        Ok(())
    }

    /// Lights the scene with a panorama in place of the built-in sun and sky or, with `None`, goes back to those. It submits
    /// the filtering of the panorama at once.
    pub fn set_environment(&mut self, panorama: Option<Panorama>) -> Result<(), Error> {
        let gpu = &self.context.gpu;
        self.context.environment = match panorama {
            Some(panorama) => Environment::new(gpu, panorama)?,
            None => Environment::none(gpu),
        };
        Ok(())
    }

    /// Starts or stops the timing of frames on the GPU, from the next frame.
    pub fn set_profiling(&mut self, profiling: Profiling) -> Result<(), Error> {
        if profiling != Profiling::Off && !self.context.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
        {
            return Err(Error::Unsupported("GPU timing: it has no timestamp queries"));
        }
        self.timer.profiling = profiling;
        Ok(())
    }

    /// The times of the earlier frames that came back as this one began, oldest first.
    pub fn frame_times(&self) -> &[FrameTimes] {
        &self.timer.arrived
    }

    /// How many frames have begun.
    pub fn frame(&self) -> u64 {
        self.context.scene.frame()
    }

    /// The layouts of [`Target::surface_groups`], for all shader stages.
    pub fn surface_layouts(&self) -> [&wgpu::BindGroupLayout; 2] {
        self.context.surface_layouts()
    }

    /// Streams, and uploads what has changed. It never waits.
    pub fn begin_frame(&mut self) {
        self.context.scene.begin_frame();
        self.timer.begin_frame(&self.context.gpu);
    }

    /// Records the filling of `target`'s visibility buffer, for shaders of your own: see [`wgsl::surface`](crate::wgsl::surface).
    pub fn rasterize(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &mut Target,
        view: &View,
    ) -> Result<(), Error> {
        self.record(encoder, target, view, None)
    }

    /// Records the same, and the built-in shading into [`Target::picture`].
    pub fn draw(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &mut Target,
        view: &View,
        look: &Look,
    ) -> Result<(), Error> {
        self.record(encoder, target, view, Some(look))
    }

    fn record(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &mut Target,
        view: &View,
        look: Option<&Look>,
    ) -> Result<(), Error> {
        let (context, Target { visibility, shading, picker }) = (&self.context, target);
        let recorder = &mut Recorder::new(encoder, &mut self.timer);
        if let Some(look) = look {
            shading.draw(context, recorder, visibility, view, look, self.raster)?;
        } else {
            visibility.prepare(context, view, self.raster)?;
            visibility.record(context, recorder, true);
            *shading = Shading::default();
        }
        if let Some(groups) = visibility.surface_groups() {
            picker.record(context, recorder, groups, view.eye);
        }
        visibility.finish(&context.gpu, recorder.encoder());
        Ok(())
    }

    /// Records the copying of `target`'s picture into the host's attachment.
    pub fn present<'a>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &Target,
        to: impl Into<Attachment<'a>>,
    ) -> Result<(), Error> {
        target.visibility.cut.check_scene(&self.context.scene)?;
        let drawn =
            (|| Some((target.view()?, target.picture()?, target.surface_groups()?)))().ok_or(Error::NotDrawn)?;
        let mut recorder = Recorder::new(encoder, &mut self.timer);
        recorder.stage = "present";
        self.presenter.present(&self.context, &mut recorder, drawn, to.into())
    }

    /// Records the reading back of what this frame's views wanted, and of its times.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.context.scene.end_frame(encoder);
        self.timer.end_frame(&self.context.gpu, encoder, self.context.scene.frame());
    }
}

impl Target {
    /// A target for `runtime`.
    pub fn new(runtime: &Runtime) -> Self {
        Self { visibility: Visibility::new(&runtime.context), shading: Shading::default(), picker: Picker::default() }
    }

    /// Shrinks every queue, for tests of overflow. They grow again as usual.
    #[cfg(feature = "testing")]
    pub fn shrink_queues(&mut self, runtime: &mut Runtime, spans: u32, clusters: u32, tiles: u32) {
        self.visibility.cut.shrink_queues(runtime.scene_mut(), spans, clusters);
        self.visibility.shrink_tile_queue(&runtime.context.gpu, tiles);
    }
}

//! The one object that an engine holds.

use std::sync::OnceLock;

use vgeo_cut::{CutError, Scene, View, gpu::read_blocking};

use crate::{
    Attachment, Error, FrameTimes, Look, Profiling, Raster, Target,
    pick::PickKernel,
    present::Presenter,
    raster::Rasterizers,
    recorder::Recorder,
    shading::{Shaders, Shading, Shared},
    timing::Timer,
};

/// A [`Scene`], and the pipelines that draw it into any number of [`Target`]s.
///
/// A frame is [`begin_frame`](Self::begin_frame), then [`draw`](Self::draw) or [`rasterize`](Self::rasterize) for each
/// view, then [`end_frame`](Self::end_frame). Submit the encoder, or drop it, before the next frame begins; any number
/// of submitted frames may be in flight. After a device is lost, make a new runtime on the new one.
pub struct Runtime {
    scene: Scene,
    raster: Raster,
    rasterizers: Rasterizers,
    shaders: OnceLock<Shaders>,
    pick_kernel: OnceLock<PickKernel>,
    presenter: Option<Presenter>,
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
        let scene = Scene::new(device, queue)?;
        Ok(Self {
            raster: Raster::Auto.on(device)?,
            rasterizers: Rasterizers::new(scene.gpu()),
            shaders: OnceLock::new(),
            pick_kernel: OnceLock::new(),
            presenter: None,
            timer: Timer::default(),
            scene,
        })
    }

    /// The geometries, the instances and their residency.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The same, to edit, and to set budgets on.
    pub fn scene_mut(&mut self) -> &mut Scene {
        &mut self.scene
    }

    /// The rasteriser in use; never [`Raster::Auto`].
    pub fn raster(&self) -> Raster {
        self.raster
    }

    /// Chooses the rasteriser.
    pub fn set_raster(&mut self, raster: Raster) -> Result<(), Error> {
        self.raster = raster.on(&self.scene.gpu().device)?;
        Ok(())
    }

    /// Starts or stops the timing of frames on the GPU, from the next frame.
    pub fn set_profiling(&mut self, profiling: Profiling) -> Result<(), Error> {
        if profiling != Profiling::Off && !self.scene.gpu().device.features().contains(wgpu::Features::TIMESTAMP_QUERY)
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
        self.scene.frame()
    }

    /// The layouts of [`Target::surface_groups`], for all shader stages.
    pub fn surface_layouts(&self) -> [&wgpu::BindGroupLayout; 2] {
        [self.scene.drawn_layout(), &self.rasterizers.surface_layout]
    }

    /// Streams, and uploads what has changed. It never waits.
    pub fn begin_frame(&mut self) {
        self.scene.begin_frame();
        self.timer.begin_frame(self.scene.gpu());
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
        let Self { scene, rasterizers, raster, .. } = self;
        let Target { visibility, shading, picker } = target;
        visibility.check(scene, view)?;
        let recorder = &mut Recorder::new(encoder, &mut self.timer);
        if let Some(look) = look {
            let shaders = self.shaders.get_or_init(|| Shaders::new(scene, rasterizers));
            let shared = Shared { scene, rasterizers, shaders, raster: *raster };
            Shading::fit(shading, &shared, view, look).draw(shared, recorder, visibility, view, look)?;
        } else {
            *shading = None;
            visibility.draw(scene, rasterizers, recorder, view, *raster, true)?;
        }
        if let Some(groups) = picker.asked.and(visibility.surface_groups()) {
            let kernel = self.pick_kernel.get_or_init(|| PickKernel::new(scene, rasterizers));
            picker.record(scene.gpu(), kernel, recorder, groups, view.eye);
        }
        visibility.finish(scene.gpu(), recorder.encoder());
        Ok(())
    }

    /// Records the copying of `target`'s picture into the host's attachment.
    pub fn present<'a>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: &Target,
        to: impl Into<Attachment<'a>>,
    ) -> Result<(), Error> {
        target.visibility.cut.check_scene(&self.scene)?;
        let drawn =
            (|| Some((target.view()?, target.picture()?, target.surface_groups()?)))().ok_or(Error::NotDrawn)?;
        let presenter = self.presenter.get_or_insert_with(|| Presenter::new(&self.scene, &self.rasterizers));
        let mut recorder = Recorder::new(encoder, &mut self.timer);
        recorder.stage = "present";
        presenter.present(&self.scene, &mut recorder, drawn, to.into())
    }

    /// Records the reading back of what this frame's views wanted, and of its times.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.scene.end_frame(encoder);
        self.timer.end_frame(self.scene.gpu(), encoder, self.scene.frame());
    }

    /// Waits for the GPU and gives the pixels of a texture of four bytes a pixel that has `COPY_SRC`, row by row from the
    /// top. It is for tools and tests, and fails in a browser.
    pub fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<[u8; 4]>, Error> {
        if texture.format().block_copy_size(None) != Some(4) || !texture.usage().contains(wgpu::TextureUsages::COPY_SRC)
        {
            return Err(CutError::Readback.into());
        }
        let row_bytes = (4 * texture.width()).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
            let size = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, size);
        };
        let padded = read_blocking(self.scene.gpu(), u64::from(row_bytes) * u64::from(texture.height()), copy)
            .ok_or(CutError::Readback)?;
        Ok(padded.chunks(row_bytes as usize / 4).flat_map(|row| &row[..texture.width() as usize]).copied().collect())
    }
}

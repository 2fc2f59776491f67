//! From a view to a finished visibility buffer: the cut's two passes, and a rasteriser after each.

mod compute;
mod hardware;

use std::sync::OnceLock;

use vgeo_cut::{
    CutStats, DepthSource, Pass, Scene, Step, View, ViewCut,
    gpu::{Binding, Gpu, Rebinding},
};

#[cfg(test)]
pub(crate) use self::compute::TileCounters;
use self::{
    compute::{ComputeKernels, Phase, TileQueue},
    hardware::{Attachments, HardwarePipelines},
};
use crate::{Error, recorder::Recorder};

const PIXEL_BYTES: u64 = 8;
const PASS_NAMES: [[&str; 6]; 2] = [
    ["instances", "roots", "groups", "clusters", "raster", "large"],
    ["instances 2", "roots 2", "groups 2", "clusters 2", "raster 2", "large 2"],
];

/// Which rasteriser fills the visibility buffer. All three draw the same picture.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Raster {
    /// [`Raster::Compute64`] where the device has it, and else [`Raster::Compute32`].
    #[default]
    Auto,
    /// In compute shaders, with 64-bit atomics.
    Compute64,
    /// In compute shaders, within WebGPU's defaults: depths first, then ids.
    Compute32,
    /// In an ordinary render pipeline.
    Hardware,
}

impl Raster {
    pub(crate) const FEATURES_64: wgpu::Features =
        wgpu::Features::SHADER_INT64.union(wgpu::Features::SHADER_INT64_ATOMIC_MIN_MAX);

    /// The rasteriser that this choice means on a device.
    pub(crate) fn on(self, device: &wgpu::Device) -> Result<Self, Error> {
        match (self, device.features().contains(Self::FEATURES_64)) {
            (Self::Auto, true) => Ok(Self::Compute64),
            (Self::Auto, false) => Ok(Self::Compute32),
            (Self::Compute64, false) => Err(Error::Unsupported("the compute64 rasteriser: it has no 64-bit atomics")),
            (chosen, _) => Ok(chosen),
        }
    }
}

/// The rasterisers' pipelines, each compiled when first used.
pub(crate) struct Rasterizers {
    pub surface_layout: wgpu::BindGroupLayout,
    compute: ComputeKernels,
    hardware: OnceLock<HardwarePipelines>,
}

impl Rasterizers {
    pub fn new(gpu: &Gpu) -> Self {
        let stages = wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::VERTEX_FRAGMENT;
        Self {
            surface_layout: gpu.layout("vgeo surface", stages, &[Binding::Read; 2]),
            compute: ComputeKernels::new(gpu),
            hardware: OnceLock::new(),
        }
    }
}

/// One view's cut and visibility buffer.
pub(crate) struct Visibility {
    pub cut: ViewCut,
    pub buffer: wgpu::Buffer,
    tiles: TileQueue,
    attachments: Option<Attachments>,
    surface_binding: Rebinding,
}

impl Visibility {
    pub fn new(scene: &Scene) -> Self {
        let gpu = scene.gpu();
        let buffer = gpu.storage("vgeo visibility", 16);
        Self {
            cut: ViewCut::new(scene),
            buffer,
            tiles: TileQueue::new(gpu),
            attachments: None,
            surface_binding: Rebinding::default(),
        }
    }

    /// The bind groups of [`wgsl::surface`](crate::wgsl::surface).
    pub fn surface_groups(&self) -> Option<[&wgpu::BindGroup; 2]> {
        Some([self.cut.bind_group()?, self.surface_binding.current()?])
    }

    pub fn stats(&self) -> CutStats {
        let mut stats = self.cut.stats();
        stats.overflowed += self.tiles.spilled();
        stats
    }

    pub fn working_bytes(&self) -> u64 {
        self.cut.working_bytes() + self.buffer.size() + self.tiles.bytes()
    }

    pub fn starve_tiles(&mut self, capacity: u32) {
        self.tiles.starve(capacity);
    }

    /// Refuses a view that it cannot draw, before anything is made for it.
    pub fn check(&self, scene: &Scene, view: &View) -> Result<(), Error> {
        view.check()?;
        // This limit is lower than the cut's own.
        let max_pixels = scene.gpu().max_binding_bytes() / PIXEL_BYTES;
        if u64::from(view.size.element_product()) > max_pixels {
            return Err(Error::ViewTooLarge(max_pixels));
        }
        Ok(self.cut.check(scene, view)?)
    }

    /// Records the filling of the visibility buffer. `raster` is not [`Raster::Auto`]. With `needs_ids` false, as for a
    /// shadow map, only the depths are sure to be there.
    pub fn draw(
        &mut self,
        scene: &mut Scene,
        rasterizers: &Rasterizers,
        recorder: &mut Recorder,
        view: &View,
        raster: Raster,
        needs_ids: bool,
    ) -> Result<(), Error> {
        self.cut.prepare(scene, view)?;
        let (scene, gpu) = (&*scene, scene.gpu());
        let bytes = (PIXEL_BYTES * u64::from(view.size.element_product())).next_multiple_of(16);
        if self.buffer.size() != bytes {
            self.buffer = gpu.storage("vgeo visibility", bytes);
        }
        self.surface_binding.update(gpu, &rasterizers.surface_layout, &[&self.buffer, scene.moved_instances()]);
        let Self { cut, buffer, tiles, attachments, .. } = self;
        tiles.prepare(gpu, &rasterizers.compute, cut, buffer, view.size);

        let hardware =
            (raster == Raster::Hardware).then(|| rasterizers.hardware.get_or_init(|| HardwarePipelines::new(scene)));
        attachments.take_if(|attachments| hardware.is_none() || !attachments.fits(view.size, buffer));
        let hardware = hardware.map(|pipelines| {
            (pipelines, &*attachments.get_or_insert_with(|| Attachments::new(gpu, pipelines, view.size, buffer)))
        });
        let compute = &rasterizers.compute;
        compute.clear(recorder.compute("clear"), tiles, buffer);

        for pass in [Pass::First, Pass::Second].into_iter().take(1 + usize::from(cut.has_second_pass())) {
            if pass == Pass::Second {
                let depth = hardware
                    .map_or_else(|| DepthSource::Buffer(buffer.clone()), |(_, attachments)| attachments.depth_source());
                cut.build_pyramid(recorder.compute("pyramid"), depth);
            }
            let [steps @ .., small, large] = PASS_NAMES[pass as usize];
            for (step, name) in Step::ALL.into_iter().zip(steps) {
                cut.select_step(recorder.compute(name), pass, step);
            }
            match hardware {
                Some((pipelines, attachments)) => pipelines.draw(recorder, small, cut, attachments, pass),
                None => compute.run(scene, recorder, [small, large], cut, tiles, raster, Phase::Depths(pass)),
            }
        }
        match hardware {
            Some((pipelines, attachments)) => pipelines.resolve(recorder, attachments),
            None if raster == Raster::Compute32 && needs_ids => {
                compute.run(scene, recorder, ["ids", "large ids"], cut, tiles, raster, Phase::Ids)
            }
            None => {}
        }
        Ok(())
    }

    /// Records the counting of each pixel's fragments into `counts`, after a draw with [`Raster::Compute32`].
    pub fn count_overdraw(
        &self,
        scene: &Scene,
        rasterizers: &Rasterizers,
        recorder: &mut Recorder,
        counts: &wgpu::Buffer,
    ) {
        recorder.encoder().clear_buffer(counts, 0, None);
        rasterizers.compute.run(
            scene,
            recorder,
            ["overdraw"; 2],
            &self.cut,
            &self.tiles,
            Raster::Compute32,
            Phase::Overdraw(counts),
        );
    }

    /// Records the reading back of the counters. It ends the open compute pass, so it comes last.
    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.cut.finish(encoder);
        self.tiles.finish(gpu, encoder);
    }
}

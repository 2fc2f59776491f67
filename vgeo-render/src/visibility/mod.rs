//! From a view to a finished visibility buffer: the cut's two passes, and a rasteriser after each.

mod compute;
mod hardware;

use vgeo_cut::{CutStats, DepthSource, Pass, Step, View, ViewCut};
use vgeo_gpu::{CachedBindGroup, Gpu};

#[cfg(test)]
pub(crate) use self::compute::TileCounters;
use self::{
    compute::{ComputeRaster, Phase},
    hardware::HardwareRaster,
};
use crate::{Error, context::Context, recorder::Recorder};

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

enum Rasterizer {
    Compute(ComputeRaster),
    Hardware(HardwareRaster),
}

/// One view's cut and visibility buffer.
pub(crate) struct Visibility {
    pub cut: ViewCut,
    pub buffer: wgpu::Buffer,
    /// `None` before the first view.
    rasterizer: Option<Rasterizer>,
    binding: CachedBindGroup,
}

impl Visibility {
    pub fn new(context: &Context) -> Self {
        Self {
            cut: ViewCut::new(&context.scene),
            buffer: context.gpu.storage("vgeo visibility", 16),
            rasterizer: None,
            binding: CachedBindGroup::default(),
        }
    }

    /// The bind groups of [`wgsl::surface`](crate::wgsl::surface).
    pub fn surface_groups(&self) -> Option<[&wgpu::BindGroup; 2]> {
        Some([self.cut.bind_group()?, self.binding.current()?])
    }

    pub fn stats(&self) -> CutStats {
        let mut stats = self.cut.stats();
        if let Some(Rasterizer::Compute(compute)) = &self.rasterizer {
            stats.overflowed += compute.spilled();
        }
        stats
    }

    pub fn working_bytes(&self) -> u64 {
        let rasterizer = match &self.rasterizer {
            Some(Rasterizer::Compute(compute)) => compute.bytes(),
            Some(Rasterizer::Hardware(hardware)) => hardware.bytes(),
            None => 0,
        };
        self.cut.working_bytes() + self.buffer.size() + rasterizer
    }

    #[cfg(feature = "testing")]
    pub fn shrink_tile_queue(&mut self, gpu: &Gpu, capacity: u32) {
        if let Some(Rasterizer::Compute(compute)) = &mut self.rasterizer {
            compute.shrink_queue(gpu, capacity);
        }
    }

    /// Takes this frame's view, or refuses it and changes nothing. `raster` is not [`Raster::Auto`].
    pub fn prepare(&mut self, context: &Context, view: &View, raster: Raster) -> Result<(), Error> {
        let gpu = &context.gpu;
        let (pixels, max_pixels) = (view.size.as_u64vec2().element_product(), gpu.max_binding_bytes() / PIXEL_BYTES);
        // A side that is too long is the cut's to refuse.
        if pixels > max_pixels && view.size.max_element() <= View::MAX_SIZE {
            return Err(Error::ViewTooLarge(max_pixels));
        }
        self.cut.prepare(&context.scene, view)?;

        let bytes = (PIXEL_BYTES * pixels).next_multiple_of(16);
        if self.buffer.size() != bytes {
            self.buffer = gpu.storage("vgeo visibility", bytes);
        }
        self.binding.update(gpu, context.surface_layouts()[1], &[&self.buffer]);
        self.rasterizer.take_if(|rasterizer| match rasterizer {
            Rasterizer::Compute(compute) => {
                raster != if compute.has_atomic64 { Raster::Compute64 } else { Raster::Compute32 }
            }
            Rasterizer::Hardware(hardware) => raster != Raster::Hardware || hardware.size != view.size,
        });
        let rasterizer = self.rasterizer.get_or_insert_with(|| match raster {
            Raster::Hardware => Rasterizer::Hardware(HardwareRaster::new(context, view.size, &self.buffer)),
            _ => Rasterizer::Compute(ComputeRaster::new(context, raster == Raster::Compute64)),
        });
        if let Rasterizer::Compute(compute) = rasterizer {
            compute.prepare(gpu, &self.cut, &self.buffer, view.size);
        }
        Ok(())
    }

    /// Records the filling of the visibility buffer for the prepared view. With `needs_ids` false, as for a shadow map,
    /// only the depths are sure to be there.
    pub fn record(&mut self, context: &Context, recorder: &mut Recorder, needs_ids: bool) {
        let Self { cut, buffer, rasterizer: Some(rasterizer), .. } = self else { return };
        if let Rasterizer::Compute(compute) = rasterizer {
            compute.clear(recorder, buffer);
        }
        for pass in [Pass::First, Pass::Second].into_iter().take(1 + usize::from(cut.has_second_pass())) {
            if pass == Pass::Second {
                let depth = match rasterizer {
                    Rasterizer::Compute(_) => DepthSource::Buffer(buffer.clone()),
                    Rasterizer::Hardware(hardware) => hardware.depth_source(),
                };
                cut.build_pyramid(recorder.compute("pyramid"), depth);
            }
            let [steps @ .., small, large] = PASS_NAMES[pass as usize];
            for (step, name) in Step::ALL.into_iter().zip(steps) {
                cut.select_step(recorder.compute(name), pass, step);
            }
            match rasterizer {
                Rasterizer::Compute(compute) => {
                    compute.run(context, recorder, [small, large], cut, Phase::Depths(pass))
                }
                Rasterizer::Hardware(hardware) => hardware.draw(recorder, small, cut, pass),
            }
        }
        match rasterizer {
            Rasterizer::Compute(compute) if needs_ids && !compute.has_atomic64 => {
                compute.run(context, recorder, ["ids", "large ids"], cut, Phase::Ids);
            }
            Rasterizer::Compute(_) => {}
            Rasterizer::Hardware(hardware) => hardware.resolve(recorder),
        }
    }

    /// Records the counting of each pixel's fragments into `counts`, after a frame with [`Raster::Compute32`].
    pub fn count_overdraw(&self, context: &Context, recorder: &mut Recorder, counts: &wgpu::Buffer) {
        if let Some(Rasterizer::Compute(compute)) = &self.rasterizer {
            recorder.encoder().clear_buffer(counts, 0, None);
            compute.run(context, recorder, ["overdraw"; 2], &self.cut, Phase::Overdraw(counts));
        }
    }

    /// Records the reading back of the counters. It ends the open compute pass, so it comes last.
    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.cut.finish(encoder);
        if let Some(Rasterizer::Compute(compute)) = &mut self.rasterizer {
            compute.finish(gpu, encoder);
        }
    }
}

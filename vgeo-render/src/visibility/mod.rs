//! From a view to a finished visibility buffer: the cut's two passes, and a rasteriser after each.

mod bins;
mod buffer;
mod compute;
mod hardware;

use glam::UVec2;
use vgeo_cut::{CutStats, DepthSource, Pass, Step, View, ViewCut};
use vgeo_gpu::{Gpu, shaders};

pub(crate) use self::buffer::LAYERS;
#[cfg(test)]
pub(crate) use self::{bins::BinCounters, compute::TileCounters};
use self::{
    bins::{Bins, List},
    buffer::{LAYERED_PLANES, PLANE_BYTES, VisibilityBuffer},
    compute::{ComputeRaster, Phase},
    hardware::HardwareRaster,
};
use crate::{Error, context::Context, recorder::Recorder};

/// By pass, the names among the GPU's times of the cut's steps, of binning, and of the opaque and the masked kernels.
const STEP_NAMES: [[&str; 4]; 2] =
    [["instances", "roots", "groups", "clusters"], ["instances 2", "roots 2", "groups 2", "clusters 2"]];
const BIN_NAMES: [&str; 2] = ["bins", "bins 2"];
const RASTER_NAMES: [[&str; 2]; 2] = [["raster", "large"], ["raster 2", "large 2"]];
const MASKED_NAMES: [[&str; 2]; 2] = [["masked", "large masked"], ["masked 2", "large masked 2"]];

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

/// What a view does with translucent surfaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Translucency {
    /// It keeps the nearest few in each pixel, in order. Where the device cannot bind that much, it dithers.
    Layered,
    /// It draws each fragment as opaque, or not at all, with the probability of its opacity.
    Dithered,
}

/// All that decides which kernels and buffers a view needs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Config {
    size: UVec2,
    raster: Raster,
    has_alpha: bool,
    has_layers: bool,
    dithers: bool,
}

enum Opaque {
    /// With the rasteriser for masked clusters, if there can be any.
    Compute(Box<ComputeRaster>, Option<Box<ComputeRaster>>),
    Hardware(Box<HardwareRaster>),
}

struct Rasterizers {
    config: Config,
    buffer: VisibilityBuffer,
    opaque: Opaque,
    /// Fills the layers, whichever rasteriser fills the first plane.
    blended: Option<ComputeRaster>,
    bins: Option<Bins>,
}

impl Rasterizers {
    fn new(context: &Context, config: Config) -> Self {
        let buffer = VisibilityBuffer::new(context, config.size, config.has_layers);
        let opaque = if config.raster == Raster::Hardware {
            let shader =
                if config.has_alpha { shaders::masked_hardware(config.dithers) } else { shaders::raster_hardware() };
            Opaque::Hardware(Box::new(HardwareRaster::new(context, shader, config.size, &buffer.buffer)))
        } else {
            let of_list = |list| Box::new(ComputeRaster::new(context, list, config.raster == Raster::Compute64));
            Opaque::Compute(
                of_list(config.has_alpha.then_some(List::Opaque)),
                config.has_alpha.then(|| of_list(Some(List::Masked))),
            )
        };
        let blended = config.has_layers.then(|| ComputeRaster::new(context, Some(List::Blended), false));
        Self { config, buffer, opaque, blended, bins: None }
    }

    fn compute_rasters(&self) -> impl Iterator<Item = &ComputeRaster> {
        let opaque = match &self.opaque {
            Opaque::Compute(opaque, masked) => [Some(&**opaque), masked.as_deref()],
            Opaque::Hardware(_) => [None, None],
        };
        opaque.into_iter().flatten().chain(&self.blended)
    }

    /// Calls `visit` with each compute rasteriser, and the bins that it reads.
    fn for_each_compute_raster(&mut self, mut visit: impl FnMut(&mut ComputeRaster, Option<&Bins>)) {
        if let Opaque::Compute(opaque, masked) = &mut self.opaque {
            visit(opaque, self.bins.as_ref());
            masked.iter_mut().for_each(|masked| visit(masked, self.bins.as_ref()));
        }
        self.blended.iter_mut().for_each(|blended| visit(blended, self.bins.as_ref()));
    }
}

/// One view's cut and visibility buffer.
pub(crate) struct Visibility {
    pub cut: ViewCut,
    /// `None` before the first view.
    rasterizers: Option<Rasterizers>,
}

impl Visibility {
    pub fn new(context: &Context) -> Self {
        Self { cut: ViewCut::new(&context.scene), rasterizers: None }
    }

    pub fn buffer(&self) -> Option<&wgpu::Buffer> {
        Some(&self.rasterizers.as_ref()?.buffer.buffer)
    }

    pub fn has_layers(&self) -> bool {
        self.rasterizers.as_ref().is_some_and(|rasterizers| rasterizers.buffer.has_layers())
    }

    /// The bind groups of [`wgsl::surface`](crate::wgsl::surface).
    pub fn surface_groups(&self) -> Option<[&wgpu::BindGroup; 2]> {
        Some([self.cut.bind_group()?, &self.rasterizers.as_ref()?.buffer.surface_group])
    }

    pub fn stats(&self) -> CutStats {
        let mut stats = self.cut.stats();
        stats.overflowed +=
            self.rasterizers.iter().flat_map(Rasterizers::compute_rasters).map(ComputeRaster::spilled).sum::<u32>();
        stats
    }

    pub fn working_bytes(&self) -> u64 {
        let Some(rasterizers) = &self.rasterizers else { return self.cut.working_bytes() };
        let hardware = if let Opaque::Hardware(hardware) = &rasterizers.opaque { hardware.bytes() } else { 0 };
        let queues: u64 = rasterizers.compute_rasters().map(ComputeRaster::bytes).sum();
        let bins = rasterizers.bins.as_ref().map_or(0, |bins| bins.buffer.size());
        self.cut.working_bytes() + rasterizers.buffer.buffer.size() + hardware + queues + bins
    }

    #[cfg(feature = "testing")]
    pub fn shrink_tile_queues(&mut self, gpu: &Gpu, capacity: u32) {
        if let Some(rasterizers) = &mut self.rasterizers {
            rasterizers.for_each_compute_raster(|raster, _| raster.shrink_queue(gpu, capacity));
        }
    }

    /// Takes this frame's view, or refuses it and changes nothing. `raster` is not [`Raster::Auto`].
    pub fn prepare(
        &mut self,
        context: &Context,
        view: &View,
        raster: Raster,
        translucency: Translucency,
    ) -> Result<(), Error> {
        let gpu = &context.gpu;
        let (pixels, max_pixels) = (view.size.as_u64vec2().element_product(), gpu.max_binding_bytes() / PLANE_BYTES);
        // A side that is too long is the cut's to refuse.
        if pixels > max_pixels && view.size.max_element() <= View::MAX_SIZE {
            return Err(Error::ViewTooLarge(max_pixels));
        }
        self.cut.prepare(&context.scene, view)?;

        let counts = context.scene.alpha_counts();
        let has_layers =
            counts.translucent > 0 && translucency == Translucency::Layered && pixels * LAYERED_PLANES <= max_pixels;
        let config = Config {
            size: view.size,
            raster,
            has_alpha: counts.masked + counts.translucent > 0,
            has_layers,
            dithers: counts.translucent > 0 && !has_layers,
        };
        self.rasterizers.take_if(|rasterizers| rasterizers.config != config);
        let rasterizers = self.rasterizers.get_or_insert_with(|| Rasterizers::new(context, config));
        if config.has_layers || config.has_alpha && raster != Raster::Hardware {
            let capacity = self.cut.max_clusters();
            rasterizers.bins.take_if(|bins| bins.capacity != capacity);
            rasterizers.bins.get_or_insert_with(|| Bins::new(context, capacity)).prepare(gpu, config.dithers);
        }
        let buffer = rasterizers.buffer.buffer.clone();
        rasterizers.for_each_compute_raster(|raster, bins| raster.prepare(gpu, &self.cut, &buffer, bins, view.size));
        Ok(())
    }

    /// Records the filling of the visibility buffer for the prepared view. With `needs_ids` false, as for a shadow map,
    /// only the depths are sure to be there.
    pub fn record(&mut self, context: &Context, recorder: &mut Recorder, needs_ids: bool) {
        let Self { cut, rasterizers: Some(Rasterizers { buffer, opaque, blended, bins, .. }) } = self else { return };
        let bins = bins.as_ref();
        buffer.clear(recorder, cut);
        for pass in [Pass::First, Pass::Second].into_iter().take(1 + usize::from(cut.has_second_pass())) {
            let index = pass as usize;
            if pass == Pass::Second {
                let depth = match opaque {
                    Opaque::Compute(..) => DepthSource::Buffer(buffer.buffer.clone()),
                    Opaque::Hardware(hardware) => hardware.depth_source(),
                };
                cut.build_pyramid(recorder.compute("pyramid"), depth);
            }
            for (step, name) in Step::ALL.into_iter().zip(STEP_NAMES[index]) {
                cut.select_step(recorder.compute(name), pass, step);
            }
            if let Some(bins) = bins {
                bins.record(context, recorder, BIN_NAMES[index], cut, pass);
            }
            match opaque {
                Opaque::Compute(opaque, masked) => {
                    // Opaque clusters go first, so that masked fragments behind them fetch no texel.
                    opaque.run(context, recorder, RASTER_NAMES[index], cut, bins, Phase::Depths(pass));
                    if let Some(masked) = masked {
                        masked.run(context, recorder, MASKED_NAMES[index], cut, bins, Phase::Depths(pass));
                    }
                }
                Opaque::Hardware(hardware) => hardware.draw(recorder, RASTER_NAMES[index][0], cut, pass),
            }
        }
        match opaque {
            Opaque::Compute(opaque, masked) if needs_ids => {
                opaque.run(context, recorder, ["ids", "large ids"], cut, bins, Phase::Ids);
                if let Some(masked) = masked {
                    masked.run(context, recorder, ["masked ids", "large masked ids"], cut, bins, Phase::Ids);
                }
            }
            Opaque::Compute(..) => {}
            Opaque::Hardware(hardware) => hardware.resolve(recorder),
        }
        if let Some(blended) = blended {
            blended.run(context, recorder, ["layers", "large layers"], cut, bins, Phase::Depths(Pass::First));
            blended.run(context, recorder, ["layer ids", "large layer ids"], cut, bins, Phase::Ids);
        }
    }

    /// Records the counting of each pixel's fragments into `counts`, after a dithered frame with [`Raster::Compute32`].
    pub fn count_overdraw(&self, context: &Context, recorder: &mut Recorder, counts: &wgpu::Buffer) {
        let Some(rasterizers) = &self.rasterizers else { return };
        recorder.encoder().clear_buffer(counts, 0, None);
        for raster in rasterizers.compute_rasters() {
            raster.run(
                context,
                recorder,
                ["overdraw"; 2],
                &self.cut,
                rasterizers.bins.as_ref(),
                Phase::Overdraw(counts),
            );
        }
    }

    /// Records the reading back of the counters. It ends the open compute pass, so it comes last.
    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.cut.finish(encoder);
        if let Some(rasterizers) = &mut self.rasterizers {
            rasterizers.for_each_compute_raster(|raster, _| raster.finish(gpu, encoder));
            rasterizers.bins.iter_mut().for_each(|bins| bins.finish(gpu, encoder));
        }
    }
}

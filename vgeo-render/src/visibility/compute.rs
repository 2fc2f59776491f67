//! The compute rasteriser's host side: `raster_small` for each cluster, then `raster_large` for the tiles it queued.

use bytemuck::{Pod, Zeroable};
use glam::UVec2;
use vgeo_cut::{Pass, ViewCut};
use vgeo_gpu::{Binding, CachedBindGroup, Gpu, Kernel, RecentCounters, grown_capacity, shaders};

use crate::{context::Context, recorder::Recorder};

/// Enough of these small workgroups to fill a large GPU.
const MIN_WORKGROUPS: u32 = 1024;
const CLEARED_BYTES_PER_WORKGROUP: u64 = 256 * 16 * 4;
/// Half of what one can set up at once.
const TILES_PER_WORKGROUP: u32 = 32;
const ITEM_BYTES: u64 = 8;

/// What a run of the two kernels writes.
#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    /// One pass's depths; with 64-bit atomics, its ids too.
    Depths(Pass),
    /// The ids of both passes, without 64-bit atomics.
    Ids,
    /// Each pixel's count of fragments, into this buffer.
    Overdraw(&'a wgpu::Buffer),
}

/// The start of `Tiles` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Default)]
pub(crate) struct TileCounters {
    pub lengths: [u32; 2],
    pub spilled: [u32; 2],
    pub capacity: u32,
    padding: u32,
}

pub(super) struct ComputeRaster {
    pub has_atomic64: bool,
    layout: wgpu::BindGroupLayout,
    binding: CachedBindGroup,
    clear: Kernel,
    small: Kernel,
    large: Kernel,
    /// The queue of large triangles' tiles.
    tiles: wgpu::Buffer,
    capacity: u32,
    /// The size of view that the queue was made for.
    size: UVec2,
    counters: RecentCounters<TileCounters>,
}

impl ComputeRaster {
    pub fn new(context: &Context, has_atomic64: bool) -> Self {
        let gpu = &context.gpu;
        let layout = gpu.layout("vgeo raster", wgpu::ShaderStages::COMPUTE, &[Binding::Write; 2]);
        let groups = [context.scene.drawn_layout(), &layout, &context.phases.layout];
        Self {
            has_atomic64,
            clear: gpu.kernel(shaders::raster_clear(), "clear", &[&layout]),
            small: gpu.kernel(shaders::raster_small(has_atomic64), "raster_small", &groups),
            large: gpu.kernel(shaders::raster_large(has_atomic64), "raster_large", &groups),
            layout,
            binding: CachedBindGroup::default(),
            tiles: gpu.storage("vgeo tiles", 0),
            capacity: 0,
            size: UVec2::ZERO,
            counters: RecentCounters::default(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.tiles.size()
    }

    /// How many clusters lately found the queue full.
    pub fn spilled(&self) -> u32 {
        self.counters.latest().spilled.iter().sum()
    }

    #[cfg(feature = "testing")]
    pub fn shrink_queue(&mut self, gpu: &Gpu, capacity: u32) {
        (self.capacity, self.tiles) = (capacity, gpu.storage("vgeo tiles", 0));
        self.counters = RecentCounters::default();
    }

    pub fn prepare(&mut self, gpu: &Gpu, cut: &ViewCut, visibility: &wgpu::Buffer, size: UVec2) {
        self.counters.receive();
        let mut capacity = self.capacity;
        if std::mem::replace(&mut self.size, size) != size {
            capacity = (size.element_product() / 8).max(1).next_multiple_of(1 << 16);
        }
        let [first, second] = self.counters.latest().lengths;
        // After the tiles comes a list with room for every cluster, for those that spill.
        let limit = (gpu.max_binding_bytes() / ITEM_BYTES) as u32 - cut.max_clusters() - 4;
        capacity = grown_capacity(capacity, first.saturating_add(second)).min(limit);
        let bytes = size_of::<TileCounters>() as u64 + ITEM_BYTES * u64::from(capacity + cut.max_clusters());
        if (capacity, bytes) != (self.capacity, self.tiles.size()) {
            (self.capacity, self.tiles) = (capacity, gpu.storage("vgeo tiles", bytes));
            gpu.queue.write_buffer(
                &self.tiles,
                0,
                bytemuck::bytes_of(&TileCounters { capacity, ..Default::default() }),
            );
        }
        self.binding.update(gpu, &self.layout, &[visibility, &self.tiles]);
    }

    pub fn clear(&self, recorder: &mut Recorder, visibility: &wgpu::Buffer) {
        let compute = recorder.compute("clear");
        compute.set_pipeline(&self.clear);
        compute.set_bind_group(0, self.binding.current(), &[]);
        compute.dispatch_workgroups(visibility.size().div_ceil(CLEARED_BYTES_PER_WORKGROUP) as u32, 1, 1);
    }

    /// `names` are those of the two kernels among the GPU's times.
    pub fn run(
        &self,
        context: &Context,
        recorder: &mut Recorder,
        names: [&'static str; 2],
        cut: &ViewCut,
        phase: Phase,
    ) {
        const BOTH: &[Pass] = &[Pass::First, Pass::Second];
        let gpu = &context.gpu;
        let (index, passes, counting) = match phase {
            Phase::Depths(pass) => (pass as usize, &[pass][..], None),
            Phase::Ids => (2, BOTH, None),
            Phase::Overdraw(counts) => (3, BOTH, Some(gpu.bind_buffers(&self.layout, &[counts, &self.tiles]))),
        };
        let clusters = passes.iter().map(|&pass| cut.recent_clusters(pass)).sum();
        let lengths = self.counters.latest().lengths;
        let tiles: u32 = passes.iter().map(|&pass| lengths[pass as usize].min(self.capacity)).sum();

        let kernels = [(&self.small, clusters), (&self.large, tiles / TILES_PER_WORKGROUP)];
        for (name, (kernel, expected)) in names.into_iter().zip(kernels) {
            let compute = recorder.compute(name);
            compute.set_bind_group(0, cut.bind_group(), &[]);
            compute.set_bind_group(1, counting.as_ref().or(self.binding.current()), &[]);
            compute.set_bind_group(2, &context.phases.groups[index], &[]);
            compute.set_pipeline(kernel);
            compute.dispatch_workgroups(gpu.workgroups(expected, MIN_WORKGROUPS), 1, 1);
        }
    }

    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.counters.request(gpu, encoder, &self.tiles);
    }
}

//! The compute rasteriser's host side: `raster_small` for each cluster, then `raster_large` for the tiles it queued.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use glam::UVec2;
use vgeo_cut::{
    Pass, Scene, ViewCut,
    gpu::{Binding, Gpu, Readback, Rebinding},
};

use super::Raster;
use crate::{recorder::Recorder, wgsl::Program};

/// Enough of these small workgroups to fill a large GPU.
const FILLING_WORKGROUPS: u32 = 1024;
const CLEARED_BYTES_PER_WORKGROUP: u64 = 256 * 16 * 4;
/// Half of what one can set up at once.
const TILES_PER_WORKGROUP: u32 = 32;
const ITEM_BYTES: u64 = 8;

#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    Depths(Pass),
    Ids,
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

pub(super) struct TileQueue {
    buffer: wgpu::Buffer,
    capacity: u32,
    /// The capacity that a test forced, from which it grows as usual.
    starved: Option<u32>,
    recent: TileCounters,
    readback: Readback<()>,
    binding: Rebinding,
}

impl TileQueue {
    pub fn new(gpu: &Gpu) -> Self {
        let buffer = gpu.storage("vgeo tiles", 0);
        Self {
            buffer,
            capacity: 0,
            starved: None,
            recent: TileCounters::default(),
            readback: Readback::default(),
            binding: Rebinding::default(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size()
    }

    pub fn spilled(&self) -> u32 {
        self.recent.spilled.iter().sum()
    }

    pub fn starve(&mut self, capacity: u32) {
        (self.starved, self.recent, self.readback) = (Some(capacity), TileCounters::default(), Readback::default());
    }

    pub fn prepare(
        &mut self,
        gpu: &Gpu,
        kernels: &ComputeKernels,
        cut: &ViewCut,
        visibility: &wgpu::Buffer,
        size: UVec2,
    ) {
        self.readback.receive(|(), bytes| self.recent = bytemuck::pod_read_unaligned(bytes));
        let used = self.recent.lengths[0].saturating_add(self.recent.lengths[1]);
        let mut capacity =
            self.starved.unwrap_or(self.capacity.max((size.element_product() / 8).next_multiple_of(1 << 16)));
        if used > capacity / 3 * 2 {
            capacity = capacity.max(used.saturating_mul(2));
        }
        capacity = capacity.min((gpu.max_binding_bytes() / ITEM_BYTES) as u32 - cut.max_clusters() - 4);
        self.starved = self.starved.and(Some(capacity));
        let bytes = size_of::<TileCounters>() as u64 + ITEM_BYTES * u64::from(capacity + cut.max_clusters());
        if (capacity, bytes) != (self.capacity, self.buffer.size()) {
            (self.capacity, self.buffer) = (capacity, gpu.storage("vgeo tiles", bytes));
            gpu.queue.write_buffer(
                &self.buffer,
                0,
                bytemuck::bytes_of(&TileCounters { capacity, ..Default::default() }),
            );
        }
        self.binding.update(gpu, &kernels.layout, &[visibility, &self.buffer]);
    }

    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.readback.request(gpu, encoder, &self.buffer, 0..size_of::<TileCounters>() as u64, ());
    }
}

pub(super) struct ComputeKernels {
    layout: wgpu::BindGroupLayout,
    clear: wgpu::ComputePipeline,
    /// `raster_small` and `raster_large`, with 32-bit and with 64-bit atomics.
    variants: [OnceLock<[wgpu::ComputePipeline; 2]>; 2],
}

impl ComputeKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let layout = gpu.layout("vgeo raster", wgpu::ShaderStages::COMPUTE, &[Binding::Write; 2]);
        let clear = gpu.program("vgeo clear", &Program::Clear.source(), &[&layout]).kernel("clear");
        Self { layout, clear, variants: Default::default() }
    }

    pub fn clear(&self, compute: &mut wgpu::ComputePass, tiles: &TileQueue, visibility: &wgpu::Buffer) {
        compute.set_pipeline(&self.clear);
        compute.set_bind_group(0, tiles.binding.current(), &[]);
        compute.dispatch_workgroups(visibility.size().div_ceil(CLEARED_BYTES_PER_WORKGROUP) as u32, 1, 1);
    }

    #[expect(clippy::too_many_arguments, reason = "they are the bindings of one dispatch")]
    pub fn run(
        &self,
        scene: &Scene,
        recorder: &mut Recorder,
        names: [&'static str; 2],
        cut: &ViewCut,
        tiles: &TileQueue,
        raster: Raster,
        phase: Phase,
    ) {
        let (gpu, is_64) = (scene.gpu(), raster == Raster::Compute64);
        let [small, large] = self.variants[usize::from(is_64)].get_or_init(|| {
            let source = if is_64 { Program::Compute64 } else { Program::Compute32 }.source();
            let program =
                gpu.program("vgeo raster", &source, &[scene.drawn_layout(), &self.layout, &scene.phases().layout]);
            ["raster_small", "raster_large"].map(|entry_point| program.kernel(entry_point))
        });
        let (index, passes, counting) = match phase {
            Phase::Depths(pass) => (pass as usize, &[pass][..], None),
            Phase::Ids => (2, &[Pass::First, Pass::Second][..], None),
            Phase::Overdraw(counts) => {
                (3, &[Pass::First, Pass::Second][..], Some(gpu.bind_buffers(&self.layout, &[counts, &tiles.buffer])))
            }
        };
        let clusters = passes.iter().map(|&pass| cut.recent_clusters(pass)).sum();
        let queued: u32 = passes.iter().map(|&pass| tiles.recent.lengths[pass as usize].min(tiles.capacity)).sum();

        for (name, (kernel, expected)) in
            names.into_iter().zip([(small, clusters), (large, queued / TILES_PER_WORKGROUP)])
        {
            let compute = recorder.compute(name);
            compute.set_bind_group(0, cut.bind_group(), &[]);
            compute.set_bind_group(1, counting.as_ref().or(tiles.binding.current()), &[]);
            compute.set_bind_group(2, &scene.phases().groups[index], &[]);
            compute.set_pipeline(kernel);
            compute.dispatch_workgroups(gpu.workgroups(expected, FILLING_WORKGROUPS), 1, 1);
        }
    }
}

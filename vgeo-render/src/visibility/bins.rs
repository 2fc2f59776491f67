//! Sorts the cut's clusters by how their materials use alpha, in a scene that has masks or blending.

use bytemuck::{Pod, Zeroable};
use vgeo_cut::{Pass, ViewCut};
use vgeo_gpu::{Binding, Gpu, Kernel, RecentCounters, Use, shaders};

use crate::{context::Context, recorder::Recorder};

const THREADS: u32 = 256;
const MIN_WORKGROUPS: u32 = 64;

/// One of the lists of `raster/lists.wesl`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Opaque = 0,
    Masked = 1,
    Blended = 2,
}

/// The start of `Bins` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Default)]
pub(crate) struct BinCounters {
    pub lengths: [[u32; 2]; 3],
    pub capacity: u32,
    pub dithers: u32,
}

pub(super) struct Bins {
    pub buffer: wgpu::Buffer,
    pub capacity: u32,
    kernel: Kernel,
    group: wgpu::BindGroup,
    counters: RecentCounters<BinCounters>,
}

impl Bins {
    /// Each list has room for `capacity` clusters.
    pub fn new(context: &Context, capacity: u32) -> Self {
        let gpu = &context.gpu;
        let buffer = gpu.storage("vgeo bins", size_of::<BinCounters>() as u64 + 3 * 4 * u64::from(capacity));
        let (layout, group) = gpu.bind_uses("vgeo bins", &[Use::Buffer(Binding::Write, &buffer)]);
        let kernel =
            gpu.kernel(shaders::raster_bin(), "bin", &[context.scene.drawn_layout(), &layout, &context.phases.layout]);
        Self { buffer, capacity, kernel, group, counters: RecentCounters::default() }
    }

    /// Empties the lists for a frame.
    pub fn prepare(&mut self, gpu: &Gpu, dithers: bool) {
        self.counters.receive();
        let empty = BinCounters { capacity: self.capacity, dithers: dithers.into(), ..Default::default() };
        gpu.queue.write_buffer(&self.buffer, 0, bytemuck::bytes_of(&empty));
    }

    /// How many clusters a list lately got in each pass.
    pub fn recent_lengths(&self, list: List) -> [u32; 2] {
        self.counters.latest().lengths[list as usize]
    }

    pub fn record(&self, context: &Context, recorder: &mut Recorder, name: &'static str, cut: &ViewCut, pass: Pass) {
        let compute = recorder.compute(name);
        compute.set_pipeline(&self.kernel);
        compute.set_bind_group(0, cut.bind_group(), &[]);
        compute.set_bind_group(1, &self.group, &[]);
        compute.set_bind_group(2, &context.phases.groups[pass as usize], &[]);
        let expected = cut.recent_clusters(pass).div_ceil(THREADS);
        compute.dispatch_workgroups(context.gpu.workgroups(expected, MIN_WORKGROUPS), 1, 1);
    }

    pub fn finish(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) {
        self.counters.request(gpu, encoder, &self.buffer);
    }
}

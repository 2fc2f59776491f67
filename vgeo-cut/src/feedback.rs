//! Brings the blocks that a frame's views wanted back to the CPU.

use vgeo_gpu::{Binding, CachedBindGroup, Gpu, Kernel, Readback, shaders};
use vgeo_residency::Want;

/// The count, padded to the size of a want.
const HEADER_BYTES: u64 = 8;
const THREADS: u64 = 256;

/// What a frame wanted.
pub(crate) struct Report<T> {
    pub tag: T,
    pub wants: Vec<Want>,
    /// Whether the list held them all. It has grown since, if not.
    pub is_complete: bool,
}

pub(crate) struct Feedback<T> {
    /// By block id, the bits of the highest priority that a view gave it.
    pub priorities: wgpu::Buffer,
    wants: wgpu::Buffer,
    /// How many wants are copied back: a little over the last count, since the whole list would be slow.
    expected: u64,
    kernel: Kernel,
    layout: wgpu::BindGroupLayout,
    binding: CachedBindGroup,
    readback: Readback<T>,
}

impl<T> Feedback<T> {
    pub fn new(gpu: &Gpu) -> Self {
        let layout = gpu.layout("vgeo gather", wgpu::ShaderStages::COMPUTE, &[Binding::Write; 2]);
        Self {
            priorities: gpu.storage("vgeo priorities", 4),
            wants: gpu.storage("vgeo wants", 2 * HEADER_BYTES),
            expected: 4096,
            kernel: gpu.kernel(shaders::transfer_gather(), "gather", &[&layout]),
            layout,
            binding: CachedBindGroup::default(),
            readback: Readback::default(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.priorities.size() + self.wants.size()
    }

    #[cfg(feature = "testing")]
    pub fn shrink_list(&mut self) {
        self.expected = 1;
    }

    /// Makes room for a priority for each of `blocks`.
    pub fn fit(&mut self, gpu: &Gpu, blocks: u32) {
        let bytes = 4 * u64::from(blocks.next_power_of_two());
        if self.priorities.size() < bytes {
            self.priorities = gpu.storage("vgeo priorities", bytes);
        }
    }

    pub fn gather(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, tag: T) {
        let bytes = (HEADER_BYTES + self.expected * size_of::<Want>() as u64).min(gpu.max_binding_bytes());
        if self.wants.size() < bytes {
            self.wants = gpu.storage("vgeo wants", bytes.next_power_of_two().min(gpu.max_binding_bytes()));
        }
        encoder.clear_buffer(&self.wants, 0, Some(HEADER_BYTES));
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some("vgeo gather"), timestamp_writes: None });
        pass.set_pipeline(&self.kernel);
        pass.set_bind_group(0, self.binding.update(gpu, &self.layout, &[&self.priorities, &self.wants]), &[]);
        pass.dispatch_workgroups((self.priorities.size() / 4).div_ceil(4 * THREADS).min(u16::MAX.into()) as u32, 1, 1);
        drop(pass);
        self.readback.request(gpu, encoder, &self.wants, 0..bytes, tag);
    }

    /// The latest report to have arrived, if any is new.
    pub fn receive(&mut self) -> Option<Report<T>> {
        let mut latest = None;
        self.readback.receive(|tag, bytes| {
            let (header, list) = bytes.split_at(HEADER_BYTES as usize);
            let count = bytemuck::pod_read_unaligned::<u32>(&header[..4]) as usize;
            let listed = list.get(..count * size_of::<Want>());
            self.expected = (count + count / 2 + 1024) as u64;
            latest = Some(Report {
                tag,
                wants: bytemuck::pod_collect_to_vec(listed.unwrap_or(list)),
                is_complete: listed.is_some(),
            });
        });
        latest
    }
}

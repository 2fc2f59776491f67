//! Writes many runs into a buffer with one upload and one dispatch. A `write_buffer` for each would cost the CPU
//! microseconds apiece.

use crate::{Binding, CachedBindGroup, Gpu, Kernel, shaders};

/// The scatter kernel, and the staging buffer for one destination.
pub struct Scatter {
    kernel: Kernel,
    layout: wgpu::BindGroupLayout,
    staging: wgpu::Buffer,
    binding: CachedBindGroup,
}

impl Scatter {
    /// The staging buffer starts with `usual_bytes`, and grows when a frame needs more.
    pub fn new(gpu: &Gpu, usual_bytes: u64) -> Self {
        let layout = gpu.layout("vgeo scatter", wgpu::ShaderStages::COMPUTE, &[Binding::Read, Binding::Write]);
        let kernel = gpu.kernel(shaders::transfer_scatter(), "scatter", &[&layout]);
        // Compile it alone, now. The first upload comes before the frame has created the kernels that compile in parallel.
        kernel.compile();
        Self { kernel, layout, staging: gpu.storage("vgeo staging", usual_bytes), binding: CachedBindGroup::default() }
    }

    /// The size of its staging buffer.
    pub fn bytes(&self) -> u64 {
        self.staging.size()
    }

    /// Lets go of a destination that is being replaced.
    pub fn unbind(&mut self) {
        self.binding = CachedBindGroup::default();
    }

    /// Records the writing of `runs`, each at its word address. Call it at most once between submissions.
    pub fn write<'a>(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        destination: &wgpu::Buffer,
        runs: impl ExactSizeIterator<Item = (u32, &'a [u32])> + Clone,
    ) {
        let count = runs.len() as u32;
        let mut directory = vec![count];
        let mut words = 1 + 3 * count;
        for (address, run) in runs.clone() {
            directory.extend([words, address, run.len() as u32]);
            words += run.len() as u32;
        }
        let bytes = wgpu::BufferSize::new(4 * u64::from(words)).expect("there is a count");
        if self.staging.size() < bytes.get() {
            self.staging = gpu.storage("vgeo staging", bytes.get().next_power_of_two().min(gpu.max_binding_bytes()));
        }
        let Some(mut staged) = gpu.queue.write_buffer_with(&self.staging, 0, bytes) else { return };
        let mut at = 0;
        let mut stage = |words: &[u32]| {
            staged.slice(at..at + 4 * words.len()).copy_from_slice(bytemuck::cast_slice(words));
            at += 4 * words.len();
        };
        stage(&directory);
        runs.for_each(|(_, run)| stage(run));

        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.kernel);
        pass.set_bind_group(0, self.binding.update(gpu, &self.layout, &[&self.staging, destination]), &[]);
        pass.dispatch_workgroups(count.min(u16::MAX.into()), 1, 1);
    }
}

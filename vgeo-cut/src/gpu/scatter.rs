//! Writes many runs into a buffer with one upload and one dispatch. A `write_buffer` for each would cost the CPU
//! microseconds apiece.

use super::{Binding, Gpu, Rebinding};

/// Inboxes start large enough for a usual frame, and grow for any other.
const PAGE_INBOX_BYTES: u64 = 4 << 20;
const EDIT_INBOX_BYTES: u64 = 64 << 10;

/// The scatter kernel, and the inbox of one destination.
pub(crate) struct Scatter {
    kernel: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    inbox: wgpu::Buffer,
    binding: Rebinding,
}

impl Scatter {
    /// For the pool.
    pub fn new(gpu: &Gpu) -> Self {
        let layout = gpu.layout("vgeo scatter", wgpu::ShaderStages::COMPUTE, &[Binding::Read, Binding::Write]);
        // At once, since a first upload would otherwise compile other kernels before a frame has named them all.
        let kernel = gpu.program("vgeo scatter", crate::wgsl::SCATTER, &[&layout]).compile("scatter");
        Self { kernel, layout, inbox: gpu.storage("vgeo inbox", PAGE_INBOX_BYTES), binding: Rebinding::default() }
    }

    /// The same kernel, for an array that is edited.
    pub fn sibling(&self, gpu: &Gpu) -> Self {
        Self {
            kernel: self.kernel.clone(),
            layout: self.layout.clone(),
            inbox: gpu.storage("vgeo inbox", EDIT_INBOX_BYTES),
            binding: Rebinding::default(),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.inbox.size()
    }

    /// Lets go of a destination that is being replaced.
    pub fn unbind(&mut self) {
        self.binding = Rebinding::default();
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
        if self.inbox.size() < bytes.get() {
            self.inbox = gpu.storage("vgeo inbox", bytes.get().next_power_of_two().min(gpu.max_binding_bytes()));
        }
        let Some(mut staged) = gpu.queue.write_buffer_with(&self.inbox, 0, bytes) else { return };
        let mut at = 0;
        let mut stage = |words: &[u32]| {
            staged.slice(at..at + 4 * words.len()).copy_from_slice(bytemuck::cast_slice(words));
            at += 4 * words.len();
        };
        stage(&directory);
        runs.for_each(|(_, run)| stage(run));

        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.kernel);
        pass.set_bind_group(0, self.binding.update(gpu, &self.layout, &[&self.inbox, destination]), &[]);
        pass.dispatch_workgroups(count.min(u16::MAX.into()), 1, 1);
    }
}

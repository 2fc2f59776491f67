//! The pool: the buffer that holds the resident blocks, as residency dictates.

use vgeo_gpu::{Gpu, Scatter};
use vgeo_residency::{Changes, POOL_PADDING_BYTES};

/// Enough staging for the uploads of a usual frame.
const USUAL_UPLOAD_BYTES: u64 = 4 << 20;

pub(crate) struct Pool {
    pub buffer: wgpu::Buffer,
    scatter: Scatter,
}

impl Pool {
    pub fn new(gpu: &Gpu) -> Self {
        Self { buffer: gpu.storage("vgeo pool", POOL_PADDING_BYTES), scatter: Scatter::new(gpu, USUAL_UPLOAD_BYTES) }
    }

    pub fn working_bytes(&self) -> u64 {
        self.scatter.bytes()
    }

    pub fn apply(&mut self, gpu: &Gpu, changes: &Changes, encoder: &mut Option<wgpu::CommandEncoder>) {
        let new_encoder = || gpu.device.create_command_encoder(&Default::default());
        if let Some(rebuild) = &changes.rebuild {
            let old = std::mem::replace(&mut self.buffer, gpu.storage("vgeo pool", rebuild.pool_bytes));
            self.scatter.unbind();
            for kept in &rebuild.moves {
                let [from, to, bytes] = [kept.from, kept.to, kept.words].map(|words| 4 * u64::from(words));
                encoder.get_or_insert_with(new_encoder).copy_buffer_to_buffer(&old, from, &self.buffer, to, bytes);
            }
        }
        if !changes.uploads.is_empty() {
            let runs = changes.uploads.iter().map(|upload| (upload.address, &upload.words[..]));
            self.scatter.write(gpu, encoder.get_or_insert_with(new_encoder), &self.buffer, runs);
        }
    }
}

//! The pool of blocks and the table of their addresses, as residency dictates them.

use vgeo_residency::{Changes, POOL_PADDING_BYTES};

use crate::gpu::{Gpu, Mirror, Scatter};

pub(crate) struct Pool {
    pub buffer: wgpu::Buffer,
    pub table: Mirror<u32>,
    scatter: Scatter,
}

impl Pool {
    pub fn new(gpu: &Gpu, scatter: Scatter) -> Self {
        Self {
            buffer: gpu.storage("vgeo pool", POOL_PADDING_BYTES),
            table: Mirror::new(gpu, "vgeo table", &scatter),
            scatter,
        }
    }

    pub fn working_bytes(&self) -> u64 {
        self.table.bytes() + self.scatter.bytes()
    }

    pub fn apply(
        &mut self,
        gpu: &Gpu,
        changes: &Changes,
        table_slots: u32,
        encoder: &mut Option<wgpu::CommandEncoder>,
    ) {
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
        self.table.grow_to(table_slots);
        for (&slot, &address) in &changes.table {
            *self.table.edit(slot) = address;
        }
        self.table.flush(gpu, encoder);
    }
}

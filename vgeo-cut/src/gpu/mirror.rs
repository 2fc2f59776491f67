//! An array that the CPU edits and the GPU reads. Only what changed is uploaded.

use bytemuck::Pod;

use super::{Gpu, Scatter};

pub(crate) struct Mirror<T> {
    label: &'static str,
    items: Vec<T>,
    /// The items changed since the last flush, or `None` once they are so many that all had better go.
    changed: Option<Vec<u32>>,
    buffer: wgpu::Buffer,
    scatter: Scatter,
}

impl<T: Pod> Mirror<T> {
    const LEAST_ITEMS: u64 = 64;

    pub fn new(gpu: &Gpu, label: &'static str, scatter: &Scatter) -> Self {
        let buffer = gpu.storage(label, Self::LEAST_ITEMS * size_of::<T>() as u64);
        Self { label, items: Vec::new(), changed: Some(Vec::new()), buffer, scatter: scatter.sibling(gpu) }
    }

    /// How many items the device can bind.
    pub fn max_len(gpu: &Gpu) -> u32 {
        (gpu.max_binding_bytes() / size_of::<T>() as u64) as u32
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    pub fn bytes(&self) -> u64 {
        self.buffer.size() + self.scatter.bytes()
    }

    /// Adds zeros, if need be, up to `len` items. The GPU has zeros there already, unless the array was once longer.
    pub fn grow_to(&mut self, len: u32) {
        self.items.resize(self.items.len().max(len as usize), T::zeroed());
    }

    pub fn edit(&mut self, index: u32) -> &mut T {
        self.grow_to(index + 1);
        self.changed.take_if(|changed| changed.len() > self.items.len() / 8 + 64);
        if let Some(changed) = &mut self.changed {
            changed.push(index);
        }
        &mut self.items[index as usize]
    }

    /// Puts the last item in the place of another.
    pub fn swap_remove(&mut self, index: u32) {
        let last = self.items.pop().expect("the item is there");
        if (index as usize) < self.items.len() {
            *self.edit(index) = last;
        }
    }

    /// Brings the GPU's copy up to date, by the time that the encoder, made if needed, is submitted.
    pub fn flush(&mut self, gpu: &Gpu, encoder: &mut Option<wgpu::CommandEncoder>) {
        let mut changed = self.changed.replace(Vec::new());
        let capacity =
            (self.items.len() as u64).next_power_of_two().clamp(Self::LEAST_ITEMS, Self::max_len(gpu).into());
        let bytes = capacity * size_of::<T>() as u64;
        if bytes > self.buffer.size() || 4 * bytes <= self.buffer.size() {
            self.buffer = gpu.storage(self.label, bytes);
            self.scatter.unbind();
            self.items.shrink_to(capacity as usize);
            changed = None;
        }
        let Some(mut changed) = changed else {
            return gpu.queue.write_buffer(&self.buffer, 0, bytemuck::cast_slice(&self.items));
        };
        changed.retain(|&index| (index as usize) < self.items.len());
        if !changed.is_empty() {
            let run = |&index: &u32| {
                let words: &[u32] = bytemuck::cast_slice(std::slice::from_ref(&self.items[index as usize]));
                (index * words.len() as u32, words)
            };
            let encoder = encoder.get_or_insert_with(|| gpu.device.create_command_encoder(&Default::default()));
            self.scatter.write(gpu, encoder, &self.buffer, changed.iter().map(run));
        }
    }
}

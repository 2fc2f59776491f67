//! An array that the CPU edits and the GPU reads. Only what changed is uploaded.

use bytemuck::Pod;

use crate::{Gpu, Scatter};

/// Enough staging for the edits of a usual frame.
const USUAL_EDIT_BYTES: u64 = 64 << 10;

/// An array, and its copy in a storage buffer.
pub struct Mirror<T> {
    label: &'static str,
    items: Vec<T>,
    /// The items changed since the last flush, or `None` once they are so many that uploading all is quicker.
    changed: Option<Vec<u32>>,
    buffer: wgpu::Buffer,
    scatter: Scatter,
}

impl<T: Pod> Mirror<T> {
    const MIN_ITEMS: u64 = 64;

    /// An empty array.
    pub fn new(gpu: &Gpu, label: &'static str) -> Self {
        let buffer = gpu.storage(label, Self::MIN_ITEMS * size_of::<T>() as u64);
        Self {
            label,
            items: Vec::new(),
            changed: Some(Vec::new()),
            buffer,
            scatter: Scatter::new(gpu, USUAL_EDIT_BYTES),
        }
    }

    /// How many items the device can bind.
    pub fn max_len(gpu: &Gpu) -> u32 {
        (gpu.max_binding_bytes() / size_of::<T>() as u64) as u32
    }

    /// The CPU's copy.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// The GPU's copy. A flush may replace it.
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.buffer
    }

    /// The GPU memory that it takes.
    pub fn bytes(&self) -> u64 {
        self.buffer.size() + self.scatter.bytes()
    }

    /// Adds zeros, if need be, up to `len` items. The GPU has zeros there already, unless the array was once longer.
    pub fn grow_to(&mut self, len: u32) {
        self.items.resize(self.items.len().max(len as usize), T::zeroed());
    }

    /// Inserts `count` zeros before item `index`.
    pub fn insert_zeros(&mut self, index: u32, count: u32) {
        self.grow_to(index);
        self.items.splice(index as usize..index as usize, std::iter::repeat_n(T::zeroed(), count as usize));
        self.changed = None;
    }

    /// An item to change. The array grows to hold it.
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

    /// Records the upload of what has changed, into an encoder that is created if it is needed. The buffer gets room for
    /// `spare` more items after the array, as far as the device allows.
    pub fn flush(&mut self, gpu: &Gpu, encoder: &mut Option<wgpu::CommandEncoder>, spare: usize) {
        let mut changed = self.changed.replace(Vec::new());
        let capacity =
            ((self.items.len() + spare) as u64).next_power_of_two().clamp(Self::MIN_ITEMS, Self::max_len(gpu).into());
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

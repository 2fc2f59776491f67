//! Queues that kernels fill. A full queue keeps counting its pushes, and the host grows it by the counts that come back.

use bytemuck::Pod;

use crate::{Gpu, Readback};

/// The capacity for a queue that lately had `used` items. It stays at most two thirds full, so it grows before it overflows.
pub fn grown_capacity(capacity: u32, used: u32) -> u32 {
    if used > capacity / 3 * 2 { used.saturating_mul(2).max(capacity) } else { capacity }
}

/// The counters at the start of a queue's buffer, as they were a few frames ago.
#[derive(Default)]
pub struct RecentCounters<T> {
    latest: T,
    readback: Readback<()>,
}

impl<T: Pod> RecentCounters<T> {
    /// Records the reading back of this frame's counters.
    pub fn request(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        self.readback.request(gpu, encoder, buffer, 0..size_of::<T>() as u64, ());
    }

    /// Takes in those that have arrived.
    pub fn receive(&mut self) {
        self.readback.receive(|(), bytes| self.latest = bytemuck::pod_read_unaligned(bytes));
    }

    /// The latest to have arrived; zeros before any has.
    pub fn latest(&self) -> &T {
        &self.latest
    }
}

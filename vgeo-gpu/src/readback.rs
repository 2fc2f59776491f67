//! Reads buffers back without waiting.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU8, Ordering},
    },
};

use crate::Gpu;

const WAITING: u8 = 0;
const MAPPED: u8 = 1;
const LOST: u8 = 2;

/// Marks a copy as lost if it is dropped before the copy is mapped, as happens when the encoder is never submitted.
struct Signal(Arc<AtomicU8>);

impl Drop for Signal {
    fn drop(&mut self) {
        let _ = self.0.compare_exchange(WAITING, LOST, Ordering::AcqRel, Ordering::Acquire);
    }
}

struct Transfer<T> {
    buffer: wgpu::Buffer,
    bytes: u64,
    state: Arc<AtomicU8>,
    tag: T,
}

/// Copies on their way to the CPU, each with a tag that says what it is of.
pub struct Readback<T> {
    transfers: VecDeque<Transfer<T>>,
    spare: Vec<wgpu::Buffer>,
}

impl<T> Default for Readback<T> {
    fn default() -> Self {
        Self { transfers: VecDeque::new(), spare: Vec::new() }
    }
}

fn staging(gpu: &Gpu, size: u64) -> wgpu::Buffer {
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    gpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("vgeo readback"),
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl<T> Readback<T> {
    /// While this many are in flight, further requests are ignored.
    const MAX_TRANSFERS: usize = 8;

    /// Records a copy of a range of `source`'s bytes.
    pub fn request(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        range: std::ops::Range<u64>,
        tag: T,
    ) {
        if self.transfers.len() == Self::MAX_TRANSFERS {
            return;
        }
        let bytes = range.end - range.start;
        let spare = self.spare.pop().filter(|buffer| buffer.size() >= bytes);
        let buffer = spare.unwrap_or_else(|| staging(gpu, bytes.next_power_of_two()));
        let state = Arc::new(AtomicU8::new(WAITING));
        let signal = Signal(state.clone());
        encoder.copy_buffer_to_buffer(source, range.start, &buffer, 0, bytes);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, ..bytes, move |result| {
            let signal = signal;
            if result.is_ok() {
                signal.0.store(MAPPED, Ordering::Release);
            }
        });
        self.transfers.push_back(Transfer { buffer, bytes, state, tag });
    }

    /// Gives `read` each copy that has arrived, oldest first.
    pub fn receive(&mut self, mut read: impl FnMut(T, &[u8])) {
        for _ in 0..self.transfers.len() {
            let Some(transfer) = self.transfers.pop_front() else { break };
            match transfer.state.load(Ordering::Acquire) {
                WAITING => self.transfers.push_back(transfer),
                MAPPED => {
                    // It fails only once the device is lost.
                    let Ok(view) = transfer.buffer.get_mapped_range(..transfer.bytes) else { continue };
                    read(transfer.tag, &view);
                    drop(view);
                    transfer.buffer.unmap();
                    self.spare.push(transfer.buffer);
                }
                _ => {}
            }
        }
    }
}

/// Submits what `copy` records into a new buffer of `bytes`, and waits for the result. This is for tools and tests: it
/// stalls the GPU, and gives `None` in a browser, which cannot wait, and on a lost device.
pub fn read_blocking<T: bytemuck::Pod>(
    gpu: &Gpu,
    bytes: u64,
    copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
) -> Option<Vec<T>> {
    if bytes == 0 {
        return Some(Vec::new());
    }
    let buffer = staging(gpu, bytes);
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    copy(&mut encoder, &buffer);
    encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
    gpu.queue.submit([encoder.finish()]);
    gpu.device.poll(wgpu::PollType::wait_indefinitely()).ok()?;
    Some(bytemuck::pod_collect_to_vec(&buffer.get_mapped_range(..).ok()?))
}

//! The table: one buffer of words that holds the records of geometries and materials, and after them the address of
//! each block by its id. They share a buffer because WebGPU grants a shader only eight.

use std::ops::Range;

use range_alloc::RangeAllocator;
use vgeo_gpu::{Gpu, Mirror};
use vgeo_residency::Residency;

use crate::CutError;

const MIN_RECORD_WORDS: u32 = 1 << 12;

pub(crate) struct Table {
    words: Mirror<u32>,
    free: RangeAllocator<u32>,
    /// Where the blocks' addresses start. It doubles when the records need more room.
    blocks_start: u32,
    /// The same in the GPU's copy.
    uploaded_blocks_start: u32,
}

impl Table {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            words: Mirror::new(gpu, "vgeo table"),
            free: RangeAllocator::new(0..Mirror::<u32>::max_len(gpu) - Self::max_blocks(gpu)),
            blocks_start: MIN_RECORD_WORDS,
            uploaded_blocks_start: MIN_RECORD_WORDS,
        }
    }

    /// How many block ids the device has room for, beside as many words of records.
    pub fn max_blocks(gpu: &Gpu) -> u32 {
        (Mirror::<u32>::max_len(gpu) / 2).min(Residency::MAX_TABLE_LENGTH)
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        self.words.buffer()
    }

    pub fn bytes(&self) -> u64 {
        self.words.bytes()
    }

    /// Where the blocks' addresses start in [`Self::buffer`].
    pub fn uploaded_blocks_start(&self) -> u32 {
        self.uploaded_blocks_start
    }

    /// Adds a record, and gives its addresses. It must not be empty.
    pub fn insert(&mut self, record: &[u32]) -> Result<Range<u32>, CutError> {
        let limit = self.free.initial_range().end;
        let full = |_| CutError::TooMany { what: "words of geometries and materials", limit };
        let place = self.free.allocate_range(record.len() as u32).map_err(full)?;
        if place.end > self.blocks_start {
            let blocks_start = place.end.next_power_of_two().min(limit);
            self.words.insert_zeros(self.blocks_start, blocks_start - self.blocks_start);
            self.blocks_start = blocks_start;
        }
        self.write(place.start, record);
        Ok(place)
    }

    /// Changes words of a record.
    pub fn write(&mut self, address: u32, words: &[u32]) {
        for (address, &word) in (address..).zip(words) {
            *self.words.edit(address) = word;
        }
    }

    pub fn remove(&mut self, place: Range<u32>) {
        self.free.free_range(place);
    }

    /// Applies residency's changes to the blocks' addresses, of which there are now `count`.
    pub fn set_blocks<'a>(&mut self, count: u32, addresses: impl IntoIterator<Item = (&'a u32, &'a u32)>) {
        self.words.grow_to(self.blocks_start + count);
        for (&block, &address) in addresses {
            *self.words.edit(self.blocks_start + block) = address;
        }
    }

    pub fn flush(&mut self, gpu: &Gpu, encoder: &mut Option<wgpu::CommandEncoder>) {
        self.words.flush(gpu, encoder, 0);
        self.uploaded_blocks_start = self.blocks_start;
    }
}

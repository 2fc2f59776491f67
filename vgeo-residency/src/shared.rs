//! What everything that streams has in common.

use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::{
    Budgets, Changes, LoadError,
    io::{Io, Ram},
};

/// The scene-wide resources, and the changes that are being gathered for the GPU.
pub(crate) struct Shared {
    /// The whole budgets.
    pub budgets: Budgets,
    pub io: Io,
    pub ram: Ram,
    pub block_ids: BlockIds,
    pub changes: Changes,
    /// Why a block last failed to load.
    pub last_error: Option<LoadError>,
}

/// Hands out runs of block ids, which index the table.
pub(crate) struct BlockIds {
    free: RangeAllocator<u32>,
    table_length: u32,
}

impl BlockIds {
    pub fn new(max_table_length: u32) -> Self {
        // Id 0 is never resident. Geometries that are not open point at it.
        Self { free: RangeAllocator::new(1..max_table_length), table_length: 1 }
    }

    pub fn allocate(&mut self, count: u32) -> Option<Range<u32>> {
        let ids = self.free.allocate_range(count).ok()?;
        self.table_length = self.table_length.max(ids.end);
        Some(ids)
    }

    pub fn free(&mut self, ids: Range<u32>) {
        self.free.free_range(ids);
    }

    /// One more than the highest id so far.
    pub fn table_length(&self) -> u32 {
        self.table_length
    }
}

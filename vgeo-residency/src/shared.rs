//! What everything that streams has in common.

use std::ops::Range;

use range_alloc::RangeAllocator;

use crate::{
    Budgets, Changes, LoadError,
    io::{Io, Ram},
};

/// The table grows to this length on the word of heads alone. An entry takes 12 bytes of working memory.
const TRUSTED_TABLE_LENGTH: u32 = 1 << 21;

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
    allocated: u32,
    table_length: u32,
}

impl BlockIds {
    pub fn new(max_table_length: u32) -> Self {
        // Id 0 is never resident. Geometries that are not open point at it.
        Self { free: RangeAllocator::new(1..max_table_length), allocated: 0, table_length: 1 }
    }

    pub fn allocate(&mut self, count: u32) -> Option<Range<u32>> {
        let ids = self.free.allocate_range(count).ok()?;
        self.allocated += count;
        self.table_length = self.table_length.max(ids.end);
        Some(ids)
    }

    /// Whether `count` more ids may be given to a container whose hierarchy has not been seen.
    pub fn can_allocate_on_trust(&self, count: u32) -> bool {
        self.allocated + count <= TRUSTED_TABLE_LENGTH
    }

    pub fn free(&mut self, ids: Range<u32>) {
        self.allocated -= ids.end - ids.start;
        self.free.free_range(ids);
    }

    /// One more than the highest id so far.
    pub fn table_length(&self) -> u32 {
        self.table_length
    }
}

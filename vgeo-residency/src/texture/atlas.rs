//! The atlas: which tile lies in which cell.

use rustc_hash::FxHashMap;
use vgeo_format::texture::CELL_TEXELS;

use crate::{ATLAS_COLUMNS, AtlasResize, Changes, TileUpload};

/// The VRAM of one cell.
pub(crate) const CELL_BYTES: u64 = 4 * (CELL_TEXELS * CELL_TEXELS) as u64;
const LAYER_CELLS: u32 = ATLAS_COLUMNS * ATLAS_COLUMNS;
/// WebGPU grants a texture 256 layers.
const MAX_CELLS: u32 = 256 * LAYER_CELLS;

/// The most cells that an atlas within `bytes` can have: whole layers, or else whole rows of a single layer.
pub(super) fn cells_within(bytes: u64) -> u32 {
    let cells = (bytes / CELL_BYTES).min(MAX_CELLS.into()) as u32;
    cells - cells % size_step(cells)
}

/// The VRAM of the smallest atlas that has `cells`.
pub(super) fn bytes_for(cells: u32) -> u64 {
    u64::from(cells.next_multiple_of(size_step(cells))) * CELL_BYTES
}

fn size_step(cells: u32) -> u32 {
    if cells >= LAYER_CELLS { LAYER_CELLS } else { ATLAS_COLUMNS }
}

pub(super) struct ResidentTile {
    cell: u32,
    /// The block id of the tile above it.
    pub parent: Option<u32>,
    /// The last plan that kept it, and its priority there.
    pub planned_in: u64,
    pub priority: f32,
}

#[derive(Default)]
pub(super) struct Atlas {
    /// How many cells the GPU's atlas has. It grows only as tiles need it.
    cells: u32,
    free: Vec<u32>,
    /// By block id.
    pub tiles: FxHashMap<u32, ResidentTile>,
    pub evictions: u64,
}

impl Atlas {
    pub fn cells(&self) -> u32 {
        self.cells
    }

    pub fn has_free_cell(&self) -> bool {
        !self.free.is_empty()
    }

    /// Grows the atlas for `more` tiles, up to `limit` cells, or shrinks it to that limit. Call it before an update's uploads.
    pub fn fit(&mut self, changes: &mut Changes, more: u32, limit: u32) {
        let needed = self.tiles.len() as u32 + more;
        let grown = if needed > self.cells { needed.next_power_of_two().max(ATLAS_COLUMNS) } else { self.cells };
        let cells = grown.min(limit);
        if cells == self.cells {
            return;
        }
        let excess = self.tiles.len().saturating_sub(cells as usize);
        for id in self.eviction_order(None).into_iter().rev().take(excess) {
            self.evict(changes, id);
        }
        self.free.retain(|&cell| cell < cells);
        self.free.extend((self.cells..cells).rev());
        self.cells = cells;
        let mut moves = Vec::new();
        for (&id, tile) in self.tiles.iter_mut().filter(|(_, tile)| tile.cell >= cells) {
            let to = self.free.pop().expect("the tiles that stay fit");
            moves.push([std::mem::replace(&mut tile.cell, to), to]);
            changes.table.insert(id, to + 1);
        }
        changes.atlas_resize = Some(AtlasResize { cells, moves });
    }

    /// The tiles that `spared_plan` does not keep. The last is the first to go: the longest unwanted, and then the finest.
    pub fn eviction_order(&self, spared_plan: Option<u64>) -> Vec<u32> {
        let unplanned = self.tiles.iter().filter(|(_, tile)| Some(tile.planned_in) != spared_plan);
        let mut keys: Vec<_> = unplanned.map(|(&id, tile)| (tile.planned_in, tile.priority.to_bits(), !id)).collect();
        keys.sort_unstable_by(|a, b| b.cmp(a));
        keys.into_iter().map(|(.., inverted_id)| !inverted_id).collect()
    }

    /// There must be a free cell.
    pub fn insert(&mut self, changes: &mut Changes, id: u32, parent: Option<u32>, plan: (u64, f32), texels: Vec<u8>) {
        let cell = self.free.pop().expect("there is a free cell");
        self.tiles.insert(id, ResidentTile { cell, parent, planned_in: plan.0, priority: plan.1 });
        changes.table.insert(id, cell + 1);
        changes.tiles.push(TileUpload { cell, texels });
    }

    pub fn evict(&mut self, changes: &mut Changes, id: u32) {
        self.evictions += u64::from(self.remove(changes, id));
    }

    /// Says whether the tile was resident.
    pub fn remove(&mut self, changes: &mut Changes, id: u32) -> bool {
        let Some(tile) = self.tiles.remove(&id) else { return false };
        self.free.push(tile.cell);
        changes.table.insert(id, 0);
        true
    }

    pub fn check_accounting(&self) {
        let mut cells: Vec<_> = self.tiles.values().map(|tile| tile.cell).chain(self.free.iter().copied()).collect();
        cells.sort_unstable();
        assert!(cells.into_iter().eq(0..self.cells), "every cell is either free or holds one tile");
    }
}

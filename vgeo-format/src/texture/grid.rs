//! How an image and its mips are cut into tiles, and how the tiles are numbered.
//!
//! Level `n` has `ceil(size / 2^n)` texels on each side, and spans the same UVs as level 0. Each level with a side over
//! 64 texels is cut into tiles. All the smaller ones, down to 1 × 1, share one tile: the *mip tail*.

use glam::UVec2;

/// The texels on a side of a tile, without its border.
pub const TILE_TEXELS: u32 = 128;
/// The texels around a tile that repeat its neighbours, so that a filter never has to leave the tile. At the image's
/// edges they come from the opposite edge.
pub const BORDER_TEXELS: u32 = 4;
/// The texels on a side of a tile with its border.
pub const CELL_TEXELS: u32 = TILE_TEXELS + 2 * BORDER_TEXELS;
/// The most texels on a side of an image.
pub const MAX_TEXTURE_SIDE: u32 = 1 << 15;
/// The most texels on a side of a level in the mip tail.
pub const TAIL_TEXELS: u32 = 64;
/// Where in the tail's cell each of its levels starts, border included, from the largest.
pub const TAIL_ORIGINS: [[u32; 2]; 7] = [[0, 0], [72, 0], [112, 0], [72, 40], [88, 40], [104, 40], [120, 40]];

/// One tile of an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Tile {
    /// Its mip level; for the mip tail, the tail's largest.
    pub level: u32,
    /// Its column and row.
    pub position: UVec2,
}

/// The tiles of an image. They are numbered from the mip tail, which is 0, toward level 0, and row by row in a level.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TileGrid {
    size: UVec2,
}

impl TileGrid {
    /// The grid of an image of this size, if each side is from 1 to [`MAX_TEXTURE_SIDE`].
    pub fn new(size: UVec2) -> Option<Self> {
        (size.min_element() > 0 && size.max_element() <= MAX_TEXTURE_SIDE).then_some(Self { size })
    }

    /// A level's size in texels.
    pub fn level_size(self, level: u32) -> UVec2 {
        ((self.size - 1) >> level) + 1
    }

    /// The level of 1 × 1 texels.
    pub fn last_level(self) -> u32 {
        self.size.max_element().next_power_of_two().ilog2()
    }

    /// The largest level in the mip tail.
    pub fn tail_level(self) -> u32 {
        self.last_level().saturating_sub(TAIL_TEXELS.ilog2())
    }

    /// A level's columns and rows of tiles.
    pub fn level_tiles(self, level: u32) -> UVec2 {
        (self.level_size(level) - 1) / TILE_TEXELS + 1
    }

    /// The number of a level's first tile.
    pub fn first_tile(self, level: u32) -> u32 {
        (level + 1..=self.tail_level()).map(|coarser| self.level_tiles(coarser).element_product()).sum()
    }

    /// How many tiles there are in all.
    pub fn tile_count(self) -> u32 {
        self.first_tile(0) + self.level_tiles(0).element_product()
    }

    /// A tile's number.
    pub fn index_of(self, tile: Tile) -> u32 {
        self.first_tile(tile.level) + tile.position.y * self.level_tiles(tile.level).x + tile.position.x
    }

    /// The tile with a number, if there is one.
    pub fn tile(self, mut index: u32) -> Option<Tile> {
        for level in (0..=self.tail_level()).rev() {
            let tiles = self.level_tiles(level);
            if index < tiles.element_product() {
                return Some(Tile { level, position: UVec2::new(index % tiles.x, index / tiles.x) });
            }
            index -= tiles.element_product();
        }
        None
    }

    /// The number of the tile that covers tile `index` at the next coarser level. The mip tail has none.
    pub fn parent(self, index: u32) -> Option<u32> {
        let tile = self.tile(index).filter(|_| index > 0)?;
        Some(self.index_of(Tile { level: tile.level + 1, position: tile.position / 2 }))
    }
}

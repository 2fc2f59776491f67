//! The rows of one mip level that are still needed for its tiles.

use glam::UVec2;
use vgeo_format::texture::{BORDER_TEXELS, PatchArea, TILE_TEXELS};

use super::coverage::Usage;

/// Texels as they are stored, and how each is used. A patch has the same form, with its rows joined.
#[derive(Default)]
pub(super) struct Row {
    pub texels: Vec<[u8; 4]>,
    pub usage: Vec<Usage>,
}

/// The top row of tiles has the level's last rows as its border, so it is encoded last, and its texels stay until then.
pub(super) struct Level {
    size: UVec2,
    /// Those added so far. A dropped row is empty.
    rows: Vec<Row>,
    /// The first row of tiles, below the top one, that is not yet complete.
    next_tile_row: u32,
}

impl Level {
    pub fn new(size: UVec2) -> Self {
        Self { size, rows: Vec::new(), next_tile_row: 1 }
    }

    pub fn rows_added(&self) -> u32 {
        self.rows.len() as u32
    }

    pub fn is_complete(&self) -> bool {
        self.rows_added() == self.size.y
    }

    /// Adds the next row, and gives the rows of tiles that it completes.
    pub fn push_row(&mut self, row: Row) -> Vec<u32> {
        self.rows.push(row);
        if self.is_complete() {
            return (self.next_tile_row..self.size.y.div_ceil(TILE_TEXELS)).chain([0]).collect();
        }
        if self.rows_added() == (self.next_tile_row + 1) * TILE_TEXELS + BORDER_TEXELS {
            self.next_tile_row += 1;
            return vec![self.next_tile_row - 1];
        }
        Vec::new()
    }

    /// Frees the rows that only complete tiles use.
    pub fn drop_encoded_rows(&mut self) {
        let unneeded = if self.is_complete() {
            0..self.size.y
        } else {
            TILE_TEXELS + BORDER_TEXELS..self.next_tile_row * TILE_TEXELS - BORDER_TEXELS
        };
        for y in unneeded {
            self.rows[y as usize] = Row::default();
        }
    }

    pub fn patch(&self, area: &PatchArea) -> Row {
        let length = area.size.element_product() as usize;
        let mut patch = Row { texels: Vec::with_capacity(length), usage: Vec::with_capacity(length) };
        let start = area.start.rem_euclid(self.size.as_ivec2()).as_uvec2();
        for y in start.y..start.y + area.size.y {
            let row = &self.rows[(y % self.size.y) as usize];
            let (mut x, mut remaining) = (start.x as usize, area.size.x as usize);
            while remaining > 0 {
                let count = remaining.min(self.size.x as usize - x);
                patch.texels.extend_from_slice(&row.texels[x..x + count]);
                patch.usage.extend_from_slice(&row.usage[x..x + count]);
                (x, remaining) = (0, remaining - count);
            }
        }
        patch
    }
}

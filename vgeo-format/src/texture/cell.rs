//! Which texels a tile stores, and how they fill its *cell*: the square of texels, borders included, that it decodes to.
//!
//! A tile stores one rectangle of texels, a *patch*, and the mip tail one for each of its levels. Along an axis that one
//! tile spans, the border is the patch's own opposite edge, so it is not stored.

use glam::{IVec2, UVec2};

use super::{
    grid::{BORDER_TEXELS, CELL_TEXELS, TAIL_ORIGINS, TAIL_TEXELS, TILE_TEXELS, TileGrid},
    patch,
};
use crate::{FormatError, wire::FieldReader};

/// The texels of one level that a patch holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct PatchArea {
    /// The mip level.
    pub level: u32,
    /// The first texel. Coordinates outside the level wrap around.
    pub start: IVec2,
    /// The width and height that are stored.
    pub size: UVec2,
    /// The border on each side that is not stored, and that the decoder adds.
    omitted_border: UVec2,
    /// Where in the cell the border starts.
    cell_origin: UVec2,
}

/// The patches of tile `index`, in the order in which they are stored. A tile outside the grid has none.
pub fn patch_areas(grid: TileGrid, index: u32) -> Vec<PatchArea> {
    let Some(tile) = grid.tile(index) else { return Vec::new() };
    let area = |level: u32, cell_origin: UVec2| {
        let level_size = grid.level_size(level);
        let first = tile.position * TILE_TEXELS;
        let is_spanned = level_size.cmple(UVec2::splat(TILE_TEXELS));
        let stored_border = UVec2::select(is_spanned, UVec2::ZERO, UVec2::splat(BORDER_TEXELS));
        PatchArea {
            level,
            start: first.as_ivec2() - stored_border.as_ivec2(),
            size: (level_size - first).min(UVec2::splat(TILE_TEXELS)) + 2 * stored_border,
            omitted_border: BORDER_TEXELS - stored_border,
            cell_origin,
        }
    };
    if index > 0 {
        return vec![area(tile.level, UVec2::ZERO)];
    }
    debug_assert!(grid.level_size(tile.level).max_element() <= TAIL_TEXELS);
    (tile.level..=grid.last_level()).zip(TAIL_ORIGINS).map(|(level, origin)| area(level, origin.into())).collect()
}

/// Decodes the patches of tile `index` into a cell.
pub(super) fn decode(grid: TileGrid, index: u32, patches: &[u8]) -> Result<Vec<u8>, FormatError> {
    let mut cell = vec![0; (CELL_TEXELS * CELL_TEXELS * 4) as usize];
    let mut fields = FieldReader(patches);
    for area in patch_areas(grid, index) {
        place(&patch::decode(&mut fields, area.size)?, &area, cell.as_chunks_mut().0);
    }
    fields.finish()?;
    Ok(cell)
}

/// Copies a patch into its cell, and adds the borders that it omits.
fn place(texels: &[[u8; 4]], area: &PatchArea, cell: &mut [[u8; 4]]) {
    let [width, height] = area.size.to_array().map(|side| side as usize);
    let [border_x, border_y] = area.omitted_border.to_array().map(|border| border as usize);
    let wrap = |at: usize, border: usize, side: usize| (at + border * side - border) % side;
    for y in 0..height + 2 * border_y {
        let source = &texels[wrap(y, border_y, height) * width..][..width];
        let start = (area.cell_origin.y as usize + y) * CELL_TEXELS as usize + area.cell_origin.x as usize;
        let row = &mut cell[start..][..width + 2 * border_x];
        row[border_x..][..width].copy_from_slice(source);
        for x in (0..border_x).chain(border_x + width..row.len()) {
            row[x] = source[wrap(x, border_x, width)];
        }
    }
}

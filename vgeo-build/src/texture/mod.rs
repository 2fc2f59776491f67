//! Builds a texture file from pixels.
//!
//! Rows go in from the top, and each level passes its filtered rows on to the next. A level encodes a row of tiles as
//! soon as it has the texels, and then drops them, so memory grows with an image's width and not with its area.
//!
//! ```
//! let built = vgeo_build::texture::build(glam::uvec2(2, 1), &[255, 0, 0, 255, 255, 0, 0, 255], &Default::default())?;
//! assert_eq!(built.entry.mean, [255, 0, 0, 255]);
//! # Ok::<(), vgeo_build::texture::TextureError>(())
//! ```

mod coverage;
mod encode;
mod gutter;
mod level;
mod mip;
mod options;
mod texel;

use std::io::{self, Cursor, Read, Seek, Write};

use glam::UVec2;
use rayon::prelude::*;
use vgeo_format::{
    Texture,
    texture::{CELL_TEXELS, MAX_TEXTURE_SIDE, TEXTURE_EXTENSION, TextureWriter, Tile, TileGrid, patch_areas},
};

pub use self::{coverage::Coverage, options::TextureOptions};
use self::{
    coverage::Usage,
    level::{Level, Row},
    mip::{Downsampler, Sum},
};

/// An image of at most this many texels is stored exactly: it is usually magnified, which would show any error.
const SMALL_IMAGE_TEXELS: u32 = 128 * 128;
/// So is a level with no side longer than this, which keeps an image's colour from afar exact.
const SMALL_LEVEL_SIDE: u32 = 8;

/// Why a texture could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextureError {
    /// A side is 0, or too long.
    #[error("the image is {} × {} pixels, and each side must be from 1 to {MAX_TEXTURE_SIDE}", .0.x, .0.y)]
    Size(UVec2),
    /// The named input is of another size than the image.
    #[error("the image's size does not match its {0}")]
    Mismatch(&'static str),
    /// The spool or the output failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A texture file, and its entry for a manifest.
#[derive(Clone, Debug)]
pub struct BuiltTexture {
    /// The file.
    pub bytes: Vec<u8>,
    /// It has no name, and its `file` is named after its content.
    pub entry: Texture,
}

/// Builds a texture from rows of RGBA pixels, top row first, on the current thread pool.
pub fn build(size: UVec2, rgba: &[u8], options: &TextureOptions) -> Result<BuiltTexture, TextureError> {
    let mut builder = TextureBuilder::new(size, options, Cursor::new(Vec::new()))?;
    for row in rgba.chunks(4 * size.x as usize) {
        builder.push_row(row)?;
    }
    let mut bytes = Vec::new();
    let entry = builder.finish(&mut bytes)?;
    Ok(BuiltTexture { bytes, entry })
}

/// The most memory that a [`TextureBuilder`] takes, without its spool.
pub fn estimate_texture_memory(size: UVec2) -> u64 {
    // A level holds its first row of tiles and its current one, at 5 bytes a texel, and one encoded row of tiles. All
    // the mips together are as wide as level 0.
    let rows = u64::from(size.y.min(2 * CELL_TEXELS + 8));
    let bands = u64::from(size.x) * (rows * (2 * 5 + 3) + 8 * size_of::<Sum>() as u64);
    let tile_table = u64::from(size.x) * u64::from(size.y) / 128;
    bands + tile_table + (1 << 20)
}

/// Builds a texture from one row of pixels at a time.
pub struct TextureBuilder<'a, Spool> {
    grid: TileGrid,
    options: &'a TextureOptions,
    levels: Vec<Level>,
    /// Number `n` makes level `n + 1` from level `n`.
    downsamplers: Vec<Downsampler>,
    writer: TextureWriter<Spool>,
    /// Room for one row of level 0.
    sums: Vec<Sum>,
}

impl<'a, Spool: Read + Write + Seek> TextureBuilder<'a, Spool> {
    /// Encoded tiles wait in `spool`, which is an empty buffer or temporary file, until [`finish`](Self::finish).
    pub fn new(size: UVec2, options: &'a TextureOptions, spool: Spool) -> Result<Self, TextureError> {
        let grid = TileGrid::new(size).ok_or(TextureError::Size(size))?;
        if options.coverage.as_ref().is_some_and(|coverage| coverage.size() != size) {
            return Err(TextureError::Mismatch("coverage"));
        }
        let downsampler = |level| Downsampler::new(grid.level_size(level), grid.level_size(level + 1));
        Ok(Self {
            grid,
            options,
            levels: (0..=grid.last_level()).map(|level| Level::new(grid.level_size(level))).collect(),
            downsamplers: (0..grid.last_level()).map(downsampler).collect(),
            writer: TextureWriter::new(grid, options.kind, spool),
            sums: vec![Sum::default(); size.x as usize],
        })
    }

    /// Adds the next row of RGBA pixels.
    pub fn push_row(&mut self, rgba: &[u8]) -> Result<(), TextureError> {
        if rgba.len() != 4 * self.sums.len() || self.levels[0].is_complete() {
            return Err(TextureError::Mismatch("pixels"));
        }
        let usage = match self.options.coverage.as_ref().filter(|coverage| !coverage.is_empty()) {
            Some(coverage) => coverage.row_usage(self.levels[0].rows_added()),
            None => vec![Usage::Inside; self.sums.len()],
        };
        let texels = texel::from_source(rgba.as_chunks().0, &usage, self.options, &mut self.sums);
        self.add_row(0, Row { texels, usage })?;
        let sums = std::mem::take(&mut self.sums);
        let result = self.add_to_mips(0, &sums);
        self.sums = sums;
        result
    }

    /// Filters a row of `level` into all coarser levels.
    fn add_to_mips(&mut self, level: u32, sums: &[Sum]) -> Result<(), TextureError> {
        let finished = self.downsamplers.get_mut(level as usize).and_then(|downsampler| downsampler.push_row(sums));
        let Some(coarser) = finished else { return Ok(()) };
        let (texels, usage) = texel::from_sums(&coarser, self.options.kind);
        self.add_row(level + 1, Row { texels, usage })?;
        self.add_to_mips(level + 1, &coarser)
    }

    /// Adds a row to a level, and encodes the tiles that it completes.
    fn add_row(&mut self, level: u32, row: Row) -> Result<(), TextureError> {
        let tile_rows = self.levels[level as usize].push_row(row);
        if tile_rows.is_empty() || level >= self.grid.tail_level() {
            return Ok(());
        }
        let (grid, levels, options) = (self.grid, &self.levels, self.options);
        for y in tile_rows {
            let encode_column = |x: u32| {
                let index = grid.index_of(Tile { level, position: UVec2::new(x, y) });
                Some((index, encode_tile(grid, index, levels, options)?))
            };
            let tiles: Vec<_> = (0..grid.level_tiles(level).x).into_par_iter().filter_map(encode_column).collect();
            for (index, patches) in tiles {
                self.writer.add_tile(index, &patches)?;
            }
        }
        self.levels[level as usize].drop_encoded_rows();
        Ok(())
    }

    /// Writes the texture to `out`, after the last row. The entry has no name, and its `file` is named after its content.
    pub fn finish(mut self, out: &mut impl Write) -> Result<Texture, TextureError> {
        if !self.levels[0].is_complete() {
            return Err(TextureError::Mismatch("pixels"));
        }
        let tail = encode_tile(self.grid, 0, &self.levels, self.options).expect("some texel is used");
        self.writer.add_tile(0, &tail)?;
        let last_area = *patch_areas(self.grid, 0).last().expect("the tail has a level");
        let mean = self.levels[last_area.level as usize].patch(&last_area).texels[0];
        let head = self.writer.finish(out)?;
        Ok(Texture {
            name: String::new(),
            file: format!("texture-{}.{TEXTURE_EXTENSION}", head.content_id),
            offset: 0,
            length: head.length,
            head_length: head.head_length,
            content_id: head.content_id,
            size: self.grid.level_size(0).into(),
            kind: head.kind,
            mean,
            coverage_mips: self.options.mask_cutoff.is_some() && self.options.weights_by_alpha(),
        })
    }
}

/// A tile's patches, or `None` if no triangle uses a texel of it or of its border.
///
/// A parent's border reaches twice as far as its child's, so the parent of a stored tile is always stored.
fn encode_tile(grid: TileGrid, index: u32, levels: &[Level], options: &TextureOptions) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for area in patch_areas(grid, index) {
        let Row { mut texels, usage } = levels[area.level as usize].patch(&area);
        if !usage.iter().any(|&usage| usage >= Usage::Edge) {
            return None;
        }
        if usage.contains(&Usage::Unused) {
            gutter::fill(&mut texels, area.size, usage.iter().map(|&usage| usage != Usage::Unused).collect());
        }
        if area.level > 0 && options.weights_by_alpha() {
            gutter::fill_transparent(&mut texels, area.size);
        }
        let lossless = options.lossless
            || grid.level_size(0).element_product() <= SMALL_IMAGE_TEXELS
            || grid.level_size(area.level).max_element() <= SMALL_LEVEL_SIDE;
        bytes.extend(encode::patch(&texels, area.size, options, lossless));
    }
    Some(bytes)
}

//! Puts encoded tiles, which come in any order, into a texture file.

use std::io::{self, Read, Seek, SeekFrom, Write};

use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::{
    TextureKind,
    grid::TileGrid,
    head::{CHECKSUM_BYTES, TextureHead, file_order, head_bytes},
};

/// Collects a texture's tiles in a *spool*, which may be memory or a temporary file, and then writes the texture.
pub struct TextureWriter<Spool> {
    grid: TileGrid,
    kind: TextureKind,
    spool: Spool,
    spool_length: u64,
    /// By index.
    tiles: Vec<Option<SpooledTile>>,
}

#[derive(Clone, Copy)]
struct SpooledTile {
    offset: u64,
    length: usize,
    hash: u128,
}

impl<Spool: Read + Write + Seek> TextureWriter<Spool> {
    /// `spool` must be empty.
    pub fn new(grid: TileGrid, kind: TextureKind, spool: Spool) -> Self {
        Self { grid, kind, spool, spool_length: 0, tiles: vec![None; grid.tile_count() as usize] }
    }

    /// Adds tile `index`, as its [patches](super::patch) one after another. A tile that is never added is left out.
    pub fn add_tile(&mut self, index: u32, patches: &[u8]) -> io::Result<()> {
        let tile = self.tiles.get_mut(index as usize).ok_or_else(|| io::Error::other("the grid has no such tile"))?;
        self.spool.write_all(patches)?;
        *tile = Some(SpooledTile { offset: self.spool_length, length: patches.len(), hash: xxh3_128(patches) });
        self.spool_length += patches.len() as u64;
        Ok(())
    }

    /// Writes the texture to `out`. It fails if the mip tail or a stored tile's parent is missing.
    pub fn finish(mut self, out: &mut impl Write) -> io::Result<TextureHead> {
        let mut hasher = Xxh3::new();
        for tile in &self.tiles {
            hasher.update(&tile.map_or(0, |tile| tile.hash).to_le_bytes());
        }
        let stored_length = |tile: &Option<SpooledTile>| tile.map_or(0, |tile| (CHECKSUM_BYTES + tile.length) as u32);
        let lengths: Vec<u32> = self.tiles.iter().map(stored_length).collect();
        let bytes = head_bytes(self.grid, self.kind, hasher.digest128(), &lengths);
        let head = TextureHead::parse(&bytes).map_err(io::Error::other)?;
        out.write_all(&bytes)?;

        let mut patches = Vec::new();
        for index in file_order(self.grid) {
            let Some(tile) = self.tiles[index as usize] else { continue };
            patches.resize(tile.length, 0);
            self.spool.seek(SeekFrom::Start(tile.offset))?;
            self.spool.read_exact(&mut patches)?;
            out.write_all(&head.tile_checksum(index, &patches))?;
            out.write_all(&patches)?;
        }
        Ok(head)
    }
}

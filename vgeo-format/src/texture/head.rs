//! A texture's head: its size, and the length of every tile.

use std::ops::Range;

use glam::UVec2;

use super::{
    TextureKind, cell,
    grid::{MAX_TEXTURE_SIDE, Tile, TileGrid},
};
use crate::{
    ContentId, FormatError,
    error::require,
    wire::{FieldReader, Put},
};

/// The first bytes of every texture file. The last four catch a transfer that rewrote line ends.
pub const TEXTURE_MAGIC: [u8; 12] = *b"\x89VGEOTEX\r\n\x1a\n";
/// The extension of a texture file's name.
pub const TEXTURE_EXTENSION: &str = "vgeotex";
/// The longest head. The largest image, with three bytes for each tile's length, needs about half of it.
pub const MAX_TEXTURE_HEAD_BYTES: u32 = 1 << 19;
/// The longest stored tile. A cell stored with no compression at all fits.
pub const MAX_TILE_BYTES: u32 = 1 << 17;

/// The version that is written, and the newest that is read. Containers have versions of their own.
const TEXTURE_VERSION: u32 = 1;
/// Magic, version, head length and checksum.
const PREAMBLE_BYTES: usize = TEXTURE_MAGIC.len() + 12;
/// A stored tile starts with its checksum.
pub(super) const CHECKSUM_BYTES: usize = 4;
/// The kinds, by the number that stands for each in a head.
const KINDS: [TextureKind; 3] = [TextureKind::Color, TextureKind::Data, TextureKind::Normal];

/// A texture's checked head.
#[derive(Clone, Debug)]
pub struct TextureHead {
    /// Its size and tiles.
    pub grid: TileGrid,
    /// What its texels mean.
    pub kind: TextureKind,
    /// The hash of the head's bytes, which include a hash of all tiles.
    pub content_id: ContentId,
    /// The head's length.
    pub head_length: u32,
    /// The whole texture's length.
    pub length: u64,
    tiles_hash: u128,
    /// Where each tile starts, by its index.
    tile_offsets: Vec<u64>,
    /// Each tile's length, by its index, or 0 if it was left out.
    tile_lengths: Vec<u32>,
}

impl TextureHead {
    /// Checks and reads the head from a texture's first bytes, which may run past it.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        let truncated =
            |expected: usize| FormatError::Truncated { expected: expected as u64, found: bytes.len() as u64 };
        require(bytes.starts_with(&TEXTURE_MAGIC[..bytes.len().min(TEXTURE_MAGIC.len())]), "not a vgeo texture")?;
        let mut preamble =
            FieldReader(bytes.get(TEXTURE_MAGIC.len()..PREAMBLE_BYTES).ok_or(truncated(PREAMBLE_BYTES))?);
        let (version, length, checksum) = (preamble.u32()?, preamble.u32()? as usize, preamble.u32()?);
        if version > TEXTURE_VERSION {
            return Err(FormatError::NewerVersion(version));
        }
        require(version > 0, "there is no format version 0")?;
        let lengths = PREAMBLE_BYTES..=MAX_TEXTURE_HEAD_BYTES as usize;
        require(lengths.contains(&length), "the head's length is out of range")?;
        let head = bytes.get(..length).ok_or(truncated(length))?;
        if crc32fast::hash(&head[PREAMBLE_BYTES..]) != checksum {
            return Err(FormatError::Checksum("the texture's head"));
        }
        Self::parse_body(head)
    }

    fn parse_body(head: &[u8]) -> Result<Self, FormatError> {
        const BAD_SIZE: &str = "a texture's side is out of range";
        let mut fields = FieldReader(&head[PREAMBLE_BYTES..]);
        let size = UVec2::new(fields.count(MAX_TEXTURE_SIDE, BAD_SIZE)?, fields.count(MAX_TEXTURE_SIDE, BAD_SIZE)?);
        let grid = TileGrid::new(size).ok_or(FormatError::Malformed(BAD_SIZE))?;
        let kind = *KINDS.get(usize::from(fields.u8()?)).ok_or(FormatError::Malformed("unknown kind of texture"))?;
        let tiles_hash = u128::from_le_bytes(fields.array()?);

        let count = grid.tile_count() as usize;
        require(count <= fields.0.len(), "the head lists too few tiles")?;
        let (mut tile_offsets, mut tile_lengths) = (vec![0; count], vec![0; count]);
        let mut offset = head.len() as u64;
        for index in file_order(grid) {
            let length = fields.varint_up_to(MAX_TILE_BYTES, "a tile is too long")?;
            require(length == 0 || length as usize > CHECKSUM_BYTES, "a tile is too short")?;
            match grid.parent(index) {
                None => require(length > 0, "the mip tail is left out")?,
                Some(parent) => {
                    require(length == 0 || tile_lengths[parent as usize] > 0, "a stored tile's parent is left out")?
                }
            }
            tile_offsets[index as usize] = offset;
            tile_lengths[index as usize] = length;
            offset += u64::from(length);
        }
        fields.finish()?;
        let (content_id, head_length) = (ContentId::of_head(head), head.len() as u32);
        Ok(Self { grid, kind, content_id, head_length, length: offset, tiles_hash, tile_offsets, tile_lengths })
    }

    /// The memory that the head of a texture with this grid takes.
    pub fn ram_bytes(grid: TileGrid) -> u64 {
        (size_of::<Self>() + grid.tile_count() as usize * (size_of::<u64>() + size_of::<u32>())) as u64
    }

    /// Where tile `index` lies, from the texture's start. `None` if it was left out, or if there is no such tile.
    pub fn tile_range(&self, index: u32) -> Option<Range<u64>> {
        let length = *self.tile_lengths.get(index as usize).filter(|&&length| length > 0)?;
        let start = self.tile_offsets[index as usize];
        Some(start..start + u64::from(length))
    }

    /// Checks and decodes the bytes of [`tile_range`](Self::tile_range) into a cell:
    /// [`CELL_TEXELS`](super::CELL_TEXELS) rows of as many texels, of four bytes each. What lies outside the tile's
    /// texels and their border is zero.
    pub fn decode_tile(&self, index: u32, stored: &[u8]) -> Result<Vec<u8>, FormatError> {
        let range = self.tile_range(index).ok_or(FormatError::Malformed("the texture does not store that tile"))?;
        let (expected, found) = (range.end - range.start, stored.len() as u64);
        if found < expected {
            return Err(FormatError::Truncated { expected, found });
        }
        let (checksum, patches) = stored.split_at(CHECKSUM_BYTES);
        if found > expected || checksum != self.tile_checksum(index, patches) {
            return Err(FormatError::Checksum("a texture tile"));
        }
        cell::decode(self.grid, index, patches)
    }

    /// It covers the texture's identity and the index too, so that a sound tile from the wrong place fails.
    pub(super) fn tile_checksum(&self, index: u32, patches: &[u8]) -> [u8; CHECKSUM_BYTES] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&self.tiles_hash.to_le_bytes());
        hasher.update(&index.to_le_bytes());
        hasher.update(patches);
        hasher.finalize().to_le_bytes()
    }
}

/// The bytes of a head. `tile_lengths` are by index.
pub(super) fn head_bytes(grid: TileGrid, kind: TextureKind, tiles_hash: u128, tile_lengths: &[u32]) -> Vec<u8> {
    let mut body = Vec::new();
    body.put_varint(grid.level_size(0).x);
    body.put_varint(grid.level_size(0).y);
    body.push(KINDS.iter().position(|&known| known == kind).expect("every kind has a number") as u8);
    body.put(&tiles_hash.to_le_bytes());
    for index in file_order(grid) {
        body.put_varint(tile_lengths[index as usize]);
    }
    let preamble = [TEXTURE_VERSION, (PREAMBLE_BYTES + body.len()) as u32, crc32fast::hash(&body)];
    [&TEXTURE_MAGIC[..], preamble.map(u32::to_le_bytes).as_flattened(), &body].concat()
}

/// The tiles' indices in the order of the file: coarse levels first, and in Morton order within a level, so that
/// neighbours can be read with one request.
pub(super) fn file_order(grid: TileGrid) -> Vec<u32> {
    let spread_bits = |value: u32| (0..8).fold(0, |bits, bit| bits | (value >> bit & 1) << (2 * bit));
    let mut order = Vec::with_capacity(grid.tile_count() as usize);
    for level in (0..=grid.tail_level()).rev() {
        let first = grid.index_of(Tile { level, position: UVec2::ZERO });
        let tiles = grid.level_tiles(level);
        let mut numbers: Vec<u32> = (0..tiles.element_product()).collect();
        numbers.sort_by_cached_key(|number| spread_bits(number % tiles.x) | spread_bits(number / tiles.x) << 1);
        order.extend(numbers.iter().map(|number| first + number));
    }
    order
}

//! What residency reports about itself.

/// What is held in RAM and VRAM, and what has been done so far.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub struct ResidencyStats {
    /// Bytes held or reserved in RAM.
    pub ram_bytes: u64,
    /// Bytes held in VRAM.
    pub vram_bytes: u64,
    /// Pages in the pool, root pages included.
    pub resident_pages: u32,
    /// Texture tiles in the atlas.
    pub resident_tiles: u32,
    /// Bytes read from sources so far.
    pub bytes_read: u64,
    /// The textures' part of those.
    pub texture_bytes_read: u64,
    /// Reads asked of sources so far.
    pub requests: u64,
    /// Blocks evicted from VRAM so far.
    pub evictions: u64,
    /// Wanted blocks that are loading, or waiting to.
    pub pending: u32,
    /// Wanted blocks that do not fit a budget.
    pub refused: u32,
    /// Wanted pages and pieces whose last load failed. They are tried again from time to time.
    pub failed_pages: u32,
    /// The same for tiles. Coarser ones are drawn in their place.
    pub failed_tiles: u32,
    /// Geometries that are neither open nor failed.
    pub opening: u32,
    /// Geometries that could not be opened.
    pub failed_geometries: u32,
}

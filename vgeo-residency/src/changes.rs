//! What passes between residency and the GPU's host code. Addresses and lengths count 32-bit words.

use rustc_hash::FxHashMap;

use crate::GeometryId;

/// How much longer than the VRAM budget the pool is: address 0 means absent, and shaders read a little past a block.
pub const POOL_PADDING_BYTES: u64 = 32;

/// Blocks that are resident or loading get this much more priority, which prevents thrashing between near-equals.
pub(crate) const RESIDENT_PRIORITY_BONUS: f32 = 1.25;

/// A block that a frame used or would have used.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Want {
    /// Its block id: its container's or texture's first, plus its number there.
    pub block: u32,
    /// The projected error without it, in units of τ; for a tile, the size in pixels of its parent's texels.
    /// It is at least 1, unless it is [provisional](Self::PROVISIONAL_SCALE).
    pub priority: f32,
}

impl Want {
    /// The factor on the priority of a tile that only clamped clusters want. Such a tile waits for the geometry to load.
    pub const PROVISIONAL_SCALE: f32 = 1.0 / (1u128 << 100) as f32;
}

/// Words to write into the pool.
#[derive(Debug)]
pub struct Upload {
    /// Where they go.
    pub address: u32,
    /// The block.
    pub words: Vec<u32>,
}

/// Words to carry from the old pool into the new one.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// Their address in the old pool.
    pub from: u32,
    /// Their address in the new pool.
    pub to: u32,
    /// How many they are.
    pub words: u32,
}

/// A new pool.
#[derive(Debug)]
pub struct Rebuild {
    /// Its size.
    pub pool_bytes: u64,
    /// What it keeps of the old one.
    pub moves: Vec<Move>,
}

/// The cells on a side of one layer of the atlas. Cells are numbered row by row, and layer by layer.
pub const ATLAS_COLUMNS: u32 = 8;

/// A new atlas. Every cell that both atlases have is carried over.
#[derive(Debug)]
pub struct AtlasResize {
    /// How many cells it has: whole layers, or else whole rows of a single layer.
    pub cells: u32,
    /// Cells past its end in the old atlas, each with its place in the new one.
    pub moves: Vec<[u32; 2]>,
}

/// A tile to write into the atlas.
#[derive(Debug)]
pub struct TileUpload {
    /// Where it goes. The table holds this plus 1.
    pub cell: u32,
    /// The cell's texels, row by row, of four bytes each.
    pub texels: Vec<u8>,
}

/// One step from a valid state of pool, atlas and table to the next. Apply all of it, in the order of its fields, before the
/// next cut.
#[derive(Default, Debug)]
#[must_use = "the pool and the table must follow every change"]
pub struct Changes {
    /// The pool to replace the old one with. The first changes always have one.
    pub rebuild: Option<Rebuild>,
    /// New blocks. They do not overlap.
    pub uploads: Vec<Upload>,
    /// The atlas to replace the old one with. At first there is none.
    pub atlas_resize: Option<AtlasResize>,
    /// New tiles.
    pub tiles: Vec<TileUpload>,
    /// New addresses by block id. The table must grow, with zeros, to [`table_length`](crate::Residency::table_length).
    pub table: FxHashMap<u32, u32>,
    /// The geometries whose [state](crate::GeometryState) changed.
    pub geometries: Vec<GeometryId>,
}

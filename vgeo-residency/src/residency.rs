//! The public face of the crate, and the steps of one frame.

use std::sync::Arc;

use vgeo_format::{Texture, source::ByteSource};

use crate::{
    BudgetError, Budgets, Changes, GeometryId, GeometrySource, GeometryState, LoadError, ResidencyStats, TextureId,
    Want,
    geometry::GeometryStreamer,
    io::{Io, Ram},
    shared::{BlockIds, Shared},
    split::{Demand, Split},
    texture::TextureStreamer,
};

/// Addresses are 32 bits, and count words.
const MAX_VRAM_BYTES: u64 = 8 << 30;

/// Decides what a scene holds in RAM and VRAM. No call waits for a source or for decoding.
pub struct Residency {
    shared: Shared,
    split: Split,
    geometry: GeometryStreamer,
    textures: TextureStreamer,
}

impl Residency {
    /// The most entries that the table can have.
    pub const MAX_TABLE_LENGTH: u32 = 1 << 25;

    /// An empty scene. This starts a few decoding threads, which end with it. A VRAM budget is at most 8 GiB.
    pub fn new(budgets: Budgets) -> Self {
        Self::with_table_limit(budgets, Self::MAX_TABLE_LENGTH)
    }

    /// The same, for a device that has room for only `table_length` entries.
    pub fn with_table_limit(budgets: Budgets, table_length: u32) -> Self {
        let budgets = addressable(budgets);
        let mut ram = Ram::default();
        ram.set_budget(budgets.ram_bytes);
        let block_ids = BlockIds::new(table_length.clamp(2, Self::MAX_TABLE_LENGTH));
        let shared = Shared { budgets, io: Io::new(), ram, block_ids, changes: Changes::default(), last_error: None };
        Self {
            shared,
            split: Split::default(),
            geometry: GeometryStreamer::new(budgets),
            textures: TextureStreamer::default(),
        }
    }

    /// The budgets in force.
    pub fn budgets(&self) -> Budgets {
        self.shared.budgets
    }

    /// Changes the budgets, unless they would not hold the roots that are in the pool. A new VRAM budget takes a new pool
    /// at the next update, so for that frame the GPU holds both.
    pub fn set_budgets(&mut self, budgets: Budgets) -> Result<(), BudgetError> {
        let budgets = addressable(budgets);
        budgets.hold(self.geometry.pinned_size())?;
        if budgets != self.shared.budgets {
            self.shared.budgets = budgets;
            self.shared.ram.set_budget(budgets.ram_bytes);
            self.geometry.retry_roots_over_budget();
            self.share_budgets();
        }
        Ok(())
    }

    /// Fails while geometries cannot open because a budget is too small for their roots. They open once it is raised.
    /// It passes until all heads have been read, so that it can tell the whole amount.
    pub fn check_budgets(&self) -> Result<(), BudgetError> {
        self.geometry.size_of_all_roots().map_or(Ok(()), |roots| self.shared.budgets.hold(roots))
    }

    /// Starts opening a container. Geometries with the same content share their pages.
    pub fn open(&mut self, origin: GeometrySource) -> GeometryId {
        self.geometry.open(&mut self.shared, origin)
    }

    /// Closes a geometry, and frees its pages unless another shares them.
    pub fn close(&mut self, id: GeometryId) {
        self.geometry.close(&mut self.shared, id);
    }

    /// How far a geometry has come; `None` once it is closed.
    pub fn state(&self, id: GeometryId) -> Option<GeometryState<'_>> {
        self.geometry.state(id)
    }

    /// Whether one of a geometry's pages is in the pool.
    pub fn is_resident(&self, id: GeometryId, page: u32) -> bool {
        self.geometry.is_page_resident(id, page)
    }

    /// Opens a texture, and numbers its tiles. Nothing is read until one is wanted. Textures with the same content share
    /// their tiles. It gives `None` if the table has no room for them, or if the size is not one that a texture can have.
    pub fn open_texture(&mut self, entry: &Texture, source: Arc<dyn ByteSource>) -> Option<TextureId> {
        self.textures.open(&mut self.shared, entry, source)
    }

    /// Closes a texture, and frees its tiles unless another shares them.
    pub fn close_texture(&mut self, id: TextureId) {
        self.textures.close(&mut self.shared, id);
    }

    /// The block id of a texture's tile 0; those of its other tiles follow.
    pub fn first_tile(&self, id: TextureId) -> Option<u32> {
        self.textures.first_tile(id)
    }

    /// How many entries the table must have.
    pub fn table_length(&self) -> u32 {
        self.shared.block_ids.table_length()
    }

    /// What is held, and what has been done so far.
    pub fn stats(&self) -> ResidencyStats {
        let mut stats = self.geometry.stats();
        self.textures.add_stats(&mut stats);
        stats.bytes_read += stats.texture_bytes_read;
        (stats.ram_bytes, stats.requests) = (self.shared.ram.used_bytes(), self.shared.io.requests);
        stats
    }

    /// Why a block last failed to load.
    pub fn last_page_error(&self) -> Option<&LoadError> {
        self.shared.last_error.as_ref()
    }

    /// Whether every geometry is open or failed, and every wanted block resident, refused or failed.
    pub fn is_idle(&self) -> bool {
        self.geometry.is_idle() && self.textures.is_idle() && !self.split.is_moving
    }

    /// Takes the blocks that a frame used or lacked. `still` says that its views and instances were those of the
    /// report before. Then resident blocks stay wanted, so that two blocks that occlude each other cannot take turns
    /// for ever.
    pub fn report(&mut self, wants: &[Want], still: bool) {
        if self.textures.is_empty() {
            return self.geometry.report(&mut self.shared, wants, still);
        }
        let is_tile = |want: &&Want| !self.geometry.is_resident(want.block) && self.textures.is_tile(want.block);
        let (tiles, others): (Vec<Want>, Vec<Want>) = wants.iter().partition(is_tile);
        self.geometry.report(&mut self.shared, &others, still);
        let is_refining = !self.geometry.is_idle() && self.geometry.wanted_bytes().is_some();
        self.textures.report(&tiles, still, is_refining);
    }

    /// Takes in what has arrived, starts what is missing, and says how pool, atlas and table change. Call it once a frame.
    pub fn update(&mut self) -> Changes {
        self.shared.io.decoders.run_inline();
        self.share_budgets();
        self.geometry.update(&mut self.shared);
        self.textures.update(&mut self.shared);
        if cfg!(debug_assertions) {
            self.check_accounting();
        }
        std::mem::take(&mut self.shared.changes)
    }

    /// Takes changes that have been applied, to free them on another thread: that can take a third of a millisecond.
    pub fn discard(&self, changes: Changes) {
        if !changes.uploads.is_empty() || !changes.tiles.is_empty() {
            self.shared.io.decoders.drop_later(changes);
        }
    }

    fn share_budgets(&mut self) {
        let budgets = self.shared.budgets;
        let demand = (!self.textures.is_empty()).then(|| Demand {
            roots: self.geometry.size_of_next_roots(budgets),
            geometry_bytes: self.geometry.wanted_bytes(),
            texture_bytes: self.textures.wanted_bytes(),
        });
        let texture_share = self.split.texture_share(budgets, demand);
        self.textures.set_share(&mut self.shared, texture_share);
        self.geometry.set_share(&mut self.shared, budgets.minus(texture_share));
    }

    /// Counts every byte again, and compares the sums with the running totals and the budgets.
    fn check_accounting(&self) {
        self.shared.ram.check_accounting();
        self.geometry.check_accounting();
        self.textures.check_accounting();
        let reserved = self.geometry.reserved_ram_bytes() + self.textures.reserved_ram_bytes();
        assert_eq!(self.shared.ram.reserved_bytes(), reserved);
    }
}

fn addressable(budgets: Budgets) -> Budgets {
    Budgets { vram_bytes: budgets.vram_bytes.min(MAX_VRAM_BYTES), ..budgets }
}

//! The public face of the crate, and the steps of one frame.

use crate::{
    BudgetError, Budgets, Changes, GeometryId, GeometrySource, GeometryState, LoadError, ResidencyStats, Want,
    geometry::GeometryStreamer,
    io::{Io, Ram},
    shared::{BlockIds, Shared},
};

/// Addresses are 32 bits, and count words.
const MAX_VRAM_BYTES: u64 = 8 << 30;

/// Decides what a scene holds in RAM and VRAM. No call waits for a source or for decoding.
pub struct Residency {
    shared: Shared,
    geometry: GeometryStreamer,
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
        Self { shared, geometry: GeometryStreamer::new(budgets) }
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
            self.geometry.set_share(&mut self.shared, budgets);
            self.geometry.retry_roots_over_budget();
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

    /// How many entries the table must have.
    pub fn table_length(&self) -> u32 {
        self.shared.block_ids.table_length()
    }

    /// What is held, and what has been done so far.
    pub fn stats(&self) -> ResidencyStats {
        let Shared { io, ram, .. } = &self.shared;
        ResidencyStats {
            ram_bytes: ram.used_bytes(),
            bytes_read: io.bytes_read(),
            requests: io.requests,
            ..self.geometry.stats()
        }
    }

    /// Why a block last failed to load.
    pub fn last_page_error(&self) -> Option<&LoadError> {
        self.shared.last_error.as_ref()
    }

    /// Whether every geometry is open or failed, and every wanted block resident, refused or failed.
    pub fn is_idle(&self) -> bool {
        self.geometry.is_idle()
    }

    /// Takes the blocks that a frame used or lacked. `still` says that its views and instances were those of the
    /// report before. Then resident blocks stay wanted, so that two blocks that occlude each other cannot take turns
    /// for ever.
    pub fn report(&mut self, wants: &[Want], still: bool) {
        self.geometry.report(&mut self.shared, wants, still);
    }

    /// Takes in what has arrived, starts what is missing, and says how pool and table change. Call it once a frame.
    pub fn update(&mut self) -> Changes {
        self.shared.io.decoders.run_inline();
        self.geometry.update(&mut self.shared);
        if cfg!(debug_assertions) {
            self.check_accounting();
        }
        std::mem::take(&mut self.shared.changes)
    }

    /// Takes changes that have been applied, to free them on another thread: that can take a third of a millisecond.
    pub fn discard(&self, changes: Changes) {
        if !changes.uploads.is_empty() {
            self.shared.io.decoders.drop_later(changes);
        }
    }

    /// Counts every byte again, and compares the sums with the running totals and the budgets.
    fn check_accounting(&self) {
        self.shared.ram.check_accounting();
        self.geometry.check_accounting();
        assert_eq!(self.shared.ram.reserved_bytes(), self.geometry.reserved_ram_bytes());
    }
}

fn addressable(budgets: Budgets) -> Budgets {
    Budgets { vram_bytes: budgets.vram_bytes.min(MAX_VRAM_BYTES), ..budgets }
}

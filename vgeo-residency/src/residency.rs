//! The state of both tiers, and the steps of one frame.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
};

use bytes::Bytes;
use crossbeam_channel::{Receiver, Sender};
use range_alloc::RangeAllocator;
use rustc_hash::{FxHashMap, FxHashSet};
use vgeo_format::ContentId;
use web_time::Instant;

use crate::{
    BudgetError, Budgets, Changes, GeometryId, Handles, LoadError, OfGeometry, Want,
    block::{Block, Decoded},
    decoders::{Decoders, post},
    free_list::FreeList,
    geometry::{Geometry, Pinned, Root},
    load::GRACE_REPORTS,
    plan::{Plan, Planning},
    vram::Resident,
};

/// The most bytes handed out by one update, but for the block that crosses the line.
const UPLOAD_BYTES_PER_UPDATE: u64 = 2 << 20;
/// The table must fit the smallest storage binding that WebGPU allows.
const MAX_SLOTS: u32 = 1 << 25;
const MAX_SWEPT: usize = 128;
/// Addresses are 32 bits, and count words.
const MAX_VRAM_BYTES: u64 = 8 << 30;

/// What the tiers hold and have done.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub struct ResidencyStats {
    /// Bytes held or reserved in RAM.
    pub ram_bytes: u64,
    /// Bytes held in the pool.
    pub vram_bytes: u64,
    /// Pages in the pool, root pages included.
    pub resident_pages: u32,
    /// Bytes read from sources so far.
    pub bytes_read: u64,
    /// Reads asked of sources so far.
    pub requests: u64,
    /// Blocks evicted from the pool so far.
    pub evictions: u64,
    /// Wanted blocks that are on their way, or waiting to be.
    pub pending: u32,
    /// Wanted blocks that a budget turns down.
    pub refused: u32,
    /// Wanted blocks whose last load failed. They are tried again from time to time.
    pub failed_pages: u32,
    /// Geometries that are neither open nor failed.
    pub opening: u32,
    /// Geometries that could not be opened.
    pub failed_geometries: u32,
}

/// News from a source or a decoder.
pub(crate) enum Arrival {
    Read { bytes: usize },
    Head { id: GeometryId, root: Result<Root, LoadError>, bytes_read: usize },
    Block { slot: u32, serial: u64, outcome: Result<(Bytes, Decoded), LoadError> },
}

/// The RAM and VRAM tiers of a scene. No call waits for a source or for decoding.
pub struct Residency {
    pub(crate) budgets: Budgets,
    pub(crate) stats: ResidencyStats,
    pub(crate) changes: Changes,
    pub(crate) decoders: Decoders,
    pub(crate) arrivals: (Sender<Arrival>, Receiver<Arrival>),

    pub(crate) geometries: Handles<OfGeometry, Geometry>,
    pub(crate) head_retries: BinaryHeap<Reverse<(Instant, GeometryId)>>,
    pub(crate) waiting_roots: BTreeMap<GeometryId, Root>,
    /// By first slot.
    pub(crate) roots: BTreeMap<u32, Pinned>,
    pub(crate) first_slots: FxHashMap<ContentId, u32>,
    /// What the roots take of each tier.
    pub(crate) pinned: Budgets,
    pub(crate) slots: RangeAllocator<u32>,
    pub(crate) table_slots: u32,

    pub(crate) blocks: FxHashMap<u32, Box<Block>>,
    /// The blocks' slots, and the next to be checked for whether it is still of use.
    pub(crate) patrol: BTreeSet<u32>,
    patrolled: u32,
    pub(crate) residents: FxHashMap<u32, Resident>,
    /// The blocks that are being read or decoded, or wait for the pool.
    pub(crate) loading: FxHashSet<u32>,
    /// While over budget and still: the blocks that reports have lacked so far.
    lacked: FxHashSet<u32>,
    pub(crate) wants: Vec<Want>,
    pub(crate) report_serial: u64,
    pub(crate) plan: Plan,

    pub(crate) load_serial: u64,
    pub(crate) loading_bytes: u64,
    /// The slots of the blocks that have reached the pool, by their last load's serial, until their cached bytes go.
    pub(crate) cache_order: BTreeMap<u64, u32>,
    pub(crate) resident_record_bytes: u64,
    pub(crate) last_page_error: Option<LoadError>,

    pub(crate) pool: FreeList,
    pub(crate) must_rebuild: bool,
    pub(crate) upload_room: u64,
}

impl Residency {
    /// Empty tiers. This starts a few decoding threads, which end with it. A VRAM budget is at most 8 GiB.
    pub fn new(budgets: Budgets) -> Self {
        let mut residency = Self {
            budgets,
            stats: ResidencyStats::default(),
            changes: Changes::default(),
            decoders: Decoders::new(),
            arrivals: crossbeam_channel::unbounded(),
            geometries: Handles::default(),
            head_retries: BinaryHeap::new(),
            waiting_roots: BTreeMap::new(),
            roots: BTreeMap::new(),
            first_slots: FxHashMap::default(),
            pinned: Budgets { ram_bytes: 0, vram_bytes: 0 },
            // Slot 0 stays absent, for geometries that are not open.
            slots: RangeAllocator::new(1..MAX_SLOTS),
            table_slots: 1,
            blocks: FxHashMap::default(),
            patrol: BTreeSet::new(),
            patrolled: 0,
            residents: FxHashMap::default(),
            loading: FxHashSet::default(),
            lacked: FxHashSet::default(),
            wants: Vec::new(),
            report_serial: 1,
            plan: Plan::default(),
            load_serial: 0,
            loading_bytes: 0,
            cache_order: BTreeMap::new(),
            resident_record_bytes: 0,
            last_page_error: None,
            pool: FreeList::default(),
            must_rebuild: true,
            upload_room: 0,
        };
        residency.plan.clear();
        residency.budgets.vram_bytes = budgets.vram_bytes.min(MAX_VRAM_BYTES);
        residency
    }

    /// The budgets in force.
    pub fn budgets(&self) -> Budgets {
        self.budgets
    }

    /// Changes the budgets, unless they would not hold the roots that are pinned. A new VRAM budget takes a new pool at the
    /// next update, so for that frame the GPU holds both.
    pub fn set_budgets(&mut self, budgets: Budgets) -> Result<(), BudgetError> {
        let budgets = Budgets { vram_bytes: budgets.vram_bytes.min(MAX_VRAM_BYTES), ..budgets };
        budgets.hold(self.pinned)?;
        self.must_rebuild |= budgets.vram_bytes != self.budgets.vram_bytes;
        if std::mem::replace(&mut self.budgets, budgets) != budgets {
            self.force_ram_room(0);
            self.plan.discard();
        }
        Ok(())
    }

    /// Fails while geometries cannot open because a budget is too small for their roots. They open once it is raised.
    /// It waits for all heads, so that it can tell the whole amount.
    pub fn check_budgets(&self) -> Result<(), BudgetError> {
        if self.waiting_roots.len() < self.stats.opening as usize {
            Ok(())
        } else {
            self.budgets.hold(self.roots_size())
        }
    }

    /// How many slots the table must have.
    pub fn table_slots(&self) -> u32 {
        self.table_slots
    }

    /// What the tiers hold and have done.
    pub fn stats(&self) -> ResidencyStats {
        ResidencyStats {
            resident_pages: self.stats.resident_pages + self.roots.len() as u32,
            pending: (self.plan.missing.len() - self.plan.finished) as u32,
            refused: self.plan.refused,
            failed_pages: self.plan.failed.len() as u32,
            ..self.stats
        }
    }

    /// Why a page last failed to load.
    pub fn last_page_error(&self) -> Option<&LoadError> {
        self.last_page_error.as_ref()
    }

    /// Whether every geometry is open or failed, and every wanted block resident, refused or failed.
    pub fn is_idle(&self) -> bool {
        let stats = self.stats();
        stats.opening == 0
            && stats.pending == 0
            && !self.plan.is_stale
            && self.plan.draft.is_none()
            && !self.must_rebuild
    }

    /// Takes the blocks that a frame used or lacked. `still` says that its views and instances were those of the
    /// report before. Then residents stay wanted, so that two blocks that hide each other cannot take turns for ever.
    pub fn report(&mut self, wants: &[Want], still: bool) {
        self.report_serial += 1;
        let serial = self.report_serial;
        let holds_still = still && (self.plan.refused > 0 || self.stats.evictions > 0);
        let mut lacks_any = false;
        for want in wants {
            if let Some(resident) = self.residents.get_mut(&want.slot) {
                (resident.wanted_in, resident.priority) = (serial, want.priority);
            } else {
                lacks_any = true;
                // What was refused once would only be refused again.
                self.plan.is_stale |= !still || self.plan.refused == 0 || self.lacked.insert(want.slot);
            }
        }
        if holds_still {
            self.wants.retain(|want| {
                let resident = self.residents.get_mut(&want.slot);
                resident.is_some_and(|resident| std::mem::replace(&mut resident.wanted_in, serial) != serial)
            });
        } else {
            self.wants.clear();
            self.lacked.clear();
            self.plan.slack_bytes -= self.plan.slack_bytes.div_ceil(32);
        }
        self.wants.extend(wants);
        if !lacks_any {
            self.plan.clear();
        }
        // A draft has not reached all that is still wanted.
        if self.plan.draft.is_none() {
            self.sweep();
        }
    }

    /// Drops loads that are no longer wanted, and forgets blocks that hold nothing: a share of them each time.
    fn sweep(&mut self) {
        let horizon = self.report_serial.saturating_sub(GRACE_REPORTS);
        let count = self.patrol.len().div_ceil(GRACE_REPORTS as usize).min(MAX_SWEPT);
        let round = self.patrol.range(self.patrolled..).chain(self.patrol.range(..self.patrolled));
        for slot in round.take(count).copied().collect::<Vec<_>>() {
            let block = &self.blocks[&slot];
            let holds_something = block.is_resident() || block.is_absent() && block.cached.is_some();
            if !holds_something && block.wanted_in < horizon && block.planned_in != self.plan.serial {
                self.forget(slot);
            }
            self.patrolled = slot + 1;
        }
    }

    /// Takes in what has arrived, starts what is missing, and says how pool and table change. Call it once a frame.
    pub fn update(&mut self) -> Changes {
        let now = Instant::now();
        self.upload_room = UPLOAD_BYTES_PER_UPDATE;
        self.decoders.run_inline();
        while let Ok(arrival) = self.arrivals.1.try_recv() {
            match arrival {
                Arrival::Read { bytes } => self.stats.bytes_read += bytes as u64,
                Arrival::Head { id, root, bytes_read } => {
                    self.stats.bytes_read += bytes_read as u64;
                    self.head_arrived(id, root);
                }
                Arrival::Block { slot, serial, outcome } => self.block_arrived(slot, serial, outcome),
            }
        }
        self.retry_heads(now);
        if std::mem::take(&mut self.must_rebuild) {
            self.rebuild();
        }
        self.pin_roots();
        // A plan that must rank all residents takes about as long as a frame's uploads, so it has its frames to itself.
        if self.replan() != Planning::Ranked {
            let (serial, mut victims) = (self.plan.serial, std::mem::take(&mut self.plan.victims));
            self.upload_decoded(&mut victims);
            self.start_loads(now, &mut victims);
            if self.plan.serial == serial {
                self.plan.victims = victims;
            }
        }
        std::mem::take(&mut self.changes)
    }

    /// Takes changes that have been applied, to free them on another thread: that can take a third of a millisecond.
    pub fn discard(&self, changes: Changes) {
        if !changes.uploads.is_empty() {
            post(&self.decoders.jobs, Box::new(|_| drop(changes)));
        }
    }
}

//! Streams containers' pages and pieces into the pool, within geometry's share of the budgets.
//!
//! The [`Registry`] opens containers, the [`Plan`] chooses blocks, [`Blocks`] loads them and the [`Pool`] places them.
//! This file carries the plan out.

mod block;
mod blocks;
mod container;
mod free_list;
mod plan;
mod pool;
mod registry;
mod verification;

use std::{ops::Range, time::Duration};

use web_time::Instant;

use self::{
    block::Content,
    blocks::Blocks,
    plan::{Plan, Planner},
    pool::{EvictionQueue, Pool},
    registry::Registry,
};
pub use self::{container::GeometrySource, registry::GeometryState};
use crate::{Budgets, GeometryId, LoadError, ResidencyStats, Want, io::StartLimit, shared::Shared};

/// The most bytes that one update uploads, apart from the block that crosses the line.
const UPLOAD_BYTES_PER_UPDATE: u64 = 2 << 20;
/// Making room can take many evictions, so an update stops evicting and placing blocks after this long.
const UPLOAD_TIME: Duration = Duration::from_micros(350);
/// The most stored bytes in flight. More would fill a fast link no better, and would fetch pages that those arriving
/// meanwhile turn out to occlude.
const MAX_IN_FLIGHT_BYTES: u64 = 4 << 20;

pub(crate) struct GeometryStreamer {
    share: Budgets,
    registry: Registry,
    plan: Plan,
    blocks: Blocks,
    pool: Pool,
    must_rebuild_pool: bool,
    /// The bytes that this update may still upload.
    upload_room: u64,
}

impl GeometryStreamer {
    pub fn new(share: Budgets) -> Self {
        let mut plan = Plan::default();
        plan.clear();
        let (registry, blocks, pool) = Default::default();
        Self { share, registry, plan, blocks, pool, must_rebuild_pool: true, upload_room: 0 }
    }

    /// `share` must hold the roots that are in the pool.
    pub fn set_share(&mut self, shared: &mut Shared, share: Budgets) {
        self.must_rebuild_pool |= share.vram_bytes != self.share.vram_bytes;
        if std::mem::replace(&mut self.share, share) != share {
            self.force_ram_room(shared, 0);
            self.plan.discard();
        }
    }

    /// What the roots in the pool take of each budget.
    pub fn pinned_size(&self) -> Budgets {
        self.registry.pinned_size
    }

    pub fn size_of_all_roots(&self) -> Option<Budgets> {
        self.registry.size_of_all_roots()
    }

    /// What the roots will take once those that are waiting and fit `budgets` are in the pool.
    pub fn size_of_next_roots(&self, budgets: Budgets) -> Budgets {
        self.registry.waiting_roots.values().fold(self.pinned_size(), |sum, root| {
            Some(sum.plus(root.size())).filter(|&more| budgets.hold(more).is_ok()).unwrap_or(sum)
        })
    }

    /// The VRAM that the roots and the wanted blocks take, or `None` if some do not fit.
    pub fn wanted_bytes(&self) -> Option<u64> {
        (self.plan.refused == 0).then(|| self.pinned_size().vram_bytes + self.plan.wanted_resident_bytes)
    }

    /// Whether a block id is one of a resident block. It is a quick way to tell most wants from those for tiles.
    pub fn is_resident(&self, block: u32) -> bool {
        self.pool.contains(block)
    }

    pub fn retry_roots_over_budget(&mut self) {
        self.registry.retry_roots_over_budget();
    }

    pub fn reserved_ram_bytes(&self) -> u64 {
        self.pinned_size().ram_bytes + self.blocks.reserved_bytes()
    }

    pub fn open(&mut self, shared: &mut Shared, origin: GeometrySource) -> GeometryId {
        self.registry.open(shared, origin)
    }

    pub fn close(&mut self, shared: &mut Shared, id: GeometryId) {
        let Some(container) = self.registry.close(shared, id) else { return };
        // Dependants go first: pages depend on earlier pages, and on pieces.
        for block in container.page_ids().rev().chain(container.piece_ids()) {
            self.pool.remove(&mut shared.changes, block);
            self.blocks.remove(&mut shared.ram, block);
            shared.ram.take_cached(block);
        }
        self.pool.remove_root(&mut shared.changes, container.first_block);
        shared.block_ids.free(container.first_block..container.piece_ids().end);
        // The plan goes on until the next is due. It skips ids that no longer name one of its blocks.
        self.plan.is_stale = true;
    }

    pub fn state(&self, id: GeometryId) -> Option<GeometryState<'_>> {
        self.registry.state(id)
    }

    pub fn is_page_resident(&self, id: GeometryId, page: u32) -> bool {
        let Some(GeometryState::Open { head, first_block }) = self.state(id) else { return false };
        page == 0 || page < head.page_count() && self.pool.contains(first_block + page)
    }

    /// Geometry's part of the stats.
    pub fn stats(&self) -> ResidencyStats {
        ResidencyStats {
            vram_bytes: self.pool.used_bytes(),
            resident_pages: self.pool.pages() + self.registry.container_count(),
            bytes_read: self.registry.bytes_read() + self.blocks.loads.bytes_read(),
            evictions: self.pool.evictions(),
            pending: (self.plan.missing.len() - self.plan.finished) as u32,
            refused: self.plan.refused,
            failed_pages: self.plan.failed.len() as u32,
            opening: self.registry.opening,
            failed_geometries: self.registry.failed,
            ..ResidencyStats::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        let is_opening = self.registry.opening > 0 || !self.registry.waiting_roots.is_empty();
        let is_planning = self.plan.is_stale || self.plan.is_drafting();
        !is_opening && !is_planning && self.plan.finished == self.plan.missing.len() && !self.must_rebuild_pool
    }

    pub fn report(&mut self, shared: &mut Shared, wants: &[Want], still: bool) {
        self.plan.report(&mut self.pool, wants, still);
        // Skip the clean-up while planning: blocks that the draft has not visited would look unused.
        if !self.plan.is_drafting() {
            self.blocks.sweep(&mut shared.ram, self.plan.report_serial, self.plan.serial);
        }
    }

    pub fn update(&mut self, shared: &mut Shared) {
        let now = Instant::now();
        self.upload_room = UPLOAD_BYTES_PER_UPDATE;
        self.registry.receive_heads(shared, now);
        self.plan.is_stale |= self.blocks.receive(shared, &mut self.registry);
        if std::mem::take(&mut self.must_rebuild_pool) {
            self.rebuild_pool(shared);
        }
        self.pin_roots(shared);
        self.registry.verify_roots(shared);

        let planner = Planner {
            vram_bytes: self.share.vram_bytes - self.pinned_size().vram_bytes,
            ram_bytes: self.half_of_free_ram(),
            registry: &self.registry,
            blocks: &mut self.blocks,
            pool: &mut self.pool,
        };
        let has_ranked = self.plan.advance(planner);
        if !has_ranked {
            self.upload_decoded(shared);
            self.start_loads(shared, now);
        }
    }

    /// Half of the RAM that the roots leave. Pieces' records may take this much, and so may any one load, so that a
    /// planned load can always start in the end.
    fn half_of_free_ram(&self) -> u64 {
        (self.share.ram_bytes - self.pinned_size().ram_bytes) / 2
    }

    /// Brings the pool within its share, and packs what stays into a new one of that size.
    fn rebuild_pool(&mut self, shared: &mut Shared) {
        let mut queue = EvictionQueue::sparing_none();
        while self.pool.used_bytes() > self.share.vram_bytes && self.evict_any(shared, &mut queue) {}
        self.pool.rebuild(&mut shared.changes, self.share.vram_bytes);
        self.plan.slack_bytes = 0;
        self.plan.discard();
    }

    /// Puts decoded roots into the pool, at the cost of any other block.
    fn pin_roots(&mut self, shared: &mut Shared) {
        while self.upload_room > 0
            && let Some((id, root)) = self.registry.waiting_roots.pop_first()
        {
            if self.registry.join_container(shared, id, root.head.content_id) {
                continue;
            }
            if let Err(cause) = shared.budgets.hold(self.pinned_size().plus(root.size())) {
                self.registry.fail_over_budget(shared, id, root, cause);
                continue;
            }
            if root.verification.is_some() && !shared.block_ids.can_allocate_on_trust(root.head.block_count()) {
                self.registry.unverified_roots.insert(id, root);
                continue;
            }
            let Some(ids) = shared.block_ids.allocate(root.head.block_count()) else {
                self.registry.fail_and_retry_later(shared, id, LoadError::TooManyPages(self.registry.name(id)));
                continue;
            };
            let Some(place) = self.make_room_for_root(shared, root.size()) else {
                shared.block_ids.free(ids);
                self.registry.waiting_roots.insert(id, root);
                return;
            };
            self.upload_room = self.upload_room.saturating_sub(root.size().vram_bytes);
            self.registry.add_container(shared, id, &root, ids.start);
            self.pool.insert_root(&mut shared.changes, ids.start, place, root.words);
            self.plan.is_stale = true;
        }
    }

    /// `None` means that there will be room at the next update.
    fn make_room_for_root(&mut self, shared: &mut Shared, size: Budgets) -> Option<Range<u32>> {
        // The share grows for the roots that are waiting.
        self.share.hold(self.pinned_size().plus(size)).ok()?;
        self.force_ram_room(shared, size.ram_bytes);
        let mut queue = EvictionQueue::sparing_none();
        loop {
            if let Some(place) = self.pool.allocate(size.vram_bytes) {
                return Some(place);
            }
            if !self.evict_any(shared, &mut queue) {
                // The roots fit the budget, so only the gaps between them are in the way.
                self.must_rebuild_pool = true;
                return None;
            }
        }
    }

    /// Moves decoded blocks into the pool, in the plan's order, up to the update's limits.
    fn upload_decoded(&mut self, shared: &mut Shared) {
        let decoded = self.blocks.decoded_in_order(self.plan.serial);
        let deadline = Instant::now() + UPLOAD_TIME;
        for id in decoded {
            let block = self.blocks.get(id).expect("a decoded block is known");
            if !block.dependencies.iter().all(|&dependency| self.pool.contains(dependency)) {
                continue;
            }
            let bytes = block.vram_bytes;
            // Each turn places the block or evicts another, so every update makes progress, however slow the machine.
            let mut is_placed = false;
            while !is_placed && self.upload_room > 0 {
                if let Some(place) = self.pool.allocate(bytes) {
                    self.make_resident(shared, id, place);
                    is_placed = true;
                } else if !self.evict_unplanned(shared) {
                    self.plan.slack_bytes += bytes.max(self.share.vram_bytes / 64);
                    self.plan.is_stale = true;
                    return;
                }
                if Instant::now() > deadline {
                    return;
                }
            }
        }
    }

    fn make_resident(&mut self, shared: &mut Shared, id: u32, place: Range<u32>) {
        let words = self.blocks.make_resident(&mut shared.ram, id);
        let block = self.blocks.get(id).expect("a resident block is known");
        self.pool.insert(&mut shared.changes, id, block, place, words);
        self.upload_room = self.upload_room.saturating_sub(block.vram_bytes);
        self.plan.finished += 1;
        // Pages that waited for a piece's records can now be planned.
        self.plan.is_stale |= matches!(block.content, Content::Piece(_));
    }

    /// Starts loading planned blocks, in order, while there is room, and then failed ones whose backoff has run out.
    fn start_loads(&mut self, shared: &mut Shared, now: Instant) {
        let mut limit = StartLimit::new();
        let is_busy = |blocks: &Blocks, limit: &StartLimit| {
            blocks.loads.in_flight_bytes() >= MAX_IN_FLIGHT_BYTES || limit.is_reached()
        };
        while let Some(&id) = self.plan.missing.get(self.plan.started) {
            if is_busy(&self.blocks, &limit) {
                return;
            }
            if self.blocks.is_due(id, self.plan.serial) && !self.start_load(shared, id, &mut limit) {
                // With nothing in flight and nothing uploaded, the RAM is held by decoded blocks that wait for this one.
                // They would wait for ever, so drop them.
                if self.blocks.loads.in_flight_bytes() == 0 && shared.changes.uploads.is_empty() {
                    self.cancel_all_loads(shared);
                }
                return;
            }
            self.plan.started += 1;
        }
        for place in 0..self.plan.failed.len() {
            let id = self.plan.failed[place];
            let backoff = self.blocks.get(id).filter(|block| block.is_absent()).and_then(|block| block.backoff);
            if !is_busy(&self.blocks, &limit) && backoff.is_some_and(|backoff| backoff.retry_at <= now) {
                self.start_load(shared, id, &mut limit);
            }
        }
    }

    /// Says whether there was RAM for it.
    fn start_load(&mut self, shared: &mut Shared, id: u32, limit: &mut StartLimit) -> bool {
        let bytes = self.blocks.get(id).expect("a planned block is known").loading_bytes();
        while self.needs_eviction_for_ram(bytes) && self.evict_unplanned(shared) {}
        let room = self.ram_room();
        if bytes <= room {
            self.blocks.start_load(shared, id, self.plan.serial, room);
            limit.count_start();
        }
        bytes <= room
    }

    fn ram_room(&self) -> u64 {
        self.share.ram_bytes.saturating_sub(self.reserved_ram_bytes())
    }

    fn has_ram_for(&self, bytes: u64) -> bool {
        self.reserved_ram_bytes() + bytes <= self.share.ram_bytes
    }

    /// Whether `bytes` more of RAM are lacking because of resident pieces' records, which only eviction frees.
    fn needs_eviction_for_ram(&self, bytes: u64) -> bool {
        let beside_roots = self.share.ram_bytes.saturating_sub(self.pinned_size().ram_bytes + bytes);
        !self.has_ram_for(bytes) && self.pool.record_bytes() > beside_roots.min(self.half_of_free_ram())
    }

    /// Frees `bytes` of RAM at any cost.
    fn force_ram_room(&mut self, shared: &mut Shared, bytes: u64) {
        while self.needs_eviction_for_ram(bytes) && self.evict_unplanned(shared) {}
        if !self.has_ram_for(bytes) {
            self.cancel_all_loads(shared);
            let mut queue = EvictionQueue::sparing_none();
            while !self.has_ram_for(bytes) && self.evict_any(shared, &mut queue) {}
        }
    }

    fn cancel_all_loads(&mut self, shared: &mut Shared) {
        self.blocks.cancel_all_loads(&mut shared.ram);
        self.plan.discard();
    }

    /// Evicts a block that the plan leaves out, if there is one. While a plan is being made, that is not known yet.
    fn evict_unplanned(&mut self, shared: &mut Shared) -> bool {
        if self.plan.is_drafting() {
            return false;
        }
        let evicted = self.pool.evict(&mut shared.changes, &mut self.plan.eviction_queue);
        evicted.map(|id| self.blocks.make_absent(&mut shared.ram, id)).is_some()
    }

    /// Evicts the next block of `queue`, even if the plan counts on it.
    fn evict_any(&mut self, shared: &mut Shared, queue: &mut EvictionQueue) -> bool {
        self.plan.is_stale = true;
        let evicted = self.pool.evict(&mut shared.changes, queue);
        evicted.map(|id| self.blocks.make_absent(&mut shared.ram, id)).is_some()
    }

    pub fn check_accounting(&self) {
        self.registry.check_accounting();
        self.blocks.check_accounting();
        self.pool.check_accounting();
        assert!(self.pool.used_bytes() <= self.share.vram_bytes && self.has_ram_for(0), "geometry is over its share");
    }
}

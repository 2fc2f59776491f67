//! The VRAM tier: places blocks in the pool, and evicts those that nothing resident needs.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range, sync::Arc, time::Duration};

use web_time::Instant;

use crate::{
    Budgets, Move, POOL_PADDING_BYTES, Rebuild, Residency, Upload,
    block::{Block, Content, Stage},
    free_list::FreeList,
    plan::Verdict,
};

/// Making room can take many evictions, so an update stops evicting and placing blocks after this long.
const UPLOAD_TIME: Duration = Duration::from_micros(350);
/// The address of the first block; 0 means absent.
const FIRST_ADDRESS: u32 = 4;

/// The blocks that may be evicted, the longest unwanted first, and then the least important. They are gathered when the
/// first is needed.
#[derive(Default)]
pub(crate) struct Victims {
    includes_planned: bool,
    heap: Option<BinaryHeap<Reverse<(u64, u32, u32)>>>,
}

impl Victims {
    pub fn unplanned() -> Self {
        Self::default()
    }

    pub fn any() -> Self {
        Self { includes_planned: true, heap: None }
    }
}

/// A block in the pool. Every report and plan goes through thousands of these, so they are small, and kept apart from
/// the many more blocks that are only cached.
pub(crate) struct Resident {
    pub words: Range<u32>,
    pub needs: Arc<[u32]>,
    pub record_bytes: u64,
    /// How many resident blocks need this one.
    dependants: u32,
    pub priority: f32,
    /// The last report that named it, and the last plan that kept it.
    pub wanted_in: u64,
    pub planned_in: u64,
}

impl Residency {
    /// Moves decoded blocks into the pool, in the plan's order, up to the frame's cap.
    pub(crate) fn upload_decoded(&mut self, victims: &mut Victims) {
        let mut placed = Vec::new();
        for slot in &self.loading {
            let block = &self.blocks[slot];
            if let (Stage::Decoded(_), Some(Verdict::Placed(place))) =
                (&block.stage, block.verdict_in(self.plan.serial))
            {
                placed.push((place, *slot));
            }
        }
        placed.sort_unstable();
        let deadline = Instant::now() + UPLOAD_TIME;
        for (_, slot) in placed {
            let block = &self.blocks[&slot];
            if !block.needs.iter().all(|need| self.residents.contains_key(need)) {
                continue;
            }
            let bytes = block.vram_bytes;
            // Each turn places the block or evicts another, so every update gets on, however slow the machine.
            let mut is_placed = false;
            while !is_placed && self.upload_room > 0 {
                if let Some(words) = self.pool.allocate((bytes / 4) as u32) {
                    self.make_resident(slot, words);
                    is_placed = true;
                } else if !self.evict_one(victims) {
                    self.plan.slack_bytes += bytes.max(self.budgets.vram_bytes / 64);
                    self.plan.is_stale = true;
                    return;
                }
                if Instant::now() > deadline {
                    return;
                }
            }
        }
    }

    fn make_resident(&mut self, slot: u32, words: Range<u32>) {
        let block = self.blocks.get_mut(&slot).expect("a decoded block is described");
        let decoded = block.account(&mut self.stats.ram_bytes, |block| {
            let Stage::Decoded(decoded) = std::mem::replace(&mut block.stage, Stage::Absent) else {
                unreachable!("only a decoded block is uploaded")
            };
            block.stage = Stage::Resident(decoded.records);
            decoded.words
        });
        self.resident_record_bytes += block.record_bytes;
        match block.content {
            Content::Page(_) => self.stats.resident_pages += 1,
            // Pages that waited for these records can now be planned.
            Content::Piece(_) => self.plan.is_stale = true,
        }
        for need in block.needs.iter() {
            self.residents.get_mut(need).expect("a need is resident").dependants += 1;
        }
        let Block { serial, record_bytes, wanted_in, planned_in, .. } = **block;
        let (address, needs) = (words.start, block.needs.clone());
        self.residents
            .insert(slot, Resident { words, needs, record_bytes, dependants: 0, priority: 1.0, wanted_in, planned_in });
        self.loading.remove(&slot);
        self.plan.finished += 1;
        self.cache_order.insert(serial, slot);
        self.upload(slot, address, decoded);
    }

    pub(crate) fn upload(&mut self, slot: u32, address: u32, words: Vec<u32>) {
        let bytes = 4 * words.len() as u64;
        self.stats.vram_bytes += bytes;
        self.upload_room = self.upload_room.saturating_sub(bytes);
        self.changes.table.insert(slot, address);
        self.changes.uploads.push(Upload { address, words });
    }

    pub(crate) fn release(&mut self, slot: u32, words: Range<u32>) {
        self.stats.vram_bytes -= 4 * words.len() as u64;
        self.changes.table.insert(slot, 0);
        self.pool.free(words);
    }

    pub(crate) fn make_room_for_root(&mut self, size: Budgets) -> Option<Range<u32>> {
        self.budgets.hold(self.pinned.plus(size)).ok()?;
        self.force_ram_room(size.ram_bytes);
        let mut victims = Victims::any();
        let words = loop {
            let words = self.pool.allocate((size.vram_bytes / 4) as u32);
            if words.is_some() || !self.evict_one(&mut victims) {
                break words;
            }
        };
        // The roots fit, so only the gaps between them are in the way.
        self.must_rebuild |= words.is_none();
        words
    }

    pub(crate) fn force_ram_room(&mut self, bytes: u64) {
        if !self.make_ram_room(bytes, &mut Victims::unplanned()) {
            self.abandon_loads();
            self.make_ram_room(bytes, &mut Victims::any());
        }
    }

    pub(crate) fn evict_one(&mut self, victims: &mut Victims) -> bool {
        let spared = (!victims.includes_planned).then_some(self.plan.serial);
        let rank = |slot: u32, resident: &Resident| {
            let may_go = resident.dependants == 0 && spared != Some(resident.planned_in);
            may_go.then_some(Reverse((resident.wanted_in, resident.priority.to_bits(), slot)))
        };
        let gather = || self.residents.iter().filter_map(|(&slot, resident)| rank(slot, resident)).collect();
        let heap = victims.heap.get_or_insert_with(gather);
        // A root may have evicted some of them since.
        let mut slots = std::iter::from_fn(|| heap.pop()).map(|Reverse((.., slot))| slot);
        let may_go = |slot: &u32| self.residents.get(slot).and_then(|resident| rank(*slot, resident)).is_some();
        let Some(evicted) = slots.find(may_go).and_then(|slot| self.evict(slot)) else { return false };
        self.stats.evictions += 1;
        heap.extend(evicted.needs.iter().filter_map(|need| rank(*need, &self.residents[need])));
        if spared.is_none() {
            // It may have been planned.
            self.plan.discard();
        }
        true
    }

    fn evict(&mut self, slot: u32) -> Option<Resident> {
        let resident = self.residents.remove(&slot)?;
        let block = self.blocks.get_mut(&slot).expect("a resident is described");
        block.account(&mut self.stats.ram_bytes, |block| block.stage = Stage::Absent);
        self.resident_record_bytes -= block.record_bytes;
        self.stats.resident_pages -= u32::from(matches!(block.content, Content::Page(_)));
        for need in resident.needs.iter() {
            self.residents.get_mut(need).expect("a need outlives its dependants").dependants -= 1;
        }
        self.release(slot, resident.words.clone());
        Some(resident)
    }

    /// Removes a block from both tiers. Nothing resident may need it.
    pub(crate) fn forget(&mut self, slot: u32) {
        self.evict(slot);
        self.abandon(slot);
        self.blocks.remove(&slot);
        self.patrol.remove(&slot);
    }

    /// Brings the pool within its budget, and packs what stays into a new one of that size.
    pub(crate) fn rebuild(&mut self) {
        let mut victims = Victims::any();
        while self.stats.vram_bytes > self.budgets.vram_bytes && self.evict_one(&mut victims) {}

        let roots = self.roots.iter_mut().map(|(slot, pinned)| (*slot, &mut pinned.words));
        let blocks = self.residents.iter_mut().map(|(slot, resident)| (*slot, &mut resident.words));
        let mut kept: Vec<_> = roots.chain(blocks).collect();
        kept.sort_unstable_by_key(|(_, words)| words.start);
        self.pool = FreeList::default();
        self.pool.free(FIRST_ADDRESS..FIRST_ADDRESS + (self.budgets.vram_bytes / 4) as u32);
        let mut moves: Vec<Move> = Vec::new();
        for (slot, words) in kept {
            let placed = self.pool.allocate(words.len() as u32).expect("what is kept is within the budget");
            match moves.last_mut() {
                Some(last) if last.from + last.words == words.start => last.words += words.len() as u32,
                _ => moves.push(Move { from: words.start, to: placed.start, words: words.len() as u32 }),
            }
            self.changes.table.insert(slot, placed.start);
            *words = placed;
        }
        self.changes.rebuild =
            Some(Rebuild { pool_bytes: self.budgets.vram_bytes / 4 * 4 + POOL_PADDING_BYTES, moves });
        self.plan.slack_bytes = 0;
        self.plan.discard();
    }
}

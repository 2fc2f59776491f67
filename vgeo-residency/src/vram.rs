//! The VRAM tier: places blocks in the pool, and evicts those that nothing resident needs.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use crate::{
    Budgets, Move, POOL_PADDING_BYTES, Rebuild, Residency, Upload,
    block::{Block, Content, Stage},
    free_list::FreeList,
};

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

impl Residency {
    pub(crate) fn is_uploadable(&self, slot: u32) -> bool {
        self.blocks.get(&slot).is_some_and(|block| {
            let is_resident = |need| self.blocks.get(need).is_some_and(|need| need.is_resident());
            matches!(block.stage, Stage::Decoded(_)) && block.needs.iter().all(is_resident)
        })
    }

    /// Moves decoded blocks into the pool, in the plan's order, up to the frame's cap.
    pub(crate) fn upload_decoded(&mut self, victims: &mut Victims) {
        for position in 0..self.plan.missing.len() {
            let slot = self.plan.missing[position];
            if self.upload_room == 0 {
                break;
            }
            if !self.is_uploadable(slot) {
                continue;
            }
            let bytes = self.blocks[&slot].vram_bytes;
            let Some(words) = self.allocate(bytes, victims) else {
                self.plan.slack_bytes += bytes.max(self.budgets.vram_bytes / 64);
                self.plan.is_stale = true;
                break;
            };
            self.make_resident(slot, words);
        }
        self.plan.missing.retain(|slot| !self.blocks[slot].is_resident());
    }

    fn make_resident(&mut self, slot: u32, words: Range<u32>) {
        let block = self.blocks.get_mut(&slot).expect("an uploadable block is described");
        let decoded = block.account(&mut self.stats.ram_bytes, |block| {
            let Stage::Decoded(decoded) = std::mem::replace(&mut block.stage, Stage::Absent) else {
                unreachable!("an uploadable block is decoded")
            };
            block.stage = Stage::Resident { words: words.clone(), records: decoded.records };
            decoded.words
        });
        self.resident_record_bytes += block.record_bytes;
        match block.content {
            Content::Page(_) => self.stats.resident_pages += 1,
            // Pages that waited for these records can now be planned.
            Content::Piece(_) => self.plan.is_stale = true,
        }
        for need in block.needs.clone().iter() {
            self.blocks.get_mut(need).expect("a need is resident").dependants += 1;
        }
        self.resident.insert(slot);
        self.cache_order.push_back(slot);
        self.upload(slot, words.start, decoded);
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

    fn allocate(&mut self, bytes: u64, victims: &mut Victims) -> Option<Range<u32>> {
        loop {
            let words = self.pool.allocate((bytes / 4) as u32);
            if words.is_some() || !self.evict_one(victims) {
                return words;
            }
        }
    }

    pub(crate) fn make_room_for_root(&mut self, size: Budgets) -> Option<Range<u32>> {
        self.budgets.hold(self.pinned.plus(size)).ok()?;
        self.force_ram_room(size.ram_bytes);
        let words = self.allocate(size.vram_bytes, &mut Victims::any());
        // The roots fit, so only the gaps between them are in the way.
        self.must_rebuild |= words.is_none();
        words
    }

    fn force_ram_room(&mut self, bytes: u64) {
        if !self.make_ram_room(bytes, &mut Victims::unplanned()) {
            self.abandon_loads();
            self.make_ram_room(bytes, &mut Victims::any());
        }
    }

    pub(crate) fn evict_one(&mut self, victims: &mut Victims) -> bool {
        let spared = (!victims.includes_planned).then_some(self.plan.serial);
        let rank = |slot: u32, block: &Block| {
            let may_go = block.is_resident() && block.dependants == 0 && spared != Some(block.planned_in);
            may_go.then_some(Reverse((block.wanted_in, block.priority.to_bits(), slot)))
        };
        let heap = victims
            .heap
            .get_or_insert_with(|| self.resident.iter().filter_map(|&slot| rank(slot, &self.blocks[&slot])).collect());
        // A root may have evicted some of them since.
        let mut slots = std::iter::from_fn(|| heap.pop()).map(|Reverse((.., slot))| slot);
        let Some(slot) = slots.find(|slot| self.blocks.get(slot).and_then(|block| rank(*slot, block)).is_some()) else {
            return false;
        };
        self.evict(slot);
        self.stats.evictions += 1;
        // If it was planned, it is missing again.
        self.plan.is_stale |= spared.is_none();
        heap.extend(self.blocks[&slot].needs.iter().filter_map(|need| rank(*need, &self.blocks[need])));
        true
    }

    fn evict(&mut self, slot: u32) {
        let Some(block) = self.blocks.get_mut(&slot).filter(|block| block.is_resident()) else { return };
        let stage =
            block.account(&mut self.stats.ram_bytes, |block| std::mem::replace(&mut block.stage, Stage::Absent));
        self.resident.remove(&slot);
        self.resident_record_bytes -= block.record_bytes;
        self.stats.resident_pages -= u32::from(matches!(block.content, Content::Page(_)));
        for need in block.needs.clone().iter() {
            self.blocks.get_mut(need).expect("a need outlives its dependants").dependants -= 1;
        }
        if let Stage::Resident { words, .. } = stage {
            self.release(slot, words);
        }
    }

    /// Removes a block from both tiers. Nothing resident may need it.
    pub(crate) fn forget(&mut self, slot: u32) {
        self.evict(slot);
        if let Some(mut block) = self.blocks.remove(&slot) {
            Self::abandon(&mut block, &mut self.stats.ram_bytes, &mut self.loading_bytes);
        }
    }

    /// Brings both tiers within the budgets, and packs what stays into a new pool of the VRAM budget's size.
    pub(crate) fn rebuild(&mut self) {
        let mut victims = Victims::any();
        while self.stats.vram_bytes > self.budgets.vram_bytes && self.evict_one(&mut victims) {}
        self.force_ram_room(0);

        let roots = self.roots.iter_mut().map(|(slot, pinned)| (*slot, &mut pinned.words));
        let blocks = self.blocks.iter_mut().filter_map(|(slot, block)| match &mut block.stage {
            Stage::Resident { words, .. } => Some((*slot, words)),
            _ => None,
        });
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

//! The blocks that are wanted, loading or resident: their moves from stage to stage, and the RAM that those reserve.

use std::{collections::BTreeSet, ops::RangeInclusive, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    block::{Block, Content, Decision, Decoded, Stage},
    registry::Registry,
};
use crate::{
    io::{Arrival, Backoff, Loads, Ram},
    shared::Shared,
};

/// Neighbours in a file join a request until it is this long.
const MERGED_REQUEST_BYTES: u64 = 256 << 10;
/// A block that no report has wanted for this many is dropped. Sooner would starve one that flickers into view.
const GRACE_REPORTS: u64 = 32;
/// The most blocks that one report checks for being unused.
const MAX_SWEPT: usize = 128;

/// Why a block id has no [`Block`].
pub(super) enum Unknown {
    /// It is a page, and this piece, which holds its record, is not resident.
    NeedsPiece(u32),
    /// It is a root, or a late report names it after its container was closed.
    NoSuchBlock,
}

#[derive(Default)]
pub(super) struct Blocks {
    blocks: FxHashMap<u32, Box<Block>>,
    /// The same ids in order, and where among them the next sweep starts.
    sweep_order: BTreeSet<u32>,
    sweep_cursor: u32,
    /// The blocks that are loading or decoded.
    loading: FxHashSet<u32>,
    pub loads: Loads<u32, Decoded>,
    /// The RAM that all blocks reserve.
    reserved_bytes: u64,
}

impl Blocks {
    pub fn get(&self, id: u32) -> Option<&Block> {
        self.blocks.get(&id).map(Box::as_ref)
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }

    pub fn is_loading(&self, id: u32) -> bool {
        self.loading.contains(&id)
    }

    /// The block with this id, which is made from its container's records when it is first asked for.
    pub fn get_or_create(&mut self, registry: &Registry, id: u32) -> Result<&mut Block, Unknown> {
        if !self.blocks.contains_key(&id) {
            let container = registry.container_before(id).ok_or(Unknown::NoSuchBlock)?;
            let (head, index) = (&container.head, id - container.first_block);
            let content = if let Some(piece) = head.piece_of(index) {
                let piece_id = container.piece_ids().start + piece as u32;
                let Some(Stage::Resident(records)) = self.get(piece_id).map(|block| &block.stage) else {
                    return Err(Unknown::NeedsPiece(piece_id));
                };
                Content::Page(records[(index - head.pieces[piece].pages.start) as usize].clone())
            } else if container.piece_ids().contains(&id) {
                Content::Piece((index - head.page_count()) as usize)
            } else {
                return Err(Unknown::NoSuchBlock);
            };
            self.blocks.insert(id, Box::new(Block::new(container.clone(), content)));
            self.sweep_order.insert(id);
        }
        self.blocks.get_mut(&id).map(Box::as_mut).ok_or(Unknown::NoSuchBlock)
    }

    /// Moves a block to another stage, keeps the reserved RAM right, and gives the stage that it left.
    fn set_stage(&mut self, ram: &mut Ram, id: u32, stage: Stage) -> Stage {
        match stage {
            Stage::Loading => _ = self.loading.insert(id),
            Stage::Decoded(..) => {}
            Stage::Absent | Stage::Resident(_) => _ = self.loading.remove(&id),
        }
        let block = self.blocks.get_mut(&id).expect("only a known block changes its stage");
        let before = block.reserved_bytes();
        let previous = std::mem::replace(&mut block.stage, stage);
        self.reserved_bytes = self.reserved_bytes - before + block.reserved_bytes();
        ram.release(before);
        ram.reserve(block.reserved_bytes());
        previous
    }

    /// Whether `plan` has room for the block, and nothing has been done about it yet.
    pub fn is_due(&self, id: u32, plan: u64) -> bool {
        self.get(id).is_some_and(|block| {
            block.is_absent() && block.backoff.is_none() && matches!(block.decision_in(plan), Some(Decision::Load(_)))
        })
    }

    /// Starts loading a block, from the RAM cache or else from its source. Its neighbours in the file come along if `plan`
    /// has them due and they fit, with the block, in `ram_room` bytes.
    pub fn start_load(&mut self, shared: &mut Shared, id: u32, plan: u64, ram_room: u64) {
        let source = self.blocks[&id].container.source();
        if let Some(stored) = shared.ram.take_cached(id) {
            self.set_stage(&mut shared.ram, id, Stage::Loading);
            self.loads.decode(&shared.io, &source, self.blocks[&id].part(id), stored);
            return;
        }
        let mut parts = Vec::new();
        for id in self.with_neighbours(&shared.ram, id, plan, ram_room) {
            self.set_stage(&mut shared.ram, id, Stage::Loading);
            parts.push(self.blocks[&id].part(id));
        }
        self.loads.read(&mut shared.io, &source, parts);
    }

    fn with_neighbours(&self, ram: &Ram, id: u32, plan: u64, ram_room: u64) -> RangeInclusive<u32> {
        let block = &self.blocks[&id];
        let (mut bytes, mut ram_room) = (block.extent.range(), ram_room - block.loading_bytes());
        let mut join = |neighbour_id: u32| {
            if bytes.end - bytes.start >= MERGED_REQUEST_BYTES || !self.is_due(neighbour_id, plan) {
                return false;
            }
            let neighbour = &self.blocks[&neighbour_id];
            let range = neighbour.extent.range();
            let adjoins = Arc::ptr_eq(&neighbour.container, &block.container)
                && (range.start == bytes.end || range.end == bytes.start);
            if !adjoins || ram.is_cached(neighbour_id) || neighbour.loading_bytes() > ram_room {
                return false;
            }
            ram_room -= neighbour.loading_bytes();
            bytes = bytes.start.min(range.start)..bytes.end.max(range.end);
            true
        };
        let (mut first, mut last) = (id, id);
        while join(last + 1) {
            last += 1;
        }
        while join(first - 1) {
            first -= 1;
        }
        first..=last
    }

    /// Takes in the loads that have ended. Says whether any block began or ceased to fail, which changes what can be planned.
    pub fn receive(&mut self, shared: &mut Shared, registry: &mut Registry) -> bool {
        let mut has_failure_changed = false;
        while let Some(Arrival { key: id, source, outcome }) = self.loads.next_arrival() {
            let block = self.blocks.get_mut(&id).expect("a loading block is known");
            has_failure_changed |= block.backoff.is_some() != outcome.is_err();
            let stage = match outcome {
                Ok((stored, decoded)) => {
                    block.backoff = None;
                    Stage::Decoded(stored, decoded)
                }
                Err(error) => {
                    block.backoff = Some(Backoff::after(block.backoff));
                    shared.last_error = Some(error);
                    // Of blocks that fail together only the first moves on, or they could rotate back to the bad source.
                    if Arc::ptr_eq(&source, &block.container.source()) {
                        registry.try_next_source(block.container.first_block);
                    }
                    Stage::Absent
                }
            };
            self.set_stage(&mut shared.ram, id, stage);
        }
        has_failure_changed
    }

    /// The decoded blocks that `plan` has room for, in its order.
    pub fn decoded_in_order(&self, plan: u64) -> Vec<u32> {
        let place = |&id: &u32| match (&self.blocks[&id].stage, self.blocks[&id].decision_in(plan)) {
            (Stage::Decoded(..), Some(Decision::Load(place))) => Some((place, id)),
            _ => None,
        };
        let mut placed: Vec<_> = self.loading.iter().filter_map(place).collect();
        placed.sort_unstable();
        placed.into_iter().map(|(_, id)| id).collect()
    }

    /// Marks a decoded block resident, caches its stored bytes, and gives its words for the pool.
    pub fn make_resident(&mut self, ram: &mut Ram, id: u32) -> Vec<u32> {
        let Stage::Decoded(stored, decoded) = self.set_stage(ram, id, Stage::Absent) else {
            unreachable!("only a decoded block is uploaded")
        };
        self.set_stage(ram, id, Stage::Resident(decoded.records));
        ram.cache(id, stored);
        decoded.words
    }

    /// Marks a block absent, and cancels its load if it has one. A resident block must have left the pool.
    pub fn make_absent(&mut self, ram: &mut Ram, id: u32) {
        self.loads.cancel(id);
        self.set_stage(ram, id, Stage::Absent);
    }

    /// Gives up all loads, finished or not.
    pub fn cancel_all_loads(&mut self, ram: &mut Ram) {
        for id in std::mem::take(&mut self.loading) {
            self.make_absent(ram, id);
        }
    }

    /// Forgets a block, if it is known. A resident block must have left the pool.
    pub fn remove(&mut self, ram: &mut Ram, id: u32) {
        if self.sweep_order.remove(&id) {
            self.make_absent(ram, id);
            self.blocks.remove(&id);
        }
    }

    /// Forgets blocks that are neither resident nor wanted, and cancels their loads. Each call checks only a share of them.
    pub fn sweep(&mut self, ram: &mut Ram, report: u64, plan: u64) {
        let count = self.sweep_order.len().div_ceil(GRACE_REPORTS as usize).min(MAX_SWEPT);
        let round = self.sweep_order.range(self.sweep_cursor..).chain(self.sweep_order.range(..self.sweep_cursor));
        for id in round.take(count).copied().collect::<Vec<_>>() {
            let block = &self.blocks[&id];
            let is_wanted = block.wanted_in + GRACE_REPORTS >= report || block.planned_in == plan;
            if !is_wanted && !matches!(block.stage, Stage::Resident(_)) {
                self.remove(ram, id);
            }
            self.sweep_cursor = id + 1;
        }
    }

    pub fn check_accounting(&self) {
        assert_eq!(self.reserved_bytes, self.blocks.values().map(|block| block.reserved_bytes()).sum::<u64>());
        let loading = self.blocks.values().filter(|block| matches!(block.stage, Stage::Loading | Stage::Decoded(..)));
        assert_eq!(self.loading.len(), loading.count());
        self.loads.check_accounting();
    }
}

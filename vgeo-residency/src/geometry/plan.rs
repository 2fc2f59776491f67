//! Chooses what should be resident: the wanted blocks by falling priority, each after its dependencies, until a budget
//! is spent.
//!
//! Priority is projected error, so stopping at a budget is the same as raising τ everywhere: the picture coarsens
//! evenly.

use rustc_hash::FxHashSet;

use super::{
    block::Decision,
    blocks::{Blocks, Unknown},
    pool::{EvictionQueue, Pool},
    registry::Registry,
};
use crate::{Want, changes::RESIDENT_PRIORITY_BONUS};

/// After a plan that ranked all resident blocks, this many updates carry it out before the next.
const UPDATES_PER_RANKING: u32 = 3;
/// Ranking more wants than this would hold up a frame, so it is spread over updates, though over no more than three.
const WANTS_PER_UPDATE: usize = 2000;

/// What planning reads and marks.
pub(super) struct Planner<'a> {
    pub registry: &'a Registry,
    pub blocks: &'a mut Blocks,
    pub pool: &'a mut Pool,
    /// The VRAM that the roots leave.
    pub vram_bytes: u64,
    /// The RAM that pieces' records may take in all, and that any one load may take.
    pub ram_bytes: u64,
}

#[derive(Default)]
pub(super) struct Plan {
    /// The last report's wants, and how many reports there have been.
    wants: Vec<Want>,
    pub report_serial: u64,
    /// The VRAM of the resident blocks that the last report named.
    pub wanted_resident_bytes: u64,
    /// While over budget with a still view: the absent blocks that reports have wanted so far.
    seen_absent: FxHashSet<u32>,

    pub serial: u64,
    /// Whether something has happened that calls for a new plan.
    pub is_stale: bool,
    updates_to_wait: u32,
    /// The rest of the plan, while it is being made. Nothing is carried out meanwhile.
    draft: Option<Draft>,
    /// VRAM that is left unplanned because the pool's free space is too fragmented to use.
    pub slack_bytes: u64,

    /// The absent blocks that the budgets have room for, in the order to load them.
    pub missing: Vec<u32>,
    /// How many of those have been started, and how many have become resident.
    pub started: usize,
    pub finished: usize,
    /// Wanted blocks whose last load failed. They get no room, or a bad container could keep it from all others.
    pub failed: Vec<u32>,
    /// How many wanted blocks the budgets have no room for.
    pub refused: u32,
    /// The resident blocks that it leaves out.
    pub eviction_queue: EvictionQueue,
}

struct Draft {
    /// The wants by falling priority, as sort keys with the block id in their low half, and how many have been admitted.
    ranked: Vec<u64>,
    admitted: usize,
    room: Room,
    refused: u32,
}

/// What a plan may still spend.
struct Room {
    vram_bytes: u64,
    record_bytes: u64,
    /// Whether all resident blocks are paid for already, and so need no ranking.
    keeps_residents: bool,
}

/// A budget is spent.
struct Full;

impl Room {
    fn spend(&mut self, vram_bytes: u64, record_bytes: u64) -> Result<(), Full> {
        self.vram_bytes = self.vram_bytes.checked_sub(vram_bytes).ok_or(Full)?;
        self.record_bytes = self.record_bytes.checked_sub(record_bytes).ok_or(Full)?;
        Ok(())
    }
}

impl Plan {
    /// Starts over with nothing planned.
    pub fn clear(&mut self) {
        self.serial += 1;
        self.draft = None;
        self.missing.clear();
        self.failed.clear();
        (self.started, self.finished, self.refused) = (0, 0, 0);
        self.eviction_queue = EvictionQueue::sparing(self.serial);
    }

    /// Stops carrying it out, and has the next update make another. Over budget that update loads nothing, so for
    /// anything that can happen every frame, set `is_stale` instead.
    pub fn discard(&mut self) {
        self.clear();
        (self.is_stale, self.updates_to_wait) = (true, 0);
    }

    pub fn is_drafting(&self) -> bool {
        self.draft.is_some()
    }

    /// Takes a frame's wants; see [`Residency::report`](crate::Residency::report).
    pub fn report(&mut self, pool: &mut Pool, wants: &[Want], still: bool) {
        self.report_serial += 1;
        let report = self.report_serial;
        let mut is_any_absent = false;
        self.wanted_resident_bytes = 0;
        for want in wants {
            if let Some(resident) = pool.residents.get_mut(&want.block) {
                (resident.wanted_in, resident.priority) = (report, want.priority);
                self.wanted_resident_bytes += resident.vram_bytes();
            } else {
                is_any_absent = true;
                // While the view is still, what was refused once would only be refused again.
                self.is_stale |= !still || self.refused == 0 || self.seen_absent.insert(want.block);
            }
        }
        if still && (self.refused > 0 || pool.evictions() > 0) {
            // Keep the earlier wants for resident blocks that this report does not name.
            self.wants.retain(|want| {
                let resident = pool.residents.get_mut(&want.block);
                resident.is_some_and(|resident| std::mem::replace(&mut resident.wanted_in, report) != report)
            });
        } else {
            self.wants.clear();
            self.seen_absent.clear();
            self.slack_bytes -= self.slack_bytes.div_ceil(32);
        }
        self.wants.extend(wants);
        if !is_any_absent {
            self.clear();
        }
    }

    /// Makes a new plan if one is due, or goes on with one. Says whether that meant ranking the resident blocks, which
    /// takes about as long as a frame's uploads.
    pub fn advance(&mut self, mut planner: Planner) -> bool {
        let Some(mut draft) = self.draft.take().or_else(|| self.begin(&mut planner)) else { return false };
        let count = WANTS_PER_UPDATE.max(draft.ranked.len().div_ceil(3));
        let is_full = self.admit_next(&mut planner, &mut draft, count).is_err();
        if is_full || draft.admitted == draft.ranked.len() {
            self.finish(planner.pool, draft);
            self.updates_to_wait = UPDATES_PER_RANKING;
        } else {
            self.draft = Some(draft);
        }
        true
    }

    /// If a plan is due, either makes all of it the quick way, or gives a draft that ranks the resident blocks too.
    fn begin(&mut self, planner: &mut Planner) -> Option<Draft> {
        let is_due = self.is_stale && self.updates_to_wait == 0;
        self.updates_to_wait = self.updates_to_wait.saturating_sub(1);
        if !is_due {
            return None;
        }
        self.is_stale = false;
        let (vram_bytes, record_bytes) = (planner.vram_bytes.saturating_sub(self.slack_bytes), planner.ram_bytes);
        // Most of the time all that is missing fits beside all that is there.
        let mut beside_residents = Room { vram_bytes, record_bytes, keeps_residents: true };
        let resident_bytes = planner.pool.used_bytes() - planner.registry.pinned_size.vram_bytes;
        if self.refused == 0 && beside_residents.spend(resident_bytes, planner.pool.record_bytes()).is_ok() {
            let mut draft = self.rank(planner, beside_residents);
            if self.admit_next(planner, &mut draft, usize::MAX).is_ok() {
                self.finish(planner.pool, draft);
                return None;
            }
        }
        Some(self.rank(planner, Room { vram_bytes, record_bytes, keeps_residents: false }))
    }

    /// Starts over, but keeps the count of refusals until there is a new one.
    fn rank(&mut self, planner: &mut Planner, room: Room) -> Draft {
        let refused = self.refused;
        self.clear();
        self.refused = refused;
        let mut ranked = Vec::new();
        for want in &self.wants {
            let is_held = match planner.pool.residents.get_mut(&want.block) {
                Some(resident) if room.keeps_residents => {
                    resident.planned_in = self.serial;
                    continue;
                }
                Some(_) => true,
                None => planner.blocks.is_loading(want.block),
            };
            let priority = want.priority * if is_held { RESIDENT_PRIORITY_BONUS } else { 1.0 };
            // Priorities are positive, so their bits sort as they do. Among equals the coarser page comes first.
            ranked.push(u64::from(!priority.to_bits()) << 32 | u64::from(want.block));
        }
        ranked.sort_unstable();
        Draft { ranked, admitted: 0, room, refused: 0 }
    }

    fn admit_next(&mut self, planner: &mut Planner, draft: &mut Draft, count: usize) -> Result<(), Full> {
        let (end, mut stack) = (draft.admitted.saturating_add(count).min(draft.ranked.len()), Vec::new());
        while draft.admitted < end {
            stack.push(draft.ranked[draft.admitted] as u32);
            self.admit(planner, draft, &mut stack)?;
            draft.admitted += 1;
        }
        Ok(())
    }

    fn finish(&mut self, pool: &Pool, draft: Draft) {
        let mut missing = self.missing.clone();
        missing.sort_unstable();
        let left_out = draft.ranked[draft.admitted..].iter().map(|&key| key as u32);
        let is_refused = |id: &u32| !pool.contains(*id) && missing.binary_search(id).is_err();
        self.refused = draft.refused + left_out.filter(is_refused).count() as u32;
    }

    /// Plans the block on `stack` after all its dependencies. The walk is not recursive, because a hostile container can
    /// chain any number of pages.
    fn admit(&mut self, planner: &mut Planner, draft: &mut Draft, stack: &mut Vec<u32>) -> Result<(), Full> {
        while let Some(id) = stack.pop() {
            if let Some(resident) = planner.pool.residents.get_mut(&id) {
                if resident.planned_in != self.serial && !draft.room.keeps_residents {
                    draft.room.spend(resident.vram_bytes(), resident.record_bytes)?;
                    stack.extend(&resident.dependencies[..]);
                }
                resident.planned_in = self.serial;
                continue;
            }
            let dependencies = match planner.blocks.get_or_create(planner.registry, id) {
                Ok(block) if block.planned_in != self.serial => block.dependencies.clone(),
                Err(Unknown::NeedsPiece(piece)) => {
                    stack.push(piece);
                    continue;
                }
                Ok(_) | Err(Unknown::NoSuchBlock) => continue,
            };
            // Dependencies that this plan has not visited go on top, and the block is visited again after them.
            stack.push(id);
            let (height, mut can_load) = (stack.len(), true);
            for &dependency in dependencies.iter() {
                let (dependency, decision) = match planner.absent_piece_of(dependency) {
                    Some(piece) => {
                        can_load = false;
                        (piece, planner.decision(piece, self.serial))
                    }
                    None => (dependency, planner.decision(dependency, self.serial)),
                };
                match decision {
                    None => stack.push(dependency),
                    Some(Decision::Skip) => can_load = false,
                    Some(Decision::Load(_)) => {}
                }
            }
            if stack.len() == height {
                stack.pop();
                self.decide(planner, draft, id, can_load)?;
            }
        }
        Ok(())
    }

    /// `can_load` says that all the block's dependencies are resident or planned.
    fn decide(&mut self, planner: &mut Planner, draft: &mut Draft, id: u32, can_load: bool) -> Result<(), Full> {
        let Ok(block) = planner.blocks.get_or_create(planner.registry, id) else { unreachable!("it was visited") };
        let mut decision = Decision::Skip;
        if block.loading_bytes() > planner.ram_bytes || block.vram_bytes > planner.vram_bytes {
            draft.refused += 1;
        } else if can_load && block.backoff.is_some() {
            self.failed.push(id);
        } else if can_load {
            draft.room.spend(block.vram_bytes, block.record_bytes)?;
            decision = Decision::Load(self.missing.len() as u32);
            self.missing.push(id);
        }
        (block.planned_in, block.decision, block.wanted_in) = (self.serial, decision, self.report_serial);
        Ok(())
    }
}

impl Planner<'_> {
    /// The piece that must be loaded before anything is known of this block, if there is one.
    fn absent_piece_of(&mut self, id: u32) -> Option<u32> {
        if self.pool.contains(id) {
            return None;
        }
        match self.blocks.get_or_create(self.registry, id) {
            Err(Unknown::NeedsPiece(piece)) => Some(piece),
            _ => None,
        }
    }

    /// What `plan` has decided about a block, if it has visited it. A resident block that it keeps counts as loaded.
    fn decision(&self, id: u32, plan: u64) -> Option<Decision> {
        match self.pool.residents.get(&id) {
            Some(resident) => (resident.planned_in == plan).then_some(Decision::Load(0)),
            None => self.blocks.get(id).and_then(|block| block.decision_in(plan)),
        }
    }
}

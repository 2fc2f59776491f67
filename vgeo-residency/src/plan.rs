//! Chooses what should be resident: the wanted blocks by falling priority, each after all that it needs, until a
//! budget is spent.
//!
//! Priority is projected error, so stopping at a budget is the same as raising τ everywhere: the picture coarsens
//! evenly. A block that is already there counts for a little more, so that near-equals do not trade places.

use std::sync::Arc;

use crate::{
    Residency,
    block::{Block, Content, Stage},
    vram::Victims,
};

const INCUMBENT_BONUS: f32 = 1.25;
/// After a plan that ranked all residents, this many updates carry it out before the next.
const UPDATES_PER_RANKING: u32 = 3;

#[derive(Default)]
pub(crate) struct Plan {
    pub serial: u64,
    pub is_stale: bool,
    /// The planned blocks that are not resident, in the order to load them.
    pub missing: Vec<u32>,
    /// How many wanted blocks the budgets have no room for.
    pub refused: u32,
    /// VRAM that is left unplanned because the pool's free space is in pieces too small to use.
    pub slack_bytes: u64,
    /// What it leaves out.
    pub victims: Victims,
    updates_to_wait: u32,
}

impl Plan {
    /// Stops carrying it out, and has the next update make another.
    pub fn discard(&mut self) {
        self.missing.clear();
        (self.is_stale, self.updates_to_wait) = (true, 0);
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum Planning {
    Quick,
    Ranked,
}

/// What a plan may still spend.
struct Room {
    vram_bytes: u64,
    record_bytes: u64,
    /// Whether resident blocks are paid for already.
    keeps_residents: bool,
}

/// A budget is spent.
struct Full;

impl Residency {
    /// Makes a new plan if one is due.
    pub(crate) fn replan(&mut self) -> Planning {
        let is_due = self.plan.is_stale && self.plan.updates_to_wait == 0;
        self.plan.updates_to_wait = self.plan.updates_to_wait.saturating_sub(1);
        if !is_due {
            return Planning::Quick;
        }
        (self.plan.is_stale, self.plan.victims) = (false, Victims::unplanned());
        let ram_room = self.budgets.ram_bytes.saturating_sub(self.pinned.ram_bytes);
        // Most of the time all that is missing fits beside all that is there, and residents need no ranking.
        let beside_residents = Room {
            vram_bytes: self.budgets.vram_bytes.saturating_sub(self.stats.vram_bytes + self.plan.slack_bytes),
            record_bytes: (ram_room / 2).saturating_sub(self.resident_record_bytes),
            keeps_residents: true,
        };
        if self.plan.refused == 0 && self.try_plan(beside_residents).is_ok() {
            return Planning::Quick;
        }
        let vram_room = self.budgets.vram_bytes.saturating_sub(self.pinned.vram_bytes + self.plan.slack_bytes);
        let _ = self.try_plan(Room { vram_bytes: vram_room, record_bytes: ram_room / 2, keeps_residents: false });
        self.plan.updates_to_wait = UPDATES_PER_RANKING;
        Planning::Ranked
    }

    fn try_plan(&mut self, mut room: Room) -> Result<(), Full> {
        self.plan.serial += 1;
        self.plan.missing.clear();
        let mut ranked = Vec::new();
        for want in &self.wants {
            let mut priority = want.priority;
            match self.blocks.get_mut(&want.slot) {
                Some(block) if room.keeps_residents && block.is_resident() => {
                    (block.planned_in, block.placeable) = (self.plan.serial, true);
                    continue;
                }
                Some(block) if !block.is_absent() => priority *= INCUMBENT_BONUS,
                _ => {}
            }
            // Priorities are positive, so their bits sort as they do. Among equals the coarser page comes first.
            ranked.push(u64::from(!priority.to_bits()) << 32 | u64::from(want.slot));
        }
        ranked.sort_unstable();
        let mut stack = Vec::new();
        let spent_at = ranked.iter().position(|&key| self.admit(key as u32, &mut room, &mut stack).is_err());
        let is_refused = |key: &&u64| {
            let block = self.blocks.get(&(**key as u32));
            !block.is_some_and(|block| block.is_resident() || block.planned_in == self.plan.serial)
        };
        self.plan.refused = ranked[spent_at.unwrap_or(ranked.len())..].iter().filter(is_refused).count() as u32;
        spent_at.map_or(Ok(()), |_| Err(Full))
    }

    /// Plans a block after all that it needs. The walk keeps its own stack: a hostile container can chain any number of
    /// pages.
    fn admit(&mut self, wanted: u32, room: &mut Room, stack: &mut Vec<u32>) -> Result<(), Full> {
        stack.push(wanted);
        while let Some(&slot) = stack.last() {
            let serial = self.plan.serial;
            let block = match self.describe(slot) {
                Ok(block) if block.planned_in != serial => block,
                // The page's own record is not here yet; its piece goes in its place.
                Err(Some(piece)) => {
                    stack.pop();
                    stack.push(piece);
                    continue;
                }
                _ => {
                    stack.pop();
                    continue;
                }
            };
            let is_paid = room.keeps_residents && block.is_resident();
            let needs = if is_paid { Arc::default() } else { block.needs.clone() };
            let (mut placeable, depth) = (true, stack.len());
            for &need in needs.iter() {
                match self.describe(need) {
                    Ok(need) if need.planned_in == serial => placeable &= need.placeable && need.failure.is_none(),
                    Ok(_) => stack.push(need),
                    Err(piece) => {
                        placeable = false;
                        stack.extend(
                            piece.filter(|piece| self.blocks.get(piece).is_none_or(|piece| piece.planned_in != serial)),
                        );
                    }
                }
            }
            if stack.len() > depth {
                continue;
            }
            stack.pop();
            let block = self.blocks.get_mut(&slot).expect("it was described");
            if !is_paid {
                room.vram_bytes = room.vram_bytes.checked_sub(block.vram_bytes).ok_or(Full)?;
                room.record_bytes = room.record_bytes.checked_sub(block.record_bytes).ok_or(Full)?;
            }
            (block.planned_in, block.placeable, block.wanted_in) = (serial, placeable, self.report_serial);
            if placeable && !block.is_resident() {
                self.plan.missing.push(slot);
            }
        }
        Ok(())
    }

    /// The block in `slot`, or else the slot of the piece that must be resident to describe it; neither for a root, or
    /// for a slot that a late report names after its container was closed.
    fn describe(&mut self, slot: u32) -> Result<&mut Block, Option<u32>> {
        if !self.blocks.contains_key(&slot) {
            let container = self.roots.range(..slot).next_back().ok_or(None)?.1.container.clone();
            let (head, index) = (&container.head, slot - container.first_slot);
            let content = if let Some(piece) = head.piece_of(index) {
                let piece_slot = container.first_slot + head.page_count() + piece as u32;
                let Some(Stage::Resident { records, .. }) = self.blocks.get(&piece_slot).map(|block| &block.stage)
                else {
                    return Err(Some(piece_slot));
                };
                Content::Page(records[(index - head.pieces[piece].pages.start) as usize].clone())
            } else if index < head.block_count() {
                Content::Piece((index - head.page_count()) as usize)
            } else {
                return Err(None);
            };
            self.blocks.insert(slot, Box::new(Block::new(container, content)));
            self.patrol.push_back(slot);
        }
        self.blocks.get_mut(&slot).map(Box::as_mut).ok_or(None)
    }
}

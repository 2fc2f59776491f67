//! Chooses what should be resident: the wanted blocks by falling priority, each after all that it needs, until a
//! budget is spent.
//!
//! Priority is projected error, so stopping at a budget is the same as raising τ everywhere: the picture coarsens
//! evenly. A block that is already there counts for a little more, so that near-equals do not trade places.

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
    /// The blocks that it has room for and that were not resident, in the order to load them.
    pub missing: Vec<u32>,
    /// How many of those have been started, and how many have become resident.
    pub started: usize,
    pub finished: usize,
    /// Wanted blocks whose last load failed. They get no room, or a bad container could keep it from all others.
    pub failed: Vec<u32>,
    /// How many wanted blocks the budgets have no room for.
    pub refused: u32,
    /// VRAM that is left unplanned because the pool's free space is in pieces too small to use.
    pub slack_bytes: u64,
    /// What it leaves out.
    pub victims: Victims,
    updates_to_wait: u32,
}

impl Plan {
    /// Starts over with nothing planned.
    pub fn clear(&mut self) {
        self.serial += 1;
        self.missing.clear();
        self.failed.clear();
        (self.started, self.finished, self.refused, self.victims) = (0, 0, 0, Victims::unplanned());
    }

    /// Stops carrying it out, and has the next update make another.
    pub fn discard(&mut self) {
        self.clear();
        (self.is_stale, self.updates_to_wait) = (true, 0);
    }
}

/// What a plan made of a block that was not resident.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// It has room, at this place in [`Plan::missing`].
    Placed(u32),
    /// It has failed, waits for one that has or for a piece, or is too large for a budget by itself.
    Unplaced,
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

impl Room {
    fn spend(&mut self, vram_bytes: u64, record_bytes: u64) -> Result<(), Full> {
        self.vram_bytes = self.vram_bytes.checked_sub(vram_bytes).ok_or(Full)?;
        self.record_bytes = self.record_bytes.checked_sub(record_bytes).ok_or(Full)?;
        Ok(())
    }
}

impl Residency {
    /// Half of the RAM that the roots leave. Pieces' records may take this much, and so may any one load, so that a
    /// planned load can always start in the end.
    pub(crate) fn ram_share(&self) -> u64 {
        self.budgets.ram_bytes.saturating_sub(self.pinned.ram_bytes) / 2
    }

    /// Makes a new plan if one is due.
    pub(crate) fn replan(&mut self) -> Planning {
        let is_due = self.plan.is_stale && self.plan.updates_to_wait == 0;
        self.plan.updates_to_wait = self.plan.updates_to_wait.saturating_sub(1);
        if !is_due {
            return Planning::Quick;
        }
        self.plan.is_stale = false;
        let vram_bytes = self.budgets.vram_bytes.saturating_sub(self.pinned.vram_bytes + self.plan.slack_bytes);
        let whole = |keeps_residents| Room { vram_bytes, record_bytes: self.ram_share(), keeps_residents };
        let (mut beside_residents, whole) = (whole(true), whole(false));
        // Most of the time all that is missing fits beside all that is there, and residents need no ranking.
        let paid = beside_residents.spend(self.stats.vram_bytes - self.pinned.vram_bytes, self.resident_record_bytes);
        if self.plan.refused == 0 && paid.and_then(|()| self.try_plan(beside_residents)).is_ok() {
            return Planning::Quick;
        }
        let _ = self.try_plan(whole);
        self.plan.updates_to_wait = UPDATES_PER_RANKING;
        Planning::Ranked
    }

    fn try_plan(&mut self, mut room: Room) -> Result<(), Full> {
        self.plan.clear();
        let mut ranked = Vec::new();
        for want in &self.wants {
            let is_incumbent = match self.residents.get_mut(&want.slot) {
                Some(resident) if room.keeps_residents => {
                    resident.planned_in = self.plan.serial;
                    continue;
                }
                Some(_) => true,
                None => self.loading.contains(&want.slot),
            };
            let priority = want.priority * if is_incumbent { INCUMBENT_BONUS } else { 1.0 };
            // Priorities are positive, so their bits sort as they do. Among equals the coarser page comes first.
            ranked.push(u64::from(!priority.to_bits()) << 32 | u64::from(want.slot));
        }
        ranked.sort_unstable();
        let mut stack = Vec::new();
        let spent_at = ranked.iter().position(|&key| self.admit(key as u32, &mut room, &mut stack).is_err());
        let mut placed = self.plan.missing.clone();
        placed.sort_unstable();
        let left_out = ranked[spent_at.unwrap_or(ranked.len())..].iter().map(|&key| key as u32);
        let is_refused = |slot: &u32| !self.residents.contains_key(slot) && placed.binary_search(slot).is_err();
        self.plan.refused += left_out.filter(is_refused).count() as u32;
        spent_at.map_or(Ok(()), |_| Err(Full))
    }

    /// Plans a block after all that it needs. The walk keeps its own stack: a hostile container can chain any number of
    /// pages.
    fn admit(&mut self, wanted: u32, room: &mut Room, stack: &mut Vec<u32>) -> Result<(), Full> {
        let serial = self.plan.serial;
        stack.push(wanted);
        while let Some(slot) = stack.pop() {
            if let Some(resident) = self.residents.get_mut(&slot) {
                if resident.planned_in != serial && !room.keeps_residents {
                    room.spend(4 * resident.words.len() as u64, resident.record_bytes)?;
                    stack.extend(&resident.needs[..]);
                }
                resident.planned_in = serial;
                continue;
            }
            let needs = match self.describe(slot) {
                Ok(block) if block.planned_in != serial => block.needs.clone(),
                Ok(_) => continue,
                // The page's own record is not here yet; its piece goes in its place.
                Err(piece) => {
                    stack.extend(piece);
                    continue;
                }
            };
            stack.push(slot);
            let (depth, mut has_needs) = (stack.len(), true);
            for &need in needs.iter() {
                let (need, is_described) = self.describe_or_piece(need);
                let verdict = match self.residents.get(&need) {
                    Some(resident) => (resident.planned_in == serial).then_some(Verdict::Placed(0)),
                    None => self.blocks.get(&need).and_then(|block| block.verdict_in(serial)),
                };
                has_needs &= is_described && verdict != Some(Verdict::Unplaced);
                stack.extend(verdict.is_none().then_some(need));
            }
            if stack.len() == depth {
                stack.pop();
                self.judge(slot, has_needs, room)?;
            }
        }
        Ok(())
    }

    fn judge(&mut self, slot: u32, has_needs: bool, room: &mut Room) -> Result<(), Full> {
        let (ram_share, vram_bytes) = (self.ram_share(), self.budgets.vram_bytes - self.pinned.vram_bytes);
        let block = self.blocks.get_mut(&slot).expect("it was described");
        let mut verdict = Verdict::Unplaced;
        if block.loading_bytes() > ram_share || block.vram_bytes > vram_bytes {
            self.plan.refused += 1;
        } else if has_needs && block.failure.is_some() {
            self.plan.failed.push(slot);
        } else if has_needs {
            room.spend(block.vram_bytes, block.record_bytes)?;
            verdict = Verdict::Placed(self.plan.missing.len() as u32);
            self.plan.missing.push(slot);
        }
        (block.planned_in, block.verdict, block.wanted_in) = (self.plan.serial, verdict, self.report_serial);
        Ok(())
    }

    /// A need's own slot and `true`, or the slot of the piece that must first describe it and `false`.
    fn describe_or_piece(&mut self, need: u32) -> (u32, bool) {
        let piece = if self.residents.contains_key(&need) { None } else { self.describe(need).err().flatten() };
        (piece.unwrap_or(need), piece.is_none())
    }

    /// The block in `slot`, or else the slot of the piece that must be resident to describe it; neither for a root, or
    /// for a slot that a late report names after its container was closed.
    fn describe(&mut self, slot: u32) -> Result<&mut Block, Option<u32>> {
        if !self.blocks.contains_key(&slot) {
            let container = self.roots.range(..slot).next_back().ok_or(None)?.1.container.clone();
            let (head, index) = (&container.head, slot - container.first_slot);
            let content = if let Some(piece) = head.piece_of(index) {
                let piece_slot = container.first_slot + head.page_count() + piece as u32;
                let Some(Stage::Resident(records)) = self.blocks.get(&piece_slot).map(|block| &block.stage) else {
                    return Err(Some(piece_slot));
                };
                Content::Page(records[(index - head.pieces[piece].pages.start) as usize].clone())
            } else if index < head.block_count() {
                Content::Piece((index - head.page_count()) as usize)
            } else {
                return Err(None);
            };
            self.blocks.insert(slot, Box::new(Block::new(container, content)));
            self.patrol.insert(slot);
        }
        self.blocks.get_mut(&slot).map(Box::as_mut).ok_or(None)
    }
}

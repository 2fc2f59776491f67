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
/// A ranking of more wants than this would hold up a frame, so it is spread over updates, though no more than three.
const WANTS_PER_UPDATE: usize = 2000;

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
    /// The rest of it, while it is being made. Nothing is carried out meanwhile.
    pub draft: Option<Draft>,
    /// VRAM that is left unplanned because the pool's free space is in pieces too small to use.
    pub slack_bytes: u64,
    /// What it leaves out.
    pub victims: Victims,
    updates_to_wait: u32,
}

pub(crate) struct Draft {
    /// The wants by falling priority, as sort keys with the slot in their low half, and how many have been admitted.
    ranked: Vec<u64>,
    admitted: usize,
    room: Room,
    refused: u32,
}

impl Plan {
    /// Starts over with nothing planned.
    pub fn clear(&mut self) {
        self.serial += 1;
        self.draft = None;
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

    /// Makes a new plan if one is due, or goes on with one.
    pub(crate) fn replan(&mut self) -> Planning {
        let Some(mut draft) = self.plan.draft.take().or_else(|| self.begin_plan()) else { return Planning::Quick };
        let count = WANTS_PER_UPDATE.max(draft.ranked.len().div_ceil(3));
        let is_full = self.admit_next(&mut draft, count).is_err();
        if is_full || draft.admitted == draft.ranked.len() {
            self.finish_plan(draft);
            self.plan.updates_to_wait = UPDATES_PER_RANKING;
        } else {
            self.plan.draft = Some(draft);
        }
        Planning::Ranked
    }

    /// Gives a draft if a plan is due and must rank the residents.
    fn begin_plan(&mut self) -> Option<Draft> {
        let is_due = self.plan.is_stale && self.plan.updates_to_wait == 0;
        self.plan.updates_to_wait = self.plan.updates_to_wait.saturating_sub(1);
        if !is_due {
            return None;
        }
        self.plan.is_stale = false;
        let vram_bytes = self.budgets.vram_bytes.saturating_sub(self.pinned.vram_bytes + self.plan.slack_bytes);
        let whole = |keeps_residents| Room { vram_bytes, record_bytes: self.ram_share(), keeps_residents };
        let (mut beside_residents, whole) = (whole(true), whole(false));
        // Most of the time all that is missing fits beside all that is there, and residents need no ranking.
        let paid = beside_residents.spend(self.stats.vram_bytes - self.pinned.vram_bytes, self.resident_record_bytes);
        if self.plan.refused == 0 && paid.is_ok() {
            let mut draft = self.rank(beside_residents);
            if self.admit_next(&mut draft, usize::MAX).is_ok() {
                self.finish_plan(draft);
                return None;
            }
        }
        Some(self.rank(whole))
    }

    /// Starts over, but for the count of refusals, which stands until there is a new one.
    fn rank(&mut self, room: Room) -> Draft {
        let refused = self.plan.refused;
        self.plan.clear();
        self.plan.refused = refused;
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
        Draft { ranked, admitted: 0, room, refused: 0 }
    }

    fn admit_next(&mut self, draft: &mut Draft, count: usize) -> Result<(), Full> {
        let (end, mut stack) = (draft.admitted.saturating_add(count).min(draft.ranked.len()), Vec::new());
        while draft.admitted < end {
            self.admit(draft.ranked[draft.admitted] as u32, draft, &mut stack)?;
            draft.admitted += 1;
        }
        Ok(())
    }

    fn finish_plan(&mut self, draft: Draft) {
        let mut placed = self.plan.missing.clone();
        placed.sort_unstable();
        let left_out = draft.ranked[draft.admitted..].iter().map(|&key| key as u32);
        let is_refused = |slot: &u32| !self.residents.contains_key(slot) && placed.binary_search(slot).is_err();
        self.plan.refused = draft.refused + left_out.filter(is_refused).count() as u32;
    }

    /// Plans a block after all that it needs. The walk keeps its own stack: a hostile container can chain any number of
    /// pages.
    fn admit(&mut self, wanted: u32, draft: &mut Draft, stack: &mut Vec<u32>) -> Result<(), Full> {
        let serial = self.plan.serial;
        stack.push(wanted);
        while let Some(slot) = stack.pop() {
            if let Some(resident) = self.residents.get_mut(&slot) {
                if resident.planned_in != serial && !draft.room.keeps_residents {
                    draft.room.spend(4 * resident.words.len() as u64, resident.record_bytes)?;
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
                self.judge(slot, has_needs, draft)?;
            }
        }
        Ok(())
    }

    fn judge(&mut self, slot: u32, has_needs: bool, draft: &mut Draft) -> Result<(), Full> {
        let (ram_share, vram_bytes) = (self.ram_share(), self.budgets.vram_bytes - self.pinned.vram_bytes);
        let block = self.blocks.get_mut(&slot).expect("it was described");
        let mut verdict = Verdict::Unplaced;
        if block.loading_bytes() > ram_share || block.vram_bytes > vram_bytes {
            draft.refused += 1;
        } else if has_needs && block.failure.is_some() {
            self.plan.failed.push(slot);
        } else if has_needs {
            draft.room.spend(block.vram_bytes, block.record_bytes)?;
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

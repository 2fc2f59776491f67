//! The RAM tier: reads planned blocks, neighbours in one request, has them decoded, and caches their stored bytes.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use bytes::Bytes;
use crossbeam_channel::Sender;
use vgeo_format::source::Reply;
use web_time::Instant;

use crate::{
    LoadError, Residency,
    block::{Block, Content, Decoded, OpenContainer, Stage},
    decoders::{Job, post},
    plan::Verdict,
    residency::Arrival,
    retry::Retry,
    vram::Victims,
};

/// The most stored bytes on their way. More would fill a fast link no better, and would fetch what the pages arriving
/// meanwhile turn out to hide.
const MAX_LOADING_BYTES: u64 = 4 << 20;
/// A request counts for at least this much of that, which bounds their number.
const LEAST_CHARGE_BYTES: u64 = 4 << 10;
/// Neighbours join a request until it is this long.
const MERGED_BYTES: u64 = 256 << 10;
/// Starting a load wakes a thread, which can take 20 µs. So after the first few an update starts them for this long only.
const STARTING_TIME: Duration = Duration::from_micros(250);
const SURE_STARTS: u64 = 16;
/// A load that no report has wanted for this many is dropped. Sooner would starve a block that flickers into view.
pub(crate) const GRACE_REPORTS: u64 = 32;

fn charge(block: &Block) -> u64 {
    LEAST_CHARGE_BYTES.max(block.extent.length.into())
}

/// One block's way from stored bytes to an [`Arrival`]. Dropped on the way, as by a source that never answers, it
/// arrives as a failure.
struct Errand {
    slot: u32,
    serial: u64,
    container: Arc<OpenContainer>,
    content: Content,
    arrivals: Sender<Arrival>,
    outcome: Option<Result<(Bytes, Decoded), LoadError>>,
}

impl Errand {
    fn decode(mut self, stored: Bytes, jobs: &Sender<Job>) {
        let job = move |decoder: &mut _| {
            let decoded = self.content.decode(&self.container.head, &stored, decoder);
            let decoded = decoded.map_err(|cause| LoadError::format(&*self.container.source(), cause));
            self.finish(decoded.map(|decoded| (stored, decoded)));
        };
        post(jobs, Box::new(job));
    }

    fn finish(&mut self, outcome: Result<(Bytes, Decoded), LoadError>) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Errand {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or_else(|| {
            let name = self.container.source().name().to_owned();
            Err(vgeo_format::source::SourceError { name, cause: "the read was never answered".into() }.into())
        });
        post(&self.arrivals, Arrival::Block { slot: self.slot, serial: self.serial, outcome });
    }
}

impl Residency {
    /// Starts loading planned blocks, in order, while there is room, and then those whose time for another try has come.
    pub(crate) fn start_loads(&mut self, now: Instant, victims: &mut Victims) {
        let (first_serial, deadline) = (self.load_serial, Instant::now() + STARTING_TIME);
        let is_busy = |this: &Self| {
            this.loading_bytes >= MAX_LOADING_BYTES
                || this.load_serial - first_serial >= SURE_STARTS && Instant::now() > deadline
        };
        while let Some(&slot) = self.plan.missing.get(self.plan.started) {
            if is_busy(self) || self.may_start(slot) && !self.start(slot, victims) {
                // With nothing on its way in or up, only blocks that wait for this one hold the RAM: they give way.
                if self.loading_bytes == 0 && self.changes.uploads.is_empty() {
                    self.abandon_loads();
                }
                return;
            }
            self.plan.started += 1;
        }
        for place in 0..self.plan.failed.len() {
            let slot = self.plan.failed[place];
            let block = &self.blocks[&slot];
            if !is_busy(self) && block.is_absent() && block.failure.is_some_and(|retry| retry.at <= now) {
                self.start(slot, victims);
            }
        }
    }

    /// Says whether there was RAM for it.
    fn start(&mut self, slot: u32, victims: &mut Victims) -> bool {
        let bytes = self.blocks[&slot].loading_bytes();
        if !self.make_ram_room(bytes, victims) {
            return false;
        }
        match self.blocks[&slot].cached.clone() {
            Some(stored) => self.begin(slot).decode(stored, &self.decoders.jobs),
            None => {
                // Room for neighbours too, as far as the cache can give it.
                self.drop_cached_until_free(bytes + (4 * MERGED_BYTES).min(self.budgets.ram_bytes / 8));
                self.read(self.widen(slot));
            }
        }
        true
    }

    fn may_start(&self, slot: u32) -> bool {
        self.blocks.get(&slot).is_some_and(|block| {
            block.is_absent()
                && block.failure.is_none()
                && matches!(block.verdict_in(self.plan.serial), Some(Verdict::Placed(_)))
        })
    }

    /// `slot` and those of its neighbours in the file that are to be read anyway.
    fn widen(&self, slot: u32) -> RangeInclusive<u32> {
        let block = &self.blocks[&slot];
        let (mut run, mut bytes) = ([slot; 2], block.extent.range());
        let mut ram_room = self.budgets.ram_bytes - self.stats.ram_bytes - block.loading_bytes();
        for (end, step) in [(1, 1), (0, -1)] {
            while bytes.end - bytes.start < MERGED_BYTES && self.may_start(run[end].wrapping_add_signed(step)) {
                let next = &self.blocks[&run[end].wrapping_add_signed(step)];
                let range = next.extent.range();
                let adjoins = Arc::ptr_eq(&next.container, &block.container)
                    && (range.start == bytes.end || range.end == bytes.start);
                if !adjoins || next.cached.is_some() || next.loading_bytes() > ram_room {
                    break;
                }
                ram_room -= next.loading_bytes();
                run[end] = run[end].wrapping_add_signed(step);
                bytes = bytes.start.min(range.start)..bytes.end.max(range.end);
            }
        }
        run[0]..=run[1]
    }

    fn read(&mut self, run: RangeInclusive<u32>) {
        let (first, last) = (&self.blocks[run.start()], &self.blocks[run.end()]);
        let (source, range) = (first.container.source(), first.extent.offset..last.extent.range().end);
        let parts: Vec<_> =
            run.clone().map(|slot| (self.blocks[&slot].extent.length as usize, self.begin(slot))).collect();
        let (jobs, arrivals) = (self.decoders.jobs.clone(), self.arrivals.0.clone());
        let (reply, ticket) = Reply::new(move |answer| {
            let mut rest = answer.as_ref().map(|fetched| &fetched.bytes[..]);
            post(&arrivals, Arrival::Read { bytes: rest.map_or(0, <[u8]>::len) });
            for (length, mut errand) in parts {
                match &mut rest {
                    // A copy, so that one cached block does not keep its neighbours' bytes alive.
                    Ok(rest) => errand.decode(Bytes::copy_from_slice(rest.split_off(..length).unwrap_or(rest)), &jobs),
                    Err(error) => errand.finish(Err((*error).clone().into())),
                }
            }
        });
        let shared = Arc::new(ticket);
        for slot in run {
            if let Some(Block { stage: Stage::Loading { ticket, .. }, .. }) =
                self.blocks.get_mut(&slot).map(Box::as_mut)
            {
                *ticket = Some(shared.clone());
            }
        }
        self.stats.requests += 1;
        source.read(range, reply);
    }

    fn begin(&mut self, slot: u32) -> Errand {
        self.load_serial += 1;
        let serial = self.load_serial;
        let block = self.blocks.get_mut(&slot).expect("a planned block is described");
        self.cache_order.remove(&std::mem::replace(&mut block.serial, serial));
        block.account(&mut self.stats.ram_bytes, |block| {
            block.stage = Stage::Loading { source: block.container.source(), ticket: None };
            block.cached = None;
        });
        self.loading_bytes += charge(block);
        self.loading.insert(slot);
        let (container, content) = (block.container.clone(), block.content.clone());
        Errand { slot, serial, container, content, arrivals: self.arrivals.0.clone(), outcome: None }
    }

    pub(crate) fn block_arrived(&mut self, slot: u32, serial: u64, outcome: Result<(Bytes, Decoded), LoadError>) {
        let Some(block) = self.blocks.get_mut(&slot).filter(|block| block.serial == serial) else { return };
        let Stage::Loading { source, .. } = &block.stage else { return };
        // Blocks that fail together must not turn back to the source that failed them.
        let tries_next = outcome.is_err() && Arc::ptr_eq(source, &block.container.source());
        self.loading_bytes -= charge(block);
        // Blocks that need this one become placeable, or cease to be.
        self.plan.is_stale |= block.failure.is_some() != outcome.is_err();
        if outcome.is_err() {
            self.loading.remove(&slot);
        }
        let first_slot = block.container.first_slot;
        block.account(&mut self.stats.ram_bytes, |block| match outcome {
            Ok((stored, decoded)) => {
                (block.stage, block.cached, block.failure) = (Stage::Decoded(decoded), Some(stored), None)
            }
            Err(error) => {
                (block.stage, block.failure) = (Stage::Absent, Some(Retry::after(block.failure)));
                self.last_page_error = Some(error);
            }
        });
        if tries_next {
            self.try_next_source(first_slot);
        }
    }

    /// Gives up all loads, finished or not.
    pub(crate) fn abandon_loads(&mut self) {
        for slot in std::mem::take(&mut self.loading) {
            self.abandon(slot);
        }
        self.plan.discard();
    }

    /// Takes a block that is not resident out of the RAM tier.
    pub(crate) fn abandon(&mut self, slot: u32) {
        let Some(block) = self.blocks.get_mut(&slot) else { return };
        if matches!(block.stage, Stage::Loading { .. }) {
            self.loading_bytes -= charge(block);
        }
        block.account(&mut self.stats.ram_bytes, |block| (block.stage, block.cached) = (Stage::Absent, None));
        self.cache_order.remove(&block.serial);
        self.loading.remove(&slot);
    }

    /// Drops the oldest cached bytes until `bytes` of the budget are free, and says whether they are.
    fn drop_cached_until_free(&mut self, bytes: u64) -> bool {
        while self.stats.ram_bytes + bytes > self.budgets.ram_bytes {
            let Some((_, slot)) = self.cache_order.pop_first() else { return false };
            let block = self.blocks.get_mut(&slot).expect("a cached block is described");
            block.account(&mut self.stats.ram_bytes, |block| block.cached = None);
        }
        true
    }

    /// Frees `bytes` of the RAM budget: from the cache, and then from pieces' records, which go with their pages.
    pub(crate) fn make_ram_room(&mut self, bytes: u64, victims: &mut Victims) -> bool {
        while !self.drop_cached_until_free(bytes) {
            let records_room =
                self.budgets.ram_bytes.saturating_sub(self.pinned.ram_bytes + bytes).min(self.ram_share());
            if self.resident_record_bytes <= records_room || !self.evict_one(victims) {
                return false;
            }
        }
        true
    }
}

//! The pool: where each resident block lies in VRAM, and which to evict next.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range, sync::Arc};

use rustc_hash::FxHashMap;

use super::{
    block::{Block, Content},
    free_list::FreeList,
};
use crate::{Changes, Move, POOL_PADDING_BYTES, Rebuild, Upload};

/// The address of the first block; 0 means absent.
const FIRST_ADDRESS: u32 = 4;

/// A block in the pool, other than a root. Every report and plan goes through thousands of these, so they are small, and
/// kept apart from the blocks' descriptions.
pub(super) struct Resident {
    words: Range<u32>,
    pub dependencies: Arc<[u32]>,
    pub record_bytes: u64,
    is_page: bool,
    /// How many resident blocks depend on this one. It cannot be evicted while any do.
    dependants: u32,
    pub priority: f32,
    /// The last report that named it, and the last plan that kept it.
    pub wanted_in: u64,
    pub planned_in: u64,
}

impl Resident {
    pub fn vram_bytes(&self) -> u64 {
        4 * self.words.len() as u64
    }
}

/// When a block was last wanted, its priority's bits, and its id. The least is evicted first.
type EvictionKey = Reverse<(u64, u32, u32)>;

/// The order of eviction: the longest unwanted first, and then the least important. It is sorted when first used.
#[derive(Default)]
pub(super) struct EvictionQueue {
    /// The blocks that this plan keeps are not evicted.
    spared_plan: Option<u64>,
    heap: Option<BinaryHeap<EvictionKey>>,
}

impl EvictionQueue {
    pub fn sparing(plan: u64) -> Self {
        Self { spared_plan: Some(plan), heap: None }
    }

    pub fn sparing_none() -> Self {
        Self::default()
    }
}

#[derive(Default)]
pub(super) struct Pool {
    free: FreeList,
    /// Roots are never evicted.
    roots: FxHashMap<u32, Range<u32>>,
    pub residents: FxHashMap<u32, Resident>,
    /// Roots included.
    used_bytes: u64,
    /// The RAM that the resident pieces' records take.
    record_bytes: u64,
    /// Roots not included.
    pages: u32,
    evictions: u64,
}

impl Pool {
    pub fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    pub fn record_bytes(&self) -> u64 {
        self.record_bytes
    }

    pub fn pages(&self) -> u32 {
        self.pages
    }

    pub fn evictions(&self) -> u64 {
        self.evictions
    }

    pub fn contains(&self, id: u32) -> bool {
        self.residents.contains_key(&id)
    }

    /// Finds a gap for a block. Give it to [`Self::insert`] or [`Self::insert_root`].
    pub fn allocate(&mut self, bytes: u64) -> Option<Range<u32>> {
        self.free.allocate((bytes / 4) as u32)
    }

    pub fn insert_root(&mut self, changes: &mut Changes, id: u32, place: Range<u32>, words: Vec<u32>) {
        self.upload(changes, id, place.start, words);
        self.roots.insert(id, place);
    }

    /// Its dependencies must be resident.
    pub fn insert(&mut self, changes: &mut Changes, id: u32, block: &Block, place: Range<u32>, words: Vec<u32>) {
        for dependency in block.dependencies.iter() {
            self.residents.get_mut(dependency).expect("a dependency is resident").dependants += 1;
        }
        self.upload(changes, id, place.start, words);
        let resident = Resident {
            words: place,
            dependencies: block.dependencies.clone(),
            record_bytes: block.record_bytes,
            is_page: matches!(block.content, Content::Page(_)),
            dependants: 0,
            priority: 1.0,
            wanted_in: block.wanted_in,
            planned_in: block.planned_in,
        };
        self.record_bytes += resident.record_bytes;
        self.pages += u32::from(resident.is_page);
        self.residents.insert(id, resident);
    }

    fn upload(&mut self, changes: &mut Changes, id: u32, address: u32, words: Vec<u32>) {
        self.used_bytes += 4 * words.len() as u64;
        changes.table.insert(id, address);
        changes.uploads.push(Upload { address, words });
    }

    pub fn remove_root(&mut self, changes: &mut Changes, id: u32) {
        let place = self.roots.remove(&id).expect("an open container has its root in the pool");
        self.release(changes, id, place);
    }

    /// Removes a block, if it is resident. No resident block may depend on it.
    pub fn remove(&mut self, changes: &mut Changes, id: u32) -> Option<Resident> {
        let resident = self.residents.remove(&id)?;
        debug_assert_eq!(resident.dependants, 0);
        self.record_bytes -= resident.record_bytes;
        self.pages -= u32::from(resident.is_page);
        for dependency in resident.dependencies.iter() {
            self.residents.get_mut(dependency).expect("a dependency outlives its dependants").dependants -= 1;
        }
        self.release(changes, id, resident.words.clone());
        Some(resident)
    }

    fn release(&mut self, changes: &mut Changes, id: u32, place: Range<u32>) {
        self.used_bytes -= 4 * place.len() as u64;
        changes.table.insert(id, 0);
        self.free.free(place);
    }

    /// Evicts the next block of `queue`, and gives its id.
    pub fn evict(&mut self, changes: &mut Changes, queue: &mut EvictionQueue) -> Option<u32> {
        let spared_plan = queue.spared_plan;
        let key = |id: u32, resident: &Resident| {
            let may_go = resident.dependants == 0 && spared_plan != Some(resident.planned_in);
            may_go.then_some(Reverse((resident.wanted_in, resident.priority.to_bits(), id)))
        };
        let sort = || self.residents.iter().filter_map(|(&id, resident)| key(id, resident)).collect();
        let heap = queue.heap.get_or_insert_with(sort);
        // The queue may be older than the pool's last changes, so each block is checked again.
        let may_go = |id: &u32| self.residents.get(id).and_then(|resident| key(*id, resident)).is_some();
        let id = std::iter::from_fn(|| heap.pop()).map(|Reverse((.., id))| id).find(may_go)?;
        let evicted = self.remove(changes, id)?;
        self.evictions += 1;
        heap.extend(evicted.dependencies.iter().filter_map(|id| key(*id, &self.residents[id])));
        Some(id)
    }

    /// Packs all blocks, which must fit, into a new pool of `bytes`.
    pub fn rebuild(&mut self, changes: &mut Changes, bytes: u64) {
        let roots = self.roots.iter_mut().map(|(id, place)| (*id, place));
        let residents = self.residents.iter_mut().map(|(id, resident)| (*id, &mut resident.words));
        let mut kept: Vec<_> = roots.chain(residents).collect();
        kept.sort_unstable_by_key(|(_, place)| place.start);
        self.free = FreeList::default();
        self.free.free(FIRST_ADDRESS..FIRST_ADDRESS + (bytes / 4) as u32);
        let mut moves: Vec<Move> = Vec::new();
        for (id, old) in kept {
            let new = self.free.allocate(old.len() as u32).expect("what is kept is within the budget");
            match moves.last_mut() {
                Some(last) if last.from + last.words == old.start => last.words += old.len() as u32,
                _ => moves.push(Move { from: old.start, to: new.start, words: old.len() as u32 }),
            }
            changes.table.insert(id, new.start);
            *old = new;
        }
        changes.rebuild = Some(Rebuild { pool_bytes: bytes / 4 * 4 + POOL_PADDING_BYTES, moves });
    }

    pub fn check_accounting(&self) {
        let roots: u64 = self.roots.values().map(|place| 4 * place.len() as u64).sum();
        assert_eq!(self.used_bytes, roots + self.residents.values().map(Resident::vram_bytes).sum::<u64>());
        assert_eq!(self.record_bytes, self.residents.values().map(|resident| resident.record_bytes).sum::<u64>());
        assert_eq!(self.pages as usize, self.residents.values().filter(|resident| resident.is_page).count());
    }
}

//! The RAM budget's ledger, and the cache of stored bytes that fills whatever is not reserved.

use std::collections::BTreeMap;

use bytes::Bytes;
use rustc_hash::FxHashMap;

/// Counts reserved bytes, and caches stored blocks by block id. The oldest leaves the cache first.
#[derive(Default)]
pub(crate) struct Ram {
    budget: u64,
    reserved_bytes: u64,
    cached_bytes: u64,
    /// Each block's bytes, with its key in `by_age`.
    cached: FxHashMap<u32, (u64, Bytes)>,
    by_age: BTreeMap<u64, u32>,
    insertions: u64,
}

impl Ram {
    pub fn set_budget(&mut self, budget: u64) {
        self.budget = budget;
        self.trim();
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.reserved_bytes
    }

    pub fn used_bytes(&self) -> u64 {
        self.reserved_bytes + self.cached_bytes
    }

    /// Reserves bytes, at the cache's cost if need be. Each caller keeps its reservations within its share of the budget.
    pub fn reserve(&mut self, bytes: u64) {
        self.reserved_bytes += bytes;
        self.trim();
    }

    pub fn release(&mut self, bytes: u64) {
        self.reserved_bytes -= bytes;
    }

    pub fn is_cached(&self, block: u32) -> bool {
        self.cached.contains_key(&block)
    }

    pub fn cache(&mut self, block: u32, stored: Bytes) {
        self.take_cached(block);
        self.insertions += 1;
        self.cached_bytes += stored.len() as u64;
        self.cached.insert(block, (self.insertions, stored));
        self.by_age.insert(self.insertions, block);
        self.trim();
    }

    /// Removes a block from the cache, and gives its bytes.
    pub fn take_cached(&mut self, block: u32) -> Option<Bytes> {
        let (age, stored) = self.cached.remove(&block)?;
        self.by_age.remove(&age);
        self.cached_bytes -= stored.len() as u64;
        Some(stored)
    }

    fn trim(&mut self) {
        while self.used_bytes() > self.budget
            && let Some((_, &oldest)) = self.by_age.first_key_value()
        {
            self.take_cached(oldest);
        }
    }

    pub fn check_accounting(&self) {
        assert_eq!(self.cached_bytes, self.cached.values().map(|(_, stored)| stored.len() as u64).sum::<u64>());
        assert_eq!(self.cached.len(), self.by_age.len());
        assert!(self.used_bytes() <= self.budget, "{} bytes of RAM are used, of {}", self.used_bytes(), self.budget);
    }
}

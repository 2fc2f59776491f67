//! A lock-free union-find. A set's root is always its smallest member, whatever the order of the joins.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Default)]
pub(crate) struct UnionFind {
    /// Each member's parent. It is never greater than the member, so even a stale store cannot form a cycle.
    pub parents: Vec<AtomicU32>,
}

impl UnionFind {
    /// Resets to `count` singleton sets.
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend((0..count as u32).map(AtomicU32::new));
    }

    pub fn root(&self, mut member: u32) -> u32 {
        loop {
            let parent = self.parents[member as usize].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent;
            }
            self.parents[member as usize].store(grandparent, Relaxed);
            member = grandparent;
        }
    }

    pub fn join(&self, mut a: u32, mut b: u32) {
        loop {
            (a, b) = (self.root(a), self.root(b));
            let (low, high) = (a.min(b), a.max(b));
            if low == high || self.parents[high as usize].compare_exchange(high, low, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }

    pub fn join_triangle(&self, [a, b, c]: [u32; 3]) {
        self.join(a, b);
        self.join(a, c);
    }
}

//! The two budgets.

use bytesize::ByteSize;

/// The bytes that may be held, over all containers and textures.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct Budgets {
    /// Heads, hierarchy, blocks that are loading, and a cache of stored ones.
    pub ram_bytes: u64,
    /// Decoded pages and hierarchy in the pool, and tiles in the atlas.
    pub vram_bytes: u64,
}

/// A place where pages are held.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Tier {
    /// Main memory.
    Ram,
    /// The GPU's memory.
    Vram,
}

/// A budget cannot hold even the roots, which are never evicted.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[error(
    "the {} budget of {} is too small: the roots alone need {} ({needed} bytes)",
    match tier { Tier::Ram => "RAM", Tier::Vram => "VRAM" }, ByteSize(*budget), ByteSize(*needed)
)]
pub struct BudgetError {
    /// Which budget.
    pub tier: Tier,
    /// Its size in bytes.
    pub budget: u64,
    /// The least that would do.
    pub needed: u64,
}

impl Budgets {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self { ram_bytes: self.ram_bytes + other.ram_bytes, vram_bytes: self.vram_bytes + other.vram_bytes }
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        Self { ram_bytes: self.ram_bytes - other.ram_bytes, vram_bytes: self.vram_bytes - other.vram_bytes }
    }

    /// Whether these budgets hold `roots`.
    pub(crate) fn hold(self, roots: Budgets) -> Result<(), BudgetError> {
        let check =
            |tier, budget, needed| if needed <= budget { Ok(()) } else { Err(BudgetError { tier, budget, needed }) };
        check(Tier::Vram, self.vram_bytes, roots.vram_bytes)?;
        check(Tier::Ram, self.ram_bytes, roots.ram_bytes)
    }
}

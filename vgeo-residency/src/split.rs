//! Splits the two budgets between geometry and textures.
//!
//! Each is entitled to half of the VRAM that the roots leave, and may borrow what the other does not want. A new split takes
//! a new pool, so it moves in sixteenths of the budget, and only when one side is short.

use crate::Budgets;

const PARTS: u64 = 16;
/// After a move, the plans get this many updates to show its effect.
const UPDATES_BETWEEN_MOVES: u32 = 8;

/// What both sides want of the VRAM, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// What the roots take, of both budgets.
    pub roots: Budgets,
    /// Roots included. `None` if its plan refuses blocks, since it cannot tell how much lies behind those.
    pub geometry_bytes: Option<u64>,
    pub texture_bytes: u64,
}

#[derive(Default)]
pub(crate) struct Split {
    /// The textures' parts of the VRAM budget; `None` in a scene without textures.
    texture_parts: Option<u64>,
    updates_to_wait: u32,
    /// Whether a move is due once the wait is over.
    pub is_moving: bool,
}

impl Split {
    /// The textures' share of `budgets`, given the demand of a scene that has textures. Geometry has the rest.
    pub fn texture_share(&mut self, budgets: Budgets, demand: Option<Demand>) -> Budgets {
        let Some(demand) = demand else {
            *self = Self::default();
            return Budgets::default();
        };
        let part_bytes = (budgets.vram_bytes / PARTS).max(1);
        let parts_for = |bytes: u64| bytes.div_ceil(part_bytes).min(PARTS);
        let beside_roots = (budgets.vram_bytes - demand.roots.vram_bytes) / part_bytes;
        let entitled = beside_roots.min(PARTS).div_ceil(2);
        let parts = self.texture_parts.unwrap_or(entitled).min(beside_roots);

        // The margins keep a side that has just enough from lending what it would soon take back.
        let textures_want = parts_for(demand.texture_bytes + demand.texture_bytes / 4);
        let target = match demand.geometry_bytes {
            None => textures_want.min(entitled),
            Some(bytes) => parts.max(textures_want.min(entitled.max(PARTS - parts_for(bytes + bytes / 2).max(1)))),
        };
        let target = target.min(beside_roots);
        self.updates_to_wait = self.updates_to_wait.saturating_sub(1);
        self.is_moving = target != parts;
        self.texture_parts = Some(if self.is_moving && self.updates_to_wait == 0 {
            self.updates_to_wait = UPDATES_BETWEEN_MOVES;
            target
        } else {
            parts
        });

        // Textures hold RAM only for their heads and their loads. The cache is common to both sides.
        let ram_part_bytes = (budgets.ram_bytes / PARTS).max(1);
        let ram_parts = (budgets.ram_bytes - demand.roots.ram_bytes) / ram_part_bytes;
        Budgets { ram_bytes: ram_parts * ram_part_bytes / 4, vram_bytes: self.texture_parts.unwrap_or(0) * part_bytes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    /// The textures' MiB of 160, once the split has stopped moving. Geometry that wants more than its share is refused.
    fn settle(split: &mut Split, geometry_mib: u64, texture_mib: u64) -> u64 {
        let (budgets, mut share) = (Budgets { ram_bytes: 64 * MIB, vram_bytes: 160 * MIB }, 0);
        for _ in 0..100 {
            let geometry_bytes = Some(geometry_mib * MIB).filter(|bytes| bytes + share <= budgets.vram_bytes);
            let demand = Demand { roots: Budgets::default(), geometry_bytes, texture_bytes: texture_mib * MIB };
            share = split.texture_share(budgets, Some(demand)).vram_bytes;
        }
        assert!(!split.is_moving);
        share / MIB
    }

    #[test]
    fn each_side_borrows_what_the_other_leaves_and_gives_it_back() {
        let split = &mut Split::default();
        assert_eq!(settle(split, 5, 1000), 150);
        assert_eq!(settle(split, 1000, 1000), 80);
        assert_eq!(settle(split, 1000, 5), 10);
        assert_eq!(settle(split, 1000, 1000), 80);
    }

    #[test]
    fn no_mix_of_demands_keeps_the_split_moving_or_starves_a_side_below_its_half() {
        let (split, mut random) = (&mut Split::default(), fastrand::Rng::with_seed(1));
        for _ in 0..1000 {
            let (geometry, textures) = (random.u64(..200), random.u64(..200));
            let share = settle(split, geometry, textures);
            assert!(share >= textures.min(80) && 160 - share >= geometry.min(80), "{geometry} {textures} {share}");
        }
    }
}

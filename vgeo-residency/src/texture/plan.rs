//! Chooses which tiles should be resident: the wanted ones and all above them, by falling priority, until the atlas is full.
//!
//! A tile's priority is the size in pixels of its parent's texels, which would be drawn without it. So stopping at a budget
//! is the same as a mip bias: every texture blurs evenly.

use rustc_hash::FxHashMap;

use super::{atlas::Atlas, registry::Registry, tiles::Tiles};
use crate::{Want, changes::RESIDENT_PRIORITY_BONUS};

#[derive(Default)]
pub(super) struct Plan {
    /// Each wanted tile's priority.
    wants: FxHashMap<u32, f32>,
    /// Whether something has happened that calls for a new plan.
    pub is_stale: bool,
    pub serial: u64,
    /// The priorities of the tiles that it keeps or loads.
    pub chosen: FxHashMap<u32, f32>,
    /// Those that were absent, the most important first.
    pub missing: Vec<u32>,
    /// Wanted tiles that failed to load, or whose texture's head did. They get no room.
    pub failed: Vec<u32>,
    /// How many wanted tiles a budget has no room for.
    pub refused: u32,
}

impl Plan {
    /// Takes a frame's wants; see [`Residency::report`](crate::Residency::report).
    pub fn report(&mut self, atlas: &Atlas, tiles: &Tiles, wants: &[Want], still: bool) {
        // TAA's jitter makes each frame of a still view want slightly different tiles. Where the atlas is full, wants
        // add up instead of replacing each other, so that those tiles cannot take turns for ever.
        let adds_up = still && (self.refused > 0 || atlas.evictions > 0);
        if !adds_up {
            // A tile that only one jitter wants takes longer than a frame to load, so it stays wanted until it is there.
            self.wants.retain(|id, _| still && self.chosen.contains_key(id) && !atlas.tiles.contains_key(id));
            // A finished plan can stand while nothing new is wanted, unless it holds on to far more than is wanted now.
            let is_finished = self.refused == 0 && self.missing.is_empty() && self.failed.is_empty();
            self.is_stale |= !still && (!is_finished || self.chosen.len() > 4 * wants.len());
        }
        for want in wants {
            let previous = self.wants.get(&want.block).copied();
            self.wants.insert(want.block, previous.map_or(want.priority, |previous| previous.max(want.priority)));
            let is_absent = !atlas.tiles.contains_key(&want.block) && !tiles.left_out.contains(&want.block);
            self.is_stale |= is_absent && previous.is_none() && !self.chosen.contains_key(&want.block);
        }
    }

    /// How many cells it would take to refuse nothing.
    pub fn wanted_cells(&self) -> u32 {
        (self.chosen.len() as u32 + self.refused).max(self.wants.len() as u32)
    }

    /// Plans for an atlas of `cells`.
    pub fn make(&mut self, registry: &mut Registry, atlas: &mut Atlas, tiles: &Tiles, cells: u32) {
        (self.serial, self.is_stale) = (self.serial + 1, false);
        self.choose_wanted_and_ancestors(registry, atlas);

        self.failed.clear();
        self.chosen.retain(|id, _| {
            if atlas.tiles.contains_key(id) {
                return true;
            }
            let Some(texture) = registry.owner(*id).filter(|_| !tiles.left_out.contains(id)) else { return false };
            let has_failed = texture.backoff.is_some() || tiles.failures.contains_key(id);
            self.failed.extend(has_failed.then_some(*id));
            !has_failed
        });
        self.failed.sort_unstable();

        self.refused = 0;
        if self.chosen.len() > cells as usize {
            let is_held = |id: u32| atlas.tiles.contains_key(&id) || tiles.is_under_way(id);
            let bonus = |id: u32| if is_held(id) { RESIDENT_PRIORITY_BONUS } else { 1.0 };
            let mut ranked: Vec<_> = self.chosen.iter().map(|(&id, priority)| rank(id, priority * bonus(id))).collect();
            ranked.select_nth_unstable(cells as usize);
            for (_, id) in &ranked[cells as usize..] {
                self.chosen.remove(id);
                self.refused += 1;
            }
        }

        let mut missing = Vec::new();
        for (&id, &priority) in &self.chosen {
            match atlas.tiles.get_mut(&id) {
                Some(tile) => (tile.planned_in, tile.priority) = (self.serial, priority),
                None => {
                    missing.push(rank(id, priority));
                    registry.owner_mut(id).expect("it was found above").needed_in = self.serial;
                }
            }
        }
        missing.sort_unstable();
        self.missing = missing.into_iter().map(|(_, id)| id).collect();
    }

    /// A parent has twice its child's priority, so it is always loaded before the child and evicted after it.
    fn choose_wanted_and_ancestors(&mut self, registry: &Registry, atlas: &Atlas) {
        self.chosen.clear();
        for (&id, &priority) in &self.wants {
            let mut next = Some((id, priority));
            while let Some((id, priority)) = next {
                let known = self.chosen.entry(id).or_insert(0.0);
                if *known >= priority {
                    break;
                }
                *known = priority;
                let parent = atlas.tiles.get(&id).map_or_else(|| registry.parent(id), |tile| tile.parent);
                next = parent.map(|parent| (parent, 2.0 * priority));
            }
        }
    }

    /// Drops the tiles of a texture that was closed, whose ids may be given to something else.
    pub fn forget(&mut self, ids: &std::ops::Range<u32>) {
        self.wants.retain(|id, _| !ids.contains(id));
        self.is_stale = true;
    }
}

/// A key that sorts by falling priority. Priorities are positive, so their bits sort as they do.
fn rank(id: u32, priority: f32) -> (u32, u32) {
    (!priority.to_bits(), id)
}

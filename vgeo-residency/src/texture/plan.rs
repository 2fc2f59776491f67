//! Chooses which tiles should be resident: the wanted ones and their fallbacks, by falling priority, until the atlas is full.
//!
//! A tile's priority is the size in pixels of its parent's texels, which would be drawn without it. So stopping at a budget
//! is the same as a mip bias: every texture blurs evenly.

use rustc_hash::FxHashMap;

use super::{
    atlas::Atlas,
    registry::Registry,
    selection::{Node, Selection},
    tiles::Tiles,
};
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
            // Where wants add up, a resident tile that the plan does not keep could be evicted and never count as new again.
            let needs_plan = is_absent || adds_up;
            self.is_stale |= needs_plan && previous.is_none() && !self.chosen.contains_key(&want.block);
        }
    }

    /// How many cells it would take to refuse nothing.
    pub fn wanted_cells(&self) -> u32 {
        (self.chosen.len() as u32 + self.refused).max(self.wants.len() as u32)
    }

    /// Plans for an atlas of `cells`.
    pub fn make(&mut self, registry: &mut Registry, atlas: &mut Atlas, tiles: &Tiles, cells: u32) {
        (self.serial, self.is_stale) = (self.serial + 1, false);
        let nodes = self.ranked_nodes(registry, atlas, tiles);
        let mut selection = Selection::of_first(&nodes, nodes.len());
        self.refused = (selection.selected.len() as u32).saturating_sub(cells);
        if self.refused > 0 {
            selection = Selection::within(&nodes, cells as usize);
        }
        let unavailable = selection.unavailable.iter().map(|&index| nodes[index].id);
        self.failed = unavailable.filter(|id| !tiles.left_out.contains(id)).collect();
        self.failed.sort_unstable();

        // A resident ancestor may be on the screen until its descendants arrive. Unless it is selected it can be evicted, but
        // only after the tiles of older plans.
        for node in &nodes {
            if let Some(tile) = atlas.tiles.get_mut(&node.id) {
                (tile.planned_in, tile.priority) = (self.serial - 1, node.priority);
            }
        }
        self.chosen.clear();
        self.missing.clear();
        for &Node { id, priority, .. } in selection.selected.iter().rev().map(|&index| &nodes[index]) {
            self.chosen.insert(id, priority);
            match atlas.tiles.get_mut(&id) {
                Some(tile) => tile.planned_in = self.serial,
                None => {
                    self.missing.push(id);
                    registry.owner_mut(id).expect("an available tile's texture is open").needed_in = self.serial;
                }
            }
        }
    }

    /// The wanted tiles and all their ancestors, the most important first. A parent has twice its child's priority, so it
    /// comes before the child.
    fn ranked_nodes(&self, registry: &Registry, atlas: &Atlas, tiles: &Tiles) -> Vec<Node> {
        let parent_of = |id: u32| atlas.tiles.get(&id).map_or_else(|| registry.parent(id), |tile| tile.parent);
        let mut priorities = FxHashMap::default();
        for (&id, &priority) in &self.wants {
            let mut next = Some((id, priority));
            while let Some((id, priority)) = next {
                let known = priorities.entry(id).or_insert(0.0);
                if *known >= priority {
                    break;
                }
                *known = priority;
                next = parent_of(id).map(|parent| (parent, 2.0 * priority));
            }
        }

        let is_held = |id: u32| atlas.tiles.contains_key(&id) || tiles.is_under_way(id);
        let bonus = |id: u32| if is_held(id) { RESIDENT_PRIORITY_BONUS } else { 1.0 };
        let mut ranked: Vec<_> = priorities.iter().map(|(&id, priority)| rank(id, priority * bonus(id))).collect();
        ranked.sort_unstable();
        let indices: FxHashMap<u32, usize> = ranked.iter().zip(0..).map(|(&(_, id), index)| (id, index)).collect();

        let can_load = |id: u32| {
            let is_sound = registry.owner(id).is_some_and(|texture| texture.backoff.is_none());
            is_sound && !tiles.left_out.contains(&id) && !tiles.failures.contains_key(&id)
        };
        let node = |(_, id): (u32, u32)| Node {
            id,
            priority: priorities[&id],
            parent: parent_of(id).map(|parent| indices[&parent]),
            is_wanted: self.wants.contains_key(&id),
            is_available: atlas.tiles.contains_key(&id) || can_load(id),
        };
        ranked.into_iter().map(node).collect()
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

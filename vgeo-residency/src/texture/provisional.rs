//! Holds back the tiles that only clamped clusters want, while finer geometry is on its way.
//!
//! Simplifying an atlas of small UV islands stretches a few of them over the rest. Drawn too coarse, such a surface magnifies its
//! texture, and asks for many fine tiles that the right level of detail will not use.

use super::{atlas::Atlas, registry::Registry};
use crate::Want;

/// A tile that is held back is replaced by its ancestor this many levels up.
const COARSER_LEVELS: u32 = 4;
/// Feedback is a few frames late, so geometry counts as final only after this many reports in which none was loading.
const QUIET_REPORTS: u32 = 8;

#[derive(Default)]
pub(super) struct ProvisionalWants {
    quiet_reports: u32,
    /// Whether the last report had a tile that was held back.
    pub is_holding_back: bool,
}

impl ProvisionalWants {
    /// A frame's wants with none provisional: each has its own priority, or is replaced by an ancestor.
    pub fn resolve(&mut self, registry: &Registry, atlas: &Atlas, wants: &[Want], is_refining: bool) -> Vec<Want> {
        self.quiet_reports = if is_refining { 0 } else { (self.quiet_reports + 1).min(QUIET_REPORTS) };
        self.is_holding_back = false;
        let mut resolved = wants.to_vec();
        for want in resolved.iter_mut().filter(|want| want.priority < 1.0) {
            want.priority /= Want::PROVISIONAL_SCALE;
            if self.quiet_reports == QUIET_REPORTS || atlas.tiles.contains_key(&want.block) {
                continue;
            }
            self.is_holding_back = true;
            for _ in 0..COARSER_LEVELS {
                let Some(parent) = registry.parent(want.block) else { break };
                *want = Want { block: parent, priority: 2.0 * want.priority };
            }
        }
        resolved
    }
}

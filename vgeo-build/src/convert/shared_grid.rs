//! One grid for the parts of a model that stay separate containers.

use super::{
    job::load_memory,
    schedule::{Budget, JobError},
};
use crate::{
    default_precision,
    plan::{Bounds, Model, Part},
};

/// The bounds and precision that fix one origin and grid for all parts of a model, so that a shared vertex decodes to
/// the same position in each.
#[derive(Clone, Copy)]
pub(super) struct SharedGrid {
    pub bounds: Bounds,
    precision: f64,
}

impl SharedGrid {
    /// The grid that `part` would get on its own. `None` for a degenerate part, which would force the finest possible
    /// grid on the others.
    fn of(part: &Part) -> Result<Option<Self>, JobError> {
        let mut loaded = part.load()?;
        if loaded.is_degenerate() {
            return Ok(None);
        }
        let bounds = loaded.bounds();
        loaded.recentre(bounds.origin());
        Ok(Some(Self { bounds, precision: default_precision(&loaded.mesh) }))
    }

    fn union(self, other: Self) -> Self {
        Self { bounds: self.bounds.union(other.bounds), precision: self.precision.min(other.precision) }
    }

    /// The finest of the parts' precisions, limited so that the grid still reaches the farthest part.
    pub fn precision(self) -> f64 {
        let origin = self.bounds.origin();
        let reach = (self.bounds.min - origin).abs().max((self.bounds.max - origin).abs()).max_element();
        self.precision.max(reach / f64::from(1 << 26))
    }
}

/// Chooses a shared grid for each of the `wanted` models that has several parts. This loads all the
/// model's parts and drops them again: loading is cheap compared with building, and they may not fit in memory
/// together. A part that fails here fails again when it is built, and is reported then.
pub(super) fn choose_shared_grids(
    models: &[Model],
    wanted: impl Iterator<Item = usize>,
    budget: Budget,
) -> Vec<Option<SharedGrid>> {
    let mut wanted: Vec<usize> = wanted.filter(|&at| models[at].parts.len() > 1).collect();
    wanted.dedup();
    let parts: Vec<_> = wanted.iter().flat_map(|&at| models[at].parts.iter().map(move |part| (at, part))).collect();
    let mut grids: Vec<Option<SharedGrid>> = vec![None; models.len()];
    let jobs = parts.iter().map(|(_, part)| load_memory(part.size)).zip(0..);
    for (job, grid) in budget.successes(jobs, |job| SharedGrid::of(parts[job].1)) {
        let all = &mut grids[parts[job].0];
        *all = all.iter().copied().chain(grid).reduce(SharedGrid::union);
    }
    grids
}

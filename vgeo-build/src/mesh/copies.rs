//! Removes surplus copies of triangles. Thousands in one place look like a few, but no edge of them can collapse, so
//! they would take many times the memory and time of a sound mesh.

use rustc_hash::FxHashMap;

use super::grid::sample_indices;
use crate::{Mesh, hash::hash_point};

/// This many copies stay, since each copy of a blended triangle adds to its opacity.
const KEPT_COPIES: u32 = 8;
/// The whole mesh is searched only if a sample has this many copies of one triangle.
const SUSPECT_COPIES: usize = 4;

pub(super) fn remove_surplus_copies(mesh: &mut Mesh) {
    let key = |mesh: &Mesh, triangle: usize| {
        let [a, b, c] = mesh.triangles[triangle]
            .map(|vertex| hash_point(mesh.positions[vertex as usize].map(|at| at.to_bits() as i32)));
        ([a, b, c].min([b, c, a]).min([c, a, b]), mesh.slot_of(triangle))
    };
    let mut sample = Vec::from_iter(sample_indices(mesh.triangles.len()).map(|triangle| key(mesh, triangle)));
    sample.sort_unstable();
    if sample.windows(SUSPECT_COPIES).all(|run| run.first() != run.last()) {
        return;
    }
    let (mut counts, mut kept) = (FxHashMap::default(), 0);
    for triangle in 0..mesh.triangles.len() {
        let count: &mut u32 = counts.entry(key(mesh, triangle)).or_default();
        if *count < KEPT_COPIES {
            *count += 1;
            mesh.triangles[kept] = mesh.triangles[triangle];
            if !mesh.slots.is_empty() {
                mesh.slots[kept] = mesh.slots[triangle];
            }
            kept += 1;
        }
    }
    mesh.triangles.truncate(kept);
    mesh.triangles.shrink_to_fit();
    mesh.slots.truncate(kept);
}

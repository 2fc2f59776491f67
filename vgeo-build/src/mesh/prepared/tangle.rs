//! Detects a mesh with scrambled indices early. Building it would take ten times the memory, and then fail.
//!
//! In such a mesh nearly all points are shared between groups, so nothing can collapse. That is also true of a tube of
//! long slivers, which later levels can regroup. But slivers have neighbours across their edges, and scrambled
//! triangles have none.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::{PreparedMesh, SHARED, UNOWNED};

/// A mesh of up to about this many triangles can become one group, with nothing locked, so it is never refused.
const MAX_SINGLE_GROUP_TRIANGLES: usize = 350_000;
const SAMPLED_TRIANGLES: usize = 1024;

pub(super) fn is_tangled(source: &PreparedMesh) -> bool {
    source.order.len() > MAX_SINGLE_GROUP_TRIANGLES && shares_most_points(source) && has_lone_edges(source)
}

fn shares_most_points(source: &PreparedMesh) -> bool {
    let owners = source.owners.iter().map(|owner| owner.load(Relaxed)).filter(|&owner| owner != UNOWNED);
    let (used, shared) = owners.fold((0, 0), |(used, shared), owner| (used + 1, shared + usize::from(owner == SHARED)));
    shared > used - used / 10
}

/// Whether nine edges in ten belong to just one triangle.
fn has_lone_edges(source: &PreparedMesh) -> bool {
    let edges = |&triangle: &u32| {
        let [a, b, c] = source.mesh.triangles[triangle as usize].map(|vertex| source.points[vertex as usize]);
        [(a, b), (b, c), (c, a)].map(|(from, to)| (from.min(to), from.max(to)))
    };
    let sample = source.order.iter().step_by(source.order.len() / SAMPLED_TRIANGLES).flat_map(edges);
    let mut uses: FxHashMap<_, u32> = sample.map(|edge| (edge, 0)).collect();
    for edge in source.order.iter().flat_map(edges) {
        if let Some(count) = uses.get_mut(&edge) {
            *count += 1;
        }
    }
    uses.values().filter(|&&count| count > 1).count() < uses.len() / 10
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BuildError, Mesh};

    #[test]
    fn scrambled_indices_are_refused_and_slivers_are_not() {
        const AROUND: u32 = 180_000;
        let point = |at: u32| {
            let (sin, cos) = (f64::from(at / 2) / f64::from(AROUND) * std::f64::consts::TAU).sin_cos();
            [sin as f32, cos as f32, (at % 2 * 10) as f32]
        };
        let triangles = (0..2 * AROUND).map(|at| [at, at + 1 + at % 2, at + 2 - at % 2].map(|at| at % (2 * AROUND)));
        let tube =
            Mesh { positions: (0..2 * AROUND).map(point).collect(), triangles: triangles.collect(), ..Mesh::default() };
        let mut random = fastrand::Rng::with_seed(1);
        let triangles = tube.triangles.iter().map(|_| [0; 3].map(|_| random.u32(..AROUND))).collect();
        let scrambled = Mesh { triangles, ..tube.clone() };

        assert!(matches!(crate::build(scrambled, &Default::default()), Err(BuildError::Tangled)));
        assert!(shares_most_points(&PreparedMesh::new(tube, &Default::default(), &Default::default()).unwrap()));
    }
}

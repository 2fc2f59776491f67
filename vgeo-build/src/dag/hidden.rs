//! Leaves out what cannot be seen from outside the mesh, once the whole mesh is small on screen. Until then it stays, for
//! a camera inside and for a section.

use super::components::Components;
use super::patch::Patch;
use super::simplify::MeshFacts;

/// The least error of leaving out a triangle, as a fraction of the mesh's diagonal. At τ = 1, nothing is missing while the
/// mesh is more than 400 pixels across.
const ERROR_PER_DIAGONAL: f32 = 1.0 / 400.0;
/// The error is also at least this fraction of its longest edge, so a room's walls stay long after its furniture.
const ERROR_PER_LENGTH: f32 = 1.0 / 32.0;

/// The patch without the hidden triangles that may go at this `error`, and the error of that. Errors are in grid steps.
/// `None` if it has none.
pub(super) fn without_hidden(
    patch: &Patch,
    components: Option<&Components>,
    mesh: &MeshFacts,
    error: f32,
) -> Option<(Patch, f32)> {
    let least_error = mesh.diagonal() * ERROR_PER_DIAGONAL;
    if error < least_error || patch.surroundings.iter().all(|each| !each.is_hidden) {
        return None;
    }
    let cost = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| patch.position(vertex));
        let is_hidden = triangle.iter().all(|&vertex| patch.surroundings[vertex as usize].is_hidden);
        let longest = a.distance(b).max(b.distance(c)).max(c.distance(a));
        if is_hidden { least_error.max(longest * ERROR_PER_LENGTH) } else { f32::INFINITY }
    };
    let mut costs: Vec<f32> = patch.triangles.iter().map(cost).collect();
    if mesh.is_closed {
        // It stays closed, so only whole components go.
        let components = components?;
        let label = |triangle: &[u32; 3]| components.label(patch.points[triangle[0] as usize]);
        let mut of_components =
            Vec::from_iter(components.all.iter().map(|each| if each.locked { f32::INFINITY } else { 0.0 }));
        for (triangle, &cost) in patch.triangles.iter().zip(&costs) {
            of_components[label(triangle)] = of_components[label(triangle)].max(cost);
        }
        costs = patch.triangles.iter().map(|triangle| of_components[label(triangle)]).collect();
    }
    let worst = costs.iter().copied().filter(|&cost| cost <= error).reduce(f32::max)?;
    let mut kept: Vec<[u32; 3]> =
        patch.triangles.iter().zip(&costs).filter(|(_, cost)| **cost > error).map(|(triangle, _)| *triangle).collect();
    if kept.is_empty() {
        // Only a link from a coarser cluster leads to a group, so something must be left.
        let [a, b, c] = patch.triangles[0];
        kept = vec![[a, b, c], [a, c, b]];
    }
    Some((patch.with_triangles(&kept).finish(), worst))
}

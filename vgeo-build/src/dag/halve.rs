//! Halves one group, by whichever means keep its picture.

use std::borrow::Cow;

use glam::Vec3A;
use vgeo_format::MAX_CLUSTER_TRIANGLES;

use super::components::Components;
use super::patch::Patch;
use super::simplify::{Frame, Goal, MeshFacts, simplify};
use super::{ROOT_TRIANGLES, fusion, has_stalled, hidden, strands};

/// A level's error is usually about this many times that of the level before.
const ERROR_GROWTH: f32 = 1.6;
/// A strand is at risk if its radius is at most this many times the error.
const STRAND_RADIUS_PER_ERROR: f32 = 3.0;
/// Small components may change their shapes, unless that changes what they cover from some side by this fraction more
/// than from others. It does when they are all turned the same way.
const MAX_SKEW: f32 = 0.04;

/// Simplifies a patch, which is drawn with `drawn_error`, to about half its triangles. Returns the result, which may be
/// empty, with the error that it adds. Errors are in grid steps.
pub(super) fn halve(
    patch: &Patch,
    components: Option<&Components>,
    mesh: &MeshFacts,
    drawn_error: f32,
) -> (Patch, f32) {
    let goal = Goal { triangles: target_triangles(patch), drawn_error, is_rigid: false };
    let (mut patch, mut components, mut least_error) = (Cow::Borrowed(patch), components.map(Cow::Borrowed), 0.0);
    let components_of = |patch: &Patch| Components::new(patch).map(Cow::Owned);
    if let Some((seen, error)) = hidden::without_hidden(&patch, components.as_deref(), mesh, drawn_error * ERROR_GROWTH)
    {
        // The caller adds errors in quadrature, and this one is a total.
        least_error = (error * error - drawn_error * drawn_error).max(0.0).sqrt();
        (components, patch) = (components_of(&seen), Cow::Owned(seen));
    }

    // Strands are cut loose when the error nears their width. That shows from the last level's error, or else only by
    // trying without.
    let strands = strands::find(&patch);
    let at_risk = |error: f32| strands.partition_point(|strand| strand.radius <= STRAND_RADIUS_PER_ERROR * error);
    let tried = (at_risk(drawn_error) == 0).then(|| simplify(&patch, components.as_deref(), mesh, goal));
    let cut = &strands[..at_risk(tried.as_ref().map_or(drawn_error * ERROR_GROWTH, |(_, error)| *error))];
    let detached = strands::detach(&patch, cut, mesh);
    let tried = tried.filter(|_| detached.is_none());
    if let Some(detached) = detached {
        // The caps lie inside the source.
        least_error = least_error.max(cut.last().map_or(0.0, |widest| widest.radius / STRAND_RADIUS_PER_ERROR));
        (components, patch) = (components_of(&detached), Cow::Owned(detached));
    }

    let components = components.as_deref();
    let (mut halved, mut error) = tried.unwrap_or_else(|| simplify(&patch, components, mesh, goal));
    if let Some(fusion) = fusion::fuse(&patch, components, (&halved, error), mesh) {
        let (fused, fused_error) = simplify(&fusion.patch, Components::new(&fusion.patch).as_ref(), mesh, goal);
        let fused_error = fused_error.hypot(fusion.error);
        if fusion.mends_holes || fused_error < error {
            return (fused, fused_error.max(least_error));
        }
    }
    if components.is_some_and(Components::is_aggregate)
        && let uneven = skew(&patch, &halved)
        && uneven > MAX_SKEW
    {
        let (rigid, rigid_error) = simplify(&patch, components, mesh, Goal { is_rigid: true, ..goal });
        if rigid.triangles.len() <= goal.triangles && skew(&patch, &rigid) < uneven {
            (halved, error) = (rigid, rigid_error);
        }
    }
    (halved, error.max(least_error))
}

/// The target triangle count: about half, rounded to whole clusters. It is higher if so many points are locked that
/// halving would leave little else.
pub(super) fn target_triangles(patch: &Patch) -> usize {
    const FULL: usize = MAX_CLUSTER_TRIANGLES;
    let before = patch.triangles.len();
    let free = patch.locked.iter().filter(|&&locked| !locked).count() as f64 / patch.locked.len() as f64;
    let half = before - (before as f64 * (0.7 * free).min(0.5)) as usize;
    // Round down less readily in a small group, where losing one more cluster would make the error jump.
    let rounded = (half + if half < 4 * FULL { FULL / 2 } else { FULL * 3 / 8 }) / FULL * FULL;
    if half > FULL && !has_stalled(rounded, before) { rounded } else { half.max(ROOT_TRIANGLES).min(before) }
}

/// How unevenly the area that faces each way has changed: half the spread of its ratios, over their mean.
fn skew(before: &Patch, after: &Patch) -> f32 {
    let frame = Frame::around(before);
    // Along the three axes, and along three diagonals.
    let facing_areas = |patch: &Patch| {
        let mut sums = [Vec3A::splat(1e-9); 2];
        for triangle in &patch.triangles {
            let [a, b, c] = triangle.map(|vertex| frame.place(patch.vertices[vertex as usize].position));
            let normal = (b - a).cross(c - a);
            sums = [sums[0] + normal.abs(), sums[1] + (normal * 2.0 - normal.element_sum()).abs()];
        }
        sums
    };
    let ([axes, diagonals], [new_axes, new_diagonals]) = (facing_areas(before), facing_areas(after));
    let ratios = [new_axes / axes, new_diagonals / diagonals];
    let (least, most) = (ratios[0].min(ratios[1]).min_element(), ratios[0].max(ratios[1]).max_element());
    (most - least) / (most + least)
}

//! A group's bounding sphere. Its error is projected from the sphere's nearest point, so a loose sphere costs extra
//! detail in every frame.

use glam::{Vec3, Vec3A};
use vgeo_format::Lod;

use super::patch::Patch;

/// A sphere around the `finer` groups' spheres, the patch and its `halved` version, with an error above those of the
/// finer groups.
pub(super) fn enclose(mut finer: Vec<Lod>, patch: &Patch, halved: Option<&Patch>, step: f32) -> Lod {
    let used =
        halved.into_iter().flat_map(|halved| halved.triangles.as_flattened().iter().map(|&at| halved.position(at)));
    let points = (0..patch.vertices.len() as u32).map(|vertex| patch.position(vertex)).chain(used);
    if finer.is_empty() {
        // The extreme points along seven directions stand in for the rest.
        let mut extremes = [[(f32::MIN, Vec3A::ZERO); 2]; 7];
        for point in (0..patch.vertices.len() as u32).filter(|&at| patch.locked[at as usize] || at % 8 == 0) {
            let at @ [x, y, z] = patch.position(point).to_array();
            for (ends, along) in extremes.iter_mut().zip([x, y, z, x + y + z, x + y - z, x - y + z, y + z - x]) {
                for (end, along) in ends.iter_mut().zip([along, -along]).filter(|(end, along)| *along > end.0) {
                    *end = (along, at.into());
                }
            }
        }
        finer.extend(extremes.as_flattened().iter().map(|end| Lod { center: (end.1 * step).into(), ..Lod::default() }));
    }
    let center = smallest_sphere_center(&finer, step);
    let in_steps = Vec3A::from(center / step);
    let radius = points.fold(0f32, |most, at| most.max(at.distance_squared(in_steps))).sqrt() * step;
    let around = finer.iter().fold(Lod { center, radius, error: 0.0 }, |all, part| Lod {
        radius: all.radius.max(center.as_dvec3().distance(part.center.as_dvec3()) as f32 + part.radius),
        error: all.error.max(part.error),
        center,
    });
    Lod::enclosing(std::iter::once(around))
}

/// Approximates the centre of the smallest sphere around `parts`, by Bădoiu and Clarkson's method: ever smaller steps
/// toward the farthest part.
fn smallest_sphere_center(parts: &[Lod], step: f32) -> Vec3 {
    let mut center = Vec3A::from(Lod::enclosing(parts.iter().copied()).center / step);
    let mut best = (f32::MAX, center);
    for round in 0..32 {
        let reaches = parts.iter().map(|part| {
            let toward = Vec3A::from(part.center / step) - center;
            (toward.length() + part.radius / step, toward)
        });
        let Some((radius, toward)) = reaches.max_by_key(|reach| reach.0.to_bits()) else { break };
        if radius < best.0 {
            best = (radius, center);
        }
        center += toward.normalize_or_zero() * radius / (8 + 2 * round) as f32;
    }
    (best.1 * step).into()
}

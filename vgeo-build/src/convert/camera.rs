//! Chooses a default camera for a scene that has none.
//!
//! The bounding box is a poor guide, because a sky dome or distant terrain dominates it. So the camera looks at the
//! triangle-weighted median of the instances, from far enough to see most triangles.

use glam::DVec3;
use vgeo_format::{Camera, Manifest};

use crate::plan::Bounds;

/// The fraction of all triangles that must be in view.
const FRACTION_IN_VIEW: f64 = 0.7;
/// Frame the whole scene if that needs at most this many times the distance.
const MAX_WHOLE_SCENE_DISTANCE: f64 = 4.0;

/// `triangles` has a count for each geometry. There must be an instance.
pub(super) fn default_camera(manifest: &Manifest, triangles: &[u64]) -> Camera {
    let placed = manifest.instances.iter().map(|instance| {
        let [min, max] = instance.world_bounds(&manifest.geometries[instance.geometry as usize]);
        (Bounds { min, max }, triangles[instance.geometry as usize] as f64)
    });
    let placed: Vec<(Bounds, f64)> = placed.collect();
    let radius = |bounds: Bounds| bounds.min.distance(bounds.max) * 0.5;
    let quantile = |fraction: f64, measure: &dyn Fn(Bounds) -> f64| {
        weighted_quantile(placed.iter().map(|&(bounds, weight)| (measure(bounds), weight)).collect(), fraction)
    };

    let median = DVec3::from([0, 1, 2].map(|axis| quantile(0.5, &|bounds| bounds.center()[axis])));
    let reach = |bounds: Bounds| bounds.center().distance(median) + radius(bounds);
    let enough = quantile(FRACTION_IN_VIEW, &reach);
    let around = |most: f64| {
        placed
            .iter()
            .map(|&(bounds, _)| bounds)
            .filter(|&bounds| reach(bounds) <= most)
            .fold(Bounds::EMPTY, Bounds::union)
    };
    let (dense, all) = (around(enough), around(f64::INFINITY));
    let shown = if radius(all) <= MAX_WHOLE_SCENE_DISTANCE * radius(dense) { all } else { dense };

    let (at, fov) = (shown.center(), Camera::default_fov());
    // A scene that is a single point still needs an eye apart from it.
    let distance = radius(shown).max(1e-9 * at.length()).max(1e-30) / (fov * 0.5).to_radians().sin();
    Camera { eye: (at + DVec3::new(0.5, 0.45, 1.0).normalize() * distance).into(), at: at.into(), fov }
}

/// The smallest value at which the cumulative weight reaches `fraction` of the total.
fn weighted_quantile(mut values: Vec<(f64, f64)>, fraction: f64) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut missing = fraction * values.iter().map(|&(_, weight)| weight).sum::<f64>();
    let reached = values.iter().find(|&&(_, weight)| {
        missing -= weight;
        missing <= 0.0
    });
    reached.or(values.last()).map_or(0.0, |&(value, _)| value)
}

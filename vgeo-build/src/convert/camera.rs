//! The first view of a scene that has no camera of its own.
//!
//! A box around everything is decided by a sky dome or by distant terrain. Detail is where the triangles are, so this
//! looks at their median, from far enough to see most of them.

use glam::DVec3;
use vgeo_format::{Camera, Manifest};

use crate::plan::Bounds;

/// The share of all triangles that must be in view.
const SHARE_IN_VIEW: f64 = 0.7;
/// Everything is shown, if that takes at most this many times the distance.
const WORTH_SHOWING_ALL: f64 = 4.0;

/// `triangles` has a count for each geometry. There must be an instance.
pub(super) fn looking_at_the_geometry(manifest: &Manifest, triangles: &[u64]) -> Camera {
    let placed = manifest.instances.iter().map(|instance| {
        let [min, max] = instance.world_bounds(&manifest.geometries[instance.geometry as usize]);
        (Bounds { min, max }, triangles[instance.geometry as usize] as f64)
    });
    let placed: Vec<(Bounds, f64)> = placed.collect();
    let radius = |bounds: Bounds| bounds.min.distance(bounds.max) * 0.5;
    let quantile = |share: f64, measure: &dyn Fn(Bounds) -> f64| {
        weighted_quantile(placed.iter().map(|&(bounds, weight)| (measure(bounds), weight)).collect(), share)
    };

    let median = DVec3::from([0, 1, 2].map(|axis| quantile(0.5, &|bounds| bounds.center()[axis])));
    let reach = |bounds: Bounds| bounds.center().distance(median) + radius(bounds);
    let enough = quantile(SHARE_IN_VIEW, &reach);
    let around = |most: f64| {
        placed
            .iter()
            .map(|&(bounds, _)| bounds)
            .filter(|&bounds| reach(bounds) <= most)
            .fold(Bounds::EMPTY, Bounds::union)
    };
    let (dense, all) = (around(enough), around(f64::INFINITY));
    let shown = if radius(all) <= WORTH_SHOWING_ALL * radius(dense) { all } else { dense };

    let (at, fov) = (shown.center(), Camera::default_fov());
    // A scene that is a single point still needs an eye apart from it.
    let distance = radius(shown).max(1e-9 * at.length()).max(1e-30) / (fov * 0.5).to_radians().sin();
    Camera { eye: (at + DVec3::new(0.5, 0.45, 1.0).normalize() * distance).into(), at: at.into(), fov }
}

/// The least value such that those up to it have `share` of the weight.
fn weighted_quantile(mut values: Vec<(f64, f64)>, share: f64) -> f64 {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut missing = share * values.iter().map(|&(_, weight)| weight).sum::<f64>();
    let reached = values.iter().find(|&&(_, weight)| {
        missing -= weight;
        missing <= 0.0
    });
    reached.or(values.last()).map_or(0.0, |&(value, _)| value)
}

//! Drops the digits of a manifest's matrices that say nothing. Matrices are most of a manifest, and it is the first
//! thing that a viewer waits for; a product of `f32` transforms prints as 17 digits, of which half are noise.

use glam::{DAffine3, DVec3};
use vgeo_format::Instance;

use super::largest_stretch;

/// Leaves each axis 8 digits, about what the GPU takes, and each translation 9, or more where a 256th of a grid step
/// needs them. `steps` has one for each geometry; those that share a step and a matrix still share the result.
pub(super) fn shorten(instances: &mut [Instance], steps: &[f64]) {
    // The manifest writes these briefly as they are.
    if instances.iter().flat_map(|instance| instance.matrix).all(|entry| f64::from(entry as f32) == entry) {
        return;
    }
    for instance in instances {
        let exact = instance.world_from_object();
        let step = steps[instance.geometry as usize] * largest_stretch(&exact);
        let axis = |axis: DVec3| axis.map(|entry| rounded(entry, axis.abs().max_element() * 1e-7));
        let [x, y, z] = [0, 1, 2].map(|column| axis(exact.matrix3.col(column)));
        let translation = exact.translation.map(|entry| rounded(entry, (entry.abs() * 1e-8).min(step / 256.0)));
        instance.matrix = DAffine3::from_cols(x, y, z, translation).to_cols_array();
    }
}

/// `value` rounded at the first decimal place that is worth no more than `size`, where `f64` can do so exactly.
fn rounded(value: f64, size: f64) -> f64 {
    let mut powers = std::iter::successors(Some(1.0), |power| Some(power * 10.0)).take(23);
    let power = powers.find(|power| power * size >= 1.0).filter(|power| (value * power).abs() < 1e15);
    power.map_or(value, |power| (value * power).round() / power)
}

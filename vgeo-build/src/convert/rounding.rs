//! Rounds a manifest's matrices to their significant digits. Matrices are most of a manifest, which is the first
//! download that a viewer waits for. A product of `f32` transforms prints as 17 digits, half of them noise.

use glam::{DAffine3, DVec3};
use vgeo_format::Instance;

use super::largest_stretch;

/// Rounds each axis to 8 digits, about the precision of the GPU's `f32`. Translations get 9 digits, or more if needed
/// to stay within 1/256 of a grid step. `steps` has each geometry's grid step. Instances with equal steps and matrices
/// get equal results.
pub(super) fn round_matrices(instances: &mut [Instance], steps: &[f64]) {
    // Values that are exact in `f32` already print in short form.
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

/// Rounds `value` to the largest power of ten that is at most `size` and at most 1. Returns it unchanged if `f64`
/// cannot do that exactly.
fn rounded(value: f64, size: f64) -> f64 {
    let mut powers = std::iter::successors(Some(1.0), |power| Some(power * 10.0)).take(23);
    let power = powers.find(|power| power * size >= 1.0).filter(|power| (value * power).abs() < 1e15);
    power.map_or(value, |power| (value * power).round() / power)
}

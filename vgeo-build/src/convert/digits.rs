//! Drops the digits of a manifest's numbers that say nothing. Numbers are most of a manifest, and it is the first
//! thing that a viewer waits for; a product of `f32` transforms prints as 17 digits, of which half are noise.

use glam::{DAffine3, DVec3};
use vgeo_format::Head;

use super::largest_stretch;

/// A matrix whose axes keep 8 digits, about what the GPU takes, and whose translation keeps 9, or more where a 256th
/// of the container's grid step needs them. Containers that share a grid and a matrix still share the result.
pub(super) fn matrix(matrix: &[f64; 12], head: &Head) -> [f64; 12] {
    let exact = DAffine3::from_cols_array(matrix);
    let step = head.layout.position_step() * largest_stretch(&exact);
    let axis = |axis: DVec3| {
        let quantum = Quantum::within(axis.abs().max_element() * 1e-7);
        axis.map(|entry| quantum.apply(entry, f64::round))
    };
    let translation =
        exact.translation.map(|entry| Quantum::within((entry.abs() * 1e-8).min(step / 256.0)).apply(entry, f64::round));
    let [x, y, z] = [0, 1, 2].map(|column| axis(exact.matrix3.col(column)));
    DAffine3::from_cols(x, y, z, translation).to_cols_array()
}

/// A container's bounds, grown by a small part of a grid step.
pub(super) fn bounds(head: &Head) -> [[f64; 3]; 2] {
    let quantum = Quantum::within(head.layout.position_step() / 4.0);
    let corner =
        |corner: glam::IVec3, round| head.layout.position(corner.into()).to_array().map(|at| quantum.apply(at, round));
    [corner(head.bounds.min, f64::floor as fn(f64) -> f64), corner(head.bounds.max, f64::ceil)]
}

/// A decimal place, as how many of it make one. Powers of ten are exact only up to 1e22; past that, nothing is rounded.
#[derive(Clone, Copy)]
struct Quantum(Option<f64>);

impl Quantum {
    /// The coarsest place after the point that is no more than `size`.
    fn within(size: f64) -> Self {
        Self(
            std::iter::successors(Some(1.0), |per_one| Some(per_one * 10.0))
                .take(23)
                .find(|per_one| per_one * size >= 1.0),
        )
    }

    fn apply(self, value: f64, round: fn(f64) -> f64) -> f64 {
        self.0
            .filter(|per_one| (value * per_one).abs() < 1e15)
            .map_or(value, |per_one| round(value * per_one) / per_one)
    }
}

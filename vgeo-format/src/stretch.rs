//! How much an instance's matrix magnifies errors.

use glam::{DAffine3, DMat3};

/// The largest factor by which `transform` scales a distance: its largest singular value. It is computed from the
/// closed form for the eigenvalues of a symmetric 3 × 3 matrix.
pub fn largest_stretch(transform: &DAffine3) -> f64 {
    let gram = transform.matrix3.transpose() * transform.matrix3;
    let mean = (gram.x_axis.x + gram.y_axis.y + gram.z_axis.z) / 3.0;
    let rest = gram - DMat3::IDENTITY * mean;
    let spread_squared =
        (rest.x_axis.length_squared() + rest.y_axis.length_squared() + rest.z_axis.length_squared()) / 6.0;
    if spread_squared <= 1e-13 * mean * mean {
        return mean.sqrt();
    }
    let spread = spread_squared.sqrt();
    let angle = (0.5 * (rest / spread).determinant()).clamp(-1.0, 1.0).acos() / 3.0;
    (mean + 2.0 * spread * angle.cos()).sqrt()
}

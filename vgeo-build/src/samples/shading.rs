//! Two helpers for procedural colours.

use glam::Vec3;

/// A colour from its sRGB hex code.
pub(crate) fn rgb(code: u32) -> Vec3 {
    let [_, red, green, blue] = code.to_be_bytes().map(f32::from);
    Vec3::new(red, green, blue) / 255.0
}

/// Smoothstep from 0 at `from` to 1 at `to`. `to` may be less than `from`.
pub(crate) fn smoothstep(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

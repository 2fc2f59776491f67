//! The pattern of the courtyard's floor: rings round the fountain, paths, and a chequer between.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, vec2};

use crate::samples::noise::{fractal, noise};
use crate::samples::shading::{rgb, smoothstep};
use crate::samples::surface::pixels;

/// The side of the floor, which is centred on the origin, in metres.
pub(super) const FLOOR_SIDE: f32 = 48.0;

/// The sRGB colour at a point, and how far it is in a joint between stones, from 0 to 1.
pub(super) fn pattern(at: Vec2, seed: u32) -> (Vec3, f32) {
    let (radius, from_axis, from_middle) = (at.length(), at.abs().min_element(), at.abs().max_element());
    let (stones, color) = if radius < 8.0 {
        let (ring, around) = (radius / 0.5, at.to_angle() / TAU);
        let ray = ((around * 16.0).rem_euclid(1.0) - 0.5).abs() * 2.0 > (radius - 5.0) / 2.5;
        let color = if radius > 7.5 {
            0x77808a
        } else if ray {
            0xc07a58
        } else {
            0xeadfc8
        };
        (vec2(ring, around * 64.0), color)
    } else if from_axis < 2.0 || from_middle > 17.0 {
        let border = (from_axis - 1.75).abs() < 0.25 && from_middle < 17.0 || (from_middle - 17.25).abs() < 0.25;
        (vec2(at.x * 2.0, at.y + 0.5 * (at.x * 2.0).floor()), if border { 0x77808a } else { 0xe0d2b8 })
    } else {
        let diagonal = vec2(at.x + at.y, at.x - at.y);
        (diagonal, if diagonal.floor().element_sum() as i32 % 2 == 0 { 0xe2d3b8 } else { 0xc9a07e })
    };
    let joint = smoothstep(0.46, 0.5, (stones - stones.floor() - 0.5).abs().max_element());
    let tone = 0.95 + 0.1 * noise((stones.floor() * 0.61).extend(0.3), seed) + 0.05 * noise(at.extend(0.5) * 0.4, seed);
    let sheltered = 1.0 - 0.3 * smoothstep(17.5, 21.5, from_middle) - 0.2 * smoothstep(5.8, 4.8, radius);
    (rgb(color) * tone * sheltered * (1.0 - 0.22 * joint), joint)
}

/// The whole floor with the stones' grain, in `side` rows of RGBA pixels. The first row is the northernmost.
pub(super) fn image(side: u32) -> Vec<u8> {
    pixels(side as usize, |x, y| {
        let at = ((vec2(x as f32, y as f32) + 0.5) / side as f32 - 0.5) * FLOOR_SIDE;
        let (color, joint) = pattern(at, 1);
        color
            * (1.0 - 0.15 * joint + 0.05 * fractal(at.extend(0.5) * 3.0, 2, 2) + 0.04 * noise(at.extend(0.5) * 17.0, 4))
    })
}

//! Converts vertex colours to the sRGB bytes of a [`Mesh`](crate::Mesh).

use std::sync::LazyLock;

use crate::srgb;

pub(super) const WHITE: [u8; 4] = [255; 4];

/// A channel of 0 to 1 as a byte.
pub(super) fn to_byte(channel: f32) -> u8 {
    (channel * 255.0 + 0.5) as u8
}

/// Linear RGBA as sRGB with linear alpha.
pub(super) fn from_linear([red, green, blue, alpha]: [f32; 4]) -> [u8; 4] {
    static SRGB: LazyLock<Vec<u8>> =
        LazyLock::new(|| (0..=u16::MAX).map(|step| to_byte(srgb::encode(f32::from(step) / 65535.0))).collect());
    let encode = |linear: f32| SRGB[usize::from((linear * 65535.0 + 0.5) as u16)];
    [encode(red), encode(green), encode(blue), to_byte(alpha)]
}

/// Converts sRGB colours whose range may be 0 to 1 or 0 to 255. The largest value in the list decides. Alpha is judged
/// separately from RGB, since files mix the two ranges.
pub(super) fn from_unknown_range(colors: &[[f32; 4]]) -> Vec<[u8; 4]> {
    let scale = |channels: std::ops::Range<usize>| {
        // A value beyond 16 bits is damage, and must not darken all the others.
        let is_integer_sized = |channel: &f32| (2.0..=65_535.0).contains(channel);
        let in_bytes = colors.iter().any(|color| color[channels.clone()].iter().any(is_integer_sized));
        if in_bytes { 1.0 / 255.0 } else { 1.0 }
    };
    let (rgb, alpha) = (scale(0..3), scale(3..4));
    // NaN stands for a channel that the file left out.
    let byte = |channel: f32| if channel.is_nan() { 255 } else { to_byte(channel) };
    colors.iter().map(|&[r, g, b, a]| [r * rgb, g * rgb, b * rgb, a * alpha].map(byte)).collect()
}

/// Clamps a material's colour channel, which a file may give out of range.
pub(super) fn clamped(channel: f32) -> f32 {
    channel.clamp(0.0, 1.0)
}

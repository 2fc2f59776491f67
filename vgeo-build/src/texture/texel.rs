//! Converts between stored texels and the linear, weighted sums that mips are filtered in.

use std::sync::LazyLock;

use glam::{Vec3A, Vec4, Vec4Swizzles};
use vgeo_format::texture::TextureKind;

use super::{coverage::Usage, mip::Sum, options::TextureOptions};
use crate::srgb;

/// The weight of a texel that no triangle touches. It is not 0, so that a wholly unused area still has a mean.
const UNUSED_WEIGHT: f32 = 1e-18;
/// The weight of a texel on an island's edge, which often holds some of the background's colour.
const EDGE_WEIGHT: f32 = 1.0 / 64.0;
/// Between [`UNUSED_WEIGHT`], and the weight of one edge texel in the last level of the largest image.
const LEAST_USED_WEIGHT: f32 = 1e-15;
/// Added to alpha where it weights a colour, so that a wholly transparent area still has a mean.
const TRANSPARENT_WEIGHT: f32 = 1e-6;

static LINEAR_FROM_SRGB: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| srgb::decode(byte as f32 / 255.0)));

/// The steps from 0 to 1 in [`SRGB_FROM_LINEAR`]. One is at most a fifth of a step of the sRGB byte.
const LINEAR_STEPS: usize = (1 << 14) - 1;

static SRGB_FROM_LINEAR: LazyLock<[u8; LINEAR_STEPS + 1]> =
    LazyLock::new(|| std::array::from_fn(|step| (srgb::encode(step as f32 / LINEAR_STEPS as f32) * 255.0 + 0.5) as u8));

/// Gives a source row as level 0 stores it, and fills `sums` with its linear texels.
pub(super) fn from_source(
    pixels: &[[u8; 4]],
    usage: &[Usage],
    options: &TextureOptions,
    sums: &mut [Sum],
) -> Vec<[u8; 4]> {
    let dropped = u32::from_ne_bytes(options.kept_channels().map(|kept| if kept { 0 } else { 255 }));
    let mut texels: Vec<[u8; 4]> =
        pixels.iter().map(|&pixel| (u32::from_ne_bytes(pixel) | dropped).to_ne_bytes()).collect();
    let weights = usage.iter().map(|&usage| [UNUSED_WEIGHT, UNUSED_WEIGHT, EDGE_WEIGHT, 1.0][usage as usize]);
    let row = texels.iter_mut().zip(weights).zip(sums);
    let weighted = |values: Vec4, weights: Vec4| Sum { values: values * weights, weights };
    match options.kind {
        TextureKind::Color => {
            let (linear, by_alpha) = (&*LINEAR_FROM_SRGB, options.weights_by_alpha());
            let mask_cutoff = options.mask_cutoff.filter(|_| by_alpha);
            for ((&mut [red, green, blue, alpha], weight), sum) in row {
                let alpha = f32::from(alpha) * (1.0 / 255.0);
                let alpha = mask_cutoff.map_or(alpha, |cutoff| f32::from(alpha >= cutoff));
                let color_weight = if by_alpha { weight * (alpha + TRANSPARENT_WEIGHT) } else { weight };
                let values = Vec4::new(linear[red as usize], linear[green as usize], linear[blue as usize], alpha);
                *sum = weighted(values, Vec3A::splat(color_weight).extend(weight));
            }
        }
        TextureKind::Data => {
            for ((texel, weight), sum) in row {
                *sum = weighted(to_floats(*texel), Vec4::splat(weight));
            }
        }
        TextureKind::Normal => {
            for ((texel, weight), sum) in row {
                // Only x and y are stored, so a normal that points into the surface is laid flat on it.
                let direction = Vec3A::from_vec4(to_floats(*texel) - 127.5).max(Vec3A::new(-128.0, -128.0, 0.0));
                let normal = direction.normalize();
                *texel = normal_texel(normal, 0.0);
                *sum = weighted(normal.extend(1.0), Vec4::splat(weight));
            }
        }
    }
    texels
}

/// A row of a mip as it is stored, and which of its texels are used.
pub(super) fn from_sums(sums: &[Sum], kind: TextureKind) -> (Vec<[u8; 4]>, Vec<Usage>) {
    let means = sums.iter().map(|sum| sum.values / sum.weights);
    let texels = match kind {
        TextureKind::Color => {
            let srgb = &*SRGB_FROM_LINEAR;
            let scale = Vec3A::splat(LINEAR_STEPS as f32).extend(255.0);
            let encode = |mean: Vec4| {
                let [red, green, blue, alpha] = to_whole(mean * scale).map(|step| step as usize & LINEAR_STEPS);
                [srgb[red], srgb[green], srgb[blue], alpha as u8]
            };
            means.map(encode).collect()
        }
        TextureKind::Data => means.map(|mean| to_whole(mean).map(|byte| byte as u8)).collect(),
        TextureKind::Normal => {
            let encode = |mean: Vec4| {
                let (normal, length) = mean.xyz().normalize_and_length();
                normal_texel(if length > 0.0 { normal.into() } else { Vec3A::Z }, (1.0 - length).max(0.0).sqrt())
            };
            means.map(encode).collect()
        }
    };
    let usage = |sum: &Sum| if sum.weights.w > LEAST_USED_WEIGHT { Usage::Inside } else { Usage::Unused };
    (texels, sums.iter().map(usage).collect())
}

#[inline]
fn normal_texel(normal: Vec3A, spread: f32) -> [u8; 4] {
    let scaled = Vec4::new(normal.x, normal.y, spread, 1.0) * Vec4::new(127.0, 127.0, 255.0, 255.0);
    to_whole(scaled + Vec4::new(128.0, 128.0, 0.0, 0.0)).map(|byte| byte as u8)
}

#[inline]
fn to_floats(texel: [u8; 4]) -> Vec4 {
    Vec4::from(texel.map(f32::from))
}

/// Rounds numbers from 0 to 65,535. Adding 2²³ leaves the whole number in the low bits, and is much faster than `as`.
#[inline]
fn to_whole(numbers: Vec4) -> [u16; 4] {
    (numbers + 8_388_608.0).to_array().map(|shifted| shifted.to_bits() as u16)
}

//! JPEG's discrete cosine transform, by the factorisation of Arai, Agui and Nakajima, on four columns at a time.

use std::f32::consts::{FRAC_1_SQRT_2, PI, SQRT_2};

use glam::{Mat4, UVec2, Vec4};

/// The 8 × 8 coefficients of a block. Coefficient `8 u + v` has the horizontal frequency `u` and the vertical one `v`.
pub(super) type Block = [Vec4; 16];

/// The orthonormal transform of each block of a plane, row by row.
pub(super) struct Spectrum {
    pub blocks: Vec<Block>,
    /// How many texels the plane has. Its blocks may have more, since they repeat its last row and column.
    pub texels: usize,
}

impl Spectrum {
    pub fn of(plane: &[u8], size: UVec2) -> Self {
        let (width, height) = (size.x as usize, size.y as usize);
        let (columns, scales) = (width.div_ceil(8), scales());
        let mut blocks = Vec::with_capacity(columns * height.div_ceil(8));
        // One row of blocks, centred on zero.
        let mut band = vec![0.0; 64 * columns];
        for top in (0..height).step_by(8) {
            for (y, padded) in (top..).zip(band.chunks_exact_mut(8 * columns)) {
                let row = &plane[y.min(height - 1) * width..][..width];
                padded.iter_mut().zip(row).for_each(|(number, &byte)| *number = f32::from(byte) - 128.0);
                padded[width..].fill(f32::from(row[width - 1]) - 128.0);
            }
            blocks.extend((0..columns).map(|column| transform_block(&band[8 * column..], 8 * columns, &scales)));
        }
        Self { blocks, texels: plane.len() }
    }
}

/// Rounds to whole numbers, for magnitudes under 2²². It is much faster than `round` on processors without SSE 4.1.
#[inline]
pub(super) fn round(numbers: Vec4) -> Vec4 {
    const ROUNDER: f32 = 12_582_912.0;
    (numbers + ROUNDER) - ROUNDER
}

/// What [`transform_columns`] leaves out of each coefficient, over both directions.
fn scales() -> Block {
    let scale = |frequency: usize| match frequency {
        0 => 0.125f32.sqrt(),
        _ => 0.25 / (frequency as f32 * PI / 16.0).cos(),
    };
    let scales: [f32; 8] = std::array::from_fn(scale);
    std::array::from_fn(|at| scales[at / 2] * Vec4::from_slice(&scales[at % 2 * 4..]))
}

/// `stride` is the distance between the block's rows in `texels`.
#[inline]
fn transform_block(texels: &[f32], stride: usize, scales: &Block) -> Block {
    let (mut left, mut right) = ([Vec4::ZERO; 8], [Vec4::ZERO; 8]);
    for y in 0..8 {
        let row = &texels[y * stride..][..8];
        (left[y], right[y]) = (Vec4::from_slice(&row[..4]), Vec4::from_slice(&row[4..]));
    }
    let (left, right) = (transform_columns(left), transform_columns(right));
    let mut block = [Vec4::ZERO; 16];
    for half in 0..2 {
        let transposed = |rows: &[Vec4]| Mat4::from_cols(rows[0], rows[1], rows[2], rows[3]).transpose();
        let (a, b) = (transposed(&left[4 * half..]), transposed(&right[4 * half..]));
        let columns = [a.x_axis, a.y_axis, a.z_axis, a.w_axis, b.x_axis, b.y_axis, b.z_axis, b.w_axis];
        for (frequency, coefficients) in transform_columns(columns).into_iter().enumerate() {
            block[2 * frequency + half] = coefficients * scales[2 * frequency + half];
        }
    }
    block
}

/// The unscaled transform of four columns.
#[inline(always)]
fn transform_columns(rows: [Vec4; 8]) -> [Vec4; 8] {
    /// The cosine and the sine of π / 8.
    const COS: f32 = 0.923_879_5;
    const SIN: f32 = 0.382_683_43;
    let sums = [rows[0] + rows[7], rows[1] + rows[6], rows[2] + rows[5], rows[3] + rows[4]];
    let differences = [rows[0] - rows[7], rows[1] - rows[6], rows[2] - rows[5], rows[3] - rows[4]];

    // The sums give the even frequencies.
    let (outer, inner, bend) = (sums[0] + sums[3], sums[1] + sums[2], sums[0] - sums[3]);
    let turned = (sums[1] - sums[2] + bend) * FRAC_1_SQRT_2;

    // The differences give the odd ones.
    let (near, far) = (differences[3] + differences[2], differences[1] + differences[0]);
    let middle = (differences[2] + differences[1]) * FRAC_1_SQRT_2;
    let common = (near - far) * SIN;
    let (near, far) = (near * (SQRT_2 * SIN) + common, far * (SQRT_2 * COS) + common);
    let (plus, minus) = (differences[0] + middle, differences[0] - middle);
    [outer + inner, plus + far, bend + turned, minus - near, outer - inner, minus + near, bend - turned, plus - far]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_padded_block_matches_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        let plane: Vec<u8> = (0..7 * 5).map(|_| random.u8(..)).collect();
        let block = Spectrum::of(&plane, UVec2::new(7, 5)).blocks[0];
        let basis = |frequency: usize, position: usize| {
            let cosine = ((2 * position + 1) as f32 * frequency as f32 * PI / 16.0).cos();
            cosine * if frequency == 0 { 0.125f32.sqrt() } else { 0.5 }
        };
        for at in 0..64 {
            let term = |x: usize, y: usize| {
                (f32::from(plane[y.min(4) * 7 + x.min(6)]) - 128.0) * basis(at / 8, x) * basis(at % 8, y)
            };
            let expected: f32 = (0..64).map(|texel| term(texel % 8, texel / 8)).sum();
            assert!((block[at / 4][at % 4] - expected).abs() < 0.01, "coefficient {at}");
        }
    }
}

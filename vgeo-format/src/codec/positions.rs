//! Vertex positions. Two coordinates are predicted like any other [attribute](super::attributes). The third is
//! predicted from those two and the normals, since the vertex lies near the tangent plane.
//!
//! The builder snaps most vertices of a coarse level to a coarser grid than the container's, so their low bits are
//! zero. Positions are therefore predicted without their low bits, and each vertex then stores only the low bits that
//! it needs.

use wide::{f32x4, i32x4};

use super::{
    attributes::{Residuals, best_weight, parallelogram, round},
    rice::{RiceReader, RiceWriter},
    vertices::Stencil,
};
use crate::{FormatError, error::require, model::unfold_normal};

const SHIFT_BITS: u32 = 4;
const MAX_SHIFT: u32 = (1 << SHIFT_BITS) - 1;

/// The axes of a position's three channels; the normal's dominant axis comes last. Bit 0 of `largest` is set if x is
/// the normal's largest component, and bit 1 if y is.
const fn axes(largest: usize) -> [usize; 3] {
    [[0, 1, 2], [1, 2, 0], [2, 0, 1], [1, 2, 0]][largest]
}

/// [`axes`] as SIMD lane masks.
static AXIS_MASKS: [[i32x4; 3]; 4] = {
    const LANES: [i32x4; 3] =
        [i32x4::from_array([-1, 0, 0, 0]), i32x4::from_array([0, -1, 0, 0]), i32x4::from_array([0, 0, -1, 0])];
    const fn masks(largest: usize) -> [i32x4; 3] {
        let [u, v, w] = axes(largest);
        [LANES[u], LANES[v], LANES[w]]
    }
    [masks(0), masks(1), masks(2), masks(3)]
};

/// The prediction of one position.
struct Prediction {
    ends_sum: i32x4,
    parallelogram: i32x4,
    /// The normal, scaled so that its largest coordinate is ±1.
    slopes: f32x4,
    largest: usize,
}

/// Broadcasts x, y and z, each to all lanes of its own vector.
#[inline(always)]
fn broadcast_xyz(value: f32x4) -> [f32x4; 3] {
    [value.shuffle_consts::<0, 0, 0, 0>(), value.shuffle_consts::<1, 1, 1, 1>(), value.shuffle_consts::<2, 2, 2, 2>()]
}

impl Prediction {
    #[inline(always)]
    fn new(positions: &[i32x4], normals: &[f32x4], stencil: &Stencil, vertex: usize, weight: u32) -> Self {
        let (ends_sum, parallelogram) = parallelogram(positions, stencil, weight);
        let normal =
            normals[vertex] + normals[vertex] + normals[stencil.ends[0] as usize] + normals[stencil.ends[1] as usize];
        let [x, y, z] = broadcast_xyz(normal.abs());
        let size = x.fast_max(y).fast_max(z);
        let largest = normal.abs().simd_eq(size).to_bitmask() as usize % 4;
        Self { ends_sum, parallelogram, slopes: normal / size.fast_max(f32x4::ONE), largest }
    }

    #[inline(always)]
    fn position(&self, residual: [i32; 3]) -> i32x4 {
        let [u, v, w] = AXIS_MASKS[self.largest];
        let along = self.parallelogram + (i32x4::splat(residual[0]) & u | i32x4::splat(residual[1]) & v);
        // x + y + z is twice the point's height above the tangent plane through the gate's midpoint.
        let [x, y, z] = broadcast_xyz(f32x4::from_i32x4(along + along - self.ends_sum) * self.slopes);
        along + ((i32x4::splat(residual[2]) - round((x + y + z) * (self.slopes * 0.5))) & w)
    }

    #[inline(always)]
    fn residual(&self, position: i32x4) -> [i32; 3] {
        let [u, v, w] = axes(self.largest);
        let along = (position - self.parallelogram).to_array();
        [along[u], along[v], (position - self.position([along[u], along[v], 0])).to_array()[w]]
    }
}

/// How many low bits are zero in all three coordinates.
fn zero_low_bits(position: i32x4) -> u32 {
    let [x, y, z, _] = position.to_array();
    (x | y | z | 1 << MAX_SHIFT).trailing_zeros()
}

/// How many low bits to leave out of the prediction, for the smallest estimated size.
fn best_shift(positions: &[i32x4]) -> u32 {
    let mut counts = [0; MAX_SHIFT as usize + 1];
    for &position in positions {
        counts[zero_low_bits(position) as usize] += 1;
    }
    // In quarters of a bit per vertex: each bit left out saves nearly 1 bit in each coordinate (11), each of those that
    // a vertex needs after all costs 4 bits (16), and any shift costs 1 bit for the count (4).
    let saved = |shift: u32| -> i64 {
        let each = |zeros: u32| i64::from(11 * shift) - i64::from(16 * shift.saturating_sub(zeros) + 4 * shift.min(1));
        (0..).zip(counts).map(|(zeros, count)| count * each(zeros)).sum()
    };
    (0..=MAX_SHIFT).max_by_key(|&shift| saved(shift)).expect("there are candidates")
}

/// Encodes and decodes positions. It holds scratch memory.
#[derive(Default)]
pub(super) struct PositionCodec {
    normals: Vec<f32x4>,
    shifted: Vec<i32x4>,
}

impl PositionCodec {
    pub fn set_normals(&mut self, normals: &[i32x4]) {
        self.normals.clear();
        self.normals.extend(normals.iter().map(|&normal| unfold_normal(normal)));
    }

    pub fn encode(
        &mut self,
        positions: &[i32x4],
        stencils: &[Stencil],
        residuals: &mut Residuals,
        out: &mut RiceWriter,
    ) {
        let shift = best_shift(&positions[1..]);
        self.shifted.clear();
        self.shifted.extend(positions.iter().map(|&position| position >> shift));
        let weight = best_weight(&self.shifted, stencils);
        residuals.write(weight, stencils, out, |vertex, stencil| {
            Prediction::new(&self.shifted, &self.normals, stencil, vertex, weight).residual(self.shifted[vertex])
        });
        out.fields.put(shift, SHIFT_BITS);
        if shift == 0 {
            return;
        }
        for &position in &positions[1..] {
            let needed = shift.saturating_sub(zero_low_bits(position));
            out.put_unary(needed);
            for &value in &position.as_array()[..3] {
                out.fields.put((value as u32 & ((1 << shift) - 1)) >> (shift - needed), needed);
            }
        }
    }

    pub fn decode(
        &self,
        stored: &mut RiceReader,
        stencils: &[Stencil],
        residuals: &mut Residuals,
        positions: &mut Vec<i32x4>,
    ) -> Result<(), FormatError> {
        let (weight, residuals) = residuals.read::<3>(stored)?;
        let count = stencils.len() + 1;
        positions.resize(count, i32x4::ZERO);
        let (positions, normals) = (&mut positions[..count], &self.normals[..count]);
        for (vertex, stencil) in (1..count).zip(stencils) {
            positions[vertex] =
                Prediction::new(positions, normals, stencil, vertex, weight).position(residuals(stencil));
        }

        let shift = stored.fields.take(SHIFT_BITS);
        if shift > 0 {
            for (position, &needed) in positions[1..].iter_mut().zip(stored.take_unary(stencils.len())?) {
                *position <<= shift;
                if needed > 0 {
                    require(u32::from(needed) <= shift, "a position has too many bits")?;
                    let mut lows = [0; 4];
                    stored.fields.take_many::<3>(needed.into(), &mut lows[..3]);
                    *position |= i32x4::from_array(lows.map(u32::cast_signed)) << (shift - u32::from(needed));
                }
            }
        }
        Ok(())
    }
}

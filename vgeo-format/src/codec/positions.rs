//! Positions. Two coordinates are predicted as any [attribute](super::attributes) is; the third follows from them and
//! the normals, since the vertex lies near the tangent plane.
//!
//! The builder puts most vertices of a coarse level on a coarser grid than the container's. So positions are predicted
//! without their low bits, and each vertex then says how many of those it needs.

use wide::{f32x4, i32x4};

use super::{
    attributes::{Residuals, best_reach, parallelogram, round},
    rice::{RiceReader, RiceWriter},
    vertices::Stencil,
};
use crate::{FormatError, error::require, model::unfold_normal};

const SHIFT_BITS: u32 = 4;
const MAX_SHIFT: u32 = (1 << SHIFT_BITS) - 1;

/// The axes of a position's three channels, given a bit for each of x and y along which the normal is largest.
const fn axes(largest: usize) -> [usize; 3] {
    [[0, 1, 2], [1, 2, 0], [2, 0, 1], [1, 2, 0]][largest]
}

/// The same, as masks of lanes.
static AXIS_MASKS: [[i32x4; 3]; 4] = {
    const LANES: [i32x4; 3] =
        [i32x4::from_array([-1, 0, 0, 0]), i32x4::from_array([0, -1, 0, 0]), i32x4::from_array([0, 0, -1, 0])];
    const fn masks(largest: usize) -> [i32x4; 3] {
        let [u, v, w] = axes(largest);
        [LANES[u], LANES[v], LANES[w]]
    }
    [masks(0), masks(1), masks(2), masks(3)]
};

/// Where a position is expected.
struct Expected {
    ends_sum: i32x4,
    parallelogram: i32x4,
    /// The normal, scaled so that its largest coordinate is ±1.
    slopes: f32x4,
    largest: usize,
}

/// The lanes of x, y and z, each in all lanes.
#[inline(always)]
fn spread(value: f32x4) -> [f32x4; 3] {
    [value.shuffle_consts::<0, 0, 0, 0>(), value.shuffle_consts::<1, 1, 1, 1>(), value.shuffle_consts::<2, 2, 2, 2>()]
}

impl Expected {
    #[inline(always)]
    fn new(positions: &[i32x4], normals: &[f32x4], stencil: &Stencil, vertex: usize, reach: u32) -> Self {
        let (ends_sum, parallelogram) = parallelogram(positions, stencil, reach);
        let normal =
            normals[vertex] + normals[vertex] + normals[stencil.ends[0] as usize] + normals[stencil.ends[1] as usize];
        let [x, y, z] = spread(normal.abs());
        let size = x.fast_max(y).fast_max(z);
        let largest = normal.abs().simd_eq(size).to_bitmask() as usize % 4;
        Self { ends_sum, parallelogram, slopes: normal / size.fast_max(f32x4::ONE), largest }
    }

    #[inline(always)]
    fn position(&self, residual: [i32; 3]) -> i32x4 {
        let [u, v, w] = AXIS_MASKS[self.largest];
        let along = self.parallelogram + (i32x4::splat(residual[0]) & u | i32x4::splat(residual[1]) & v);
        // Their sum is twice the height over the plane through the gate's midpoint.
        let [x, y, z] = spread(f32x4::from_i32x4(along + along - self.ends_sum) * self.slopes);
        along + ((i32x4::splat(residual[2]) - round((x + y + z) * (self.slopes * 0.5))) & w)
    }

    fn residual(&self, position: i32x4) -> [i32; 3] {
        let [u, v, w] = axes(self.largest);
        let along = (position - self.parallelogram).to_array();
        [along[u], along[v], (position - self.position([along[u], along[v], 0])).to_array()[w]]
    }
}

/// How many low bits are zero in all three coordinates.
fn spare_bits(position: i32x4) -> u32 {
    let [x, y, z, _] = position.to_array();
    (x | y | z | 1 << MAX_SHIFT).trailing_zeros()
}

/// The number of low bits that it pays to leave out of the prediction.
fn best_shift(positions: &[i32x4]) -> u32 {
    let mut counts = [0; MAX_SHIFT as usize + 1];
    positions.iter().for_each(|&position| counts[spare_bits(position) as usize] += 1);
    // A bit that is left out saves nearly one in each coordinate, and one that is needed after all costs four.
    let saved = |shift: u32| -> i64 {
        let each = |spare: u32| i64::from(11 * shift) - i64::from(16 * shift.saturating_sub(spare) + 4 * shift.min(1));
        (0..).zip(counts).map(|(spare, count)| count * each(spare)).sum()
    };
    (0..=MAX_SHIFT).max_by_key(|&shift| saved(shift)).expect("there are candidates")
}

/// Scratch memory.
#[derive(Default)]
pub(super) struct Positions {
    normals: Vec<f32x4>,
    shifted: Vec<i32x4>,
}

impl Positions {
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
        let reach = best_reach(&self.shifted, stencils);
        residuals.write(reach, stencils, out, |vertex, stencil| {
            Expected::new(&self.shifted, &self.normals, stencil, vertex, reach).residual(self.shifted[vertex])
        });
        out.fields.put(shift, SHIFT_BITS);
        for &position in positions[1..].iter().filter(|_| shift > 0) {
            let needed = shift.saturating_sub(spare_bits(position));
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
        let (reach, residuals) = residuals.read::<3>(stored)?;
        let count = stencils.len() + 1;
        positions.resize(count, i32x4::ZERO);
        let (positions, normals) = (&mut positions[..count], &self.normals[..count]);
        for (vertex, stencil) in (1..count).zip(stencils) {
            positions[vertex] = Expected::new(positions, normals, stencil, vertex, reach).position(residuals(stencil));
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

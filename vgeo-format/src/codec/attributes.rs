//! Vertex attributes, as their differences from a prediction along the walk.
//!
//! The prediction is a parallelogram across the gate, shortened by a factor chosen for each stream: regular grids
//! want all of it, simplified surfaces about half, normals and colours little. [`positions`](super::positions) build
//! on it.
//!
//! Values are indexed by vertex number, hold zeros at 0, and have a channel in each SIMD lane. Predictions use only
//! those operations on `f32` that round alike everywhere, since SSE2 can neither multiply nor divide 32-bit integers.

use wide::{f32x4, i32x4};

use super::{
    rice::{RiceReader, RiceWriter},
    vertices::Stencil,
};
use crate::FormatError;

const REACH_BITS: u32 = 3;
/// A whole parallelogram.
const FULL_REACH: u32 = 4;

/// To the nearest integer within ±2²², ties to even. The library's rounding leaves ties to the platform.
#[inline(always)]
pub(super) fn round(value: f32x4) -> i32x4 {
    const LIMIT: f32 = (1 << 22) as f32;
    let (limit, bias) = (f32x4::splat(LIMIT), f32x4::splat(3.0 * LIMIT));
    ((value.fast_min(limit).fast_max(-limit) + bias).to_bits() - bias.to_bits()).cast_signed()
}

/// The sum of the gate's ends, and the point `reach` quarters of the way from their midpoint to the parallelogram's
/// fourth corner.
#[inline(always)]
pub(super) fn parallelogram(values: &[i32x4], stencil: &Stencil, reach: u32) -> (i32x4, i32x4) {
    let sum = values[stencil.ends[0] as usize] + values[stencil.ends[1] as usize];
    let opposite = values[stencil.opposite as usize];
    let share = (FULL_REACH + reach) as f32 / (2 * FULL_REACH) as f32;
    (sum, opposite + round(f32x4::from_i32x4(sum - opposite - opposite) * share))
}

pub(super) fn best_reach(values: &[i32x4], stencils: &[Stencil]) -> u32 {
    let miss = |reach: u32| {
        let sample = stencils.iter().zip(&values[1..]).step_by(stencils.len() / 64 + 1);
        let misses = sample.map(|(stencil, &value)| value - parallelogram(values, stencil, reach).1);
        misses.map(|miss| f32x4::from_i32x4(miss).abs().sqrt()).sum::<f32x4>().to_array().iter().sum::<f32>()
    };
    (0..=FULL_REACH).min_by_key(|&reach| miss(reach).to_bits()).expect("there are candidates")
}

/// One stream's residuals, channel after channel.
#[derive(Default)]
pub(super) struct Residuals {
    /// The lengths of the lists that each channel is cut into.
    pub lists: [usize; 3],
    channels: Vec<i32>,
}

impl Residuals {
    pub fn encode<const N: usize>(&mut self, values: &[i32x4], stencils: &[Stencil], out: &mut RiceWriter) {
        let reach = best_reach(values, stencils);
        self.write::<N>(reach, stencils, out, |vertex, stencil| {
            let residual = (values[vertex] - parallelogram(values, stencil, reach).1).to_array();
            std::array::from_fn(|channel| residual[channel])
        });
    }

    pub fn decode<const N: usize>(
        &mut self,
        stored: &mut RiceReader,
        stencils: &[Stencil],
        values: &mut Vec<i32x4>,
    ) -> Result<(), FormatError> {
        let (reach, residuals) = self.read::<N>(stored)?;
        values.resize(stencils.len() + 1, i32x4::ZERO);
        let values = &mut values[..stencils.len() + 1];
        for (vertex, stencil) in (1..values.len()).zip(stencils) {
            let mut residual = [0; 4];
            residual[..N].copy_from_slice(&residuals(stencil));
            values[vertex] = parallelogram(values, stencil, reach).1 + i32x4::from_array(residual);
        }
        Ok(())
    }

    pub fn write<const N: usize>(
        &mut self,
        reach: u32,
        stencils: &[Stencil],
        out: &mut RiceWriter,
        residual_of: impl Fn(usize, &Stencil) -> [i32; N],
    ) {
        self.channels.resize(N * stencils.len(), 0);
        for (vertex, stencil) in (1..).zip(stencils) {
            for (channel, residual) in residual_of(vertex, stencil).into_iter().enumerate() {
                self.channels[channel * stencils.len() + stencil.residual as usize] = residual;
            }
        }
        out.fixed.put(reach, REACH_BITS);
        for list in self.split::<N>() {
            out.put_list(list);
        }
    }

    /// Gives the reach, and a way to look up a vertex's residuals.
    #[inline(always)]
    pub fn read<const N: usize>(
        &mut self,
        stored: &mut RiceReader,
    ) -> Result<(u32, impl Fn(&Stencil) -> [i32; N] + use<'_, N>), FormatError> {
        let count: usize = self.lists.iter().sum();
        self.channels.resize(self.channels.len().max(N * count), 0);
        let reach = stored.fixed.take(REACH_BITS);
        self.split::<N>().try_for_each(|list| stored.take_list(list))?;
        let channels: [&[i32]; N] = std::array::from_fn(|channel| &self.channels[channel * count..][..count]);
        Ok((reach, move |stencil: &Stencil| std::array::from_fn(|i| channels[i][stencil.residual as usize])))
    }

    fn split<const N: usize>(&mut self) -> impl Iterator<Item = &mut [i32]> {
        let mut rest = &mut self.channels[..];
        [self.lists; N].into_iter().flatten().map_while(move |length| rest.split_off_mut(..length))
    }
}

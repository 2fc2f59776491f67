//! Vertex attributes, stored as residuals from a parallelogram prediction.
//!
//! A new vertex is predicted from the triangle on the other side of its gate edge. The prediction lies between the
//! gate's midpoint and the fourth corner of the parallelogram, by a *weight* chosen for each stream: regular grids do
//! best with the full parallelogram, simplified surfaces with about half, and normals and colours with little.
//! [`positions`](super::positions) refine this prediction.
//!
//! Values are indexed by vertex number, hold zeros at index 0, and have one channel in each SIMD lane. Predictions are
//! computed in `f32`, because SSE2 can neither multiply nor divide 32-bit integers. They use only operations that round
//! identically on every platform.

use wide::{f32x4, i32x4};

use super::{
    rice::{RiceReader, RiceWriter},
    vertices::Stencil,
};
use crate::FormatError;

const WEIGHT_BITS: u32 = 3;
/// The weight of a full parallelogram.
const FULL_WEIGHT: u32 = 4;

/// Clamps to ±2²² and rounds to the nearest integer, ties to even. `wide`'s own rounding of ties varies by platform.
#[inline(always)]
pub(super) fn round(value: f32x4) -> i32x4 {
    const LIMIT: f32 = (1 << 22) as f32;
    let (limit, bias) = (f32x4::splat(LIMIT), f32x4::splat(3.0 * LIMIT));
    ((value.fast_min(limit).fast_max(-limit) + bias).to_bits() - bias.to_bits()).cast_signed()
}

/// Returns the sum of the gate's two ends, and the prediction: the point `weight` quarters of the way from the gate's
/// midpoint to the parallelogram's fourth corner.
#[inline(always)]
pub(super) fn parallelogram(values: &[i32x4], stencil: &Stencil, weight: u32) -> (i32x4, i32x4) {
    let sum = values[stencil.ends[0] as usize] + values[stencil.ends[1] as usize];
    let opposite = values[stencil.opposite as usize];
    let share = (FULL_WEIGHT + weight) as f32 / (2 * FULL_WEIGHT) as f32;
    (sum, opposite + round(f32x4::from_i32x4(sum - opposite - opposite) * share))
}

/// The weight that gives the smallest residuals on a sample of about 64 vertices.
pub(super) fn best_weight(values: &[i32x4], stencils: &[Stencil]) -> u32 {
    let cost = |weight: u32| {
        let sample = stencils.iter().zip(&values[1..]).step_by(stencils.len() / 64 + 1);
        let residuals = sample.map(|(stencil, &value)| value - parallelogram(values, stencil, weight).1);
        residuals.map(|residual| f32x4::from_i32x4(residual).abs().sqrt()).sum::<f32x4>().to_array().iter().sum::<f32>()
    };
    (0..=FULL_WEIGHT).min_by_key(|&weight| cost(weight).to_bits()).expect("there are candidates")
}

/// One stream's residuals, channel after channel.
#[derive(Default)]
pub(super) struct Residuals {
    /// Each channel is split into three lists, which are Rice-coded separately. These are their lengths.
    pub list_lengths: [usize; 3],
    channels: Vec<i32>,
}

impl Residuals {
    pub fn encode<const N: usize>(&mut self, values: &[i32x4], stencils: &[Stencil], out: &mut RiceWriter) {
        let weight = best_weight(values, stencils);
        self.write::<N>(weight, stencils, out, |vertex, stencil| {
            let residual = (values[vertex] - parallelogram(values, stencil, weight).1).to_array();
            std::array::from_fn(|channel| residual[channel])
        });
    }

    pub fn decode<const N: usize>(
        &mut self,
        stored: &mut RiceReader,
        stencils: &[Stencil],
        values: &mut Vec<i32x4>,
    ) -> Result<(), FormatError> {
        let (weight, residuals) = self.read::<N>(stored)?;
        values.resize(stencils.len() + 1, i32x4::ZERO);
        let values = &mut values[..stencils.len() + 1];
        for (vertex, stencil) in (1..values.len()).zip(stencils) {
            let mut residual = [0; 4];
            residual[..N].copy_from_slice(&residuals(stencil));
            values[vertex] = parallelogram(values, stencil, weight).1 + i32x4::from_array(residual);
        }
        Ok(())
    }

    pub fn write<const N: usize>(
        &mut self,
        weight: u32,
        stencils: &[Stencil],
        out: &mut RiceWriter,
        residual_of: impl Fn(usize, &Stencil) -> [i32; N],
    ) {
        self.channels.resize(N * stencils.len(), 0);
        for (vertex, stencil) in (1..).zip(stencils) {
            for (channel, residual) in residual_of(vertex, stencil).into_iter().enumerate() {
                self.channels[channel * stencils.len() + stencil.residual_index as usize] = residual;
            }
        }
        out.fields.put(weight, WEIGHT_BITS);
        for list in self.split::<N>() {
            out.put_list(list);
        }
    }

    /// Returns the weight, and a function that looks up a vertex's residuals.
    #[inline(always)]
    pub fn read<const N: usize>(
        &mut self,
        stored: &mut RiceReader,
    ) -> Result<(u32, impl Fn(&Stencil) -> [i32; N] + use<'_, N>), FormatError> {
        let count: usize = self.list_lengths.iter().sum();
        self.channels.resize(self.channels.len().max(N * count), 0);
        let weight = stored.fields.take(WEIGHT_BITS);
        self.split::<N>().try_for_each(|list| stored.take_list(list))?;
        let channels: [&[i32]; N] = std::array::from_fn(|channel| &self.channels[channel * count..][..count]);
        Ok((weight, move |stencil: &Stencil| std::array::from_fn(|i| channels[i][stencil.residual_index as usize])))
    }

    fn split<const N: usize>(&mut self) -> impl Iterator<Item = &mut [i32]> {
        let mut rest = &mut self.channels[..];
        [self.list_lengths; N].into_iter().flatten().map_while(move |length| rest.split_off_mut(..length))
    }
}

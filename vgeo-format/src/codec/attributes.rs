//! Vertex attributes, as their differences from a prediction along the walk.
//!
//! The prediction is a parallelogram across the gate, shortened by a factor chosen for each stream: regular grids
//! want all of it, simplified surfaces about half, normals and colours little. Of a position only two coordinates are
//! predicted so; the third follows from them and the normals, since the vertex lies near the tangent plane.

use glam::IVec3;

use super::{
    bits::{BitReader, BitWriter},
    connectivity::Stencil,
    rice,
};
use crate::{
    FormatError,
    wire::{unzigzag, zigzag},
};

const REACH_BITS: u32 = 3;
/// A whole parallelogram.
const FULL_REACH: u32 = 4;

/// Scratch for one group's streams.
#[derive(Default)]
pub(super) struct Residuals {
    /// Where each vertex's residuals lie within a channel. Those of vertices without a gate, which are far larger,
    /// come last, so that they do not spoil the others' Rice parameters.
    places: Vec<u32>,
    gated: usize,
    channels: Vec<u32>,
}

/// The stencil's prediction, with the gate's midpoint at `reach` 0.
#[inline]
fn parallelogram<const N: usize>(values: &[[i32; N]], stencil: &Stencil, reach: u32) -> [i32; N] {
    let [a, b, c] = [stencil.ends[0], stencil.ends[1], stencil.opposite].map(|vertex| values[vertex as usize]);
    let reach = i64::from(reach);
    std::array::from_fn(|i| {
        (((i64::from(a[i]) + i64::from(b[i])) * (4 + reach) - 2 * reach * i64::from(c[i]) + 4) >> 3) as i32
    })
}

/// The plane through a gate's midpoint in which the next vertex should lie.
struct Tangent {
    /// The two axes along the plane, then the one nearest its normal.
    axes: [usize; 3],
    normal: [i32; 3],
    midpoint: [i32; 3],
}

impl Tangent {
    #[inline]
    fn new(positions: &[[i32; 3]], normals: &[IVec3], stencil: &Stencil, vertex: usize) -> Self {
        let ends = if stencil.has_gate() { stencil.ends.map(|end| end as usize) } else { [vertex; 2] };
        let normal = normals[ends[0]] + normals[ends[1]] + 2 * normals[vertex];
        let size = normal.abs();
        let steepest = usize::from(size.y > size.x).max(2 * usize::from(size.z > size.x.max(size.y)));
        let axes = [[1, 2, 0], [2, 0, 1], [0, 1, 2]][steepest];
        Self { axes, normal: normal.to_array(), midpoint: parallelogram(positions, stencil, 0) }
    }

    /// The third coordinate of the point in the plane that has the given first two.
    #[inline]
    fn height(&self, first: i32, second: i32) -> i32 {
        let [u, v, w] = self.axes;
        let along =
            |axis: usize, value: i32| i64::from(self.normal[axis]) * i64::from(value.wrapping_sub(self.midpoint[axis]));
        let drop = (along(u, first) + along(v, second)).checked_div(self.normal[w].into()).unwrap_or(0);
        self.midpoint[w].wrapping_sub(drop as i32)
    }
}

fn best_reach<const N: usize>(values: &[[i32; N]], stencils: &[Stencil]) -> u32 {
    let miss = |reach: u32| -> u64 {
        let sample = stencils.iter().zip(&values[1..]).step_by(stencils.len() / 64 + 1);
        sample
            .flat_map(|(stencil, value)| parallelogram(values, stencil, reach).into_iter().zip(value))
            .map(|(predicted, value)| u64::from(value.abs_diff(predicted).isqrt()))
            .sum()
    };
    (0..=FULL_REACH).min_by_key(|&reach| miss(reach)).expect("there are candidates")
}

/// In all that follows, `values` and `normals` are indexed by vertex number, and hold zeros at 0.
impl Residuals {
    pub fn begin_group(&mut self, stencils: &[Stencil]) {
        self.gated = stencils.iter().filter(|stencil| stencil.has_gate()).count();
        let mut next = [self.gated as u32, 0];
        self.places.clear();
        self.places.extend(stencils.iter().map(|stencil| {
            let place = &mut next[usize::from(stencil.has_gate())];
            std::mem::replace(place, *place + 1)
        }));
    }

    pub fn encode<const N: usize>(&mut self, values: &[[i32; N]], stencils: &[Stencil], out: &mut BitWriter) {
        let reach = best_reach(values, stencils);
        self.write::<N>(reach, out, |index| {
            let predicted = parallelogram(values, &stencils[index], reach);
            std::array::from_fn(|i| values[index + 1][i].wrapping_sub(predicted[i]))
        });
    }

    pub fn decode<const N: usize>(
        &mut self,
        stored: &[u8],
        stencils: &[Stencil],
        values: &mut Vec<[i32; N]>,
    ) -> Result<(), FormatError> {
        let reach = self.read(stored, values)?;
        for (index, stencil) in stencils.iter().enumerate() {
            let (predicted, residual) = (parallelogram(values, stencil, reach), self.residual::<N>(index));
            values[index + 1] = std::array::from_fn(|i| predicted[i].wrapping_add(residual[i]));
        }
        Ok(())
    }

    pub fn encode_positions(
        &mut self,
        values: &[[i32; 3]],
        normals: &[IVec3],
        stencils: &[Stencil],
        out: &mut BitWriter,
    ) {
        let reach = best_reach(values, stencils);
        self.write(reach, out, |index| {
            let (stencil, position) = (&stencils[index], values[index + 1]);
            let tangent = Tangent::new(values, normals, stencil, index + 1);
            let ([u, v, w], mut predicted) = (tangent.axes, parallelogram(values, stencil, reach));
            predicted[w] = tangent.height(position[u], position[v]);
            tangent.axes.map(|axis| position[axis].wrapping_sub(predicted[axis]))
        });
    }

    pub fn decode_positions(
        &mut self,
        stored: &[u8],
        normals: &[IVec3],
        stencils: &[Stencil],
        values: &mut Vec<[i32; 3]>,
    ) -> Result<(), FormatError> {
        let reach = self.read(stored, values)?;
        for (index, stencil) in stencils.iter().enumerate() {
            let tangent = Tangent::new(values, normals, stencil, index + 1);
            let ([u, v, w], predicted) = (tangent.axes, parallelogram(values, stencil, reach));
            let residual = self.residual::<3>(index);
            let (first, second) = (predicted[u].wrapping_add(residual[0]), predicted[v].wrapping_add(residual[1]));
            let position = &mut values[index + 1];
            position[u] = first;
            position[v] = second;
            position[w] = tangent.height(first, second).wrapping_add(residual[2]);
        }
        Ok(())
    }

    fn write<const N: usize>(&mut self, reach: u32, out: &mut BitWriter, residual_of: impl Fn(usize) -> [i32; N]) {
        let count = self.places.len();
        self.channels.resize(N * count, 0);
        for (index, &place) in self.places.iter().enumerate() {
            for (channel, residual) in residual_of(index).into_iter().enumerate() {
                self.channels[channel * count + place as usize] = zigzag(residual);
            }
        }
        out.put(reach, REACH_BITS);
        for channel in self.channels.chunks(count) {
            rice::write(&channel[..self.gated], out);
            rice::write(&channel[self.gated..], out);
        }
    }

    /// Reads the residuals, makes room in `values`, and gives the reach.
    fn read<const N: usize>(&mut self, stored: &[u8], values: &mut Vec<[i32; N]>) -> Result<u32, FormatError> {
        let count = self.places.len();
        values.resize(count + 1, [0; N]);
        self.channels.resize(N * count, 0);
        let mut bits = BitReader::new(stored);
        let reach = bits.take(REACH_BITS);
        for channel in self.channels.chunks_mut(count) {
            let (gated, lone) = channel.split_at_mut(self.gated);
            rice::read(gated, &mut bits)?;
            rice::read(lone, &mut bits)?;
        }
        bits.finish().map(|()| reach)
    }

    #[inline]
    fn residual<const N: usize>(&self, index: usize) -> [i32; N] {
        std::array::from_fn(|channel| {
            unzigzag(self.channels[channel * self.places.len() + self.places[index] as usize])
        })
    }
}

//! Vertex attributes, as their differences from a prediction along the walk.
//!
//! The prediction is a parallelogram across the gate, shortened by a factor chosen for each stream: regular grids
//! want all of it, simplified surfaces about half, normals and colours little. Of a position only two coordinates are
//! predicted so; the third follows from them and the normals, since the vertex lies near the tangent plane.

use std::hint::select_unpredictable as select;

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

/// The gate's midpoint, and the point `reach` quarters of the way from there to the parallelogram's fourth corner.
#[inline(always)]
fn parallelogram<const N: usize>(values: &[[i32; N]], stencil: &Stencil, reach: u32) -> ([i32; N], [i32; N]) {
    let (a, b) = (&values[stencil.ends[0] as usize], &values[stencil.ends[1] as usize]);
    let c = &values[stencil.opposite as usize];
    let (mut middle, mut predicted) = ([0; N], [0; N]);
    for i in 0..N {
        let sum = a[i].wrapping_add(b[i]);
        let beyond = sum.wrapping_sub(c[i] << 1).wrapping_mul(reach as i32).wrapping_add((sum & 1) * 4 + 4) >> 3;
        middle[i] = sum >> 1;
        predicted[i] = middle[i].wrapping_add(beyond);
    }
    (middle, predicted)
}

/// Where a position is expected: two coordinates by the parallelogram, and the third on the tangent plane.
struct Expected {
    /// The axis nearest the normal. In all that follows, coordinates are turned so that it comes last.
    steepest: usize,
    normal: [i32; 3],
    middle: [i32; 3],
    predicted: [i32; 3],
}

/// Turns coordinates so that `last` comes last.
#[inline(always)]
fn turned([x, y, z]: [i32; 3], last: usize) -> [i32; 3] {
    let pick = |for_x, for_y, for_z| select(last == 0, for_x, select(last == 1, for_y, for_z));
    [pick(y, z, x), pick(z, x, y), pick(x, y, z)]
}

impl Expected {
    #[inline(always)]
    fn new(positions: &[[i32; 3]], normals: &[IVec3], stencil: &Stencil, vertex: usize, reach: u32) -> Self {
        let mut normal = normals[vertex];
        if stencil.has_gate() {
            normal += normal + normals[stencil.ends[0] as usize] + normals[stencil.ends[1] as usize];
        }
        let size = normal.abs();
        let steepest = select(size.z > size.x.max(size.y), 2, usize::from(size.y > size.x));
        let (middle, predicted) = parallelogram(positions, stencil, reach);
        Self {
            steepest,
            normal: turned(normal.into(), steepest),
            middle: turned(middle, steepest),
            predicted: turned(predicted, steepest),
        }
    }

    /// The third coordinate of the point in the plane that has the given first two.
    #[inline(always)]
    fn height(&self, first: i32, second: i32) -> i32 {
        let along = |axis: usize, value: i32| self.normal[axis].wrapping_mul(value.wrapping_sub(self.middle[axis]));
        self.middle[2]
            .wrapping_sub(along(0, first).wrapping_add(along(1, second)).checked_div(self.normal[2]).unwrap_or(0))
    }
}

fn best_reach<const N: usize>(values: &[[i32; N]], stencils: &[Stencil]) -> u32 {
    let miss = |reach: u32| -> u64 {
        let sample = stencils.iter().zip(&values[1..]).step_by(stencils.len() / 64 + 1);
        sample
            .flat_map(|(stencil, value)| parallelogram(values, stencil, reach).1.into_iter().zip(value))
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
            let (_, predicted) = parallelogram(values, &stencils[index], reach);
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
            let (predicted, residual) = (parallelogram(values, stencil, reach).1, self.residual::<N>(index));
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
            let expected = Expected::new(values, normals, &stencils[index], index + 1, reach);
            let [u, v, w] = turned(values[index + 1], expected.steepest);
            [
                u.wrapping_sub(expected.predicted[0]),
                v.wrapping_sub(expected.predicted[1]),
                w.wrapping_sub(expected.height(u, v)),
            ]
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
            let (expected, [u, v, w]) =
                (Expected::new(values, normals, stencil, index + 1, reach), self.residual(index));
            let (u, v) = (u.wrapping_add(expected.predicted[0]), v.wrapping_add(expected.predicted[1]));
            // Turning by one axis is undone by turning by the other.
            let back = select(expected.steepest == 2, 2, expected.steepest ^ 1);
            values[index + 1] = turned([u, v, w.wrapping_add(expected.height(u, v))], back);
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
            bits = rice::read(lone, rice::read(gated, bits)?)?;
        }
        bits.finish().map(|()| reach)
    }

    #[inline(always)]
    fn residual<const N: usize>(&self, index: usize) -> [i32; N] {
        std::array::from_fn(|channel| {
            unzigzag(self.channels[channel * self.places.len() + self.places[index] as usize])
        })
    }
}

//! A cluster's *extras*: its tangents and second UVs, which follow its attributes if it has either.
//!
//! They are an [`ExtrasHeader`] and one word-aligned array. For each vertex the array holds, if there are tangents, 16
//! bits of octahedral tangent and a bit that is set where the tangent is mirrored; then u; then v.

use bytemuck::{Pod, Zeroable};

use super::words_of;
use crate::{Vertex, codec::BitReader};

/// The fixed-size part of a cluster's extras.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
pub struct ExtrasHeader {
    /// From bit 0: the widths of u and v (5 bits each), and [`Self::HAS_TANGENTS`]; in bits 16 to 23, the second UV
    /// grid's exponent + 127 (0 without second UVs).
    pub layout: u32,
    /// The minimum u and v, in grid steps.
    pub uv_origin: [i32; 2],
}

impl ExtrasHeader {
    /// The bit of [`layout`](Self::layout) that says that there are tangents.
    pub const HAS_TANGENTS: u32 = 1 << 10;

    /// The widths in bits of the tangent, u and v.
    pub(super) fn widths(&self) -> [u32; 3] {
        [if self.layout & Self::HAS_TANGENTS == 0 { 0 } else { 17 }, self.layout & 31, self.layout >> 5 & 31]
    }

    /// The length in words of this header and its array.
    pub(super) fn words(&self, vertices: u32) -> u32 {
        words_of::<Self>() + (vertices * self.widths().iter().sum::<u32>()).div_ceil(32)
    }
}

/// Fills in the tangents and second UVs of `vertices` from the extras at the start of `words`.
pub(super) fn unpack_extras(words: &[u32], vertices: &mut [Vertex]) {
    let (header, array) = words.split_at(words_of::<ExtrasHeader>() as usize);
    let header: ExtrasHeader = bytemuck::cast_slice(header)[0];
    let mut bits = BitReader::new(bytemuck::cast_slice(array));
    for vertex in vertices {
        let [tangent, u, v] = header.widths().map(|width| bits.take(width));
        vertex.tangent = (tangent as u16).to_le_bytes();
        vertex.mirrored = tangent >> 16 != 0;
        vertex.second_uv = [header.uv_origin[0] + u as i32, header.uv_origin[1] + v as i32];
    }
}

//! A cluster in the GPU's layout: a header, and three word-aligned arrays of fixed-width fields.
//!
//! The arrays are the triangles (three indices), the positions (x, y, z from the cluster's origin) and the other
//! attributes (normal, slot, u, v, colour). Each field is as wide as that cluster needs. Tangents and second
//! UVs follow as [extras](super::ExtrasHeader).

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::{extras::unpack_extras, words_of};
use crate::{
    Lod, Vertex,
    codec::{BitReader, width_of},
};

/// The fixed-size part of a cluster.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
pub struct ClusterHeader {
    /// The minimum corner of its bounding box, in grid steps.
    pub origin: [i32; 3],
    /// The size of its bounding box, 10 bits for each axis with x lowest. A size that is wider keeps its top 10 bits.
    pub size: u32,
    /// From bit 0: vertices − 1 (8 bits), triangles − 1 (7), the widths of x, y and z (5 each).
    pub shape: u32,
    /// The offset in words from this header to the packed arrays.
    pub data: u32,
    /// The offset in words from this header to the [`Link`]; 0 at the finest level.
    pub link: u32,
    /// A byte each: the position exponent + 127, the UV exponent + 127 (0 without UVs), the colour width, the level.
    pub layout: u32,
    /// From bit 0: the widths of the slot, u and v (5 bits each), and [`Self::HAS_EXTRAS`]; from bit 16, the lowest
    /// material slot.
    pub attributes: u32,
    /// The minimum u and v, in grid steps.
    pub uv_origin: [i32; 2],
    /// The page that it came from.
    pub page: u32,
}

/// The finer group that a cluster was simplified from.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Debug)]
pub struct Link {
    /// The centre and radius of that group's [`Lod`], bit for bit.
    pub sphere: [f32; 4],
    /// The error of that group's [`Lod`], bit for bit.
    pub error: f32,
    /// That group's page.
    pub page: u32,
    /// That group's index within its page.
    pub group: u32,
}

impl Link {
    pub(crate) fn new(lod: &Lod, page: u32, group: u32) -> Self {
        Self { sphere: lod.center.extend(lod.radius).into(), error: lod.error, page, group }
    }

    /// That group's error and bounding sphere.
    pub fn lod(&self) -> Lod {
        Lod { center: Vec3::from_slice(&self.sphere), radius: self.sphere[3], error: self.error }
    }
}

/// An unpacked cluster.
#[derive(Clone, PartialEq, Debug)]
pub struct Cluster {
    /// Its vertices.
    pub vertices: Vec<Vertex>,
    /// Its triangles, counter-clockwise from the front.
    pub triangles: Vec<[u8; 3]>,
}

fn field(word: u32, offset: u32, width: u32) -> u32 {
    word >> offset & ((1 << width) - 1)
}

impl ClusterHeader {
    /// The bit of [`attributes`](Self::attributes) that says that [extras](super::ExtrasHeader) follow the three arrays.
    pub const HAS_EXTRAS: u32 = 1 << 15;

    /// How many vertices the cluster has.
    pub fn vertex_count(&self) -> u32 {
        field(self.shape, 0, 8) + 1
    }

    /// How many triangles the cluster has.
    pub fn triangle_count(&self) -> u32 {
        field(self.shape, 8, 7) + 1
    }

    pub(super) fn index_width(&self) -> u32 {
        width_of(self.vertex_count() - 1)
    }

    pub(super) fn position_widths(&self) -> [u32; 3] {
        [15, 20, 25].map(|offset| field(self.shape, offset, 5))
    }

    /// The widths in bits of the normal, material slot, u, v and colour.
    pub(super) fn attribute_widths(&self) -> [u32; 5] {
        let [slot, u, v] = [0, 5, 10].map(|offset| field(self.attributes, offset, 5));
        [16, slot, u, v, field(self.layout, 16, 8)]
    }

    /// The lengths of the three arrays, in words.
    pub(super) fn array_words(&self) -> [u32; 3] {
        [
            self.triangle_count() * 3 * self.index_width(),
            self.vertex_count() * self.position_widths().iter().sum::<u32>(),
            self.vertex_count() * self.attribute_widths().iter().sum::<u32>(),
        ]
        .map(|bits| bits.div_ceil(32))
    }

    /// The header of cluster `index` of a decoded page, and the words from there on.
    fn at(page: &[u32], index: usize) -> (&Self, &[u32]) {
        let words = &page[index * words_of::<Self>() as usize..];
        (&bytemuck::cast_slice(&words[..words_of::<Self>() as usize])[0], words)
    }

    /// The link of cluster `index` of a decoded page.
    pub(crate) fn link_of(page: &[u32], index: usize) -> Option<&Link> {
        let (header, words) = Self::at(page, index);
        (header.link != 0)
            .then(|| &bytemuck::cast_slice(&words[header.link as usize..][..words_of::<Link>() as usize])[0])
    }
}

impl Cluster {
    /// Unpacks cluster `index` of a page that [`PageDecoder`](crate::PageDecoder) returned. This is the CPU
    /// equivalent of the shaders' decoding.
    ///
    /// # Panics
    /// If the page has no such cluster.
    pub fn unpack(page: &[u32], index: usize) -> Self {
        let (header, words) = ClusterHeader::at(page, index);
        let [index_words, position_words, attribute_words] = header.array_words();
        let reader = |start: u32| {
            let mut bits = BitReader::new(bytemuck::cast_slice(&words[(header.data + start) as usize..]));
            move |width: u32| bits.take(width)
        };
        let (mut indices, mut positions) = (reader(0), reader(index_words));
        let mut attributes = reader(index_words + position_words);
        let triangles =
            (0..header.triangle_count()).map(|_| [header.index_width(); 3].map(|width| indices(width) as u8));
        let vertices = (0..header.vertex_count()).map(|_| {
            let offset = header.position_widths().map(&mut positions);
            let [normal, slot, u, v, color] = header.attribute_widths().map(&mut attributes);
            Vertex {
                position: std::array::from_fn(|axis| header.origin[axis] + offset[axis] as i32),
                normal: (normal as u16).to_le_bytes(),
                slot: (slot + (header.attributes >> 16)) as u16,
                uv: [header.uv_origin[0] + u as i32, header.uv_origin[1] + v as i32],
                color: color.to_le_bytes(),
                ..Vertex::default()
            }
        });
        let mut vertices: Vec<Vertex> = vertices.collect();
        if header.attributes & ClusterHeader::HAS_EXTRAS != 0 {
            let start = header.data + index_words + position_words + attribute_words;
            unpack_extras(&words[start as usize..], &mut vertices);
        }
        Self { triangles: triangles.collect(), vertices }
    }
}

//! A cluster as the GPU holds it: a header, and three word-aligned arrays of fixed-width fields.
//!
//! The arrays are the triangles (three indices), the positions (x, y, z from the cluster's origin) and the other
//! attributes (normal, slot, u, v, colour). Each field is as wide as that cluster needs.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

use super::words_of;
use crate::{
    FormatError, Layout, Lod, MAX_CLUSTER_VERTICES, MAX_GRID_COORDINATE, Vertex,
    codec::{Channels, width_of},
    error::require,
};

/// A cluster's fixed part.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Debug)]
pub struct ClusterHeader {
    /// The least corner of its box, in grid steps.
    pub origin: [i32; 3],
    /// The size of its box: the top 10 bits of each coordinate's width, x lowest.
    pub size: u32,
    /// From bit 0: vertices − 1 (8 bits), triangles − 1 (7), the widths of x, y and z (5 each).
    pub shape: u32,
    /// From this header to the packed arrays.
    pub data: u32,
    /// From this header to the [`Link`]; 0 at the finest level.
    pub link: u32,
    /// A byte each: the position exponent + 127, the UV exponent + 127 (0 without UVs), the colour width, the level.
    pub layout: u32,
    /// From bit 0: the widths of the slot, u and v (5 bits each); from bit 16, the least slot.
    pub attributes: u32,
    /// The least u and v, in grid steps.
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
    /// That group's place among its page's.
    pub group: u32,
}

impl Link {
    pub(crate) fn new(lod: &Lod, page: u32, group: u32) -> Self {
        Self { sphere: lod.center.extend(lod.radius).into(), error: lod.error, page, group }
    }

    /// What that group is judged by.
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
    /// How many vertices the cluster has.
    pub fn vertex_count(&self) -> u32 {
        field(self.shape, 0, 8) + 1
    }

    /// How many triangles the cluster has.
    pub fn triangle_count(&self) -> u32 {
        field(self.shape, 8, 7) + 1
    }

    fn index_width(&self) -> u32 {
        width_of(self.vertex_count() - 1)
    }

    fn position_widths(&self) -> [u32; 3] {
        [15, 20, 25].map(|offset| field(self.shape, offset, 5))
    }

    /// Normal, slot, u, v, colour.
    fn attribute_widths(&self) -> [u32; 5] {
        let [slot, u, v] = [0, 5, 10].map(|offset| field(self.attributes, offset, 5));
        [16, slot, u, v, field(self.layout, 16, 8)]
    }

    /// The lengths of the three arrays.
    fn array_words(&self) -> [u32; 3] {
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
    /// Unpacks cluster `index` of a page that [`PageDecoder`](crate::PageDecoder) gave: the CPU twin of the shaders'
    /// decoding.
    ///
    /// # Panics
    /// If the page has no such cluster.
    pub fn unpack(page: &[u32], index: usize) -> Self {
        let (header, words) = ClusterHeader::at(page, index);
        let [index_words, position_words, _] = header.array_words();
        let reader = |start: u32| {
            let mut bit = (header.data + start) as usize * 32;
            move |width: u32| {
                let word = |index: usize| u64::from(words.get(index).copied().unwrap_or(0));
                let value = (word(bit / 32) | word(bit / 32 + 1) << 32) >> (bit % 32) & ((1 << width) - 1);
                bit += width as usize;
                value as u32
            }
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
            }
        });
        Self { triangles: triangles.collect(), vertices: vertices.collect() }
    }
}

/// Packs the clusters of a decoded group.
pub(crate) struct ClusterPacker {
    /// For each of the group's vertices, a serial number that it took when a cluster last used it.
    serials: Vec<u64>,
    next_serial: u64,
    /// The current cluster's vertices by number, with room for one that breaks the limit.
    vertices: [u32; 512],
    /// The current cluster's triangles, by place in `vertices`.
    triangles: Vec<[u32; 3]>,
}

impl Default for ClusterPacker {
    fn default() -> Self {
        Self { serials: Vec::new(), next_serial: 1, vertices: [0; 512], triangles: Vec::new() }
    }
}

/// The least value of each channel over `vertices`, and the span from it to the greatest.
#[inline]
fn range<const N: usize>(values: &[[i32; N]], vertices: &[u32]) -> Result<([i32; N], [u32; N]), FormatError> {
    let (mut min, mut max) = ([i32::MAX; N], [i32::MIN; N]);
    for &vertex in vertices {
        let value = values[vertex as usize];
        min = std::array::from_fn(|i| min[i].min(value[i]));
        max = std::array::from_fn(|i| max[i].max(value[i]));
    }
    let on_grid = (0..N).all(|i| min[i] > -MAX_GRID_COORDINATE && max[i] < MAX_GRID_COORDINATE);
    require(on_grid, "a vertex lies off the grid")?;
    Ok((min, std::array::from_fn(|i| max[i].abs_diff(min[i]))))
}

/// Writes fields into a zeroed array that has a spare word at its end, without branching on where words end.
struct FieldWriter<'a> {
    words: &'a mut [u32],
    at: usize,
    pending: u64,
    pending_bits: u32,
}

impl FieldWriter<'_> {
    #[inline]
    fn put(&mut self, value: u32, width: u32) {
        self.pending |= u64::from(value) << self.pending_bits;
        self.pending_bits += width;
        self.words[self.at] = self.pending as u32;
        self.at += self.pending_bits as usize / 32;
        self.pending >>= self.pending_bits & 32;
        self.pending_bits %= 32;
    }

    fn end_array(&mut self) {
        self.put(0, (32 - self.pending_bits) % 32);
    }
}

impl ClusterPacker {
    /// How many words the cluster takes, its header included.
    pub fn measure(
        &mut self,
        layout: &Layout,
        channels: &Channels,
        triangles: &[[u32; 3]],
    ) -> Result<u32, FormatError> {
        Ok(words_of::<ClusterHeader>() + self.gather(layout, channels, triangles)?.array_words().iter().sum::<u32>())
    }

    /// Numbers the cluster's vertices and makes its header, but for the offsets, the level and the page.
    fn gather(
        &mut self,
        layout: &Layout,
        channels: &Channels,
        triangles: &[[u32; 3]],
    ) -> Result<ClusterHeader, FormatError> {
        if self.serials.len() < channels.positions.len() {
            self.serials.resize(channels.positions.len(), 0);
        }
        let (first, mut next) = (self.next_serial, self.next_serial);
        self.triangles.resize(triangles.len(), [0; 3]);
        for (local, &vertex) in self.triangles.as_flattened_mut().iter_mut().zip(triangles.as_flattened()) {
            let serial = &mut self.serials[vertex as usize];
            let is_new = *serial < first;
            self.vertices[(next - first) as usize % 512] = vertex;
            *serial = std::hint::select_unpredictable(is_new, next, *serial);
            next += u64::from(is_new);
            *local = (*serial - first) as u32;
        }
        self.next_serial = next;
        let count = (next - first) as usize;
        require(count <= MAX_CLUSTER_VERTICES, "a cluster has too many vertices")?;
        let vertices = &self.vertices[..count];

        let mut header = ClusterHeader::zeroed();
        let spans;
        (header.origin, spans) = range(&channels.positions, vertices)?;
        header.shape = (count as u32 - 1) | (triangles.len() as u32 - 1) << 8;
        for (axis, span) in (0..).zip(spans) {
            header.shape |= width_of(span) << (15 + 5 * axis);
            header.size |= span >> width_of(span).saturating_sub(10) << (10 * axis);
        }
        let biased = |exponent: i8| (i32::from(exponent) + 127) as u32;
        header.layout = biased(layout.position_exponent) | if layout.colors { 32 << 16 } else { 0 };
        if let Some(exponent) = layout.uv_exponent {
            let (origin, [u, v]) = range(&channels.uvs, vertices)?;
            header.uv_origin = origin;
            header.layout |= biased(exponent) << 8;
            header.attributes |= width_of(u) << 5 | width_of(v) << 10;
        }
        if layout.slots {
            let ([least], [span]) = range(&channels.slots, vertices)?;
            require(least >= 0 && least as u32 + span <= u16::MAX.into(), "a material slot is out of range")?;
            header.attributes |= width_of(span) | (least as u32) << 16;
        }
        Ok(header)
    }

    /// Appends the cluster's arrays to `page`, and gives its header, with `data` counted from the page's start.
    pub fn pack(
        &mut self,
        layout: &Layout,
        channels: &Channels,
        triangles: &[[u32; 3]],
        page: &mut Vec<u32>,
    ) -> Result<ClusterHeader, FormatError> {
        let header = ClusterHeader { data: page.len() as u32, ..self.gather(layout, channels, triangles)? };
        let vertices = || self.vertices[..header.vertex_count() as usize].iter().map(|&vertex| vertex as usize);
        let end = page.len() + header.array_words().iter().sum::<u32>() as usize;
        page.resize(end + 1, 0);
        let mut out = FieldWriter { words: &mut page[header.data as usize..], at: 0, pending: 0, pending_bits: 0 };

        let width = header.index_width();
        for [a, b, c] in &self.triangles {
            out.put(a | b << width | c << (2 * width), 3 * width);
        }
        out.end_array();

        let widths = header.position_widths();
        let stride = widths.iter().sum();
        for vertex in vertices() {
            let [x, y, z] = (IVec3::from(channels.positions[vertex]) - IVec3::from(header.origin)).as_uvec3().into();
            if stride <= 32 {
                out.put(x | y << widths[0] | z.wrapping_shl(widths[0] + widths[1]), stride);
            } else {
                out.put(x, widths[0]);
                out.put(y, widths[1]);
                out.put(z, widths[2]);
            }
        }
        out.end_array();

        let [_, slot_width, u_width, v_width, _] = header.attribute_widths();
        for vertex in vertices() {
            out.put(u16::from_le_bytes(channels.normals[vertex].map(|side| side as u8)).into(), 16);
            if layout.slots {
                out.put(channels.slots[vertex][0] as u32 - (header.attributes >> 16), slot_width);
            }
            if layout.uv_exponent.is_some() {
                out.put((channels.uvs[vertex][0] - header.uv_origin[0]) as u32, u_width);
                out.put((channels.uvs[vertex][1] - header.uv_origin[1]) as u32, v_width);
            }
            if layout.colors {
                out.put(u32::from_le_bytes(channels.colors[vertex].map(|part| part as u8)), 32);
            }
        }
        out.end_array();
        page.truncate(end);
        Ok(header)
    }
}

//! Packs the clusters of a decoded group into the layout of [`ClusterHeader`].

use bytemuck::Zeroable;
use wide::i32x4;

use super::{ClusterHeader, ExtrasHeader, words_of};
use crate::{
    FormatError, Layout, MAX_GRID_COORDINATE,
    codec::{Channels, WalkedCluster, width_of},
    error::require,
};

/// The padding that [`pack`] needs after a cluster's end, because it always writes eight bytes at a time.
pub(crate) const PADDING_WORDS: usize = 2;

/// Writes bit fields with unaligned 8-byte stores, so that it never branches on word boundaries.
struct FieldWriter<'a> {
    bytes: &'a mut [u8],
    at: u32,
    pending: u64,
    pending_bits: u32,
}

impl FieldWriter<'_> {
    const MAX_WIDTH: u32 = 56;

    #[inline(always)]
    fn put(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        self.bytes[self.at as usize..self.at as usize + 8].copy_from_slice(&self.pending.to_le_bytes());
        self.at += self.pending_bits / 8;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits %= 8;
    }

    fn end_array(&mut self) {
        self.at = (self.at + u32::from(self.pending_bits > 0)).next_multiple_of(4);
        (self.pending, self.pending_bits) = (0, 0);
    }

    /// Writes the triangles' indices, two triangles with each store.
    #[inline(always)]
    fn put_triangles(&mut self, cluster: &WalkedCluster, width: u32) {
        let (pairs, odd) = cluster.triangles.as_chunks();
        for [first, second] in pairs {
            self.put(first.packed(width) | second.packed(width) << (3 * width), 6 * width);
        }
        if let [last] = odd {
            self.put(last.packed(width), 3 * width);
        }
    }
}

/// Returns each channel's minimum over `vertices`, and its span: the maximum minus the minimum.
#[inline]
fn range<const N: usize>(values: &[i32x4], vertices: &[u32]) -> Result<([i32; N], [u32; N]), FormatError> {
    let (mut min, mut max) = (i32x4::splat(i32::MAX), i32x4::splat(i32::MIN));
    for &vertex in vertices {
        (min, max) = (min.min(values[vertex as usize]), max.max(values[vertex as usize]));
    }
    let (min, max) = (min.to_array(), max.to_array());
    let on_grid = (0..N).all(|i| min[i] > -MAX_GRID_COORDINATE && max[i] < MAX_GRID_COORDINATE);
    require(on_grid, "a vertex lies off the grid")?;
    Ok((std::array::from_fn(|i| min[i]), std::array::from_fn(|i| max[i].abs_diff(min[i]))))
}

/// A grid's exponent as an `f32` stores it.
fn biased(exponent: i8) -> u32 {
    (i32::from(exponent) + 127) as u32
}

/// The cluster's header, with the offsets, the level and the page left at zero.
fn header(layout: &Layout, channels: &Channels, cluster: &WalkedCluster) -> Result<ClusterHeader, FormatError> {
    let vertices = cluster.vertices;
    let mut header = ClusterHeader::zeroed();
    let spans;
    (header.origin, spans) = range(&channels.positions, vertices)?;
    header.shape = (vertices.len() as u32 - 1) | (cluster.triangles.len() as u32 - 1) << 8;
    for (axis, span) in (0..).zip(spans) {
        header.shape |= width_of(span) << (15 + 5 * axis);
        header.size |= span >> width_of(span).saturating_sub(10) << (10 * axis);
    }
    header.layout = biased(layout.position_exponent) | if layout.colors { 32 << 16 } else { 0 };
    if let Some(exponent) = layout.uv_exponent {
        let (origin, [u, v]) = range(&channels.uvs, vertices)?;
        header.uv_origin = origin;
        header.layout |= biased(exponent) << 8;
        header.attributes |= width_of(u) << 5 | width_of(v) << 10;
    }
    if layout.slots {
        let ([min_slot], [span]) = range(&channels.slots, vertices)?;
        require(min_slot >= 0 && min_slot as u32 + span <= u16::MAX.into(), "a material slot is out of range")?;
        header.attributes |= width_of(span) | (min_slot as u32) << 16;
    }
    if layout.has_extras() {
        header.attributes |= ClusterHeader::HAS_EXTRAS;
    }
    Ok(header)
}

fn extras_header(layout: &Layout, channels: &Channels, vertices: &[u32]) -> Result<ExtrasHeader, FormatError> {
    let mut header = ExtrasHeader::zeroed();
    if layout.tangents {
        header.layout |= ExtrasHeader::HAS_TANGENTS;
    }
    if let Some(exponent) = layout.second_uv_exponent {
        let (origin, [u, v]) = range(&channels.second_uvs, vertices)?;
        header.uv_origin = origin;
        header.layout |= width_of(u) | width_of(v) << 5 | biased(exponent) << 16;
    }
    Ok(header)
}

/// How many words the cluster takes, its header included.
pub(crate) fn packed_words(layout: &Layout, channels: &Channels, cluster: &WalkedCluster) -> Result<u32, FormatError> {
    let header = header(layout, channels, cluster)?;
    let mut words = words_of::<ClusterHeader>() + header.array_words().iter().sum::<u32>();
    if layout.has_extras() {
        words += extras_header(layout, channels, cluster.vertices)?.words(header.vertex_count());
    }
    Ok(words)
}

/// Appends the cluster's arrays to `page`, and returns its header, with `data` counted from the page's start.
pub(crate) fn pack(
    layout: &Layout,
    channels: &Channels,
    cluster: &WalkedCluster,
    page: &mut Vec<u32>,
) -> Result<ClusterHeader, FormatError> {
    let header = ClusterHeader { data: page.len() as u32, ..header(layout, channels, cluster)? };
    let vertices = || cluster.vertices.iter().map(|&vertex| vertex as usize);
    let end = page.len() + header.array_words().iter().sum::<u32>() as usize;
    page.resize(end + PADDING_WORDS, 0);
    let bytes = bytemuck::cast_slice_mut(&mut page[header.data as usize..]);
    let mut out = FieldWriter { bytes, at: 0, pending: 0, pending_bits: 0 };

    match header.index_width() {
        // Nearly all clusters have 7-bit indices, so this case is inlined separately, with constant shifts.
        7 => out.put_triangles(cluster, 7),
        width => out.put_triangles(cluster, width),
    }
    out.end_array();

    let widths = header.position_widths();
    let (positions, stride) = (&channels.positions[..], widths.iter().sum());
    let offset =
        |vertex: usize, axis: usize| u64::from((positions[vertex].as_array()[axis] - header.origin[axis]) as u32);
    if stride <= FieldWriter::MAX_WIDTH {
        for vertex in vertices() {
            out.put(
                offset(vertex, 0) | offset(vertex, 1) << widths[0] | offset(vertex, 2) << (widths[0] + widths[1]),
                stride,
            );
        }
    } else {
        for vertex in vertices() {
            for (axis, width) in widths.into_iter().enumerate() {
                out.put(offset(vertex, axis), width);
            }
        }
    }
    out.end_array();

    let normals = &channels.normals[..];
    let normal = |vertex: usize| [0, 1].map(|side| normals[vertex].as_array()[side] as u8);
    let [normal_width, slot_width, u_width, v_width, color_width] = header.attribute_widths();
    if slot_width + u_width + v_width + color_width == 0 {
        // With only normals, every vertex takes exactly two bytes.
        for (vertex, field) in vertices().zip(out.bytes[out.at as usize..].as_chunks_mut().0) {
            *field = normal(vertex);
        }
    } else {
        for vertex in vertices() {
            let slot =
                if layout.slots { channels.slots[vertex].as_array()[0] as u32 - (header.attributes >> 16) } else { 0 };
            out.put((u32::from(u16::from_le_bytes(normal(vertex))) | slot << 16).into(), normal_width + slot_width);
            if layout.uv_exponent.is_some() {
                out.put((channels.uvs[vertex].as_array()[0] - header.uv_origin[0]) as u64, u_width);
                out.put((channels.uvs[vertex].as_array()[1] - header.uv_origin[1]) as u64, v_width);
            }
            if layout.colors {
                out.put(
                    u32::from_le_bytes(channels.colors[vertex].as_array().map(|part| part as u8)).into(),
                    color_width,
                );
            }
        }
    }
    page.truncate(end);
    if layout.has_extras() {
        pack_extras(layout, channels, cluster.vertices, page)?;
    }
    Ok(header)
}

/// Appends the extras of a cluster with these `vertices` to `page`.
fn pack_extras(layout: &Layout, channels: &Channels, vertices: &[u32], page: &mut Vec<u32>) -> Result<(), FormatError> {
    let header = extras_header(layout, channels, vertices)?;
    let end = page.len() + header.words(vertices.len() as u32) as usize;
    page.extend(bytemuck::cast_slice::<_, u32>(&[header]));
    let start = page.len();
    page.resize(end + PADDING_WORDS, 0);
    let mut out =
        FieldWriter { bytes: bytemuck::cast_slice_mut(&mut page[start..]), at: 0, pending: 0, pending_bits: 0 };
    let [tangent_width, u_width, v_width] = header.widths();
    for &vertex in vertices {
        if layout.tangents {
            out.put(channels.tangents[vertex as usize].into(), tangent_width);
        }
        if layout.second_uv_exponent.is_some() {
            let uv = channels.second_uvs[vertex as usize].as_array();
            out.put((uv[0] - header.uv_origin[0]) as u64, u_width);
            out.put((uv[1] - header.uv_origin[1]) as u64, v_width);
        }
    }
    page.truncate(end);
    Ok(())
}

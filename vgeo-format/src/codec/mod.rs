//! The compressed encoding of a group: its [`connectivity`], followed by one stream for each of its [`attributes`].

mod attributes;
mod bits;
mod channels;
mod connectivity;
mod corners;
mod positions;
mod queue;
mod rice;
mod streams;
mod tangents;
mod vertices;
mod walk;

use wide::i32x4;

use self::{
    attributes::Residuals,
    connectivity::WalkEncoder,
    positions::PositionCodec,
    rice::{RiceReader, RiceWriter},
    streams::Stream,
    tangents::TangentCodec,
    walk::Walk,
};
pub(crate) use self::{
    bits::{BitReader, width_of},
    channels::Channels,
    streams::Streams,
    walk::WalkedCluster,
};
use crate::{
    FormatError, GridBox, Layout, MAX_CLUSTER_TRIANGLES, Vertex,
    gpu::packed_words,
    wire::{FieldReader, Put},
};

/// The most channels in a stream. Positions have three, and their low bits count as a fourth.
const MAX_CHANNELS: usize = 4;

/// A group's clusters in their stored encoding.
#[derive(Clone, Debug)]
pub struct EncodedGroup {
    pub(crate) bytes: Vec<u8>,
    pub(crate) bounds: GridBox,
    pub(crate) clusters: u32,
    pub(crate) triangles: u32,
    /// The clusters' length in the GPU's layout, or `None` if one of them exceeds the format's limits.
    pub(crate) vram_words: Option<u32>,
}

impl EncodedGroup {
    /// The box around its vertices.
    pub fn bounds(&self) -> GridBox {
        self.bounds
    }
}

/// The scratch memory that encoder and decoder both need.
#[derive(Default)]
struct Scratch {
    walk: Walk,
    residuals: Residuals,
    positions: PositionCodec,
    tangents: TangentCodec,
    channels: Channels,
}

/// Encodes groups. It holds scratch memory, so keep one for each thread.
#[derive(Default)]
pub struct GroupEncoder {
    scratch: Scratch,
    connectivity: WalkEncoder,
    rice: RiceWriter,
}

impl GroupEncoder {
    /// Encodes `clusters`, whose triangles index `vertices`. They compress best when neighbours are adjacent in the
    /// list. Triangles keep their winding, but not their order or their first corner.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn encode(&mut self, layout: &Layout, vertices: &[Vertex], clusters: &[&[[u32; 3]]]) -> EncodedGroup {
        let Self { scratch: Scratch { walk, residuals, positions, tangents, channels }, connectivity, rice } = self;
        walk.begin_group();
        let mut encoded = EncodedGroup {
            bytes: clusters.iter().map(|cluster| cluster.len() as u8).collect(),
            bounds: GridBox::EMPTY,
            clusters: clusters.len() as u32,
            triangles: clusters.iter().map(|cluster| cluster.len() as u32).sum(),
            vram_words: None,
        };
        let walked = connectivity.write(walk, vertices.len(), clusters, rice);
        let bytes = &mut encoded.bytes;
        bytes.put_sized(&rice.take_bytes());
        if walked.is_err() {
            return encoded;
        }

        let stencils;
        (stencils, residuals.list_lengths) = walk.vertices.end_group();
        let numbered = || connectivity.order.iter().map(|&index| &vertices[index as usize]);
        for (stream, _) in Streams::of(layout) {
            match stream {
                Stream::Normal => {
                    residuals.encode::<2>(fill(&mut channels.normals, numbered().map(|v| v.normal)), stencils, rice);
                    positions.set_normals(&channels.normals);
                }
                Stream::Position => {
                    let values = fill(&mut channels.positions, numbered().map(|v| v.position));
                    positions.encode(values, stencils, residuals, rice);
                }
                Stream::Uv => residuals.encode::<2>(fill(&mut channels.uvs, numbered().map(|v| v.uv)), stencils, rice),
                Stream::Color => {
                    residuals.encode::<4>(fill(&mut channels.colors, numbered().map(|v| v.color)), stencils, rice)
                }
                Stream::Slot => {
                    residuals.encode::<1>(fill(&mut channels.slots, numbered().map(|v| [v.slot])), stencils, rice)
                }
                Stream::SecondUv => residuals.encode::<2>(
                    fill(&mut channels.second_uvs, numbered().map(|v| v.second_uv)),
                    stencils,
                    rice,
                ),
                Stream::Tangent | Stream::Unknown => continue,
            }
            bytes.put_sized(&rice.take_bytes());
        }
        // Tangents are the last stream, and are predicted from the others.
        if layout.tangents {
            tangents.encode(layout, walk, channels, numbered(), rice);
            bytes.put_sized(&rice.take_bytes());
        }

        encoded.bounds = GridBox::around(numbered().map(|v| v.position));
        encoded.vram_words = walk.clusters().map(|cluster| packed_words(layout, channels, &cluster).ok()).sum();
        encoded
    }
}

/// Replaces `channel` with a zero entry followed by `values`, with one component in each SIMD lane.
fn fill<T: Into<i32> + Copy, const N: usize>(
    channel: &mut Vec<i32x4>,
    values: impl Iterator<Item = [T; N]>,
) -> &[i32x4] {
    let in_lanes = |value: [T; N]| std::array::from_fn(|lane| value.get(lane).map_or(0, |&part| part.into()));
    channel.clear();
    channel.push(i32x4::ZERO);
    channel.extend(values.map(in_lanes).map(i32x4::from_array));
    channel
}

/// Decodes groups into scratch memory.
#[derive(Default)]
pub(crate) struct GroupDecoder {
    scratch: Scratch,
    unary: Vec<u8>,
}

impl GroupDecoder {
    /// Returns the group's vertex attributes and its clusters.
    pub fn decode(
        &mut self,
        fields: &mut FieldReader,
        layout: &Layout,
        streams: &Streams,
        clusters: u32,
    ) -> Result<(&Channels, impl Iterator<Item = WalkedCluster<'_>> + use<'_>), FormatError> {
        let Scratch { walk, residuals, positions, tangents, channels } = &mut self.scratch;
        let sizes = fields.take(clusters as usize)?;
        walk.begin_group();
        // Each step takes one edge as its gate, and no edge is taken twice.
        let max_steps = 3 * MAX_CLUSTER_TRIANGLES * sizes.len();
        connectivity::read(walk, RiceReader::new(fields.sized()?, max_steps, &mut self.unary)?, sizes)?;
        let stencils;
        (stencils, residuals.list_lengths) = walk.vertices.end_group();
        let (vertex_count, mut stored_tangents) = (stencils.len(), None);
        for &stream in &streams.0 {
            let stored = fields.sized()?;
            if stream == Stream::Tangent {
                stored_tangents = Some(stored);
            }
            if matches!(stream, Stream::Tangent | Stream::Unknown) {
                continue;
            }
            let mut rice = RiceReader::new(stored, MAX_CHANNELS * stencils.len(), &mut self.unary)?;
            match stream {
                Stream::Normal => {
                    residuals.decode::<2>(&mut rice, stencils, &mut channels.normals)?;
                    positions.set_normals(&channels.normals);
                }
                Stream::Position => positions.decode(&mut rice, stencils, residuals, &mut channels.positions)?,
                Stream::Uv => residuals.decode::<2>(&mut rice, stencils, &mut channels.uvs)?,
                Stream::Color => residuals.decode::<4>(&mut rice, stencils, &mut channels.colors)?,
                Stream::Slot => residuals.decode::<1>(&mut rice, stencils, &mut channels.slots)?,
                Stream::SecondUv => residuals.decode::<2>(&mut rice, stencils, &mut channels.second_uvs)?,
                Stream::Tangent | Stream::Unknown => {}
            }
            rice.finish()?;
        }
        // Tangents are predicted from the other streams, so they are decoded last wherever they are listed.
        if let Some(stored) = stored_tangents {
            let mut rice = RiceReader::new(stored, MAX_CHANNELS * vertex_count, &mut self.unary)?;
            tangents.decode(layout, walk, vertex_count, &mut rice, channels)?;
            rice.finish()?;
        }
        Ok((channels, walk.clusters()))
    }
}

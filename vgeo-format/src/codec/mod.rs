//! The stored encoding of a group: its [`connectivity`], then one stream of [`attributes`] after another.

mod attributes;
mod bits;
mod connectivity;
mod front;
mod rice;
mod streams;

use glam::IVec3;

use self::{
    attributes::Residuals,
    bits::BitWriter,
    connectivity::{Walk, WalkEncoder},
    streams::Stream,
};
pub(crate) use self::{bits::width_of, streams::Streams};
use crate::{
    FormatError, GridBox, Layout, MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, Vertex,
    error::require,
    gpu::ClusterPacker,
    model::unfold_normal,
    wire::{Fields, Put},
};

/// A group's attributes by vertex number. Number 0 is no vertex, and holds zeros.
#[derive(Default)]
pub(crate) struct Channels {
    pub positions: Vec<[i32; 3]>,
    pub normals: Vec<[i32; 2]>,
    pub uvs: Vec<[i32; 2]>,
    pub colors: Vec<[i32; 4]>,
    pub slots: Vec<[i32; 1]>,
    unfolded_normals: Vec<IVec3>,
}

impl Channels {
    fn unfold_normals(&mut self) {
        self.unfolded_normals.clear();
        self.unfolded_normals.extend(self.normals.iter().map(|normal| unfold_normal(normal.map(|side| side as u8))));
    }
}

/// A group's clusters in their stored encoding.
#[derive(Clone, Debug)]
pub struct EncodedGroup {
    pub(crate) bytes: Vec<u8>,
    pub(crate) bounds: GridBox,
    pub(crate) clusters: u32,
    pub(crate) triangles: u32,
    /// Their length as the GPU holds them; `None` if a cluster is past the limits.
    pub(crate) vram_words: Option<u32>,
}

/// Encodes groups. It holds scratch memory, so keep one for each thread.
#[derive(Default)]
pub struct GroupEncoder {
    connectivity: WalkEncoder,
    residuals: Residuals,
    channels: Channels,
    packer: ClusterPacker,
    bits: BitWriter,
}

impl GroupEncoder {
    /// Encodes `clusters`, whose triangles index `vertices`. Clusters compress best next to their neighbours.
    /// Triangles keep their winding, but not their order or their first corner.
    ///
    /// # Panics
    /// If there is no triangle, or an index is out of range.
    pub fn encode(&mut self, layout: &Layout, vertices: &[Vertex], clusters: &[&[[u32; 3]]]) -> EncodedGroup {
        let Self { connectivity, residuals, channels, packer, bits } = self;
        connectivity.encode(vertices.len(), clusters, bits);
        let (stencils, triangles) = (connectivity.walk.stencils(), &connectivity.walk.triangles);
        residuals.begin_group(stencils);

        let sizes: Vec<u8> = clusters.iter().map(|cluster| cluster.len().try_into().unwrap_or(0)).collect();
        let mut bytes = sizes.clone();
        bytes.put_varint(stencils.len());
        bytes.put_sized(&bits.take_bytes());

        let numbered = || connectivity.order.iter().map(|&index| &vertices[index as usize]);
        for (stream, _) in Streams::of(layout) {
            match stream {
                Stream::Normal => {
                    residuals.encode(fill(&mut channels.normals, numbered().map(|v| v.normal)), stencils, bits);
                    channels.unfold_normals();
                }
                Stream::Position => {
                    let positions = fill(&mut channels.positions, numbered().map(|v| v.position));
                    residuals.encode_positions(positions, &channels.unfolded_normals, stencils, bits);
                }
                Stream::Uv => residuals.encode(fill(&mut channels.uvs, numbered().map(|v| v.uv)), stencils, bits),
                Stream::Color => {
                    residuals.encode(fill(&mut channels.colors, numbered().map(|v| v.color)), stencils, bits)
                }
                Stream::Slot => {
                    residuals.encode(fill(&mut channels.slots, numbered().map(|v| [v.slot])), stencils, bits)
                }
                Stream::Unknown => {}
            }
            bytes.put_sized(&bits.take_bytes());
        }

        let vram_words = check_sizes(&sizes).ok().and_then(|()| {
            split(triangles, &sizes).map(|cluster| packer.measure(layout, channels, cluster).ok()).sum()
        });
        let bounds = GridBox::around(channels.positions[1..].iter().copied());
        EncodedGroup { bytes, bounds, clusters: clusters.len() as u32, triangles: triangles.len() as u32, vram_words }
    }
}

fn fill<T: Into<i32>, const N: usize>(
    channel: &mut Vec<[i32; N]>,
    values: impl Iterator<Item = [T; N]>,
) -> &[[i32; N]] {
    channel.clear();
    channel.push([0; N]);
    channel.extend(values.map(|value| value.map(Into::into)));
    channel
}

fn check_sizes(sizes: &[u8]) -> Result<(), FormatError> {
    let in_range = sizes.iter().all(|&size| (1..=MAX_CLUSTER_TRIANGLES).contains(&size.into()));
    require(in_range, "a cluster's count of triangles is out of range")
}

fn split<'a>(mut triangles: &'a [[u32; 3]], sizes: &'a [u8]) -> impl Iterator<Item = &'a [[u32; 3]]> {
    sizes.iter().map_while(move |&size| triangles.split_off(..size.into()))
}

/// Decodes groups into scratch memory.
#[derive(Default)]
pub(crate) struct GroupDecoder {
    walk: Walk,
    residuals: Residuals,
    channels: Channels,
}

impl GroupDecoder {
    /// Gives the group's vertices, and each cluster's triangles.
    pub fn decode<'a, 'stored: 'a>(
        &'a mut self,
        fields: &mut Fields<'stored>,
        streams: &Streams,
        clusters: u32,
    ) -> Result<(&'a Channels, impl Iterator<Item = &'a [[u32; 3]]> + use<'a>), FormatError> {
        let Self { walk, residuals, channels } = self;
        let sizes: &'a [u8] = fields.take(clusters as usize)?;
        check_sizes(sizes)?;
        let vertex_count = fields.count(sizes.len() * MAX_CLUSTER_VERTICES, "a group has too many vertices")?;
        walk.decode(fields.sized()?, sizes, vertex_count)?;
        let stencils = walk.stencils();
        residuals.begin_group(stencils);
        for stream in &streams.0 {
            let stored = fields.sized()?;
            match stream {
                Stream::Normal => {
                    residuals.decode(stored, stencils, &mut channels.normals)?;
                    channels.unfold_normals();
                }
                Stream::Position => {
                    residuals.decode_positions(
                        stored,
                        &channels.unfolded_normals,
                        stencils,
                        &mut channels.positions,
                    )?;
                }
                Stream::Uv => residuals.decode(stored, stencils, &mut channels.uvs)?,
                Stream::Color => residuals.decode(stored, stencils, &mut channels.colors)?,
                Stream::Slot => residuals.decode(stored, stencils, &mut channels.slots)?,
                Stream::Unknown => {}
            }
        }
        Ok((channels, split(&walk.triangles, sizes)))
    }
}

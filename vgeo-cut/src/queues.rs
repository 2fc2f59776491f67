//! A view's queues and its list of clusters: how long they are, and how they grow from the GPU's own counts.

use bytemuck::{Pod, Zeroable};
use glam::UVec2;
use vgeo_gpu::{Gpu, grown_capacity};

// Indices into `Counters::lengths`, as in `cut/bindings.wesl`.
pub(crate) const ROOT_SPANS: usize = 0;
pub(crate) const PIECE_SPANS: usize = 1;
pub(crate) const CLUSTER_SPANS: usize = 2;
pub(crate) const DEFERRED_INSTANCES: usize = 3;
pub(crate) const DEFERRED_GROUPS: usize = 4;
pub(crate) const DEFERRED_CLUSTERS: usize = 5;
const RESERVED: usize = 7;

const ITEM_BYTES: u64 = 8;

/// The start of `Cut` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable, Default)]
pub(crate) struct Counters {
    pub draws: [wgpu::util::DrawIndirectArgs; 2],
    pub lengths: [[u32; 8]; 2],
    pub overflowed: u32,
    pub stats: [u32; 7],
}

/// What a view's cut did in one frame. It arrives a few frames late.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub struct CutStats {
    /// Clusters handed to the rasteriser.
    pub clusters_drawn: u32,
    /// Their triangles, back faces included.
    pub triangles_drawn: u32,
    /// Clusters that were tested.
    pub clusters_tested: u32,
    /// Instances, pieces and groups that were tested.
    pub nodes_visited: u32,
    /// Clusters drawn coarser than τ asks.
    pub clamped: u32,
    /// Pushes that found a queue full. The frame drew something coarser instead, and the queue has grown since.
    pub overflowed: u32,
}

impl Counters {
    pub fn stats(&self) -> CutStats {
        let [nodes_visited, clusters_tested, triangles_drawn, clamped, ..] = self.stats;
        let clusters_drawn = self.draws.iter().map(|draw| draw.instance_count).sum();
        CutStats {
            clusters_drawn,
            triangles_drawn,
            clusters_tested,
            nodes_visited,
            clamped,
            overflowed: self.overflowed,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct Capacities {
    pub spans: u32,
    pub clusters: u32,
    pub instances: u32,
}

impl Capacities {
    /// Far more than a usual view needs, because a frame that overflows shows some instances very coarsely.
    pub fn usual(size: UVec2) -> Self {
        let clusters = ((1 << 18) + size.element_product() / 8).next_multiple_of(1 << 18);
        Self { spans: clusters / 2, clusters, instances: 0 }
    }

    /// These capacities, grown for a recent frame's counts.
    pub fn fitting(self, counters: &Counters) -> Self {
        let spans =
            counters.lengths.iter().map(|lengths| lengths[ROOT_SPANS].max(lengths[PIECE_SPANS])).max().unwrap_or(0);
        Self {
            spans: grown_capacity(self.spans, spans),
            clusters: grown_capacity(self.clusters, counters.lengths[0][RESERVED]),
            ..self
        }
    }

    /// Within one binding, and within the 25 bits that name a cluster in the visibility buffer.
    pub fn within_limits(self, gpu: &Gpu, instances: u32) -> Self {
        let instances = self.instances.max(instances.next_power_of_two());
        let room = (gpu.max_binding_bytes() / ITEM_BYTES) as u32 - 2 * instances;
        Self { spans: self.spans.min(room / 8), clusters: self.clusters.min(room / 4).min(1 << 24), instances }
    }

    /// Where each queue starts, and then where the last ends.
    pub fn starts(self) -> [u32; 8] {
        let Self { spans, clusters, instances } = self;
        let mut next = 0;
        [spans, spans, clusters, instances, clusters, clusters, instances, 0].map(|length| {
            next += length;
            next - length
        })
    }
}

pub(crate) struct Queues {
    pub capacities: Capacities,
    pub work: wgpu::Buffer,
    /// [`Counters`], and then the clusters.
    pub cut: wgpu::Buffer,
}

impl Queues {
    pub fn new(gpu: &Gpu, capacities: Capacities) -> Self {
        let cut_bytes =
            size_of::<Counters>() as u64 + ITEM_BYTES * u64::from(capacities.clusters + capacities.instances);
        Self {
            capacities,
            work: gpu.storage("vgeo queues", ITEM_BYTES * u64::from(capacities.starts()[7])),
            // Bindings round a struct's size up to its alignment.
            cut: gpu.buffer(
                "vgeo cut",
                cut_bytes.next_multiple_of(16),
                wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT,
            ),
        }
    }
}

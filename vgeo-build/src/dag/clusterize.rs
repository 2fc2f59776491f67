//! Splits a patch into clusters, within the format's limits on a cluster's triangles and vertices.

use vgeo_format::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES};

use super::components::Components;
use super::patch::Patch;
use crate::split::{Item, split};

/// Reorders the triangles cluster by cluster, and returns each cluster's triangle count. Small components are kept
/// whole.
pub(super) fn clusterize(patch: &mut Patch, components: Option<&Components>) -> Vec<usize> {
    let item = |(index, &triangle): (u32, &[u32; 3])| {
        let component = components.map(|components| components.of(patch.points[triangle[0] as usize]));
        let [a, b, c] =
            component.filter(|component| component.is_small()).map_or(triangle, |component| [component.point; 3]);
        let at = |vertex: u32| patch.vertices[vertex as usize].position;
        Item::at_centroid([at(a), at(b), at(c)], index)
    };
    let mut items: Vec<Item> = (0..).zip(&patch.triangles).map(item).collect();

    let mut counter = VertexCounter { seen_in: vec![0; patch.vertices.len()], round: 0 };
    // If the vertex limit is reached before the triangle limit, make clusters smaller, with a margin for the
    // vertices that a cut duplicates.
    let crowded = patch.vertices.len() > items.len();
    let used = if crowded { counter.count(patch, &items) } else { 1 };
    let run =
        (MAX_CLUSTER_VERTICES * 15 / 16 * items.len() / used).clamp(MAX_CLUSTER_VERTICES / 3, MAX_CLUSTER_TRIANGLES);
    let run = if items.len() <= MAX_CLUSTER_TRIANGLES { MAX_CLUSTER_TRIANGLES } else { run };
    split(&mut items, run);
    let mut sizes = Vec::with_capacity(items.len().div_ceil(run));
    for cluster in items.chunks_mut(run) {
        if counter.count(patch, cluster) <= MAX_CLUSTER_VERTICES {
            sizes.push(cluster.len());
        } else {
            let half = cluster.len().div_ceil(2);
            split(cluster, half);
            sizes.extend([half, cluster.len() - half]);
        }
    }
    patch.triangles = items.iter().map(|item| patch.triangles[item.index as usize]).collect();
    sizes
}

struct VertexCounter {
    seen_in: Vec<u32>,
    round: u32,
}

impl VertexCounter {
    /// How many different vertices these triangles use.
    fn count(&mut self, patch: &Patch, triangles: &[Item]) -> usize {
        self.round += 1;
        let mut count = 0;
        for item in triangles {
            for vertex in patch.triangles[item.index as usize] {
                count += usize::from(std::mem::replace(&mut self.seen_in[vertex as usize], self.round) != self.round);
            }
        }
        count
    }
}

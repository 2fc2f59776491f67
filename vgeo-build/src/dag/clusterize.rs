//! Splits a patch into clusters, within the format's limits on a cluster's triangles and vertices.

use vgeo_format::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES};

use super::components::Components;
use super::patch::Patch;
use super::simplify::MeshFacts;
use crate::split::{Item, cut, split};

/// A slot with this many of a patch's triangles gets clusters of its own.
const OWN_CLUSTERS_FROM: usize = MAX_CLUSTER_TRIANGLES;

/// Reorders the triangles cluster by cluster, and returns each cluster's triangle count. Small components are kept
/// whole.
pub(super) fn clusterize(patch: &mut Patch, components: Option<&Components>, mesh: &MeshFacts) -> Vec<usize> {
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
    if mesh.layout.slots {
        split_by_slot(&mut items, run, patch, mesh);
    } else {
        split(&mut items, run);
    }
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

/// Splits as [`split`] does, but mixes slots in as few runs as it can. Two layers in one cluster would each bring a
/// border, and an opaque triangle in a masked cluster is drawn more slowly.
fn split_by_slot(items: &mut [Item], run: usize, patch: &Patch, mesh: &MeshFacts) {
    let slot = |item: &Item| patch.vertices[patch.triangles[item.index as usize][0] as usize].slot;
    items.sort_by_key(slot);
    let mut keys = vec![(false, None); items.len()];
    for of_slot in items.chunk_by(|a, b| slot(a) == slot(b)) {
        let own = slot(&of_slot[0]);
        let key = (mesh.slots.material(own).is_opaque, (of_slot.len() >= OWN_CLUSTERS_FROM).then_some(own));
        of_slot.iter().for_each(|item| keys[item.index as usize] = key);
    }
    items.sort_by_key(|item| keys[item.index as usize]);
    // Each class first fills the last run of the one before.
    let mut room = 0;
    for class in items.chunk_by_mut(|a, b| keys[a.index as usize] == keys[b.index as usize]) {
        if class.len() > room {
            let rest = if room == 0 { &mut *class } else { cut(class, room).1 };
            split(rest, run);
        }
        room = (room + run - class.len() % run) % run;
    }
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

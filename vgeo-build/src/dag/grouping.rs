//! Gathers a level's clusters into groups, and finds the points that groups share.
//!
//! Clusters that share many points are grouped together. A border that was locked has kept all its points, so it tends
//! to end up inside a group, where it can be simplified. Splitting by position alone would cut along the same planes at
//! every level, and those borders would never be simplified.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use meshopt::VertexDataAdapter;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::patch::Cluster;
use crate::hash::hash_point;
use crate::split::{Item, cut};

/// The most clusters that one thread partitions.
const BLOCK: usize = 4096;

/// Groups of about `size` clusters, neighbours next to each other.
pub(super) fn group(clusters: Vec<Cluster>, size: usize, level: usize) -> Vec<Vec<Cluster>> {
    if clusters.len() <= size + size / 3 {
        return vec![clusters];
    }
    let item = |(index, cluster): (usize, &Cluster)| Item { at: cluster.vertices[0].position, index: index as u32 };
    let mut items: Vec<Item> = clusters.par_iter().enumerate().map(item).collect();
    let groups = partition_blocks(&clusters, &mut items, size, level);
    let mut clusters: Vec<Option<Cluster>> = clusters.into_iter().map(Some).collect();
    let take = |members: Vec<u32>| members.iter().filter_map(|&member| clusters[member as usize].take()).collect();
    groups.into_iter().map(take).collect()
}

fn partition_blocks(clusters: &[Cluster], items: &mut [Item], size: usize, level: usize) -> Vec<Vec<u32>> {
    if items.len() <= BLOCK.max(4 * size) {
        return partition(clusters, items, size);
    }
    // Cut off-centre, and differently at each level, so that no block's border stays locked.
    let (low, high) = cut(items, items.len() / 16 * [7, 9, 6, 10][level % 4]);
    let (mut groups, more) =
        rayon::join(|| partition_blocks(clusters, low, size, level), || partition_blocks(clusters, high, size, level));
    groups.extend(more);
    groups
}

fn partition(clusters: &[Cluster], items: &mut [Item], size: usize) -> Vec<Vec<u32>> {
    items.sort_unstable_by_key(|item| item.index);
    let mut numbers = FxHashMap::with_capacity_and_hasher(items.len() * 32, Default::default());
    let (mut positions, mut indices, mut counts) = (Vec::<[f32; 3]>::new(), Vec::new(), Vec::new());
    for cluster in items.iter().map(|item| &clusters[item.index as usize]) {
        // A cluster of loose components has no boundary, so add a few interior points to give it a position.
        let inner = cluster.vertices[cluster.boundary..].iter().step_by(16).map(|vertex| vertex.position);
        let start = indices.len();
        indices.extend(cluster.boundary().chain(inner).map(|point| {
            *numbers.entry(hash_point(point)).or_insert_with(|| {
                positions.push(point.map(|steps| steps as f32));
                positions.len() as u32 - 1
            })
        }));
        counts.push((indices.len() - start) as u32);
    }
    let mut labels = vec![0; items.len()];
    let count = meshopt::partition_clusters_with_positions(&mut labels, &indices, &counts, &adapter(&positions), size);
    let mut groups = vec![Vec::new(); count];
    for (item, label) in items.iter().zip(labels) {
        groups[label as usize].push(item.index);
    }
    groups
}

/// Positions as meshopt takes them.
pub(super) fn adapter(positions: &[[f32; 3]]) -> VertexDataAdapter<'_> {
    VertexDataAdapter::new(bytemuck::cast_slice(positions), size_of::<[f32; 3]>(), 0).expect("the stride is the size")
}

/// The points that more than one group uses.
///
/// A lock-free hash set. An entry holds 40 bits of a point's hash and the group that owns it. A collision would only
/// lock a point needlessly.
pub(super) struct SharedPoints {
    table: Vec<AtomicU64>,
}

impl SharedPoints {
    const VACANT: u64 = 0;
    const OWNER: u64 = (1 << 24) - 1;

    pub fn new(groups: &[Vec<Cluster>]) -> Self {
        let boundaries: usize = groups.iter().flatten().map(|cluster| cluster.boundary).sum();
        let entries = (0..(boundaries + 1).next_power_of_two()).into_par_iter().with_min_len(1 << 15);
        let shared = Self { table: entries.map(|_| AtomicU64::new(Self::VACANT)).collect() };
        groups.par_iter().enumerate().for_each(|(group, clusters)| {
            clusters.iter().flat_map(Cluster::boundary).for_each(|point| shared.claim(point, group as u64 + 1));
        });
        shared
    }

    fn claim(&self, point: [i32; 3], owner: u64) {
        let hash = hash_point(point);
        let claim = hash & !Self::OWNER | owner;
        for entry in self.probe(hash) {
            match entry.compare_exchange(Self::VACANT, claim, Relaxed, Relaxed) {
                // The entry is of another point.
                Err(held) if held ^ claim > Self::OWNER => continue,
                // Another group has this point. An owner of all ones marks it as shared.
                Err(held) if held != claim => return entry.store(claim | Self::OWNER, Relaxed),
                _ => return,
            }
        }
    }

    /// Whether a point on some cluster's boundary is shared.
    pub fn contains(&self, point: [i32; 3]) -> bool {
        let hash = hash_point(point);
        let held = self.probe(hash).map(|entry| entry.load(Relaxed)).find(|held| held ^ hash <= Self::OWNER);
        held.is_some_and(|held| held & Self::OWNER == Self::OWNER)
    }

    fn probe(&self, hash: u64) -> impl Iterator<Item = &AtomicU64> {
        let mask = self.table.len() - 1;
        (0..=mask).map(move |step| &self.table[(hash as usize).wrapping_add(step) & mask])
    }
}

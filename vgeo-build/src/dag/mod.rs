//! Builds the DAG, level by level: group clusters, lock what groups share, halve each group, split it into clusters.
//!
//! After Karis, Stubbe and Wihlidal, "Nanite: A Deep Dive". Each group is one task, from gathering its clusters to
//! encoding them, so its data stays in cache and nothing that it does depends on the order of tasks.

mod collapse;
mod coverage;
mod crush;
mod fans;
mod grouping;
mod patch;
mod pieces;
mod quadric;
mod shape;
mod thin;

use std::time::Duration;

use glam::Vec3A;
use rayon::prelude::*;
use vgeo_format::{DagGroup, GridBox, GroupEncoder, Layout, Lod, MAX_CLUSTER_TRIANGLES, MAX_GROUP_CLUSTERS};
use web_time::Instant;

use crate::LevelReport;
use crate::source::Source;
use grouping::SharedPoints;
use patch::Cluster;
pub(crate) use patch::{Patch, PatchBuilder};
use pieces::Pieces;

/// Triangles in a group of level 0.
pub(crate) const GROUP_TRIANGLES: usize = 32 * MAX_CLUSTER_TRIANGLES;
/// Clusters that a later group aims at; it may get a third more.
const GROUP_CLUSTERS: usize = 24;
/// A connected piece of at most this many triangles is kept whole, and its area is conserved.
pub(crate) const SMALL_PIECE: usize = 128;
/// The last cluster is halved until it has about this many triangles.
const ROOT_TRIANGLES: usize = 16;
/// A group or level that keeps more of its triangles than this is stuck.
const STUCK_ABOVE: f64 = 0.85;

/// All groups, finest level first.
#[derive(Default)]
pub(crate) struct Dag {
    pub groups: Vec<DagGroup>,
    pub levels: Vec<LevelReport>,
    /// Summed over threads.
    pub encoding: Duration,
}

impl Dag {
    pub fn build(source: Source) -> Self {
        let mut dag = Self::default();
        let mut level = Level {
            layout: source.layout(),
            bounds: source.tolerances.bounds,
            number: 0,
            stalls: 0,
            alone: source.group_count() == 1,
        };
        let first = (0..source.group_count()).into_par_iter().map_init(GroupEncoder::default, |encoder, group| {
            let mut patch = source.patch(group);
            let sizes = patch.split(None);
            level.finish_group(encoder, patch, &sizes, vec![None; sizes.len()], group, &[])
        });
        let mut outcomes: Vec<Outcome> = first.collect();
        drop(source);

        loop {
            let clusters = dag.add_level(outcomes);
            if clusters.is_empty() {
                return dag;
            }
            let left: usize = clusters.iter().map(|cluster| cluster.triangles.len()).sum();
            level.stalls += u32::from(is_stuck(left, dag.levels[level.number].triangles as usize));
            level.number += 1;
            // Larger groups lock less.
            let size = (GROUP_CLUSTERS << level.stalls.min(8)).min(MAX_GROUP_CLUSTERS / 2);
            let groups = grouping::group(clusters, size, level.number);
            level.alone = groups.len() == 1;
            let shared = SharedPoints::new(&groups);
            let next = groups.into_par_iter().enumerate().map_init(GroupEncoder::default, |encoder, (index, group)| {
                let patch = Patch::join(&group, |point| shared.contains(point));
                let sizes: Vec<usize> = group.iter().map(|cluster| cluster.triangles.len()).collect();
                let finer = group.into_iter().map(|cluster| Some(cluster.finer)).collect();
                level.finish_group(encoder, patch, &sizes, finer, dag.groups.len() + index, &dag.groups)
            });
            outcomes = next.collect();
        }
    }

    /// Takes in a level's groups, and returns the clusters of the next.
    fn add_level(&mut self, outcomes: Vec<Outcome>) -> Vec<Cluster> {
        let (mut report, mut clusters) = (LevelReport::default(), Vec::new());
        for outcome in outcomes {
            report.groups += 1;
            report.clusters += outcome.group.finer.len() as u64;
            report.triangles += outcome.triangles as u64;
            report.error = report.error.max(outcome.drawn_error);
            self.encoding += outcome.encoding;
            self.groups.push(outcome.group);
            clusters.extend(outcome.coarser);
        }
        self.levels.push(report);
        clusters
    }
}

fn is_stuck(after: usize, before: usize) -> bool {
    after as f64 > before as f64 * STUCK_ABOVE
}

/// What the groups of a level have in common.
struct Level {
    layout: Layout,
    /// The source's box, which no level leaves.
    bounds: GridBox,
    number: usize,
    /// How many levels so far were stuck.
    stalls: u32,
    /// Whether there is just one group.
    alone: bool,
}

/// A finished group, and the clusters that replace it: none for the root.
struct Outcome {
    group: DagGroup,
    coarser: Vec<Cluster>,
    triangles: usize,
    /// The largest error among the group's own clusters.
    drawn_error: f32,
    encoding: Duration,
}

impl Level {
    /// Encodes and simplifies the group numbered `index`, whose triangles form clusters of the given sizes.
    fn finish_group(
        &self,
        encoder: &mut GroupEncoder,
        mut patch: Patch,
        sizes: &[usize],
        finer: Vec<Option<u32>>,
        index: usize,
        earlier: &[DagGroup],
    ) -> Outcome {
        let start = Instant::now();
        let encoded = encoder.encode(&self.layout, &patch.vertices, &patch.runs(sizes));
        let encoding = start.elapsed();

        let triangles = patch.triangles.len();
        let may_be_root = self.alone && sizes.len() == 1;
        let halved =
            if may_be_root && triangles <= ROOT_TRIANGLES * 5 / 4 { None } else { Some(self.halve(&mut patch)) };
        let halved = halved.filter(|_| !(may_be_root && is_stuck(patch.triangles.len(), triangles)));

        let step = self.layout.position_step() as f32;
        let parts = finer.iter().flatten().map(|&group| earlier[group as usize].lod);
        let drawn_error = parts.clone().fold(0f32, |error, part| error.max(part.error));
        let mut lod = Lod::enclosing(parts.chain([sphere(&patch, step)]));
        let mut coarser = Vec::new();
        if let Some(halved) = halved {
            // The errors of successive levels are nearly independent, so they add as squares.
            lod.error = lod.error.hypot(halved.error.max(0.25) * step);
            let sizes = patch.split(halved.pieces.as_ref());
            coarser = patch.clusters(&sizes, index as u32);
        } else {
            lod.error = Lod::ROOT_ERROR;
        }
        let group = DagGroup { level: self.number as u8, lod, finer, encoded };
        Outcome { group, coarser, triangles, drawn_error, encoding }
    }

    /// Leaves the patch with about half its triangles, and never with none.
    fn halve(&self, patch: &mut Patch) -> Halved {
        let before = patch.triangles.len();
        let target = match before / 2 {
            half if half > MAX_CLUSTER_TRIANGLES => (half + 48) / MAX_CLUSTER_TRIANGLES * MAX_CLUSTER_TRIANGLES,
            half => half.max(ROOT_TRIANGLES).min(before),
        };
        let original = patch.clone();
        let pieces = Pieces::new(patch);
        let mut error = collapse::collapse(patch, pieces.as_ref(), &self.layout, self.bounds, target);
        if patch.triangles.is_empty() {
            *patch = original;
        }
        // A group may be stuck only for its locks, which the next level lifts; so force waits until a level has stalled.
        if self.stalls > 0
            && is_stuck(patch.triangles.len(), before)
            && let Some((crushed, moved)) = crush::crush(patch, target, self.stalls > 2)
        {
            patch.triangles = crushed;
            error += moved;
        }
        Halved { error, pieces }
    }
}

struct Halved {
    /// In grid steps.
    error: f32,
    pieces: Option<Pieces>,
}

/// A sphere around all of a patch's vertices, in object units.
fn sphere(patch: &Patch, step: f32) -> Lod {
    let positions = (0..patch.vertices.len() as u32).map(|vertex| patch.position(vertex));
    let (min, max) = positions.clone().fold((Vec3A::MAX, Vec3A::MIN), |(min, max), at| (min.min(at), max.max(at)));
    let center = (min + max) / 2.0;
    let radius = positions.fold(0f32, |most, at| most.max(at.distance_squared(center))).sqrt();
    Lod { center: (center * step).into(), radius: radius * step, error: 0.0 }
}

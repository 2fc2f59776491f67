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
mod sphere;
mod thin;

use std::time::Duration;

use rayon::prelude::*;
use vgeo_format::{
    DagGroup, GridBox, GroupEncoder, Layout, Lod, MAX_CLUSTER_TRIANGLES, MAX_GROUP_CLUSTERS, MAX_LEVELS,
};
use web_time::Instant;

use crate::source::Source;
use crate::{BuildError, LevelReport};
use grouping::SharedPoints;
use patch::Cluster;
pub(crate) use patch::{Patch, PatchBuilder};
use pieces::Pieces;

/// Triangles in a group of level 0.
pub(crate) const GROUP_TRIANGLES: usize = 32 * MAX_CLUSTER_TRIANGLES;
/// Clusters that a later group aims at; it may get a third more.
const GROUP_CLUSTERS: usize = 24;
/// The most that it aims at, however many levels have been stuck.
const LARGEST_GROUP_CLUSTERS: usize = MAX_GROUP_CLUSTERS / 2;
/// A mesh is given up after this many levels in a row, of the largest groups, have each taken off under a hundredth.
const FUTILE_LEVELS: u32 = 3;
/// A connected piece of at most this many triangles is kept whole, and its area is conserved.
pub(crate) const SMALL_PIECE: usize = 128;
/// The last cluster is halved until it has about this many triangles.
const ROOT_TRIANGLES: usize = 16;
/// A group or level that keeps more of its triangles than this is stuck.
const STUCK_ABOVE: f64 = 0.85;
/// In grid steps. Even a lossless level has an error, so that a cut within zero is the source itself.
const LEAST_ERROR: f32 = 0.25;

type OnGroup<'a> = &'a (dyn Fn(usize) + Sync);

/// All groups, finest level first.
#[derive(Default)]
pub(crate) struct Dag {
    pub groups: Vec<DagGroup>,
    pub levels: Vec<LevelReport>,
    /// Summed over threads.
    pub encoding: Duration,
}

impl Dag {
    /// `on_group` is told the triangles of each group that is finished.
    pub fn build(source: Source, on_group: OnGroup) -> Result<Self, BuildError> {
        Self::with_largest_group(source, LARGEST_GROUP_CLUSTERS, on_group)
    }

    fn with_largest_group(source: Source, largest_group: usize, on_group: OnGroup) -> Result<Self, BuildError> {
        let mut dag = Self::default();
        let mut level = Level {
            on_group,
            layout: source.layout(),
            bounds: source.tolerances.bounds,
            number: 0,
            stalled: false,
            stalls: 0,
            alone: source.group_count() == 1,
        };
        let first = (0..source.group_count()).into_par_iter().map_init(GroupEncoder::default, |encoder, index| {
            let mut patch = source.patch(index);
            let pieces = Pieces::new(&patch);
            let sizes = patch.split(pieces.as_ref());
            level.finish_group(encoder, Group { index, patch, pieces, finer: vec![None; sizes.len()], sizes }, &[])
        });
        let mut outcomes: Vec<Outcome> = first.collect();
        drop(source);

        let (mut size, mut futile) = (0, 0);
        loop {
            let clusters = dag.add_level(outcomes);
            if clusters.is_empty() {
                return Ok(dag);
            }
            let left: usize = clusters.iter().map(|cluster| cluster.triangles.len()).sum();
            let before = dag.levels[level.number].triangles as usize;
            futile = if size == largest_group && left > before - before / 100 { futile + 1 } else { 0 };
            if futile == FUTILE_LEVELS || dag.levels.len() == MAX_LEVELS {
                return Err(BuildError::Tangled);
            }
            level.stalled = is_stuck(left, before);
            level.stalls += u32::from(level.stalled);
            level.number += 1;
            // Larger groups lock less.
            size = (GROUP_CLUSTERS << level.stalls.min(8)).min(largest_group);
            let groups = grouping::group(clusters, size, level.number);
            level.alone = groups.len() == 1;
            let shared = SharedPoints::new(&groups);
            let next = groups.into_par_iter().enumerate().map_init(GroupEncoder::default, |encoder, (index, group)| {
                let patch = Patch::join(&group, |point| shared.contains(point));
                let sizes = group.iter().map(|cluster| cluster.triangles.len()).collect();
                let finer = group.into_iter().map(|cluster| Some(cluster.finer)).collect();
                let (index, pieces) = (dag.groups.len() + index, Pieces::new(&patch));
                level.finish_group(encoder, Group { index, patch, pieces, sizes, finer }, &dag.groups)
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
struct Level<'a> {
    on_group: OnGroup<'a>,
    layout: Layout,
    /// The source's box, which no level leaves.
    bounds: GridBox,
    number: usize,
    /// Whether the last level was stuck, and how many have been.
    stalled: bool,
    stalls: u32,
    /// Whether there is just one group.
    alone: bool,
}

/// A group on its way in.
struct Group {
    /// Its number among all levels' groups.
    index: usize,
    patch: Patch,
    pieces: Option<Pieces>,
    /// For each cluster, how many of the patch's triangles it has, and the group that it was simplified from.
    sizes: Vec<usize>,
    finer: Vec<Option<u32>>,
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

impl Level<'_> {
    /// Encodes a group and simplifies it. `earlier` holds the groups of all finer levels.
    fn finish_group(&self, encoder: &mut GroupEncoder, group: Group, earlier: &[DagGroup]) -> Outcome {
        let Group { index, patch, pieces, sizes, finer } = group;
        let start = Instant::now();
        let encoded = encoder.encode(&self.layout, &patch.vertices, &patch.runs(&sizes));
        let encoding = start.elapsed();

        let triangles = patch.triangles.len();
        let may_be_root = self.alone && sizes.len() == 1;
        let halved = (!may_be_root || triangles > ROOT_TRIANGLES * 5 / 4).then(|| self.halve(&patch, pieces.as_ref()));
        let halved = halved.filter(|(halved, _)| !(may_be_root && is_stuck(halved.triangles.len(), triangles)));

        let step = self.layout.position_step() as f32;
        let mut parts: Vec<Lod> = finer.iter().flatten().map(|&group| earlier[group as usize].lod).collect();
        parts.dedup();
        let drawn_error = parts.iter().fold(0f32, |error, part| error.max(part.error));
        let mut lod = sphere::enclose(parts, &patch, halved.as_ref().map(|(halved, _)| halved), step);
        let coarser = if let Some((mut halved, error)) = halved {
            // The errors of successive levels are nearly independent, so they add as squares.
            lod.error = lod.error.hypot(error.max(LEAST_ERROR) * step);
            let sizes = halved.split(pieces.as_ref());
            halved.clusters(&sizes, index as u32)
        } else {
            lod.error = Lod::ROOT_ERROR;
            Vec::new()
        };
        let group = DagGroup { level: self.number as u8, lod, finer, encoded };
        (self.on_group)(triangles);
        Outcome { group, coarser, triangles, drawn_error, encoding }
    }

    /// The patch with about half its triangles, never with none, and the error of that in grid steps.
    fn halve(&self, patch: &Patch, pieces: Option<&Pieces>) -> (Patch, f32) {
        let (mut halved, target) = (patch.clone(), target_triangles(patch));
        let mut error = collapse::collapse(&mut halved, pieces, &self.layout, self.bounds, target);
        if halved.triangles.is_empty() {
            (halved, error) = (patch.clone(), 0.0);
        }
        // A group may be stuck only for its locks, which the next level lifts; so force waits until a level stalls.
        if (self.stalled || self.alone)
            && is_stuck(halved.triangles.len(), patch.triangles.len())
            && let Some(moved) = crush::crush(&mut halved, target.min(patch.triangles.len() / 2), self.stalls > 2)
        {
            error += moved;
        }
        (halved, error)
    }
}

/// About half of a patch's triangles, in whole clusters; more where halving would leave little but its locked points.
fn target_triangles(patch: &Patch) -> usize {
    const FULL: usize = MAX_CLUSTER_TRIANGLES;
    let before = patch.triangles.len();
    let free = patch.locked.iter().filter(|&&locked| !locked).count() as f64 / patch.locked.len() as f64;
    let half = before - (before as f64 * (0.7 * free).min(0.5)) as usize;
    // An odd cluster counts for much in a small group, where rounding down would make the error jump.
    let rounded = (half + if half < 4 * FULL { FULL / 2 } else { FULL * 3 / 8 }) / FULL * FULL;
    if half > FULL && !is_stuck(rounded, before) { rounded } else { half.max(ROOT_TRIANGLES).min(before) }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    /// The groups are kept small, so that a small mesh will do.
    #[test]
    fn a_scrambled_mesh_of_many_groups_is_given_up_early() {
        let (mut mesh, mut random) = (crate::samples::torus(60, 10), fastrand::Rng::with_seed(1));
        let vertices = mesh.positions.len() as u32;
        mesh.triangles = (0..30_000).map(|_| [0; 3].map(|_| random.u32(..vertices))).collect();
        let (source, worked) = (Source::new(mesh, &Default::default()).unwrap(), AtomicUsize::new(0));
        let built = Dag::with_largest_group(source, GROUP_CLUSTERS, &|triangles| {
            worked.fetch_add(triangles, Relaxed);
        });
        assert!(matches!(built, Err(BuildError::Tangled)));
        assert!(worked.into_inner() < 10 * 30_000);
    }
}

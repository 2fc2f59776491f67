//! Builds the DAG, level by level: group clusters, lock what groups share, halve each group, split it into clusters.
//!
//! After Karis, Stubbe and Wihlidal, "Nanite: A Deep Dive". Each group is one task, from gathering its clusters to
//! encoding them, so its data stays in cache and nothing that it does depends on the order of tasks.

mod blend;
mod clearance;
mod clusterize;
mod collapse;
mod components;
mod coverage;
mod creases;
mod exposure;
mod fans;
mod fusion;
mod grouping;
mod halve;
mod hidden;
mod normals;
mod opacity;
mod patch;
mod quadric;
mod queue;
mod raster;
mod shape;
mod simplify;
mod sphere;
mod stitching;
mod strands;
mod thinning;
mod vertex_clustering;
mod voxels;

use std::time::Duration;

use rayon::prelude::*;
use vgeo_format::{DagGroup, GroupEncoder, Lod, MAX_GROUP_CLUSTERS, MAX_LEVELS};
use web_time::Instant;

use crate::hints::BuildHints;
use crate::mesh::prepared::PreparedMesh;
use crate::{BuildError, LevelReport};
use clusterize::clusterize;
use components::Components;
use grouping::SharedPoints;
use patch::{Cluster, Patch};
use simplify::MeshFacts;

/// The target number of clusters in a group above level 0. A group may get a third more.
const GROUP_CLUSTERS: usize = 24;
/// The target doubles whenever a level stalls, up to this.
const MAX_TARGET_CLUSTERS: usize = MAX_GROUP_CLUSTERS / 2;
/// The build fails after this many consecutive levels, at the largest group size, that each remove under 1% of the
/// triangles.
const MAX_FUTILE_LEVELS: u32 = 3;
/// The last cluster is halved until it has about this many triangles.
const ROOT_TRIANGLES: usize = 16;
/// A group or level has stalled if it keeps more than this fraction of its triangles.
const STALL_RATIO: f64 = 0.85;
/// The smallest error of a simplified group, in grid steps. Even a lossless level has an error, so that the cut at
/// error zero is the source itself.
const MIN_ERROR: f32 = 0.25;

type OnGroup<'a> = &'a (dyn Fn(usize) + Sync);

/// All groups, finest level first.
#[derive(Default)]
pub(crate) struct Dag {
    pub groups: Vec<DagGroup>,
    pub levels: Vec<LevelReport>,
    /// Time spent on encoding, summed over threads.
    pub encoding: Duration,
}

impl Dag {
    /// Builds all levels. `on_group` is called with the triangle count of each finished group.
    pub fn build(source: PreparedMesh, hints: &BuildHints, on_group: OnGroup) -> Result<Self, BuildError> {
        Self::with_largest_group(source, hints, MAX_TARGET_CLUSTERS, on_group)
    }

    fn with_largest_group(
        source: PreparedMesh,
        hints: &BuildHints,
        largest_group: usize,
        on_group: OnGroup,
    ) -> Result<Self, BuildError> {
        let mut dag = Self::default();
        let mut level = Level {
            on_group,
            mesh: MeshFacts {
                layout: source.layout(),
                bounds: source.bounds(),
                is_closed: source.is_closed,
                spare_bits: source.snapped.spare_bits,
                opacity: hints.opacity,
                slots: hints.slots,
            },
            number: 0,
            stalled: false,
            stalls: 0,
            is_single_group: source.group_count() == 1,
        };
        let first = (0..source.group_count()).into_par_iter().map_init(GroupEncoder::default, |encoder, index| {
            let mut patch = Patch::of_group(&source, index);
            let components = Components::new(&patch);
            let sizes = clusterize(&mut patch, components.as_ref(), &level.mesh);
            let (finer, stitched) = (vec![None; sizes.len()], stitching::stitched(&patch, &source.stitches));
            level.finish_group(encoder, Group { index, patch, components, finer, sizes, stitched }, &[])
        });
        let mut outcomes: Vec<Outcome> = first.collect();
        // One connected surface hides little of itself.
        let mut wants_exposure = source.has_several_components;
        drop(source);

        let (mut size, mut futile) = (0, 0);
        loop {
            let mut clusters = dag.add_level(outcomes);
            if clusters.is_empty() {
                return Ok(dag);
            }
            let left: usize = clusters.iter().map(|cluster| cluster.triangles.len()).sum();
            let before = dag.levels[level.number].triangles as usize;
            futile = if size == largest_group && left > before - before / 100 { futile + 1 } else { 0 };
            if futile == MAX_FUTILE_LEVELS || dag.levels.len() == MAX_LEVELS {
                return Err(BuildError::Tangled);
            }
            if wants_exposure && exposure::TRIANGLES.contains(&left) {
                exposure::measure(&mut clusters, &level.mesh);
                wants_exposure = false;
            }
            level.stalled = has_stalled(left, before);
            if level.stalled {
                level.stalls += 1;
            }
            level.number += 1;
            // After a stall, use larger groups: a smaller fraction of their points is locked.
            size = (GROUP_CLUSTERS << level.stalls.min(8)).min(largest_group);
            let groups = grouping::group(clusters, size, level.number);
            level.is_single_group = groups.len() == 1;
            let shared = SharedPoints::new(&groups);
            let next = groups.into_par_iter().enumerate().map_init(GroupEncoder::default, |encoder, (index, group)| {
                let patch = Patch::join(&group, |point| shared.contains(point));
                let sizes = group.iter().map(|cluster| cluster.triangles.len()).collect();
                let finer = group.into_iter().map(|cluster| Some(cluster.finer)).collect();
                let (index, components) = (dag.groups.len() + index, Components::new(&patch));
                let group = Group { index, patch, components, sizes, finer, stitched: None };
                level.finish_group(encoder, group, &dag.groups)
            });
            outcomes = next.collect();
        }
    }

    /// Adds a level's groups, and returns the clusters of the next level.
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

fn has_stalled(after: usize, before: usize) -> bool {
    after as f64 > before as f64 * STALL_RATIO
}

/// What the groups of a level have in common.
struct Level<'a> {
    on_group: OnGroup<'a>,
    mesh: MeshFacts<'a>,
    number: usize,
    /// Whether the last level stalled, and how many levels have.
    stalled: bool,
    stalls: u32,
    /// Whether there is just one group.
    is_single_group: bool,
}

/// A group that is yet to be encoded and simplified.
struct Group {
    /// Its number among all levels' groups.
    index: usize,
    patch: Patch,
    components: Option<Components>,
    /// For each cluster, how many of the patch's triangles it has, and the group that it was simplified from.
    sizes: Vec<usize>,
    finer: Vec<Option<u32>>,
    /// At level 0, the patch with its cracks closed, if it has any, and the farthest that this moved a point.
    stitched: Option<(Patch, f32)>,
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
        let Group { index, patch, components, sizes, finer, stitched } = group;
        let start = Instant::now();
        let encoded = encoder.encode(&self.mesh.layout, &patch.vertices, &patch.runs(&sizes));
        let encoding = start.elapsed();

        let step = self.mesh.layout.position_step() as f32;
        let mut parts: Vec<Lod> = finer.iter().flatten().map(|&group| earlier[group as usize].lod).collect();
        parts.dedup();
        let drawn_error = parts.iter().fold(0f32, |error, part| error.max(part.error));

        let triangles = patch.triangles.len();
        let may_be_root = self.is_single_group && sizes.len() == 1;
        let halved = (!may_be_root || triangles > ROOT_TRIANGLES * 5 / 4).then(|| match stitched {
            Some((stitched, moved)) => {
                let (halved, error) = self.halve(&stitched, Components::new(&stitched).as_ref(), 0.0);
                (halved, error.hypot(moved))
            }
            None => self.halve(&patch, components.as_ref(), drawn_error / step),
        });
        let halved = halved.filter(|(halved, _)| !(may_be_root && has_stalled(halved.triangles.len(), triangles)));

        let mut lod = sphere::enclose(parts, &patch, halved.as_ref().map(|(halved, _)| halved), step);
        let coarser = if let Some((mut halved, error)) = halved {
            // The errors of successive levels are nearly independent, so they add in quadrature.
            lod.error = lod.error.hypot(error.max(MIN_ERROR) * step).max(halved.drift() * step);
            let components = (components.is_some() || halved.vertices.len() != patch.vertices.len())
                .then(|| Components::new(&halved))
                .flatten();
            let sizes = clusterize(&mut halved, components.as_ref(), &self.mesh);
            halved.clusters(&sizes, index as u32)
        } else {
            lod.error = Lod::ROOT_ERROR;
            Vec::new()
        };
        let group = DagGroup { level: self.number as u8, lod, finer, encoded };
        (self.on_group)(triangles);
        Outcome { group, coarser, triangles, drawn_error, encoding }
    }

    /// Simplifies the patch to about half its triangles, but never to none. Returns it with the error in grid steps.
    fn halve(&self, patch: &Patch, components: Option<&Components>, drawn_error: f32) -> (Patch, f32) {
        let (mut halved, mut error) = halve::halve(patch, components, &self.mesh, drawn_error);
        if halved.triangles.is_empty() {
            (halved, error) = (patch.clone(), 0.0);
        }
        // A group may stall only because of its locks, which the next level moves. So fall back to vertex clustering
        // only after a whole level has stalled, or in the last group.
        if (self.stalled || self.is_single_group)
            && has_stalled(halved.triangles.len(), patch.triangles.len())
            && let Some(moved) = vertex_clustering::cluster_vertices(
                &mut halved,
                halve::target_triangles(patch).min(patch.triangles.len() / 2),
                self.stalls > 2,
            )
        {
            error += moved;
        }
        (halved, error)
    }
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
        let (source, worked) =
            (PreparedMesh::new(mesh, &Default::default(), &Default::default()).unwrap(), AtomicUsize::new(0));
        let built = Dag::with_largest_group(source, &Default::default(), GROUP_CLUSTERS, &|triangles| {
            worked.fetch_add(triangles, Relaxed);
        });
        assert!(matches!(built, Err(BuildError::Tangled)));
        assert!(worked.into_inner() < 10 * 30_000);
    }
}

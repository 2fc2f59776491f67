//! Finds the models that continue one surface, or of which one is a layer on the other.
//!
//! The models may not fit in memory together. So each is loaded once to take samples of its borders and its surface, and
//! again, if another's samples lie in its box, to test those against its triangles.

use std::{cmp::Reverse, collections::BTreeMap};

use glam::{DAffine3, DVec3};

use super::may_be_copied;
use crate::{
    box_tree::{Aabb, BoxTree},
    convert::{
        job::job_memory,
        schedule::{Budget, JobError},
    },
    mesh::{
        borders::{self, face_each_other, widest_gap},
        layers,
        prepared::open_edges,
        probes::{Crossing, Probe, nearest_crossings, rounded_box},
    },
    plan::{Bounds, Model, Part, SourceMaterial},
};

/// A part gives this many samples of its surface. It gives as many of its border, or one for this many triangles.
const SAMPLES: usize = 32;
const MAX_BORDER_SAMPLES: usize = 4096;
/// Two models are joined when the weights of one's samples that touch the other add up to this. One edge of a border is
/// enough. A layer has a quarter of its samples on the other model, or three quarters if they lie back to back, since
/// the bottom of a box that is sunk in a floor does that too.
const JOINING_WEIGHT: usize = SAMPLES * 3 / 4;
const LAYER_WEIGHT: usize = 3;
const BACK_TO_BACK_WEIGHT: usize = 1;
/// The samples of this many instances take about 200 MiB. Of more, those with the fewest triangles are not tested.
const MAX_INSTANCES: usize = 1 << 15;
/// How many samples all parts together are tested against, at most. It keeps a heap of parts in one place linear.
const MAX_TESTS: usize = 1 << 23;
/// One edge is compared with at most this many samples.
const MAX_SAMPLES_PER_EDGE: usize = 64;

/// What is kept of a part between the two loads, in its own space.
struct Samples {
    bounds: Bounds,
    border: Vec<[DVec3; 2]>,
    surface: Vec<[DVec3; 3]>,
    plain_material: Option<String>,
}

/// A part in one placement.
struct Instance<'a> {
    model: usize,
    samples: &'a Samples,
    scene_from_object: DAffine3,
    diagonal: f64,
}

#[derive(Clone, Copy)]
enum Sample {
    Border([DVec3; 2]),
    Surface(Probe),
}

/// The pairs of models to join, in ascending order. A part that fails to load here fails again when it is built.
pub(super) fn find(models: &[Model], budget: Budget) -> Vec<(usize, usize)> {
    let parts = largest_parts(models);
    if parts.first().map(|part| part.0) == parts.last().map(|part| part.0) {
        return Vec::new();
    }
    let job = |index: usize| (job_memory(parts[index].1.size), index);
    let samples = budget.successes((0..parts.len()).map(job), |index| take_samples(parts[index].1));
    let (instances, by_part) = place(models, &parts, &samples);
    let placed: Vec<(usize, Sample)> = instances
        .iter()
        .enumerate()
        .flat_map(|(index, each)| each.placed_samples().map(move |it| (index, it)))
        .collect();
    let tree = BoxTree::new(placed.iter().map(|(_, sample)| sample.bounds()));
    let limit = (MAX_TESTS / instances.len().max(1)).max(8 * SAMPLES);
    let foreign_samples = |instance: &Instance| {
        let mut found = Vec::new();
        let own = instance.samples.border.len() + SAMPLES;
        tree.overlapping(instance.bounds(), own + limit, |sample| found.push(placed[sample]));
        found.retain(|&(owner, _)| instances[owner].model != instance.model);
        found
    };

    let of_part = |index: usize| by_part.get(&index).into_iter().flatten().map(|&instance| &instances[instance]);
    let tested = (0..parts.len()).filter(|&index| of_part(index).any(|each| !foreign_samples(each).is_empty()));
    let touches = budget.successes(tested.map(job), |index| {
        let target = Target::load(parts[index].1)?;
        let touched = of_part(index).flat_map(|each| target.touched(each, &foreign_samples(each), &instances));
        Ok(Vec::from_iter(touched))
    });

    let mut weights: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for (index, touched) in touches {
        for (owner, weight) in touched {
            *weights.entry((owner, parts[index].0)).or_default() += weight;
        }
    }
    let strong = weights.into_iter().filter(|&(_, weight)| weight >= JOINING_WEIGHT);
    let mut pairs = Vec::from_iter(strong.map(|((owner, model), _)| {
        let other = instances[owner].model;
        (model.min(other), model.max(other))
    }));
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// How many of a model's placements are tested. One that is not copied is joined only to those that go wherever it goes,
/// so one placement shows them all.
fn tested_placements(model: &Model) -> usize {
    if may_be_copied(model) { model.placements.len() } else { 1 }
}

/// The imported parts, each with its model's index, up to [`MAX_INSTANCES`].
fn largest_parts(models: &[Model]) -> Vec<(usize, &Part)> {
    let all = models.iter().enumerate().flat_map(|(index, model)| model.parts.iter().map(move |part| (index, part)));
    let mut parts = Vec::from_iter(all.filter(|(_, part)| !part.is_generated));
    parts.sort_by_key(|(_, part)| Reverse(part.size.triangles));
    let (placements, mut instances) = (Vec::from_iter(models.iter().map(tested_placements)), 0);
    parts.retain(|&(model, _)| {
        instances += placements[model];
        instances <= MAX_INSTANCES
    });
    parts.sort_by_key(|&(model, _)| model);
    parts
}

/// The instances to test, and the indices of each part's. They are placed around the first, for precision.
fn place<'a>(
    models: &[Model],
    parts: &[(usize, &Part)],
    samples: &'a BTreeMap<usize, Samples>,
) -> (Vec<Instance<'a>>, BTreeMap<usize, Vec<usize>>) {
    let (mut instances, mut by_part, mut centre) = (Vec::new(), BTreeMap::<usize, Vec<usize>>::new(), None);
    let counts = Vec::from_iter(models.iter().map(tested_placements));
    for (&part, samples) in samples {
        let model = parts[part].0;
        for world_from_object in models[model].placements.iter().take(counts[model]).map(|each| each.world_from_object)
        {
            let centre = *centre.get_or_insert(world_from_object.transform_point3(samples.bounds.center()));
            let scene_from_object = DAffine3::from_translation(-centre) * world_from_object;
            let diagonal = (world_from_object.matrix3.abs() * (samples.bounds.max - samples.bounds.min)).length();
            by_part.entry(part).or_default().push(instances.len());
            instances.push(Instance { model, samples, scene_from_object, diagonal });
        }
    }
    (instances, by_part)
}

/// A loaded part's bare triangles.
struct Target {
    bounds: Bounds,
    positions: Vec<DVec3>,
    triangles: Vec<[u32; 3]>,
    open_edges: Vec<borders::Edge>,
    /// Its material without the name, as text, if that alone decides its look. Two such parts may cross unseen.
    plain_material: Option<String>,
}

impl Target {
    fn load(part: &Part) -> Result<Self, JobError> {
        let mut loaded = part.load()?;
        let positions = (0..loaded.vertex_count()).map(|vertex| loaded.position(vertex)).collect();
        let bounds = loaded.bounds();
        loaded.recentre(bounds.origin());
        let material = SourceMaterial { name: String::new(), ..loaded.materials.first().cloned().unwrap_or_default() };
        let is_plain = loaded.materials.len() <= 1 && material.textures.is_empty() && loaded.mesh.colors.is_empty();
        let (open_edges, plain_material) = (open_edges(&loaded.mesh)?, is_plain.then(|| format!("{material:?}")));
        Ok(Self { bounds, positions, open_edges, plain_material, triangles: loaded.mesh.triangles })
    }

    fn corners<const N: usize>(&self, vertices: [u32; N]) -> [DVec3; N] {
        vertices.map(|vertex| self.positions[vertex as usize])
    }

    /// For each of `samples` that touches this part as `instance` places it, the index of its own instance and its weight.
    fn touched(&self, instance: &Instance, samples: &[(usize, Sample)], instances: &[Instance]) -> Vec<(usize, usize)> {
        let (mut borders, mut probes, mut probe_owners) = (Vec::new(), Vec::new(), Vec::new());
        for &(owner, sample) in samples {
            match sample {
                Sample::Border(ends) => borders.push((owner, ends)),
                Sample::Surface(_)
                    if self.plain_material.is_some()
                        && self.plain_material == instances[owner].samples.plain_material => {}
                Sample::Surface(probe) => {
                    let reach = probe.reach.min(instance.diagonal * layers::GAP_PER_DIAGONAL);
                    probes.push(Probe { reach, ..probe });
                    probe_owners.push(owner);
                }
            }
        }
        let mut touched = Vec::new();
        let tree = BoxTree::new(borders.iter().map(|&(_, ends)| Sample::Border(ends).bounds()));
        for edge in &self.open_edges {
            let ends = instance.place(self.corners([edge.from, edge.to]));
            tree.overlapping(rounded_box(ends, 0.0), MAX_SAMPLES_PER_EDGE, |sample| {
                let (owner, other) = borders[sample];
                let limit = instance.diagonal.max(instances[owner].diagonal) * borders::GAP_PER_DIAGONAL;
                touched.extend(face_each_other(ends, other, limit).map(|_| (owner, JOINING_WEIGHT)));
            });
        }
        let corners = |triangle: u32| instance.place(self.corners(self.triangles[triangle as usize]));
        let count = if probes.is_empty() { 0 } else { self.triangles.len() };
        // Surfaces that face each other are two solids in contact.
        let crossings = nearest_crossings(&probes, count, corners, |_, at| at.faces_same_way || at.distance < 0.0);
        let weight = |crossing: Crossing| if crossing.faces_same_way { LAYER_WEIGHT } else { BACK_TO_BACK_WEIGHT };
        touched.extend(probe_owners.into_iter().zip(crossings).filter_map(|(owner, at)| Some((owner, weight(at?)))));
        touched
    }
}

fn take_samples(part: &Part) -> Result<Samples, JobError> {
    let target = Target::load(part)?;
    let wanted = (target.triangles.len() / SAMPLES).clamp(SAMPLES, MAX_BORDER_SAMPLES);
    let border = target.open_edges.iter().step_by(target.open_edges.len() / wanted + 1);
    let border = border.map(|edge| target.corners([edge.from, edge.to])).collect();

    let area = |&vertices: &[u32; 3]| {
        let [a, b, c] = target.corners(vertices);
        (b - a).cross(c - a).length()
    };
    let spacing = target.triangles.iter().map(area).sum::<f64>() / SAMPLES as f64;
    let (mut surface, mut swept, mut random) = (Vec::new(), 0.0, fastrand::Rng::with_seed(1));
    for vertices in &target.triangles {
        swept += area(vertices);
        while surface.len() < SAMPLES && (surface.len() as f64 + 0.5) * spacing < swept {
            // The same triangle, moved so that its middle is a random point of it.
            let corners @ [a, b, c] = target.corners(*vertices);
            let shift = a.lerp(b.lerp(c, random.f64()), random.f64().sqrt()) - (a + b + c) / 3.0;
            surface.push(corners.map(|corner| corner + shift));
        }
    }
    Ok(Samples { bounds: target.bounds, border, surface, plain_material: target.plain_material })
}

impl Instance<'_> {
    /// Places an edge or a triangle. A mirror would reverse its winding, so that is undone.
    fn place<const N: usize>(&self, corners: [DVec3; N]) -> [DVec3; N] {
        let mut placed = corners.map(|corner| self.scene_from_object.transform_point3(corner));
        if self.scene_from_object.matrix3.determinant() < 0.0 {
            placed.reverse();
        }
        placed
    }

    fn bounds(&self) -> Aabb {
        let Bounds { min, max } = self.samples.bounds;
        let centre = self.scene_from_object.transform_point3(self.samples.bounds.center());
        let reach = self.scene_from_object.matrix3.abs() * (max - min) * 0.5;
        rounded_box([centre - reach, centre + reach], 0.0)
    }

    fn placed_samples(&self) -> impl Iterator<Item = Sample> {
        let reach = self.diagonal * layers::GAP_PER_DIAGONAL;
        let probes = self.samples.surface.iter().filter_map(move |&corners| Probe::on(self.place(corners), reach));
        self.samples.border.iter().map(|&ends| Sample::Border(self.place(ends))).chain(probes.map(Sample::Surface))
    }
}

impl Sample {
    fn bounds(&self) -> Aabb {
        match *self {
            Self::Border([a, b]) => rounded_box([a, b], widest_gap(a.distance(b), f64::MAX)),
            Self::Surface(Probe { origin, reach, .. }) => rounded_box([origin], reach),
        }
    }
}

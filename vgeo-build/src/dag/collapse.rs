//! Simplifies a group by half-edge collapses: each moves a point onto a neighbour, cheapest first.
//!
//! Topology comes from positions alone and nothing but a lock or a flipped triangle forbids a collapse, so flat
//! shading, UV islands and non-manifold edges never stall it. A collapse maps points to points, so a closed surface
//! stays closed. Collapses shrink convex regions and fill concave ones. Afterwards the remaining points move along
//! their normals to restore the volume, which centres the surface on the source instead of leaving it on one side.
//!
//! meshopt's simplifier was rejected. It sorts all edges again in each of several passes, and its single error value
//! mixes distance with attribute error, so it cannot be calibrated.

use glam::Vec3A;
use vgeo_format::{MAX_CLUSTER_TRIANGLES, Vertex, decode_normal};

use super::fans::{Corner, Fans};
use super::normals::NormalFit;
use super::patch::Patch;
use super::quadric::Quadrics;
use super::queue::Queue;
use super::simplify::MeshFacts;
use super::thinning::Thinning;

/// A triangle counts as flipped if the cosine between its old and new normals is at most this.
const FLIP_COS: f32 = 0.25;
/// The most neighbours to try for a collapse that flips no triangle.
const MAX_CANDIDATES: usize = 8;
const NONE: u32 = u32::MAX;
/// An attribute error at one corner falls off linearly across its triangles, so its mean square is 1/6 of the peak's. A
/// further 1/2 converts the doubled area to an area.
const MISMATCH_SPREAD: f32 = 1.0 / 12.0;
/// The farthest that restoring volume moves a point, as a fraction of the worst collapse's error.
const MAX_SHIFT: f32 = 0.8;
/// The reported error is the worst collapse's RMS distance, scaled by the factors below. They are calibrated so that
/// 99% of a cut lies within its error of the source, on smooth, rough, scanned and modelled meshes alike.
///
/// At a sharp crease the mean underestimates the error, because a move along one side's planes adds no distance from
/// those.
const CREASE_FACTOR: f32 = 1.35;
/// A rough surface has a few accidental creases, which cover too little area to matter. One crease is ignored for every
/// this many triangles.
const TRIANGLES_PER_IGNORED_CREASE: usize = 400;
/// Attribute error is less visible than a moved silhouette, so the cost with attributes is scaled down.
const ATTRIBUTE_FACTOR: f32 = 0.4;

/// What collapsing leaves besides the patch's triangles. Lengths are in the units of the positions given.
pub(super) struct Collapsed {
    pub error: f32,
    /// For each point, the move that restores its lost volume.
    pub shifts: Vec<Vec3A>,
    /// For each point, the one that it was collapsed onto, or itself.
    pub successors: Vec<u32>,
    /// The triangles that remain.
    pub fans: Fans,
}

/// Collapses the patch down to `target` triangles if it can, and fits the remaining normals. It moves no point yet.
///
/// It goes on, a cluster at a time and down to half the target, while the error is below `free_error`.
pub(super) fn collapse(
    patch: &mut Patch,
    positions: &[Vec3A],
    thinning: Option<&mut Thinning>,
    mesh: &MeshFacts,
    target: usize,
    free_error: f32,
) -> Collapsed {
    let fans = Fans::new(patch);
    let mut collapser = Collapser {
        creases: vec![0.0; 1 + patch.triangles.len() / TRIANGLES_PER_IGNORED_CREASE],
        quadrics: Quadrics::new(patch, mesh, positions, &fans),
        normals: NormalFit::new(patch),
        thinning,
        patch,
        positions,
        fans,
        lost_volume: vec![0.0; positions.len()],
        successors: (0..positions.len() as u32).collect(),
        worst: [0.0; 2],
        replacements: Vec::new(),
    };
    collapser.run(target, free_error);

    collapser.patch.triangles = collapser.fans.remaining();
    let (error, shifts) = (collapser.error_so_far(), collapser.shifts(MAX_SHIFT * collapser.shape_error()));
    let Collapser { patch, normals, successors, fans, .. } = collapser;
    normals.apply(patch, positions);
    Collapsed { error, shifts, successors, fans }
}

struct Collapser<'a, 'b> {
    patch: &'b mut Patch,
    positions: &'b [Vec3A],
    thinning: Option<&'b mut Thinning<'a>>,
    fans: Fans,
    quadrics: Quadrics,
    normals: NormalFit,
    successors: Vec<u32>,
    /// Six times the volume that each point has to restore.
    lost_volume: Vec<f32>,
    /// The largest costs so far: geometric, and with attributes.
    worst: [f32; 2],
    /// The largest geometric costs at creases, with the crease factor applied, in ascending order.
    creases: Vec<f32>,
    /// Scratch: each vertex of the collapsing point, and the vertex that replaces it.
    replacements: Vec<(u32, u32)>,
}

impl Collapser<'_, '_> {
    fn run(&mut self, target: usize, free_error: f32) {
        let (mut queue, mut scratch) = (self.initial_queue(), self.fans.scratch());
        let mut current = target;
        loop {
            self.run_down_to(current, &mut queue, &mut scratch);
            current = current.saturating_sub(MAX_CLUSTER_TRIANGLES);
            if 2 * current < target || current < MAX_CLUSTER_TRIANGLES || self.error_so_far() >= free_error {
                return;
            }
        }
    }

    fn shape_error(&self) -> f32 {
        self.worst[0].max(self.creases[0]).sqrt()
    }

    fn error_so_far(&self) -> f32 {
        let of_drops = self.thinning.as_ref().map_or(0.0, |thinning| thinning.error());
        self.shape_error().max(ATTRIBUTE_FACTOR * self.worst[1].sqrt()).max(self.normals.error()).max(of_drops)
    }

    fn run_down_to(&mut self, target: usize, queue: &mut Queue, scratch: &mut [Corner]) {
        while self.fans.alive > target {
            let next = queue.pop();
            if let Some(thinning) = &mut self.thinning {
                let limit = if next.is_some() { queue.cost().sqrt() } else { f32::INFINITY };
                while self.fans.alive > target && thinning.drop_within(limit, &mut self.fans) {}
            }
            let Some(point) = next else { break };
            if self.fans.alive <= target {
                return queue.push(point, queue.cost());
            }
            let count = self.fans.gather(point, scratch);
            self.collapse_or_requeue(point, &scratch[..count], queue);
        }
    }

    /// Collapses a point onto a neighbour whose cost is within the current bucket. If all costs have risen beyond that,
    /// requeues the point.
    fn collapse_or_requeue(&mut self, point: u32, fan: &[Corner], queue: &mut Queue) {
        let (mut least, mut later) = (0, f32::INFINITY);
        for _ in 0..MAX_CANDIDATES {
            let Some(candidate) = self.cheapest(point, fan, least) else { break };
            let (cost, to) = (f32::from_bits((candidate >> 32) as u32), candidate as u32);
            least = candidate + 1;
            if !queue.is_in_current_bucket(cost) {
                later = later.min(cost);
                break;
            }
            let Some(normal) = self.normal_unless_flipped(point, to, fan) else { continue };
            let cost = cost.max(self.mismatch(point, to, fan) * normal.length() * MISMATCH_SPREAD);
            let Some((loss, regrowth_error)) = self.loss_and_regrowth_error(point, to, fan) else { continue };
            if queue.is_in_current_bucket(cost.max(regrowth_error * regrowth_error)) {
                if let Some(thinning) = &mut self.thinning {
                    thinning.lose(point, loss);
                }
                return self.merge(point, to, fan, normal, cost);
            }
            later = later.min(cost.max(regrowth_error * regrowth_error));
        }
        if later.is_finite() {
            queue.push(point, later);
        }
    }

    fn mismatch(&self, from: u32, to: u32, fan: &[Corner]) -> f32 {
        let step = self.positions[to as usize] - self.positions[from as usize];
        if self.is_smooth(from, to) {
            return self.quadrics.mismatch(from, to, step);
        }
        self.ends(to, fan).fold(0.0, |most, (from, to)| most.max(self.quadrics.mismatch(from, to, step)))
    }

    /// The area that a collapse takes from a loose component, and the error of growing it back. `None` if it takes too
    /// much.
    fn loss_and_regrowth_error(&self, from: u32, to: u32, fan: &[Corner]) -> Option<(f32, f32)> {
        let Some(thinning) = self.thinning.as_ref().filter(|thinning| thinning.conserves_area_at(from)) else {
            return Some((0.0, 0.0));
        };
        let doubled_area = |apex: u32| {
            let edge = |end: u32| self.positions[end as usize] - self.positions[apex as usize];
            fan.iter().map(|corner| edge(corner.next).cross(edge(corner.previous)).length()).sum::<f32>()
        };
        let loss = (doubled_area(from) - doubled_area(to)) / 2.0;
        Some((loss, thinning.regrowth_error(from, loss)?))
    }

    /// Whether neither point is on a seam, so that each has one vertex.
    fn is_smooth(&self, from: u32, to: u32) -> bool {
        !self.fans.has_seam(from as usize) & !self.fans.has_seam(to as usize)
    }

    /// The vertices at the two ends of the edge to `to`, in each triangle beside it.
    fn ends(&self, to: u32, fan: &[Corner]) -> impl Iterator<Item = (u32, u32)> {
        let beside = fan.iter().filter(move |corner| corner.next == to || corner.previous == to);
        beside.map(move |corner| (corner.vertex, corner.vertex_at(to)))
    }

    fn cost(&self, from: u32, to: u32) -> f32 {
        self.quadrics.total[from as usize].cost(self.positions[to as usize] - self.positions[from as usize])
    }

    /// Queues every unlocked point at its cheapest edge's cost. Iterating over triangles instead of points avoids list
    /// traversal and branches. It misses one edge of each border point, which at worst delays that point.
    fn initial_queue(&self) -> Queue {
        let mut costs = vec![NONE; self.positions.len()];
        for &triangle in &self.patch.triangles {
            let [a, b, c] = self.patch.points_of(triangle);
            for (from, to) in [(a, b), (b, c), (c, a)] {
                costs[from as usize] = costs[from as usize].min(self.cost(from, to).to_bits());
            }
        }
        let mut queue = Queue::new(costs.len());
        for (point, (&cost, &locked)) in (0..).zip(costs.iter().zip(&self.patch.locked)) {
            if cost != NONE && !locked {
                queue.push(point, f32::from_bits(cost));
            }
        }
        queue
    }

    /// The smallest candidate that is at least `least`. A candidate packs the cost's bits above the neighbour's index,
    /// so candidates sort by cost.
    fn cheapest(&self, point: u32, fan: &[Corner], least: u64) -> Option<u64> {
        let candidate = |to: u32| (u64::from(self.cost(point, to).to_bits()) << 32 | u64::from(to)).wrapping_sub(least);
        let mut best = fan.iter().fold(u64::MAX, |best, corner| best.min(candidate(corner.next)));
        if self.fans.is_open(point as usize) {
            best = fan.iter().fold(best, |best, corner| best.min(candidate(corner.previous)));
        }
        best.checked_add(least).filter(|_| best != u64::MAX)
    }

    /// The sum of the fan's area normals, unless the move would flip or flatten one of its triangles.
    fn normal_unless_flipped(&self, from: u32, to: u32, fan: &[Corner]) -> Option<Vec3A> {
        let at = |point: u32| self.positions[point as usize];
        let (mut sum, mut flipped) = (Vec3A::ZERO, false);
        for corner in fan {
            let (next, previous) = (at(corner.next), at(corner.previous));
            let (old, new) = ((next - at(from)).cross(previous - next), (next - at(to)).cross(previous - next));
            let (agreement, old_size) = (old.dot(new), old.length_squared());
            let turned = agreement * agreement.abs() <= FLIP_COS * FLIP_COS * old_size * new.length_squared();
            flipped |= turned & (old_size > 0.0) & (corner.next != to) & (corner.previous != to);
            sum += old;
        }
        (!flipped).then_some(sum)
    }

    /// Whether any triangle of the fan, slivers aside, has a normal more than 66° from the fan's summed `normal`.
    fn is_creased(&self, point: u32, fan: &[Corner], normal: Vec3A) -> bool {
        let edge = |end: u32| self.positions[end as usize] - self.positions[point as usize];
        let mut faces = fan.iter().map(|corner| edge(corner.next).cross(edge(corner.previous)));
        let size = normal.length();
        faces.any(|face| face.length() > 0.015 * size && face.dot(normal) <= 0.4 * face.length() * size)
    }

    fn merge(&mut self, from: u32, to: u32, fan: &[Corner], normal: Vec3A, cost: f32) {
        let (source, target) = (from as usize, to as usize);
        let step = self.positions[target] - self.positions[source];
        let distance = self.quadrics.shape[source].cost(step);
        let at_crease = distance * CREASE_FACTOR * CREASE_FACTOR;
        self.worst[0] = self.worst[0].max(distance);
        if at_crease > self.creases[0].max(self.worst[0]) && self.is_creased(from, fan, normal) {
            self.creases[0] = at_crease;
            self.creases.sort_unstable_by(f32::total_cmp);
        }
        self.worst[1] = self.worst[1].max(cost);
        let Quadrics { shape, total, .. } = &mut self.quadrics;
        for quadrics in [shape, total] {
            let moved = quadrics[source];
            quadrics[target].absorb(moved, step);
        }
        let share = (self.lost_volume[source] - normal.dot(step)) / fan.len() as f32;
        self.successors[source] = to;
        self.normals.collapse(from, to, fan, normal, self.positions, &self.fans);
        let smooth = self.is_smooth(from, to);
        if !smooth {
            let mut replacements = std::mem::take(&mut self.replacements);
            replacements.clear();
            replacements.extend(self.ends(to, fan));
            self.replacements = replacements;
        }
        for corner in fan {
            self.lost_volume[corner.next as usize] += share;
            let vertex = if smooth { to } else { self.replacement(corner.vertex, to) };
            self.patch.surroundings[vertex as usize].is_hidden &=
                self.patch.surroundings[corner.vertex as usize].is_hidden;
            self.fans.move_corner(corner, to, vertex);
        }
    }

    /// The vertex that replaces `vertex` when its point collapses onto `to`. One in a triangle of the collapsed edge
    /// becomes the vertex at the edge's other end. Any other reuses a similar vertex at `to`, or is copied there with
    /// its own attributes. So no triangle ends up spanning two UV islands or material slots, and creases stay sharp.
    fn replacement(&mut self, vertex: u32, to: u32) -> u32 {
        if let Some(entry) = self.replacements.iter().find(|entry| entry.0 == vertex) {
            return entry.1;
        }
        let vertices = &self.patch.vertices;
        let mut others = self.fans.around(to).take(16).map(|corner| corner.vertex);
        let similar = others.find(|&other| are_similar(&vertices[vertex as usize], &vertices[other as usize]));
        drop(others);
        let replacement = similar.unwrap_or_else(|| self.patch.copy_to(vertex, to));
        self.fans.mark_seam(to as usize);
        self.replacements.push((vertex, replacement));
        replacement
    }

    /// For each point, the move of at most `limit` along its normal that restores its lost volume.
    fn shifts(&self, limit: f32) -> Vec<Vec3A> {
        let mut normals = vec![Vec3A::ZERO; self.positions.len()];
        for &triangle in &self.patch.triangles {
            let [a, b, c] = self.patch.points_of(triangle);
            let at = |point: u32| self.positions[point as usize];
            let normal = (at(b) - at(a)).cross(at(c) - at(a));
            [a, b, c].into_iter().for_each(|point| normals[point as usize] += normal);
        }
        for (normal, &lost) in normals.iter_mut().zip(&self.lost_volume) {
            let inverse = (normal.length() + 1e-15).recip();
            *normal *= inverse * (lost * inverse).min(limit).max(-limit);
        }
        normals
    }
}

fn are_similar(a: &Vertex, b: &Vertex) -> bool {
    let are_near = |a: [u8; 2], b: [u8; 2]| a == b || decode_normal(a).dot(decode_normal(b)) > 0.94;
    (a.slot, a.uv, a.second_uv, a.mirrored) == (b.slot, b.uv, b.second_uv, b.mirrored)
        && a.color.iter().zip(b.color).all(|(a, b)| a.abs_diff(b) <= 12)
        && are_near(a.normal, b.normal)
        && are_near(a.tangent, b.tangent)
}

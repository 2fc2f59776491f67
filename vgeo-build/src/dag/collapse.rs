//! Simplifies a group by half-edge collapses: each moves a point onto a neighbour, cheapest first.
//!
//! Topology comes from positions alone and nothing but a lock or a flipped triangle forbids a collapse, so flat
//! shading, UV islands and non-manifold edges never stall it. A collapse maps points to points, so a closed surface
//! stays closed. Collapses shrink convex regions and fill concave ones. Afterwards the remaining points move along
//! their normals to restore the volume, which centres the surface on the source instead of leaving it on one side.
//!
//! meshopt's simplifier was rejected. It sorts all edges again in each of several passes, and its single error value
//! mixes distance with attribute error, so it cannot be calibrated.

use glam::{IVec3, Vec3A};
use vgeo_format::{GridBox, Layout, MAX_CLUSTER_TRIANGLES, Vertex, decode_normal};

use super::components::Components;
use super::fans::{Corner, Fans};
use super::opacity::Opacity;
use super::patch::Patch;
use super::quadric::Quadrics;
use super::thinning::Thinning;
use crate::hints::TriangleOpacity;
use crate::mesh::grid::round;

/// A patch is scaled to this size, at which the eighth powers of lengths in the flip test fit an `f32`.
const PATCH_SIZE: f32 = 4096.0;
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
/// A point that moves is snapped to a coarser grid, which saves up to 40% of a level's bytes. The cell size is at most
/// this fraction of the error, which is too little to increase the measured distance.
const CELL_PER_ERROR: f32 = 0.5;
/// The same limit for a loose component. Snapping widens it, which makes dropping it cost more at every later level.
const LOOSE_CELL_PER_ERROR: f32 = 0.125;
/// The cell size is also at most this many times the move, so that flat faces, and layers just above them, stay in
/// place.
const CELL_PER_SHIFT: f32 = 32.0;
/// Groups with fewer triangles stay on the fine grid: they would save few bytes, and lose their shape sooner.
const MIN_COARSENED_TRIANGLES: usize = 1200;
/// The reported error is the worst collapse's RMS distance, scaled by the factors below. They are calibrated so that
/// 99% of a cut lies within its error of the source, on smooth, rough, scanned and modelled meshes alike.
///
/// This one applies to a group of one or two clusters, where a single collapse affects over 1% of the surface.
const SMALL_GROUP_FACTOR: f32 = 1.2;
/// At a sharp crease the mean underestimates the error, because a move along one side's planes adds no distance from
/// those.
const CREASE_FACTOR: f32 = 1.35;
/// A rough surface has a few accidental creases, which cover too little area to matter. One crease is ignored for every
/// this many triangles.
const TRIANGLES_PER_IGNORED_CREASE: usize = 400;
/// Attribute error is less visible than a moved silhouette, so the cost with attributes is scaled down.
const ATTRIBUTE_FACTOR: f32 = 0.4;

/// Simplifies the patch down to `target` triangles if it can, moving nothing out of `bounds`. Returns the error in
/// grid steps.
pub(super) fn collapse(
    patch: &mut Patch,
    components: Option<&Components>,
    layout: &Layout,
    opacity: Option<TriangleOpacity>,
    bounds: GridBox,
    target: usize,
) -> f32 {
    let own = GridBox::around(patch.vertices.iter().map(|vertex| vertex.position));
    let scale = PATCH_SIZE / ((own.max - own.min).max_element().max(1) as u32).next_power_of_two() as f32;
    let place = |position: IVec3| (position - own.min).as_vec3a() * scale;
    let positions: Vec<Vec3A> = patch.vertices.iter().map(|vertex| place(vertex.position.into())).collect();
    let fans = Fans::new(patch);
    let triangles = patch.triangles.len();
    let mut collapser = Collapser {
        creases: vec![0.0; 1 + triangles / TRIANGLES_PER_IGNORED_CREASE],
        quadrics: Quadrics::new(patch, layout, &positions, &fans),
        thinning: components.map(|components| {
            let original = components.sort(patch, &patch.triangles);
            Thinning::new(components, &positions, original, |indices| Opacity::of(patch, layout, opacity, indices))
        }),
        patch,
        positions: &positions,
        fans,
        lost_volume: vec![0.0; positions.len()],
        worst: [0.0; 2],
        replacements: Vec::new(),
    };
    collapser.run(target);

    collapser.patch.triangles = collapser.fans.remaining();
    let [shape_error, total_error] = [collapser.worst[0].max(collapser.creases[0]), collapser.worst[1]].map(f32::sqrt);
    let mut error = shape_error.max(ATTRIBUTE_FACTOR * total_error);
    let mut shifts = collapser.shifts(MAX_SHIFT * shape_error);
    if let Some((thinning, components)) = collapser.thinning.zip(components) {
        let remaining = components.sort(patch, &patch.triangles);
        let opacity_of = |indices: &[u32]| Opacity::of(patch, layout, opacity, indices);
        error = error.max(thinning.grow(&remaining, opacity_of, &mut shifts, [place(bounds.min), place(bounds.max)]));
    }
    let cell_error = if triangles < MIN_COARSENED_TRIANGLES { 0.0 } else { error / scale };
    for (vertex, &point) in patch.vertices.iter_mut().zip(&patch.points) {
        let shift = shifts[point as usize] * if patch.locked[point as usize] { 0.0 } else { scale.recip() };
        let is_loose = components.is_some_and(|components| !components.of(point).locked);
        let largest_cell = cell_error * if is_loose { LOOSE_CELL_PER_ERROR } else { CELL_PER_ERROR };
        let cell = (CELL_PER_SHIFT * shift.length()).min(largest_cell);
        vertex.position = moved(vertex.position.into(), shift, cell).max(bounds.min).min(bounds.max).into();
    }
    patch.drop_degenerate();
    let factor = if triangles <= 2 * MAX_CLUSTER_TRIANGLES { SMALL_GROUP_FACTOR } else { 1.0 };
    error / scale * factor
}

/// A position after a shift, on the coarsest grid whose step is a power of two and at most `cell`.
fn moved(position: IVec3, shift: Vec3A, cell: f32) -> IVec3 {
    let bits = (cell as u32).clamp(1, 1 << 28).ilog2() as i32;
    let (coarse, rest) = (position >> bits, position & ((1 << bits) - 1));
    let cells = (rest.as_vec3a() + shift) / (1 << bits) as f32;
    coarse
        .saturating_add(IVec3::from(cells.to_array().map(|cells| round(cells.into()))))
        .saturating_mul(IVec3::splat(1 << bits))
}

/// A bucket queue of points, ordered by cost to within an eighth. Costs only rise, so they are updated lazily: a point
/// is re-evaluated when it is popped, not whenever a neighbour changes.
struct Queue {
    first: [u32; 2048],
    next: Vec<u32>,
    current: usize,
}

impl Queue {
    fn bucket(cost: f32) -> usize {
        (cost.to_bits() >> 20) as usize % 2048
    }

    fn push(&mut self, point: u32, cost: f32) {
        self.next[point as usize] = std::mem::replace(&mut self.first[Self::bucket(cost)], point);
    }

    fn is_in_current_bucket(&self, cost: f32) -> bool {
        Self::bucket(cost) <= self.current
    }

    /// The lowest cost of the current bucket.
    fn cost(&self) -> f32 {
        f32::from_bits((self.current as u32) << 20)
    }

    fn pop(&mut self) -> Option<u32> {
        self.current += self.first[self.current..].iter().position(|&point| point != NONE)?;
        let point = self.first[self.current];
        self.first[self.current] = self.next[point as usize];
        Some(point)
    }
}

struct Collapser<'a, 'b> {
    patch: &'b mut Patch,
    positions: &'a [Vec3A],
    thinning: Option<Thinning<'a>>,
    fans: Fans,
    quadrics: Quadrics,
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
    fn run(&mut self, target: usize) {
        let mut queue = self.initial_queue();
        let mut scratch = self.fans.scratch();
        while self.fans.alive > target {
            let next = queue.pop();
            if let Some(thinning) = &mut self.thinning {
                let limit = if next.is_some() { queue.cost().sqrt() } else { f32::INFINITY };
                while self.fans.alive > target && thinning.drop_within(limit, &mut self.fans) {}
            }
            let Some(point) = next.filter(|_| self.fans.alive > target) else { break };
            let count = self.fans.gather(point, &mut scratch);
            self.collapse_or_requeue(point, &scratch[..count], &mut queue);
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
        beside.map(move |corner| (corner.vertex, self.fans.vertex_at(corner, to)))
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
        let mut queue = Queue { first: [NONE; 2048], next: vec![NONE; costs.len()], current: 0 };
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

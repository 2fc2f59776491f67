//! Keeps the screen coverage of loose pieces, which collapsing edges would shrink to nothing.
//!
//! Averaged over directions, a convex piece covers a fixed share of its area, so area is what must be conserved. A piece
//! that collapsing has spoilt is put back. Then pieces are paired with their neighbours, the smaller of a pair goes, and
//! the other grows to cover what both did. The idea is that of Cook, Halstead, Planck and Ryu's stochastic
//! simplification, with pairs in place of chance so that the density stays even.

use std::f32::consts::TAU;

use glam::Vec3A;
use vgeo_format::GridBox;

use super::patch::Patch;
use super::pieces::Pieces;
use super::shifted;
use crate::split::{Item, split};

/// A free piece that keeps less of its area than this is spoilt.
const SPOILT_BELOW: f32 = 0.7;
/// The same for part of a piece that continues in another group, and so cannot grow back.
const LOCKED_SPOILT_BELOW: f32 = 0.93;

/// Replaces the patch's triangles by `collapsed`, but for the pieces that are better thinned, aiming at `target`
/// triangles. Nothing grows past `bounds`. Returns the error of thinning, in grid steps.
pub(super) fn thin(patch: &mut Patch, collapsed: &[[u32; 3]], pieces: &Pieces, bounds: GridBox, target: usize) -> f32 {
    let (before, after) = (Buckets::new(patch, &patch.triangles, pieces), Buckets::new(patch, collapsed, pieces));
    let (mut triangles, mut loose) = (Vec::with_capacity(patch.triangles.len()), Vec::new());
    let mut error = 0f32;
    for (label, piece) in pieces.all.iter().enumerate() {
        let (before, after) = (before.get(label), after.get(label));
        let (small, locked) = (piece.is_small(), piece.locked);
        if locked && !small {
            triangles.extend_from_slice(after);
            continue;
        }
        let (old_area, new_area) = (area(before, |at| patch.position(at)), area(after, |at| patch.position(at)));
        let threshold = if locked { LOCKED_SPOILT_BELOW } else { SPOILT_BELOW };
        let spoilt = after.is_empty() || small && new_area < threshold * old_area;
        let kept = if spoilt { before } else { after };
        if locked {
            triangles.extend_from_slice(kept);
        } else {
            let piece = Loose::new(patch, kept, if small || spoilt { old_area } else { new_area });
            error = error.max(if spoilt { piece.width } else { 0.0 });
            loose.push(piece);
        }
    }

    // Only pieces no wider than the widest spoilt one may go: that much error is owed already.
    let (allowed, mut error) = (error * 1.25, 0f32);
    let mut total = triangles.len() + loose.iter().map(|piece| piece.triangles.len()).sum::<usize>();
    let mut pairs = pair_up(&loose);
    pairs.sort_by(|a, b| loose[a.1].width.total_cmp(&loose[b.1].width));
    for (keep, drop) in pairs {
        if total <= target || loose[drop].width > allowed {
            break;
        }
        total -= std::mem::take(&mut loose[drop].triangles).len();
        error = error.max(loose[drop].width);
        loose[keep].wanted_area = joint_area(&loose[keep], &loose[drop]);
    }

    let mut moved = vec![false; patch.vertices.len()];
    for piece in loose.iter().filter(|piece| !piece.triangles.is_empty()) {
        error = error.max(piece.grow(patch, bounds, &mut moved));
        triangles.extend_from_slice(piece.triangles);
    }
    patch.triangles = triangles;
    error
}

/// Triangles sorted by piece.
struct Buckets {
    triangles: Vec<[u32; 3]>,
    starts: Vec<usize>,
}

impl Buckets {
    fn new(patch: &Patch, unsorted: &[[u32; 3]], pieces: &Pieces) -> Self {
        let count = pieces.all.len();
        let label = |triangle: &[u32; 3]| pieces.labels[patch.points[triangle[0] as usize] as usize] as usize;
        let mut starts = vec![0; count + 1];
        unsorted.iter().for_each(|triangle| starts[label(triangle)] += 1);
        (1..=count).for_each(|piece| starts[piece] += starts[piece - 1]);
        let mut triangles = vec![[0; 3]; unsorted.len()];
        for triangle in unsorted.iter().rev() {
            starts[label(triangle)] -= 1;
            triangles[starts[label(triangle)]] = *triangle;
        }
        Self { triangles, starts }
    }

    fn get(&self, piece: usize) -> &[[u32; 3]] {
        &self.triangles[self.starts[piece]..self.starts[piece + 1]]
    }
}

fn area(triangles: &[[u32; 3]], position: impl Fn(u32) -> Vec3A) -> f32 {
    let doubled = triangles.iter().map(|triangle| triangle.map(&position)).map(|[a, b, c]| (b - a).cross(c - a));
    doubled.map(Vec3A::length).sum::<f32>() / 2.0
}

/// A connected piece that no other group touches.
struct Loose<'a> {
    triangles: &'a [[u32; 3]],
    centre: Vec3A,
    /// The direction in which it is longest.
    axis: Vec3A,
    /// How far it reaches from the centre along the axis, and from the axis.
    length: f32,
    width: f32,
    wanted_area: f32,
    /// The mean share of its area that it covers: a quarter if it is closed, a half if it is flat.
    covering: f32,
}

impl<'a> Loose<'a> {
    fn new(patch: &Patch, triangles: &'a [[u32; 3]], wanted_area: f32) -> Self {
        let origin = patch.position(triangles[0][0]);
        let (mut weight, mut moment, mut facing) = (f32::MIN_POSITIVE, Vec3A::ZERO, Vec3A::ZERO);
        for [a, b, c] in triangles.iter().map(|triangle| triangle.map(|vertex| patch.position(vertex) - origin)) {
            let normal = (b - a).cross(c - a);
            (weight, moment, facing) =
                (weight + normal.length(), moment + (a + b + c) * normal.length(), facing + normal);
        }
        let centre = origin + moment / (3.0 * weight);
        let offsets = || triangles.as_flattened().iter().map(|&vertex| patch.position(vertex) - centre);
        let farthest = offsets().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared())).unwrap_or_default();
        // One step of power iteration turns the farthest corner toward the principal axis.
        let guess = farthest.normalize_or(Vec3A::X);
        let axis = offsets().map(|offset| offset * offset.dot(guess)).sum::<Vec3A>().normalize_or(guess);
        let (length, width) = offsets().fold((1f32, 1f32), |(length, width), offset| {
            (length.max(offset.dot(axis).abs()), width.max(offset.reject_from_normalized(axis).length()))
        });
        Self { triangles, centre, axis, length, width, wanted_area, covering: 0.25 + 0.25 * facing.length() / weight }
    }

    /// Where a point goes when the piece grows by `margin` each way. So a long piece mostly widens.
    fn grown(&self, point: Vec3A, margin: f32) -> Vec3A {
        let offset = point - self.centre;
        let along = self.axis * offset.dot(self.axis);
        point + along * (margin / self.length) + (offset - along) * (margin / self.width)
    }

    /// Enlarges the piece to its wanted area, and returns the farthest that a vertex moved.
    fn grow(&self, patch: &mut Patch, bounds: GridBox, moved: &mut [bool]) -> f32 {
        let area_at = |margin: f32| area(self.triangles, |vertex| self.grown(patch.position(vertex), margin));
        let present = area_at(0.0);
        if self.wanted_area <= present * 1.001 || present == 0.0 {
            return 0.0;
        }
        // The area is nearly quadratic in the margin, so two secant steps on its root are enough.
        let root_gain = |area: f32| (area / present).sqrt() - 1.0;
        let mut margin = self.width * root_gain(self.wanted_area);
        for _ in 0..2 {
            margin *= (root_gain(self.wanted_area) / root_gain(area_at(margin)).max(1e-6)).clamp(0.5, 2.0);
        }
        let margin = margin.min(2.0 * self.width);
        let mut farthest = 0f32;
        for &vertex in self.triangles.as_flattened() {
            if !std::mem::replace(&mut moved[vertex as usize], true) {
                let old = patch.position(vertex);
                let new = self.grown(old, margin);
                farthest = farthest.max(old.distance(new));
                let position = &mut patch.vertices[vertex as usize].position;
                *position = shifted(*position, new - old, bounds);
            }
        }
        farthest
    }
}

/// Pairs of neighbours, the larger first.
fn pair_up(pieces: &[Loose]) -> Vec<(usize, usize)> {
    let item = |(index, piece): (u32, &Loose)| Item { at: piece.centre.as_ivec3().into(), index };
    let mut items: Vec<Item> = (0..).zip(pieces).map(item).collect();
    split(&mut items, 2);
    let larger_first = |pair: &[Item; 2]| {
        let [a, b] = pair.map(|item| item.index as usize);
        // Among near equals the index decides: always keeping the first would shift them all one way.
        let bias = if (a ^ b).count_ones() % 2 == 0 { 1.05 } else { 0.95 };
        if pieces[a].wanted_area * bias >= pieces[b].wanted_area { (a, b) } else { (b, a) }
    };
    items.as_chunks().0.iter().map(larger_first).collect()
}

/// The area that `keep` needs, to cover what both pieces did. Where they hide each other, that is less than the sum.
fn joint_area(keep: &Loose, drop: &Loose) -> f32 {
    let (a, b) = (keep.wanted_area * keep.covering, drop.wanted_area * drop.covering);
    // Far apart they overlap only when seen along the line through both; at one place, mostly.
    let apart = a.max(b) / (TAU * keep.centre.distance_squared(drop.centre)).max(1.0);
    let hidden = apart / (1.0 + apart / 0.7);
    (a + b - hidden * a.min(b)) / keep.covering
}

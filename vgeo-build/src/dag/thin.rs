//! Keeps the screen coverage of loose pieces, which collapsing edges alone would shrink to nothing.
//!
//! Averaged over directions, a convex piece covers a fixed share of its area, so area is what must be conserved. A
//! collapse may take only a little of a piece's area, and the piece grows back afterwards. Once the error reaches a
//! piece's width the piece goes altogether, and a neighbour grows to cover for it. Where pieces hide one another they
//! need less than that, so the growth is checked by drawing them. The idea is that of Cook, Halstead, Planck and Ryu's
//! stochastic simplification, with neighbours in place of chance so that the density stays even.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3A;

use super::coverage::Views;
use super::fans::Fans;
use super::pieces::{Buckets, Pieces};
use super::shape::Shape;
use crate::split::{Item, split};

/// The share of its area that a free piece may lose to one level's collapses.
const MAX_LOSS: f32 = 0.3;
/// The same for a small part of a piece that continues in another group, and so cannot grow back.
const MAX_LOCKED_LOSS: f32 = 0.05;
/// The error of dropping a piece, as a share of how far it reaches from its axis.
const DROP_ERROR: f32 = 0.8;
/// Pieces that cover less of a view than this hardly overlap, and are too few pixels to measure.
const CROWDED: f32 = 0.06;
const NONE: usize = usize::MAX;

#[derive(Clone, Copy, Default)]
struct State {
    shape: Shape,
    /// Area that collapses have taken.
    lost: f32,
    /// Area that it has taken over from dropped pieces.
    inherited: f32,
    /// The remaining free pieces before and after it, in an order that keeps neighbours close.
    links: [usize; 2],
}

impl State {
    fn drop_error(&self) -> f32 {
        DROP_ERROR * self.shape.width * (1.0 + self.inherited / self.shape.area).sqrt()
    }
}

/// The thinning of one patch. Lengths are in the units of `positions`.
pub(super) struct Thinning<'a> {
    pieces: &'a Pieces,
    positions: &'a [Vec3A],
    /// The triangles at the start, by point.
    original: Buckets,
    states: Vec<State>,
    /// Free pieces by the bits of their error, least first.
    droppable: BinaryHeap<Reverse<(u32, usize)>>,
    dropped: usize,
    worst_drop: f32,
}

impl<'a> Thinning<'a> {
    pub fn new(pieces: &'a Pieces, positions: &'a [Vec3A], original: Buckets) -> Self {
        let (mut states, mut free) = (vec![State::default(); pieces.all.len()], Vec::new());
        for (index, piece) in pieces.all.iter().enumerate().filter(|(_, piece)| piece.is_watched()) {
            states[index].shape = Shape::new(positions, original.triangles(index));
            if !piece.locked {
                free.push(Item { at: (states[index].shape.center * 65536.0).as_ivec3().into(), index: index as u32 });
            }
        }
        split(&mut free, 2);
        let at = |place: usize| free.get(place).map_or(NONE, |item| item.index as usize);
        (0..free.len()).for_each(|place| states[at(place)].links = [at(place.wrapping_sub(1)), at(place + 1)]);
        let droppable = (0..free.len()).map(at).map(|index| Reverse((states[index].drop_error().to_bits(), index)));
        Self { pieces, positions, original, droppable: droppable.collect(), states, dropped: 0, worst_drop: 0.0 }
    }

    /// Whether collapses at this point must be priced.
    pub fn watches(&self, point: u32) -> bool {
        self.pieces.of(point).is_watched()
    }

    /// The error of making up for a further loss of area at `point`, unless that is too much to lose.
    pub fn price(&self, point: u32, loss: f32) -> Option<f32> {
        let (piece, state) = (self.pieces.of(point), &self.states[self.pieces.label(point)]);
        let share = (state.lost + loss) / state.shape.area;
        let allowed = share <= if piece.locked { MAX_LOCKED_LOSS } else { MAX_LOSS };
        allowed.then(|| if piece.is_small() && !piece.locked { 0.7 * state.shape.width * share.max(0.0) } else { 0.0 })
    }

    pub fn lose(&mut self, point: u32, loss: f32) {
        self.states[self.pieces.label(point)].lost += loss;
    }

    /// Tries to drop the narrowest piece, if its error is within `limit`. Returns whether there was one to try.
    pub fn drop_within(&mut self, limit: f32, fans: &mut Fans) -> bool {
        let Some(&Reverse((key, index))) = self.droppable.peek().filter(|next| f32::from_bits(next.0.0) <= limit)
        else {
            return false;
        };
        self.droppable.pop();
        let state = self.states[index];
        if state.drop_error().to_bits() > key {
            self.droppable.push(Reverse((state.drop_error().to_bits(), index)));
            return true;
        }
        match self.heir(index) {
            Some(heir) => {
                let heir = &mut self.states[heir];
                heir.inherited += (state.shape.area + state.inherited) * state.shape.covering / heir.shape.covering;
            }
            // The last free piece may go only as a speck beside a body that it could never join.
            None if self.pieces.all.iter().any(|piece| !piece.is_watched()) && state.inherited == 0.0 => {}
            None => return true,
        }
        for (side, &neighbour) in state.links.iter().enumerate().filter(|&(_, &neighbour)| neighbour != NONE) {
            self.states[neighbour].links[1 - side] = state.links[1 - side];
        }
        self.original.indices(index).iter().for_each(|&triangle| fans.remove(triangle as usize));
        self.dropped += 1;
        self.worst_drop = self.worst_drop.max(state.drop_error());
        true
    }

    /// A piece that is near and has inherited little.
    fn heir(&self, index: usize) -> Option<usize> {
        let along = |side: usize| {
            std::iter::successors(Some(index), move |&at| {
                Some(self.states[at].links[side]).filter(|&next| next != NONE)
            })
        };
        let dropped = &self.states[index].shape;
        along(0).skip(1).take(3).chain(along(1).skip(1).take(3)).min_by_key(|&other| {
            let State { shape, inherited, .. } = &self.states[other];
            let burden = 1.0 + (inherited + dropped.area) / shape.area;
            ((shape.center.distance(dropped.center) + shape.width) * burden.powi(3)).to_bits()
        })
    }

    /// Sets the `shifts` of the pieces that must grow, keeping them within the box `bounds`. Returns the error of the
    /// whole thinning.
    pub fn grow(&self, remaining: &Buckets, shifts: &mut [Vec3A], bounds: [Vec3A; 2]) -> f32 {
        let (mut growth, mut free, mut before) = (vec![Vec3A::ZERO; shifts.len()], Vec::new(), Vec::new());
        for (index, piece) in self.pieces.all.iter().enumerate().filter(|(_, piece)| !piece.locked) {
            let (state, triangles) = (&self.states[index], remaining.triangles(index));
            before.extend_from_slice(self.original.triangles(index));
            free.extend_from_slice(triangles);
            // A large piece loses area by getting smoother, which does not change what it covers.
            let owed = state.inherited + if piece.is_small() { state.lost } else { 0.0 };
            if !triangles.is_empty() && owed > 1e-3 * state.shape.area {
                let shape = if state.lost == 0.0 { state.shape } else { Shape::new(self.positions, triangles) };
                let margin = shape.margin_for(self.positions, triangles, shape.area + owed);
                for &point in triangles.as_flattened() {
                    growth[point as usize] = shape.growth(self.positions[point as usize]) * margin;
                }
            }
        }
        let grown = |share: f32| -> Vec<Vec3A> {
            let moves = self.positions.iter().zip(&growth);
            moves.map(|(&at, &growth)| (at + growth * share).max(bounds[0]).min(bounds[1])).collect()
        };
        let share = if self.dropped > 0 { self.share_to_match(&before, &free, grown) } else { 1.0 };
        let mut farthest = 0f32;
        for (point, (shift, growth)) in (0..).zip(shifts.iter_mut().zip(&growth)) {
            *shift = *growth * share + if self.pieces.of(point).is_small() { Vec3A::ZERO } else { *shift };
            farthest = farthest.max(growth.length_squared());
        }
        self.worst_drop.max(farthest.sqrt() * share)
    }

    /// The share of their growth with which the triangles `after` cover as much as those `before` did.
    fn share_to_match(&self, before: &[[u32; 3]], after: &[[u32; 3]], grown: impl Fn(f32) -> Vec<Vec3A>) -> f32 {
        let views = Views::new(self.positions, before.len());
        let wanted = views.coverage(self.positions, before);
        if wanted < CROWDED {
            return 1.0;
        }
        let excess = |share: f32| views.coverage(&grown(share), after) / wanted - 1.0;
        // A first slope as if nothing overlapped; secants mend it.
        let (mut share, mut miss, mut slope) = (1.0f32, excess(1.0), 0.4f32);
        for _ in 0..3 {
            if miss.abs() < 0.004 {
                break;
            }
            let next = (share - miss / slope).clamp(0.0, 1.5);
            let next_miss = excess(next);
            slope = ((next_miss - miss) / (next - share)).max(0.05);
            (share, miss) = (next, next_miss);
        }
        share
    }
}

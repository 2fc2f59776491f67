//! Keeps the screen coverage of loose components, which collapsing edges alone would shrink to nothing.
//!
//! Averaged over directions, a convex component's projected area is a fixed fraction of its surface area, so surface
//! area is what must be conserved. A collapse may take only a little of a component's area, and the component is
//! enlarged again afterwards. Once the error reaches a component's width, the component is dropped and a neighbour
//! grows by its area. Components that occlude one another need less growth, so the result is checked by rasterising
//! them. The idea is that of Cook, Halstead, Planck and Ryu's stochastic simplification, but it chooses by
//! neighbourhood instead of at random, so that the density stays even.
//!
//! A masked or blended component counts by the area that its alpha leaves. A component's area goes to one of the same
//! class where there is one: passing it between materials, or from sparse to dense leaves, would shift the colour.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::Vec3A;

use super::components::{Buckets, Components};
use super::coverage::{Drawn, MAX_VIEWS, Views};
use super::fans::Fans;
use super::opacity::Opacity;
use super::patch::Patch;
use super::shape::Shape;
use crate::box_tree::aabb;
use crate::split::{Item, split};

/// The fraction of its area that an unlocked component may lose to one level's collapses.
const MAX_LOSS: f32 = 0.3;
/// The same for a small part of a component that continues in another group, and so cannot grow back.
const MAX_LOCKED_LOSS: f32 = 0.05;
/// The error of dropping a component, as a fraction of its bounding cylinder's radius.
const DROP_ERROR: f32 = 0.8;
/// A long component is missed until it is much narrower than a pixel, or has little more than a pixel's area. So its error
/// is the lesser of so many radii, and so many sides of a square of its projected area.
const LONG_DROP_ERROR: [f32; 2] = [4.0, 0.5];
/// The same for a mast: one that stands against the background, and is this many times as long as wide.
const MAST_DROP_ERROR: [f32; 2] = [12.0, 0.75];
const MIN_MAST_ASPECT: f32 = 4.0;
/// Thinning a sparse scatter of solids leaves gaps, whose error is this fraction of the distance to the component that
/// grows instead. It is at most so many sides of a square of the dropped one's projected area.
const GAP_ERROR: f32 = 0.3;
const MAX_GAP_ERROR: f32 = 1.5;
/// No point moves farther by growth than this many times the level's error.
const MAX_GROWTH_PER_ERROR: f32 = 1.0;
/// The same for a component with other surfaces behind it. The sum of this over all levels stays within their error.
const MAX_BACKED_GROWTH_PER_ERROR: f32 = 0.5;
/// The coverage, summed over the views, that gives enough pixels for a measurement within 2%.
const MIN_MEASURED_COVERAGE: f32 = 0.3;
const NONE: usize = usize::MAX;
/// The two linked lists of a component: that of all components, and that of its class.
const ALL: usize = 0;
const SAME_CLASS: usize = 1;

#[derive(Clone, Copy, Default)]
struct State {
    shape: Shape,
    opacity: Opacity,
    /// Whether it is often seen against the background.
    is_isolated: bool,
    /// Area that collapses have taken.
    lost: f32,
    /// Area that it has taken over from dropped components.
    inherited: f32,
    /// For each list, the previous and next remaining unlocked components, in a spatially coherent order.
    links: [[usize; 2]; 2],
}

impl State {
    /// Its mean projected area, with what it has taken over.
    fn covered_area(&self) -> f32 {
        (self.shape.area + self.inherited) * self.shape.projected_fraction
    }

    fn drop_error(&self) -> f32 {
        let radius = self.shape.radius * (1.0 + self.inherited / self.shape.area).sqrt();
        let is_mast = self.is_isolated && self.shape.aspect() >= MIN_MAST_ASPECT;
        let [per_radius, per_side] = if is_mast { MAST_DROP_ERROR } else { LONG_DROP_ERROR };
        (DROP_ERROR * radius).max((per_radius * radius).min(per_side * self.covered_area().sqrt()))
    }
}

/// Links the components in `order` into one list.
fn link(states: &mut [State], order: &[usize], list: usize) {
    let at = |place: usize| order.get(place).copied().unwrap_or(NONE);
    for (place, &index) in order.iter().enumerate() {
        states[index].links[list] = [at(place.wrapping_sub(1)), at(place + 1)];
    }
}

/// The thinning of one patch. Lengths are in the units of `positions`.
pub(super) struct Thinning<'a> {
    components: &'a Components,
    positions: &'a [Vec3A],
    /// The triangles at the start, by point.
    original: Buckets,
    states: Vec<State>,
    /// A min-heap of the unlocked components, keyed by the bits of their drop error.
    droppable: BinaryHeap<Reverse<(u32, usize)>>,
    is_rigid: bool,
    is_aggregate: bool,
    dropped: usize,
    worst_drop: f32,
    /// The sum of the squared errors of the gaps that drops have left in an even scatter.
    gap_errors: f32,
}

impl<'a> Thinning<'a> {
    /// `opacity_of` is given the indices of a component's triangles.
    pub fn new(
        patch: &Patch,
        components: &'a Components,
        positions: &'a [Vec3A],
        is_rigid: bool,
        opacity_of: impl Fn(&[u32]) -> Opacity,
    ) -> Self {
        let original = components.sort(patch, &patch.triangles);
        let (mut states, mut free) = (vec![State::default(); components.all.len()], Vec::new());
        for (index, component) in components.all.iter().enumerate().filter(|(_, component)| component.conserves_area())
        {
            states[index].shape = Shape::new(positions, original.triangles(index));
            if !component.locked {
                states[index].opacity = opacity_of(original.indices(index));
                let corners = original.indices(index).iter().flat_map(|&triangle| patch.triangles[triangle as usize]);
                let isolated = corners.filter(|&vertex| patch.surroundings[vertex as usize].is_isolated).count();
                states[index].is_isolated = 2 * isolated >= 3 * component.triangles;
                free.push(Item { at: (states[index].shape.center * 65536.0).as_ivec3().into(), index: index as u32 });
            }
        }
        split(&mut free, 2);
        let mut order: Vec<usize> = free.iter().map(|item| item.index as usize).collect();
        link(&mut states, &order, ALL);
        order.sort_by_key(|&index| states[index].opacity.class);
        let classes: Vec<_> = order.chunk_by(|&a, &b| states[a].opacity.class == states[b].opacity.class).collect();
        classes.into_iter().for_each(|class| link(&mut states, class, SAME_CLASS));
        let droppable = order.iter().map(|&index| Reverse((states[index].drop_error().to_bits(), index)));
        Self {
            components,
            positions,
            original,
            droppable: droppable.collect(),
            states,
            is_rigid,
            is_aggregate: components.is_aggregate(),
            dropped: 0,
            worst_drop: 0.0,
            gap_errors: 0.0,
        }
    }

    /// The error of the drops so far.
    pub fn error(&self) -> f32 {
        let of_gaps = if self.is_aggregate { (self.gap_errors / self.dropped.max(1) as f32).sqrt() } else { 0.0 };
        self.worst_drop.max(of_gaps)
    }

    /// Whether the point's component is often seen against the background.
    pub fn is_isolated_at(&self, point: u32) -> bool {
        self.states[self.components.label(point)].is_isolated
    }

    /// Whether collapses at this point must account for lost area.
    pub fn conserves_area_at(&self, point: u32) -> bool {
        self.components.of(point).conserves_area()
    }

    /// The error of growing back a further `loss` of area at `point`. `None` if the component may not lose that much.
    pub fn regrowth_error(&self, point: u32, loss: f32) -> Option<f32> {
        let (component, state) = (self.components.of(point), &self.states[self.components.label(point)]);
        let fraction = (state.lost + loss) / state.shape.area;
        let allowed = fraction <= if component.locked || self.is_rigid { MAX_LOCKED_LOSS } else { MAX_LOSS };
        allowed.then(|| {
            if component.is_small() && !component.locked { 0.7 * state.shape.radius * fraction.max(0.0) } else { 0.0 }
        })
    }

    pub fn lose(&mut self, point: u32, loss: f32) {
        self.states[self.components.label(point)].lost += loss;
    }

    /// Tries to drop the narrowest component, if its error is within `limit`. Returns whether there was one to try.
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
        // Another kind of component grows for it only where the coverage is at stake, as that shifts the colour.
        let is_backed = !state.is_isolated;
        match self.recipient(index, SAME_CLASS).or_else(|| self.recipient(index, ALL).filter(|_| !is_backed)) {
            Some(recipient) => {
                let recipient = &mut self.states[recipient];
                if state.shape.is_solid() {
                    let gap = GAP_ERROR * recipient.shape.center.distance(state.shape.center);
                    self.gap_errors += gap.powi(2).min(MAX_GAP_ERROR.powi(2) * state.covered_area());
                }
                recipient.inherited += (state.shape.area + state.inherited) * state.shape.projected_fraction
                    / recipient.shape.projected_fraction
                    * (state.opacity.share / recipient.opacity.share);
            }
            None if is_backed => {}
            // With no neighbour to take its area, drop a component only if it has inherited none and the group also has
            // a large surface.
            None if self.components.all.iter().any(|component| !component.conserves_area())
                && state.inherited == 0.0 => {}
            None => return true,
        }
        for (list, links) in state.links.iter().enumerate() {
            for (side, &neighbour) in links.iter().enumerate().filter(|&(_, &neighbour)| neighbour != NONE) {
                self.states[neighbour].links[list][1 - side] = links[1 - side];
            }
        }
        self.original.indices(index).iter().for_each(|&triangle| fans.remove(triangle as usize));
        self.dropped += 1;
        self.worst_drop = self.worst_drop.max(state.drop_error());
        true
    }

    /// Chooses the component that takes over a dropped one's area: one that is near and has inherited little.
    fn recipient(&self, index: usize, list: usize) -> Option<usize> {
        let along = |side: usize| {
            std::iter::successors(Some(index), move |&at| {
                Some(self.states[at].links[list][side]).filter(|&next| next != NONE)
            })
        };
        let State { shape: dropped, opacity: dropped_opacity, .. } = &self.states[index];
        along(0).skip(1).take(3).chain(along(1).skip(1).take(3)).min_by_key(|&other| {
            let State { shape, inherited, opacity, .. } = &self.states[other];
            let burden = 1.0 + (inherited + dropped.area * (dropped_opacity.share / opacity.share)) / shape.area;
            ((shape.center.distance(dropped.center) + shape.radius) * burden.powi(3)).to_bits()
        })
    }

    /// How each point moves as the remaining components grow, keeping within the box `bounds` if they fit. `error` is that
    /// of the collapses and drops.
    pub fn growth(
        &self,
        remaining: &Buckets,
        opacity_of: impl Fn(&[u32]) -> Opacity,
        bounds: [Vec3A; 2],
        error: f32,
    ) -> Vec<Vec3A> {
        let (mut growth, mut free, mut before) =
            (vec![Vec3A::ZERO; self.positions.len()], Drawn::default(), Drawn::default());
        for (index, component) in self.components.all.iter().enumerate().filter(|(_, component)| !component.locked) {
            let (state, triangles) = (&self.states[index], remaining.triangles(index));
            // Collapses may have cut off a clear or a solid part of it.
            let has_changed = state.lost != 0.0 && !triangles.is_empty();
            let share = if has_changed { opacity_of(remaining.indices(index)).share } else { state.opacity.share };
            before.add(self.original.triangles(index), state.opacity.share);
            free.add(triangles, share);
            let for_opacity = (state.shape.area + state.inherited) * (state.opacity.share / share - 1.0);
            // A large component loses area by getting smoother, which does not change what it covers.
            let missing_area = state.inherited + if component.is_small() { state.lost + for_opacity } else { 0.0 };
            if !triangles.is_empty() && missing_area > 1e-3 * state.shape.area {
                let shape = if state.lost == 0.0 { state.shape } else { Shape::new(self.positions, triangles) };
                let wanted = shape.area + missing_area;
                let max_margin =
                    error * if state.is_isolated { MAX_GROWTH_PER_ERROR } else { MAX_BACKED_GROWTH_PER_ERROR };
                let margin = shape.margin_for(self.positions, triangles, wanted).min(max_margin);
                let points = || triangles.as_flattened().iter().map(|&point| point as usize);
                let grown = |point: usize| shape.growth(self.positions[point]) * margin;
                // Move it back into the box, or as far as it fits: clipping would change what it covers.
                let [min, max] = aabb(points().map(|point| self.positions[point] + grown(point)), 0.0);
                let (least, most) = (bounds[0] - min, bounds[1] - max);
                let inward = Vec3A::select(least.cmple(most), Vec3A::ZERO.max(least).min(most), Vec3A::ZERO);
                points().for_each(|point| growth[point] = grown(point) + inward);
            }
        }
        let grown = |fraction: f32| -> Vec<Vec3A> {
            self.positions.iter().zip(&growth).map(|(&at, &growth)| at + growth * fraction).collect()
        };
        let has_changed = self.dropped > 0 || growth.iter().any(|&growth| growth != Vec3A::ZERO);
        let fraction = if has_changed { self.growth_to_match(&before, &free, grown) } else { 1.0 };
        growth.into_iter().map(|growth| growth * fraction).collect()
    }

    /// The fraction of their growth with which the triangles `after` cover as much as those `before` did.
    fn growth_to_match(&self, before: &Drawn, after: &Drawn, grown: impl Fn(f32) -> Vec<Vec3A>) -> f32 {
        let mut views = Views::new(self.positions, before.triangle_count());
        let mut wanted = views.coverage(self.positions, before);
        // Sparse components cover few pixels, so they take more views to measure.
        let needed_views = MIN_MEASURED_COVERAGE / wanted;
        if needed_views > MAX_VIEWS as f32 {
            return 1.0;
        }
        if needed_views > 1.5 * views.count() as f32 {
            views = Views::with_count(self.positions, needed_views as usize);
            wanted = views.coverage(self.positions, before);
        }
        let excess = |fraction: f32| views.coverage(&grown(fraction), after) / wanted - 1.0;
        // Solve by the secant method, starting from the slope that holds when nothing overlaps.
        let (mut fraction, mut miss, mut slope) = (1.0f32, excess(1.0), 0.4f32);
        for _ in 0..3 {
            if miss.abs() < 0.004 {
                break;
            }
            let next = (fraction - miss / slope).clamp(0.0, 1.5);
            let next_miss = excess(next);
            slope = ((next_miss - miss) / (next - fraction)).max(0.05);
            (fraction, miss) = (next, next_miss);
        }
        fraction
    }
}

//! Finds layers: surfaces that lie closely over one another and look different, as a label over a tank or a lining under
//! a roof. Neither the grid nor simplification may move one through the other.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    grid::{Tolerances, sample_indices},
    positions::Positions,
    probes::{Crossing, Probe, nearest_crossings},
    small_parts::Detail,
};
use crate::{Mesh, hints::Slots};

/// Surfaces that are farther apart than this fraction of the mesh's diagonal are not layers. They could cross only when
/// the whole mesh is about a hundred pixels across.
pub(crate) const GAP_PER_DIAGONAL: f64 = 1.0 / 128.0;
/// A mesh of up to this many triangles has a probe on each. A larger one has as many, or one on every [`MAX_STRIDE`]th.
const DENSE_PROBES: usize = 1 << 13;
const MAX_STRIDE: usize = 8;
/// The shortest probes reach this fraction of the distance between them.
const REACH_PER_WIDTH: f64 = 0.125;
/// In a mesh of more triangles, a sample first shows which slots have layers at all.
const SAMPLE_FROM: usize = 200_000;
/// That sample has at least this many triangles of each slot.
const SAMPLES_PER_SLOT: usize = 16;
/// A cover is far if its gap is this many times that under the layer.
const FAR_COVER: f32 = 8.0;
/// The grid keeps layers apart if their gap is this many times the precision.
pub(super) const GAP_PER_PRECISION: f64 = 3.0;
/// If this share of a slot's known layered triangles is that close, all of the slot is taken to be.
const CLOSE_SLOT_SHARE: f64 = 0.5;

/// A triangle that has another layer beside it.
#[derive(Clone, Copy)]
pub(crate) struct Layered {
    pub triangle: u32,
    /// The distance to that layer: positive if this triangle lies in front of it, negative if behind it.
    pub gap: f32,
}

/// Some of the triangles of each layer, spread evenly.
pub(super) fn find_layers(mesh: &Mesh, positions: Positions, slots: Slots, diagonal: f64) -> Vec<Layered> {
    let varies_within_slot = !mesh.uvs.is_empty() || !mesh.colors.is_empty();
    if mesh.slots.is_empty() && !varies_within_slot {
        return Vec::new();
    }
    let count = mesh.triangles.len();
    let slot = |triangle: u32| mesh.slot_of(triangle as usize);
    let corners = |triangle: u32| positions.corners(mesh.triangles[triangle as usize]);
    let doubled_area = |triangle: u32| {
        let [a, b, c] = mesh.triangles[triangle as usize];
        positions.edge(a, b).as_dvec3().cross(positions.edge(a, c).as_dvec3()).length()
    };
    let is_layer = |triangle: u32, crossing: &Crossing| {
        let [own, other] = [triangle, crossing.triangle].map(|triangle| slots.material(slot(triangle)));
        let would_show = if crossing.faces_same_way {
            own.id != other.id || varies_within_slot
        } else {
            // Back to back, each would show the other's back. Face to face, they would cross inside a solid.
            own.id != other.id && crossing.distance < 0.0 && (own.is_double_sided || other.is_double_sided)
        };
        would_show && triangle != crossing.triangle && (own.is_opaque || other.is_opaque)
    };
    let search = |triangles: &mut dyn Iterator<Item = u32>, spacing: f64| {
        // A long probe is costly, but a wide gap matters only to levels of large triangles. So a quarter of the probes
        // reach twice as far as the rest, and so on.
        let probe = |(number, triangle): (u32, u32)| {
            let widths = REACH_PER_WIDTH * f64::from(1 << (number.trailing_zeros() / 2)) * spacing;
            let reach = (widths * doubled_area(triangle).sqrt()).min(diagonal * GAP_PER_DIAGONAL);
            Some((triangle, Probe::on(corners(triangle), reach)?))
        };
        let (triangles, probes): (Vec<u32>, Vec<Probe>) = (1..).zip(triangles).filter_map(probe).unzip();
        let crossings =
            nearest_crossings(&probes, count, corners, |probe, crossing| is_layer(triangles[probe], crossing));
        let both_sides = |(triangle, crossing): (u32, Option<Crossing>)| {
            let Crossing { triangle: other, distance, faces_same_way } = crossing?;
            // Of two surfaces in one place, a translucent one is the cover.
            let covers =
                (!slots.material(slot(triangle)).is_opaque, triangle) > (!slots.material(slot(other)).is_opaque, other);
            let gap = match -distance as f32 {
                0.0 if covers => f32::MIN_POSITIVE,
                0.0 => -f32::MIN_POSITIVE,
                gap => gap,
            };
            Some([Layered { triangle, gap }, Layered { triangle: other, gap: if faces_same_way { -gap } else { gap } }])
        };
        triangles.into_iter().zip(crossings).filter_map(both_sides).flatten().collect::<Vec<Layered>>()
    };

    let layered_slots: Option<FxHashSet<u16>> = (count > SAMPLE_FROM).then(|| {
        let mut taken = vec![0; 1 << u16::BITS];
        let firsts = (0..count as u32).step_by(MAX_STRIDE).filter(|&triangle| {
            taken[usize::from(slot(triangle))] += 1;
            taken[usize::from(slot(triangle))] <= SAMPLES_PER_SLOT
        });
        let mut sample = sample_indices(count).map(|triangle| triangle as u32).chain(firsts);
        search(&mut sample, (count as f64 / DENSE_PROBES as f64).sqrt())
            .iter()
            .map(|layered| slot(layered.triangle))
            .collect()
    });
    if layered_slots.as_ref().is_some_and(FxHashSet::is_empty) {
        return Vec::new();
    }
    // An odd stride, as a quad's two triangles often alternate.
    let stride = (count / DENSE_PROBES).min(MAX_STRIDE) | 1;
    let may_be_layered = |&triangle: &u32| layered_slots.as_ref().is_none_or(|slots| slots.contains(&slot(triangle)));
    // A few large triangles may be a whole layer.
    let sample = sample_indices(count).map(|triangle| doubled_area(triangle as u32));
    let large = MAX_STRIDE as f64 / 2.0 * sample.sum::<f64>() / sample_indices(count).count() as f64;
    let is_probed = |&triangle: &u32| (triangle as usize).is_multiple_of(stride) || doubled_area(triangle) > large;
    search(&mut (0..count as u32).filter(may_be_layered).filter(is_probed), (stride as f64).sqrt())
}

/// The layers that the grid could merge, if any.
pub(super) fn close_layers(mesh: &Mesh, layers: &[Layered], tolerances: &Tolerances) -> Option<Detail> {
    let Tolerances { precision, noise, .. } = *tolerances;
    let gap = |layered: &Layered| f64::from(layered.gap.abs());
    let is_close = |layered: &&Layered| (noise..precision * GAP_PER_PRECISION).contains(&gap(layered));
    let mut gaps = Vec::from_iter(layers.iter().filter(is_close).map(gap));
    gaps.sort_unstable_by(f64::total_cmp);
    // Surfaces that cross have gaps of every size, so the smallest do not count.
    let needed = gaps.get(gaps.len() / 4)? / GAP_PER_PRECISION;

    let slot = |triangle: u32| mesh.slot_of(triangle as usize);
    let mut excess: FxHashMap<u16, f64> = FxHashMap::default();
    for layered in layers {
        *excess.entry(slot(layered.triangle)).or_default() += f64::from(is_close(&layered)) - CLOSE_SLOT_SHARE;
    }
    let of_close_slots =
        (0..mesh.triangles.len() as u32).filter(|&at| excess.get(&slot(at)).is_some_and(|&sum| sum >= 0.0));
    let known = layers.iter().filter(is_close).map(|layered| layered.triangle);
    Some(Detail { triangles: of_close_slots.chain(known).collect(), precision: needed })
}

/// For each of `count` triangles, its tightest gap in grid steps, or infinity. Empty if there are
/// no layers.
pub(super) fn gaps_by_triangle(layers: &[Layered], count: usize, steps_per_unit: f64) -> Vec<f32> {
    let mut gaps = vec![f32::INFINITY; if layers.is_empty() { 0 } else { count }];
    for &Layered { triangle, gap } in layers {
        let known = &mut gaps[triangle as usize];
        *known = tighter_gap(*known, gap * steps_per_unit as f32);
    }
    gaps
}

/// The one of two signed gaps that matters more. A layer between two others cannot keep clear of both, so it sinks, which
/// does not show. Only a cover that is much farther away than what the layer covers is ignored.
pub(crate) fn tighter_gap(a: f32, b: f32) -> f32 {
    let rank = |gap: f32| (if gap.is_sign_negative() { -gap / FAR_COVER } else { gap }, gap.is_sign_positive());
    if rank(b) < rank(a) { b } else { a }
}

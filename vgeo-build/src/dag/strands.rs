//! Cuts thin parts loose from the surface that they are joined to, such as the bars of a railing or a mast.
//!
//! Collapses would flatten such a *strand* as soon as the error reached its width, however long it is. As a loose
//! component it is [thinned](super::thinning) instead, which keeps the coverage. Collapses along a strand are free, so by
//! then it consists of slivers: a ring or a strip of them, joined to the rest only by their short edges.

use glam::{IVec3, Vec3A};
use rustc_hash::FxHashMap;
use vgeo_format::Vertex;

use super::patch::{Patch, PatchBuilder};
use super::shape::Shape;
use super::simplify::{Frame, MeshFacts};
use crate::union_find::UnionFind;

/// A sliver's longest edge is at least this many times its shortest, and a strand's length this many times its width.
const MIN_ASPECT: f32 = 4.0;
/// A ring of more slivers can still lose some without losing its width.
const MAX_SLIVERS: usize = 16;
const NONE: u32 = u32::MAX;

type Edge = (u32, u32);

fn edges([a, b, c]: [u32; 3]) -> [Edge; 3] {
    [(a, b), (b, c), (c, a)]
}

pub(super) struct Strand {
    triangles: Vec<u32>,
    /// In grid steps.
    pub radius: f32,
}

/// The patch with these strands cut loose, or `None` if they all are already. Both sides of each cut are capped.
pub(super) fn detach(patch: &Patch, strands: &[Strand], mesh: &MeshFacts) -> Option<Patch> {
    if strands.is_empty() {
        return None;
    }
    let strands = Vec::from_iter(strands.iter().map(|strand| &strand.triangles));
    let mut strand_of = vec![NONE; patch.triangles.len()];
    let mut is_on_strand = vec![false; patch.points.len()];
    for (strand, triangles) in (0..).zip(&strands) {
        for &triangle in *triangles {
            strand_of[triangle as usize] = strand;
            patch
                .points_of(patch.triangles[triangle as usize])
                .into_iter()
                .for_each(|at| is_on_strand[at as usize] = true);
        }
    }
    // For each directed edge between two points of strands, its triangle's strand and the vertices at its ends.
    let mut users: FxHashMap<Edge, (u32, Edge)> = FxHashMap::default();
    for (&vertices, &strand) in patch.triangles.iter().zip(&strand_of) {
        let between = edges(patch.points_of(vertices)).into_iter().zip(edges(vertices));
        let between = between.filter(|((from, to), _)| is_on_strand[*from as usize] & is_on_strand[*to as usize]);
        users.extend(between.map(|(points, vertices)| (points, (strand, vertices))));
    }
    let cuts_of = |strand: u32| {
        let reversed = |(from, to): Edge| (patch.points[to as usize], patch.points[from as usize]);
        let mut outline: Vec<Edge> = Vec::new();
        for edge in strands[strand as usize].iter().flat_map(|&triangle| edges(patch.triangles[triangle as usize])) {
            match outline.iter().position(|&(from, to)| reversed((to, from)) == reversed(edge)) {
                Some(opposite) => drop(outline.swap_remove(opposite)),
                None => outline.push(edge),
            }
        }
        let cut = |own @ (from, to): Edge| {
            let is_border = patch.locked[from as usize] && patch.locked[to as usize];
            let in_other_group = is_border.then_some((NONE, (to, from)));
            let (other, across) = users.get(&reversed(own)).copied().or(in_other_group)?;
            Some(Cut { own, across, other })
        };
        outline.into_iter().filter_map(cut).collect::<Vec<Cut>>()
    };
    let cuts: Vec<Vec<Cut>> = (0..strands.len() as u32).map(cuts_of).collect();
    if cuts.iter().all(Vec::is_empty) {
        return None;
    }

    let stays = |strand: u32| cuts.get(strand as usize).is_none_or(Vec::is_empty);
    let rest =
        patch.triangles.iter().zip(&strand_of).filter(|(_, strand)| stays(**strand)).map(|(triangle, _)| *triangle);
    let mut result = patch.with_triangles(&Vec::from_iter(rest));
    for (triangles, cuts) in strands.iter().zip(&cuts).filter(|(_, cuts)| !cuts.is_empty()) {
        let triangles = Vec::from_iter(triangles.iter().map(|&triangle| patch.triangles[triangle as usize]));
        add_strand(&mut result, patch, &triangles, cuts, mesh);
    }
    let mut result = result.finish();
    result.drop_degenerate();
    Some(result)
}

/// An edge between a strand and a triangle outside it.
struct Cut {
    /// The vertices at its ends in the strand, and in reverse those in the other triangle.
    own: Edge,
    across: Edge,
    /// The other triangle's strand, if it has one.
    other: u32,
}

/// Adds a strand, with points of its own, and the caps of its cuts.
fn add_strand(result: &mut PatchBuilder, patch: &Patch, triangles: &[[u32; 3]], cuts: &[Cut], mesh: &MeshFacts) {
    let position = |vertex: u32| IVec3::from(patch.vertices[vertex as usize].position);
    // Points are known by their positions, so the strand's move one step toward its middle.
    let first = position(triangles[0][0]);
    let offsets = triangles.as_flattened().iter().map(|&vertex| (position(vertex) - first).as_vec3a());
    let middle = offsets.sum::<Vec3A>() / (3 * triangles.len()) as f32;
    let freed = |vertex: u32| {
        let inward = (middle - (position(vertex) - first).as_vec3a()).normalize_or_zero();
        position(vertex) + (inward.round().as_ivec3() << mesh.spare_bits)
    };
    // Each corner is the vertex that gives its attributes, and the one that gives its position.
    let mut add = |corners: [(u32, u32); 3], is_freed: bool| {
        let corners = corners.map(|(vertex, at)| {
            let position = if is_freed { freed(at) } else { position(at) };
            let moved = Vertex { position: position.into(), ..patch.vertices[vertex as usize] };
            result.vertex(moved, !is_freed && patch.locked[at as usize], patch.surroundings[vertex as usize])
        });
        result.triangle(corners);
    };
    triangles.iter().for_each(|triangle| add(triangle.map(|vertex| (vertex, vertex)), true));

    // The cuts at each end of the strand form a loop, which a fan from one of its points caps.
    let point = |vertex: u32| patch.points[vertex as usize];
    let mut loops = UnionFind::default();
    loops.reset(cuts.len());
    for (a, first) in (0..).zip(cuts) {
        let next = (0..).zip(cuts).filter(|(_, second)| point(first.own.1) == point(second.own.0));
        next.for_each(|(b, _)| loops.join(a, b));
    }
    for (index, &Cut { own: (from, to), across: (to_across, from_across), .. }) in (0..).zip(cuts) {
        let hub = cuts[loops.root(index) as usize].own.0;
        if mesh.is_closed {
            add([(to, to), (from, from), (from, hub)], true);
        }
        // Where one strand continues another, no surface is left to cap.
        let mut in_loop = (0..).zip(cuts).filter(|(other, _)| loops.root(*other) == loops.root(index));
        if mesh.is_closed || in_loop.any(|(_, cut)| cut.other == NONE) {
            add([(from_across, from), (to_across, to), (from_across, hub)], false);
        }
    }
}

/// The patch's strands, the thinnest first.
pub(super) fn find(patch: &Patch) -> Vec<Strand> {
    let frame = Frame::around(patch);
    let positions = &frame.positions(patch);
    let length = |(from, to): Edge| positions[from as usize].distance_squared(positions[to as usize]);
    let undirected = |(from, to): Edge| (from.min(to), from.max(to));
    // Each sliver with its two long edges.
    let mut slivers = Vec::new();
    for (triangle, &vertices) in (0u32..).zip(&patch.triangles) {
        let [a, b, c] = edges(vertices);
        let (a, b, c) = (length(a), length(b), length(c));
        if a.max(b).max(c) > MIN_ASPECT * MIN_ASPECT * a.min(b).min(c) {
            let mut sides = edges(patch.points_of(vertices));
            sides.rotate_left(Vec3A::new(a, b, c).min_position());
            slivers.push((triangle, [sides[1], sides[2]].map(undirected)));
        }
    }
    if slivers.len() < 2 {
        return Vec::new();
    }
    let (mut sets, mut long_edges) = (UnionFind::default(), FxHashMap::default());
    sets.reset(slivers.len());
    for (member, (_, long)) in (0..).zip(&slivers) {
        long.iter().for_each(|&edge| sets.join(member, *long_edges.entry(edge).or_insert(member)));
    }

    // A set is no strand if some other triangle has one of its long edges. A triangle among its points caps it.
    let (mut is_attached, mut set_at) = (vec![false; slivers.len()], vec![NONE; patch.points.len()]);
    long_edges.iter().for_each(|(&(a, b), &member)| {
        // Another group may have this edge.
        is_attached[sets.root(member) as usize] |= patch.locked[a as usize] && patch.locked[b as usize];
        [a, b].into_iter().for_each(|point| set_at[point as usize] = set_at[point as usize].min(sets.root(member)));
    });
    let mut members = Vec::from_iter((0..).zip(&slivers).map(|(member, sliver)| (sets.root(member), sliver.0)));
    let (mut next_slivers, mut caps) = (slivers.iter().peekable(), Vec::new());
    for (triangle, &vertices) in (0u32..).zip(&patch.triangles) {
        let own = next_slivers.next_if(|sliver| sliver.0 == triangle).map(|sliver| sliver.1);
        let points @ [a, b, c] = patch.points_of(vertices);
        let (a, b, c) = (set_at[a as usize], set_at[b as usize], set_at[c as usize]);
        if u8::from(a == NONE) + u8::from(b == NONE) + u8::from(c == NONE) >= 2 {
            continue;
        }
        for edge in edges(points).into_iter().map(undirected) {
            if own.is_none_or(|own| !own.contains(&edge))
                && let Some(&member) = long_edges.get(&edge)
            {
                is_attached[sets.root(member) as usize] = true;
            }
        }
        if own.is_none() && a != NONE && a == b && b == c {
            caps.push((a, triangle));
        }
    }
    members.retain(|&(set, _)| !is_attached[set as usize]);
    members.sort_unstable();
    caps.sort_unstable();
    let strand = |set: &[(u32, u32)]| {
        let points =
            Vec::from_iter(set.iter().map(|&(_, triangle)| patch.points_of(patch.triangles[triangle as usize])));
        let shape = (2..=MAX_SLIVERS).contains(&set.len()).then(|| Shape::new(positions, &points))?;
        (shape.aspect() >= MIN_ASPECT).then(|| {
            let caps = caps[caps.partition_point(|cap| cap.0 < set[0].0)..].iter().take_while(|cap| cap.0 == set[0].0);
            Strand {
                triangles: set.iter().chain(caps).map(|&(_, triangle)| triangle).collect(),
                radius: shape.radius / frame.scale,
            }
        })
    };
    let mut strands: Vec<Strand> = members.chunk_by(|a, b| a.0 == b.0).filter_map(strand).collect();
    strands.sort_by(|a, b| a.radius.total_cmp(&b.radius));
    strands
}

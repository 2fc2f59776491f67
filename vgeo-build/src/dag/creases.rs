//! Mends the normals at hard edges after simplification.
//!
//! A vertex at a hard edge keeps its normal while collapses turn and widen its triangles. The side of a rib may come to
//! span the surface, and be lit as if it still faced sideways. So such a normal follows its triangles, and a hard edge
//! between facets that are too narrow to see becomes smooth.

use glam::Vec3A;
use vgeo_format::{decode_normal, encode_normal};

use super::fans::Fans;
use super::patch::Patch;

/// A normal agrees with another, or with its triangles, if they have at least this cosine.
const AGREEING_COS: f32 = 0.985;
/// A facet is too narrow to see if its width is at most this many times the error.
const NARROW_PER_ERROR: f32 = 2.0;
/// Narrow facets are smoothed unless they are nearly back to back.
const MIN_SMOOTHED_COS: f32 = -0.2;

/// The triangles of one vertex.
#[derive(Clone, Copy, Default)]
struct Facet {
    /// The sum of their normals, each with a length of twice the area.
    normal: Vec3A,
    longest_edge_squared: f32,
}

impl Facet {
    fn width(&self) -> f32 {
        self.normal.length() / self.longest_edge_squared.sqrt()
    }
}

/// Each vertex's facet. `positions` are those of the points.
fn facets(patch: &Patch, positions: &[Vec3A]) -> Vec<Facet> {
    let mut facets = vec![Facet::default(); patch.vertices.len()];
    for &triangle in &patch.triangles {
        let [a, b, c] = patch.points_of(triangle);
        let [a, b, c] = [positions[a as usize], positions[b as usize], positions[c as usize]];
        let (normal, longest) =
            ((b - a).cross(c - a), a.distance_squared(b).max(b.distance_squared(c)).max(c.distance_squared(a)));
        for vertex in triangle {
            let facet = &mut facets[vertex as usize];
            (facet.normal, facet.longest_edge_squared) =
                (facet.normal + normal, facet.longest_edge_squared.max(longest));
        }
    }
    facets
}

/// Mends the `patch` that collapses made from `source`, which is drawn with `error`. `fans` are those of the collapses.
pub(super) fn mend_creases(source: &Patch, patch: &mut Patch, fans: &Fans, positions: &[Vec3A], error: f32) {
    let normal_of = |patch: &Patch, vertex: u32| Vec3A::from(decode_normal(patch.vertices[vertex as usize].normal));
    // An open border is a hard edge with only one side.
    let is_border = |point: usize| fans.is_open(point) && !fans.has_seam(point) && !patch.locked[point];
    let mut is_crease = Vec::from_iter((0..positions.len()).map(is_border));
    for (vertex, &point) in (0..).zip(&patch.points).filter(|(vertex, point)| vertex != *point) {
        is_crease[point as usize] |= normal_of(patch, vertex).dot(normal_of(patch, point)) < AGREEING_COS;
    }
    if !is_crease.contains(&true) {
        return;
    }
    let (old, new) = (facets(source, positions), facets(patch, positions));
    let mut at_creases: Vec<(u32, u32)> = patch.points.iter().copied().zip(0..).collect();
    at_creases.retain(|&(point, vertex)| is_crease[point as usize] && new[vertex as usize].normal != Vec3A::ZERO);
    at_creases.sort_unstable();

    let mut normals: Vec<(Vec3A, Facet)> = Vec::new();
    for at_point in at_creases.chunk_by(|a, b| a.0 == b.0) {
        normals.clear();
        normals.extend(at_point.iter().map(|&(_, vertex)| {
            let (normal, facet) = (normal_of(patch, vertex), new[vertex as usize]);
            let agrees_with = |facet: &Facet| normal.dot(facet.normal) >= AGREEING_COS * facet.normal.length();
            // A normal that never followed its triangles was authored so.
            let has_turned = old.get(vertex as usize).is_none_or(agrees_with) && !agrees_with(&facet);
            (if has_turned { facet.normal.normalize_or(normal) } else { normal }, facet)
        }));
        let is_narrow = |facet: &Facet| facet.width() <= NARROW_PER_ERROR * error;
        for (&(_, vertex), (normal, facet)) in at_point.iter().zip(&normals) {
            let narrow =
                normals.iter().filter(|(other, facet)| is_narrow(facet) && other.dot(*normal) > MIN_SMOOTHED_COS);
            let mean =
                || narrow.map(|(other, facet)| *other * facet.normal.length()).sum::<Vec3A>().normalize_or(*normal);
            patch.vertices[vertex as usize].normal =
                encode_normal(if is_narrow(facet) { mean() } else { *normal }.into());
        }
    }
}

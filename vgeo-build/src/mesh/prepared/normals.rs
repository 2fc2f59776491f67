//! Computes a normal for every corner of every triangle.
//!
//! The triangles around a point share a normal unless a crease separates them. The crease angle depends on the mesh. In
//! a modelled part every sharp edge is intended. In a noisy scan they are accidents, and splitting vertices there would
//! cost bytes and show as facets.

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use vgeo_format::encode_normal;

use super::PreparedMesh;
use crate::mesh::{
    grid::sample_indices,
    parallel::{MIN_TASK_LEN, atomics},
};
use crate::union_find::UnionFind;

const MODELLED_CREASE_DEGREES: f32 = 31.0;
const SCANNED_CREASE_DEGREES: f32 = 80.0;
const END: u32 = u32::MAX;

/// Encoded normals, three for each triangle.
pub(super) fn corner_normals(source: &PreparedMesh) -> Vec<AtomicU16> {
    let fans = Fans::new(source);
    let scanned = fans.looks_scanned();
    let crease = if scanned { SCANNED_CREASE_DEGREES } else { MODELLED_CREASE_DEGREES }.to_radians();
    let (crease_cos, half_crease_cos) = (crease.cos(), (crease / 2.0).cos());
    let normals: Vec<_> =
        (0..fans.next.len()).into_par_iter().with_min_len(MIN_TASK_LEN).map(|_| AtomicU16::new(0)).collect();
    let encode = |normal: Vec3A| u16::from_le_bytes(encode_normal(normal.into()));

    (0..source.points.len()).into_par_iter().with_min_len(MIN_TASK_LEN).for_each_init(Fan::default, |fan, point| {
        fans.gather(point, fan);
        if !scanned {
            fan.corners.iter_mut().for_each(|corner| corner.weight *= fans.angle(corner.index));
        }
        let mean: Vec3A = fan.corners.iter().map(|corner| corner.normal * corner.weight).sum();
        let least = half_crease_cos * mean.length();
        if fan.corners.iter().all(|corner| corner.normal.dot(mean) > least) {
            let normal = encode(mean);
            return fan.corners.iter().for_each(|corner| normals[corner.index as usize].store(normal, Relaxed));
        }
        fans.find_edges(fan);
        fan.sides.reset(fan.corners.len());
        for &(a, b, cos) in &fan.edges {
            if cos > crease_cos {
                fan.sides.join(a, b);
            }
        }
        fan.sums.clear();
        fan.sums.resize(fan.corners.len(), Vec3A::ZERO);
        for (member, corner) in (0..).zip(&fan.corners) {
            fan.sums[fan.sides.root(member) as usize] += corner.normal * corner.weight;
        }
        for (member, corner) in (0..).zip(&fan.corners) {
            let sum = fan.sums[fan.sides.root(member) as usize];
            normals[corner.index as usize].store(encode(if sum == Vec3A::ZERO { mean } else { sum }), Relaxed);
        }
    });
    normals
}

struct Corner {
    index: u32,
    normal: Vec3A,
    weight: f32,
}

/// The corners at one point, with scratch space.
#[derive(Default)]
struct Fan {
    corners: Vec<Corner>,
    /// A neighbouring point, and a member of `corners` whose triangle has it.
    spokes: Vec<(u32, u32)>,
    /// Two members that share an edge, and the cosine between their normals.
    edges: Vec<(u32, u32, f32)>,
    sides: UnionFind,
    sums: Vec<Vec3A>,
}

/// A linked list of corners for every point.
struct Fans<'a> {
    source: &'a PreparedMesh<'a>,
    first: Vec<AtomicU32>,
    next: Vec<u32>,
    /// Each triangle's unit normal and twice its area.
    faces: Vec<(Vec3, f32)>,
}

impl<'a> Fans<'a> {
    fn new(source: &'a PreparedMesh) -> Self {
        let triangles = &source.mesh.triangles;
        let first = atomics(source.points.len(), |_| END);
        let link = |(triangle, &vertices): (usize, &[u32; 3])| {
            let Some(points) = source.points_of(vertices) else { return ([END; 3], (Vec3::ZERO, 0.0)) };
            let next = [0, 1, 2].map(|at| first[points[at] as usize].swap((triangle * 3 + at) as u32, Relaxed));
            let [a, b, c] = vertices;
            let (normal, area) = source.edge_in_steps(a, b).cross(source.edge_in_steps(a, c)).normalize_and_length();
            (next, if area > 0.0 { (normal.into(), area) } else { (Vec3::ZERO, 0.0) })
        };
        let (next, faces): (Vec<[u32; 3]>, _) =
            triangles.par_iter().enumerate().with_min_len(MIN_TASK_LEN).map(link).unzip();
        Self { source, first, next: next.into_flattened(), faces }
    }

    fn gather(&self, point: usize, fan: &mut Fan) {
        fan.corners.clear();
        let mut index = self.first[point].load(Relaxed);
        while index != END {
            let (normal, weight) = self.faces[index as usize / 3];
            fan.corners.push(Corner { index, normal: normal.into(), weight });
            index = self.next[index as usize];
        }
        // Sort for determinism: threads link corners in any order, and float sums depend on the order. A single thread
        // leaves them in this order already.
        fan.corners.sort_unstable_by_key(|corner| !corner.index);
    }

    /// The vertices of a corner's triangle, starting from the corner.
    fn vertices(&self, corner: u32) -> [u32; 3] {
        let triangle = self.source.mesh.triangles[corner as usize / 3];
        [0, 1, 2].map(|step| triangle[(corner as usize + step) % 3])
    }

    /// Weighting by angle keeps a cylinder's normals radial however its long quads were split.
    fn angle(&self, corner: u32) -> f32 {
        let [at, a, b] = self.vertices(corner);
        let angle = self.source.edge_in_steps(at, a).angle_between(self.source.edge_in_steps(at, b));
        if angle.is_finite() { angle } else { 0.0 }
    }

    fn find_edges(&self, fan: &mut Fan) {
        fan.spokes.clear();
        for (member, corner) in (0..).zip(&fan.corners) {
            let [_, a, b] = self.vertices(corner.index);
            fan.spokes.extend([a, b].map(|vertex| (self.source.points[vertex as usize], member)));
        }
        fan.spokes.sort_unstable();
        let normal = |member: u32| fan.corners[member as usize].normal;
        let shared = fan.spokes.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        fan.edges.clear();
        fan.edges.extend(shared.map(|pair| (pair[0].1, pair[1].1, normal(pair[0].1).dot(normal(pair[1].1)))));
    }

    /// Whether the mesh looks like a scan: many triangles, few flat edges, and many edges bent a little less than a
    /// crease.
    fn looks_scanned(&self) -> bool {
        let (flat_cos, bent_cos) = (0.05f32.to_radians().cos(), 10f32.to_radians().cos());
        let bent_range = MODELLED_CREASE_DEGREES.to_radians().cos()..bent_cos;
        let (mut fan, mut edges, mut flat, mut bent) = (Fan::default(), 0, 0, 0);
        let corners = self.source.mesh.triangles.as_flattened();
        for corner in sample_indices(corners.len()).take(1024) {
            self.gather(self.source.points[corners[corner] as usize] as usize, &mut fan);
            // Limit the work, as the centre of a huge fan would be sampled again and again.
            fan.corners.truncate(32);
            self.find_edges(&mut fan);
            edges += fan.edges.len();
            flat += fan.edges.iter().filter(|edge| edge.2 >= flat_cos).count();
            bent += fan.edges.iter().filter(|edge| bent_range.contains(&edge.2)).count();
        }
        self.faces.len() > 2000 && flat * 8 < edges && bent * 32 > edges
    }
}

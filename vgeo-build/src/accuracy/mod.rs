//! Measures surfaces against each other, for tests and benchmarks: ray casts, nearest distances, closedness and
//! pictures.
//!
//! It works on bare triangles in double precision, and shares no geometry code with the builder or the renderer.

mod picture;

use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vgeo_format::{Cluster, Layout};

pub use self::picture::{Difference, Picture, Shot};
use crate::Mesh;

/// Three corners, counter-clockwise from the front.
pub type Triangle = [DVec3; 3];

/// The triangles of a mesh. Those with an index out of range are left out.
pub fn mesh_triangles(mesh: &Mesh) -> Vec<Triangle> {
    let at = |vertex: u32| mesh.positions.get(vertex as usize).map(|&position| Vec3::from(position).as_dvec3());
    mesh.triangles.iter().filter_map(|&[a, b, c]| Some([at(a)?, at(b)?, at(c)?])).collect()
}

/// The triangles of a cut, in object units.
pub fn cut_triangles(layout: &Layout, cut: &[Cluster]) -> Vec<Triangle> {
    let corner = |cluster: &Cluster, corner: u8| layout.position(cluster.vertices[usize::from(corner)].position);
    cut.iter()
        .flat_map(|cluster| cluster.triangles.iter().map(|corners| corners.map(|at| corner(cluster, at))))
        .collect()
}

/// Triangles as an instance places them: a mirroring matrix reverses their corners, so that fronts stay outward.
pub fn transformed(triangles: &[Triangle], world_from_object: DAffine3) -> Vec<Triangle> {
    let order = if world_from_object.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    triangles.iter().map(|triangle| order.map(|corner| world_from_object.transform_point3(triangle[corner]))).collect()
}

/// Counts the directed edges that have no opposite, matching edges by position. A closed surface has none.
pub fn open_edges(triangles: &[Triangle]) -> usize {
    let mut balances: FxHashMap<_, isize> = FxHashMap::default();
    for triangle in triangles {
        // Adding zero turns -0 into 0.
        let [a, b, c] = triangle.map(|corner| (corner + 0.0).to_array().map(f64::to_bits));
        for (from, to) in [(a, b), (b, c), (c, a)] {
            *balances.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as isize;
        }
    }
    balances.values().map(|balance| balance.unsigned_abs()).sum()
}

/// A triangle's front normal, with a length of twice its area.
pub fn area_normal(&[a, b, c]: &Triangle) -> DVec3 {
    (b - a).cross(c - a)
}

/// Where a ray meets a surface.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Hit {
    /// The distance along the ray, in multiples of its direction vector.
    pub distance: f64,
    /// The triangle, as numbered when the [`Bvh`] was made.
    pub triangle: usize,
    /// Whether the ray meets its front.
    pub front: bool,
}

/// Distances from points on one surface to another.
#[derive(Clone, Debug)]
pub struct Distances {
    values: Vec<f64>,
}

impl Distances {
    /// The distance within which this fraction of the points lie: 0.99 for the 99th percentile, 1 for the farthest. It
    /// is NaN if the sampled surface had no area.
    pub fn percentile(&self, fraction: f64) -> f64 {
        percentile(self.values.iter().copied(), fraction)
    }
}

/// The nearest-rank percentile: the smallest value that at least this fraction of `values` do not exceed. It is NaN if
/// there are no values.
pub fn percentile(values: impl IntoIterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    let rank = (fraction.clamp(0.0, 1.0) * values.len() as f64).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

/// A bounding volume hierarchy over triangles.
pub struct Bvh {
    triangles: Vec<(Triangle, usize)>,
    /// The children of node `n` are `2n` and `2n + 1`, each with half of its triangles; the root is 1.
    boxes: Vec<(DVec3, DVec3)>,
}

impl Bvh {
    const LEAF: usize = 4;

    /// Builds the tree.
    pub fn new(triangles: &[Triangle]) -> Self {
        let nodes = 2 * triangles.len().div_ceil(Self::LEAF).next_power_of_two();
        let mut bvh =
            Self { triangles: triangles.iter().copied().zip(0..).collect(), boxes: vec![Default::default(); nodes] };
        bvh.build_node(1, 0, triangles.len());
        bvh
    }

    fn build_node(&mut self, node: usize, start: usize, end: usize) {
        let triangles = &mut self.triangles[start..end];
        let corners = triangles.iter().flat_map(|(triangle, _)| triangle);
        let (min, max) = corners.fold((DVec3::MAX, DVec3::MIN), |(min, max), &at| (min.min(at), max.max(at)));
        self.boxes[node] = (min, max);
        if triangles.len() > Self::LEAF {
            let (axis, half) = ((max - min).max_position(), triangles.len() / 2);
            let key = |&([a, b, c], _): &(Triangle, usize)| a[axis] + b[axis] + c[axis];
            triangles.select_nth_unstable_by(half, |a, b| key(a).total_cmp(&key(b)));
            self.build_node(2 * node, start, start + half);
            self.build_node(2 * node + 1, start + half, end);
        }
    }

    /// Finds the triangle with the lowest `cost`, by branch and bound. `bound` gives a lower bound on the cost within a
    /// box.
    fn minimize(&self, bound: impl Fn(DVec3, DVec3) -> f64, cost: impl Fn(&Triangle) -> f64) -> (f64, Option<usize>) {
        let mut best = (f64::INFINITY, None);
        let mut stack = Vec::with_capacity(40);
        stack.push((0.0, 1, 0, self.triangles.len()));
        while let Some((at_least, node, start, end)) = stack.pop() {
            if at_least >= best.0 {
                continue;
            }
            if end - start <= Self::LEAF {
                for (index, triangle) in (start..).zip(&self.triangles[start..end]) {
                    let cost = cost(&triangle.0);
                    if cost < best.0 {
                        best = (cost, Some(index));
                    }
                }
            } else {
                let middle = start + (end - start) / 2;
                let [a, b] = [(2 * node, start, middle), (2 * node + 1, middle, end)]
                    .map(|(child, start, end)| (bound(self.boxes[child].0, self.boxes[child].1), child, start, end));
                stack.extend(if a.0 < b.0 { [b, a] } else { [a, b] });
            }
        }
        best
    }

    /// The first triangle that a ray meets, from either side. No ray slips between triangles that share an edge.
    pub fn cast(&self, origin: DVec3, direction: DVec3) -> Option<Hit> {
        let inverse = direction.recip().clamp(DVec3::splat(-1e200), DVec3::splat(1e200));
        let enter = |min: DVec3, max: DVec3| {
            let slack = 1e-12 * (max - min).max_element();
            let (a, b) = ((min - origin - slack) * inverse, (max - origin + slack) * inverse);
            let enter = a.min(b).max_element().max(0.0);
            if enter <= a.max(b).min_element() * (1.0 + 1e-12) { enter } else { f64::INFINITY }
        };
        let meet = |triangle: &Triangle| {
            let [a, b, c] = triangle.map(|corner| corner - origin);
            // Reversing an edge negates its volume exactly, so neighbours agree on which side the ray passes.
            let sides = DVec3::from([(a, b), (b, c), (c, a)].map(|(from, to)| from.cross(to).dot(direction)));
            let normal = area_normal(triangle);
            let distance = a.dot(normal) / direction.dot(normal);
            let inside = sides.min_element() >= 0.0 || sides.max_element() <= 0.0;
            if inside && distance >= 0.0 { distance } else { f64::INFINITY }
        };
        let (distance, index) = self.minimize(enter, meet);
        let (corners, triangle) = self.triangles[index?];
        Some(Hit { distance, triangle, front: area_normal(&corners).dot(direction) < 0.0 })
    }

    /// The distance from a point to the nearest triangle; infinite if there are none.
    pub fn distance(&self, point: DVec3) -> f64 {
        let to_box = |min: DVec3, max: DVec3| point.max(min).min(max).distance_squared(point);
        self.minimize(to_box, |triangle| squared_distance(point, triangle)).0.sqrt()
    }

    /// The distances to this surface from `samples` points spread over `triangles` by area.
    pub fn distances_from(&self, triangles: &[Triangle], samples: usize) -> Distances {
        let areas: Vec<f64> = triangles.iter().map(|triangle| area_normal(triangle).length()).collect();
        let spacing = areas.iter().sum::<f64>() / samples as f64;
        let (mut random, mut points, mut swept) = (fastrand::Rng::with_seed(1), Vec::new(), 0.0);
        for (&[a, b, c], area) in triangles.iter().zip(areas) {
            swept += area;
            while (points.len() as f64 + 0.5) * spacing < swept {
                points.push(a.lerp(b.lerp(c, random.f64()), random.f64().sqrt()));
            }
        }
        Distances { values: points.into_par_iter().map(|point| self.distance(point)).collect() }
    }

    /// The area that the surface covers in parallel projection, averaged over all directions, from `rays` random rays.
    pub fn mean_coverage(&self, rays: u32) -> f64 {
        let (min, max) = self.boxes[1];
        let centre = (min + max) / 2.0;
        let corners = self.triangles.iter().flat_map(|(triangle, _)| triangle);
        let radius = corners.fold(0f64, |radius, corner| radius.max(corner.distance(centre)));
        // Chords between two uniformly random points on a sphere are uniformly distributed among all lines that cross
        // it.
        let hits = |&ray: &u32| {
            let mut random = fastrand::Rng::with_seed(ray.into());
            let [from, to] = [(); 2].map(|()| crate::samples::shapes::random_direction(&mut random).as_dvec3());
            self.cast(centre + from * radius, to - from).is_some()
        };
        std::f64::consts::PI * radius * radius * (0..rays).into_par_iter().filter(hits).count() as f64 / f64::from(rays)
    }
}

fn squared_distance(point: DVec3, triangle: &Triangle) -> f64 {
    let (normal, &[a, b, c]) = (area_normal(triangle), triangle);
    let edges = [(a, b), (b, c), (c, a)];
    if edges.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) > 0.0) {
        return (point - a).dot(normal).powi(2) / normal.length_squared();
    }
    let to_edge = |(from, to): (DVec3, DVec3)| {
        let along = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
        from.lerp(to, along.clamp(0.0, 1.0)).distance_squared(point)
    };
    edges.map(to_edge).into_iter().fold(f64::INFINITY, f64::min)
}

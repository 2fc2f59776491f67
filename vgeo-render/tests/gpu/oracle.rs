//! What a pixel ought to show, by casting rays at the source meshes.

use std::{iter::Sum, ops::Mul};

use vgeo_build::{
    Mesh,
    accuracy::{self, Bvh, Triangle},
};
use vgeo_render::{
    View,
    glam::{DAffine3, DVec2, DVec3, UVec2, Vec3},
};

use crate::stage::pixels;

/// Meshes in the world.
pub struct World<'a> {
    placed: Vec<(&'a Mesh, DAffine3)>,
    /// For each triangle of the tree: its instance, and its index in that one's mesh.
    owners: Vec<(usize, usize)>,
    bvh: Bvh,
}

/// Where a ray meets a mesh.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub instance: usize,
    pub mesh: &'a Mesh,
    pub triangle: usize,
    /// In the world, in the mesh's own order.
    pub corners: Triangle,
    pub position: DVec3,
    pub weights: DVec3,
    /// Along the view axis.
    pub distance: f64,
    pub front: bool,
}

/// The barycentric weights of the point where a ray meets a triangle's plane.
pub fn weights_on(corners: Triangle, (origin, direction): (DVec3, DVec3)) -> DVec3 {
    let [a, b, c] = corners.map(|corner| corner - origin);
    let volumes = DVec3::new(b.cross(c).dot(direction), c.cross(a).dot(direction), a.cross(b).dot(direction));
    volumes / volumes.element_sum()
}

pub fn center(pixel: UVec2) -> DVec2 {
    pixel.as_dvec2() + 0.5
}

impl Seen<'_> {
    /// An attribute of the triangle's three vertices.
    pub fn at_corners<T>(&self, of_vertex: impl Fn(usize) -> T) -> [T; 3] {
        self.mesh.triangles[self.triangle].map(|vertex| of_vertex(vertex as usize))
    }

    /// An attribute of the vertices, at the point.
    pub fn interpolate<T: Mul<f64, Output = T> + Sum>(&self, of_vertex: impl Fn(usize) -> T) -> T {
        self.at_corners(of_vertex).into_iter().zip(self.weights.to_array()).map(|(value, weight)| value * weight).sum()
    }

    pub fn slot(&self) -> u16 {
        self.mesh.slots.get(self.triangle).copied().unwrap_or(0)
    }

    pub fn uvs(&self) -> [DVec2; 3] {
        self.at_corners(|vertex| self.mesh.uvs[vertex].map(f64::from).into())
    }

    pub fn uv_at(&self, weights: DVec3) -> DVec2 {
        self.uvs().iter().zip(weights.to_array()).map(|(uv, weight)| uv * weight).sum()
    }
}

impl<'a> World<'a> {
    pub fn new(placed: impl IntoIterator<Item = (&'a Mesh, DAffine3)>) -> Self {
        let placed: Vec<_> = placed.into_iter().collect();
        let (mut triangles, mut owners) = (Vec::new(), Vec::new());
        for (instance, &(mesh, world_from_object)) in placed.iter().enumerate() {
            triangles.extend(accuracy::transformed(&accuracy::mesh_triangles(mesh), world_from_object));
            owners.extend((0..mesh.triangles.len()).map(|triangle| (instance, triangle)));
        }
        Self { placed, owners, bvh: Bvh::new(&triangles) }
    }

    /// The nearest surface at a pixel's centre.
    pub fn at(&self, view: &View, pixel: UVec2) -> Option<Seen<'a>> {
        self.first_that(view, pixel, |_| true)
    }

    /// The same, among those that `stops` the ray.
    pub fn first_that(&self, view: &View, pixel: UVec2, mut stops: impl FnMut(&Seen<'a>) -> bool) -> Option<Seen<'a>> {
        let (origin, direction) = view.ray(center(pixel));
        let mut passed = 0.0;
        loop {
            let hit = self.bvh.cast(origin + passed * direction, direction)?;
            let (instance, triangle) = self.owners[hit.triangle];
            let (mesh, world_from_object) = self.placed[instance];
            let place =
                |vertex: u32| world_from_object.transform_point3(Vec3::from(mesh.positions[vertex as usize]).into());
            let (corners, distance) = (mesh.triangles[triangle].map(place), passed + hit.distance);
            let (position, weights) = (origin + distance * direction, weights_on(corners, (origin, direction)));
            let seen = Seen { instance, mesh, triangle, corners, position, weights, distance, front: hit.front };
            if stops(&seen) {
                return Some(seen);
            }
            passed = distance + 1e-6;
        }
    }

    /// Checks distances along the view axis. Only outlines may differ, and the meshes must be well in view.
    #[track_caller]
    pub fn assert_depth(&self, view: &View, depth: &[f32]) {
        let (mut covered, mut wrong) = (0, 0);
        for (pixel, &drawn) in pixels(view.size).zip(depth) {
            let expected = self.at(view, pixel).map_or(0.0, |seen| seen.distance);
            covered += usize::from(expected > 0.0);
            wrong += usize::from((f64::from(drawn) - expected).abs() > 0.02 * expected);
        }
        assert!(covered > depth.len() / 20 && wrong <= covered / 25, "{wrong} of {covered} pixels are wrong");
    }
}

/// A mesh of loose triangles.
pub fn soup(triangles: &[[Vec3; 3]]) -> Mesh {
    Mesh {
        positions: triangles.iter().flatten().map(Vec3::to_array).collect(),
        triangles: (0..triangles.len() as u32).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect(),
        ..Mesh::default()
    }
}

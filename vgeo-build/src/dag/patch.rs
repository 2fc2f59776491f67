//! A group's triangles as a small mesh of their own, so that no work on a group touches the whole mesh.

use glam::{IVec3, Vec3A};
use vgeo_format::{MAX_CLUSTER_VERTICES, Vertex};

use crate::hash::hash_point;
use crate::mesh::prepared::PreparedMesh;

const NONE: u32 = u32::MAX;

/// A group's surface. Vertices at one position are one *point*, identified by the first of those vertices.
#[derive(Clone)]
pub(super) struct Patch {
    pub vertices: Vec<Vertex>,
    /// For each vertex, its point.
    pub points: Vec<u32>,
    /// For each vertex, whether another group uses its point.
    pub locked: Vec<bool>,
    pub triangles: Vec<[u32; 3]>,
}

/// A cluster waiting for its group.
pub(super) struct Cluster {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u8; 3]>,
    /// The number of boundary vertices, which come first. Their positions may be shared with another cluster.
    pub boundary: usize,
    /// The group that it was simplified from.
    pub finer: u32,
}

impl Cluster {
    pub fn boundary(&self) -> impl Iterator<Item = [i32; 3]> {
        self.vertices[..self.boundary].iter().map(|vertex| vertex.position)
    }
}

/// Collects a [`Patch`], merging equal vertices.
struct PatchBuilder {
    patch: Patch,
    /// An open-addressing hash table from a position to its point.
    table: Vec<u32>,
    /// For each vertex, the next vertex at the same point.
    next: Vec<u32>,
}

impl PatchBuilder {
    pub fn new(max_vertices: usize, triangles: usize) -> Self {
        let expected = max_vertices.min(triangles);
        let patch = Patch {
            vertices: Vec::with_capacity(expected),
            points: Vec::with_capacity(expected),
            locked: Vec::with_capacity(expected),
            triangles: Vec::with_capacity(triangles),
        };
        let table = vec![NONE; (max_vertices + max_vertices / 4 + 1).next_power_of_two()];
        Self { patch, table, next: Vec::with_capacity(expected) }
    }

    pub fn vertex(&mut self, vertex: Vertex, locked: bool) -> u32 {
        let Self { patch, table, next } = self;
        let mask = table.len() - 1;
        let mut bucket = hash_point(vertex.position) as usize & mask;
        while table[bucket] != NONE && patch.vertices[table[bucket] as usize].position != vertex.position {
            bucket = (bucket + 1) & mask;
        }
        let new = patch.vertices.len() as u32;
        if table[bucket] == NONE {
            table[bucket] = new;
            next.push(NONE);
        } else {
            let mut other = table[bucket] as usize;
            patch.locked[other] |= locked;
            while patch.vertices[other] != vertex && next[other] != NONE {
                other = next[other] as usize;
            }
            if patch.vertices[other] == vertex {
                return other as u32;
            }
            next[other] = new;
            next.push(NONE);
        }
        patch.vertices.push(vertex);
        patch.points.push(table[bucket]);
        patch.locked.push(locked);
        new
    }

    pub fn triangle(&mut self, corners: [u32; 3]) {
        self.patch.triangles.push(corners);
    }

    pub fn finish(self) -> Patch {
        let mut patch = self.patch;
        for vertex in 0..patch.points.len() {
            patch.locked[vertex] = patch.locked[patch.points[vertex] as usize];
        }
        patch
    }
}

impl Patch {
    /// One group of level 0, with the points that it shares locked.
    pub(super) fn of_group(source: &PreparedMesh, group: usize) -> Self {
        let triangles = source.group(group);
        let mut patch = PatchBuilder::new(triangles.len() * 3, triangles.len());
        for triangle in source.reindex(triangles, |vertex, is_shared| patch.vertex(vertex, is_shared)) {
            patch.triangle(triangle);
        }
        patch.finish()
    }

    /// Joins clusters. Their triangles keep their order.
    pub(super) fn join(clusters: &[Cluster], is_shared: impl Fn([i32; 3]) -> bool) -> Self {
        let vertices = clusters.iter().map(|cluster| cluster.vertices.len()).sum();
        let mut patch = PatchBuilder::new(vertices, clusters.iter().map(|cluster| cluster.triangles.len()).sum());
        let mut joined = [0; MAX_CLUSTER_VERTICES];
        for cluster in clusters {
            for (index, vertex) in cluster.vertices.iter().enumerate() {
                joined[index] = patch.vertex(*vertex, index < cluster.boundary && is_shared(vertex.position));
            }
            for triangle in &cluster.triangles {
                patch.triangle(triangle.map(|corner| joined[usize::from(corner)]));
            }
        }
        patch.finish()
    }

    /// A vertex's position in grid steps.
    pub(super) fn position(&self, vertex: u32) -> Vec3A {
        IVec3::from(self.vertices[vertex as usize].position).as_vec3a()
    }

    pub(super) fn points_of(&self, triangle: [u32; 3]) -> [u32; 3] {
        let point = |corner: usize| self.points[triangle[corner] as usize];
        [point(0), point(1), point(2)]
    }

    /// Adds a vertex with the attributes of `vertex`, at the point of the vertex `to`.
    pub(super) fn copy_to(&mut self, vertex: u32, to: u32) -> u32 {
        self.vertices.push(Vertex { position: self.vertices[to as usize].position, ..self.vertices[vertex as usize] });
        self.points.push(self.points[to as usize]);
        self.locked.push(self.locked[to as usize]);
        self.vertices.len() as u32 - 1
    }

    /// Removes triangles that have two corners at the same position.
    pub(super) fn drop_degenerate(&mut self) {
        self.triangles.retain(|&[a, b, c]| {
            let at = |vertex: u32| IVec3::from(self.vertices[vertex as usize].position);
            (at(a) != at(b)) & (at(b) != at(c)) & (at(c) != at(a))
        });
    }

    /// The triangles, in runs of the given sizes.
    pub(super) fn runs(&self, sizes: &[usize]) -> Vec<&[[u32; 3]]> {
        let mut rest = self.triangles.as_slice();
        sizes.iter().filter_map(|&size| rest.split_off(..size)).collect()
    }

    /// Copies out runs of triangles as clusters that were simplified from the group `finer`.
    pub(super) fn clusters(&self, sizes: &[usize], finer: u32) -> Vec<Cluster> {
        let runs = self.runs(sizes);
        let mut on_boundary = self.locked.clone();
        let mut users = vec![NONE; self.vertices.len()];
        for (cluster, run) in (0..).zip(&runs) {
            for &vertex in run.as_flattened() {
                let point = self.points[vertex as usize] as usize;
                on_boundary[point] |= (users[point] != NONE) & (users[point] != cluster);
                users[point] = cluster;
            }
        }
        users.fill(NONE);
        let mut local = vec![0u8; self.vertices.len()];
        let mut used = [0; MAX_CLUSTER_VERTICES + 1];
        let copy_out = |(cluster, run): (u32, &[[u32; 3]])| {
            let mut count = 0;
            for &vertex in run.as_flattened() {
                used[count] = vertex as usize;
                count += usize::from(std::mem::replace(&mut users[vertex as usize], cluster) != cluster);
            }
            let is_boundary = |vertex: usize| usize::from(on_boundary[self.points[vertex] as usize]);
            let boundary = used[..count].iter().map(|&vertex| is_boundary(vertex)).sum();
            let mut vertices = vec![Vertex::default(); count];
            let mut cursors = [boundary, 0];
            for &vertex in &used[..count] {
                let cursor = &mut cursors[is_boundary(vertex)];
                (vertices[*cursor], local[vertex]) = (self.vertices[vertex], *cursor as u8);
                *cursor += 1;
            }
            let triangles = run.iter().map(|triangle| triangle.map(|vertex| local[vertex as usize])).collect();
            Cluster { vertices, triangles, boundary, finer }
        };
        (0..).zip(runs).map(copy_out).collect()
    }
}

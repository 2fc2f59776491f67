//! A group's triangles as a small mesh of their own, so that no work on a group touches the whole mesh.

use glam::{IVec3, Vec3A};
use vgeo_format::{MAX_CLUSTER_TRIANGLES, MAX_CLUSTER_VERTICES, Vertex};

use super::pieces::Pieces;
use crate::hash::hash_point;
use crate::split::{Item, split};

const NONE: u32 = u32::MAX;

/// A group's surface. Vertices at one position are one *point*, named by the first of them.
#[derive(Clone)]
pub(crate) struct Patch {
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
    /// How many of the vertices, from the first, lie where another cluster may have one too.
    pub rim: usize,
    /// The group that it was simplified from.
    pub finer: u32,
}

impl Cluster {
    pub fn rim(&self) -> impl Iterator<Item = [i32; 3]> {
        self.vertices[..self.rim].iter().map(|vertex| vertex.position)
    }
}

/// Collects a [`Patch`], merging equal vertices.
pub(crate) struct PatchBuilder {
    patch: Patch,
    /// Open-addressed, from a position to its point.
    table: Vec<u32>,
    /// For each vertex, another at the same point.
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
        let mut slot = hash_point(vertex.position) as usize & mask;
        while table[slot] != NONE && patch.vertices[table[slot] as usize].position != vertex.position {
            slot = (slot + 1) & mask;
        }
        let new = patch.vertices.len() as u32;
        if table[slot] == NONE {
            table[slot] = new;
            next.push(NONE);
        } else {
            let mut other = table[slot] as usize;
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
        patch.points.push(table[slot]);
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
    /// Joins clusters. Their triangles keep their order.
    pub(super) fn join(clusters: &[Cluster], is_shared: impl Fn([i32; 3]) -> bool) -> Self {
        let vertices = clusters.iter().map(|cluster| cluster.vertices.len()).sum();
        let mut patch = PatchBuilder::new(vertices, clusters.iter().map(|cluster| cluster.triangles.len()).sum());
        let mut joined = [0; MAX_CLUSTER_VERTICES];
        for cluster in clusters {
            for (index, vertex) in cluster.vertices.iter().enumerate() {
                joined[index] = patch.vertex(*vertex, index < cluster.rim && is_shared(vertex.position));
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

    /// Drops triangles whose corners have come to share a position.
    pub(super) fn drop_degenerate(&mut self) {
        self.triangles.retain(|&[a, b, c]| {
            let at = |vertex: u32| IVec3::from(self.vertices[vertex as usize].position);
            (at(a) != at(b)) & (at(b) != at(c)) & (at(c) != at(a))
        });
    }

    /// Orders the triangles cluster by cluster, and returns how many each has. Given its pieces, it keeps small ones
    /// whole.
    pub(super) fn split(&mut self, pieces: Option<&Pieces>) -> Vec<usize> {
        let item = |(index, &triangle): (u32, &[u32; 3])| {
            let piece = pieces.map(|pieces| pieces.of(self.points[triangle[0] as usize]));
            let [a, b, c] = piece.filter(|piece| piece.is_small()).map_or(triangle, |piece| [piece.point; 3]);
            let at = |vertex: u32| self.vertices[vertex as usize].position;
            Item::at_centroid([at(a), at(b), at(c)], index)
        };
        let mut items: Vec<Item> = (0..).zip(&self.triangles).map(item).collect();

        let mut counter = VertexCounter { seen_in: vec![0; self.vertices.len()], round: 0 };
        // Where vertices run out first, clusters are made smaller, with room for those that a cut doubles.
        let crowded = self.vertices.len() > items.len();
        let used = if crowded { counter.count(self, &items) } else { 1 };
        let run = (MAX_CLUSTER_VERTICES * 15 / 16 * items.len() / used)
            .clamp(MAX_CLUSTER_VERTICES / 3, MAX_CLUSTER_TRIANGLES);
        let run = if items.len() <= MAX_CLUSTER_TRIANGLES { MAX_CLUSTER_TRIANGLES } else { run };
        split(&mut items, run);
        let mut sizes = Vec::with_capacity(items.len().div_ceil(run));
        for cluster in items.chunks_mut(run) {
            if counter.count(self, cluster) <= MAX_CLUSTER_VERTICES {
                sizes.push(cluster.len());
            } else {
                let half = cluster.len().div_ceil(2);
                split(cluster, half);
                sizes.extend([half, cluster.len() - half]);
            }
        }
        self.triangles = items.iter().map(|item| self.triangles[item.index as usize]).collect();
        sizes
    }

    /// The triangles, in runs of the given sizes.
    pub(super) fn runs(&self, sizes: &[usize]) -> Vec<&[[u32; 3]]> {
        let mut rest = self.triangles.as_slice();
        sizes.iter().filter_map(|&size| rest.split_off(..size)).collect()
    }

    /// Copies out runs of triangles as clusters that were simplified from the group `finer`.
    pub(super) fn clusters(&self, sizes: &[usize], finer: u32) -> Vec<Cluster> {
        let runs = self.runs(sizes);
        let mut on_rim = self.locked.clone();
        let mut users = vec![NONE; self.vertices.len()];
        for (cluster, run) in (0..).zip(&runs) {
            for &vertex in run.as_flattened() {
                let point = self.points[vertex as usize] as usize;
                on_rim[point] |= (users[point] != NONE) & (users[point] != cluster);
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
            let is_rim = |vertex: usize| usize::from(on_rim[self.points[vertex] as usize]);
            let rim = used[..count].iter().map(|&vertex| is_rim(vertex)).sum();
            let mut vertices = vec![Vertex::default(); count];
            let mut cursors = [rim, 0];
            for &vertex in &used[..count] {
                let cursor = &mut cursors[is_rim(vertex)];
                (vertices[*cursor], local[vertex]) = (self.vertices[vertex], *cursor as u8);
                *cursor += 1;
            }
            let triangles = run.iter().map(|triangle| triangle.map(|vertex| local[vertex as usize])).collect();
            Cluster { vertices, triangles, rim, finer }
        };
        (0..).zip(runs).map(copy_out).collect()
    }
}

struct VertexCounter {
    seen_in: Vec<u32>,
    round: u32,
}

impl VertexCounter {
    /// How many different vertices these triangles use.
    fn count(&mut self, patch: &Patch, triangles: &[Item]) -> usize {
        self.round += 1;
        let mut count = 0;
        for item in triangles {
            for vertex in patch.triangles[item.index as usize] {
                count += usize::from(std::mem::replace(&mut self.seen_in[vertex as usize], self.round) != self.round);
            }
        }
        count
    }
}

//! A group's triangles as a small mesh of their own, so that no work on a group touches the whole mesh.

use glam::{IVec3, Vec3A};
use vgeo_format::{MAX_CLUSTER_VERTICES, Vertex};

use super::clearance::Clearance;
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
    pub surroundings: Vec<Surroundings>,
    pub triangles: Vec<[u32; 3]>,
}

/// What is known of a vertex's place in the whole mesh. It is handed from level to level.
#[derive(Clone, Copy)]
pub(super) struct Surroundings {
    pub clearance: Clearance,
    /// How far growth and lifts have moved it from the source, in grid steps.
    pub drift: f32,
    /// Whether it cannot be seen from outside the mesh.
    pub is_hidden: bool,
    /// Whether it is often seen with nothing of the mesh behind it.
    pub is_isolated: bool,
}

impl Surroundings {
    /// The safe assumption.
    pub const OPEN: Self = Self { clearance: Clearance::FREE, drift: 0.0, is_hidden: false, is_isolated: true };

    /// For a vertex that stands for both.
    pub fn merge(&mut self, other: Self) {
        self.clearance = self.clearance.tighter(other.clearance);
        self.drift = self.drift.max(other.drift);
        self.is_hidden &= other.is_hidden;
        self.is_isolated |= other.is_isolated;
    }
}

/// A cluster waiting for its group.
pub(super) struct Cluster {
    pub vertices: Vec<Vertex>,
    pub surroundings: Vec<Surroundings>,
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
pub(super) struct PatchBuilder {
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
            surroundings: Vec::with_capacity(expected),
            triangles: Vec::with_capacity(triangles),
        };
        let table = vec![NONE; (max_vertices + max_vertices / 4 + 4).next_power_of_two()];
        Self { patch, table, next: Vec::with_capacity(expected) }
    }

    pub fn vertex(&mut self, vertex: Vertex, locked: bool, surroundings: Surroundings) -> u32 {
        if 5 * self.patch.vertices.len() >= 4 * self.table.len() {
            self.grow();
        }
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
                patch.surroundings[other].merge(surroundings);
                return other as u32;
            }
            next[other] = new;
            next.push(NONE);
        }
        patch.vertices.push(vertex);
        patch.points.push(table[bucket]);
        patch.locked.push(locked);
        patch.surroundings.push(surroundings);
        new
    }

    #[cold]
    fn grow(&mut self) {
        let mask = 2 * self.table.len() - 1;
        let old = std::mem::replace(&mut self.table, vec![NONE; mask + 1]);
        for point in old.into_iter().filter(|&point| point != NONE) {
            let mut bucket = hash_point(self.patch.vertices[point as usize].position) as usize & mask;
            while self.table[bucket] != NONE {
                bucket = (bucket + 1) & mask;
            }
            self.table[bucket] = point;
        }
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
        let reindexed = source.reindex(triangles, |vertex, shared| patch.vertex(vertex, shared, Surroundings::OPEN));
        for (corners, &triangle) in reindexed.into_iter().zip(triangles) {
            patch.triangle(corners);
            if let Some(gap) = source.layer_gap(triangle) {
                let surroundings = Surroundings { clearance: Clearance::of_gap(gap), ..Surroundings::OPEN };
                corners.into_iter().for_each(|vertex| patch.patch.surroundings[vertex as usize].merge(surroundings));
            }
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
                let locked = index < cluster.boundary && is_shared(vertex.position);
                joined[index] = patch.vertex(*vertex, locked, cluster.surroundings[index]);
            }
            for triangle in &cluster.triangles {
                patch.triangle(triangle.map(|corner| joined[usize::from(corner)]));
            }
        }
        patch.finish()
    }

    /// The start of a new patch: these triangles, with the vertices that they use.
    pub(super) fn with_triangles(&self, triangles: &[[u32; 3]]) -> PatchBuilder {
        let (mut patch, mut copies) =
            (PatchBuilder::new(self.vertices.len(), triangles.len()), vec![None; self.vertices.len()]);
        for triangle in triangles {
            let copy = |at: usize| {
                *copies[at]
                    .get_or_insert_with(|| patch.vertex(self.vertices[at], self.locked[at], self.surroundings[at]))
            };
            let corners = triangle.map(|vertex| vertex as usize).map(copy);
            patch.triangle(corners);
        }
        patch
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
        self.surroundings.push(self.surroundings[vertex as usize]);
        self.vertices.len() as u32 - 1
    }

    /// The drift that nearly all of the area stays within. Growth and lifts go the same way at every level, so unlike
    /// other errors they add up linearly.
    pub(super) fn drift(&self) -> f32 {
        const IGNORED_SHARE: f32 = 0.01;
        if self.surroundings.iter().all(|each| each.drift == 0.0) {
            return 0.0;
        }
        let of_triangle = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| self.position(vertex));
            let drifts = triangle.map(|vertex| self.surroundings[vertex as usize].drift);
            (drifts.iter().sum::<f32>() / 3.0, (b - a).cross(c - a).length())
        };
        let mut drifts = Vec::from_iter(self.triangles.iter().map(of_triangle));
        drifts.sort_unstable_by_key(|&(drift, _)| std::cmp::Reverse(drift.to_bits()));
        let mut ignored = IGNORED_SHARE * drifts.iter().map(|&(_, area)| area).sum::<f32>();
        let is_counted = |&(_, area): &(f32, f32)| {
            ignored -= area;
            ignored < 0.0
        };
        drifts.into_iter().find(is_counted).map_or(0.0, |(drift, _)| drift)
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
            let (mut vertices, mut surroundings) = (vec![Vertex::default(); count], vec![Surroundings::OPEN; count]);
            let mut cursors = [boundary, 0];
            for &vertex in &used[..count] {
                let cursor = &mut cursors[is_boundary(vertex)];
                (vertices[*cursor], local[vertex]) = (self.vertices[vertex], *cursor as u8);
                surroundings[*cursor] = self.surroundings[vertex];
                *cursor += 1;
            }
            let triangles = run.iter().map(|triangle| triangle.map(|vertex| local[vertex as usize])).collect();
            Cluster { vertices, surroundings, triangles, boundary, finer }
        };
        (0..).zip(runs).map(copy_out).collect()
    }
}

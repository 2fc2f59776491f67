//! Seeded groups, and containers made of them.

use fastrand::Rng;
use glam::Vec3;
use vgeo_format::{Cluster, DagGroup, GroupEncoder, Layout, Lod, Vertex, write_container};

/// All the attributes of version 1.
pub const ALL_ATTRIBUTES: Layout = Layout {
    position_exponent: -10,
    uv_exponent: Some(-12),
    colors: true,
    slots: true,
    second_uv_exponent: None,
    tangents: false,
};

pub struct Patch {
    pub vertices: Vec<Vertex>,
    pub triangles: Vec<[u32; 3]>,
}

fn vertex(rng: &mut Rng, position: [i32; 3], spread: i32) -> Vertex {
    Vertex {
        position: position.map(|value| value + rng.i32(-spread..=spread)),
        normal: [rng.u8(..), rng.u8(..)],
        slot: rng.u16(..) >> rng.u32(..16),
        uv: [rng.i32(-spread..=spread), rng.i32(-spread..=spread)],
        color: rng.u32(..).to_le_bytes(),
        ..Vertex::default()
    }
}

impl Patch {
    /// A wrapped grid with random diagonals; `disorder` is the share of triangles flipped, doubled or left out.
    pub fn torus(rng: &mut Rng, side: u32, disorder: f32) -> Self {
        let at = |x: u32, y: u32| y % side * side + x % side;
        let cells = || (0..side * side).map(|index| (index % side, index / side));
        let vertices = cells().map(|(x, y)| vertex(rng, [x as i32 * 100, y as i32 * 100, 0], 20)).collect();
        let mut triangles = Vec::new();
        for (x, y) in cells() {
            let mut quad = [at(x, y), at(x + 1, y), at(x + 1, y + 1), at(x, y + 1)];
            quad.rotate_left(rng.usize(..2));
            for [a, b, c] in [[quad[0], quad[1], quad[2]], [quad[0], quad[2], quad[3]]] {
                match if rng.f32() < disorder { rng.u8(1..4) } else { 0 } {
                    0 => triangles.push([a, b, c]),
                    1 => triangles.push([a, c, b]),
                    2 => triangles.extend([[a, b, c], [b, a, c], [a, b, c]]),
                    _ => {}
                }
            }
        }
        Self { vertices, triangles }
    }

    /// Random triangles over a few vertices that span the whole grid.
    pub fn tangle(rng: &mut Rng, vertex_count: u32, triangle_count: usize) -> Self {
        let vertices = (0..vertex_count).map(|_| vertex(rng, [0; 3], vgeo_format::MAX_GRID_COORDINATE - 1)).collect();
        let mut indices: Vec<u32> = (0..vertex_count).collect();
        let mut pick = || {
            rng.shuffle(&mut indices);
            [indices[0], indices[1], indices[2]]
        };
        Self { vertices, triangles: (0..triangle_count).map(|_| pick()).collect() }
    }

    pub fn group(&self, level: u8, error: f32, cluster_size: usize, finer: Option<u32>) -> DagGroup {
        self.group_with(&ALL_ATTRIBUTES, level, error, cluster_size, finer)
    }

    fn group_with(&self, layout: &Layout, level: u8, error: f32, cluster_size: usize, finer: Option<u32>) -> DagGroup {
        let clusters: Vec<&[[u32; 3]]> = self.triangles.chunks(cluster_size).collect();
        DagGroup {
            level,
            lod: Lod { center: Vec3::ZERO, radius: 1e6, error },
            finer: vec![finer; clusters.len()],
            encoded: GroupEncoder::default().encode(layout, &self.vertices, &clusters),
        }
    }

    /// A container with this patch as its finest level, under a root of one triangle.
    pub fn container(&self, cluster_size: usize) -> Vec<u8> {
        self.container_with(&ALL_ATTRIBUTES, cluster_size)
    }

    pub fn container_with(&self, layout: &Layout, cluster_size: usize) -> Vec<u8> {
        let root = Self { vertices: self.vertices.clone(), triangles: vec![[0, 1, 2]] };
        let groups = vec![
            self.group_with(layout, 0, 1.0, cluster_size, None),
            root.group_with(layout, 1, Lod::ROOT_ERROR, 1, Some(0)),
        ];
        write_container(layout, self.triangles.len() as u64, groups, 1).unwrap()
    }
}

type Corner = ([i32; 3], [u8; 2], u16, [i32; 2], [u8; 4]);

/// Triangles as vertex values, in a canonical order and rotation, for comparison.
pub fn canonical(vertices: &[Vertex], triangles: impl Iterator<Item = [usize; 3]>) -> Vec<[Corner; 3]> {
    let corner = |index: usize| {
        let Vertex { position, normal, slot, uv, color, .. } = vertices[index];
        (position, normal, slot, uv, color)
    };
    let rotations = |[a, b, c]: [usize; 3]| [[a, b, c], [b, c, a], [c, a, b]].map(|triangle| triangle.map(corner));
    let mut all: Vec<_> = triangles.map(|triangle| rotations(triangle).into_iter().min().unwrap()).collect();
    all.sort();
    all
}

pub fn canonical_cluster(cluster: &Cluster) -> Vec<[Corner; 3]> {
    canonical(&cluster.vertices, cluster.triangles.iter().map(|triangle| triangle.map(usize::from)))
}

//! The plain shapes that samples and the town are made from. They have positions and triangles only.

use fastrand::Rng;
use glam::{Affine3A, Vec3};
use rayon::prelude::*;

use crate::Mesh;

/// The fewest vertices or quads that are worth handing to another thread.
const MIN_TASK_LEN: usize = 4096;

/// Two triangles for each cell of a grid. `vertex(column, row)` gives the index of each corner.
pub(crate) fn quads(columns: u32, rows: u32, vertex: impl Fn(u32, u32) -> u32 + Sync) -> Vec<[u32; 3]> {
    let quad = |cell: u32| {
        let (column, row) = (cell % columns, cell / columns);
        let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(right, up)| vertex(column + right, row + up));
        [[a, b, c], [a, c, d]]
    };
    (0..columns * rows).into_par_iter().with_min_len(MIN_TASK_LEN).map(quad).collect::<Vec<_>>().into_flattened()
}

/// A surface over `u` and `v` from 0 to 1. From its front, `u` runs right and `v` up.
pub(crate) fn sheet(columns: u32, rows: u32, surface: impl Fn(f32, f32) -> Vec3 + Sync) -> Mesh {
    let width = columns + 1;
    let place = |at: u32| surface((at % width) as f32 / columns as f32, (at / width) as f32 / rows as f32).to_array();
    Mesh {
        positions: (0..width * (rows + 1)).into_par_iter().with_min_len(MIN_TASK_LEN).map(place).collect(),
        triangles: quads(columns, rows, |column, row| row * width + column),
        ..Mesh::default()
    }
}

/// A closed surface over the unit directions, from a cube with `cells` by `cells` quads a face.
pub(crate) fn cube_sphere(cells: u32, surface: impl Fn(Vec3) -> Vec3 + Sync) -> Mesh {
    // Vertices are numbered by rings around the four walls, bottom to top, then the insides of floor and roof.
    let (n, ring, inner) = (cells, 4 * cells, cells - 1);
    let walls = ring * (n + 1);
    let lattice = |vertex: u32| match vertex.checked_sub(walls) {
        None => {
            let (along, y) = (vertex % n, vertex / ring);
            [[along, y, n], [n, y, n - along], [n - along, y, 0], [0, y, along]][(vertex % ring / n) as usize]
        }
        Some(cap) => [1 + cap % inner, cap / (inner * inner) * n, 1 + cap / inner % inner],
    };
    let on_cap = |x: u32, roof: u32, z: u32| match (x, z) {
        _ if z == n => roof * n * ring + x,
        _ if x == n => roof * n * ring + 2 * n - z,
        (_, 0) => roof * n * ring + 3 * n - x,
        (0, _) => roof * n * ring + 3 * n + z,
        _ => walls + (roof * inner + z - 1) * inner + x - 1,
    };
    let place = |vertex: u32| {
        let on_cube = Vec3::from(lattice(vertex).map(|steps| (2 * steps) as f32 / n as f32 - 1.0));
        // Spreading the lattice toward the cube's edges evens out the triangles on the sphere.
        surface((on_cube * (0.76 + 0.24 * on_cube * on_cube)).normalize()).to_array()
    };
    let mut triangles = quads(ring, n, |around, y| y * ring + around % ring);
    triangles.extend(quads(n, n, |x, z| on_cap(x, 0, z)));
    triangles.extend(quads(n, n, |z, x| on_cap(x, 1, z)));
    let positions = (0..walls + 2 * inner * inner).into_par_iter().with_min_len(MIN_TASK_LEN).map(place).collect();
    Mesh { positions, triangles, ..Mesh::default() }
}

/// A closed box of 12 triangles.
pub(crate) fn cuboid(min: Vec3, max: Vec3) -> Mesh {
    cube_sphere(1, |corner| Vec3::select(corner.cmpgt(Vec3::ZERO), max, min))
}

/// Adds a moved copy of `part`'s positions, UVs, colours and triangles to `mesh`, front faces still outward.
pub(crate) fn append(mesh: &mut Mesh, part: &Mesh, mesh_from_part: Affine3A) {
    let base = mesh.positions.len() as u32;
    let order = if mesh_from_part.matrix3.determinant() < 0.0 { [0, 2, 1] } else { [0, 1, 2] };
    mesh.positions.extend(part.positions.iter().map(|&at| mesh_from_part.transform_point3(at.into()).to_array()));
    mesh.uvs.extend(&part.uvs);
    mesh.colors.extend(&part.colors);
    mesh.triangles.extend(part.triangles.iter().map(|triangle| order.map(|corner| base + triangle[corner])));
}

/// A uniformly random point in the unit ball.
pub(crate) fn random_in_ball(random: &mut Rng) -> Vec3 {
    loop {
        let point = Vec3::new(random.f32(), random.f32(), random.f32()) * 2.0 - 1.0;
        if point.length_squared() <= 1.0 {
            return point;
        }
    }
}

/// A uniformly random direction.
pub(crate) fn random_direction(random: &mut Rng) -> Vec3 {
    random_in_ball(random).normalize_or(Vec3::Y)
}

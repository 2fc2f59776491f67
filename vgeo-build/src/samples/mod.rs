//! Generated meshes for demos, tests and benchmarks. The same arguments give the same mesh.

pub(crate) mod noise;
pub(crate) mod shading;
pub(crate) mod shapes;
pub(crate) mod surface;
pub(crate) mod uvs;

use std::f32::consts::{PI, TAU};

use fastrand::Rng;
use glam::{Affine3A, Quat, Vec3};
use rayon::prelude::*;

pub use self::surface::{Surface, SurfaceMaps};
pub use self::uvs::box_mapped;
use crate::Mesh;
use shapes::{append, cube_sphere, cuboid, random_direction, random_in_ball, sheet};

/// A closed torus about the Y axis with radii 1 and 0.4, of `2 * rings * sides` triangles, with normals.
///
/// It is counter-clockwise seen from outside. Fewer than 3 rings or sides count as 3.
pub fn torus(rings: u32, sides: u32) -> Mesh {
    Mesh { uvs: Vec::new(), ..torus_with_uvs(rings, sides) }
}

/// [`torus`] with UVs that run from 0 to 1 each way round, and so with two seams.
pub fn torus_with_uvs(rings: u32, sides: u32) -> Mesh {
    let mut mesh = sheet(rings.max(3), sides.max(3), |u, v| Vec3::new(u, v, 0.0));
    mesh.uvs = mesh.positions.iter().map(|&[u, v, _]| [u, v]).collect();
    let place = |uv: &[f32; 2]| {
        let [(ring_sin, ring_cos), (side_sin, side_cos)] = uv.map(|turns| (turns.fract() * TAU).sin_cos());
        let outward = Vec3::new(ring_sin, 0.0, ring_cos);
        let normal = outward * side_cos + Vec3::Y * side_sin;
        ((outward + 0.4 * normal).to_array(), normal.to_array())
    };
    (mesh.positions, mesh.normals) = mesh.uvs.par_iter().map(place).unzip();
    mesh
}

/// The triangles of the rock that benchmarks use.
pub const ROCK_TRIANGLES: u64 = 1_002_252;

/// A closed cube-sphere of radius 1, displaced by 8 octaves of noise, without normals.
///
/// It has `12 n²` triangles, for the `n` that comes nearest to `triangles`.
pub fn rock(triangles: u64, seed: u32) -> Mesh {
    let cells = (triangles as f64 / 12.0).sqrt().round().max(1.0) as u32;
    cube_sphere(cells, |direction| direction * (1.0 + 0.22 * noise::fractal(direction * 1.5, 8, seed)))
}

/// [`rock`] with UVs by longitude and latitude, and so with a seam from pole to pole.
pub fn rock_with_uvs(triangles: u64, seed: u32) -> Mesh {
    let mut mesh = rock(triangles, seed);
    let map = |&[x, y, z]: &[f32; 3]| [x.atan2(z) / TAU + 0.5, x.hypot(z).atan2(y) / PI];
    mesh.uvs = mesh.positions.par_iter().map(map).collect();
    for triangle in &mut mesh.triangles {
        let east = triangle.iter().fold(0f32, |east, &vertex| east.max(mesh.uvs[vertex as usize][0]));
        for vertex in triangle {
            let [u, v] = mesh.uvs[*vertex as usize];
            if east - u > 0.5 {
                mesh.positions.push(mesh.positions[*vertex as usize]);
                mesh.uvs.push([u + 1.0, v]);
                *vertex = mesh.uvs.len() as u32 - 1;
            }
        }
    }
    mesh
}

/// Loose, folded leaves of 4 triangles each, about 0.08 long, that fill a ball of radius 1. Draw both sides.
pub fn bush(leaves: u32, seed: u32) -> Mesh {
    let leaf = Mesh {
        positions: vec![
            [0.0, 0.0, -0.04],
            [-0.02, 0.006, -0.005],
            [0.0, 0.0, 0.0],
            [0.02, 0.006, -0.005],
            [0.0, 0.0, 0.04],
        ],
        triangles: vec![[0, 1, 2], [0, 2, 3], [2, 1, 4], [2, 4, 3]],
        ..Mesh::default()
    };
    scatter(&leaf, leaves, seed)
}

/// Loose, closed boxes of 12 triangles each, about 0.02 across, that fill a ball of radius 1.
pub fn box_cloud(boxes: u32, seed: u32) -> Mesh {
    scatter(&cuboid(Vec3::splat(-0.01), Vec3::splat(0.01)), boxes, seed)
}

fn scatter(component: &Mesh, count: u32, seed: u32) -> Mesh {
    let (mut mesh, mut random) = (Mesh::default(), Rng::with_seed(seed.into()));
    for _ in 0..count {
        let turn = Quat::from_rotation_arc(Vec3::Y, random_direction(&mut random));
        let turn = turn * Quat::from_rotation_y(random.f32() * TAU);
        let size = Vec3::splat(0.75 + 0.5 * random.f32());
        append(
            &mut mesh,
            component,
            Affine3A::from_scale_rotation_translation(size, turn, random_in_ball(&mut random)),
        );
    }
    mesh
}

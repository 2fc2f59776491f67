//! Shapes that edge collapse alone gets wrong: layers, packed parts, thin parts and relief.

use std::f32::consts::{PI, TAU};

use glam::{IVec3, Quat, Vec3, vec3};
use vgeo_build::{Mesh, samples};

use crate::support::*;

/// A grid of quads, placed by a function of two parameters from 0 to 1.
pub fn sheet([across, up]: [u32; 2], place: impl Fn(f32, f32) -> Vec3) -> Mesh {
    let mut mesh = Mesh::default();
    for (x, y) in (0..=up).flat_map(|y| (0..=across).map(move |x| (x, y))) {
        let (vertex, above) = (y * (across + 1) + x, (y + 1) * (across + 1) + x);
        mesh.positions.push(place(x as f32 / across as f32, y as f32 / up as f32).into());
        if x < across && y < up {
            mesh.triangles.extend([[vertex, vertex + 1, above + 1], [vertex, above + 1, above]]);
        }
    }
    mesh
}

/// The meshes as one, each in a slot of its own.
pub fn in_slots(meshes: impl IntoIterator<Item = Mesh>) -> Mesh {
    let meshes = Vec::from_iter(meshes);
    let slots = (0..).zip(&meshes).flat_map(|(slot, mesh)| vec![slot; mesh.triangles.len()]).collect();
    Mesh { slots, ..joined(meshes) }
}

pub fn block(center: Vec3, size: Vec3) -> Mesh {
    moved(&cube(), |corner| center + corner * size / 2.0)
}

pub fn tube(radius: f32, turn: f32, [low, high]: [f32; 2], cells: [u32; 2]) -> Mesh {
    sheet(cells, |u, v| Quat::from_rotation_y(turn * (u - 0.5)) * vec3(0.0, low + (high - low) * v, radius))
}

pub fn dome(radius: f32, cells: [u32; 2]) -> Mesh {
    sheet(cells, |u, v| Quat::from_rotation_y(TAU * u) * vec3(0.0, (v * PI / 2.0).sin(), (v * PI / 2.0).cos()) * radius)
}

/// Hills from `x[0]` to `x[1]`, which face +Z.
pub fn hills(x: [f32; 2], half_height: f32, lift: f32, cells: [u32; 2]) -> Mesh {
    sheet(cells, |u, v| {
        let (x, y) = (x[0] + (x[1] - x[0]) * u, (2.0 * v - 1.0) * half_height);
        vec3(x, y, 0.4 * (2.0 * x).sin() * (1.3 * y).cos() + lift)
    })
}

/// One connected surface around the filled cells of a grid. `place` gives the position of a cell's least corner.
pub fn solid(size: IVec3, is_filled: impl Fn(IVec3) -> bool, place: impl Fn(IVec3) -> Vec3) -> Mesh {
    let is_filled = |cell: IVec3| cell.cmpge(IVec3::ZERO).all() && cell.cmplt(size).all() && is_filled(cell);
    let cells =
        (0..size.element_product()).map(|at| IVec3::new(at % size.x, at / size.x % size.y, at / size.x / size.y));
    let mut faces = Vec::new();
    for (cell, axis) in cells.filter(|&cell| is_filled(cell)).flat_map(|cell| [0, 1, 2].map(|axis| (cell, axis))) {
        let [out, u, v] = [0, 1, 2].map(|step| IVec3::AXES[(axis + step) % 3]);
        for (beyond, start, u, v) in [(cell + out, cell + out, u, v), (cell - out, cell, v, u)] {
            if !is_filled(beyond) {
                faces.push(sheet([1, 1], |a, b| place(start + u * a as i32 + v * b as i32)));
            }
        }
    }
    joined(faces)
}

/// The start of the cell `index`, in a row whose cells are `thin` and `wide` in turn.
fn alternating(index: i32, thin: f32, wide: f32) -> f32 {
    (index / 2) as f32 * (thin + wide) + (index % 2) as f32 * thin
}

pub fn railing() -> Mesh {
    let place = |at: IVec3| vec3(alternating(at.x, 0.02, 0.1), alternating(at.y, 0.05, 0.95), at.z as f32 * 0.02);
    solid(IVec3::new(121, 3, 1), |cell| cell.y != 1 || cell.x % 2 == 0, place)
}

pub fn grille() -> Mesh {
    let place = |at: IVec3| vec3(alternating(at.x, 0.02, 0.18), alternating(at.y, 0.02, 0.18), at.z as f32 * 0.02);
    solid(IVec3::new(51, 41, 1), |cell| cell.x % 2 == 0 || cell.y % 2 == 0, place)
}

/// Bricks in a running bond, with joints of 1 mm.
pub fn wall() -> Mesh {
    let brick = |at: u32| {
        let (x, y) = ((at % 24) as f32, (at / 24) as f32);
        block(vec3((x + y % 2.0 / 2.0) * 0.201, y * 0.066, 0.0), vec3(0.2, 0.065, 0.1))
    };
    joined((0..24 * 50).map(brick))
}

/// Rough stones that overlap.
pub fn rubble() -> Mesh {
    let mut random = fastrand::Rng::with_seed(1);
    joined((0..20 * 20).map(|at| {
        let (x, y, size) = ((at % 20) as f32, (at / 20) as f32, random_point(&mut random).as_vec3() * 0.02 + 0.125);
        moved(&samples::rock(48, at), |corner| corner * size + vec3(x * 0.15 + y % 2.0 * 0.07, y * 0.13, 0.0))
    }))
}

pub fn gravel() -> Mesh {
    let mut random = fastrand::Rng::with_seed(2);
    joined((0..3000).map(|_| block(random_point(&mut random).as_vec3() * vec3(2.0, 0.0, 2.0), Vec3::splat(0.02))))
}

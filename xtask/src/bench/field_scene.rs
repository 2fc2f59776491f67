//! The field: instances of one geometry on a square grid, and the camera that looks across them.

use vgeo_render::{
    View,
    format::{Instance, Scene},
    glam::{DAffine3, DQuat, DVec3, UVec2, dvec3},
};

pub const SPACING: f64 = 3.0;

pub fn side(count: u32) -> u32 {
    (count - 1).isqrt() + 1
}

pub fn placement(index: u32, count: u32) -> DAffine3 {
    let cell = dvec3((index % side(count)).into(), 0.0, (index / side(count)).into());
    DAffine3::from_rotation_translation(DQuat::from_rotation_y(f64::from(index) * 2.399_963), SPACING * cell)
}

/// Along the field's diagonal and 15° down, swaying by 3° and 0.2 m.
pub fn view(size: UVec2, frame: u32) -> View {
    let sway = (f64::from(frame) * 0.05).sin();
    let eye = dvec3(-2.2, 1.7, -2.2) + 0.2 * sway * dvec3(1.0, 0.0, -1.0).normalize();
    let forward = DQuat::from_rotation_y((45.0 + 3.0 * sway).to_radians())
        * DQuat::from_rotation_x(15f64.to_radians())
        * DVec3::Z;
    View::look_at(eye, eye + forward, 60.0, size)
}

pub fn field(one: &Scene, count: u32) -> Scene {
    let mut scene = one.clone();
    scene.manifest.instances = (0..count).map(|index| Instance::new(0, placement(index, count), "")).collect();
    scene
}

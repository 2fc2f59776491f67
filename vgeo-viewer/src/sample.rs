//! The scene that opens when none is named: a torus in a ring of stones, on an island.
//!
//! It is built at every start, so it has few triangles and many instances. Every mesh in it is closed.

use std::f64::consts::{FRAC_PI_2, TAU};

use glam::{DAffine3, DQuat, DVec3, Vec3};
use rayon::prelude::*;
use vgeo_build::{BuildOptions, Mesh, samples};
use vgeo_render::format::{Camera, Instance, Manifest, Material, Scene};

const ISLAND_RADIUS: f32 = 9.0;

/// A name, a base colour and how to make the mesh.
type Part = (&'static str, [f32; 3], fn() -> Mesh);

const PARTS: [Part; 4] = [
    ("torus", [0.85, 0.36, 0.08], || samples::torus(192, 96)),
    ("island", [1.0; 3], island),
    ("stone", [0.42, 0.41, 0.40], || samples::rock(24_000, 3)),
    ("pebble", [0.50, 0.42, 0.33], || samples::rock(6_000, 8)),
];

pub(crate) fn build() -> anyhow::Result<Scene> {
    let container = |&(name, _, mesh): &Part| {
        let built = vgeo_build::build(mesh(), &BuildOptions::default())?;
        anyhow::Ok(Scene::from_container(name, built.bytes)?)
    };
    let parts = PARTS.par_iter().map(container).collect::<Result<Vec<_>, _>>()?;
    let camera = Camera { eye: [3.1, 2.3, 6.6], at: [0.0, 1.15, 0.0], fov: 50.0 };
    let manifest =
        Manifest { camera: Some(camera), sun: Some([-0.55, 0.6, 0.55]), instances: instances(), ..Manifest::default() };
    let mut scene = Scene { name: "the sample".into(), manifest, containers: Vec::new(), textures: Vec::new() };
    for (index, (mut part, (name, [red, green, blue], _))) in (0..).zip(parts.into_iter().zip(PARTS)) {
        part.manifest.geometries[0].materials = vec![index];
        scene.manifest.geometries.append(&mut part.manifest.geometries);
        scene.containers.append(&mut part.containers);
        let material = Material { name: name.into(), base_color: [red, green, blue, 1.0], ..Material::default() };
        scene.manifest.materials.push(material);
    }
    Ok(scene)
}

/// A rock whose upper half is pressed flat and painted as turf.
fn island() -> Mesh {
    let mut mesh = samples::rock(12_000, 5);
    let paint = |position: &mut [f32; 3]| {
        let point = Vec3::from(*position);
        let (roughness, turf) = (point.length() - 1.0, (point.y * 8.0).clamp(0.0, 1.0));
        let height = if point.y > 0.0 { 0.25 * point.y - 0.22 } else { 4.0 * point.y - 0.22 };
        *position = [point.x * ISLAND_RADIUS, height, point.z * ISLAND_RADIUS];
        let grass =
            Vec3::new(98.0, 128.0, 66.0).lerp(Vec3::new(156.0, 158.0, 92.0), (0.5 + 6.0 * roughness).clamp(0.0, 1.0));
        Vec3::new(128.0, 104.0, 82.0).lerp(grass, turf).extend(255.0).to_array().map(|channel| channel as u8)
    };
    mesh.colors = mesh.positions.iter_mut().map(paint).collect();
    mesh
}

fn instances() -> Vec<Instance> {
    let place = |part: u32, matrix| Instance::new(part, matrix, PARTS[part as usize].0);
    let around = |turns: f64, radius: f64| DQuat::from_rotation_y(turns * TAU) * DVec3::Z * radius;
    let upright = DQuat::from_rotation_y(-0.15) * DQuat::from_rotation_x(FRAC_PI_2);
    let mut instances =
        vec![place(0, DAffine3::from_rotation_translation(upright, DVec3::Y * 1.38)), place(1, DAffine3::IDENTITY)];
    let mut random = fastrand::Rng::with_seed(7);
    // The ring is open toward the camera. Every other stone is mirrored, and all lean by a shear.
    for stone in 0..9 {
        let (turns, height) = (0.21 + 0.09 * f64::from(stone), 1.2 + 0.8 * random.f64());
        let scale = DVec3::new(if stone % 2 == 0 { 0.62 } else { -0.62 }, height, 0.45);
        let position = around(turns, 4.4) + DVec3::Y * 0.55 * height;
        let mut matrix =
            DAffine3::from_scale_rotation_translation(scale, DQuat::from_rotation_y(turns * TAU), position);
        matrix.matrix3.y_axis += around(random.f64(), 0.2);
        instances.push(place(2, matrix * DAffine3::from_rotation_y(random.f64() * TAU)));
    }
    for _ in 0..160 {
        let size = 0.04 + 0.26 * random.f64().powi(5);
        let position = around(random.f64(), 0.9 + 5.6 * random.f64().sqrt());
        let squat =
            DAffine3::from_scale_rotation_translation(DVec3::new(1.0, 0.7, 1.0) * size, DQuat::IDENTITY, position);
        let tumble = DQuat::from_rotation_y(random.f64() * TAU) * DQuat::from_rotation_x(random.f64() * TAU);
        instances.push(place(3, squat * DAffine3::from_quat(tumble)));
    }
    instances
}

//! The scene that opens when none is named: a torus in a ring of stones, on an island.
//!
//! It is built at every start, so it has few triangles, small images and many instances. Every mesh in it is closed.

use std::{
    f64::consts::{FRAC_PI_2, TAU},
    sync::Arc,
};

use glam::{DAffine3, DQuat, DVec3, UVec2, Vec3};
use rayon::prelude::*;
use vgeo_build::{
    BuildOptions, Mesh,
    samples::{self, Surface},
    texture::{self, BuiltTexture, TextureError, TextureOptions},
};
use vgeo_render::format::{
    Camera, Instance, Manifest, Material, Scene, Texture, TextureRole, source::MemorySource, texture::TextureKind,
};

const ISLAND_RADIUS: f32 = 9.0;

const IMAGE_SIDE: u32 = 512;

/// Each surface, with the maps of it that show.
const SURFACES: [(Surface, &[TextureRole]); 3] = [
    (Surface::Mosaic, &[TextureRole::BaseColor, TextureRole::Normal, TextureRole::MetallicRoughness]),
    (Surface::Turf, &[TextureRole::BaseColor]),
    (Surface::Granite, &[TextureRole::BaseColor, TextureRole::Normal]),
];

/// A name, a surface, the colour that tints it, and how to make the mesh.
type Part = (&'static str, Surface, [f32; 3], fn() -> Mesh);

const PARTS: [Part; 4] = [
    ("torus", Surface::Mosaic, [1.0; 3], torus),
    ("island", Surface::Turf, [1.0; 3], island),
    ("stone", Surface::Granite, [0.52, 0.51, 0.50], || {
        with_tangents(samples::box_mapped(samples::rock(24_000, 3), 1.5))
    }),
    ("pebble", Surface::Granite, [0.64, 0.54, 0.43], || {
        with_tangents(samples::box_mapped(samples::rock(6_000, 8), 5.0))
    }),
];

pub(crate) fn build() -> anyhow::Result<Scene> {
    let container = |&(name, _, _, mesh): &Part| {
        let built = vgeo_build::build(mesh(), &BuildOptions::default())?;
        anyhow::Ok(Scene::from_container(name, built.bytes)?)
    };
    let (parts, textures) = rayon::join(|| PARTS.par_iter().map(container).collect::<Result<Vec<_>, _>>(), textures);
    let (parts, textures) = (parts?, textures?);

    let camera = Camera { eye: [3.1, 2.3, 6.6], at: [0.0, 1.15, 0.0], fov: 50.0 };
    let manifest =
        Manifest { camera: Some(camera), sun: Some([-0.55, 0.6, 0.55]), instances: instances(), ..Manifest::default() };
    let mut scene = Scene { name: "the sample".into(), manifest, containers: Vec::new(), textures: Vec::new() };
    for (index, (mut part, (name, surface, [red, green, blue], _))) in (0..).zip(parts.into_iter().zip(PARTS)) {
        part.manifest.geometries[0].materials = vec![index];
        scene.manifest.geometries.append(&mut part.manifest.geometries);
        scene.containers.append(&mut part.containers);
        let own_maps = (0..).zip(&textures).filter(|(_, map)| map.surface == surface);
        let textures = own_maps.map(|(texture, map): (u32, _)| (map.role, texture.into())).collect();
        let material =
            Material { name: name.into(), base_color: [red, green, blue, 1.0], textures, ..Material::default() };
        scene.manifest.materials.push(material);
    }
    for Map { surface, role, built } in textures {
        let name = format!("{surface:?} {role:?}");
        scene.textures.push(Arc::new(MemorySource::new(&name, built.bytes)));
        scene.manifest.textures.push(Texture { name, ..built.entry });
    }
    Ok(scene)
}

/// One texture of a surface.
struct Map {
    surface: Surface,
    role: TextureRole,
    built: BuiltTexture,
}

fn textures() -> Result<Vec<Map>, TextureError> {
    let maps_of = |&(surface, roles): &(Surface, &'static [TextureRole])| {
        let images = surface.paint(IMAGE_SIDE);
        roles.par_iter().map(move |&role| {
            let (pixels, kind) = match role {
                TextureRole::BaseColor => (&images.color, TextureKind::Color),
                TextureRole::Normal => (&images.normal, TextureKind::Normal),
                _ => (&images.roughness, TextureKind::Data),
            };
            let built =
                texture::build(UVec2::splat(IMAGE_SIDE), pixels, &TextureOptions { kind, ..Default::default() })?;
            Ok(Map { surface, role, built })
        })
    };
    SURFACES.par_iter().flat_map(maps_of).collect()
}

/// Zero tangents follow the UVs, which is all that a generated normal map needs.
fn with_tangents(mesh: Mesh) -> Mesh {
    Mesh { tangents: vec![[0.0; 4]; mesh.positions.len()], ..mesh }
}

fn torus() -> Mesh {
    let mut mesh = samples::torus_with_uvs(192, 96);
    // Whole repeats hide the seams, and these keep the tiles about square.
    mesh.uvs.iter_mut().for_each(|[u, v]| (*u, *v) = (6.0 * *u, 2.0 * *v));
    with_tangents(mesh)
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
    mesh.uvs = mesh.positions.iter().map(|&[x, _, z]| [x / 3.0, z / 3.0]).collect();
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

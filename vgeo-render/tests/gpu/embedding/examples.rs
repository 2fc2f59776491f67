//! Runs every example, and checks the picture that it saves against ray casts.
//!
//! They are compiled in, so that this never runs a stale binary. `cargo xtask package` runs one as a program.
#![allow(dead_code, clippy::duplicate_mod, reason = "each example has a `main`, and its own copy of the host")]

#[path = "../../../examples/host_engine/main.rs"]
mod host_engine;
#[path = "../../../examples/minimal.rs"]
mod minimal;
#[path = "../../../examples/own_pipeline/main.rs"]
mod own_pipeline;
#[path = "../../../examples/procedural.rs"]
mod procedural;

use std::{collections::HashMap, fs, io::Cursor};

use tempfile::TempDir;
use vgeo_render::{
    View,
    format::{Camera, Geometry, Instance, Manifest, Material},
    glam::{DAffine3, DQuat, DVec2, DVec3, UVec2, dvec2, dvec3, uvec2},
};

use crate::oracle::{World, soup};
use crate::stage::{Model, ROCK, TORUS, pixels};

const SIZE: UVec2 = uvec2(640, 360);

/// Which primary a pixel is nearest to. The examples' skies are blue, or black.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Hue {
    Red,
    Green,
    Blue,
    Black,
}

fn path(folder: &TempDir, file: &str) -> String {
    folder.path().join(file).into_os_string().into_string().unwrap()
}

fn read_png(path: &str) -> Vec<[u8; 4]> {
    let mut reader = png::Decoder::new(Cursor::new(fs::read(path).unwrap())).read_info().unwrap();
    assert_eq!(reader.info().size(), SIZE.into());
    let mut picture = vec![[0; 4]; SIZE.element_product() as usize];
    reader.next_frame(picture.as_flattened_mut()).unwrap();
    picture
}

/// Checks a sample of the pixels: each of `hues` is common, shaded, and where it belongs but along outlines.
#[track_caller]
fn assert_hues(picture: &[[u8; 4]], hues: &[Hue], expected: impl Fn(UVec2) -> Hue) {
    let mut samples = HashMap::<Hue, Vec<(Hue, u8)>>::new();
    for (pixel, &[red, green, blue, _]) in pixels(SIZE).zip(picture).step_by(13) {
        let channels = [(Hue::Red, red), (Hue::Green, green), (Hue::Blue, blue), (Hue::Black, 0)];
        samples.entry(expected(pixel)).or_default().push(channels.into_iter().max_by_key(|&(_, value)| value).unwrap());
    }
    for hue in hues {
        let drawn = &samples[hue];
        let mut values: Vec<_> = drawn.iter().filter(|(drawn, _)| drawn == hue).map(|&(_, value)| value).collect();
        assert!(
            drawn.len() > 300 && values.len() > drawn.len() * 95 / 100,
            "{} of {} {hue:?}",
            values.len(),
            drawn.len()
        );
        values.sort_unstable();
        values.dedup();
        assert!(matches!(hue, Hue::Blue | Hue::Black) || values.len() > 30, "{hue:?} is not shaded");
    }
}

/// A red ring before a green rock, and `hidden` more rocks behind that, as a scene in `folder`.
fn write_scene(folder: &TempDir, hidden: u32) -> (View, World<'static>) {
    let models: [&Model; 2] = [&TORUS, &ROCK];
    let geometry = |(index, model): (u32, &&Model)| {
        let (head, file) = (model.container.head(), format!("{index}.vgeo"));
        fs::write(folder.path().join(&file), &model.bytes).unwrap();
        let (length, content_id, bounds) = (head.container_bytes, head.content_id, [[-1.5; 3], [1.5; 3]]);
        Geometry { name: String::new(), file, offset: 0, length, content_id, bounds, materials: vec![index] }
    };
    let ring = DAffine3::from_rotation_translation(DQuat::from_rotation_x(1.0), dvec3(-1.6, 0.0, 1.5));
    let rock = |size, z| DAffine3::from_scale_rotation_translation(DVec3::splat(size), DQuat::IDENTITY, z * DVec3::Z);
    let mut placed = vec![(0, ring), (1, rock(1.8, -1.0))];
    placed.extend((0..hidden).map(|index| (1, rock(0.7, -5.0 - 0.5 * f64::from(index)))));
    let camera = Camera { eye: [0.0, 0.0, 7.0], at: [0.0; 3], fov: 40.0 };
    let manifest = Manifest {
        camera: Some(camera),
        materials: vec![
            Material { base_color: [0.9, 0.03, 0.03, 1.0], double_sided: true, ..Default::default() },
            Material { base_color: [0.03, 0.9, 0.03, 1.0], ..Default::default() },
        ],
        geometries: (0..).zip(&models).map(geometry).collect(),
        instances: placed.iter().map(|&(geometry, matrix)| Instance::new(geometry, matrix, "")).collect(),
        ..Default::default()
    };
    fs::write(folder.path().join(Manifest::FILE_NAME), manifest.to_json().unwrap()).unwrap();
    let world = World::new(placed[..2].iter().map(|&(geometry, matrix)| (&models[geometry as usize].mesh, matrix)));
    (View::of_camera(&camera, SIZE), world)
}

#[test]
fn minimal_draws_a_scene_shaded() {
    let folder = TempDir::new().unwrap();
    let (view, world) = write_scene(&folder, 0);
    minimal::run(&path(&folder, ""), &path(&folder, "out.png")).unwrap();
    assert_hues(&read_png(&path(&folder, "out.png")), &[Hue::Red, Hue::Green, Hue::Blue], |pixel| {
        world.at(&view, pixel).map_or(Hue::Blue, |seen| [Hue::Red, Hue::Green][seen.instance])
    });
}

#[test]
fn own_pipeline_sees_through_its_holes_and_culls_what_is_hidden() {
    let source = include_str!("../../../examples/own_pipeline/main.rs");
    assert!(!source.contains("vgeo_render") && !source.contains("vgeo_build"));

    let [alone, with_hidden] = [0, 20].map(|hidden| {
        let folder = TempDir::new().unwrap();
        let (view, world) = write_scene(&folder, hidden);
        let stats = own_pipeline::run(&path(&folder, ""), &path(&folder, "out.png")).unwrap();
        let is_solid = |uv: DVec2| (uv * dvec2(12.0, 6.0)).fract().distance(DVec2::splat(0.5)) >= 0.35;
        assert_hues(&read_png(&path(&folder, "out.png")), &[Hue::Red, Hue::Green, Hue::Black], |pixel| {
            let seen = world.first_that(&view, pixel, |seen| seen.instance == 1 || is_solid(seen.uv_at(seen.weights)));
            seen.map_or(Hue::Black, |seen| [Hue::Red, Hue::Green][seen.instance])
        });
        stats.clusters_drawn
    });
    assert!(alone > 0 && with_hidden <= alone + 20, "{alone} clusters became {with_hidden}");
}

#[test]
fn host_engine_mixes_its_meshes_with_virtual_ones_and_picks() {
    let (view, rings) = (host_engine::view(), host_engine::rings());
    let ordinary = soup(&host_engine::ordinary_triangles());
    let world = World::new([(&TORUS.mesh, rings[0].1), (&TORUS.mesh, rings[1].1), (&ordinary, DAffine3::IDENTITY)]);
    let folder = TempDir::new().unwrap();
    let cases =
        [(host_engine::Depth::Reversed, 1, uvec2(440, 105)), (host_engine::Depth::Standard, 0, uvec2(215, 100))];
    for (depth, ring, cursor) in cases {
        let hit = host_engine::run(&path(&folder, "out.png"), depth, cursor).unwrap().unwrap();
        assert_hues(&read_png(&path(&folder, "out.png")), &[Hue::Red, Hue::Green, Hue::Blue, Hue::Black], |pixel| {
            world.at(&view, pixel).map_or(Hue::Black, |seen| [Hue::Red, Hue::Green, Hue::Blue][seen.instance])
        });
        assert_eq!((hit.user_id, hit.material_id), (rings[ring].0, ring as u32));
        assert!(hit.position.distance(world.at(&view, cursor).unwrap().position) < 0.04);
    }
}

#[test]
fn procedural_streams_a_part_of_what_it_built() {
    let folder = TempDir::new().unwrap();
    let share = procedural::run(&path(&folder, "out.png")).unwrap();
    assert!(share > 0.0 && share < 1.0, "{share}");
    let (view, hills) = (procedural::view(), procedural::hills());
    let world = World::new([(&hills, DAffine3::IDENTITY)]);
    assert_hues(&read_png(&path(&folder, "out.png")), &[Hue::Red, Hue::Green, Hue::Blue], |pixel| {
        let seen = world.first_that(&view, pixel, |seen| seen.front);
        seen.map_or(Hue::Blue, |seen| if seen.position.y > 0.5 { Hue::Red } else { Hue::Green })
    });
}

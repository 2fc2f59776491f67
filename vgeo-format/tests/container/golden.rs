//! Files of each format version, which every later release must open whole. They are never regenerated.
//!
//! `ring` is a wavy torus of 28 × 14 quads with UVs, colours and two material slots; `waves` a height field of 49 × 49.
//! `tangle`, which is in no scene, has 90 random triangles on 7 vertices, and takes the codec's rare paths.
//! Version 2 has `extras`, a wrapped grid of 12 × 12 with random attributes, second UVs and tangents among them.

use std::{f64::consts::TAU, path::Path};

use glam::{DVec3, dvec3};
use vgeo_format::{Cluster, Container, Location, Scene, decode_normal, source::Storage};

fn open() -> (Scene, Vec<Container>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden/v1");
    let scene = Scene::open_blocking(&Storage::default(), &Location::Path(folder)).unwrap();
    let read = |container: &vgeo_format::ContainerSource| {
        Container::parse(container.source.read_all_blocking().unwrap()).unwrap()
    };
    let containers = scene.containers.iter().map(read).collect();
    (scene, containers)
}

fn triangle_count(cut: &[Cluster]) -> usize {
    cut.iter().map(|cluster| cluster.triangles.len()).sum()
}

#[test]
fn the_scene_opens_whole_and_verifies() {
    let (scene, containers) = open();
    let manifest = &scene.manifest;
    assert_eq!(
        manifest.instances.iter().map(|instance| (instance.geometry, &*instance.node)).collect::<Vec<_>>(),
        [(0, "ring"), (1, "waves")]
    );
    assert_eq!(
        manifest.geometries[0]
            .materials
            .iter()
            .map(|&index| &*manifest.materials[index as usize].name)
            .collect::<Vec<_>>(),
        ["slate", "brass"]
    );
    assert_eq!(manifest.camera.unwrap().at, [1.75, 0.0, 1.765_014_648_437_5]);
    for (container, source) in containers.iter().zip(&scene.containers) {
        container.verify().unwrap();
        assert_eq!(container.head().content_id, source.content_id);
        assert_eq!(source.head.as_ref().unwrap().len(), container.head().head_bytes as usize);
    }
}

#[test]
fn the_finest_levels_are_the_surfaces_that_were_converted() {
    let (_, containers) = open();
    let [ring, waves] =
        [0, 1].map(|index| (containers[index].head().layout, containers[index].cut_within(0.0).unwrap()));
    assert_eq!([triangle_count(&ring.1), triangle_count(&waves.1)], [784, 4802]);

    for vertex in ring.1.iter().flat_map(|cluster| &cluster.vertices) {
        let uv = ring.0.uv(vertex).unwrap().as_dvec2();
        let (around, across) = ((uv.x * 28.0).round() / 28.0, ((1.0 - uv.y) * 14.0).round() / 14.0);
        let radius = 1.0 + 0.4 * (TAU * across).cos() + 0.03 * (5.0 * TAU * around).sin();
        let expected = dvec3(radius * (TAU * around).cos(), 0.4 * (TAU * across).sin(), radius * (TAU * around).sin());
        assert!(ring.0.position(vertex.position).distance(expected) < 1.5e-4);
        assert!(vertex.color[0].abs_diff((around.fract() * 255.0).round() as u8) <= 1 && vertex.color[3] == 255);
        assert!(around == 0.5 || vertex.slot == u16::from(around > 0.5));
    }
    for vertex in waves.1.iter().flat_map(|cluster| &cluster.vertices) {
        let DVec3 { x, y, z } = waves.0.position(vertex.position);
        assert!((y - 0.3 * (4.0 * x).sin() * (3.0 * z).cos()).abs() < 5e-4);
        let upward = -dvec3(1.2 * (4.0 * x).cos() * (3.0 * z).cos(), -1.0, -0.9 * (4.0 * x).sin() * (3.0 * z).sin());
        assert!(decode_normal(vertex.normal).as_dvec3().angle_between(upward) < 0.3);
    }
}

#[test]
fn every_level_decodes_as_it_did_when_the_format_was_frozen() {
    let mut checksum = crc32fast::Hasher::new();
    let tangle = Container::parse(include_bytes!("../golden/v1/tangle.vgeo").as_slice().into()).unwrap();
    for container in open().1.into_iter().chain([tangle]) {
        for level in &container.head().levels {
            for cluster in container.cut_within(level.error).unwrap() {
                for vertex in
                    cluster.triangles.as_flattened().iter().map(|&corner| cluster.vertices[usize::from(corner)])
                {
                    let small =
                        vertex.normal.into_iter().chain(vertex.color).map(i32::from).chain([vertex.slot.into()]);
                    vertex
                        .position
                        .into_iter()
                        .chain(vertex.uv)
                        .chain(small)
                        .for_each(|value| checksum.update(&value.to_le_bytes()));
                }
            }
        }
    }
    assert_eq!(checksum.finalize(), 596_341_405);
}

#[test]
fn second_uvs_and_tangents_decode_as_they_did_when_version_2_was_frozen() {
    let container = Container::parse(include_bytes!("../golden/v2/extras.vgeo").as_slice().into()).unwrap();
    container.verify().unwrap();
    let mut checksum = crc32fast::Hasher::new();
    for vertex in container.cut_within(0.0).unwrap().iter().flat_map(|cluster| &cluster.vertices) {
        checksum.update(vertex.second_uv.map(i32::to_le_bytes).as_flattened());
        checksum.update(&[vertex.tangent[0], vertex.tangent[1], vertex.mirrored.into()]);
    }
    assert_eq!(checksum.finalize(), 580_481_678);
}

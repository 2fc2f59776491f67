//! Whatever the input, the root is one small cluster.

use glam::Vec3;
use vgeo_build::{Mesh, samples};

use crate::support::*;

#[test]
fn meshes_that_stall_simplifiers_end_in_a_tiny_root() {
    let (rock, mut random) = (samples::rock(15_000, 1), fastrand::Rng::with_seed(2));
    let page = height_field(12, |x, y| 0.1 * (x * 5.0).sin() * y);
    let turned = |turn: i32| moved(&page, |at| glam::Quat::from_rotation_x(turn as f32 * 0.15) * at);
    let both_sides = rock.triangles.iter().flat_map(|&[a, b, c]| [[a, b, c], [a, c, b]]).collect();
    let meshes = [
        ("flat-shaded", flat_shaded(&rock)),
        ("UV islands", uv_islands(&rock)),
        ("shrunken triangles", unwelded(&rock, |corner, centre| corner.lerp(centre, 0.3))),
        ("soup", unwelded(&samples::rock(5000, 1), |_, _| random_point(&mut random).as_vec3())),
        ("a slot a triangle", Mesh { slots: (0..rock.triangles.len() as u16).collect(), ..rock.clone() }),
        ("bush", samples::bush(4000, 1)),
        ("voxels", voxels(13, 3)),
        ("pages on one spine", joined((0..40).map(turned))),
        ("both sides", Mesh { triangles: both_sides, ..rock.clone() }),
        ("copies of a triangle", Mesh { triangles: vec![rock.triangles[0]; 9000], ..rock.clone() }),
        ("copies of a cube", joined(vec![cube(); 500])),
        ("a line", moved(&rock, |at| Vec3::X * at.element_sum())),
        ("a fan", Mesh { triangles: (1..7000).map(|at| [0, at, at + 1]).collect(), ..rock.clone() }),
        ("a speck beside a giant", joined([moved(&cube(), |at| at * 1e4), moved(&rock, |at| at * 0.1)])),
    ];
    for (name, mesh) in meshes {
        assert_tiny_root(name, &container(&mesh));
    }
}

#[test]
fn scrambled_indices_end_in_one_cluster() {
    let mut random = fastrand::Rng::with_seed(3);
    let triangles = (0..6000).map(|_| [(); 3].map(|()| random.u32(..900))).collect();
    let container = container(&Mesh { triangles, ..samples::rock(15_000, 1) });
    assert_eq!(container.head().levels.last().unwrap().clusters, 1);
}

#[test]
fn every_small_size_builds() {
    let torus = samples::torus(24, 12);
    for triangles in (1..40).chain([127, 128, 129, 255, 256, 257, 385]) {
        let container = container(&Mesh { triangles: torus.triangles[..triangles].to_vec(), ..torus.clone() });
        assert_tiny_root("part of a torus", &container);
        assert_eq!(cut(&container, 0.0).len(), triangles);
    }
}

#[test]
fn damaged_meshes_build_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut built = 0;
    for round in 0..120 {
        let mut mesh = [samples::torus_with_uvs(20, 14), samples::box_cloud(50, round), voxels(4, round.into())]
            [round as usize % 3]
            .clone();
        let vertices = mesh.positions.len();
        for _ in 0..random.usize(1..60) {
            let (vertex, triangle) = (random.usize(..vertices), random.usize(..mesh.triangles.len()));
            match random.u8(..40) {
                0 => mesh.positions[vertex][0] *= 10f32.powi(random.i32(-12..9)),
                1..10 => mesh.positions[vertex] = mesh.positions[random.usize(..vertices)],
                10..20 => mesh.triangles[triangle][0] = vertex as u32,
                20..30 => mesh.triangles[triangle].swap(0, 1),
                _ => mesh.triangles.push(mesh.triangles[triangle]),
            }
        }
        let scale = 10f32.powi(random.i32(-25..12));
        if let Ok(container) = vgeo_build::build(moved(&mesh, |at| at * scale), &Default::default()) {
            let container = vgeo_format::Container::parse(container.bytes.into()).unwrap();
            container.verify().unwrap();
            assert_tiny_root(&format!("round {round}"), &container);
            built += 1;
        }
    }
    assert!(built > 100, "{built}");
}

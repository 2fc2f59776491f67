//! The finest level loses no part, however small it is beside the rest.

use glam::{Vec3, vec3};
use vgeo_build::accuracy::{Bvh, mesh_triangles};
use vgeo_build::{BuildError, BuildOptions, Mesh, build, samples};

use crate::shapes::*;
use crate::support::*;

fn ground(side: f32, cells: u32) -> Mesh {
    sheet([cells, cells], |u, v| vec3(u, 0.01 * (9.0 * u).sin() * v, -v) * side)
}

/// Every triangle is kept, and no corner of `part` is farther than `distance` from one.
fn assert_kept(name: &str, mesh: &Mesh, part: &Mesh, distance: f64) {
    let stored = cut(&container(mesh), 0.0);
    assert_eq!(stored.len(), mesh.triangles.len(), "{name}");
    let points = Bvh::new(&Vec::from_iter(stored.as_flattened().iter().map(|&corner| [corner; 3])));
    let farthest = mesh_triangles(part).into_flattened().into_iter().map(|at| points.distance(at)).fold(0.0, f64::max);
    assert!(farthest <= distance, "{name}: {farthest}");
}

#[test]
fn small_parts_of_a_wide_mesh_keep_their_shapes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut scattered = |count: usize, side: f32, part: &Mesh| {
        let places = Vec::from_iter((0..count).map(|_| vec3(random.f32(), 0.02, -random.f32()) * side));
        joined(places.into_iter().map(|place| moved(part, |at| at + place)))
    };
    let posts = scattered(20, 1000.0, &block(Vec3::ZERO, vec3(0.008, 1.0, 0.008)));
    let screws = scattered(100, 10_000.0, &block(Vec3::ZERO, vec3(0.005, 0.02, 0.005)));
    let wires = scattered(5, 1000.0, &sheet([1, 1], |u, v| vec3(u * 30.0, v * 0.004, 0.0)));
    for (name, side, parts) in [("posts", 1000.0, posts), ("screws", 10_000.0, screws), ("wires", 1000.0, wires)] {
        assert_kept(name, &joined([ground(side, 40), parts.clone()]), &parts, 5e-4);
    }
}

#[test]
fn a_thin_post_that_is_welded_to_the_ground_is_kept() {
    let along = |at: i32| (at - i32::from(at > 5)) as f32 * 100.0 + f32::from(at > 5) * 0.008;
    let place = |at: glam::IVec3| vec3(along(at.x), [0.0, 20.0, 21.0][at.y as usize], along(at.z));
    let mesh = solid(glam::IVec3::new(11, 2, 11), |cell| cell.y == 0 || (cell.x, cell.z) == (5, 5), place);
    assert_kept("welded post", &mesh, &mesh, 0.05);
}

#[test]
fn one_small_part_costs_the_rest_almost_no_bytes() {
    let bytes = |mesh: Mesh| build(mesh, &BuildOptions::default()).unwrap().bytes.len() as f64;
    let rock = samples::rock(30_000, 1);
    let with_speck = joined([rock.clone(), block(Vec3::X * 1.5, Vec3::splat(2e-5))]);
    assert_eq!(cut(&container(&with_speck), 0.0).len(), with_speck.triangles.len());
    assert!(bytes(with_speck) < 1.08 * bytes(rock));
}

#[test]
fn a_curved_road_stays_over_its_ground() {
    let lifted = |height: f32| moved(&ground(1000.0, 60), |at| at + Vec3::Y * height);
    let container = container(&in_slots([lifted(0.0), lifted(0.004)]));
    let of_slot = |slot: u16| {
        let triangles =
            crate::attributes::corners(&container, 0.0).into_iter().filter(|corners| corners[0].slot == slot);
        Vec::from_iter(triangles.map(|corners| corners.map(|corner| container.head().layout.position(corner.position))))
    };
    let under = Bvh::new(&of_slot(0));
    for [a, b, c] in of_slot(1) {
        let gap = under.cast((a + b + c) / 3.0, glam::DVec3::NEG_Y).map(|hit| hit.distance);
        assert!(gap.is_some_and(|gap| (0.001..0.007).contains(&gap)), "{gap:?}");
    }
}

#[test]
fn a_part_that_no_grid_can_hold_is_refused_and_not_lost() {
    let mut mesh = samples::rock(1000, 1);
    mesh.positions.push([1e8, 0.0, 0.0]);
    mesh.triangles.push([0, 1, mesh.positions.len() as u32 - 1]);
    assert!(matches!(build(mesh, &BuildOptions::default()), Err(BuildError::PartTooSmall { .. })));
}

#[test]
fn thousands_of_copies_of_a_triangle_are_stored_as_a_few() {
    let rock = samples::rock(1000, 1);
    let copies = vec![rock.triangles[0]; 100_000];
    let heap = container(&Mesh { triangles: [rock.triangles.clone(), copies].concat(), ..rock.clone() });
    assert_eq!(cut(&heap, 0.0).len(), rock.triangles.len() + 7);
    assert_eq!(heap.head().source_triangles, rock.triangles.len() as u64 + 100_000);
}

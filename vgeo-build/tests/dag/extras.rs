//! Tangents and second UVs survive, at full detail and as the mesh is simplified.

use glam::{Vec2, Vec3, Vec4};
use vgeo_build::{Mesh, samples};
use vgeo_format::Container;

use crate::attributes::{corners, position};
use crate::support::*;

fn all_errors(container: &Container) -> Vec<f32> {
    [vec![0.0], level_errors(container)].concat()
}

#[test]
fn second_uvs_follow_the_surface_where_the_first_would_let_it_collapse() {
    let map = |at: Vec3| Vec2::new(at.x * at.x * 40.0 - 1000.0, at.y * 40.0);
    let mut mesh = height_field(80, |_, _| 0.0);
    mesh.uvs = mesh.positions.iter().map(|&[x, y, _]| [x, y]).collect();
    mesh.second_uvs = mesh.positions.iter().map(|&at| map(at.into()).into()).collect();
    let container = container(&mesh);
    let layout = container.head().layout;
    for error in all_errors(&container) {
        for triangle in corners(&container, error) {
            let centre = triangle.iter().map(|vertex| position(&container, vertex)).sum::<Vec3>() / 3.0;
            let uv = triangle.iter().map(|vertex| layout.second_uv(vertex).unwrap()).sum::<Vec2>() / 3.0;
            // The map has at most 80 units of UV to one of length.
            let slide = uv.distance(map(centre)) / 80.0;
            assert!(slide <= 4.0 * error + 1e-4, "{slide} at {error}");
        }
    }
}

#[test]
fn no_triangle_comes_to_span_two_islands_of_the_second_set() {
    let mut mesh = uv_islands(&samples::rock(10_000, 1));
    mesh.second_uvs = std::mem::take(&mut mesh.uvs);
    let container = container(&mesh);
    for error in all_errors(&container) {
        for triangle in corners(&container, error) {
            let [a, b, c] = triangle.map(|at| (container.head().layout.second_uv(&at).unwrap() * 256.0).floor());
            assert!(a == b && b == c, "{a:?} {b:?} {c:?} at {error}");
        }
    }
}

#[test]
fn the_fold_of_mirrored_uvs_stays_where_it_is() {
    let mut mesh = height_field(80, |_, _| 0.0);
    mesh.uvs = mesh.positions.iter().map(|&[x, y, _]| [(x - 0.5).abs(), 1.0 - y]).collect();
    mesh.compute_tangents(0).unwrap();
    assert_eq!(mesh.positions.len(), 81 * 82);
    let container = container(&mesh);
    for error in all_errors(&container) {
        for triangle in corners(&container, error) {
            let side = (triangle.iter().map(|vertex| position(&container, vertex).x).sum::<f32>() - 1.5).signum();
            for vertex in triangle {
                let tangent = container.head().layout.tangent(&vertex).unwrap();
                assert!(tangent.distance(Vec4::new(side, 0.0, 0.0, side)) < 1f32.to_radians(), "{tangent} at {error}");
            }
        }
    }
}

#[test]
fn a_torus_has_tangents_along_its_ring_with_given_or_computed_normals() {
    let given = samples::torus_with_uvs(120, 60);
    let computed = Mesh { normals: Vec::new(), ..given.clone() };
    let zero = Mesh { tangents: vec![[0.0; 4]; given.positions.len()], ..given.clone() };
    for mut mesh in [given, computed, zero] {
        if mesh.tangents.is_empty() {
            mesh.compute_tangents(0).unwrap();
        }
        let container = container(&mesh);
        for vertex in corners(&container, 0.0).into_iter().flatten() {
            let tangent = container.head().layout.tangent(&vertex).unwrap();
            let along_ring = Vec3::Y.cross(position(&container, &vertex));
            // At a seam, the triangles of only one side count, which turns the tangent by half a segment: 1.5°.
            assert!(tangent.truncate().angle_between(along_ring).to_degrees() < 3.0, "{tangent} for {along_ring}");
            // On the outside of the ring v grows upward, so the image is upside down.
            assert_eq!(tangent.w, -1.0);
        }
    }
}

#[test]
fn tangents_that_differ_at_every_corner_do_not_stall_simplification() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut mesh = unwelded(&samples::rock(10_000, 1), |corner, _| corner);
    mesh.tangents = mesh.positions.iter().map(|_| [0; 4].map(|_| random.f32() - 0.5)).collect();
    let container = container(&mesh);
    assert_tiny_root("random tangents", &container);
    for pair in container.head().levels.windows(2) {
        assert!(pair[1].triangles * 10 <= pair[0].triangles * 7, "{pair:?}");
    }
}

#[test]
fn a_huge_fan_gets_zero_tangents_and_the_rest_of_the_mesh_its_own() {
    let mut mesh = height_field(40, |_, _| 0.0);
    mesh.uvs = mesh.positions.iter().map(|&[x, y, _]| [x, 1.0 - y]).collect();
    mesh.triangles.splice(0..0, (1..1500).map(|at| [0, at, at + 1]));
    mesh.compute_tangents(0).unwrap();
    let tangents = |triangle: &[u32; 3]| triangle.map(|vertex| Vec4::from(mesh.tangents[vertex as usize]));
    // The field's first two triangles touch the fan's centre too.
    let (fan, rest) = mesh.triangles.split_at(1501);
    assert!(fan.iter().flat_map(tangents).all(|tangent| tangent == Vec4::ZERO));
    assert!(rest.iter().flat_map(tangents).all(|tangent| tangent.abs_diff_eq(Vec4::new(1.0, 0.0, 0.0, 1.0), 1e-5)));
}

//! Normals, UVs, colours and slots survive, at full detail and as the mesh is simplified.

use glam::{Vec2, Vec3};
use vgeo_build::accuracy::area_normal;
use vgeo_build::{Mesh, samples};
use vgeo_format::{Container, Vertex, decode_normal};

use crate::support::*;

pub fn corners(container: &Container, error: f32) -> Vec<[Vertex; 3]> {
    let clusters = container.cut_within(error).unwrap();
    let of_cluster = |cluster: &vgeo_format::Cluster| -> Vec<[Vertex; 3]> {
        cluster.triangles.iter().map(|triangle| triangle.map(|at| cluster.vertices[usize::from(at)])).collect()
    };
    clusters.iter().flat_map(of_cluster).collect()
}

pub fn position(container: &Container, vertex: &Vertex) -> Vec3 {
    container.head().layout.position(vertex.position).as_vec3()
}

/// The least cosine between a corner's normal and the one that `expected` gives for its position and its face.
fn worst_normal(container: &Container, error: f32, expected: impl Fn(Vec3, Vec3) -> Vec3) -> f32 {
    let mut worst = 1f32;
    for triangle in corners(container, error) {
        let face = area_normal(&triangle.map(|vertex| position(container, &vertex).as_dvec3())).normalize().as_vec3();
        for vertex in triangle {
            worst = worst.min(decode_normal(vertex.normal).dot(expected(position(container, &vertex), face)));
        }
    }
    worst
}

#[test]
fn computed_normals_are_smooth_on_a_torus_and_fill_in_for_zeros() {
    let mut torus = samples::torus(60, 30);
    let outward = |at: Vec3, _| (at - at.with_y(0.0).normalize()).normalize();
    torus.normals.iter_mut().step_by(3).for_each(|normal| *normal = [0.0; 3]);
    assert!(worst_normal(&container(&torus), 0.0, outward) > 0.999);
    torus.normals.clear();
    assert!(worst_normal(&container(&torus), 0.0, outward) > 0.999);
}

#[test]
fn a_finely_divided_cube_stays_crisp_at_every_level() {
    let face = moved(&height_field(40, |_, _| 1.0), |at| at * 2.0 - 1.0);
    let turns: [fn(Vec3) -> Vec3; 3] = [|at| at, |at| Vec3::new(at.z, at.x, at.y), |at| Vec3::new(at.y, at.z, at.x)];
    let faces =
        turns.iter().flat_map(|turn| [moved(&face, turn), moved(&face, |at| turn(Vec3::new(at.y, at.x, -at.z)))]);
    let container = container(&joined(faces));
    for error in [vec![0.0], level_errors(&container)].concat() {
        assert!(worst_normal(&container, error, |_, face| face) > 0.9999, "at {error}");
    }
}

#[test]
fn a_noisy_scan_is_not_shattered() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut scan = samples::rock(20_000, 1);
    scan.positions.iter_mut().for_each(|at| *at = (Vec3::from(*at) * (1.0 + 0.02 * random.f32())).into());
    let vertices: std::collections::HashSet<Vertex> = corners(&container(&scan), 0.0).into_iter().flatten().collect();
    assert!(vertices.len() < scan.positions.len() * 101 / 100, "{} of {}", vertices.len(), scan.positions.len());
}

#[test]
fn uvs_of_any_range_follow_the_surface() {
    let map = |at: Vec3| Vec2::new(at.x * at.x * 40.0 - 1000.0, at.y * 40.0);
    let mut mesh = height_field(80, |_, _| 0.0);
    mesh.uvs = mesh.positions.iter().map(|&at| map(at.into()).into()).collect();
    let container = container(&mesh);
    for error in [vec![0.0], level_errors(&container)].concat() {
        for triangle in corners(&container, error) {
            let centre = triangle.iter().map(|vertex| position(&container, vertex)).sum::<Vec3>() / 3.0;
            let uv = triangle.iter().map(|vertex| container.head().layout.uv(vertex).unwrap()).sum::<Vec2>() / 3.0;
            // The plane has no error of its own, so the whole error comes from the texture's sliding. It is at most 80
            // units of UV to one of length.
            let slide = uv.distance(map(centre)) / 80.0;
            assert!(slide <= 4.0 * error + 1e-4, "{slide} at {error}");
        }
    }
}

#[test]
fn no_triangle_comes_to_span_two_islands_or_slots() {
    let mut mesh = uv_islands(&samples::rock(10_000, 1));
    mesh.slots = (0..mesh.triangles.len()).map(|triangle| (triangle / 300 * 1000) as u16).collect();
    let container = container(&mesh);
    for error in [vec![0.0], level_errors(&container)].concat() {
        for triangle in corners(&container, error) {
            let [a, b, c] = triangle.map(|at| ((container.head().layout.uv(&at).unwrap() * 256.0).floor(), at.slot));
            assert!(a == b && b == c, "{a:?} {b:?} {c:?} at {error}");
        }
    }
}

#[test]
fn a_painted_disc_on_a_plane_keeps_its_edge() {
    let from_edge = |at: Vec3| at.distance(Vec3::new(0.5, 0.5, 0.0)) - 0.3;
    let plane = height_field(100, |_, _| 0.0);
    let paint = |&at: &[f32; 3]| if from_edge(at.into()) < 0.0 { [255, 0, 0, 255] } else { [0, 0, 255, 255] };
    let container = container(&Mesh { colors: plane.positions.iter().map(paint).collect(), ..plane });
    for error in [vec![0.0], level_errors(&container)].concat() {
        let mut wrong_area = 0.0;
        for triangle in corners(&container, error) {
            let places = triangle.map(|vertex| position(&container, &vertex));
            let expected = paint(&(places.iter().sum::<Vec3>() / 3.0).into());
            let wrong_corners = triangle.iter().filter(|vertex| vertex.color != expected).count();
            wrong_area += (places[1] - places[0]).cross(places[2] - places[0]).length() * wrong_corners as f32 / 6.0;
        }
        // The mean width of the band of wrong colour; the source's own is under half a cell.
        let width = wrong_area / (0.3 * std::f32::consts::TAU);
        assert!(width < 0.005 + 2.0 * error, "{width} at {error}");
    }
}

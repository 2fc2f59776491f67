//! A cut lies within its error of the source, the error is not too pessimistic, and simplification does not make things
//! vanish.

use glam::vec3;
use vgeo_build::accuracy::{Bvh, area_normal};
use vgeo_build::{Mesh, samples};

use crate::support::*;

#[test]
fn cuts_lie_within_their_error() {
    let steps = |x: f32, y: f32| 0.05 * ((x * 7.0).floor() * (y * 5.0).floor() % 3.0);
    let spikes =
        |x: f32, y: f32| if ((x * 100.0).round() % 17.0, (y * 100.0).round() % 13.0) == (8.0, 6.0) { 0.2 } else { 0.0 };
    for (name, mesh) in [
        ("rock", samples::rock(50_000, 1)),
        ("torus", samples::torus(160, 70)),
        ("flat-shaded", flat_shaded(&samples::rock(15_000, 2))),
        ("steps", height_field(100, steps)),
        ("spikes on a plain", height_field(100, spikes)),
        ("bush", samples::bush(3000, 1)),
        ("boxes", samples::box_cloud(1500, 1)),
    ] {
        assert_honest(name, &container(&mesh), 2000);
    }
}

#[test]
fn errors_are_not_wasteful() {
    for mesh in [samples::rock(30_000, 5), samples::torus(120, 50)] {
        let container = container(&mesh);
        let source = Bvh::new(&cut(&container, 0.0));
        for error in level_errors(&container) {
            let distance = source.distances_from(&cut(&container, error), 1000).percentile(0.99);
            assert!(distance > 0.25 * f64::from(error), "{distance} at {error}");
        }
    }
}

fn assert_coverage_kept(name: &str, mesh: &Mesh, rays: u32) {
    let container = container(mesh);
    let coverage = |error| Bvh::new(&cut(&container, error)).mean_coverage(rays);
    let source = coverage(0.0);
    for error in level_errors(&container) {
        let kept = coverage(error) / source;
        assert!((0.9..1.1).contains(&kept), "{name} keeps {kept} of its coverage at {error}");
    }
}

#[test]
fn boxes_keep_their_coverage() {
    assert_coverage_kept("boxes", &samples::box_cloud(4000, 1), 12_000);
}

#[test]
fn foliage_keeps_its_coverage() {
    assert_coverage_kept("a sparse bush", &samples::bush(2000, 1), 8000);
    assert_coverage_kept("a dense bush", &samples::bush(20_000, 2), 3000);
}

#[test]
fn wires_keep_their_coverage() {
    let mut random = fastrand::Rng::with_seed(1);
    let wire = |_| {
        let (centre, way) = (random_point(&mut random).as_vec3(), random_point(&mut random).as_vec3().normalize());
        moved(&cube(), |at| centre + glam::Quat::from_rotation_arc(glam::Vec3::X, way) * (at * vec3(0.4, 0.003, 0.003)))
    };
    assert_coverage_kept("wires", &joined((0..600).map(wire)), 10_000);
}

#[test]
fn a_solid_keeps_its_coverage() {
    assert_coverage_kept("rock", &samples::rock(5000, 1), 4000);
}

#[test]
fn a_flat_square_stays_a_flat_square() {
    let container = container(&height_field(90, |_, _| 0.25));
    let root = cut(&container, 1e9);
    let area: f64 = root.iter().map(|triangle| area_normal(triangle).z.abs() / 2.0).sum();
    assert!(root.as_flattened().iter().all(|corner| corner.z == 0.25));
    assert!((area - 1.0).abs() < 1e-4, "{area}");
    assert!(level_errors(&container).iter().all(|&error| error < 3e-3), "{:?}", level_errors(&container));
}

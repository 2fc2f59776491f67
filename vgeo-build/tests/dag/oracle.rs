//! The accuracy oracle itself, against shapes whose answers are known.

use glam::{DAffine3, DVec3, dvec3};
use vgeo_build::accuracy::{Bvh, area_normal, mesh_triangles, open_edges, transformed};
use vgeo_build::samples;

use crate::support::*;

#[test]
fn distances_and_rays_match_the_torus_equation() {
    let (bvh, mut random) = (Bvh::new(&mesh_triangles(&samples::torus(200, 100))), fastrand::Rng::with_seed(1));
    let signed = |at: DVec3| (at.x.hypot(at.z) - 1.0).hypot(at.y) - 0.4;
    for _ in 0..500 {
        let (origin, direction) = (random_point(&mut random) * 1.5, random_point(&mut random));
        assert!((bvh.distance(origin) - signed(origin).abs()).abs() < 1e-3);
        match bvh.cast(origin, direction) {
            Some(hit) => {
                assert!(signed(origin + direction * hit.distance).abs() < 1e-3);
                assert!(hit.front == (signed(origin) > 0.0) || signed(origin).abs() < 1e-3);
            }
            None => assert!((0..400).all(|step| signed(origin + direction * f64::from(step) * 0.02) > -1e-3)),
        }
    }
}

#[test]
fn no_ray_slips_through_an_edge_or_a_corner() {
    let bvh = Bvh::new(&mesh_triangles(&cube()));
    for toward in (0..27).filter(|&way| way != 13).map(|way| [way % 3, way / 3 % 3, way / 9].map(f64::from)) {
        assert_eq!(bvh.cast(DVec3::ZERO, DVec3::from(toward) - 1.0).map(|hit| hit.distance), Some(1.0));
    }
    assert_eq!(Bvh::new(&[]).cast(DVec3::ZERO, DVec3::X), None);
}

#[test]
fn a_cube_covers_a_quarter_of_its_area() {
    let cube = mesh_triangles(&cube());
    assert!((Bvh::new(&cube).mean_coverage(20_000) / 6.0 - 1.0).abs() < 0.02);
    assert_eq!((open_edges(&cube), open_edges(&cube[1..])), (0, 3));
    let inner = transformed(&cube, DAffine3::from_scale(dvec3(-0.75, 0.75, 0.75)));
    assert!(inner.iter().all(|triangle| area_normal(triangle).dot(triangle[0]) > 0.0));
    assert!((Bvh::new(&cube).distances_from(&inner, 100).percentile(0.5) - 0.25).abs() < 1e-12);
}

#[test]
fn the_benchmark_rock_has_its_stated_size() {
    assert_eq!(samples::rock(samples::ROCK_TRIANGLES, 1).triangles.len() as u64, samples::ROCK_TRIANGLES);
}

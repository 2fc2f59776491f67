//! What is written is what is read.

use fastrand::Rng;
use glam::Vec3;
use vgeo_format::{Container, decode_normal, encode_normal};

use crate::fixtures::{Patch, canonical, canonical_cluster};

fn assert_round_trip(patch: &Patch, cluster_size: usize) {
    let container = Container::parse(patch.container(cluster_size).into()).unwrap();
    container.verify().unwrap();
    let cut = container.cut_within(0.0).unwrap();
    assert_eq!(cut.len(), patch.triangles.len().div_ceil(cluster_size));
    for (cluster, source) in cut.iter().zip(patch.triangles.chunks(cluster_size)) {
        let source = canonical(&patch.vertices, source.iter().map(|triangle| triangle.map(|index| index as usize)));
        assert_eq!(canonical_cluster(cluster), source);
    }
    assert_eq!(container.cut_within(1.0).unwrap()[0].triangles.len(), 1);
}

#[test]
fn surfaces_keep_every_triangle_and_attribute() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (side, disorder) = (rng.u32(3..24), [0.0, 0.05, 0.5][seed as usize % 3]);
        assert_round_trip(&Patch::torus(rng, side, disorder), rng.usize(1..=128));
    }
}

#[test]
fn tangles_at_the_edge_of_the_grid_keep_every_triangle() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let (vertices, triangles) = (3 + (rng.u32(..250) >> rng.u32(..6)), rng.usize(1..400));
        assert_round_trip(&Patch::tangle(rng, vertices, triangles), rng.usize(1..=128));
    }
}

#[test]
fn normals_come_back_within_a_degree_and_axes_exactly() {
    for axis in [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z] {
        assert_eq!(decode_normal(encode_normal(axis)), axis);
    }
    let mut rng = Rng::with_seed(1);
    for _ in 0..10_000 {
        let normal = Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        assert!(decode_normal(encode_normal(normal)).angle_between(normal).to_degrees() < 1.0);
    }
}

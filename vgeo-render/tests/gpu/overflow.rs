//! A full queue coarsens a frame, and never opens or doubles its surface.

use fastrand::Rng;
use vgeo_build::accuracy::{Bvh, open_edges};
use vgeo_render::{glam::*, *};

use crate::{
    raster::shattered_box,
    reference::{cast_depth, differing},
    stage::*,
};

/// A closed surface in one piece with no handle has 2V − 4 triangles; a second copy laid over it would break that.
fn is_one_sphere(triangles: &[[DVec3; 3]]) -> bool {
    let vertices: std::collections::HashSet<_> =
        triangles.iter().flatten().map(|corner| corner.to_array().map(f64::to_bits)).collect();
    open_edges(triangles) == 0 && triangles.len() == 2 * vertices.len() - 4
}

#[test]
fn tiny_queues_keep_every_frame_closed_and_then_grow() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(9));
    stage.place(&ROCK, &[(); 12].map(|()| random_matrix(rng, 3.0)));
    let view = View {
        culling: Culling::None,
        tau: 0.3,
        ..View::look_at(dvec3(0.0, 1.0, 7.0), DVec3::ZERO, 60.0, uvec2(160, 100))
    };
    stage.settle(&view);
    let expected = stage.cut();
    for (spans, clusters) in [(1, 1), (3, 100_000), (100_000, 150), (14, 400)] {
        stage.target.shrink_queues(&mut stage.runtime, spans, clusters, 1 << 16);
        let mut overflowed = 0;
        for _ in 0..12 {
            stage.frame(&view);
            let cut = stage.cut();
            assert!(
                cut.len() == 12 && cut.iter().all(|triangles| is_one_sphere(triangles)),
                "{spans} spans, {clusters} clusters"
            );
            overflowed += stage.target.stats().overflowed;
        }
        assert!(overflowed > 0 && stage.target.stats().overflowed == 0, "{spans} spans, {clusters} clusters");
        assert!(stage.cut() == expected);
    }
}

#[test]
fn overflow_in_either_pass_draws_each_instance_whole_or_as_its_root_alone() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(10));
    let matrices = [(); 12].map(|()| random_matrix(rng, 3.0));
    stage.place(&ROCK, &matrices);
    let root = ROCK.container.cut_within(f32::MAX).unwrap();
    let mut roots_seen = 0;
    for round in 0..10 {
        // The previous frame, from elsewhere, makes the first pass defer much that is in view.
        let [before, view] = [(); 2].map(|()| View {
            tau: 0.3,
            ..View::look_at(6.0 * random_vector(rng).normalize(), DVec3::ZERO, 70.0, uvec2(128, 96))
        });
        stage.settle(&View { culling: Culling::None, ..view });
        let whole = stage.target.read_cut(&stage.runtime).unwrap();
        stage.frame(&before);
        stage.target.shrink_queues(
            &mut stage.runtime,
            [10_000, rng.u32(4..30)][round % 2],
            rng.u32(100..1500),
            1 << 16,
        );
        stage.frame(&view);

        let mut expected = Vec::new();
        let drawn = stage.target.read_cut(&stage.runtime).unwrap();
        for cut in &whole {
            let clusters =
                drawn.iter().find(|drawn| drawn.instance == cut.instance).map_or(&[][..], |drawn| &drawn.clusters);
            let is_root = clusters.contains(&root[0]);
            roots_seen += usize::from(is_root);
            assert!(!is_root || clusters.len() == 1);
            // An instance of which nothing is drawn is hidden, whichever of the two it would have been.
            if !clusters.is_empty() {
                let triangles =
                    vgeo_build::accuracy::cut_triangles(&cut.layout, if is_root { &root } else { &cut.clusters });
                expected.extend(vgeo_build::accuracy::transformed(&triangles, cut.world_from_object));
            }
        }
        assert!(
            differing(&stage.depth(), &cast_depth(&Bvh::new(&expected), &view, Side::Front), 1e-2) < 12,
            "round {round}"
        );
    }
    assert!(roots_seen > 10);
}

#[test]
fn a_full_tile_queue_changes_no_pixel() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(11));
    stage.place(&shattered_box(rng), &[DAffine3::IDENTITY, DAffine3::from_scale(DVec3::splat(0.2))]);
    stage.look = Some(Look { colors: Colors::Triangle, ..Look::default() });
    let view = View {
        side: Side::Double,
        tau: 1e-3,
        ..View::look_at(dvec3(0.5, 0.8, 0.9), DVec3::ZERO, 80.0, uvec2(301, 170))
    };
    for raster in [Raster::Auto, Raster::Compute32] {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&view);
        let expected = (stage.depth(), stage.picture());
        stage.target.shrink_queues(&mut stage.runtime, 1000, 1000, 5);
        let overflowed = [(); 4].map(|()| {
            stage.frame(&view);
            assert!((stage.depth(), stage.picture()) == expected);
            stage.target.stats().overflowed
        });
        assert!(overflowed[1] > 0 && overflowed[3] == 0, "{overflowed:?}");
    }
}

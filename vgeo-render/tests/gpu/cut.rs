//! The GPU selects what the CPU twin selects, and what it selects is closed and within τ of the source.

use fastrand::Rng;
use vgeo_build::{
    Mesh,
    accuracy::{Bvh, open_edges},
};
use vgeo_render::{format::Cluster, glam::*, *};

use crate::{reference::cast_depth, stage::*};

fn sorted(mut clusters: Vec<Cluster>) -> Vec<Cluster> {
    clusters.sort_by_cached_key(|cluster| cluster.vertices.iter().map(|vertex| vertex.position).collect::<Vec<_>>());
    clusters
}

fn random_view(rng: &mut Rng) -> View {
    let eye = random_vector(rng) * 2f64.powf(rng.f64() * 7.0 - 1.0);
    let mut view = View::look_at(eye, random_vector(rng), 30.0 + 70.0 * rng.f64(), uvec2(96, 64));
    if rng.u8(..4) == 0 {
        view.projection = Projection::Orthographic { height: eye.length(), near: -100.0, far: 100.0 };
    }
    View {
        tau: 2f32.powf(rng.f32() * 6.0 - 4.5),
        culling: Culling::None,
        jitter: vec2(rng.f32(), rng.f32()) - 0.5,
        ..view
    }
}

#[test]
fn every_frame_selects_the_cpu_twins_closed_cut_whatever_is_resident() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(1));
    let models = [&*ROCK, &*TORUS];
    let placed = models.map(|model| stage.place(model, &[random_matrix(rng, 1.0), random_matrix(rng, 3.0)]).0);
    stage.settle(&View { tau: 1e6, ..random_view(rng) });
    let (mut compared, mut partly_resident) = (0, 0);
    for _ in 0..24 {
        stage.scene().set_budgets(Budgets { ram_bytes: 1 << 20, vram_bytes: rng.u64(16..1200) << 10 }).unwrap();
        let view = random_view(rng);
        for _ in 0..rng.u8(1..5) {
            stage.frame(&view);
        }
        assert!(stage.cut().iter().all(|triangles| open_edges(triangles) == 0));

        let cuts = stage.target.read_cut(&stage.runtime).unwrap();
        assert_eq!(cuts.len(), 4);
        for cut in cuts {
            let container = &models[usize::from(cut.geometry == placed[1])].container;
            let is_resident = |page| stage.runtime.scene().residency().is_resident(cut.geometry, page);
            let twin = |factor: f32| {
                let is_too_coarse = View { tau: view.tau * factor, ..view }.is_too_coarse(cut.world_from_object);
                sorted(
                    container
                        .cut_resident(is_too_coarse, is_resident)
                        .unwrap()
                        .into_iter()
                        .map(|(_, cluster)| cluster)
                        .collect(),
                )
            };
            // The twin may differ only where a group is within rounding of τ.
            let expected = twin(0.9999);
            if expected == twin(1.0001) {
                compared += 1;
                partly_resident +=
                    usize::from(expected != sorted(container.cut(view.is_too_coarse(cut.world_from_object)).unwrap()));
                assert!(sorted(cut.clusters) == expected, "{view:?}");
            }
        }
    }
    assert!(compared > 80 && partly_resident > 10, "{compared} {partly_resident}");
}

#[test]
fn a_settled_picture_has_no_hole_and_is_within_tau_of_the_source() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(2));
    let matrices = [DAffine3::IDENTITY, DAffine3::from_translation(dvec3(2.0, 0.0, -6.0)) * random_matrix(rng, 0.0)];
    stage.place(&ROCK, &matrices);
    let source = Bvh::new(&matrices.map(|matrix| ROCK.stored_triangles(matrix)).concat());
    for tau in [1.0, 3.0] {
        let view = View { tau, ..View::look_at(dvec3(0.3, 0.4, 2.6), dvec3(0.6, 0.0, 0.0), 60.0, uvec2(200, 120)) };
        stage.settle(&view);
        assert!(stage.target.stats().triangles_drawn < 40_000 && stage.target.stats().clamped == 0);
        let (drawn, cast) = (stage.depth(), cast_depth(&source, &view, Side::Front));
        let mut distances = Vec::new();
        for (index, pixel) in pixels(view.size).enumerate() {
            if drawn[index] > 0.0 {
                let (origin, direction) = view.ray(pixel.as_dvec2() + 0.5);
                let depth = f64::from(drawn[index]);
                distances.push(source.distance(origin + direction * depth) * view.pixels_per_unit() / depth);
            } else {
                // Only the outline may shrink, by as much as any point may move.
                let reach = 4 * tau as i32;
                let is_outside = |step: IVec2| {
                    let near = (pixel.as_ivec2() + step * reach).clamp(IVec2::ZERO, view.size.as_ivec2() - 1);
                    cast[(near.y * view.size.x as i32 + near.x) as usize] == 0.0
                };
                assert!(
                    [IVec2::ZERO, IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y].into_iter().any(is_outside),
                    "a hole at {pixel}"
                );
            }
        }
        distances.sort_by(f64::total_cmp);
        assert!(distances.len() > 4000);
        assert!(
            distances[distances.len() * 99 / 100] <= tau.into()
                && distances[distances.len() - 1] <= 4.0 * f64::from(tau)
        );
    }
}

#[test]
fn the_picture_is_the_same_at_any_scale_and_far_from_the_origin() {
    let mut stage = Stage::new();
    let (_, instances) = stage.place(&ROCK, &[DAffine3::IDENTITY; 2]);
    stage.scene().set_transform(instances[1], DAffine3::from_scale(DVec3::ZERO)).unwrap();
    let mut draw = |scale: f64, origin: DVec3| {
        let matrix =
            DAffine3::from_scale_rotation_translation(DVec3::splat(scale), DQuat::from_rotation_z(0.4), origin);
        stage.scene().set_transform(instances[0], matrix).unwrap();
        stage.settle(&View::look_at(origin + scale * dvec3(0.4, 0.3, 2.2), origin, 60.0, uvec2(120, 90)));
        assert_eq!(stage.cut().len(), 1, "an instance of no size is skipped");
        stage.depth().into_iter().map(|depth| f64::from(depth) / scale).collect::<Vec<_>>()
    };
    let expected = draw(1.0, DVec3::ZERO);
    for (scale, origin) in
        [(1e-4, dvec3(1.3, 0.0, -7.7)), (1e4, DVec3::ZERO), (1.0, dvec3(100_000.37, 12.0, -5_412_345.678))]
    {
        let differing = draw(scale, origin).iter().zip(&expected).filter(|(a, b)| (*a - *b).abs() > 1e-3).count();
        assert!(differing <= 3, "{differing} pixels differ at scale {scale}, {origin}");
    }
}

#[test]
fn a_mesh_far_from_its_own_origin_does_not_shake() {
    const FAR: f64 = 131_072.0;
    let mut mesh = Mesh { triangles: vec![[0, 1, 2]], ..Mesh::default() };
    mesh.positions = [[-4.0, -4.0], [4.0, -4.0], [0.0, 4.0]].map(|[x, y]| [x, y, FAR as f32]).into();
    let mut stage = Stage::new();
    stage.place(&Model::new(mesh), &[DAffine3::from_translation(DVec3::NEG_Z * FAR)]);
    // An f32 of that size has steps of 1/64.
    for distance in [0.1, 0.103, 0.111] {
        stage.settle(&View::look_at(DVec3::Z * distance, DVec3::ZERO, 60.0, uvec2(8, 8)));
        let depth = f64::from(stage.depth()[36]);
        assert!((depth - distance).abs() < 1e-5, "{depth} at {distance}");
    }
}

#[test]
fn a_still_view_over_budget_coarsens_and_then_holds_one_cut_for_600_frames() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(3));
    stage.place(&ROCK, &[DAffine3::IDENTITY, random_matrix(rng, 2.0)]);
    stage.place(&TORUS, &[random_matrix(rng, 2.0)]);
    let budgets = stage.scene().set_budgets(Budgets { ram_bytes: 1 << 20, vram_bytes: 200 << 10 }).unwrap();
    let view = View { tau: 0.05, ..View::look_at(dvec3(0.0, 1.0, 4.0), DVec3::ZERO, 60.0, uvec2(64, 48)) };
    stage.settle(&view);
    let reading = |stage: &Stage| (stage.runtime.scene().residency().stats(), stage.target.stats(), stage.depth());
    let (first, first_cut) = (reading(&stage), stage.cut());
    assert!(first.0.refused > 0 && first.1.clamped > 0 && first.0.vram_bytes <= budgets.vram_bytes);
    assert!(first.0.vram_bytes > budgets.vram_bytes / 2);
    for _ in 0..600 {
        stage.frame(&view);
        assert_eq!(reading(&stage), first);
    }
    assert!(stage.cut() == first_cut);
}

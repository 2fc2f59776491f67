//! Culling saves work and never changes the picture.

use fastrand::Rng;
use vgeo_render::{glam::*, *};

use crate::{raster::shattered_box, stage::*};

/// Draws `view` with all culling, and again into a second target with none.
fn assert_same_depth(stage: &mut Stage, unculled: &mut Target, view: &View) -> [u32; 2] {
    let mut draw = |stage: &mut Stage, culling| {
        std::mem::swap(&mut stage.target, unculled);
        stage.frame(&View { culling, ..*view });
        (stage.depth(), stage.cut().iter().map(|triangles| triangles.len() as u32).sum())
    };
    let (none, all) = (draw(stage, Culling::None), draw(stage, Culling::All));
    assert_eq!(none.0.iter().zip(&all.0).filter(|(a, b)| a != b).count(), 0, "{view:?}");
    [all.1, none.1]
}

#[test]
fn depth_is_the_same_on_the_first_frame_after_teleports_and_resizes_and_while_instances_move() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(7));
    let far = |rng: &mut Rng| DAffine3::from_translation(dvec3(0.0, 0.0, -2000.0)) * random_matrix(rng, 700.0);
    let matrices: Vec<_> = (0..500).map(|index| if index < 10 { random_matrix(rng, 5.0) } else { far(rng) }).collect();
    let (_, rocks) = stage.place(&ROCK, &matrices);
    stage.place(
        &shattered_box(rng),
        &[DAffine3::from_scale(dvec3(4.0, 3.0, 0.2)), DAffine3::from_scale(dvec3(40.0, 0.1, 40.0))],
    );
    let start = View { tau: 3.0, ..View::look_at(dvec3(0.5, 1.0, 7.0), DVec3::Y, 60.0, uvec2(701, 397)) };
    // With every page resident, both cuts choose from the same.
    let (geometry, near) = stage.place(&ROCK, &[DAffine3::from_scale(DVec3::splat(1e6))]);
    stage.settle(&View { culling: Culling::None, size: uvec2(8, 8), tau: 0.05, ..start });
    assert!(
        (0..ROCK.container.head().page_count()).all(|page| stage
            .runtime
            .scene()
            .residency()
            .is_resident(geometry, page))
    );
    stage.scene().set_hidden(near[0], true).unwrap();

    for raster in [Raster::Auto, Raster::Compute32, Raster::Hardware] {
        stage.runtime.set_raster(raster).unwrap();
        stage.target = Target::new(&stage.runtime);
        let unculled = &mut Target::new(&stage.runtime);
        assert_same_depth(&mut stage, unculled, &start);
        let [culled, whole] = assert_same_depth(&mut stage, unculled, &start);
        assert!(culled < whole / 2, "{culled} of {whole}");
        for round in 0..6 {
            for &rock in &rocks[..5] {
                stage.scene().set_transform(rock, random_matrix(rng, 5.0)).unwrap();
            }
            let view = match round {
                0 | 1 => View { jitter: vec2(rng.f32(), rng.f32()) - 0.5, ..start },
                2 => View { projection: Projection::Orthographic { height: 12.0, near: -3.0, far: 11.0 }, ..start },
                5 if raster == Raster::Auto => View { size: uvec2(3441, 1440), tau: 12.0, ..start },
                _ => View { tau: 3.0, ..View::look_at(7.0 * random_vector(rng), random_vector(rng), 75.0, start.size) },
            };
            assert_same_depth(&mut stage, unculled, &view);
        }
    }
}

#[test]
fn what_a_wall_hides_is_not_streamed_until_it_shows() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(8));
    let view = View::look_at(dvec3(0.0, 0.0, 3.0), DVec3::ZERO, 60.0, uvec2(320, 200));
    let (_, wall) = stage.place(
        &shattered_box(rng),
        &[DAffine3::from_scale_rotation_translation(dvec3(9.0, 9.0, 0.1), DQuat::IDENTITY, 2.0 * DVec3::Z)],
    );
    stage.settle(&view);
    let (rock, _) = stage.place(&ROCK, &[DAffine3::IDENTITY]);
    let streamed = |stage: &mut Stage| {
        stage.settle(&view);
        (1..ROCK.container.head().page_count())
            .filter(|&page| stage.runtime.scene().residency().is_resident(rock, page))
            .count()
    };
    assert_eq!(streamed(&mut stage), 0);
    stage.scene().remove_instance(wall[0]).unwrap();
    assert!(streamed(&mut stage) > 5);
}

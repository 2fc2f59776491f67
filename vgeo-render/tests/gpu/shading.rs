//! The built-in effects do what they are for.

use vgeo_build::Mesh;
use vgeo_render::{glam::*, *};

use crate::{image::differing_pixels, stage::*};

const SIZE: UVec2 = uvec2(160, 120);

fn ground() -> Model {
    let positions = vec![[-50.0, -1.0, -50.0], [-50.0, -1.0, 50.0], [50.0, -1.0, 50.0], [50.0, -1.0, -50.0]];
    Model::new(Mesh { positions, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Mesh::default() })
}

#[test]
fn taa_holds_a_still_view_steady_and_leaves_no_trail() {
    let mut stage = Stage::new();
    let (_, rock) = stage.place(&ROCK, &[DAffine3::from_translation(-DVec3::X)]);
    stage.place(&Model::new(vgeo_build::samples::bush(3000, 1)), &[DAffine3::from_translation(dvec3(2.0, 0.0, -3.0))]);
    stage.look = Some(Look { taa: true, ambient_occlusion: true, ..Look::default() });
    let view = View::look_at(dvec3(0.0, 0.5, 5.0), DVec3::ZERO, 60.0, SIZE);
    stage.settle(&view);
    let mut jitters = Vec::new();
    for _ in 0..32 {
        let before = stage.picture();
        stage.frame(&view);
        assert!(differing_pixels(&before, &stage.picture(), 8) as f64 <= 0.0003 * before.len() as f64);
        jitters.push(stage.target.view().unwrap().jitter);
    }
    assert!(jitters[..16] == jitters[16..] && (1..16).all(|index| jitters[index] != jitters[0]));

    for step in 1..=6 {
        stage
            .scene()
            .set_transform(rock[0], DAffine3::from_translation(dvec3(-1.0, 0.3 * f64::from(step), 0.0)))
            .unwrap();
        stage.frame(&view);
    }
    let moving = stage.picture();
    stage.settle(&view);
    // Where the rock has just been, the sky is back already; only outlines are still rough.
    let lower_left =
        |picture: &[[u8; 4]]| picture.chunks(160).skip(52).flat_map(|row| &row[..80]).copied().collect::<Vec<_>>();
    assert_eq!(differing_pixels(&lower_left(&moving), &lower_left(&stage.picture()), 8), 0);

    stage.look = Some(Look::default());
    stage.frame(&view);
    assert_eq!(stage.target.view().unwrap().jitter, Vec2::ZERO);
}

#[test]
fn shadows_fall_where_a_ray_toward_the_sun_is_blocked() {
    let mut stage = Stage::new();
    let lift = DAffine3::from_translation(DVec3::Y);
    stage.place(&ground(), &[DAffine3::IDENTITY]);
    stage.place(&TORUS, &[lift]);
    let torus = vgeo_build::accuracy::Bvh::new(&TORUS.stored_triangles(lift));
    let (view, toward_sun) = (View::look_at(dvec3(0.0, 3.0, 6.0), -DVec3::Y, 50.0, SIZE), vec3(0.6, 1.0, -0.3));
    let [plain, shadowed] = [None, Some(12.0)].map(|shadow_distance| {
        stage.look = Some(Look { toward_sun, shadow_distance, ..Look::default() });
        stage.settle(&view);
        stage.picture()
    });
    let (mut blocked, mut wrong) = (0, 0);
    for ((index, pixel), depth) in pixels(SIZE).enumerate().zip(stage.depth()) {
        let (origin, direction) = view.ray(pixel.as_dvec2() + 0.5);
        let point = origin + direction * f64::from(depth);
        if (point.y + 1.0).abs() < 1e-2 {
            let is_blocked = torus.cast(point, toward_sun.as_dvec3()).is_some();
            blocked += usize::from(is_blocked);
            wrong += usize::from(is_blocked != (plain[index][0] > shadowed[index][0].saturating_add(30)));
        }
    }
    assert!(blocked > 600 && wrong < blocked / 5, "{wrong} of {blocked}");
}

#[test]
fn ambient_occlusion_darkens_a_crease_and_not_open_ground() {
    let mut stage = Stage::new();
    let wall = DAffine3::from_rotation_x(std::f64::consts::FRAC_PI_2);
    stage.place(&ground(), &[DAffine3::IDENTITY, wall]);
    let view = View::look_at(dvec3(0.0, 2.0, 2.0), dvec3(0.0, -1.0, -1.0), 50.0, SIZE);
    let [plain, occluded] = [false, true].map(|ambient_occlusion| {
        stage.look = Some(Look { ambient_occlusion, ..Look::default() });
        stage.settle(&view);
        stage.picture()
    });
    let darkening = |row: usize| i32::from(plain[row * 160 + 80][2]) - i32::from(occluded[row * 160 + 80][2]);
    assert!(darkening(60) > 8 && darkening(20) == 0 && darkening(100) == 0, "{:?}", [60, 20, 100].map(darkening));
}

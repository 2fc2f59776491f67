//! The host's device and frames: plain devices, frames in flight or dropped, lost devices, several views, bad views.

use vgeo_render::{glam::*, *};

use crate::{
    oracle::World,
    stage::{ROCK, Stage},
};

const PLACES: [DAffine3; 1] = [DAffine3::IDENTITY];

pub fn view_from(eye: DVec3) -> View {
    View { tau: 0.25, ..View::look_at(eye, DVec3::ZERO, 50.0, uvec2(96, 72)) }
}

fn rock() -> World<'static> {
    World::new([(&ROCK.mesh, PLACES[0])])
}

#[test]
fn a_lost_device_panics_nothing_and_a_plain_one_takes_over() {
    let (view, look) = (view_from(dvec3(1.0, 1.0, 3.0)), Look::default());
    let mut lost = Stage::new();
    lost.look = Some(look);
    let (geometry, instances) = lost.place(&ROCK, &PLACES);
    lost.settle(&view);
    let screen = lost.attachment(view.size, wgpu::TextureFormat::Rgba8Unorm);
    let in_flight = lost.record(&view);
    lost.queue.submit([in_flight.finish()]);
    lost.device.destroy();

    // The host hears of a loss late, and carries on until then, whatever its calls answer.
    for frame in 0..4 {
        lost.scene().set_transform(instances[0], DAffine3::from_rotation_y(frame.into())).unwrap();
        lost.scene().add_instance(geometry, DAffine3::IDENTITY, 1).unwrap();
        lost.target.pick(UVec2::ZERO);
        let mut encoder = lost.device.create_command_encoder(&Default::default());
        lost.runtime.begin_frame();
        let drawn = lost.runtime.draw(&mut encoder, &mut lost.target, &View { size: view.size - frame, ..view }, &look);
        let presented = lost.runtime.present(&mut encoder, &lost.target, &screen);
        assert_eq!([drawn, presented], [Err(CutError::DeviceLost.into()); 2]);
        lost.runtime.end_frame(&mut encoder);
        lost.submit(encoder);
        assert_eq!(lost.target.take_picked(), None);
    }
    assert!(lost.target.read_depth(&lost.runtime).is_err());

    let mut plain = Stage::on(&Default::default());
    assert_eq!((plain.device.features(), plain.device.limits()), Default::default());
    assert!(matches!(plain.runtime.set_raster(Raster::Compute64), Err(Error::Unsupported(_))));
    assert!(matches!(plain.runtime.set_profiling(Profiling::Passes), Err(Error::Unsupported(_))));
    plain.look = Some(look);
    plain.place(&ROCK, &PLACES);
    plain.settle(&view);
    rock().assert_depth(&view, &plain.depth());
    let mut encoder = plain.record(&view);
    assert_eq!(plain.runtime.rasterize(&mut encoder, &mut lost.target, &view), Err(CutError::OtherScene.into()));
    assert_eq!(plain.runtime.present(&mut encoder, &lost.target, &screen), Err(CutError::OtherScene.into()));
    assert_eq!(plain.scene().remove_instance(instances[0]), Err(CutError::Removed));
    assert_eq!(plain.scene().remove_geometry(geometry), Err(CutError::Removed));
}

#[test]
fn frames_may_be_in_flight_or_never_submitted() {
    let (mut stage, rock) = (Stage::new(), rock());
    let view = view_from(dvec3(0.0, 1.0, 3.0));
    let (_, instances) = stage.place(&ROCK, &[DAffine3::from_translation(DVec3::splat(50.0))]);

    // The edit, and at least every other upload, falls in a frame that is dropped.
    stage.settle(&view);
    stage.scene().set_transform(instances[0], PLACES[0]).unwrap();
    while !stage.runtime.scene().is_settled() {
        assert!(stage.runtime.frame() < 2000, "it does not settle");
        drop(stage.record(&view));
        stage.frame(&view);
    }
    rock.assert_depth(&view, &stage.depth());

    // Nothing waits here, and each frame keeps its picture.
    stage.look = Some(Look::default());
    let views: Vec<_> =
        (0..10).map(|step| view_from(DQuat::from_rotation_y(0.6 * f64::from(step)) * view.eye)).collect();
    let draw = |view: &View| {
        let screen = stage.attachment(view.size, wgpu::TextureFormat::Rgba8Unorm);
        let mut encoder = stage.record(view);
        stage.runtime.present(&mut encoder, &stage.target, &screen).unwrap();
        stage.queue.submit([encoder.finish()]);
        screen
    };
    let screens: Vec<_> = views.iter().map(draw).collect();
    for (view, screen) in views.iter().zip(screens) {
        let hurried = stage.runtime.read_texture(screen.texture()).unwrap();
        stage.frame(view);
        rock.assert_depth(view, &stage.depth());
        let differs = |(a, b): &(&[u8; 4], [u8; 4])| a[0].abs_diff(b[0]) > 40;
        let differing = hurried.iter().zip(stage.picture()).filter(differs).count();
        assert!(differing < hurried.len() / 50, "{differing} pixels differ");
    }
}

#[test]
fn views_of_one_frame_keep_their_own_tau_and_share_their_pages() {
    let mut stage = Stage::new();
    stage.place(&ROCK, &PLACES);
    let whole = |eye, tau| View { tau, culling: Culling::None, ..view_from(eye) };
    let projection = Projection::Orthographic { height: 3.0, near: 0.0, far: 10.0 };
    let views =
        [whole(3.0 * DVec3::Z, 0.25), whole(3.0 * DVec3::X, 4.0), View { projection, ..whole(DVec3::ONE, 1.0) }];
    let mut targets = views.map(|_| Target::new(&stage.runtime));
    while !stage.runtime.scene().is_settled() {
        assert!(stage.runtime.frame() < 2000, "it does not settle");
        let mut encoder = stage.device.create_command_encoder(&Default::default());
        stage.runtime.begin_frame();
        for (target, view) in targets.iter_mut().zip(&views) {
            stage.runtime.rasterize(&mut encoder, target, view).unwrap();
        }
        stage.runtime.end_frame(&mut encoder);
        stage.submit(encoder);
    }
    let counts = [0, 1, 2].map(|index| {
        let drawn = targets[index].read_cut(&stage.runtime).unwrap().remove(0).clusters.len();
        assert_eq!(drawn, ROCK.container.cut(views[index].is_too_coarse(PLACES[0])).unwrap().len());
        drawn
    });
    assert!(counts[0] > 3 * counts[1], "{counts:?}");
    rock().assert_depth(&views[0], &targets[0].read_depth(&stage.runtime).unwrap());
    assert!(stage.runtime.scene().residency().stats().vram_bytes <= ROCK.container.vram_bytes());
}

#[test]
fn bad_views_and_matrices_are_refused_and_harm_nothing() {
    let mut stage = Stage::new();
    let (geometry, instances) = stage.place(&ROCK, &PLACES);
    assert_eq!(stage.target.read_depth(&stage.runtime), Err(Error::NotDrawn));
    for bad in [f64::NAN, f64::INFINITY, -1e300] {
        for matrix in [DAffine3::from_translation(bad * DVec3::X), DAffine3::from_scale(dvec3(1.0, bad, 1.0))] {
            assert_eq!(stage.scene().add_instance(geometry, matrix, 0), Err(CutError::InvalidMatrix));
            assert_eq!(stage.scene().set_transform(instances[0], matrix), Err(CutError::InvalidMatrix));
        }
    }
    assert_eq!(stage.scene().instance_count(), 1);

    let good = view_from(3.0 * DVec3::Z);
    let perspective = |fov_y, near| View { projection: Projection::Perspective { fov_y, near }, ..good };
    let orthographic = |height, near, far| View { projection: Projection::Orthographic { height, near, far }, ..good };
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let mut bad = vec![View { jitter: Vec2::NAN, ..good }];
    bad.extend([uvec2(0, 9), uvec2(9, 8193), UVec2::MAX].map(|size| View { size, ..good }));
    bad.extend([0.0, -1.0, f32::NAN, f32::INFINITY].map(|tau| View { tau, ..good }));
    bad.extend([DVec3::NAN, DVec3::INFINITY, DVec3::splat(1e300)].map(|eye| View { eye, ..good }));
    bad.extend([DQuat::NAN, DQuat::from_array([0.0; 4])].map(|rotation| View { rotation, ..good }));
    bad.extend([0.0, -1.0, nan, infinity].into_iter().flat_map(|x| [perspective(x, 0.1), perspective(1.0, x)]));
    bad.extend([0.0, -1.0, nan].into_iter().flat_map(|x| [orthographic(x, 0.0, 1.0), orthographic(1.0, 0.0, x)]));
    let mut encoder = stage.device.create_command_encoder(&Default::default());
    stage.runtime.begin_frame();
    for view in bad {
        let refused = stage.runtime.draw(&mut encoder, &mut stage.target, &view, &Look::default());
        assert!(matches!(refused, Err(Error::Cut(CutError::InvalidView(_)))), "{view:?}");
    }
    stage.runtime.rasterize(&mut encoder, &mut stage.target, &good).unwrap();
    let twice = stage.runtime.rasterize(&mut encoder, &mut stage.target, &good);
    assert_eq!(twice, Err(CutError::NoNewFrame.into()));
    stage.runtime.end_frame(&mut encoder);
    stage.submit(encoder);
    stage.settle(&good);
    rock().assert_depth(&good, &stage.depth());
}

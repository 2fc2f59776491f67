//! The camera's moves.

use glam::{DVec2, DVec3, dvec3};
use vgeo_viewer::Pose;

const POSE: Pose = Pose { eye: dvec3(0.0, 0.0, 2.0), at: DVec3::ZERO, fov: 60.0 };

#[test]
fn turns_go_right_and_down_and_stop_at_the_poles() {
    let quarter = DVec2::X * std::f64::consts::FRAC_PI_2;
    assert!(POSE.looked(quarter).at.distance(dvec3(2.0, 0.0, 2.0)) < 1e-12);
    assert!(POSE.orbited(quarter).eye.distance(dvec3(-2.0, 0.0, 0.0)) < 1e-12);
    let down = POSE.looked(quarter).looked(DVec2::Y * 9.0);
    assert!(down.forward().y < -0.999);
    assert!(down.looked(DVec2::NEG_Y * 1.5).forward().x > 0.99, "the heading was lost");
}

#[test]
fn a_flight_across_scales_never_jumps_and_ends_where_it_should() {
    let far = Pose { eye: dvec3(5e6, 4e4, -9e4), at: dvec3(5e6, 0.0, 0.0), fov: 30.0 };
    for (from, to) in [(POSE, far), (far, POSE), (POSE, POSE.orbited(DVec2::X * std::f64::consts::PI)), (POSE, POSE)] {
        let poses: Vec<_> =
            (0..=100).map(|step| from.interpolated(to, f64::from(step) / 100.0).checked().unwrap()).collect();
        assert!(poses[0].eye == from.eye && poses[100] == to);
        for pair in poses.windows(2) {
            assert!(pair[0].forward().distance(pair[1].forward()) < 0.04);
            assert!((pair[0].distance() / pair[1].distance()).ln().abs() < 0.12);
        }
    }
}

//! Bad input is refused with the location of the error; good input moves no further than the precision.

use glam::Vec3;
use vgeo_build::accuracy::{Bvh, open_edges};
use vgeo_build::{BuildOptions, Mesh, build, default_precision, finest_precision, samples};

use crate::support::*;

fn refusal(damage: impl FnOnce(&mut Mesh, &mut BuildOptions)) -> String {
    let (mut mesh, mut options) = (samples::torus_with_uvs(8, 4), BuildOptions::default());
    damage(&mut mesh, &mut options);
    build(mesh, &options).unwrap_err().to_string()
}

#[test]
fn faults_are_named() {
    for (message, expected) in [
        (refusal(|mesh, _| mesh.triangles.clear()), "no triangles"),
        (refusal(|mesh, _| mesh.triangles[9][1] = 45), "triangle 9 uses vertex 45, but there are only 45"),
        (refusal(|mesh, _| mesh.positions[7][2] = f32::NAN), "position of vertex 7 holds NaN"),
        (refusal(|mesh, _| mesh.positions[7][0] = 1e30), "position of vertex 7 holds 1e30"),
        (refusal(|mesh, _| mesh.normals[3][0] = f32::INFINITY), "normal of vertex 3 holds inf"),
        (refusal(|mesh, _| mesh.uvs[44][1] = f32::NAN), "UV of vertex 44"),
        (refusal(|mesh, _| mesh.colors = vec![[0; 4]; 3]), "3 colours where it needs 45"),
        (refusal(|mesh, _| mesh.slots = vec![1]), "1 material slots where it needs 64"),
        (refusal(|mesh, _| mesh.positions.fill([1.0; 3])), "every triangle is degenerate"),
        (refusal(|_, options| options.precision = Some(100.0)), "every triangle is degenerate"),
        (refusal(|_, options| options.precision = Some(0.0)), "0 is not a usable precision"),
        (refusal(|_, options| options.precision = Some(1e-12)), "too fine"),
        (refusal(|_, options| options.weld = Some(f64::NAN)), "NaN is not a usable weld distance"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn unused_vertices_and_degenerate_triangles_change_nothing() {
    let clean = samples::rock(3000, 1);
    let mut dirty = clean.clone();
    dirty.positions.splice(0..0, [[f32::NAN; 3], [3e38; 3], [f32::NEG_INFINITY; 3]]);
    dirty.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex += 3);
    dirty.triangles.extend([[5, 5, 9], [7, 7, 7]]);
    assert_eq!(cut(&container(&clean), 0.0), cut(&container(&dirty), 0.0));
}

#[test]
fn uvs_that_are_nearly_nothing_are_stored_as_zero() {
    let mut mesh = samples::torus_with_uvs(8, 4);
    mesh.uvs.as_flattened_mut().iter_mut().for_each(|value| *value *= 1e-38);
    assert!(container(&mesh).cut_within(0.0).unwrap()[0].vertices.iter().all(|vertex| vertex.uv == [0; 2]));
}

#[test]
fn a_sign_stays_off_its_wall_however_they_are_turned() {
    let square = |size: f32, height: f32| moved(&height_field(1, |_, _| 0.0), |at| at * size + Vec3::Z * height);
    for turn in [glam::Quat::IDENTITY, glam::Quat::from_scaled_axis(Vec3::new(0.3, 1.1, 0.2))] {
        let site = |gap| moved(&joined([square(200.0, -5.0), square(10.0, 0.0), square(2.0, gap)]), |at| turn * at);
        let heights = cut(&container(&site(1e-3)), 0.0).into_iter().map(|triangle| {
            triangle.map(|corner| corner.dot((turn * Vec3::Z).as_dvec3())).map(|height| (height * 1e3).round() as i32)
        });
        let mut heights: Vec<_> = heights.collect();
        heights.sort();
        assert_eq!(heights, [-5000, -5000, 0, 0, 1, 1].map(|millimetres| [millimetres; 3]));
        assert!(default_precision(&site(0.0)) > 8e-3, "faces in one plane need no finer grid");
    }
}

#[test]
fn no_vertex_moves_further_than_the_precision() {
    let mut random = fastrand::Rng::with_seed(3);
    for (scale, offset) in [(1.0, 0.0), (1e-9, 0.0), (1e9, 0.0), (1.0, 300.0)] {
        let mesh = moved(&samples::rock(2000, 4), |at| (at + offset) * scale);
        let asked = f64::from(scale) * 1e-3 * (1.0 + random.f64());
        for precision in [None, Some(asked), Some(finest_precision(&mesh))] {
            let stored = cut(&container_with(&mesh, &BuildOptions { precision, ..Default::default() }), 0.0);
            let points: Vec<_> = stored.as_flattened().iter().map(|&corner| [corner; 3]).collect();
            let (points, limit) = (Bvh::new(&points), precision.unwrap_or(default_precision(&mesh)));
            assert_eq!(stored.len(), mesh.triangles.len());
            assert!(mesh.positions.iter().all(|&at| points.distance(Vec3::from(at).as_dvec3()) <= limit));
        }
    }
}

#[test]
fn the_default_precision_follows_edges_and_diagonal() {
    let close = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-3;
    assert!(close(default_precision(&cube()), 12f64.sqrt() / 32768.0));
    assert!(close(default_precision(&height_field(500, |_, _| 0.0)), 1.0 / 500.0 / 64.0));
}

#[test]
fn rounding_noise_is_welded_shut() {
    let (rock, mut random) = (samples::rock(8000, 1), fastrand::Rng::with_seed(5));
    let mut shaken = |by: f64| unwelded(&rock, |corner, _| corner + (random_point(&mut random) * by).as_vec3());
    let open = |mesh: &Mesh, weld| {
        let stored = cut(&container_with(mesh, &BuildOptions { weld, ..Default::default() }), 0.0);
        assert_eq!(stored.len(), rock.triangles.len());
        open_edges(&stored)
    };
    let (slightly, badly) = (shaken(4e-7), shaken(5e-4));
    assert!(open(&slightly, Some(0.0)) > 0 && open(&badly, None) > 0);
    assert_eq!((open(&slightly, None), open(&badly, Some(2e-3))), (0, 0));
}

#[test]
fn progress_comes_in_small_steps_that_add_up_to_the_mesh() {
    let steps = std::sync::Mutex::new(Vec::new());
    let tell = |triangles| steps.lock().unwrap().push(triangles);
    vgeo_build::build_with_progress(samples::torus(100, 100), &Default::default(), &tell).unwrap();
    let steps = steps.into_inner().unwrap();
    assert!(
        steps.iter().all(|&step| step < 3000) && (19_000..22_000).contains(&steps.iter().sum::<u64>()),
        "{steps:?}"
    );
}

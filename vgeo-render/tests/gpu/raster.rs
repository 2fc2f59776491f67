//! The three rasterisers agree with one another and with their oracles, and leave no gap.

use fastrand::Rng;
use vgeo_build::{
    Mesh,
    accuracy::{Bvh, mesh_triangles},
};
use vgeo_render::{glam::*, *};

use crate::{reference::*, stage::*};

pub const RASTERS: [Raster; 3] = [Raster::Auto, Raster::Compute32, Raster::Hardware];

/// A closed box whose faces are split at random points, again and again, into triangles of every size and slimness.
pub fn shattered_box(rng: &mut Rng) -> Model {
    let corner = |index: u32| [0, 1, 2].map(|axis| (index >> axis & 1) as f32 * 2.0 - 1.0);
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    let triangles = faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]).collect();
    let mut mesh = Mesh { positions: (0..8).map(corner).collect(), triangles, ..Mesh::default() };
    for _ in 0..150 {
        let [a, b, c] = mesh.triangles.swap_remove(rng.usize(..mesh.triangles.len()));
        let weights = vec3(rng.f32(), rng.f32(), rng.f32()) + 0.4;
        let corners = Mat3::from_cols_array_2d(&[a, b, c].map(|index| mesh.positions[index as usize]));
        let center = mesh.positions.len() as u32;
        mesh.positions.push((corners * weights / weights.element_sum()).into());
        mesh.triangles.extend([[a, b, center], [b, c, center], [c, a, center]]);
    }
    Model::new(mesh)
}

#[test]
fn all_match_the_cpu_twin_and_a_ray_cast_from_every_side() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(4));
    stage.place(&TORUS, &[(); 4].map(|()| random_matrix(rng, 2.0)));
    stage.place(&shattered_box(rng), &[(); 3].map(|()| random_matrix(rng, 3.0)));
    assert!((1..7).contains(&stage.runtime.scene().mirrored_count()));
    let perspective =
        View { culling: Culling::None, ..View::look_at(dvec3(1.0, 2.0, 9.0), DVec3::ZERO, 55.0, uvec2(233, 157)) };
    let orthographic =
        View { projection: Projection::Orthographic { height: 8.0, near: 0.0, far: 20.0 }, ..perspective };
    for view in [perspective, orthographic] {
        stage.settle(&view);
        let triangles = stage.cut().concat();
        let (twin, surface) = (rasterize_depth(&triangles, &view), Bvh::new(&triangles));
        assert!(twin.iter().filter(|&&depth| depth > 0.0).count() > 5000);
        for side in [Side::Front, Side::Back, Side::Double] {
            let cast = cast_depth(&surface, &view, side);
            for raster in RASTERS {
                stage.runtime.set_raster(raster).unwrap();
                stage.frame(&View { side, ..view });
                let depth = stage.depth();
                // Snapping moves an outline across a few pixel centres.
                assert!(differing(&depth, &cast, 1e-3) < 25, "{raster:?} {side:?}: {}", differing(&depth, &cast, 1e-3));
                assert!(
                    side == Side::Back || raster == Raster::Hardware || differing(&depth, &twin, 1e-4) < 6,
                    "{raster:?}: {}",
                    differing(&depth, &twin, 1e-4)
                );
            }
        }
    }
}

#[test]
fn all_name_the_same_triangles() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(5));
    stage.place(&ROCK, &[(); 4].map(|()| random_matrix(rng, 2.0)));
    stage.place(
        &shattered_box(rng),
        &[DAffine3::from_translation(dvec3(0.0, -30.0, 0.0)) * DAffine3::from_scale(DVec3::splat(28.0))],
    );
    stage.look = Some(Look { colors: Colors::Triangle, ..Look::default() });
    let view = View::look_at(dvec3(1.0, 0.5, 5.0), DVec3::ZERO, 70.0, uvec2(211, 130));
    let [first, second, third] = RASTERS.map(|raster| {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&view);
        stage.picture()
    });
    let differing = |other: &[[u8; 4]]| first.iter().zip(other).filter(|(a, b)| a != b).count();
    assert!(differing(&second) <= 2 && differing(&third) < 150, "{} {}", differing(&second), differing(&third));
}

#[test]
fn from_inside_a_closed_mesh_every_pixel_is_drawn_once_on_webgpus_defaults_too() {
    for (mut stage, raster) in [(Stage::new(), Raster::Auto), (Stage::on(&Default::default()), Raster::Compute32)] {
        assert!(raster == Raster::Auto || stage.runtime.raster() == raster);
        let rng = &mut Rng::with_seed(6);
        let model = shattered_box(rng);
        let surface = Bvh::new(&mesh_triangles(&model.mesh));
        stage.place(&model, &[DAffine3::IDENTITY]);
        stage.settle(&View {
            culling: Culling::None,
            tau: 1e-4,
            ..View::look_at(DVec3::ZERO, DVec3::X, 60.0, UVec2::ONE)
        });
        for round in 0..32 {
            // Some eyes all but touch a wall, so that its triangles cross the near plane and the guard band.
            let mut eye = 0.9 * random_vector(rng);
            eye[round % 3] = 1.0 - 0.5f64.powi(round as i32 % 8 + 1);
            let view = View::look_at(
                eye,
                eye + random_vector(rng),
                20.0 + 120.0 * rng.f64(),
                uvec2(rng.u32(70..200), rng.u32(50..140)),
            );
            let view = View { side: Side::Double, tau: 1e-4, jitter: vec2(rng.f32(), rng.f32()) - 0.5, ..view };
            stage.frame(&view);
            let depth = stage.depth();
            assert!(depth.iter().all(|&depth| depth > 0.0), "a gap in round {round}");
            assert!(
                differing(&depth, &cast_depth(&surface, &view, Side::Double), 2e-3) <= depth.len() / 1000,
                "round {round}"
            );

            if raster == Raster::Compute32 {
                stage.look = Some(Look { colors: Colors::Overdraw, ..Look::default() });
                stage.frame(&view);
                let (picture, once) = (stage.picture(), [0, 0, 179, 255]);
                // Snapping can fold a sliver over its neighbour.
                assert!(
                    picture.iter().filter(|pixel| pixel[2].abs_diff(once[2]) > 1 || pixel[..2] != once[..2]).count()
                        <= 2,
                    "round {round}"
                );
                stage.look = None;
            }
        }
    }
}

/// A square on the ground, centred on the origin.
fn ground(side: f32) -> Model {
    let positions = [[-0.5, -0.5], [-0.5, 0.5], [0.5, 0.5], [0.5, -0.5]].map(|[x, z]| [x * side, 0.0, z * side]).into();
    Model::new(Mesh { positions, triangles: vec![[0, 1, 2], [0, 2, 3]], ..Mesh::default() })
}

#[test]
fn a_quad_of_100_km_has_no_hole_from_5_cm() {
    let (mut stage, rng) = (Stage::new(), &mut Rng::with_seed(7));
    stage.place(&ground(1e5), &[DAffine3::IDENTITY]);
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        for round in 0..24 {
            let eye = (random_vector(rng) * 10f64.powi(round % 4)).with_y(0.05);
            let at = (eye + random_vector(rng) * 0.01 * 10f64.powi(round % 3)).with_y(0.0);
            let view = View::look_at(eye, at, 60.0, uvec2(127, 72));
            stage.settle(&view);
            let is_hole = |&(index, depth): &(u32, f32)| {
                depth == 0.0 && view.ray(uvec2(index % 127, index / 127).as_dvec2() + 0.5).1.y < -0.02
            };
            assert_eq!((0..).zip(stage.depth()).filter(is_hole).count(), 0, "{raster:?}, round {round}");
        }
    }
}

/// A square that faces +Z, with slot 0 on its −X half and slot 1 on the other.
pub fn two_slot_panel() -> Model {
    let positions = (0..6).map(|index| [(index % 3) as f32 - 1.0, (index / 3) as f32 * 2.0 - 1.0, 0.0]).collect();
    let triangles = vec![[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4]];
    Model::new(Mesh { positions, triangles, slots: vec![0, 0, 1, 1], ..Mesh::default() })
}

/// Whether anything is drawn in the picture's left and right half, from an eye on the Z axis.
pub fn shown_halves(stage: &mut Stage, z: f64) -> [bool; 2] {
    stage.settle(&View { tau: 1e-3, ..View::look_at(DVec3::Z * z, DVec3::ZERO, 60.0, uvec2(64, 64)) });
    let depth = stage.depth();
    [16, 48].map(|x| depth[32 * 64 + x] > 0.0)
}

#[test]
fn a_material_slot_decides_whether_its_backs_are_drawn() {
    let model = two_slot_panel();
    let mut stage = Stage::new();
    let materials = [false, true].map(|double_sided| SlotMaterial { double_sided, ..Default::default() });
    let geometry = stage.scene().add_geometry(model.source(), &materials).unwrap();
    stage.scene().add_instance(geometry, DAffine3::IDENTITY, 0).unwrap();
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        for (z, expected) in [(1.0, [true, true]), (-1.0, [true, false])] {
            assert_eq!(shown_halves(&mut stage, z), expected, "{raster:?} from {z}");
        }
    }
}

#[test]
fn a_slot_past_the_given_materials_is_one_sided() {
    let mut stage = Stage::new();
    let only_first = [SlotMaterial { double_sided: true, ..Default::default() }];
    let geometry = stage.scene().add_geometry(two_slot_panel().source(), &only_first).unwrap();
    stage.scene().add_instance(geometry, DAffine3::IDENTITY, 0).unwrap();
    assert_eq!(shown_halves(&mut stage, -1.0), [false, true]);
}

//! A glTF stands as other viewers show it: skinned, morphed, offset and flat-shaded.

use std::f64::consts::FRAC_1_SQRT_2;

use glam::{DMat4, DQuat, DVec3, Vec3};
use serde_json::{Value, json};
use vgeo_build::{import::import, plan::Repair, samples};

use super::{support::*, writers::*};

/// A tetrahedron whose vertices have these joints and weights, on node 0. The test adds the skin.
fn weighted(joints: [[u8; 4]; 4], weights: [[f32; 4]; 4]) -> Gltf {
    let mut gltf = Gltf::of(&tetrahedron());
    gltf.add_attribute("JOINTS_0", "VEC4", U8, &joints);
    gltf.add_attribute("WEIGHTS_0", "VEC4", F32, &weights);
    gltf.json["nodes"][0]["skin"] = 0.into();
    gltf
}

fn on_one_joint(joint: Value) -> Gltf {
    let mut gltf = weighted([[0; 4]; 4], [[1.0, 0.0, 0.0, 0.0]; 4]);
    let joint = gltf.root(joint);
    gltf.push("skins", json!({"joints": [joint]}));
    gltf
}

#[track_caller]
fn assert_bounds(gltf: &Gltf, min: [f64; 3], max: [f64; 3]) {
    let (surface, notes) = converted("a.glb", gltf.glb());
    let found = bounds(&surface);
    assert!(found[0].abs_diff_eq(min.into(), 1e-3) && found[1].abs_diff_eq(max.into(), 1e-3), "{found:?}");
    assert_eq!(notes, [""; 0]);
}

#[test]
fn joints_place_a_skinned_mesh_and_its_own_node_does_not() {
    let mut gltf = weighted([[0; 4]; 4], [[1.0, 0.0, 0.0, 0.0]; 4]);
    let rotation = [FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2];
    let hip = gltf.push("nodes", json!({}));
    let armature = json!({"children": [0, hip], "scale": [0.01, 0.01, 0.01], "rotation": rotation});
    gltf.json["scenes"][0]["nodes"] = json!([gltf.push("nodes", armature)]);
    let world_from_hip = DMat4::from_scale(DVec3::splat(0.01)) * DMat4::from_quat(DQuat::from_array(rotation));
    let matrices = gltf.accessor("MAT4", F32, &[world_from_hip.inverse().as_mat4()]);
    gltf.push("skins", json!({"joints": [hip], "inverseBindMatrices": matrices}));
    assert_bounds(&gltf, [0.0; 3], [1.0; 3]);
}

#[test]
fn a_vertex_follows_the_weighted_mean_of_all_its_joints() {
    let weights = [[0.0; 4], [1.0, 1.0, 0.0, 0.0], [0.25, 0.0, 0.0, 0.0], [0.5, 0.5, 0.0, 0.0]];
    let mut gltf = weighted([[1; 4], [0, 1, 0, 0], [0; 4], [1, 9, 0, 0]], weights);
    gltf.add_attribute("JOINTS_1", "VEC4", U8, &[[1u8; 4]; 4]);
    gltf.add_attribute("WEIGHTS_1", "VEC4", F32, &[[0f32; 4], [0.0; 4], [0.0, 0.0, 0.0, 0.75], [0.0; 4]]);
    // The joints are in no scene.
    let joints = [0, 8].map(|z| gltf.push("nodes", json!({"translation": [0, 0, z]})));
    gltf.push("skins", json!({"joints": joints}));
    let loaded = load("a.glb", gltf.glb());
    let mut posed = tetrahedron();
    posed.positions.iter_mut().zip([0.0, 4.0, 6.0, 8.0]).for_each(|(position, by)| position[2] += by);
    assert_eq!((soup(&loaded), loaded.repairs.count(Repair::Joint)), (soup_of(&posed), 1));
}

#[test]
fn a_mirrored_joint_keeps_normals_and_front_faces_outward() {
    let mut gltf = on_one_joint(json!({"scale": [-2, 1, 1]}));
    gltf.add_attribute("NORMAL", "VEC3", F32, &[[1f32, 1.0, 0.0]; 4]);
    let loaded = load("a.glb", gltf.glb());
    assert_eq!(soup(&loaded).iter().map(|[a, b, c]| a.dot(b.cross(*c))).sum::<f64>(), 2.0);
    assert!(Vec3::from(loaded.mesh.normals[0]).abs_diff_eq(Vec3::new(-1.0, 2.0, 0.0).normalize(), 1e-6));
}

#[test]
fn one_mesh_may_stand_on_several_skins_and_on_none() {
    let mut gltf = on_one_joint(json!({"translation": [10, 0, 0]}));
    let joint = gltf.root(json!({"translation": [0, 20, 0]}));
    let skin = gltf.push("skins", json!({"joints": [joint]}));
    gltf.root(json!({"mesh": 0, "skin": skin, "translation": [99, 99, 99]}));
    gltf.root(json!({"mesh": 0, "translation": [0, 0, 30]}));
    assert_bounds(&gltf, [0.0; 3], [11.0, 21.0, 31.0]);
}

#[test]
fn a_mesh_with_a_damaged_skin_or_no_joints_stands_at_its_own_node() {
    let mut gltf = on_one_joint(json!({"translation": [10, 0, 0]}));
    gltf.json["nodes"][0]["translation"] = json!([0, 5, 0]);
    for skin in [json!({"joints": [7]}), json!({"joints": [1], "inverseBindMatrices": 0}), json!("hip")] {
        let mut damaged = gltf.clone();
        damaged.json["skins"][0] = skin;
        let (surface, notes) = converted("a.glb", damaged.glb());
        assert_eq!(bounds(&surface)[0], 5.0 * DVec3::Y);
        assert_one_note(&notes, "damaged skins ignored: 1");
    }
    gltf.json["meshes"][0]["primitives"][0]["attributes"] = json!({"POSITION": 0});
    assert_bounds(&gltf, [0.0, 5.0, 0.0], [1.0, 6.0, 1.0]);
}

#[test]
fn default_morph_weights_apply_before_the_skin_and_a_node_overrides_them() {
    let with_targets = |mut gltf: Gltf| {
        let lift = gltf.accessor("VEC3", F32, &[[0f32, 10.0, 0.0]; 4]);
        gltf.json["meshes"][0]["primitives"][0]["targets"] = json!([{"POSITION": 0}, {"POSITION": lift}]);
        gltf.json["meshes"][0]["weights"] = json!([1, 0]);
        gltf
    };
    let mut gltf = with_targets(Gltf::of(&tetrahedron()));
    assert_bounds(&gltf, [0.0; 3], [2.0; 3]);
    gltf.root(json!({"mesh": 0, "weights": [0, 0.5]}));
    gltf.root(json!({"mesh": 0, "weights": [1, 0]}));
    assert_bounds(&gltf, [0.0; 3], [2.0, 6.0, 2.0]);
    let plan = import(&[Scratch::new().write("a.glb", gltf.glb())], false);
    assert_eq!(plan.models.iter().map(|model| model.placements.len()).collect::<Vec<_>>(), [1, 2]);

    let mut skinned = with_targets(on_one_joint(json!({"scale": [3, 3, 3]})));
    skinned.json["meshes"][0]["weights"] = json!([1, 1]);
    assert_bounds(&skinned, [0.0, 30.0, 0.0], [6.0, 36.0, 6.0]);
}

#[test]
fn cesium_rtc_moves_the_scene_whether_or_not_it_is_required() {
    for (mut gltf, is_required) in [(Gltf::of(&tetrahedron()), true), (on_one_joint(json!({})), false)] {
        gltf.json["extensions"] = json!({"CESIUM_RTC": {"center": [500_000.1, 4_000_000.1, 0]}});
        gltf.json["extensionsRequired"] = json!(is_required.then_some(["CESIUM_RTC"]));
        assert_bounds(&gltf, [500_000.1, 4_000_000.1, 0.0], [500_001.1, 4_000_001.1, 1.0]);
    }
}

#[test]
fn only_a_low_polygon_mesh_without_normals_is_flat_shaded() {
    let low = samples::torus(64, 32);
    let loaded = load("a.glb", Gltf::of(&low).glb());
    assert_eq!((soup(&loaded), low.triangles.len()), (soup_of(&low), 4096));
    for ([a, b, c], normals) in soup(&loaded).into_iter().zip(at_corners(&loaded, &loaded.mesh.normals).chunks(3)) {
        let face = (b - a).cross(c - a).normalize().as_vec3();
        assert!(normals.iter().all(|&normal| face.abs_diff_eq(normal.into(), 1e-6)));
    }

    // A small primitive of a dense mesh is smooth like the rest.
    let (mut dense, scratch) = (Gltf::new(), Scratch::new());
    let primitives = [&low, &tetrahedron()].map(|mesh| dense.primitive(mesh));
    dense.place(&primitives);
    let parts = load_all(&scratch.write("a.glb", dense.glb())).unwrap();
    assert!(!parts.is_empty() && parts.iter().all(|part| part.mesh.normals.is_empty()));

    let mut given = Gltf::of(&tetrahedron());
    given.add_attribute("NORMAL", "VEC3", F32, &[[0f32, 1.0, 0.0]; 4]);
    assert_eq!(load("a.glb", given.glb()).mesh.normals, [[0.0, 1.0, 0.0]; 4]);
}

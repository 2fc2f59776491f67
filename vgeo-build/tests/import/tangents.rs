//! Which meshes get tangents, and that they are the ones that normal maps were baked against.

use std::path::Path;

use glam::{DVec3, Vec3, Vec4};
use serde_json::{Value, json};
use vgeo_build::{Mesh, convert::ConvertOptions, import::import};

use super::{support::*, writers::*};

/// A triangle that faces +Z and shows an image upright, under `material`.
fn upright(material: Value, tangent: Option<[f32; 4]>, has_normals: bool) -> Gltf {
    let positions = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    let mut gltf = Gltf::of(&Mesh { positions, triangles: vec![[0, 1, 2]], ..Mesh::default() });
    let attributes = [
        ("TEXCOORD_0", Some(gltf.accessor("VEC2", F32, &[[0f32, 1.0], [1.0, 1.0], [0.0, 0.0]]))),
        // The second set is turned by a quarter, so that u grows along +Y.
        ("TEXCOORD_1", Some(gltf.accessor("VEC2", F32, &[[0f32, 0.0], [0.0, 1.0], [1.0, 0.0]]))),
        ("NORMAL", has_normals.then(|| gltf.accessor("VEC3", F32, &[[0f32, 0.0, 1.0]; 3]))),
        ("TANGENT", tangent.map(|tangent| gltf.accessor("VEC4", F32, &[tangent; 3]))),
    ];
    gltf.push("images", json!({"uri": "n.png"}));
    gltf.push("textures", json!({"source": 0}));
    let material = gltf.push("materials", material);
    let primitive = &mut gltf.json["meshes"][0]["primitives"][0];
    primitive["material"] = material.into();
    for (name, accessor) in attributes.into_iter().filter_map(|(name, accessor)| Some((name, accessor?))) {
        primitive["attributes"][name] = accessor.into();
    }
    gltf
}

fn normal_mapped() -> Value {
    json!({"normalTexture": {"index": 0}})
}

#[track_caller]
fn assert_tangents(tangents: &[[f32; 4]], expected: [f32; 4]) {
    assert_eq!(tangents.len(), 3);
    assert!(tangents.iter().all(|&tangent| Vec4::from(tangent).abs_diff_eq(expected.into(), 1e-5)), "{tangents:?}");
}

#[test]
fn a_normal_map_keeps_given_tangents_or_has_them_computed() {
    let tangents = |gltf: Gltf| load("a.glb", gltf.glb()).mesh.tangents;
    let given = [0.6, 0.8, 0.0, -1.0];
    assert_tangents(&tangents(upright(normal_mapped(), Some(given), true)), given);
    assert_tangents(&tangents(upright(normal_mapped(), None, true)), [1.0, 0.0, 0.0, 1.0]);
    assert_tangents(&tangents(upright(normal_mapped(), Some(given), false)), [1.0, 0.0, 0.0, 1.0]);
    assert_tangents(&tangents(upright(normal_mapped(), Some([f32::NAN; 4]), true)), [0.0; 4]);
    assert!(tangents(upright(json!({"emissiveTexture": {"index": 0}}), Some(given), true)).is_empty());
}

#[test]
fn computed_tangents_follow_the_uvs_as_the_normal_map_reads_them() {
    let tangents = |material: Value| load("a.glb", upright(material, None, true).glb()).mesh.tangents;
    let over_a_base_color =
        |map: Value| json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}, "normalTexture": map});
    let flipped = json!({"index": 0, "extensions": {"KHR_texture_transform": {"scale": [1, -1]}}});
    assert_tangents(&tangents(over_a_base_color(json!({"index": 0, "texCoord": 1}))), [0.0, 1.0, 0.0, 1.0]);
    assert_tangents(&tangents(over_a_base_color(flipped.clone())), [1.0, 0.0, 0.0, -1.0]);
    assert_tangents(&tangents(json!({"normalTexture": flipped})), [1.0, 0.0, 0.0, -1.0]);
    let clearcoat = json!({"extensions": {"KHR_materials_clearcoat": {"clearcoatNormalTexture": {"index": 0}}}});
    assert_tangents(&tangents(clearcoat), [1.0, 0.0, 0.0, 1.0]);
}

#[test]
fn second_uvs_and_tangents_are_stored_only_for_textures_that_use_them() {
    let two_sets = json!({"normalTexture": {"index": 0}, "occlusionTexture": {"index": 0, "texCoord": 1}});
    let loaded = load("a.glb", upright(two_sets.clone(), None, true).glb());
    assert_eq!(loaded.mesh.second_uvs, [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0]]);
    for (material, textures, expected) in [
        (two_sets.clone(), true, (true, true)),
        (two_sets, false, (false, false)),
        (normal_mapped(), true, (false, true)),
    ] {
        let scratch = Scratch::new();
        let plan = import(&[scratch.write("a.glb", upright(material, None, true).glb())], false);
        convert_into(plan, &scratch.path("out"), &ConvertOptions { textures, ..Default::default() });
        let layout = containers(&scratch.path("out"))[0].head().layout;
        assert_eq!((layout.second_uv_exponent.is_some(), layout.tangents), expected);
    }
}

#[test]
fn merging_bakes_mirrored_and_stretched_placements_into_tangents() {
    let mut gltf = upright(normal_mapped(), Some([0.6, 0.8, 0.0, 1.0]), true);
    gltf.root(json!({"mesh": 0, "scale": [-4, 3, 1]}));
    let scratch = Scratch::new();
    let files = [scratch.write("a.glb", gltf.glb()), scratch.write("b.glb", upright(json!({}), None, true).glb())];
    let tangents = import(&files, true).models[0].parts[0].load().unwrap().mesh.tangents;
    assert_tangents(&tangents[..3], [0.6, 0.8, 0.0, 1.0]);
    assert_tangents(&tangents[3..6], [-(0.5f32.sqrt()), 0.5f32.sqrt(), 0.0, -1.0]);
    assert_tangents(&tangents[6..], [0.0; 4]);
}

#[test]
fn an_obj_far_from_the_origin_gets_tangents_only_with_a_normal_map() {
    let scratch = Scratch::new();
    let obj = "mtllib a.mtl\nusemtl m\nv 1e9 0 0\nv 1000000001 0 0\nv 1e9 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n";
    let with_map = |keyword: &str| {
        scratch.write("a.mtl", format!("newmtl m\n{keyword} n.png\n"));
        load_all(&scratch.write("a.obj", obj)).unwrap().remove(0)
    };
    let loaded = with_map("norm");
    assert_tangents(&loaded.mesh.tangents, [1.0, 0.0, 0.0, 1.0]);
    assert_eq!(loaded.position(1), DVec3::X * 1_000_000_001.0);
    assert!(with_map("map_Kd").mesh.tangents.is_empty());
}

#[test]
fn computed_tangents_match_those_that_a_baker_supplied() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS") else { return };
    let path = Path::new(&corpus).join("textured/NormalTangentMirrorTest/NormalTangentMirrorTest.gltf");
    let supplied = load_all(&path).unwrap().remove(0);
    let mut computed = supplied.clone();
    computed.mesh.compute_tangents(0).unwrap();
    let [supplied, computed] = [supplied, computed].map(|loaded| at_corners(&loaded, &loaded.mesh.tangents));
    assert!([-1.0, 1.0].iter().all(|&w| supplied.iter().any(|tangent| tangent[3] == w)));
    let mut worst = 0f32;
    for (supplied, computed) in supplied.iter().zip(&computed) {
        assert_eq!(supplied[3], computed[3]);
        worst = worst.max(Vec3::from_slice(supplied).angle_between(Vec3::from_slice(computed)).to_degrees());
    }
    assert!(worst < 0.5, "{worst}°");
}

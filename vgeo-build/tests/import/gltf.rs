//! glTF and GLB.

use std::{
    f64::consts::FRAC_1_SQRT_2,
    fs::File,
    io::{Seek, SeekFrom, Write},
    net::TcpListener,
};

use glam::{DVec3, Vec2};
use serde_json::{Value, json};
use vgeo_build::{Mesh, import::import, plan::ConversionPlan, samples};
use vgeo_format::AlphaMode;

use super::{support::*, writers::*};

const CORNERS: [[f32; 3]; 3] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
const TRIANGLE: [[DVec3; 3]; 1] = [[DVec3::ZERO, DVec3::X, DVec3::Y]];

fn triangle() -> Gltf {
    Gltf::of(&Mesh { positions: CORNERS.into(), triangles: vec![[0, 1, 2]], ..Mesh::default() })
}

/// The plan alone: its parts cannot be loaded, as the file is gone.
fn probe(gltf: &Gltf) -> ConversionPlan {
    import(&[Scratch::new().write("a.glb", gltf.glb())], false)
}

#[test]
fn strips_and_fans_keep_their_winding() {
    let square = [[0f32, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];
    for (mode, indices) in [(5, None), (5, Some([1u8, 3, 0, 2])), (6, Some([0, 1, 3, 2]))] {
        let mut gltf = Gltf::new();
        let positions = gltf.accessor("VEC3", F32, &square);
        let indices = indices.map(|indices| gltf.accessor("SCALAR", U8, &indices));
        gltf.place(&[json!({"attributes": {"POSITION": positions}, "indices": indices, "mode": mode})]);
        let triangles = soup(&load("a.glb", gltf.glb()));
        assert_eq!(triangles.iter().map(|&[a, b, c]| (b - a).cross(c - a)).collect::<Vec<_>>(), [DVec3::Z; 2]);
        assert_eq!(open_edges(&triangles), 4);
    }
}

#[test]
fn quantised_interleaved_attributes_are_restored() {
    let mut gltf = Gltf::new();
    // Position, normal, second UV set, and linear colour.
    let vertex = |x: i16, y: i16| [x, y, 0, 0, 0, -32768, 32767, 0, 100, 200, -1, 14146, 0, -1];
    let view = gltf.view(&[vertex(0, 0), vertex(1, 0), vertex(0, 1)]);
    gltf.json["bufferViews"][view]["byteStride"] = 28.into();
    for (offset, kind, component, normalized) in
        [(0, "VEC3", U16, false), (8, "VEC3", I16, true), (16, "VEC2", U16, false), (20, "VEC3", U16, true)]
    {
        let accessor = json!({"bufferView": view, "byteOffset": offset, "type": kind, "componentType": component, "normalized": normalized, "count": 3.0});
        gltf.push("accessors", accessor);
    }
    let transform = json!({"KHR_texture_transform": {"offset": [1, 0], "scale": [0.5, 0.25]}});
    gltf.push(
        "materials",
        json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 1, "extensions": transform}}}),
    );
    gltf.place(&[json!({"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_1": 2, "COLOR_0": 3}, "material": 0})]);
    gltf.json["extensionsRequired"] = json!(["KHR_mesh_quantization", "KHR_texture_transform", "KHR_texture_basisu"]);

    let loaded = load("a.glb", gltf.glb());
    assert_eq!(soup(&loaded), TRIANGLE);
    let mesh = loaded.mesh;
    assert_eq!((mesh.normals[1], mesh.uvs[1], mesh.colors[1]), ([0.0, -1.0, 1.0], [51.0, 50.0], [255, 128, 0, 255]));
}

#[test]
fn sparse_accessors_replace_elements_even_without_a_view() {
    for (has_view, count) in [(true, 3), (false, 3), (false, 1_000_000_000)] {
        let mut gltf = triangle();
        let (indices, values) = (gltf.view(&[1u16, 2]), gltf.view(&[[5f32, 0.0, 0.0], [0.0, 6.0, 0.0]]));
        let positions = &mut gltf.json["accessors"][0];
        positions["sparse"] = json!({"count": 2, "indices": {"bufferView": indices, "componentType": U16}, "values": {"bufferView": values}});
        (positions["bufferView"], positions["count"]) = (has_view.then_some(0).into(), count.into());
        assert_eq!(soup(&load("a.glb", gltf.glb())), [[DVec3::ZERO, 5.0 * DVec3::X, 6.0 * DVec3::Y]]);
    }
}

#[test]
fn primitives_take_their_own_vertices_from_a_shared_compressed_view() {
    let (mesh, mut gltf, scratch) = (samples::torus(20, 10), Gltf::new(), Scratch::new());
    let positions = gltf.accessor("VEC3", F32, &mesh.positions);
    gltf.compress::<3>(0, "EXT_meshopt_compression", "ATTRIBUTES");
    for triangles in mesh.triangles.chunks(20) {
        let indices = gltf.accessor("SCALAR", U32, triangles.as_flattened());
        gltf.place(&[json!({"attributes": {"POSITION": positions}, "indices": indices})]);
    }
    let path = scratch.write("a.glb", gltf.glb());
    assert_eq!(import(&[&path], false).shared_bytes, 12 * mesh.positions.len() as u64);
    let parts = load_all(&path).unwrap();
    assert!(parts.iter().all(|part| part.vertex_count() <= 60));
    assert_eq!(parts.iter().flat_map(soup).collect::<Vec<_>>(), soup_of(&mesh));
}

#[test]
fn a_compressed_view_past_four_gibibytes_is_read() {
    let (mesh, scratch, offset) = (samples::torus(300, 200), Scratch::new(), (4u64 << 30) + 12);
    let mut gltf = Gltf::meshopt(&mesh, "EXT_meshopt_compression", "INDICES");
    for view in 0..2 {
        let stored = &mut gltf.json["bufferViews"][view]["extensions"]["EXT_meshopt_compression"]["byteOffset"];
        *stored = (stored.as_u64().unwrap() + offset).into();
    }
    let mut buffer = File::create(scratch.path("huge.bin")).unwrap();
    buffer.seek(SeekFrom::Start(offset)).unwrap();
    buffer.write_all(&gltf.buffer).unwrap();
    assert!(soup(&load_all(&scratch.write("a.gltf", gltf.text("huge.bin"))).unwrap()[0]) == soup_of(&mesh));
}

#[test]
fn buffers_are_found_by_data_and_relative_uris() {
    let (gltf, scratch) = (triangle(), Scratch::new());
    scratch.write("in/é 1.bin", &gltf.buffer);
    scratch.write("shared.bin", &gltf.buffer);
    scratch.write("shared.glbuf", &gltf.buffer);
    let data = "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAAEAAAACAAAA";
    for uri in [data, "%C3%A9%201.bin", "./é 1.bin", "..\\shared.bin", "../shared.glbuf", " é 1\n.bin\r\n "] {
        assert_eq!(soup(&load_all(&scratch.write("in/a.gltf", gltf.text(uri))).unwrap()[0]), TRIANGLE, "{uri}");
    }
    for bytes in saved_otherwise(&gltf.text(data)) {
        assert_eq!(soup(&load("a.gltf", bytes)), TRIANGLE);
    }
}

#[test]
fn buffers_come_neither_from_a_network_nor_from_just_any_file() {
    let (gltf, scratch) = (triangle(), Scratch::new());
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let (address, private) = (server.local_addr().unwrap(), scratch.write("private", &gltf.buffer));
    for (uri, message) in [
        (format!("http://{address}/a.bin"), "only relative paths"),
        (format!("//{address}/a.bin"), "only relative paths"),
        (format!("%5C%5C{address}%5Ca.bin"), "only relative paths"),
        (private.display().to_string(), "only relative paths"),
        ("sub/%2E%2E/../private".into(), "only .bin, .glbin, .glbuf files"),
        ("gone.bin".into(), "buffer 0: \"gone.bin\""),
    ] {
        let error = load_all(&scratch.write("in/a.gltf", gltf.text(&uri))).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    assert!(server.accept().is_err());
}

#[test]
fn the_default_scene_is_flattened_with_its_names_camera_and_sun() {
    let mut gltf = triangle();
    gltf.json["meshes"][0]["name"] = "wall".into();
    gltf.json["nodes"] = json!([
        {"mesh": 0, "name": "in the other scene"},
        {"children": [2, 3, 4, 5, 6], "translation": [5412345.678, 0, 0], "rotation": [0, FRAC_1_SQRT_2, 0, FRAC_1_SQRT_2]},
        {"mesh": 0, "name": "sheared", "matrix": [2, 0, 0, 0, 1, 1, 0, 0, 0, 0, -1, 0, 0, 3, 0, 1]},
        {"camera": 0, "translation": [0, 0, 4]},
        {"extensions": {"KHR_lights_punctual": {"light": 0}}, "rotation": [1, 0, 0, 0]},
        {"extensions": {"KHR_lights_punctual": {"light": 1}}},
        {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": false}}},
    ]);
    gltf.json["scene"] = gltf.push("scenes", json!({"nodes": [1]})).into();
    gltf.push("cameras", json!({"type": "perspective", "perspective": {"yfov": 30f64.to_radians()}}));
    gltf.json["extensions"] = json!({"KHR_lights_punctual": {"lights": [{"type": "point"}, {"type": "directional"}]}});

    let plan = probe(&gltf);
    let near =
        |found: [f64; 3], wanted: [f64; 3]| assert!(DVec3::from(found).abs_diff_eq(wanted.into(), 1e-8), "{found:?}");
    let [placement] = &plan.models[0].placements[..] else { panic!("{plan:?}") };
    assert_eq!((&*plan.models[0].name, &*placement.node), ("wall", "sheared"));
    near(placement.world_from_object.transform_point3(DVec3::ONE).into(), [5412344.678, 4.0, -3.0]);
    let camera = plan.camera.unwrap();
    near(camera.eye, [5412349.678, 0.0, 0.0]);
    near(camera.at, [5412348.678, 0.0, 0.0]);
    near([camera.fov; 3], [30.0; 3]);
    near(plan.sun.unwrap(), [1.0, 0.0, 0.0]);
}

#[test]
fn a_rotation_far_from_unit_length_is_taken_as_other_readers_take_it() {
    for (rotation, turned) in [([-1.0, 0.0, 0.0, 1.0], [0.0, -1.0, -2.0]), ([-0.71, 0.0, 0.0, 0.71], [0.0, 0.0, -1.0])]
    {
        let mut gltf = triangle();
        gltf.json["nodes"][0]["rotation"] = json!(rotation);
        let transform = probe(&gltf).models[0].placements[0].world_from_object;
        assert!(transform.transform_point3(DVec3::Y).abs_diff_eq(turned.into(), 1e-12), "{transform}");
    }
}

#[test]
fn nodes_may_nest_to_any_depth() {
    let mut gltf = triangle();
    let chain = (1..=20_000).map(|child| json!({"children": [child], "translation": [1, 0, 0]}));
    gltf.json["nodes"] = chain.chain([json!({"mesh": 0})]).collect();
    assert_eq!(probe(&gltf).models[0].placements[0].world_from_object.translation.x, 20_000.0);
}

#[test]
fn gpu_instancing_applies_below_the_node() {
    let mut gltf = triangle();
    let translations = gltf.accessor("VEC3", F32, &[[1f32, 0.0, 0.0], [0.0, 2.0, 0.0]]);
    let rotations = gltf.accessor("VEC4", I16, &[[0i16, 0, 0, 32767], [0, 0, 32767, 0]]);
    gltf.json["accessors"][rotations]["normalized"] = true.into();
    let instancing = json!({"attributes": {"TRANSLATION": translations, "ROTATION": rotations}});
    gltf.json["nodes"][0] =
        json!({"mesh": 0, "scale": [10, 10, 10], "extensions": {"EXT_mesh_gpu_instancing": instancing}});
    let placements = probe(&gltf).models.remove(0).placements;
    let tips: Vec<_> =
        placements.iter().map(|placement| placement.world_from_object.transform_point3(DVec3::X)).collect();
    assert_eq!(tips, [DVec3::new(20.0, 0.0, 0.0), DVec3::new(-10.0, 20.0, 0.0)]);

    for accessor in [translations, rotations] {
        gltf.json["accessors"][accessor]["count"] = 1_000_000_000.into();
        gltf.json["accessors"][accessor]["bufferView"] = Value::Null;
    }
    assert_refused("a.glb", gltf.glb(), "node 0: 1000000000 instances are more than the limit of 8388608");
    [translations, rotations].into_iter().for_each(|at| gltf.json["accessors"][at]["count"] = 8_000_000.into());
    gltf.json["nodes"][0]["name"] = "a".repeat(4096).into();
    assert_refused("a.glb", gltf.glb(), "bytes of instances' names are more than the limit");
    gltf.json["nodes"][0]["name"] = "a".repeat(4097).into();
    assert_refused("a.glb", gltf.glb(), "4097 bytes of one name are more than the limit");
}

#[test]
fn materials_name_their_images_without_opening_them() {
    let mut gltf = triangle();
    gltf.json["images"] = json!([{"uri": "gone.png"}, {"bufferView": 99}]);
    gltf.json["textures"] = json!([{"source": 0}, {"extensions": {"EXT_texture_webp": {"source": 1}}}]);
    let pbr = json!({"baseColorFactor": [0.5, 0.25, 1, 0.5], "baseColorTexture": {"index": 0}});
    let material = json!({"name": "Fog", "pbrMetallicRoughness": pbr, "normalTexture": {"index": 1}, "alphaMode": "BLEND", "doubleSided": true});
    gltf.json["meshes"][0]["primitives"][0]["material"] = gltf.push("materials", material).into();
    let material = load("a #1.glb", gltf.glb()).materials.remove(0);
    assert_eq!((&*material.name, material.base_color), ("Fog", [0.5, 0.25, 1.0, 0.5]));
    assert_eq!((material.alpha_mode, material.double_sided), (AlphaMode::Blend, true));
    assert_eq!(material.images.into_values().collect::<Vec<_>>(), ["gone.png", "a%20%231.glb#/images/1"]);
    gltf.json["images"][1] = json!({"uri": format!("DATA:image/png;base64,{}", "A".repeat(5000))});
    assert_eq!(load("a.glb", gltf.glb()).materials[0].images["normal"], "a.glb#/images/1");
}

#[test]
fn what_is_left_out_is_counted() {
    let mut gltf = triangle();
    let attributes = json!({"POSITION": 0});
    let node = gltf.place(&[
        json!({"attributes": attributes, "mode": 0}),
        json!({"attributes": attributes, "mode": 3}),
        json!({"attributes": attributes, "targets": [{}]}),
    ]);
    gltf.json["nodes"][node]["skin"] = 0.into();
    gltf.json["extensionsUsed"] = json!(["KHR_materials_sheen", "KHR_materials_unlit"]);
    let plan = probe(&gltf);
    assert_eq!((plan.models.len(), plan.failures.len()), (2, 0));
    let ends = ["lines skipped: 2", "damaged skins ignored: 1", "KHR_materials_sheen is ignored"];
    assert!(
        plan.notes.len() == 3 && plan.notes.iter().zip(ends).all(|(note, end)| note.ends_with(end)),
        "{:?}",
        plan.notes
    );
}

#[test]
fn faults_are_refused_with_their_place() {
    for (pointer, value, message) in [
        ("/asset/version", json!("1.0"), "it is glTF version 1.0"),
        (
            "/accessors/0/count",
            json!(4_000_000_000u64),
            "primitive 0: POSITION: accessor 0: 4000000000 elements: buffer view 0",
        ),
        ("/accessors/0/count", json!(2), "index 2 is 2, but there are only 2 vertices"),
        ("/accessors/0/count", json!(-1), "-1 is not a count or an index at line 1"),
        ("/accessors/0/type", json!("VEC2"), "its type is \"VEC2\", not VEC3"),
        ("/accessors/1/componentType", json!(F32), "indices are integers"),
        ("/accessors/1/count", json!(2), "2 corners do not make whole triangles"),
        ("/accessors/1/bufferView", Value::Null, "indices: its accessor has no data"),
        ("/bufferViews/1/byteOffset", json!(1u64 << 53), "buffer view 1: buffer 0: a.glb is cut short"),
        ("/meshes/0/primitives/0/indices", json!(7), "there is no accessor 7"),
        ("/nodes/0", json!({"mesh": 0, "children": [0]}), "node 0 is its own ancestor"),
        ("/nodes/0", json!({"mesh": 0, "scale": [1e300, 1, 1]}), "node 0: its transform"),
    ] {
        let mut gltf = triangle();
        *gltf.json.pointer_mut(pointer).unwrap() = value;
        assert_refused("a.glb", gltf.glb(), message);
    }
    let mut gltf = triangle();
    assert_refused("a.glb", &gltf.glb()[..100], "the file is cut short");
    gltf.buffer[12..16].copy_from_slice(&f32::NAN.to_le_bytes());
    assert_refused("a.glb", gltf.glb(), "mesh 0, primitive 0: every triangle has a corner that is not a finite number");
    gltf.json["extensionsRequired"] = json!(["VENDOR_mesh_folding"]);
    assert_refused("a.glb", gltf.glb(), "requires the extension \"VENDOR_mesh_folding\"");
    assert_refused("a.gltf", "{}", "not a glTF file");
    assert_refused(
        "a.gltf",
        format!(r#"{{"textures":[{{"extensions":{{"a":{}"#, "[".repeat(100_000)),
        "recursion limit",
    );
}

#[test]
fn compressed_views_are_checked_before_the_decoder_sees_them() {
    for (view, key, value, message) in [
        (0, "byteStride", json!(13), "meshopt has no mode"),
        (0, "filter", json!("QUATERNION"), "meshopt has no mode"),
        (1, "count", json!(55), "meshopt has no mode"),
        (0, "count", json!(1u64 << 40), "cannot hold 1099511627776 elements"),
        (0, "byteLength", json!(20), "data is damaged"),
    ] {
        let mut gltf = Gltf::meshopt(&samples::torus(3, 3), "KHR_meshopt_compression", "TRIANGLES");
        gltf.json["bufferViews"][view]["extensions"]["KHR_meshopt_compression"][key] = value;
        assert_refused("a.glb", gltf.glb(), message);
    }
}

#[test]
fn a_newer_minor_version_is_read_unless_it_is_required() {
    let mut gltf = Gltf::of(&samples::torus(4, 4));
    gltf.json["asset"] = json!({"version": "2.1", "minVersion": "2.0"});
    assert_eq!(load("a.glb", gltf.glb()).mesh.triangles.len(), 32);
    gltf.json["asset"]["minVersion"] = "1.0".into();
    assert_eq!(load("a.glb", gltf.glb()).mesh.triangles.len(), 32);
    gltf.json["asset"]["minVersion"] = "2.1".into();
    assert_refused("a.glb", gltf.glb(), "needs a reader of glTF 2.1");
}

#[test]
fn a_hidden_node_hides_its_meshes_but_not_its_camera() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&samples::torus(4, 4)));
    gltf.json["cameras"] = json!([{}]);
    gltf.root(json!({"camera": 0, "children": [2], "extensions": {"KHR_node_visibility": {"visible": false}}}));
    gltf.json["nodes"].as_array_mut().unwrap().push(json!({"mesh": 0}));
    let plan = import(&[scratch.write("a.glb", gltf.glb())], false);
    assert_eq!((plan.models[0].placements.len(), plan.camera.is_some()), (1, true));
}

#[test]
fn a_version_or_extension_is_named_before_the_json_that_it_changes() {
    assert_refused("a.gltf", r#"{"nodes": {"a": {}}, "asset": {"version": "1.0"}}"#, "it is glTF version 1.0");
    let text = r#"{"nodes": [{"mesh": "a"}], "asset": {"version": "2.0"}, "extensionsRequired": ["VENDOR_names"]}"#;
    assert_refused("a.gltf", text, "requires the extension \"VENDOR_names\"");
}

#[test]
fn a_glb_may_have_a_byte_order_mark_and_further_chunks() {
    let mut glb = triangle().glb();
    glb.splice(20..20, "\u{feff} ".bytes());
    glb.extend(b"\x04\0\0\0MOREdata");
    for (at, added) in [(8, 16), (12, 4)] {
        let length: &mut [u8; 4] = glb[at..].first_chunk_mut().unwrap();
        *length = (u32::from_le_bytes(*length) + added).to_le_bytes();
    }
    assert_eq!(soup(&load("a.glb", glb)), TRIANGLE);
}

#[test]
fn a_library_of_meshes_needs_no_nodes() {
    let mut gltf = triangle();
    gltf.json.as_object_mut().unwrap().retain(|key, _| key != "scenes" && key != "nodes");
    assert_eq!(probe(&gltf).models[0].placements, [placed("mesh 0", [0.0; 3])]);
}

#[test]
fn draco_needs_no_fallback() {
    let mut gltf = Gltf::draco(&samples::torus(4, 3));
    let alone = load("a.glb", gltf.glb());
    let buffer = gltf.push("buffers", json!({"uri": "left out.bin", "byteLength": 999}));
    let view = gltf.push("bufferViews", json!({"buffer": buffer, "byteLength": 999}));
    (0..2).for_each(|accessor| gltf.json["accessors"][accessor]["bufferView"] = view.into());
    assert_eq!(load("a.glb", gltf.glb()), alone);
}

#[test]
fn integer_colours_are_normalised_even_unmarked() {
    let mut gltf = triangle();
    let colors = gltf.accessor("VEC4", U8, &[[255u8, 55, 0, 51]; 3]);
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"] = colors.into();
    assert_eq!(load("a.glb", gltf.glb()).mesh.colors, [[255, 128, 0, 51]; 3]);
}

/// The extension's own example, which is to use the lower left quarter of the image.
#[test]
fn texture_transforms_turn_anticlockwise_with_v_down() {
    let mut gltf = triangle();
    let transform = json!({"offset": [0, 1], "rotation": 90f64.to_radians(), "scale": [0.5, 0.5]});
    let texture = json!({"index": 0, "extensions": {"KHR_texture_transform": transform}});
    let (uvs, material) = (gltf.accessor("VEC2", F32, &[[1f32; 2]; 3]), json!({"emissiveTexture": texture}));
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["TEXCOORD_0"] = uvs.into();
    gltf.json["meshes"][0]["primitives"][0]["material"] = gltf.push("materials", material).into();
    assert!(Vec2::from(load("a.glb", gltf.glb()).mesh.uvs[0]).abs_diff_eq(Vec2::splat(0.5), 1e-6));
}

#[test]
fn cameras_that_give_no_view_are_passed_over() {
    let mut gltf = triangle();
    gltf.json["cameras"] = json!([{"type": "orthographic"}, {"type": "perspective"}]);
    for (camera, x) in [(0, 1.0), (1, 1e30), (1, 3.0)] {
        gltf.root(json!({"camera": camera, "translation": [x, 0, 0]}));
    }
    assert_eq!(probe(&gltf).camera.unwrap().eye, [3.0, 0.0, 0.0]);
}

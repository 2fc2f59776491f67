//! Local damage costs only itself, and gets one counted note. What exporters write against the rules is read.

use glam::DVec3;
use serde_json::{Value, json};
use vgeo_build::{Mesh, import::import, plan::Repair, samples};

use super::{support::*, writers::*};

/// Asserts that the file converts to the tetrahedron, with one note that ends in `note`, or none if that is empty.
#[track_caller]
fn assert_tetrahedron(name: &str, bytes: impl AsRef<[u8]>, note: &str) {
    let (surface, notes) = converted(name, bytes);
    assert_eq!((surface.len(), open_edges(&surface), bounds(&surface)), (4, 0, [DVec3::ZERO, DVec3::ONE]), "{name}");
    if note.is_empty() { assert_eq!(notes, [""; 0]) } else { assert_one_note(&notes, note) }
}

fn text_ply(mesh: &Mesh) -> String {
    String::from_utf8(plain_ply("ascii", mesh)).unwrap()
}

#[test]
fn a_vertex_that_is_not_finite_costs_only_its_triangles_in_every_format() {
    for bad in [f32::NAN, f32::NEG_INFINITY] {
        let mut mesh = tetrahedron();
        mesh.positions.push([0.0, bad, 0.0]);
        mesh.triangles.extend([[1, 2, 4], [4, 3, 2]]);
        for (name, write) in FORMATS.into_iter().filter(|(name, _)| *name != "draco.glb") {
            assert_tetrahedron(name, write(&mesh), "triangles dropped for a corner that is not a finite number: 2");
        }
    }
}

#[test]
fn the_repairs_of_many_files_make_one_note_merged_or_not() {
    let (scratch, text) = (Scratch::new(), obj(&tetrahedron(), DVec3::ZERO) + "v -1.#IND -NaN(ind) 0\nf 1 2 5\n");
    ["in/a.obj", "in/b.obj", "in/c.obj"].iter().for_each(|name| drop(scratch.write(name, &text)));
    // The second run finds its containers up to date.
    for merge in [false, false, true] {
        let report =
            convert_into(import(&[scratch.path("in")], merge), &scratch.path("out"), &Default::default()).report;
        assert_one_note(
            &report.notes,
            "a.obj and 2 more: triangles dropped for a corner that is not a finite number: 3",
        );
    }
}

#[test]
fn a_damaged_uv_takes_a_neighbours_value_in_every_format() {
    for bad in [f32::NAN, f32::INFINITY, 1e30, -3e6] {
        let (mesh, uvs) = (tetrahedron(), [[0.5, 0.5], [0.5, 0.5], [0.5, 0.5], [bad, 0.0]]);
        let mut gltf = Gltf::of(&mesh);
        gltf.add_attribute("TEXCOORD_0", "VEC2", F32, &uvs);
        let vertices = || mesh.positions.iter().zip(uvs);
        let entries = vertices().map(|([x, y, z], [u, v])| format!("v {x} {y} {z}\nvt {u} {v}\n"));
        let faces = mesh.triangles.iter().map(|triangle| triangle.map(|at| format!("{0}/{0}", at + 1)).join(" "));
        let obj: String = entries.chain(faces.map(|corners| format!("f {corners}\n"))).collect();
        let rows: String = vertices().map(|([x, y, z], [u, v])| format!("{x} {y} {z} {u} {v}\n")).collect();
        let ply = text_ply(&mesh)
            .replace("float z\n", "float z\nproperty float s\nproperty float t\n")
            .replace("0 0 0\n1 0 0\n0 1 0\n0 0 1\n", &rows);
        for (name, bytes) in [("a.glb", gltf.glb()), ("a.obj", obj.into()), ("a.ply", ply.into())] {
            assert_tetrahedron(name, &bytes, "texture coordinates replaced: 1");
            let loaded = load(name, bytes);
            assert_eq!(at_corners(&loaded, &loaded.mesh.uvs), [[0.5; 2]; 12], "{name}");
        }
    }
}

#[test]
fn uvs_that_are_all_large_are_no_damage() {
    let (mut gltf, uvs) = (Gltf::of(&tetrahedron()), [[4e5, 0.0], [5e5, 0.0], [4e5, 9e5], [6e5f32, 1.0]]);
    gltf.add_attribute("TEXCOORD_0", "VEC2", F32, &uvs);
    gltf.add_attribute("NORMAL", "VEC3", F32, &[[0f32, 1.0, 0.0], [0.0, 1.0, 0.0], [1e30, 0.0, 0.0], [f32::NAN; 3]]);
    assert_eq!(load("a.glb", gltf.glb()).mesh.uvs, uvs);
    assert_tetrahedron("a.glb", gltf.glb(), "normals and tangents computed anew: 2");
}

#[test]
fn a_texture_transform_that_is_not_finite_costs_only_its_texture() {
    let mut gltf = Gltf::of(&tetrahedron());
    let texture = json!({"index": 0, "extensions": {"KHR_texture_transform": {"scale": [null, 1]}}});
    gltf.json["materials"] = json!([{"emissiveTexture": texture}]);
    gltf.json["meshes"][0]["primitives"][0]["material"] = 0.into();
    assert_tetrahedron("a.glb", gltf.glb(), "is left out: its transform is out of range");
}

#[test]
fn one_huge_colour_does_not_darken_the_others() {
    for bad in ["inf", "1e30"] {
        let loaded = load("a.obj", format!("v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 0 1 0 0 0 {bad}\nf 1 2 3\n"));
        assert_eq!(loaded.mesh.colors, [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255]]);
    }
}

#[test]
fn spare_indices_and_values_are_ignored() {
    let mut gltf = Gltf::of(&tetrahedron());
    let indices = gltf.accessor("SCALAR", U32, &[tetrahedron().triangles.as_flattened(), &[0, 99]].concat());
    gltf.json["meshes"][0]["primitives"][0]["indices"] = indices.into();
    assert_tetrahedron("a.glb", gltf.glb(), "indices after the last whole triangle ignored: 2");

    let mut gltf = Gltf::of(&tetrahedron());
    gltf.add_attribute("NORMAL", "VEC3", F32, &[[0f32, 1.0, 0.0]; 6]);
    assert_tetrahedron("a.glb", gltf.glb(), "extra numbers are ignored: 1");

    let text = text_ply(&tetrahedron());
    let overlong = text.replace("3 1 2 3\n", "3 1 2 3 3 1 1 1\n").replace("\n1 0 0\n", "\n1 0 0 255\n");
    assert_tetrahedron("a.ply", overlong, "extra numbers are ignored: 2");
    assert_tetrahedron("a.ply", text.replace("face 4", "face 5") + "2 0 1\n", "three corners skipped: 1");
}

#[test]
fn bytes_after_the_mesh_are_ignored() {
    let (mesh, junk) = (tetrahedron(), "exported_by_a_program".repeat(10));
    for (name, bytes) in [
        ("binary.stl", binary_stl(&mesh)),
        ("text.stl", text_stl(&mesh).into()),
        ("binary.ply", plain_ply(PLY_FORMATS[1], &mesh)),
        ("text.ply", text_ply(&mesh).into()),
    ] {
        assert_tetrahedron(name, [&bytes, junk.as_bytes()].concat(), "extra bytes ignored: 210");
    }
    assert_tetrahedron("a.stl", [binary_stl(&mesh), vec![0; 200]].concat(), "extra bytes ignored: 200");
    assert_tetrahedron("a.glb", Gltf::of(&mesh).glb_with(|json| json + "}]}"), "after the JSON ignored: 3");
}

#[test]
fn a_facet_may_be_followed_by_the_bytes_that_it_counts() {
    let stl = binary_stl(&tetrahedron());
    // The first adds less than a facet in all.
    for length in [3, 16, 50] {
        let facets =
            stl[84..].chunks(50).flat_map(|facet| [&facet[..48], &[length, 0], &vec![1; length.into()]].concat());
        let bytes: Vec<u8> = stl[..84].iter().copied().chain(facets).collect();
        assert_tetrahedron("a.stl", bytes, &format!("extra bytes ignored: {}", 4 * length));
    }
}

#[test]
fn an_stl_that_has_more_facets_than_it_counts_or_bytes_among_them_is_refused() {
    let stl = binary_stl(&samples::rock(200, 1));
    let mut undercounted = stl.clone();
    undercounted[80..84].copy_from_slice(&9u32.to_le_bytes());
    assert_refused("a.stl", undercounted, "the header counts 9 facets but the file holds");
    assert_refused("a.stl", [&stl[..500], &[b'\r'; 61], &stl[500..]].concat(), "it is damaged, or not STL");
}

#[test]
fn a_null_or_missing_material_is_the_default() {
    for (materials, index) in [(json!([null]), 0), (Value::Null, 3), (json!([{}]), -1)] {
        let mut gltf = Gltf::of(&tetrahedron());
        (gltf.json["materials"], gltf.json["meshes"][0]["primitives"][0]["material"]) = (materials, index.into());
        assert_tetrahedron("a.glb", gltf.glb(), "materials replaced by the default: 1");
        assert_eq!(load("a.glb", gltf.glb()).repairs.count(Repair::Material), 1);
    }
}

#[test]
fn null_is_absent_and_the_last_of_a_repeated_key_counts() {
    let mut gltf = Gltf::of(&tetrahedron());
    gltf.json["nodes"][0] =
        json!({"mesh": 0, "children": null, "translation": null, "extensions": [], "name": "a\\\" NaN "});
    gltf.json["images"] = json!([null]);
    gltf.json["materials"] = json!([{"normalTexture": {"index": null}, "emissiveTexture": []}]);
    gltf.json["meshes"][0]["primitives"][0]["material"] = 0.into();
    gltf.json["meshes"][0]["primitives"][0]["attributes"]["NORMAL"] = Value::Null;
    let plan = import(&[Scratch::new().write("a.glb", gltf.glb())], false);
    assert_eq!(plan.models[0].parts[0].images().count(), 0);
    let glb = gltf.glb_with(|json| {
        json.replace(r#""mesh":0"#, r#""mesh":5,"mesh":0"#).replace(
            r#""count":4"#,
            r#""min":[NaN,-Infinity,-nan(ind)],"max":[1.#QNAN,-1.#IND00,inf],"count":4,"count":4"#,
        )
    });
    assert_tetrahedron("a.glb", &glb, "");
    assert_eq!(import(&[Scratch::new().write("a.glb", glb)], false).models[0].placements[0].node, "a\\\" NaN ");
}

#[test]
fn a_node_with_a_damaged_transform_camera_or_light_costs_only_that() {
    let mut gltf = Gltf::of(&tetrahedron());
    gltf.root(json!({"mesh": 0, "translation": [null, 0, 0]}));
    let scales = gltf.accessor("VEC3", F32, &[[f32::NAN; 3]; 2]);
    gltf.root(json!({"mesh": 0, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": scales}}}}));
    assert_tetrahedron("a.glb", gltf.glb(), "instances dropped for a transform that is not finite: 3");

    let mut gltf = Gltf::of(&tetrahedron());
    gltf.json["nodes"][0]["camera"] = 4.into();
    gltf.root(json!({"extensions": {"KHR_lights_punctual": {"light": 0}}}));
    assert_tetrahedron("a.glb", gltf.glb(), "missing cameras and lights ignored: 2");
}

#[test]
fn a_node_is_shown_under_each_parent_up_to_a_limit_and_a_cycle_is_refused() {
    let mut gltf = Gltf::of(&tetrahedron());
    gltf.json["scenes"][0]["nodes"] = json!([]);
    for x in [0, 2] {
        gltf.root(json!({"children": [0], "translation": [x, 0, 0]}));
    }
    let (surface, notes) = converted("a.glb", gltf.glb());
    assert_eq!((surface.len(), bounds(&surface)[1].x, notes.len()), (8, 3.0, 0));

    gltf.json["nodes"][0]["children"] = json!([2]);
    assert_refused("a.glb", gltf.glb(), "is its own ancestor");

    let doubling = (1..=80).map(|child| json!({"children": [child, child]}));
    gltf.json["nodes"] = doubling.chain([json!({"mesh": 0})]).collect();
    assert_refused(
        "a.glb",
        gltf.glb(),
        "repeats of nodes that have several parents are more than the limit of 8388608",
    );
}

#[test]
fn a_glbs_padding_may_be_missing_or_uncounted() {
    let gltf = Gltf::of(&tetrahedron());
    let add = |glb: &mut [u8], at: usize, bytes: i32| {
        let length: &mut [u8; 4] = glb[at..].first_chunk_mut().unwrap();
        *length = (i32::from_le_bytes(*length) + bytes).to_le_bytes();
    };
    for spaces in 1..=3 {
        let unpadded = gltf.glb_with(|json| json + &" ".repeat(spaces));
        let (mut uncounted, mut overcounted) = (unpadded.clone(), unpadded.clone());
        add(&mut uncounted, 12, -(spaces as i32));
        add(&mut overcounted, 8, spaces as i32);
        [unpadded, uncounted, overcounted].into_iter().for_each(|glb| assert_tetrahedron("a.glb", glb, ""));
    }
}

#[test]
fn a_required_extension_that_concerns_only_shading_is_ignored() {
    for name in ["KHR_technique_webgl", "KHR_techniques_webgl", "KHR_blend", "NV_materials_mdl"] {
        let mut gltf = Gltf::of(&tetrahedron());
        gltf.json["extensionsRequired"] = json!([name]);
        assert_tetrahedron("a.glb", gltf.glb(), &format!("{name} is ignored"));
    }
}

#[test]
fn one_cause_gives_one_message() {
    let (mut gltf, scratch) = (Gltf::new(), Scratch::new());
    for _ in 0..103 {
        let primitive = gltf.primitive(&tetrahedron());
        gltf.place(&[primitive]);
    }
    let only_failure = |gltf: &Gltf, models: usize| {
        let plan = import(&[scratch.write("a.gltf", gltf.text("a.bin"))], false);
        assert_eq!((plan.failures.len(), plan.models.len(), plan.notes.len()), (1, models, 0), "{:?}", plan.failures);
        plan.failures[0].to_string()
    };
    let missing = only_failure(&gltf, 0);
    assert!(missing.contains("a.gltf: buffer 0: \"a.bin\": ") && missing.contains("; 103 primitives"), "{missing}");

    scratch.write("a.bin", &gltf.buffer[..96 * 3 + 50]);
    let short = only_failure(&gltf, 3);
    assert!(short.contains("a.gltf: buffer 0: a.bin is cut short") && short.contains("; 100 primitives"), "{short}");

    scratch.write("a.bin", &gltf.buffer);
    (0..7).for_each(|mesh| gltf.json["meshes"][mesh]["primitives"][0]["indices"] = 999.into());
    let shared = only_failure(&gltf, 96);
    assert!(shared.contains("there is no accessor 999") && shared.contains("; 7 primitives"), "{shared}");
}

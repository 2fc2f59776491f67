//! Input just past each stated limit is refused by name, by a process whose memory and CPU time are capped.

use std::{fs::File, process::Command};

use serde_json::{Value, json};
use vgeo_format::Manifest;

use crate::shell::{Finished, Shell};

/// Address space in MiB, and CPU seconds of a debug build.
#[derive(Clone, Copy)]
struct Cap(u32, u32);

const SMALL: Cap = Cap(256, 5);
/// The cap for a list that is read up to its limit, which needs as much as the largest valid input.
const LONG_LIST: Cap = Cap(2048, 90);

/// Asserts that the file is refused: by `vgeo-inspect` if it is a manifest, and otherwise by `vgeo-convert`.
#[track_caller]
fn assert_capped_refusal(shell: &Shell, file: &str, Cap(mebibytes, seconds): Cap, cause: &str) {
    let line =
        if file.ends_with(".json") { format!("vgeo-inspect {file}") } else { format!("vgeo-convert {file} -o out") };
    let (tool, mut capped) = (shell.command(&line), Command::new("sh"));
    capped.arg("-c").arg(format!("ulimit -v {} && ulimit -t {seconds} && exec \"$@\"", mebibytes << 10)).arg("sh");
    capped.arg(tool.get_program()).args(tool.get_args()).current_dir(shell.path(""));
    // Each thread and each of glibc's heaps reserves address space that it never uses.
    capped.env("RAYON_NUM_THREADS", "2").env("MALLOC_ARENA_MAX", "1");
    Finished::of(capped, 1).assert_names(file, cause);
}

#[track_caller]
fn refused(file: &str, text: impl AsRef<[u8]>, cap: Cap, cause: &str) {
    let shell = Shell::new();
    shell.write(file, text);
    assert_capped_refusal(&shell, file, cap, cause);
}

/// `entry`, `count` times, as a JSON list.
fn list(entry: &str, count: usize) -> String {
    format!("[{}{entry}]", format!("{entry},").repeat(count - 1))
}

/// A glTF with a node, a mesh of one primitive, and an accessor of `count` vectors that take no bytes.
fn gltf(mut node: Value, mode: u32, count: u64) -> String {
    node["mesh"] = 0.into();
    let primitive =
        json!({"attributes": {"POSITION": 0}, "mode": mode, "extensions": {"KHR_draco_mesh_compression": {}}});
    let accessor = json!({"type": "VEC3", "componentType": 5126, "count": count});
    json!({"asset": {"version": "2.0"}, "nodes": [node], "meshes": [{"primitives": [primitive]}], "accessors": [accessor]})
        .to_string()
}

#[test]
fn past_the_limits_of_gltf() {
    let instanced =
        |name: String| json!({"name": name, "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"SCALE": 0}}}});
    let with = |keys: String| format!(r#"{{"asset":{{"version":"2.0"}},"nodes":[{{"mesh":0}}],{keys}}}"#);
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    for (text, cause) in [
        (gltf(json!({}), 5, (1 << 30) + 3), "1073741825 triangles in one mesh are more than the limit"),
        (gltf(json!({}), 4, (1 << 30) + 2), "1073741826 vertices in one mesh are more than the limit"),
        (gltf(json!({}), 4, 1 << 50), "elements are more than the limit"),
        (gltf(instanced("a".into()), 4, (1 << 23) + 1), "8388609 instances are more than the limit"),
        (gltf(instanced("a".repeat(4096)), 4, (1 << 18) + 1), "bytes of instances' names are more than the limit"),
        (gltf(json!({"name": "a".repeat(4097)}), 4, 3), "4097 bytes of one name are more than the limit"),
        (gltf(json!({"translation": [0, 2e18, 0]}), 4, 3), "within ±1e18"),
        (with(format!(r#""textures":[{{"extensions":{{"a":{nested}}}}}]"#)), "recursion limit"),
    ] {
        refused("a.gltf", text, SMALL, cause);
    }
    let primitives = with(format!(r#""meshes":[{{"primitives":{}}}]"#, list("{}", Manifest::MAX_GEOMETRIES + 1)));
    refused("a.gltf", primitives, LONG_LIST, "1048577 primitives are more than the limit");
}

#[test]
fn past_the_limits_of_obj_ply_and_stl() {
    let corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";
    let materials: String = (0..65_537).map(|material| format!("usemtl {material}\nf 1 2 3\n")).collect();
    let ply = |comments: usize, faces: u64, rows: &str| {
        format!(
            "ply\nformat ascii 1.0\n{}element vertex 1\nproperty float x\nproperty float y\nproperty float z\n\
             element face {faces}\nproperty list uint int vertex_indices\nend_header\n0 0 0\n{rows}\n",
            "comment a\n".repeat(comments)
        )
    };
    for (file, text, cause) in [
        ("a.obj", format!("{corners}f{}", " 1".repeat(65_537)), "65537 corners of one polygon are more than the limit"),
        ("a.obj", format!("{corners}{materials}"), "materials are more than the limit"),
        ("a.obj", format!("v 2e18 0 0\n{corners}f 1 2 3"), "within ±1e18"),
        ("a.obj", format!("v 2e15 0 0\n{corners}f 1 3 4"), "within ±1e15"),
        (
            "a.ply",
            ply(0, 1, &format!("65537{}", " 0".repeat(65_537))),
            "corners of one polygon are more than the limit",
        ),
        ("a.ply", ply(110_000, 1, "3 0 0 0"), "the limit of 1 MiB"),
        ("a.ply", ply(0, (1 << 30) + 1, "3 0 0 0"), "1073741825"),
        ("a.stl", "\0".repeat(80) + &"\x7f".repeat(54), "the header counts 2139062143 facets"),
    ] {
        refused(file, text, SMALL, cause);
    }
}

const GEOMETRY: &str =
    r#"{"file":"a","length":1,"content_id":"00000000000000000000000000000000","bounds":[[0,0,0],[0,0,0]]}"#;
const INSTANCE: &str = "[0,[1,0,0,0,1,0,0,0,1,0,0,0]]";

/// A manifest of that many materials, geometries and instances.
fn manifest([materials, geometries, instances]: [usize; 3]) -> String {
    let lists = [list("{}", materials), list(GEOMETRY, geometries), list(INSTANCE, instances)];
    let [materials, geometries, instances] = &lists;
    format!(
        r#"{{"format":"vgeo-scene","version":1,"materials":{materials},"geometries":{geometries},"instances":{instances}}}"#
    )
}

#[test]
fn past_the_limits_of_a_manifest() {
    let shell = Shell::new();
    File::create(shell.path("a.json")).unwrap().set_len(Manifest::MAX_BYTES + 1).unwrap();
    assert_capped_refusal(&shell, "a.json", SMALL, "longer than the 1073741824 bytes allowed");

    let with = |key: &str| manifest([1; 3]).replace(r#""materials""#, &format!(r#"{key},"materials""#));
    refused("a.json", with(r#""heads":{"file":"a","length":1073741825}"#), SMALL, "longer than 1 GiB");
    refused("a.json", with(r#""sun":[2e18,0,0]"#), SMALL, "within ±1e18");
    refused("a.json", manifest([Manifest::MAX_MATERIALS + 1, 1, 1]), LONG_LIST, "limit of 1048576 entries");
    refused("a.json", manifest([1, Manifest::MAX_GEOMETRIES + 1, 1]), LONG_LIST, "limit of 1048576 entries");
}

#[test]
fn past_the_instances_of_a_manifest() {
    refused("a.json", manifest([1, 1, Manifest::MAX_INSTANCES + 1]), LONG_LIST, "limit of 8388608 entries");
}

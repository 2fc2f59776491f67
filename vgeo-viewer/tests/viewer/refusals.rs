//! Bad files and usage errors get one clear message, and destroy no data.

use std::fs;

use serde_json::json;
use vgeo_render::format::MAGIC;

use crate::support::{Folder, MODELS};

#[track_caller]
fn assert_fails(folder: &Folder, words: &str, causes: &[&str]) {
    let (status, message) = folder.attempt(words);
    assert_eq!((status, message.lines().count()), (Some(1), 1), "{words}: {message}");
    assert!(causes.iter().all(|cause| message.contains(cause)), "{words}: {message}");
    assert!(!folder.path("out.png").exists());
}

#[test]
fn a_file_that_cannot_be_opened_is_named_with_its_cause() {
    let (folder, whole) = (Folder::new(), &MODELS[0].1.bytes);
    let mut newer = whole.clone();
    newer[MAGIC.len()] = vgeo_render::format::FORMAT_VERSION as u8 + 1;
    folder.write("newer.vgeo", newer);
    folder.write("short.vgeo", &whole[..whole.len() / 2]);
    folder.write("foreign.vgeo", "VGEO of another make, and long enough to have a head");
    folder.write("points.obj", "v 0 0 0\n");
    folder.write("other.json", "{}");
    fs::create_dir_all(folder.path("two/empty")).unwrap();
    ["two/a.vgeo", "two/b.vgeo"].iter().for_each(|name| folder.write(name, whole));
    for (source, cause) in [
        ("missing.vgeo", "no such file"),
        ("missing.glb", "os error 2"),
        ("short.vgeo", "truncated"),
        ("foreign.vgeo", "not a vgeo container"),
        ("newer.vgeo", "upgrade"),
        ("points.obj", "triangle"),
        ("other.json", "not a vgeo scene"),
        ("two/empty", "no scene"),
        ("two", "a.vgeo, b.vgeo"),
    ] {
        assert_fails(&folder, &format!("{source} --screenshot out.png"), &[source, cause]);
    }
    assert_fails(&folder, ". --vram 100B --screenshot out.png", &["VRAM budget", "too small"]);
}

#[test]
fn a_scene_is_drawn_until_its_last_container_is_lost() {
    let folder = Folder::new();
    fs::remove_file(folder.path("rock.vgeo")).unwrap();
    assert!(folder.run(". --no-taa --state state.json").contains("rock.vgeo"));
    let state = folder.json("state.json");
    assert!(state["scene"]["failed"] == 1 && state["cut"]["triangles_drawn"].as_u64() > Some(100));

    let mut damaged = folder.read("torus.vgeo");
    *damaged.last_mut().unwrap() ^= 1;
    folder.write("damaged.vgeo", damaged);
    assert!(folder.run("damaged.vgeo --tau 0.001 --cull none --depth depth.pfm").contains("checksum"));

    fs::remove_file(folder.path("torus.vgeo")).unwrap();
    assert_fails(&folder, ". --screenshot out.png", &["none of its 2 containers", "torus.vgeo"]);
}

#[test]
fn no_output_destroys_an_input() {
    let folder = Folder::new();
    folder.write("mesh.ply", "ply");
    folder.write("tour.json", r#"[{"eye": [1, 1, 1], "at": [1, 1, 1]}]"#);
    let companions = ["mesh.bin", "mesh.MTL", "heads.vgeoheads"];
    companions.iter().for_each(|name| folder.write(name, "precious"));
    let contents = || ["mesh.ply", "tour.json", "scene.json", "rock.vgeo"].map(|name| folder.read(name));
    let before = contents();
    for name in companions {
        assert_fails(&folder, &format!("mesh.ply --depth {name}"), &[name, "write elsewhere"]);
    }
    assert_fails(&folder, "mesh.ply --export-cut ./mesh.ply", &["mesh.ply", "already"]);
    assert_fails(&folder, ". --tour tour.json --state tour.json", &["tour.json", "already"]);
    assert_fails(&folder, ". --state scene.json", &["scene.json", "part of a scene"]);
    assert_fails(&folder, ". --depth rock.vgeo", &["rock.vgeo", "part of a scene"]);
    assert_fails(&folder, ". --screenshot out.png --depth out.png", &["out.png", "already"]);
    assert_fails(&folder, ". --screenshot nowhere/out.png", &["nowhere/out.png", "folder"]);
    assert_fails(&folder, ". --tour tour.json", &["tour.json", "pose 1"]);
    assert_eq!(before, contents());
}

#[test]
#[cfg(target_os = "linux")]
fn a_state_that_cannot_be_printed_is_an_error_unless_its_reader_has_gone() {
    let folder = Folder::new();
    let viewer = || folder.viewer(". --size 8x8 --frames 1");
    let full = viewer().stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert!(full.status.code() == Some(1) && String::from_utf8_lossy(&full.stderr).contains("standard output"));
    assert!(viewer().stdout(std::io::pipe().unwrap().1).status().unwrap().success());
}

#[test]
fn many_parts_that_fail_are_counted_and_hide_no_note() {
    let folder = Folder::new();
    // Each names another missing accessor, as those that fail for one cause make one message.
    let mut primitives: Vec<_> = (1..=13).map(|accessor| json!({ "attributes": { "POSITION": accessor } })).collect();
    primitives.extend([4, 1].map(|mode| json!({ "attributes": { "POSITION": 0 }, "mode": mode })));
    let accessor =
        |offset| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 3, "type": "VEC3" });
    let gltf = json!({
        "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": primitives }], "accessors": [accessor(0), accessor(36)],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }], "buffers": [{ "uri": "parts.bin", "byteLength": 36 }],
    });
    folder.write("parts.gltf", gltf.to_string());
    folder.write("parts.bin", bytemuck::bytes_of(&[0f32, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]));
    let messages = folder.run("parts.gltf --frames 1");
    let (left_out, others): (Vec<_>, Vec<_>) = messages.lines().partition(|line| line.contains("left out: "));
    assert!(left_out.len() == 11 && left_out[10].contains("3 more") && !others.is_empty(), "{messages}");
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::new();
    for words in [
        "--tau 0",
        "--tau -1",
        "--tau NaN",
        "--eye 1,2",
        "--eye inf,0,0",
        "--eye 1,1,1 --at 1,1,1",
        "--fov 180",
        "--size 0x5",
        "--size 9000x5",
        "--vram lots",
        "--raster fast",
        "--frames 0",
        "--catch 2",
        "--freeze",
        "--sun 0,0,0",
        "vgeo:?tau=x",
    ] {
        let (status, message) = folder.attempt(&format!("{words} --screenshot out.png"));
        assert_eq!(status, Some(2), "{words}: {message}");
    }
    let help = String::from_utf8(folder.viewer("--help").output().unwrap().stdout).unwrap();
    assert!(help.contains("Examples:") && help.contains("--export-cut"), "{help}");
}

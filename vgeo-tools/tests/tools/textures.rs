//! Textures through the commands.

use std::{fs, process::Stdio, time::Duration};

use serde_json::json;
use vgeo_tools::serve::{ServeOptions, Server};

use crate::shell::Shell;

/// A square with a TGA image of noise, and an emissive image that is missing.
fn textured(side: u16) -> Shell {
    let shell = Shell::new();
    let mut random = fastrand::Rng::with_seed(1);
    let header = [&[0, 0, 2][..], &[0; 9], &side.to_le_bytes(), &side.to_le_bytes(), &[24, 0]].concat();
    let pixels = (0..3 * usize::from(side).pow(2)).map(|_| random.u8(..));
    shell.write("oak.tga", header.into_iter().chain(pixels).collect::<Vec<_>>());
    shell.write("a.mtl", "newmtl m\nmap_Kd oak.tga\nmap_Ke gone.png");
    let square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4";
    shell.write("a.obj", format!("mtllib a.mtl\nusemtl m\n{square}"));
    shell
}

fn texture_file(shell: &Shell) -> String {
    format!("out/{}", shell.json("out/scene.json")["textures"][0]["file"].as_str().unwrap())
}

#[test]
fn images_are_converted_counted_and_verified_unless_declined() {
    let shell = textured(300);
    let converted = shell.run("vgeo-convert a.obj -o out", 0);
    assert_eq!(converted.stderr, "warning: an image is left out: gone.png: there is no such file\n");
    assert!(converted.stdout.contains("; 1 texture, ") && converted.stdout.contains("2 built"), "{}", converted.stdout);
    assert_eq!(shell.run("vgeo-scene out/build.json", 0).stderr, converted.stderr);

    let server = Server::start(&ServeOptions::new(shell.path(""))).unwrap();
    let bytes = fs::metadata(shell.path(&texture_file(&shell))).unwrap().len();
    for source in ["out".into(), format!("{}out/", server.url())] {
        let facts = shell.inspect(&format!("{source} --verify"));
        assert_eq!([&facts["textures"], &facts["texture_bytes"]], [&json!(1), &json!(bytes)]);
    }

    assert_eq!(shell.run("vgeo-convert a.obj -o plain --no-textures --lighting unlit", 0).stderr, "");
    let facts = shell.inspect("plain");
    assert_eq!([&facts["textures"], &facts["texture_bytes"]], [&json!(0); 2]);
    assert_eq!(
        (&facts["materials"][0]["unlit"], &facts["geometries"][0]["attributes"]),
        (&json!(true), &json!(["uvs"]))
    );
    assert!(shell.run("vgeo-convert a.obj -o out --lighting dim", 2).stderr.contains("auto, lit or unlit"));
}

#[test]
fn a_damaged_texture_is_named_and_a_rerun_mends_it() {
    let shell = textured(300);
    shell.run("vgeo-convert a.obj -o out", 0);
    let file = texture_file(&shell);
    shell.refuses(&format!("vgeo-inspect out --export {file}"), &file, "part of a scene");
    let mut bytes = fs::read(shell.path(&file)).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    shell.write(&file, &bytes);
    shell.run("vgeo-inspect out", 0);
    shell.refuses("vgeo-inspect out --verify", &file, "tile 14: a texture tile fails its checksum");
    shell.write(&file, &bytes[..bytes.len() - 1]);
    shell.refuses("vgeo-inspect out", &file, "truncated");
    shell.refuses("vgeo-scene out/build.json", &file, "truncated");
    assert!(shell.run("vgeo-convert a.obj -o out", 0).stdout.contains("1 built, 1 up to date"));
    shell.run("vgeo-inspect out --verify", 0);
}

#[test]
fn a_kill_while_textures_are_built_leaves_a_sound_scene_and_no_litter() {
    let shell = textured(1200);
    shell.run("vgeo-convert a.obj -o out --no-textures", 0);
    for milliseconds in [30, 150, 400] {
        let mut child =
            shell.command("vgeo-convert a.obj -o out").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(milliseconds));
        child.kill().and_then(|()| child.wait()).unwrap();
        shell.run("vgeo-inspect out --verify", 0);
    }
    shell.run("vgeo-convert a.obj -o out", 0);
    assert_eq!(shell.inspect("out --verify")["textures"], 1);
    let names = fs::read_dir(shell.path("out")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.starts_with('.')).collect::<Vec<_>>(), [".vgeo-journal-all"]);
}

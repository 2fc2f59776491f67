//! `vgeo-convert`, `vgeo-scene` and `vgeo-inspect`, run as a user runs them.

use std::{fs, process::Stdio, time::Duration};

use serde_json::json;
use vgeo_build::{import::import, samples};
use vgeo_tools::serve::{ServeOptions, Server};

use crate::shell::Shell;

#[test]
fn a_mesh_converts_and_is_found_by_folder_manifest_container_and_url() {
    let shell = Shell::converted();
    let server = Server::start(&ServeOptions::new(shell.path(""))).unwrap();
    let (container, url) = (shell.container(), server.url());
    let bytes = fs::metadata(shell.path(&container)).unwrap().len();
    for source in ["out", "out/scene.json", &container, &format!("{url}out/"), &format!("{url}{container}")] {
        let facts = shell.inspect(&format!("{source} --verify"));
        let keys = ["containers", "instances", "mirrored", "source_triangles", "instanced_triangles", "bytes"];
        assert_eq!(keys.map(|key| facts[key].as_u64().unwrap()), [1, 1, 0, 2304, 2304, bytes], "{source}");
        assert!((1..=128).contains(&facts["max_root_triangles"].as_u64().unwrap()));
        assert!((1..=8192).contains(&facts["max_head_bytes"].as_u64().unwrap()));
    }
    assert!(shell.run("vgeo-inspect out", 0).stdout.contains("source triangles     2,304"));
    let geometry = &shell.json("out/build.json")["geometries"][0];
    assert_eq!((&geometry["levels"][0]["triangles"], &geometry["bytes"]), (&json!(2304), &json!(bytes)));
    assert!(shell.run("vgeo-convert torus.obj -o out", 0).stdout.contains("0 built, 1 up to date"));
}

#[test]
fn an_export_is_in_world_space_and_its_error_in_world_units() {
    let shell = Shell::converted();
    shell.run("vgeo-convert torus.obj -o large --up z --scale 128 --page-size 4KiB --jobs 1 --memory 512MiB", 0);
    let export = |arguments: &str| {
        let triangles = shell.inspect(&format!("{arguments} --export cut.ply"))["exported_triangles"].clone();
        let loaded = import(&[shell.path("cut.ply")], false).models[0].parts[0].load().unwrap();
        assert_eq!(triangles, loaded.mesh.triangles.len());
        let height = loaded.precise_positions.iter().map(|position| position[1]).fold(0.0, f64::max);
        (loaded.mesh.triangles.len(), height)
    };
    let depth = samples::torus(48, 24).positions.iter().map(|position| position[2]).fold(0.0, f32::max);
    let (triangles, height) = export("large");
    assert!(triangles == 2304 && (height - 128.0 * f64::from(depth)).abs() < 0.1, "{triangles} {height}");
    let coarse = export("out --error 0.25").0;
    assert!(coarse < 2304 && export("large --error 32").0 == coarse);
}

#[test]
fn an_export_replaces_no_part_of_any_scene() {
    let shell = Shell::converted();
    let (container, mut manifest) = (shell.container(), shell.json("out/scene.json"));
    let bytes = fs::read(shell.path(&container)).unwrap();
    shell.write("renamed", &bytes);
    shell.write("out/pack", [&[0; 16], &bytes[..]].concat());
    (manifest["geometries"][0]["file"], manifest["geometries"][0]["offset"]) = (json!("pack"), json!(16));
    shell.write("out/packed.json", manifest.to_string());

    shell.refuses(&format!("vgeo-inspect {container} --export {container}"), &container, "part of a scene");
    let names = fs::read_dir(shell.path("out")).unwrap().map(|file| file.unwrap().file_name());
    for file in names.map(|name| format!("out/{}", name.display())).chain(["renamed".into()]) {
        let before = fs::read(shell.path(&file)).unwrap();
        shell.refuses(&format!("vgeo-inspect out/packed.json --export {file}"), &file, "part of a scene");
        assert_eq!(fs::read(shell.path(&file)).unwrap(), before);
    }
}

#[test]
#[cfg(unix)]
fn an_output_appears_whole_and_keeps_links_permissions_and_streams() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let shell = Shell::converted();
    let (file, link) = (shell.path("private.ply"), shell.path("link.ply"));
    shell.write("private.ply", "old");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private.ply", &link).unwrap();
    let cut_short = |out: &mut dyn std::io::Write| out.write_all(&[0; 1 << 16]).and(Err(std::io::Error::other("full")));
    assert!(vgeo_cli::output::write(&link, cut_short).is_err());
    assert_eq!((fs::read(&file).unwrap(), fs::read_dir(shell.path("")).unwrap().count()), (b"old".into(), 4));

    shell.run("vgeo-inspect out --export link.ply", 0);
    let ply = fs::read(&file).unwrap();
    assert!(ply.starts_with(b"ply") && link.is_symlink());
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    shell.write("log", "first\n");
    let log = fs::File::options().append(true).open(shell.path("log")).unwrap();
    assert!(shell.command("vgeo-inspect out --export /dev/stdout").stdout(log).status().unwrap().success());
    assert!(fs::read(shell.path("log")).unwrap().starts_with(&[b"first\n", &ply[..]].concat()));
}

#[test]
fn shards_and_the_options_of_a_scene() {
    let shell = Shell::new();
    shell.write_obj("fog card.obj", &samples::torus(4, 4));
    for shard in ["1/2", "2/2"] {
        shell.run(&format!("vgeo-convert torus.obj fog~card.obj -o out --shard {shard}"), 0);
    }
    shell.refuses("vgeo-scene out/build.1.json", "build.1.json", "no report is given for 2/2");
    let options = "--camera -1,~2,~-3.5,0,0,0,45 --sun -1,1,0 --exclude fog* --exclude nothing";
    let ran = shell.run(&format!("vgeo-scene out/build.2.json out/build.1.json {options}"), 0);
    assert!(ran.stdout.contains("1 instance (1 excluded)") && ran.stderr.contains("\"nothing\" matches no"));
    let scene = shell.json("out/scene.json");
    assert_eq!(scene["camera"], json!({"eye": [-1, 2, -3.5], "at": [0, 0, 0], "fov": 45}));
    assert_eq!(scene["sun"], json!([-1, 1, 0]));
    shell.run("vgeo-scene out/build.1.json out/build.2.json -o all.json", 0);
    assert_eq!(shell.inspect("all.json")["containers"], 2);
}

#[test]
fn a_rerun_keeps_what_was_chosen_for_the_scene() {
    let shell = Shell::new();
    shell.write_obj("secret.obj", &samples::torus(4, 4));
    let convert = || shell.run("vgeo-convert . -o out", 0).stderr.contains("given to vgeo-scene are kept");
    assert!(!convert());
    let plain = shell.json("out/scene.json");
    let choose = || shell.run("vgeo-scene out/build.json --camera 1,2,3,0,0,0 --sun 0,1,0 --exclude secret", 0);
    choose();
    let chosen = shell.json("out/scene.json");
    shell.run("vgeo-scene out/build.json -o out/other.json", 0);
    assert!(convert() && convert() && !chosen.to_string().contains("secret"));
    assert_eq!(shell.json("out/scene.json"), chosen);

    shell.run("vgeo-scene out/build.json", 0);
    assert!(!convert() && shell.json("out/scene.json") == plain);
    choose();
    fs::remove_file(shell.path("out/scene.json")).unwrap();
    assert!(!convert() && !convert() && shell.json("out/scene.json") == plain);
}

#[test]
fn a_degenerate_mesh_is_an_error_only_alone() {
    let shell = Shell::new();
    shell.write("line.obj", "v 0 0 0\nv 1 0 0\nf 1 2 2\n");
    shell.refuses("vgeo-convert line.obj -o out", "line.obj", "degenerate");
    shell.refuses("vgeo-convert torus.obj -o out --precision 100", "torus.obj", "degenerate at a precision");
    assert!(shell.run("vgeo-convert . -o out", 0).stderr.contains("degenerate triangles skipped: 1"));
}

#[test]
fn one_bad_file_is_named_and_the_rest_is_a_scene() {
    let shell = Shell::new();
    shell.write("bad.obj", "v 0 0 0\nf 1 1 \x1b[2J\n");
    let ran = shell.run("vgeo-convert . -o out", 1);
    assert!(ran.stderr.contains("bad.obj: line 2") && ran.stdout.contains("1 built, 0 up to date, 1 failed"));
    assert_eq!(shell.inspect("out")["containers"], 1);
    assert!(shell.run("vgeo-scene out/build.json", 0).stderr.contains("the scene lacks"));
}

#[test]
fn convert_refuses_what_it_cannot_read_or_write() {
    let shell = Shell::new();
    shell.write("cut.glb", b"glTF\x02\0\0\0\xff\0\0\0");
    shell.write("newer.glb", b"glTF\x03\0\0\0\x0c\0\0\0");
    shell.write("foreign.ply", b"\x89PNG\r\n");
    shell.write("empty.stl", b"");
    shell.write("other/model.fbx", b"Kaydara");
    for (file, cause) in [
        ("gone.obj", "os error 2"),
        ("cut.glb", "cut short"),
        ("newer.glb", "version 3"),
        ("foreign.ply", "not a PLY file"),
        ("empty.stl", "empty"),
        ("other/model.fbx", "not a glTF"),
        ("other", "holds no glTF"),
    ] {
        shell.refuses(&format!("vgeo-convert {file} -o out"), file, cause);
    }
    assert!(!shell.path("out").exists());
    shell.refuses("vgeo-convert torus.obj -o out --memory 1KiB", "torus.obj", "MiB of memory");
    shell.refuses("vgeo-convert torus.obj -o cut.glb", "cut.glb", "exists");
    shell.write("out/scene.json", "mine");
    shell.refuses("vgeo-convert torus.obj -o out", "scene.json", "will not replace");
}

#[test]
fn scene_refuses_what_is_not_a_report_and_keeps_what_is_not_its_own() {
    let shell = Shell::converted();
    let report = fs::read_to_string(shell.path("out/build.json")).unwrap();
    shell.write("out/cut.json", &report[..100]);
    shell.write("out/newer.json", report.replacen("\"version\":1", "\"version\":2", 1));
    for (file, cause) in [
        ("out/gone.json", "os error 2"),
        ("out/cut.json", "not a readable build report"),
        ("out/newer.json", "version 2"),
        ("out/scene.json", "not a build report"),
    ] {
        shell.refuses(&format!("vgeo-scene {file}"), file, cause);
    }
    shell.refuses("vgeo-scene out/build.json -o torus.obj", "torus.obj", "will not replace");
    shell.refuses("vgeo-scene out/build.json -o out/build.json", "build.json", "will not replace");
}

#[test]
fn inspect_refuses_missing_truncated_foreign_newer_and_damaged_containers() {
    let shell = Shell::converted();
    let file = shell.container();
    let whole = fs::read(shell.path(&file)).unwrap();
    let changed = |at: usize| [&whole[..at], &[whole[at].wrapping_add(1)], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (whole[..whole.len() - 1].to_vec(), "truncated"),
        (whole[..20].to_vec(), "truncated"),
        (vec![b'x'; whole.len()], "not a vgeo container"),
        ([&vgeo_format::MAGIC[..], &(vgeo_format::FORMAT_VERSION + 1).to_le_bytes(), &whole[16..]].concat(), "newer"),
        (changed(whole.len() - 1), "checksum"),
    ] {
        shell.write(&file, bytes);
        for source in ["out", &file] {
            shell.refuses(&format!("vgeo-inspect {source} --verify"), &file, cause);
            shell.refuses(&format!("vgeo-inspect {source} --export cut.ply"), &file, cause);
        }
    }
    fs::remove_file(shell.path(&file)).unwrap();
    for source in ["out", &file] {
        shell.refuses(&format!("vgeo-inspect {source}"), &file, "no such file");
    }
    assert!(!shell.path("cut.ply").exists());
}

#[test]
fn a_wrong_call_exits_with_2() {
    let shell = Shell::new();
    let convert = [
        "--up x",
        "--scale 0",
        "--scale -1",
        "--scale nan",
        "--precision 0",
        "--weld -1",
        "--jobs 0",
        "--memory lots",
        "--page-size 1GiB",
        "--shard 3/2",
        "--shard 0/0",
        "--shard 1",
        "--unknown",
    ];
    let scene = [
        "--camera 1,2,3",
        "--camera 1,1,1,1,1,1",
        "--camera 1,0,0,0,0,0,180",
        "--sun 0,0,0",
        "--sun 1,inf,0",
        "--exclude [",
    ];
    let lines = (convert.iter().map(|flag| format!("vgeo-convert torus.obj -o out {flag}")))
        .chain(scene.iter().map(|flag| format!("vgeo-scene build.json {flag}")))
        .chain(
            ["vgeo-convert torus.obj", "vgeo-scene", "vgeo-inspect", "vgeo-inspect out --error 1"].map(String::from),
        );
    lines.for_each(|line| assert!(shell.run(&line, 2).stdout.is_empty()));
    assert!(!shell.path("out").exists());
}

#[test]
fn help_has_an_example_and_version_the_name() {
    let shell = Shell::new();
    for tool in ["vgeo-convert", "vgeo-scene", "vgeo-inspect"] {
        assert!(shell.run(&format!("{tool} --help"), 0).stdout.contains(&format!("Examples:\n  {tool} ")));
        assert_eq!(
            shell.run(&format!("{tool} --version"), 0).stdout,
            format!("{tool} {}\n", env!("CARGO_PKG_VERSION"))
        );
    }
}

#[test]
fn closed_output_is_no_panic() {
    let shell = Shell::new();
    let closed = || std::io::pipe().unwrap().1;
    for (line, status) in [
        ("vgeo-convert torus.obj -o out", 0),
        ("vgeo-scene out/build.json --exclude nothing", 0),
        ("vgeo-inspect out --json", 0),
        ("vgeo-inspect gone", 1),
    ] {
        assert_eq!(
            shell.command(line).stdout(closed()).stderr(closed()).status().unwrap().code(),
            Some(status),
            "{line}"
        );
    }
}

#[test]
fn after_a_kill_the_old_scene_opens_and_a_rerun_goes_on() {
    let shell = Shell::converted();
    (0..40).for_each(|at| shell.write_obj(&format!("rocks/{at}.obj"), &samples::rock(3000, at)));
    let containers = || {
        let entries = fs::read_dir(shell.path("out")).unwrap().flatten();
        entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "vgeo")).count()
    };
    let mut running = shell.command("vgeo-convert rocks -o out --jobs 1").stdout(Stdio::null()).spawn().unwrap();
    while containers() < 4 && running.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    running.kill().unwrap();
    running.wait().unwrap();
    // On a busy machine the run may have ended before the kill. Either scene must be whole.
    assert!([1, 40].contains(&shell.inspect("out --verify")["containers"].as_u64().unwrap()));

    let new = containers() - 1;
    let summary = shell.run("vgeo-convert rocks -o out", 0).stdout;
    // The last one may be in place and not yet in the journal.
    assert!([new - 1, new].iter().any(|done| summary.contains(&format!(" {done} up to date"))), "{new}: {summary}");
    assert_eq!(shell.inspect("out --verify")["containers"], 40);
}

//! The files of a windowless run, against the source's own triangles.

use std::{fmt::Write, fs};

use glam::{DVec2, DVec3, uvec2};
use serde_json::{Value, json};
use vgeo_build::accuracy::{self, Bvh, Triangle};
use vgeo_render::View;

use crate::support::{CAMERA, Folder, MODELS, number, pixels, source_triangles};

/// Rows from the top.
fn read_pfm(bytes: &[u8]) -> Vec<f32> {
    let values = bytes.strip_prefix(b"Pf\n96 64\n-1.0\n").unwrap().as_chunks().0;
    values.rchunks(96).flatten().map(|value| f32::from_le_bytes(*value)).collect()
}

fn read_ply(bytes: &[u8]) -> Vec<Triangle> {
    let end = bytes.windows(11).position(|window| window == b"end_header\n").unwrap() + 11;
    let header = std::str::from_utf8(&bytes[..end]).unwrap();
    let count: usize = header.lines().find_map(|line| line.strip_prefix("element vertex ")).unwrap().parse().unwrap();
    let (vertices, faces) = bytes[end..].split_at(24 * count);
    let coordinates: Vec<f64> = vertices.as_chunks().0.iter().map(|value| f64::from_le_bytes(*value)).collect();
    let corner =
        |index: &[u8]| DVec3::from_slice(&coordinates[3 * u32::from_le_bytes(index.try_into().unwrap()) as usize..]);
    faces.chunks(13).map(|face| [1, 5, 9].map(|at| corner(&face[at..at + 4]))).collect()
}

#[test]
fn depth_is_that_of_a_ray_cast_though_the_picture_is_jittered() {
    let (folder, surface) = (Folder::new(), Bvh::new(&source_triangles()));
    let view = View::of_camera(&CAMERA, uvec2(96, 64));
    for raster in ["auto", "compute32", "hardware"] {
        folder.run(&format!(". --tau 0.01 --raster {raster} --screenshot picture.png --depth depth.pfm"));
        let depths = read_pfm(&folder.read("depth.pfm"));
        let is_wrong = |&(index, &depth): &(u32, &f32)| {
            let offset =
                (uvec2(index % 96, index / 96).as_dvec2() + 0.5 - DVec2::new(48.0, 32.0)) / view.pixels_per_unit();
            let hit = surface.cast(view.eye, view.rotation * DVec3::new(offset.x, -offset.y, -1.0));
            (hit.map_or(0.0, |hit| hit.distance) - f64::from(depth)).abs() > 0.004
        };
        // A tenth of a pixel of jitter would move hundreds.
        let wrong = (0..).zip(&depths).filter(is_wrong).count();
        assert!(wrong <= 30, "{raster}: {wrong} pixels");
        assert!((1500..5000).contains(&depths.iter().filter(|depth| **depth > 0.0).count()));
    }
}

#[test]
fn the_exported_cut_is_closed_outward_and_what_the_state_counts() {
    let folder = Folder::new();
    let volume = |triangles: &[Triangle]| triangles.iter().map(|[a, b, c]| a.dot(b.cross(*c)) / 6.0).sum::<f64>();
    for stop in ["--tau 0.2", "--frames 1", "--frames 4 --tau 0.01"] {
        let state = folder.state(&format!("scene.json --cull none --export-cut cut.ply {stop}"));
        let cut = read_ply(&folder.read("cut.ply"));
        assert_eq!(accuracy::open_edges(&cut), 0, "{stop}");
        assert!(!cut.is_empty() && state["cut"]["triangles_drawn"] == cut.len(), "{stop}: {}", state["cut"]);
        if state["frame"]["settled"] == true {
            assert!((volume(&cut) / volume(&source_triangles()) - 1.0).abs() < 0.05, "{stop}");
        } else {
            assert!(stop.contains("frames"));
        }
    }
}

#[test]
fn the_state_has_every_reading_and_its_link_gives_the_same_picture() {
    let folder = Folder::new();
    let words = ". --eye -3,2.25,-1e0 --at 0,0.1,0 --fov 40 --tau 0.5 --colors normals --mirrored flip";
    let state = folder.state(&format!("{words} --screenshot first.png"));
    let scene = ["containers", "failed", "instances", "mirrored"].map(|key| number(&state["scene"][key]));
    assert_eq!(scene, [2.0, 0.0, 3.0, 1.0]);
    assert_eq!(state["scene"]["instanced_triangles"], source_triangles().len());
    for key in [
        "/cut/clusters_drawn",
        "/cut/clusters_tested",
        "/cut/nodes_visited",
        "/residency/ram_bytes",
        "/residency/vram_bytes",
        "/residency/resident_pages",
        "/residency/bytes_read",
        "/residency/requests",
        "/frame/cpu_ms",
    ] {
        assert!(number(state.pointer(key).unwrap()) > 0.0, "{key}");
    }
    for key in
        ["/cut/clamped", "/cut/overflowed", "/residency/evictions", "/residency/refused", "/residency/failed_pages"]
    {
        assert_eq!(state.pointer(key).unwrap(), 0, "{key}");
    }
    assert_eq!(["width", "height", "settled"].map(|key| &state["frame"][key]), [&json!(96), &json!(64), &json!(true)]);
    assert_eq!((&state["camera"]["eye"], number(&state["cut"]["tau"])), (&json!([-3.0, 2.25, -1.0]), 0.5));

    // From another folder, and with a flag that overrides the link's own.
    let (link, elsewhere) = (state["camera"]["link"].as_str().unwrap(), Folder::new());
    fs::remove_file(elsewhere.path("scene.json")).unwrap();
    assert_eq!(elsewhere.picture(link), pixels(&folder.read("first.png")));
    assert_eq!(elsewhere.state(&format!("{link} --tau 3"))["camera"]["link"], link.replace("tau=0.5", "tau=3.0"));
}

#[test]
fn a_tour_has_a_reading_for_each_pose_a_trace_and_no_dropout() {
    let folder = Folder::new();
    let poses = json!([
        { "eye": [0, 30, 60], "at": [0, 0, 0] },
        { "eye": [0, 2, 4], "at": [0, 0, 0], "fov": 45, "frames": 4, "note": "unknown keys are passed over" },
        { "eye": [3, 2, 2], "at": [0, 0, 0], "tau": 8, "frames": 4 },
    ]);
    folder.write("tour.json", format!("\u{feff}{poses}"));
    let state = folder.state(". --tour tour.json --catch 0.01 --trace trace.json");
    let readings = state["tour"].as_array().unwrap();
    let each = |key: &str| readings.iter().map(|reading| reading.pointer(key).unwrap().clone()).collect::<Value>();
    assert_eq!(each("/camera/eye/1"), json!([30.0, 2.0, 2.0]));
    assert_eq!((each("/camera/fov"), each("/frame/settled")), (json!([50.0, 45.0, 45.0]), json!([true, true, true])));
    let triangles = each("/cut/triangles_drawn");
    assert!(number(&triangles[1]) > number(&triangles[0]).max(number(&triangles[2])), "{triangles}");

    let frames = number(&state["frame"]["number"]) as usize;
    assert_eq!((&state["caught"], state["catch_log"].as_array().unwrap().len()), (&json!([]), frames));
    let trace = folder.json("trace.json");
    assert_eq!(
        ["tau", "width", "containers", "instances"].map(|key| number(&trace["otherData"][key])),
        [8.0, 96.0, 2.0, 3.0]
    );
    let slices = |track: u32| {
        trace["traceEvents"].as_array().unwrap().iter().filter(move |event| event["ph"] == "X" && event["tid"] == track)
    };
    assert_eq!(slices(1).count(), frames);
    assert_eq!(slices(2).count() > frames, !state["frame"]["gpu_ms"].is_null());
    for (earlier, later) in slices(2).zip(slices(2).skip(1)) {
        assert!(number(&earlier["ts"]) + number(&earlier["dur"]) <= number(&later["ts"]) + 1e-3);
    }
}

#[test]
fn any_field_of_view_that_a_manifest_may_have_is_kept() {
    let folder = Folder::new();
    for fov in [0.0005, 179.5] {
        let mut manifest = folder.json("scene.json");
        manifest["camera"]["fov"] = json!(fov);
        folder.write("scene.json", manifest.to_string());
        let camera = &folder.state(". --frames 1 --shadows on --ao on")["camera"];
        assert_eq!((&camera["fov"], &camera["eye"]), (&json!(fov), &json!(CAMERA.eye)));
        assert_eq!(folder.state(&format!("{} --frames 1", camera["link"].as_str().unwrap()))["camera"]["fov"], fov);
    }
}

#[test]
fn a_small_budget_is_kept_and_a_huge_one_reported() {
    let folder = Folder::new();
    let state = folder.state(". --tau 0.01 --vram 24KiB");
    assert!(number(&state["residency"]["vram_bytes"]) <= 24576.0 && state["frame"]["settled"] == true);
    assert!(number(&state["residency"]["refused"]) > 0.0 && number(&state["cut"]["clamped"]) > 0.0);
    assert!(folder.run(". --vram 64GiB --frames 1 --depth depth.pfm").contains("not 64.0 GiB"));
}

#[test]
fn a_mesh_is_converted_once_and_again_when_it_changes() {
    let folder = Folder::new();
    let save = |triangles: usize| {
        let (mesh, mut text) = (&MODELS[1].1.mesh, String::new());
        mesh.positions.iter().for_each(|[x, y, z]| writeln!(text, "v {x} {y} {z}").unwrap());
        mesh.triangles[..triangles]
            .iter()
            .for_each(|[a, b, c]| writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1).unwrap());
        folder.write("rock.OBJ", text);
    };
    let open = |triangles: usize| {
        assert_eq!(folder.state("rock.OBJ --frames 1")["scene"]["source_triangles"], triangles);
        let cache = fs::read_dir(folder.path("cache")).unwrap().next().unwrap().unwrap().path();
        let containers =
            fs::read_dir(cache).unwrap().flatten().filter(|file| file.path().extension() == Some("vgeo".as_ref()));
        containers.map(|file| (file.file_name(), file.metadata().unwrap().modified().unwrap())).collect::<Vec<_>>()
    };
    save(3000);
    let first = open(3000);
    assert_eq!(first, open(3000));
    save(2000);
    assert_eq!(open(2000).len(), 1);
}

#[test]
fn a_tiny_model_looks_as_it_does_at_any_size() {
    let folder = Folder::new();
    let picture = |scale: f64| {
        let (mesh, mut text) = (&MODELS[0].1.mesh, String::new());
        for [x, y, z] in mesh.positions.iter().map(|position| position.map(|value| f64::from(value) * scale)) {
            writeln!(text, "v {x:e} {y:e} {z:e}").unwrap();
        }
        mesh.triangles.iter().for_each(|[a, b, c]| writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1).unwrap());
        folder.write("torus.obj", text);
        folder.picture("torus.obj --no-taa --shadows on --ao on --background 255,0,255")
    };
    let usual = picture(1.0);
    assert!(usual.iter().filter(|&&pixel| pixel != [255, 0, 255]).count() > 500);
    // Powers of two, which round alike. The first makes it about 1e-7 across.
    for exponent in [-25, -33] {
        let differs = |(a, b): &(&[u8; 3], [u8; 3])| a.iter().zip(b).any(|(a, b)| a.abs_diff(*b) > 4);
        let differing = usual.iter().zip(picture(2f64.powi(exponent))).filter(differs).count();
        assert!(differing <= 10, "2^{exponent}: {differing} pixels");
    }
}

#[test]
fn an_edited_image_is_converted_again_and_no_output_replaces_it() {
    let folder = Folder::new();
    folder.write("a.mtl", "newmtl m\nmap_Kd oak.tga");
    folder.write("a.obj", "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1");
    for grey in [50, 200] {
        let one_pixel = [&[0, 0, 2][..], &[0; 9], &[1, 0, 1, 0, 24, 0], &[grey; 3]].concat();
        folder.write("oak.tga", &one_pixel);
        folder.run("a.obj --frames 1");
        let cache = fs::read_dir(folder.path("cache")).unwrap().next().unwrap().unwrap().path();
        let manifest = vgeo_render::format::Manifest::parse(&fs::read(cache.join("scene.json")).unwrap()).unwrap();
        assert_eq!(manifest.textures[0].mean, [grey, grey, grey, 255]);
        let files = fs::read_dir(cache).unwrap().flatten();
        assert_eq!(files.filter(|file| file.path().extension() == Some("vgeotex".as_ref())).count(), 1);

        let (status, messages) = folder.attempt("a.obj --screenshot oak.tga");
        assert!(status == Some(1) && messages.contains("one of the mesh's images"), "{messages}");
        assert_eq!(folder.read("oak.tga"), one_pixel);
    }
}

#[test]
fn the_sample_is_closed_streams_and_has_mirrored_instances() {
    let folder = Folder::new();
    let state = folder.state("--cull none --export-cut cut.ply");
    assert!(number(&state["scene"]["mirrored"]) > 0.0 && number(&state["residency"]["requests"]) > 0.0);
    assert_eq!(accuracy::open_edges(&read_ply(&folder.read("cut.ply"))), 0);
}

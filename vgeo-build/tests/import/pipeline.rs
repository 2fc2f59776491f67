//! The conversion: shared grids, merging, memory, reruns and unrelated files in the output folder.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use glam::DVec3;
use serde_json::json;
use vgeo_build::{
    BuildOptions, Mesh,
    convert::{ConvertError, ConvertOptions, Up, convert},
    estimate_build_memory,
    import::import,
    plan::{ConversionPlan, LoadedPart, MeshSize, Model, Part},
    samples,
};

use super::{support::*, writers::*};

const SURVEY: DVec3 = DVec3::new(512_345.678, 5_412_345.678, 312.5);

fn tori(count: u32) -> ConversionPlan {
    plan((0..count).map(|at| model(&format!("torus {at}"), samples::torus(20 + at, 12))))
}

/// `mesh` cut into runs of triangles.
fn tiles(mesh: &Mesh, count: usize) -> Vec<Mesh> {
    let tile = |triangles: &[[u32; 3]]| Mesh { triangles: triangles.into(), ..mesh.clone() };
    mesh.triangles.chunks(mesh.triangles.len().div_ceil(count)).map(tile).collect()
}

fn containers_written(folder: &Path) -> BTreeMap<String, SystemTime> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let written =
        entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.metadata().unwrap().modified().unwrap()));
    written.filter(|(name, _)| name.ends_with(".vgeo")).collect()
}

fn threads(count: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap()
}

#[test]
fn survey_coordinates_are_as_precise_as_those_at_the_origin() {
    let (scratch, mesh) = (Scratch::new(), samples::torus(24, 12));
    let [near, far] = [DVec3::ZERO, SURVEY].map(|offset| {
        let out = scratch.path(&offset.x.to_string());
        let report =
            convert_into(import(&[scratch.write("a.obj", obj(&mesh, offset))], false), &out, &Default::default())
                .report;
        let (precision, source) = (report.geometries[0].build.precision, soup_of(&mesh).concat());
        for corner in surface(&out, 0.0).concat() {
            assert!(source.iter().any(|&point| point.distance(corner - offset) <= precision));
        }
        precision
    });
    assert!((far / near - 1.0).abs() < 1e-3);
}

#[test]
fn up_and_scale_move_the_instances_the_camera_and_the_sun() {
    let (scratch, mut plan) = (Scratch::new(), tori(1));
    plan.camera = Some(vgeo_format::Camera { eye: [1.0, 2.0, 3.0], at: [0.0; 3], fov: 40.0 });
    plan.sun = Some([0.0, 0.0, 1.0]);
    convert_into(plan, &scratch.path(""), &ConvertOptions { up: Up::Z, scale: 2.0, ..Default::default() });
    let manifest = manifest(&scratch.path(""));
    assert_eq!(
        manifest.instances[0].world_from_object().transform_point3(DVec3::new(1.0, 2.0, 3.0)).to_array(),
        [2.0, 6.0, -4.0]
    );
    assert_eq!((manifest.camera.unwrap().eye, manifest.sun), ([2.0, 6.0, -4.0], Some([0.0, 1.0, 0.0])));
}

#[test]
fn precision_holds_after_the_nodes_have_scaled_the_mesh() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::of(&samples::torus(12, 8)));
    gltf.root(json!({"mesh": 0, "scale": [1, 100, 1]}));
    let options =
        ConvertOptions { build: BuildOptions { precision: Some(0.5), ..Default::default() }, ..Default::default() };
    let report =
        convert_into(import(&[scratch.write("a.glb", gltf.glb())], false), &scratch.path("out"), &options).report;
    assert_eq!(report.geometries[0].build.precision, 0.005);
}

#[test]
fn split_primitives_of_a_mesh_share_a_grid_and_an_origin() {
    let (scratch, mut gltf, mut mesh) = (Scratch::new(), Gltf::new(), samples::torus(24, 12));
    mesh.positions.iter_mut().for_each(|position| position[0] += 1000.0);
    // Alone, the small one would take a finer grid and another origin.
    let (small, large) = mesh.triangles.split_at(2);
    let primitives =
        [small, large].map(|triangles| gltf.primitive(&Mesh { triangles: triangles.into(), ..mesh.clone() }));
    gltf.place(&primitives);
    let out = scratch.path("out");
    let report = convert_into(import(&[scratch.write("a.glb", gltf.glb())], false), &out, &split()).report;
    let [small, large] = &report.geometries[..] else { panic!("{report:?}") };
    assert_eq!((small.origin, small.build.precision), (large.origin, large.build.precision));
    assert_eq!((small.origin[0], open_edges(&surface(&out, 0.0))), (1000.0, 0));
}

#[test]
fn merged_tiles_have_no_crack_at_any_level() {
    let scratch = Scratch::new();
    for (at, tile) in tiles(&samples::rock(6000, 1), 5).iter().enumerate() {
        scratch.write(&format!("tiles/{at}/tile.obj"), obj(tile, SURVEY));
    }
    scratch.write("tiles/._tile.obj", "\0\x05\x16\x07");
    scratch.write("tiles/notes.txt", "not a mesh");
    let out = scratch.path("out");
    let report = convert_into(
        import(&[scratch.path("tiles"), scratch.path("tiles/0/tile.obj")], true),
        &out,
        &Default::default(),
    )
    .report;
    let ([merged], []) = (&report.geometries[..], &report.failures[..]) else { panic!("{report:?}") };
    assert_eq!(merged.build.source_triangles, samples::rock(6000, 1).triangles.len() as u64);
    assert!(merged.build.levels.len() > 3);
    merged.build.levels.iter().for_each(|level| assert_eq!(open_edges(&surface(&out, level.error)), 0));
}

#[test]
fn merged_primitives_keep_their_materials_and_instances_and_lose_only_the_bad_one() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::new());
    let mut tiles = tiles(&samples::torus(6, 4), 4);
    tiles[3].triangles[0][0] = 999;
    let mut primitives: Vec<_> = tiles.iter().map(|tile| gltf.primitive(tile)).collect();
    primitives.iter_mut().zip([1, 0, 1, 0]).for_each(|(primitive, material)| primitive["material"] = material.into());
    gltf.json["materials"] = json!([{"name": "a"}, {"name": "b"}]);
    gltf.place(&primitives);
    gltf.root(json!({"mesh": 0}));
    let mut plan = import(&[scratch.write("a.glb", gltf.glb())], false);
    plan.merge_parts();
    let loaded = plan.models[0].parts[0].load().unwrap();
    assert_eq!((plan.models[0].parts.len(), plan.models[0].placements.len()), (1, 2));
    assert_eq!(loaded.mesh.slots, [[0; 12], [1; 12], [0; 12]].concat());
    assert_eq!(loaded.materials.iter().map(|material| &material.name).collect::<Vec<_>>(), ["b", "a"]);
    assert!(loaded.failures.len() == 1 && loaded.failures[0].source.ends_with("primitive 3"));
}

#[test]
fn merging_files_turns_mirrored_faces_outward_and_fills_missing_attributes() {
    let (scratch, mut gltf) = (Scratch::new(), Gltf::new());
    let positions = gltf.accessor("VEC3", F32, &[[0f32; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
    let normals = gltf.accessor("VEC3", F32, &[[0f32, 0.0, 1.0]; 3]);
    gltf.place(&[json!({"attributes": {"POSITION": positions, "NORMAL": normals}})]);
    gltf.json["nodes"][0]["scale"] = json!([1, 1, -2]);
    let files =
        [scratch.write("a.glb", gltf.glb()), scratch.write("b.obj", "v 0 0 0 1 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3")];
    let loaded = import(&files, true).models[0].parts[0].load().unwrap();
    assert_eq!(soup(&loaded), [[DVec3::ZERO, DVec3::Y, DVec3::X], [DVec3::ZERO, DVec3::X, DVec3::Y]]);
    assert_eq!(loaded.mesh.normals, [[[0.0, 0.0, -1.0]; 3], [[0.0; 3]; 3]].concat());
    assert_eq!(loaded.mesh.colors[2..4], [[255; 4], [255, 0, 0, 255]]);
}

#[test]
fn a_part_that_fails_or_cannot_fit_costs_only_itself() {
    let (scratch, mut plan) = (Scratch::new(), tori(2));
    let small = MeshSize { triangles: 1, vertices: 3 };
    plan.models[1].parts.extend([
        Part::new("broken", small, || Err("no good".into())),
        Part::new("huge", MeshSize { triangles: 1 << 30, vertices: 1 << 29 }, || panic!("it is refused unread")),
        Part::new("faulty", small, || std::panic::resume_unwind(Box::new(()))),
    ]);
    let (mut seen, mut last) = (Vec::new(), (0, 0));
    let options = ConvertOptions { memory: 1 << 30, ..Default::default() };
    let converted = convert(plan, &scratch.path(""), &options, |progress| {
        seen.extend(progress.failures.iter().map(|failure| (failure.source.clone(), progress.geometries_done)));
        last = (progress.geometries_done, progress.triangles - progress.triangles_done);
    });
    let causes: Vec<_> = converted.unwrap().report.failures.into_iter().map(|failure| failure.cause).collect();
    assert!(causes.len() == 3 && causes[0] == "no good" && causes[1].contains("MiB of memory"), "{causes:?}");
    assert_eq!((&seen[0], last), (&("huge".into(), 1), (5, 0)));
    assert_eq!(manifest(&scratch.path("")).geometries.len(), 2);
}

#[test]
fn a_scene_past_a_manifests_limits_is_refused_before_any_work() {
    let parts = (0..3000).map(|_| Part::new("", MeshSize::default(), || panic!("it is refused unread"))).collect();
    let model = Model { name: "a".into(), parts, placements: vec![placed("", [0.0; 3]); 3000] };
    let error = convert(plan([model]), &Scratch::new().path(""), &split(), |_| {}).unwrap_err();
    assert!(error.to_string().contains("9000000 instances are more than the limit"), "{error}");
}

#[test]
fn jobs_start_largest_first_and_only_as_many_as_fit() {
    let (loading, most, order) =
        (Arc::new(AtomicU64::new(0)), Arc::new(AtomicU64::new(0)), Arc::new(std::sync::Mutex::new(Vec::new())));
    let watched = |at: u64| {
        let (loading, most, order) = (loading.clone(), most.clone(), order.clone());
        Model::generated("a", 1_000_000 + at, Vec::new(), vec![placed("", [0.0; 3])], move || {
            order.lock().unwrap().push(at);
            most.fetch_max(loading.fetch_add(1, SeqCst) + 1, SeqCst);
            std::thread::sleep(Duration::from_millis(5));
            loading.fetch_sub(1, SeqCst);
            samples::torus(30, 20)
        })
    };
    for room in [1, 2] {
        let memory = estimate_build_memory(1_000_000, 500_000) * (2 * room + 1) / 2;
        let options = ConvertOptions { memory, ..Default::default() };
        threads(6).install(|| convert_into(plan((0..8).map(watched)), &Scratch::new().path(""), &options));
        assert!(most.load(SeqCst) <= room);
    }
    assert_eq!(order.lock().unwrap()[..8], [7, 6, 5, 4, 3, 2, 1, 0]);
}

#[test]
fn a_part_that_was_underestimated_waits_for_room_or_is_refused() {
    let mesh = samples::torus(100, 50);
    let need = estimate_build_memory(10_000, 5000);
    let understated = || {
        let mesh = mesh.clone();
        let part =
            Part::new("a", MeshSize::default(), move || Ok(LoadedPart { mesh: mesh.clone(), ..LoadedPart::default() }));
        Model { parts: vec![part], ..model("a", Mesh::default()) }
    };
    let run = |memory| {
        convert(
            plan([0; 3].map(|_| understated())),
            &Scratch::new().path(""),
            &ConvertOptions { memory, ..Default::default() },
            |_| {},
        )
    };
    assert_eq!(run(2 * estimate_build_memory(0, 0)).unwrap().report.geometries.len(), 3);
    assert!(run(need - 1).unwrap_err().to_string().contains("MiB of memory"));
}

#[test]
fn the_scene_is_the_same_on_one_thread_and_on_many() {
    let [one, many] = [1, 5].map(|count| {
        let scratch = Scratch::new();
        threads(count).install(|| convert_into(tori(9), &scratch.path(""), &Default::default()));
        fs::read(scratch.path("scene.json")).unwrap()
    });
    assert_eq!(one, many);
}

#[test]
fn a_rerun_builds_only_what_is_new_changed_or_damaged() {
    let scratch = Scratch::new();
    let out = scratch.path("");
    let rerun = |plan| convert_into(plan, &out, &Default::default()).up_to_date;
    assert_eq!(rerun(tori(4)), 0);
    let (written, scene) = (containers_written(&out), manifest(&out));
    assert_eq!((rerun(tori(4)), containers_written(&out)), (4, written.clone()));

    // What a kill or a crash leaves: no report, a torn journal line, a partial file, damage.
    fs::remove_file(out.join("build.json")).unwrap();
    let journal = out.join(".vgeo-journal-all");
    fs::write(&journal, [fs::read(&journal).unwrap(), br#"{"key":"12"#.into()].concat()).unwrap();
    let partial = scratch.write(".vgeo-partial-all-abc123", "half");
    fs::remove_file(out.join(&scene.geometries[0].file)).unwrap();
    fs::write(out.join(&scene.geometries[1].file), vec![0; scene.geometries[1].length as usize]).unwrap();
    assert_eq!((rerun(tori(4)), rerun(tori(4)), manifest(&out), partial.exists()), (2, 4, scene, false));
    containers(&out).iter().for_each(|container| container.verify().unwrap());

    let mut changed = tori(4);
    changed.models[2] = model("torus 2", samples::rock(300, 1));
    assert_eq!((rerun(changed), containers_written(&out).len()), (3, 5));
    let options =
        ConvertOptions { build: BuildOptions { precision: Some(0.01), ..Default::default() }, ..Default::default() };
    assert_eq!(convert_into(tori(4), &out, &options).up_to_date, 0);
}

#[test]
fn a_file_that_vgeo_did_not_write_is_never_replaced() {
    let ours = Scratch::new();
    convert_into(tori(1), &ours.path(""), &Default::default());
    let scene = manifest(&ours.path(""));
    let edited = fs::read_to_string(ours.path("scene.json")).unwrap().replace("torus 0", "my own name");
    for (name, text) in [
        ("scene.json", "{\"mine\": true}"),
        ("scene.json", &edited),
        ("build.json", ""),
        (".vgeo-journal-all", "my notes"),
        (&scene.geometries[0].file, "another product's"),
        (&scene.heads.unwrap().file, "mine"),
    ] {
        let scratch = Scratch::new();
        let path = scratch.write(name, text);
        let error = convert(tori(1), &scratch.path(""), &Default::default(), |_| {}).unwrap_err();
        assert!(matches!(&error, ConvertError::InTheWay(found) if *found == path), "{error}");
        assert_eq!(fs::read_to_string(path).unwrap(), text);
    }
}

#[test]
fn two_runs_do_not_share_a_folder() {
    let (scratch, mut second) = (Scratch::new(), None);
    let run = |on_done: &mut dyn FnMut()| {
        convert(tori(1), &scratch.path(""), &Default::default(), |progress| {
            if progress.geometries_done > 0 {
                on_done();
            }
        })
    };
    run(&mut || second = Some(run(&mut || {}))).unwrap();
    assert!(matches!(second, Some(Err(ConvertError::Busy(_)))));
}

#[test]
fn file_names_are_safe_anywhere_and_distinct_ignoring_case() {
    let long = "long ".repeat(100);
    let names = ["CON", "nul.txt", "Wall", "wall", "../../up", "a:b*c?\"<>|\0. ", "壁", "", "-rf", &long];
    let scratch = Scratch::new();
    convert_into(
        plan(names.into_iter().zip(3..).map(|(name, rings)| model(name, samples::torus(rings, 3)))),
        &scratch.path(""),
        &Default::default(),
    );
    let geometries = manifest(&scratch.path("")).geometries;
    assert!(geometries.iter().map(|geometry| &geometry.name).eq(names));
    for geometry in &geometries {
        let stem = geometry.file.strip_suffix(&format!("-{}.vgeo", geometry.content_id)).unwrap();
        let is_safe = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        assert!((1..=32).contains(&stem.len()) && stem.bytes().all(is_safe) && !stem.starts_with('-'), "{stem}");
    }
    assert_eq!(containers_written(&scratch.path("")).into_keys().collect::<HashSet<_>>().len(), names.len());
}

#[test]
fn a_degenerate_primitive_is_skipped_and_leaves_the_others_as_they_were() {
    let (scratch, torus) = (Scratch::new(), samples::torus(12, 8));
    let point = Mesh { positions: vec![[1e6; 3]; 3], triangles: vec![[0, 1, 2]], ..Mesh::default() };
    let line = Mesh { triangles: vec![[0, 0, 1], [2, 3, 3]], ..torus.clone() };
    let run = |name: &str, meshes: &[&Mesh]| {
        let mut gltf = Gltf::new();
        let primitives: Vec<_> = meshes.iter().map(|mesh| gltf.primitive(mesh)).collect();
        gltf.place(&primitives);
        convert(import(&[scratch.write("a.glb", gltf.glb())], false), &scratch.path(name), &Default::default(), |_| {})
    };
    let [clean, dirty] =
        [run("clean", &[&torus]), run("dirty", &[&point, &torus, &line])].map(|ran| ran.unwrap().report);
    assert_eq!((&dirty.failures[..], dirty.geometries.len()), (&[][..], 1));
    assert_eq!(dirty.geometries[0].content_id, clean.geometries[0].content_id);
    assert!(dirty.notes[0].contains("skipped: 2") && dirty.notes[0].ends_with("primitive 0"), "{:?}", dirty.notes);
    assert!(run("none", &[&line]).unwrap_err().to_string().contains("primitive 0: every triangle is degenerate"));
}

#[test]
fn progress_is_told_while_a_part_is_still_at_work() {
    let calls = Arc::new(AtomicU64::new(0));
    let seen = calls.clone();
    let waiting = Model::generated("a", 192, Vec::new(), vec![placed("", [0.0; 3])], move || {
        while seen.load(SeqCst) < 2 {
            std::thread::sleep(Duration::from_millis(5));
        }
        samples::torus(12, 8)
    });
    let mut told = Vec::new();
    convert(plan([waiting]), &Scratch::new().path(""), &Default::default(), |progress| {
        told.push((progress.geometries_done, progress.triangles_done));
        calls.fetch_add(1, SeqCst);
    })
    .unwrap();
    assert!(told[1] == (0, 0) && told.is_sorted() && told.last() == Some(&(1, 192)), "{told:?}");
}

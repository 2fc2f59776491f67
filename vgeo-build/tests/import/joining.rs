//! What is joined by default, and that its names survive.

use glam::{DVec3, Vec3, vec3};
use serde_json::json;
use vgeo_build::{
    Mesh,
    accuracy::{self, Bvh},
    convert::{ConvertOptions, SceneOptions, write_scene},
    import::import,
    samples,
};
use vgeo_format::Manifest;

use super::{support::*, writers::*};

fn moved(mesh: &Mesh, place: impl Fn(Vec3) -> Vec3) -> Mesh {
    Mesh { positions: mesh.positions.iter().map(|&at| place(at.into()).into()).collect(), ..mesh.clone() }
}

/// A rock's triangles in three slices along X.
fn slices() -> [Mesh; 3] {
    let rock = samples::rock(6000, 1);
    let slice_of = |triangle: &[u32; 3]| ((rock.positions[triangle[0] as usize][0] + 1.0) * 1.5).clamp(0.0, 2.0) as u8;
    [0, 1, 2].map(|slice| Mesh {
        triangles: rock.triangles.iter().copied().filter(|triangle| slice_of(triangle) == slice).collect(),
        ..rock.clone()
    })
}

/// Each mesh is `mesh N` with the material `material N`, and has a node `node N.K` at each of its places along Y.
fn scene(meshes: &[(&Mesh, &[f64])]) -> Vec<u8> {
    let mut gltf = Gltf::new();
    for (index, (mesh, places)) in meshes.iter().enumerate() {
        let mut primitive = gltf.primitive(mesh);
        primitive["material"] = gltf
            .push(
                "materials",
                json!({"name": format!("material {index}"), "emissiveFactor": [index as f64 / 4.0, 0, 0]}),
            )
            .into();
        gltf.push("meshes", json!({"name": format!("mesh {index}"), "primitives": [primitive]}));
        for (copy, y) in places.iter().enumerate() {
            gltf.root(json!({"mesh": index, "name": format!("node {index}.{copy}"), "translation": [0, y, 0]}));
        }
    }
    gltf.glb()
}

fn counts(manifest: &Manifest) -> (usize, usize) {
    (manifest.geometries.len(), manifest.instances.len())
}

fn convert_file(scratch: &Scratch, glb: Vec<u8>, options: &ConvertOptions) -> Manifest {
    convert_into(import(&[scratch.write("a.glb", glb)], false), &scratch.path("out"), options);
    manifest(&scratch.path("out"))
}

fn assert_closed_at_every_level(scratch: &Scratch) {
    for error in [0.0, 0.01, 0.05, 0.3] {
        assert_eq!(open_edges(&surface(&scratch.path("out"), error)), 0, "at {error}");
    }
}

#[test]
fn primitives_meshes_and_files_of_one_surface_do_not_crack() {
    let [a, b, c] = &slices();
    let mut primitives = Gltf::new();
    let list = [a, b, c].map(|slice| primitives.primitive(slice));
    primitives.place(&list);
    for glb in [primitives.glb(), scene(&[(a, &[0.0]), (b, &[0.0]), (c, &[0.0])])] {
        let scratch = Scratch::new();
        assert_eq!(counts(&convert_file(&scratch, glb.clone(), &Default::default())), (1, 1));
        assert_closed_at_every_level(&scratch);
        assert_eq!(counts(&convert_file(&scratch, glb, &split())), (3, 3));
        assert!(open_edges(&surface(&scratch.path("out"), 0.05)) > 0);
    }

    let scratch = Scratch::new();
    for (index, slice) in [a, b, c].into_iter().enumerate() {
        scratch.write(&format!("tiles/{index}.obj"), obj(slice, DVec3::new(5e5, 0.0, 4e6)));
    }
    convert_into(import(&[scratch.path("tiles")], false), &scratch.path("out"), &Default::default());
    assert_closed_at_every_level(&scratch);
}

#[test]
fn only_what_touches_is_joined_and_instancing_is_kept() {
    let ([a, b, c], rock) = (&slices(), &samples::rock(2000, 2));
    let coat = &moved(rock, |at| at * 1.002);
    let slab = |size: Vec3, y: f32| moved(&samples::rock(12, 0), |at| at.signum() * size + Vec3::Y * y);
    let (floor, crate_on_floor) = (&slab(vec3(9.0, 1.0, 9.0), -1.0), &slab(Vec3::ONE, 0.999));
    let many = &Vec::from_iter((0..40).map(|copy| f64::from(copy) * 5.0))[..];
    for (name, meshes, expected) in [
        ("a crate on a floor", &[(floor, &[0.0][..]), (crate_on_floor, &[0.0])][..], (2, 2)),
        ("rocks that intersect", &[(rock, &[0.0]), (rock, &[0.7])], (2, 2)),
        ("slices that are apart", &[(a, &[0.0]), (b, &[0.37])], (2, 2)),
        ("a coat", &[(rock, &[0.0]), (coat, &[0.0]), (floor, &[-5.0])], (2, 2)),
        ("slices that are instanced together", &[(a, many), (b, many), (c, many)], (1, 40)),
        ("a coat on one of two rocks", &[(rock, &[0.0, 5.0]), (coat, &[5.0])], (1, 1)),
        ("a coat on one of many rocks", &[(rock, many), (coat, &[0.0])], (2, 41)),
    ] {
        let scratch = Scratch::new();
        assert_eq!(counts(&convert_file(&scratch, scene(meshes), &Default::default())), expected, "{name}");
        let triangles: usize = meshes.iter().map(|(mesh, places)| mesh.triangles.len() * places.len()).sum();
        assert_eq!(surface(&scratch.path("out"), 0.0).len(), triangles, "{name}");
    }
}

#[test]
fn joined_nodes_keep_their_names_and_can_be_excluded() {
    let ([a, b, c], scratch, places) = (&slices(), Scratch::new(), &[0.0, 5.0][..]);
    let whole = convert_file(&scratch, scene(&[(a, places), (b, places), (c, places)]), &Default::default());
    assert_eq!(whole.names_at(1, 2), Some(["node 2.1", "mesh 2"]));
    assert_eq!(whole.names_at(0, 1), Some(["node 1.0", "mesh 1"]));

    // The material of each slot that is drawn, for each instance.
    let drawn_without = |glob: &str| {
        let options = SceneOptions { exclude: vec![glob.parse().unwrap()], ..Default::default() };
        write_scene(&[scratch.path("out/build.json")], &options, &scratch.path("out/scene.json")).unwrap();
        let manifest = manifest(&scratch.path("out"));
        assert!(!String::from_utf8(manifest.to_json().unwrap()).unwrap().contains(&format!("\"{glob}\"")));
        let mut instances = manifest.instances.clone();
        instances.sort_by(|a, b| a.matrix[10].total_cmp(&b.matrix[10]));
        Vec::from_iter(instances.iter().map(|instance| {
            let slots = &manifest.geometries[instance.geometry as usize].materials;
            let drawn = slots.iter().map(|&index| &manifest.materials[index as usize]).filter(|it| !it.is_hidden());
            String::from_iter(drawn.map(|material| material.name.replace("material ", "")))
        }))
    };
    assert_eq!(drawn_without("material 1"), ["02", "02"]);
    assert_eq!(drawn_without("mesh 0"), ["12", "12"]);
    assert_eq!(drawn_without("node 0.1"), ["012", "12"]);
    assert_eq!(drawn_without("node ?.0"), ["012"]);
}

#[test]
fn what_memory_cannot_join_is_converted_apart_with_a_note() {
    let ([a, b, c], scratch) = (&slices(), Scratch::new());
    let plan = import(&[scratch.write("a.glb", scene(&[(a, &[0.0]), (b, &[0.0]), (c, &[0.0])]))], false);
    let largest = plan.models.iter().map(|model| model.parts[0].size).max_by_key(|size| size.triangles).unwrap();
    let memory = vgeo_build::estimate_build_memory(largest.triangles, 3 * largest.triangles) + plan.shared_bytes;
    let report = convert_into(plan, &scratch.path("out"), &ConvertOptions { memory, ..Default::default() }).report;
    assert_eq!((report.geometries.len(), &report.failures[..]), (3, &[][..]));
    assert!(matches!(&report.notes[..], [note] if note.contains("not joined: 2") && note.contains("--memory")));
}

#[test]
fn a_road_stays_over_the_ground_of_another_mesh() {
    let quad = |size: Vec3, y: f32| Mesh {
        positions: [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]]
            .map(|[x, z]| [x * size.x, y, z * size.z])
            .into(),
        triangles: vec![[0, 1, 2], [0, 2, 3]],
        ..Mesh::default()
    };
    let (ground, road) = (quad(Vec3::splat(1000.0), 0.0), quad(vec3(1000.0, 0.0, 4.0), 0.01));
    let (stored, _) = converted("a.glb", scene(&[(&ground, &[0.0]), (&road, &[0.0])]));
    assert!((bounds(&stored)[1].y - 0.01).abs() < 0.003 && bounds(&stored)[0].y == 0.0, "{stored:?}");
}

#[test]
fn a_stray_vertex_costs_the_rest_no_precision() {
    let rock = samples::rock(1000, 1);
    let mut strayed = rock.clone();
    strayed.positions.push([1e8, 0.0, 0.0]);
    strayed.triangles.push([0, 1, rock.positions.len() as u32]);
    let [(clean, _), (stored, _)] = [&rock, &strayed].map(|mesh| converted("a.ply", plain_ply("ascii", mesh)));
    assert!(clean.iter().all(|triangle| stored.contains(triangle)));
}

#[test]
fn a_given_precision_holds_at_survey_coordinates() {
    let place = |at: [f32; 3]| DVec3::from(at.map(f64::from)) * 7001.3 + DVec3::new(5e5, 100.0, 4e6);
    let (rock, scratch) = (samples::rock(1000, 1), Scratch::new());
    let vertices = rock.positions.iter().map(|&at| place(at)).map(|at| format!("v {} {} {}\n", at.x, at.y, at.z));
    let faces = rock.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1));
    let mut options = ConvertOptions::default();
    options.build.precision = Some(1e-4);
    let plan = import(&[scratch.write("a.obj", String::from_iter(vertices.chain(faces)))], false);
    convert_into(plan, &scratch.path("out"), &options);
    let stored = surface(&scratch.path("out"), 0.0);
    let points = Bvh::new(&Vec::from_iter(stored.as_flattened().iter().map(|&corner| [corner; 3])));
    assert!(rock.positions.iter().all(|&at| points.distance(place(at)) <= 1e-4));
}

#[test]
fn faces_that_are_wound_the_wrong_way_are_turned_unless_the_format_states_sides() {
    let (rock, mut random) = (samples::rock(4000, 1), fastrand::Rng::with_seed(1));
    let (mut mixed, mut turned) = (rock.clone(), 0);
    for triangle in &mut mixed.triangles {
        // Single faces, and a whole cap.
        if random.u8(..25) == 0 || rock.positions[triangle[0] as usize][1] > 0.6 {
            triangle.swap(1, 2);
            turned += 1;
        }
    }
    let volume = |soup: &[[DVec3; 3]]| soup.iter().map(|it| accuracy::area_normal(it).dot(it[0])).sum::<f64>();
    for (name, bytes) in [
        ("a.ply", plain_ply("ascii", &mixed)),
        ("a.obj", obj(&mixed, DVec3::ZERO).into_bytes()),
        ("a.stl", binary_stl(&mixed)),
    ] {
        let (stored, notes) = converted(name, bytes);
        assert_eq!(open_edges(&stored), 0, "{name}");
        assert!((volume(&stored) / volume(&soup_of(&rock)) - 1.0).abs() < 1e-3, "{name}");
        assert_one_note(&notes, &format!("faces turned to agree with their neighbours: {turned}"));
    }
    assert!(open_edges(&converted("a.glb", Gltf::of(&mixed).glb()).0) > 0);
}

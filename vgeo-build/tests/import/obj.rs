//! OBJ and its material libraries, and the triangulation of polygons.

use std::fmt::Write;

use glam::{DQuat, DVec3};
use vgeo_build::import::{MAX_MATERIALS, MAX_POLYGON_CORNERS, import};
use vgeo_build::plan::SourceMaterial;
use vgeo_format::AlphaMode;

use super::support::*;

const TRIANGLE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\n";

#[test]
fn every_face_form_gives_the_same_triangle() {
    let lists = format!("{TRIANGLE}vt 0 0\nvt 1\nvt 0 0.75 0\nvn 0 0 1\n");
    let (uvs, normals) = (vec![[0.0, 1.0], [1.0, 1.0], [0.0, 0.25]], vec![[0.0, 0.0, 1.0]; 3]);
    for (face, has_uvs, has_normals) in [
        ("f 1 2 3", false, false),
        ("F +1 2 3 # a comment", false, false),
        ("f 1/ 2// 3/0/0", false, false),
        ("f 1 \\\n 2 \\ \r\n 3", false, false),
        ("# C:\\\nf -3 -2 -1\nv 9 9 9", false, false),
        ("f 1/1 2/2 3/3", true, false),
        ("f 1//1 2//1 3//1", false, true),
        ("f -3/-3/-1 2/2/1 3/-1/1", true, true),
    ] {
        let loaded = load("a.obj", format!("{lists}{face}\n"));
        assert_eq!(soup(&loaded), [[DVec3::ZERO, DVec3::X, DVec3::Y]], "{face}");
        assert_eq!(loaded.mesh.uvs, if has_uvs { &uvs[..] } else { &[] }, "{face}");
        assert_eq!(loaded.mesh.normals, if has_normals { &normals[..] } else { &[] }, "{face}");
    }
}

#[test]
fn a_position_with_two_normals_becomes_two_vertices() {
    let loaded = load("a.obj", format!("{TRIANGLE}v 0 0 1\nvn 0 0 1\nvn 0 1 0\nf 1//1 2//1 3//1\nf 2//2 1//2 4//2"));
    assert_eq!(loaded.vertex_count(), 6);
    assert_eq!(at_corners(&loaded, &loaded.mesh.normals), [[[0.0, 0.0, 1.0]; 3], [[0.0, 1.0, 0.0]; 3]].concat());
    assert_eq!(soup(&loaded)[1], [DVec3::X, DVec3::ZERO, DVec3::Z]);
}

#[test]
fn colours_run_to_one_or_to_255_and_a_weight_is_none() {
    let colors = |text: &str| load("a.obj", format!("{text}f 1 2 3")).mesh.colors;
    let expected = [[255, 255, 255, 255], [255, 0, 51, 255], [0, 1, 0, 255]];
    assert_eq!(colors("v 0 0 0\nv 1 0 0 1 0 0.2\nv 0 1 0 0 0.004 0\n"), expected);
    assert_eq!(colors("v 0 0 0\nv 1 0 0 255 0 51\nv 0 1 0 0 1 0\n"), expected);
    assert!(colors("v 0 0 0 1\nv 1 0 0 1\nv 0 1 0 1\n").is_empty());
}

#[test]
fn text_saved_in_other_ways_reads_alike() {
    let text = "# é\nv 0 0 0\nv 1.5e0 0 0\nv 0 .5E+1 0\nv +1 1. -0\nusemtl Grün\nf 1 2 4 3\n";
    let clean = load("a.obj", text);
    assert_eq!((clean.materials[0].name.as_str(), clean.position(2).y), ("Grün", 5.0));
    saved_otherwise(text).into_iter().for_each(|bytes| assert_eq!(load("ä b.OBJ", bytes), clean));
}

#[test]
fn indices_and_materials_carry_across_the_chunks_of_a_large_file() {
    let (count, mut text) = (40_000, String::new());
    for at in 0..count {
        if at % 15_000 == 0 {
            writeln!(text, "usemtl m{}", at / 15_000 % 2).unwrap();
        }
        writeln!(text, "v {at} 0 0\r\nv {at} 1 0\r\nv {at} \\\r\n0 1\r\nf -3 \\\r\n-2 \\\r\n-1\r").unwrap();
    }
    let loaded = load("a.obj", &text);
    let expected = (0..count).map(|at| [DVec3::ZERO, DVec3::Y, DVec3::Z].map(|corner| corner.with_x(at.into())));
    assert!(soup(&loaded).into_iter().eq(expected));
    assert!(loaded.mesh.slots.iter().copied().eq((0..count).map(|at| at / 15_000 % 2)));
    assert_refused("a.obj", format!("{text}f 1 2 x"), &format!("line {}: \"x\"", text.lines().count() + 1));
}

#[test]
fn concave_polygons_are_covered_once_and_keep_their_edges() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..300 {
        // A skyline: concave, and rich in corners that lie on a straight edge.
        let heights: Vec<f64> = (0..random.usize(2..12)).map(|_| random.u8(1..4).into()).collect();
        let area: f64 = heights.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).sum();
        let floor = (0..heights.len()).map(|x| DVec3::new(x as f64, 0.0, 0.0));
        let mut outline: Vec<_> =
            floor.clone().chain(floor.zip(&heights).map(|(foot, &y)| foot.with_y(y)).rev()).collect();
        outline.rotate_left(random.usize(..2 * heights.len()));
        let turn = if case % 2 == 0 {
            DQuat::IDENTITY
        } else {
            DQuat::from_scaled_axis(DVec3::from([0; 3].map(|_| random.f64() * 4.0)))
        };
        outline.iter_mut().for_each(|corner| *corner = turn * *corner);

        let vertices: String =
            outline.iter().map(|corner| format!("v {} {} {}\n", corner.x, corner.y, corner.z)).collect();
        let face: String = (1..=outline.len()).map(|corner| format!(" {corner}")).collect();
        let mut triangles = soup(&load("a.obj", format!("{vertices}f{face}")));
        assert_eq!(triangles.len(), outline.len() - 2);
        let areas: Vec<f64> =
            triangles.iter().map(|&[a, b, c]| (b - a).cross(c - a).dot(turn * DVec3::Z) / 2.0).collect();
        assert!(
            areas.iter().all(|&area| area > -1e-9) && (areas.iter().sum::<f64>() - area).abs() < 1e-9,
            "{vertices}"
        );
        // A lid over the outline closes the surface only if each of its edges was kept.
        triangles
            .extend((0..outline.len()).map(|at| [outline[(at + 1) % outline.len()], outline[at], DVec3::splat(99.0)]));
        assert_eq!(open_edges(&triangles), 0, "{vertices}");
    }
}

#[test]
fn a_dart_is_split_at_its_notch() {
    for face in ["1 2 3 4", "2 3 4 1"] {
        let loaded = load("a.obj", format!("v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 4 0\nf {face}"));
        assert!(soup(&loaded).iter().all(|&[a, b, c]| (b - a).cross(c - a).z > 0.0));
    }
}

#[test]
fn materials_come_from_their_libraries() {
    let scratch = Scratch::new();
    scratch.write("my lib.mtl", "newmtl unused\nKd 0 0 0\nnewmtl red glass\nKd 1 0 0\nd 0.5\nTr 0.9\n");
    scratch.write("other.mtl", "newmtl wood\r\nKd 0.25\r\nmap_Kd -s 1 1 1 -clamp on maps\\old oak.png\r\n");
    let faces = "f 1 2 3\nusemtl red glass\nf 1 2 3\nusemtl wood\nf 1 2 3\nusemtl red glass\nf 1 2 3\n";
    let path = scratch.write(
        "a.obj",
        format!("mtllib my lib.mtl gone.mtl\nmtllib C:\\work\\other.mtl\n{TRIANGLE}{faces}p 1\nf 1 2\n"),
    );
    let plan = import(&[path], false);
    assert!(plan.notes[0].contains("skipped: 2") && plan.notes[1].contains("gone.mtl") && plan.notes.len() == 2);

    let loaded = plan.models[0].parts[0].load().unwrap();
    let [plain, glass, wood] = &loaded.materials[..] else { panic!("{:?}", loaded.materials) };
    assert_eq!(loaded.mesh.slots, [0, 1, 2, 1]);
    assert_eq!(
        (plain, glass.base_color, glass.alpha_mode),
        (&Default::default(), [1.0, 0.0, 0.0, 0.5], AlphaMode::Blend)
    );
    assert_eq!((wood.base_color, wood.images["base_color"].as_str()), ([0.25, 0.25, 0.25, 1.0], "maps\\old oak.png"));
}

#[test]
fn black_under_a_texture_is_no_colour() {
    let scratch = Scratch::new();
    scratch.write("a.mtl", "newmtl textured\nKd 0 0 0\nmap_Kd a.png\nnewmtl black\nKd 0 0 0");
    let text = format!("mtllib a.mtl\n{TRIANGLE}usemtl textured\nf 1 2 3\nusemtl black\nf 1 2 3");
    let materials = load_all(&scratch.write("a.obj", text)).unwrap().remove(0).materials;
    assert_eq!([materials[0].base_color, materials[1].base_color], [[1.0; 4], [0.0, 0.0, 0.0, 1.0]]);
}

#[test]
fn names_in_a_code_page_stay_apart() {
    let loaded = load("a.obj", [TRIANGLE.as_bytes(), b"usemtl \xe9\nf 1 2 3\nusemtl \xe8\nf 1 2 3"].concat());
    assert_eq!(loaded.mesh.slots, [0, 1]);
}

#[test]
fn a_normal_that_is_no_number_is_left_to_the_builder() {
    let loaded = load("a.obj", format!("{TRIANGLE}vn -1.#IND00 nan -nan(ind)\nf 1//1 2//1 3//1"));
    assert_eq!(loaded.mesh.normals, [[0.0; 3]; 3]);
}

#[test]
fn faults_are_refused_with_their_line() {
    for (fault, message) in [
        ("f 1 2 4", "line 4: there is no vertex 4"),
        ("f 0 1 2", "line 4: there is no vertex 0"),
        ("f -4 1 2", "line 4: there is no vertex -4"),
        ("f 1 2 99999999999999999999", "line 4: \"99999999999999999999\" is not a corner"),
        ("vn 0 0 1\nf 1//1 2//1 3//2", "line 5: there is no normal 2"),
        ("f 1 2 3\nf 1 2", "line 5: the file is cut short"),
        ("f 1 2 3\nv 1 2", "line 5: a number is missing"),
        ("v 0 nan 0\nf 1 2 4", "every triangle has a corner that is not a finite number"),
        ("v 0 0 -1.#IND\nf 1 2 4", "every triangle has a corner that is not a finite number"),
        ("v 0,5 1,5 0\nf 1 2 4", "line 4: \"0,5\" is not a number; write decimals with a point"),
        ("v 0 0 1e300\nf 1 2 4", "vertex 3 lies at"),
    ] {
        assert_refused("a.obj", format!("{TRIANGLE}{fault}"), message);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let corners = " 1 2 3".repeat(MAX_POLYGON_CORNERS as usize / 3 + 1);
    assert_refused("a.obj", format!("{TRIANGLE}f{corners}"), "corners of one polygon are more than the limit of 65536");
    let faces: String = (0..=MAX_MATERIALS).map(|name| format!("usemtl {name}\nf 1 2 3\n")).collect();
    assert_refused("a.obj", format!("{TRIANGLE}{faces}"), "materials are more than the limit of 65536");
}

#[test]
fn polypaint_colours_the_vertices_before_it() {
    let paint = "# MRGB block\r\n#MRGB 00ff0000ff000100\r\n#MRGB 7F0000Ff\r\n# End of MRGB block\r\n";
    // The comments put the painted object's vertices and its colours into different chunks.
    let text = format!("{TRIANGLE}f 1 2 3\n{TRIANGLE}{}{paint}f 4 5 6\n", "# comment\n".repeat(120_000));
    let painted = [[255, 0, 0, 255], [0, 1, 0, 255], [0, 0, 255, 255]];
    assert_eq!(load("a.obj", text).mesh.colors, [[[255; 4]; 3], painted].concat());
    assert_refused("a.obj", format!("{TRIANGLE}f 1 2 3\n#MRGB ff0000ffff"), "line 5: \"ff\" is not a colour");
}

/// The materials `a` and `b` of `scan.obj`, and the number of notes.
fn materials_from(mtllib: &[u8], libraries: &[(&str, &str)]) -> (Vec<SourceMaterial>, usize) {
    let scratch = Scratch::new();
    libraries.iter().for_each(|(name, text)| drop(scratch.write(name, text)));
    let text = [b"mtllib ", mtllib, b"\n", TRIANGLE.as_bytes(), b"usemtl a\nf 1 2 3\nusemtl b\nf 1 2 3\n"].concat();
    let plan = import(&[scratch.write("scan.obj", text)], false);
    (plan.models[0].parts[0].load().unwrap().materials, plan.notes.len())
}

#[test]
fn libraries_are_found_however_they_are_named() {
    let [a, b, both] = ["newmtl a\nKd 0.5", "newmtl b\nKd 0.25", "newmtl a\nKd 0.5\nnewmtl b\nKd 0.25"];
    for (mtllib, libraries) in [
        (&b"A 1.MTL\t\"b 2.mtl\""[..], &[("A 1.MTL", a), ("b 2.mtl", b)][..]),
        (b"export\\lib.mtl", &[("lib.mtl", both)]),
        (b"./Gr\xfcn.obj.mtl", &[("scan.mtl", both)]),
    ] {
        let (materials, notes) = materials_from(mtllib, libraries);
        assert_eq!((materials[0].base_color[0], materials[1].base_color[0], notes), (0.5, 0.25, 0), "{libraries:?}");
    }
}

#[test]
fn an_empty_library_gets_a_note() {
    assert_eq!(materials_from(b"a.mtl", &[("a.mtl", "")]).1, 1);
}

#[test]
fn a_transparency_of_one_is_opaque_as_meshlab_means_it() {
    let (materials, _) = materials_from(b"a.mtl", &[("a.mtl", "newmtl a\nTr 1.000000\nnewmtl b\nTr 0.25")]);
    assert_eq!((materials[0].base_color[3], materials[0].alpha_mode), (1.0, AlphaMode::Opaque));
    assert_eq!((materials[1].base_color[3], materials[1].alpha_mode), (0.75, AlphaMode::Blend));
}

#[test]
fn an_unreadable_or_empty_statement_costs_only_itself() {
    let library = "newmtl a\nKd spectral oak.rfl\nnewmtl b\nKd 0 0 0\nmap_Kd \n";
    let (materials, notes) = materials_from(b"a.mtl", &[("a.mtl", library)]);
    assert_eq!((materials[1].base_color, materials[1].images.len(), notes), ([0.0, 0.0, 0.0, 1.0], 0, 1));
}

//! PLY in its three encodings.

use glam::DVec3;
use vgeo_build::samples;

use super::{support::*, writers::*};

const SQUARE: [DVec3; 4] = [DVec3::ZERO, DVec3::X, DVec3::new(1.0, 1.0, 0.0), DVec3::Y];
const SQUARE_VERTICES: &str = "element vertex 4\nproperty float x\nproperty float y\nproperty float z";

fn square_rows() -> Vec<Vec<(&'static str, f64)>> {
    SQUARE.map(|corner| corner.to_array().map(|value| ("float", value)).to_vec()).to_vec()
}

#[test]
fn a_large_mesh_reads_alike_in_every_encoding() {
    let mesh = samples::torus(200, 150);
    PLY_FORMATS.iter().for_each(|format| assert!(soup(&load("a.ply", plain_ply(format, &mesh))) == soup_of(&mesh)));
}

#[test]
fn elements_and_properties_come_in_any_order_and_type() {
    let declarations = "obj_info faces first\nelement face 1\nproperty uchar flags\n\
        property list uchar ushort vertex_index\nproperty list uchar double weights\n\
        element edge 1\nproperty int vertex1\nelement vertex 4\nproperty ushort blue\nproperty short z\n\
        property float t\nproperty double y\nproperty list uchar int faces\nproperty char x\nproperty uchar red\n\
        property float green\nproperty float s\nproperty char nz\nproperty float ny\nproperty float nx";
    let face =
        [vec![("uchar", 7.0)], ply_list("ushort", &[0.0, 1.0, 2.0, 3.0]), ply_list("double", &[0.5; 2])].concat();
    let vertex = |corner: DVec3| {
        let before =
            vec![("ushort", 65535.0), ("short", -300.0), ("float", 0.25), ("double", 5_412_345.678 + corner.y)];
        let after = vec![("char", -corner.x), ("uchar", 9.0), ("float", 0.2), ("float", 2.0), ("char", -1.0)];
        [before, ply_list("int", &[0.0]), after, vec![("float", 0.0); 2]].concat()
    };
    let rows: Vec<_> = [face, vec![("int", 1.0)]].into_iter().chain(SQUARE.map(vertex)).collect();
    let [a, b, c, d] = SQUARE.map(|corner| DVec3::new(-corner.x, 5_412_345.678 + corner.y, -300.0));
    for format in PLY_FORMATS {
        let loaded = load("a.ply", ply(format, declarations, &rows));
        assert_eq!(soup(&loaded), [[a, b, c], [a, c, d]]);
        let mesh = loaded.mesh;
        assert_eq!((mesh.colors[3], mesh.uvs[3], mesh.normals[3]), ([9, 51, 255, 255], [2.0, 0.75], [0.0, 0.0, -1.0]));
    }
}

#[test]
fn faces_may_carry_uvs_colours_and_textures() {
    let declarations = format!(
        "comment TextureFile Wall A.png\ncomment TextureFile b.png\n{SQUARE_VERTICES}\nelement face 2\n\
         property list uchar int vertex_indices\nproperty list uchar float texcoord\nproperty int texnumber\n\
         property uchar red\nproperty uchar green\nproperty uchar blue"
    );
    let face = |corners: &[f64], uvs: &[f64], shade: f64| {
        [ply_list("int", corners), ply_list("float", uvs), vec![("int", shade)], vec![("uchar", shade); 3]].concat()
    };
    let faces = vec![face(&[0.0, 1.0, 2.0], &[], 0.0), face(&[0.0, 2.0, 3.0], &[0.5, 0.25, 1.0, 1.0, 0.0, 1.0], 1.0)];
    for format in PLY_FORMATS {
        let loaded = load("a.ply", ply(format, &declarations, &[square_rows(), faces.clone()].concat()));
        assert_eq!(at_corners(&loaded, &loaded.mesh.uvs)[3..], [[0.5, 0.75], [1.0, 0.0], [0.0, 0.0]]);
        assert_eq!(at_corners(&loaded, &loaded.mesh.colors), [[[0, 0, 0, 255]; 3], [[1, 1, 1, 255]; 3]].concat());
        assert_eq!((&loaded.mesh.slots[..], &*loaded.materials[0].images["base_color"]), (&[0, 1][..], "Wall A.png"));
        assert_eq!(soup(&loaded)[1], [SQUARE[0], SQUARE[2], SQUARE[3]]);
    }
}

#[test]
fn strips_restart_and_keep_their_winding() {
    let declarations = format!("{SQUARE_VERTICES}\nelement tristrips 1\nproperty list uchar int vertex_indices");
    let rows = [square_rows(), vec![ply_list("int", &[0.0, 1.0, 3.0, 2.0, -1.0, 0.0, 1.0, 2.0])]].concat();
    for format in PLY_FORMATS {
        let facing: Vec<_> = soup(&load("a.ply", ply(format, &declarations, &rows)))
            .iter()
            .map(|&[a, b, c]| (b - a).cross(c - a))
            .collect();
        assert_eq!(facing, [DVec3::Z; 3]);
    }
}

#[test]
fn text_saved_in_other_ways_reads_alike() {
    let mesh = samples::torus(3, 3);
    let text = String::from_utf8(plain_ply("ascii", &mesh)).unwrap();
    for bytes in saved_otherwise(&text).into_iter().chain([text.to_uppercase().into()]) {
        assert_eq!(soup(&load("a.ply", bytes)), soup_of(&mesh));
    }
}

#[test]
fn binary_rows_start_right_after_the_header_however_its_lines_end() {
    let mut mesh = samples::torus(3, 3);
    mesh.positions[0][0] = f32::from_le_bytes([b'\n', b'\r', b' ', 0x3f]);
    let file = plain_ply("binary_little_endian", &mesh);
    let (header, rows) = file.split_at(file.windows(11).position(|bytes| bytes == b"end_header\n").unwrap() + 11);
    let header = str::from_utf8(header).unwrap();
    let mixed = header.replace("end_header", "end_header\r");
    for header in ["\n", "\r\n", "\r"].map(|end| header.replace('\n', end)).into_iter().chain([mixed]) {
        assert_eq!(soup(&load("a.ply", [header.as_bytes(), rows].concat())), soup_of(&mesh));
    }
}

#[test]
fn only_the_vertices_in_use_count_as_damage() {
    let mut mesh = samples::torus(3, 3);
    mesh.positions.push([f32::NAN; 3]);
    for format in PLY_FORMATS {
        let loaded = load("a.ply", plain_ply(format, &mesh));
        assert_eq!((loaded.vertex_count(), loaded.repairs), (16, Default::default()));
    }
}

#[test]
fn faults_are_refused_with_their_place() {
    let mut mesh = samples::torus(3, 3);
    let (text, binary) = (String::from_utf8(plain_ply("ascii", &mesh)).unwrap(), plain_ply(PLY_FORMATS[1], &mesh));
    assert_refused("a.ply", &binary[..binary.len() - 1], "face 17: the file is cut short");
    for (from, to, message) in [
        ("vertex 16", "vertex 4000000000", "counts 4000000000 of element \"vertex\", more than the file holds"),
        ("face 18", "face 18446744073709551615", "more than the file holds"),
        ("face 18", "face 19", "counts 35 rows but the file has 34 lines"),
        ("face 18", "face 17", "line 43: more rows than the header counts"),
        ("face 18", "face -1", "line 7: \"-1\" is not a count"),
        ("face 18", "face 0", "no triangle geometry (only 16 points)"),
        ("float z", "quad z", "line 6: \"quad\" is not a PLY type"),
        ("float z", "float w", "lacks one of x, y and z"),
        ("\n3 ", "\n4000000000 ", "line 26: a number is missing"),
        ("\n3 ", "\n2 ", "line 26: more numbers than the header gives"),
        ("end_header", "", "no \"end_header\""),
        ("ply", "obj", "not a PLY file"),
    ] {
        assert_refused("a.ply", text.replacen(from, to, 1), message);
    }
    mesh.triangles[2][1] = 16;
    assert_refused("a.ply", plain_ply(PLY_FORMATS[0], &mesh), "line 28: there is no vertex 16");
    assert_refused("a.ply", plain_ply(PLY_FORMATS[2], &mesh), "face 2: there is no vertex 16");
}

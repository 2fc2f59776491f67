//! STL of both kinds.

use vgeo_build::samples;

use super::{support::*, writers::*};

#[test]
fn both_kinds_give_the_facets_in_order() {
    // The text is several chunks long.
    let mesh = samples::torus(100, 60);
    assert_eq!(soup(&load("a.stl", text_stl(&mesh))), soup_of(&mesh));
    assert_eq!(soup(&load("a.stl", binary_stl(&mesh))), soup_of(&mesh));
}

#[test]
fn text_saved_in_other_ways_reads_alike() {
    let mesh = samples::torus(3, 3);
    let text = text_stl(&mesh);
    for bytes in saved_otherwise(&text).into_iter().chain([text.to_uppercase().into()]) {
        assert_eq!(soup(&load("a.stl", bytes)), soup_of(&mesh));
    }
    assert_eq!(soup(&load("two solids.stl", text.repeat(2))), soup_of(&mesh).repeat(2));
}

#[test]
fn binary_files_may_lack_a_count_or_end_in_padding() {
    let mesh = samples::torus(3, 3);
    let mut uncounted = binary_stl(&mesh);
    uncounted[80] = 0;
    assert_eq!(soup(&load("a.stl", uncounted)), soup_of(&mesh));
    assert_eq!(soup(&load("a.stl", [binary_stl(&mesh), vec![b'\n'; 2]].concat())), soup_of(&mesh));
}

#[test]
fn faults_are_refused_with_their_place() {
    let mut mesh = samples::torus(3, 3);
    let (text, mut binary) = (text_stl(&mesh), binary_stl(&mesh));
    assert_refused("a.stl", &binary[..500], "counts 18 facets but the file holds 8");
    binary[80..84].fill(0xff);
    assert_refused("a.stl", binary, "counts 4294967295 facets but the file holds 18");
    assert_refused("a.stl", text.replace("endsolid sample", ""), "line 127: the file is cut short");
    assert_refused("a.stl", text.replacen("endloop", "vertex 0 0 0", 1), "line 7: a facet has more than 3");
    assert_refused("a.stl", text.replacen("vertex", "#", 1), "line 8: a facet has 2 vertices");
    assert_refused("a.stl", "hello", "too short");
    mesh.positions.fill([f32::NAN; 3]);
    assert_refused("a.stl", binary_stl(&mesh), "every triangle has a corner that is not a finite number");
    assert_refused("a.stl", text_stl(&mesh), "every triangle has a corner that is not a finite number");
}

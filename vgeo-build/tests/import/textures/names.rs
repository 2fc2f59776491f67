//! Finding images by the names that people save.

use super::support::*;
use crate::support::Scratch;

const RED: [u8; 3] = [200, 0, 0];

#[test]
fn images_are_found_however_they_are_named() {
    for (written, file) in [
        (&b"maps\\old  oak.png"[..], "maps/old  oak.png"),
        (b".\\MAPS\\Oak.PNG", "Maps/oak.png"),
        (b"\"my oak.png\"", "my oak.png"),
        (b"-bm 1 -clamp off 2 oak.png", "2 oak.png"),
        (b"-oak.png", "-oak.png"),
        (b"C:\\Users\\ann\\project\\oak.png", "oak.png"),
        (b"/home/ann/project/bark/oak.png", "bark/oak.png"),
        (b"\\\\server\\share\\oak.png", "Textures/oak.png"),
        (b"file:///D:/oak.png", "oak.png"),
        (b"..\\gone\\oak.png", "oak.png"),
        (b"Gr\xfcn.png", "grün.png"),
        (b"\xe4\xf3\xe1.png", "Дуб.png"),
        // The second byte of this letter is a backslash.
        (b"\x95\x5c.png", "表.png"),
        ("Gru\u{308}n.png".as_bytes(), "Grün.png"),
    ] {
        let scratch = Scratch::new();
        scratch.write(&format!("model/{file}"), flat_png(RED));
        let scene = Scene::convert(&scratch, &square(&scratch, "model/a", [b"map_Kd ", written].concat()));
        assert_eq!((scene.colors(), scene.report.notes), (vec![Some(RED)], vec![]), "{file}");
        assert!(!scene.manifest.textures[0].name.contains(['/', '\\']));
    }
}

#[test]
fn the_exact_name_wins_and_a_library_looks_in_its_own_folder() {
    let scratch = Scratch::new();
    scratch.write("lib/oak.png", flat_png(RED));
    scratch.write("oak.png", flat_png([0; 3]));
    scratch.write("lib/textures/oak.png", flat_png([1; 3]));
    scratch.write("lib/a.mtl", "newmtl m\nmap_Kd oak.png");
    let model = scratch.write("a.obj", format!("mtllib lib/a.mtl\nusemtl m\n{SQUARE}"));
    assert_eq!(Scene::convert(&scratch, &model).colors(), [Some(RED)]);
}

#[test]
fn an_absolute_path_is_never_opened() {
    let scratch = Scratch::new();
    let private = scratch.write("private/photo.png", flat_png(RED));
    let scene = Scene::convert(&scratch, &square(&scratch, "model/a", format!("map_Kd {}", private.display())));
    scene.assert_lacks("photo.png", "only relative paths are read");
    assert_eq!(scene.colors(), [None]);
}

#[test]
fn an_image_from_above_the_folder_is_named_and_must_be_named_as_an_image() {
    let scratch = Scratch::new();
    scratch.write("shared/oak.png", flat_png(RED));
    scratch.write("shared/notes.txt", flat_png(RED));
    let statements = "map_Kd ../shared/oak.png\nmap_Ke ../shared/oak.png\nmap_Pr ../shared/notes.txt";
    let scene = Scene::convert(&scratch, &square(&scratch, "model/a", statements));
    let [note] = &scene.report.notes[..] else { panic!("{:?}", scene.report.notes) };
    assert!(note.contains("outside its model's folder") && note.ends_with("oak.png"), "{note}");
    scene.assert_lacks("notes.txt", "outside the model's folder only .png");
    assert_eq!(scene.colors(), [Some(RED)]);
}

#[cfg(unix)]
#[test]
fn an_image_behind_a_link_that_leaves_the_folder_is_named() {
    let scratch = Scratch::new();
    let model = square(&scratch, "model/a", "map_Kd oak.png");
    std::os::unix::fs::symlink(scratch.write("private/photo.png", flat_png(RED)), scratch.path("model/oak.png"))
        .unwrap();
    assert!(Scene::convert(&scratch, &model).report.notes[0].ends_with("photo.png"));
}

#[test]
fn an_image_is_known_by_its_content_and_a_missing_one_is_named_once() {
    let scratch = Scratch::new();
    for (folder, color) in [("a", RED), ("b", [0, 0, 200]), ("c", RED)] {
        scratch.write(&format!("in/{folder}/t.png"), flat_png(color));
        square(&scratch, &format!("in/{folder}/m"), "map_Kd t.png\nmap_Ke ../gone.png\nnorm ../gone.png");
    }
    let scene = Scene::convert(&scratch, &scratch.path("in"));
    assert_eq!(scene.colors(), [Some(RED), Some([0, 0, 200])]);
    assert_eq!(
        scene.manifest.geometries.iter().flat_map(|geometry| geometry.materials.clone()).collect::<Vec<_>>(),
        [0, 1, 0]
    );
    assert_eq!(scene.report.textures.len(), 2);
    scene.assert_lacks("gone.png", "no such file");
}

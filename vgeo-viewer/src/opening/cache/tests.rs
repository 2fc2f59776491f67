//! Viewers that share a cache. A file lock belongs to its handle, so one process can stand for several.

use std::{fs, sync::mpsc};

use tempfile::TempDir;
use vgeo_render::format::{Opened, Scene};

use super::*;
use crate::opening::mesh::open_mesh;

struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn root(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    /// Saves a mesh of two triangles, whose shape depends on `version`, and opens it.
    fn open_within(&self, max_bytes: u64, name: &str, version: u32) -> Box<Scene> {
        let path = self.0.path().join(name);
        fs::write(&path, format!("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 {version}\nf 1 2 3\nf 2 4 3\n")).unwrap();
        match open_mesh(&Cache { root: self.root(), max_bytes }, &path, Up::Y, &mpsc::channel().0).unwrap() {
            Opened::Scene(scene) => scene,
            Opened::Choice(_) => panic!("a mesh is one scene"),
        }
    }

    fn open(&self, version: u32) -> Box<Scene> {
        self.open_within(MAX_BYTES, "a.obj", version)
    }

    fn files(&self) -> Vec<PathBuf> {
        entries(&self.root()).flat_map(|folder| entries(&folder.path())).map(|file| file.path()).collect()
    }

    /// The names of the meshes that have a container, in order.
    fn meshes(&self) -> String {
        let containers = self.files().into_iter().filter(|file| file.extension().is_some_and(|found| found == "vgeo"));
        let mut names: Vec<_> =
            containers.map(|file| file.file_name().unwrap().to_str().unwrap()[..1].to_owned()).collect();
        names.sort();
        names.concat()
    }
}

fn is_readable(scene: &Scene) -> bool {
    scene.containers[0].source.read_all_blocking().is_ok()
}

#[test]
fn edits_leave_no_stale_files_but_those_that_a_viewer_still_shows() {
    let desk = Desk::new();
    desk.open(0);
    let files_of_one_version = desk.files().len();

    let first = desk.open(1);
    let second = desk.open(2);
    desk.open(3);
    assert!(is_readable(&first) && is_readable(&second));
    drop(first);
    // The pin of a viewer that was killed.
    fs::write(desk.files()[0].with_file_name("pin-killed"), "a.vgeo").unwrap();
    desk.open(4);
    assert!(is_readable(&second) && desk.meshes() == "aa");
    drop(second);
    desk.open(5);
    assert_eq!(desk.files().len(), files_of_one_version);
}

#[test]
fn any_damaged_file_is_rebuilt() {
    let desk = Desk::new();
    let sound = desk.open(0).containers[0].source.read_all_blocking().unwrap();
    for file in desk.files() {
        for damage in ["", "something else"] {
            fs::write(&file, damage).unwrap();
            assert_eq!(desk.open(0).containers[0].source.read_all_blocking().unwrap(), sound, "{}", file.display());
        }
    }
}

#[test]
fn the_folders_used_longest_ago_go_first_and_never_one_in_use_or_a_strangers() {
    let desk = Desk::new();
    let shown = desk.open(0);
    let folder_bytes: u64 = desk.files().iter().map(|file| file.metadata().unwrap().len()).sum();
    let strangers = ["mesh-library", "photos"].map(|name| desk.root().join(name).join(LOCK_FILE));
    for file in &strangers {
        fs::create_dir(file.parent().unwrap()).and_then(|()| fs::write(file, [0; 100_000])).unwrap();
    }
    for (name, kept) in [("b.obj", "ab"), ("c.obj", "abc"), ("b.obj", "abc"), ("d.obj", "abd")] {
        desk.open_within(folder_bytes * 7 / 2, name, 0);
        assert_eq!(desk.meshes(), kept);
    }
    assert!(is_readable(&shown));
    drop(shown);
    assert!(is_readable(&desk.open_within(1, "e.obj", 0)));
    assert!(desk.meshes() == "e" && strangers.iter().all(|file| file.exists()));
}

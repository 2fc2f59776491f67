//! Opening scenes from a disk.

use std::{fs, path::Path, time::Duration};

use fastrand::Rng;
use vgeo_format::{
    FormatError, Geometry, HeadsFile, Instance, Manifest, Opened, Scene, SceneError, SceneLoader, source::Storage,
};

use crate::fixtures::Patch;

fn container(seed: u64) -> Vec<u8> {
    Patch::torus(&mut Rng::with_seed(seed), 40, 0.0).container(64)
}

fn open(path: &Path) -> Result<Scene, SceneError> {
    Scene::open_blocking(&Storage::default(), &path.into())
}

/// Two containers packed into one file, with the head of only the first in the file of heads.
fn write_scene(folder: &Path, manifest_name: &str) -> (Manifest, [Vec<u8>; 2]) {
    let containers = [container(1), container(2)];
    let lone = containers.each_ref().map(|bytes| Scene::from_container("packed.vgeo", bytes.clone()).unwrap());
    let (heads, packed_heads) = HeadsFile::pack(&lone[0].containers[0].head);
    let [first, second] = lone.map(|scene| scene.manifest.geometries[0].clone());
    let manifest = Manifest {
        geometries: vec![first.clone(), Geometry { offset: first.length, ..second }],
        instances: vec![Instance::new(1, glam::DAffine3::IDENTITY, "node")],
        heads: Some(heads.clone()),
        ..Manifest::default()
    };
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("packed.vgeo"), containers.concat()).unwrap();
    fs::write(folder.join(heads.file), packed_heads).unwrap();
    fs::write(folder.join(manifest_name), manifest.to_json().unwrap()).unwrap();
    (manifest, containers)
}

#[test]
fn a_scene_opens_by_manifest_or_folder_with_or_without_its_heads() {
    let folder = tempfile::tempdir().unwrap();
    let (manifest, containers) = write_scene(folder.path(), "scene.json");
    fs::copy(folder.path().join("scene.json"), folder.path().join("unnamed")).unwrap();
    for name in ["", "scene.json", "unnamed"] {
        let scene = open(&folder.path().join(name)).unwrap();
        assert_eq!(scene.manifest, manifest);
        for (opened, bytes) in scene.containers.iter().zip(&containers) {
            assert_eq!(opened.source.read_all_blocking().unwrap(), bytes);
        }
        assert!(containers[0].starts_with(scene.containers[0].head.as_ref().unwrap()));
        assert!(scene.containers[1].head.is_none());
    }
    fs::remove_file(folder.path().join(manifest.heads.unwrap().file)).unwrap();
    assert!(open(folder.path()).unwrap().containers.iter().all(|container| container.head.is_none()));
}

#[test]
fn a_folder_gives_its_one_scene_or_a_choice() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    ["other.json", "vgeo"].iter().for_each(|name| fs::write(root.join(name), "{}").unwrap());
    assert!(open(root).err().unwrap().to_string().contains("no scene is here"));
    write_scene(&root.join("a/b"), "night.json");
    assert_eq!(open(root).unwrap().containers.len(), 2);

    fs::write(root.join("lone.vgeo"), container(3)).unwrap();
    assert!(open(root).err().unwrap().to_string().ends_with("2 scenes; name one: a/b/night.json, lone.vgeo"));
    let mut loader = SceneLoader::start(&Storage::default(), root.into());
    let outcome = loop {
        match loader.poll() {
            Some(outcome) => break outcome,
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    let Ok(Opened::Choice(choices)) = outcome else { panic!("a choice") };
    assert!(loader.poll().is_none());
    let lone = Scene::open_blocking(&Storage::default(), &choices[1].location).unwrap();
    assert_eq!((lone.manifest.instances.len(), lone.manifest.geometries[0].length), (1, container(3).len() as u64));
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let failure = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        let error = open(&folder.path().join(name)).err().unwrap();
        assert!(error.to_string().contains(name), "{error}");
        error
    };
    let whole = container(1);
    let truncated = failure("short.vgeo", &whole[..whole.len() - 1]);
    assert!(matches!(truncated, SceneError::Container { cause: FormatError::Truncated { .. }, .. }));
    assert!(matches!(failure("foreign.vgeo", &[b'{'; 99]), SceneError::Container { cause: FormatError::Foreign, .. }));
    assert!(matches!(failure("empty.vgeo", b""), SceneError::Container { .. }));
    assert!(matches!(failure("other.json", b"{}"), SceneError::Manifest { .. }));
    assert!(open(&folder.path().join("gone.vgeo")).err().unwrap().to_string().ends_with("gone.vgeo: no such file"));
}

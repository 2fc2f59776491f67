//! The real textured files in the folder that `VGEO_CORPUS` names.

use std::{collections::BTreeSet, fs, path::PathBuf};

use serde_json::Value;
use vgeo_build::import::is_mesh_file;

use super::support::Scene;
use crate::support::Scratch;

/// How many textures the materials that a glTF's meshes use have, counted in its JSON.
fn textures_in_json(file: &[u8]) -> usize {
    fn count(value: &Value) -> usize {
        let entries = value.as_object().into_iter().flatten();
        entries
            .filter(|(key, _)| !["KHR_materials_volume", "KHR_materials_iridescence", "extras"].contains(&key.as_str()))
            .map(|(key, value)| if key.ends_with("Texture") { 1 } else { count(value) })
            .sum()
    }
    let text = if file.starts_with(b"glTF") { &file[20..] } else { file };
    let json: Value = serde_json::Deserializer::from_slice(text).into_iter().next().unwrap().unwrap();
    let primitives = json["meshes"].as_array().unwrap().iter().flat_map(|mesh| mesh["primitives"].as_array().unwrap());
    let used: BTreeSet<u64> = primitives.filter_map(|primitive| primitive["material"].as_u64()).collect();
    used.iter().map(|&index| count(&json["materials"][index as usize])).sum()
}

#[test]
fn every_texture_of_the_corpus_is_converted_and_decodes() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS").map(PathBuf::from) else { return };
    let files = walkdir::WalkDir::new(corpus.join("textured")).into_iter().map(|entry| entry.unwrap().into_path());
    let files: Vec<PathBuf> = files.filter(|path| is_mesh_file(path)).collect();
    assert!(!files.is_empty());
    for path in files {
        let scratch = Scratch::new();
        let scene = Scene::convert(&scratch, &path);
        assert_eq!(scene.report.image_failures, []);
        let bound: usize = scene.manifest.materials.iter().map(|material| material.textures.len()).sum();
        assert_eq!(bound, textures_in_json(&fs::read(&path).unwrap()), "{}", path.display());
        for stored in (0..scene.manifest.textures.len() as u32).map(|texture| scene.stored(texture)) {
            let cells = (0..stored.head.grid.tile_count()).filter_map(|index| stored.cell(index));
            assert!(cells.count() > 0);
            assert_eq!(stored.level(stored.head.grid.last_level()).texels, [stored.built.entry.mean]);
        }
    }
    let scratch = Scratch::new();
    let colors = Scene::convert(&scratch, &corpus.join("faults/same-image-name")).colors();
    assert!(matches!(colors[..], [Some(first), Some(second)] if first != second));
}

//! Textures under reruns, damage, shards and merging.

use std::{
    fs,
    path::{Path, PathBuf},
};

use glam::uvec2;
use vgeo_build::{
    convert::{self, ConvertError, ConvertOptions, write_scene},
    import::import,
    plan::{self, Model, SourceMaterial},
    samples,
};
use vgeo_format::TextureRole;

use super::{pixels::Image, support::*};
use crate::support::{Scratch, convert_into, manifest, placed, plan};

/// Four meshes. Each has an image of its own, and shows a different tile of one atlas.
fn tiles(scratch: &Scratch) -> PathBuf {
    scratch.write("in/atlas.png", png(&Image::photo(uvec2(1024, 128), 1)));
    for tile in 0..4 {
        scratch.write(&format!("in/{tile}.png"), flat_png([tile; 3]));
        write_tile(scratch, tile, 0.25 * f32::from(tile) + 0.03);
    }
    scratch.path("in")
}

fn write_tile(scratch: &Scratch, tile: u8, u: f32) {
    let statements = format!("map_Kd -o {u} 0 -s 0.05 1 atlas.png\nmap_Ke {tile}.png");
    square(scratch, &format!("in/{tile}"), statements);
}

/// The columns of the atlas whose finest tiles are stored.
fn stored_columns(scene: &Scene) -> Vec<u32> {
    let head = scene.stored(scene.manifest.materials[0].textures[&TextureRole::BaseColor].texture).head;
    (0..8).filter(|column| head.tile_range(head.grid.first_tile(0) + column).is_some()).collect()
}

fn read_scene(folder: &Path) -> Vec<u8> {
    fs::read(folder.join("scene.json")).unwrap()
}

#[test]
fn a_rerun_builds_only_what_changed_or_was_damaged() {
    let scratch = Scratch::new();
    let (source, out) = (tiles(&scratch), scratch.path("out"));
    let built = || {
        let converted = convert_into(import(&[&source], false), &out, &Default::default());
        converted.report.textures.len() - converted.textures_up_to_date
    };
    assert_eq!([built(), built()], [5, 0]);
    let (scene, atlas) = (read_scene(&out), out.join(&manifest(&out).textures[0].file));
    let bytes = fs::read(&atlas).unwrap();
    for damaged in [&bytes[..100], &[&bytes[..3000], b"x", &bytes[3001..]].concat(), &[]] {
        fs::write(&atlas, damaged).unwrap();
        assert!(built() == 1 && fs::read(&atlas).unwrap() == bytes && read_scene(&out) == scene);
    }

    scratch.write("in/2.png", flat_png([77; 3]));
    assert_eq!(built(), 1);
    assert!(manifest(&out).textures.iter().any(|texture| texture.mean == [77, 77, 77, 255]));
    assert_eq!(stored_columns(&Scene::convert(&scratch, &source)), [0, 2, 4, 6]);
    write_tile(&scratch, 3, 0.9);
    assert_eq!(built(), 1);
    assert_eq!(stored_columns(&Scene::convert(&scratch, &source)), [0, 2, 4, 7]);
    assert!(atlas.exists(), "a viewer of the earlier scene still needs it");
}

#[test]
fn a_foreign_file_with_a_textures_name_is_kept() {
    let scratch = Scratch::new();
    let source = tiles(&scratch);
    let name = Scene::convert(&scratch, &source).manifest.textures.remove(0).file;
    let foreign = scratch.write(&format!("other/{name}"), "mine");
    let result = convert::convert(import(&[source], false), &scratch.path("other"), &Default::default(), |_| {});
    assert!(matches!(result, Err(ConvertError::InTheWay(path)) if path == foreign));
    assert_eq!(fs::read(foreign).unwrap(), b"mine");
    let names = fs::read_dir(scratch.path("other")).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(names.into_iter().all(|name| !name.to_string_lossy().contains("partial") && name != "scene.json"));
}

#[test]
fn shards_build_each_texture_once_and_give_the_scene_of_one_run() {
    let scratch = Scratch::new();
    let (source, shared) = (tiles(&scratch), scratch.path("shared"));
    let whole = Scene::convert(&scratch, &source);
    let shard = |k: u32| {
        let options = ConvertOptions { shard: format!("{k}/3").parse().ok(), ..Default::default() };
        convert_into(import(&[&source], false), &shared, &options).report.textures.len()
    };
    assert_eq!(shard(2) + shard(3) + shard(1), 5);
    let reports = [3, 1, 2].map(|k| shared.join(format!("build.{k}.json")));
    let join =
        || write_scene(&reports, &Default::default(), &shared.join("scene.json")).map_err(|error| error.to_string());
    assert_eq!(join().unwrap().textures, 5);
    assert!(read_scene(&shared) == read_scene(&whole.folder));

    let atlas = shared.join(&whole.manifest.textures[0].file);
    fs::write(&atlas, &fs::read(&atlas).unwrap()[..500]).unwrap();
    assert!(join().unwrap_err().contains("(image \"atlas.png\"): truncated"));
    fs::remove_file(&atlas).unwrap();
    assert!(join().unwrap_err().contains("(image \"atlas.png\"): missing"));
    scratch.write("in/0.png", flat_png([50; 3]));
    shard(1);
    assert!(join().unwrap_err().contains("other sources or options"));
}

#[test]
fn a_mesh_that_cannot_be_read_leaves_its_images_whole() {
    let scratch = Scratch::new();
    let source = tiles(&scratch);
    scratch.write("in/3.obj", format!("mtllib 3.mtl\nusemtl m\n{SQUARE}f 1 2 9"));
    for merge in [false, true] {
        let folder = scratch.path("out");
        let report = convert_into(import(&[&source], merge), &folder, &Default::default()).report;
        assert_eq!((report.failures.len(), report.textures.len()), (1, 4));
        assert_eq!(stored_columns(&Scene { manifest: manifest(&folder), folder, report }).len(), 8);
    }
}

#[test]
fn merged_files_keep_their_own_images() {
    let scratch = Scratch::new();
    let source = tiles(&scratch);
    convert_into(import(&[&source], true), &scratch.path("merged"), &Default::default());
    let (merged, apart) = (manifest(&scratch.path("merged")), Scene::convert(&scratch, &source).manifest);
    assert_eq!(merged.geometries[0].materials, [0, 1, 2, 3]);
    assert_eq!((merged.materials, merged.textures), (apart.materials, apart.textures));
}

#[test]
fn a_generated_model_may_have_generated_images() {
    let image = plan::Image::generated("teal", uvec2(3, 2), || [0, 90, 90, 255].repeat(6));
    let material = SourceMaterial { textures: [(TextureRole::BaseColor, image.into())].into(), ..Default::default() };
    let model = Model::textured("ring", 200, vec![material], vec![placed("ring", [0.0; 3])], || {
        samples::torus_with_uvs(10, 10)
    });
    let (scratch, mut progress) = (Scratch::new(), [0; 2]);
    convert::convert(plan([model]), &scratch.path(""), &Default::default(), |now| {
        progress = [now.texels_done, now.texels]
    })
    .unwrap();
    let texture = manifest(&scratch.path("")).textures.remove(0);
    assert_eq!((&*texture.name, texture.size, texture.mean, progress), ("teal", [3, 2], [0, 90, 90, 255], [6, 6]));
}

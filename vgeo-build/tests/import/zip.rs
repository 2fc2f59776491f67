//! A ZIP converts like its folder, within a bound on its size, and nothing in it leads outside.

use std::{fs, io::Write};

use glam::DVec3;
use rawzip::{CompressionMethod, ZipArchiveWriter, path::EntryPath};
use vgeo_build::{import::import, samples};

use super::{support::*, writers::*};

fn zip(entries: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = ZipArchiveWriter::new(&mut bytes);
    for (name, contents) in entries {
        let file = archive.new_file(EntryPath::verbatim(name.as_bytes()));
        let (mut entry, config) = file.compression_method(CompressionMethod::DEFLATE).start().unwrap();
        let mut writer = config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::fast()));
        writer.write_all(contents.as_ref()).unwrap();
        let (encoder, descriptor) = writer.finish().unwrap();
        encoder.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap();
    bytes
}

/// Overwrites a field of the last entry's record in the central directory.
fn with_field(mut zip: Vec<u8>, offset: usize, value: &[u8]) -> Vec<u8> {
    let record = zip.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    zip[record + offset..][..value.len()].copy_from_slice(value);
    zip
}

fn tetrahedron_obj() -> String {
    obj(&tetrahedron(), DVec3::ZERO)
}

#[test]
fn a_zip_gives_the_scene_that_its_folder_gives() {
    let red_pixel = [&[0, 0, 2][..], &[0; 9], &[1, 0, 1, 0, 24, 0], &[0, 0, 255]].concat();
    // Its buffer is large enough to be unpacked into a temporary file.
    let gltf = Gltf::of(&samples::torus(100, 80));
    let mut files = every_format(&samples::torus(4, 3));
    files.extend([
        ("model/scene.gltf", gltf.text("../data/scene.bin").into()),
        ("data/scene.bin", gltf.buffer.clone()),
        ("model/wall.obj", "mtllib wall.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1".into()),
        ("model/wall.mtl", "newmtl m\nmap_Kd C:\\art\\RED.tga".into()),
        ("model/Textures/red.tga", red_pixel),
        ("__MACOSX/model/._wall.obj", vec![0; 9]),
    ]);
    let scratch = Scratch::new();
    files.iter().for_each(|(name, bytes)| drop(scratch.write(&format!("folder/{name}"), bytes)));
    scratch.write("a.ZIP", zip(&files));
    scratch.write("wrapped.zip", zip(&[("source/a.zip", zip(&files))]));
    scratch.write("downloads/a.zip", zip(&files));
    // A download that lies beside what was extracted from it is not read.
    scratch.write("folder/a.zip", zip(&files));

    let scenes = ["folder", "a.ZIP", "wrapped.zip", "downloads"].map(|input| {
        let out = scratch.path(&format!("{input}.out"));
        let report = convert_into(import(&[scratch.path(input)], false), &out, &Default::default()).report;
        assert_eq!((report.failures, report.image_failures, report.notes), (vec![], vec![], vec![]), "{input}");
        assert_eq!((report.geometries.len(), manifest(&out).textures[0].mean), (12, [255, 0, 0, 255]), "{input}");
        fs::read_to_string(out.join("scene.json")).unwrap()
    });
    assert!(scenes.iter().all(|scene| *scene == scenes[0]));
}

#[test]
fn no_entry_is_written_and_no_reference_leaves_the_zip() {
    let (scratch, gltf) = (Scratch::new(), Gltf::of(&tetrahedron()));
    let names = ["../up.obj", "..\\..\\windows.obj", "/models/absolute.obj"];
    let path = scratch.write("in/a.zip", zip(&names.map(|name| (name, tetrahedron_obj()))));
    let plan = import(&[&path], false);
    assert_eq!(plan.models.len(), 3);
    assert!(plan.models.iter().all(|model| model.parts[0].source.starts_with(path.to_str().unwrap())));
    convert_into(plan, &scratch.path("in/out"), &Default::default());
    assert_eq!(["", "in"].map(|folder| fs::read_dir(scratch.path(folder)).unwrap().count()), [1, 2]);

    scratch.write("in/private.bin", &gltf.buffer);
    let error = load_all(&scratch.write("in/b.zip", zip(&[("b.gltf", gltf.text("../private.bin"))]))).unwrap_err();
    assert!(error.contains("b.gltf: buffer 0: \"../private.bin\": the ZIP has no such file"), "{error}");
}

#[test]
fn a_zip_that_is_damaged_too_large_or_without_a_model_is_refused_by_its_cause() {
    let sound = zip(&[("a.obj", tetrahedron_obj())]);
    let huge = with_field(sound.clone(), 24, &(2u32 << 30).to_le_bytes());
    let gltf = Gltf::of(&tetrahedron());
    let with_buffer = zip(&[("a.gltf", gltf.text("a.bin").into_bytes()), ("a.bin", gltf.buffer)]);
    let (long_name, many_entries) = ("n".repeat(60_000) + ".zip", zip(&[("a.obj", ""); 5000]));
    for (bytes, cause) in [
        (zip(&[(long_name.as_str(), many_entries)]), "bytes of paths in a ZIP are more than the limit"),
        (with_field(with_buffer, 16, &[0; 4]), "a.gltf: buffer 0: \"a.bin\": it cannot be unpacked"),
        (huge.clone(), "2147483648 bytes unpacked from a ZIP of this size are more than the limit"),
        (zip(&[("inner.zip", huge)]), "bytes unpacked from a ZIP of this size are more than the limit"),
        (with_field(sound.clone(), 24, &[9, 0, 0, 0]), "a.obj: it cannot be unpacked"),
        (with_field(sound.clone(), 16, &[0; 4]), "a.obj: it cannot be unpacked"),
        (with_field(sound.clone(), 8, &[9]), "a.obj: it is encrypted"),
        (with_field(sound.clone(), 10, &[14]), "vgeo reads Deflate"),
        (sound[..sound.len() / 2].into(), "cut short"),
        (zip(&[("a.fbx", "")]), "the ZIP holds no glTF"),
        (zip(&[("b.zip", zip(&[("c.zip", &sound)]))]), "the ZIP holds no glTF"),
    ] {
        assert_refused("a.zip", bytes, cause);
    }
}

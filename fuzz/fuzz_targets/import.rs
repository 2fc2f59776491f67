//! Every importer. The first byte picks the format, and the rest is the file.

#![no_main]

#[expect(dead_code, reason = "the tests' writers do more than is needed here")]
#[path = "../../vgeo-build/tests/import/writers.rs"]
mod writers;

use std::sync::LazyLock;

use vgeo_build::{import::import, samples};
use writers::FORMATS;

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().expect("a temporary folder"));

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let polygons =
        b"\0v 0 0 0 1 0 0\nv 4 0 0\nv 4 4 0\nv 2 1 0\nv 0 4 0\nvt 0 1\nvn 0 0 1\nusemtl a\nf 1/1 2//1 3/1/1 -2 -1";
    let files =
        FORMATS.into_iter().zip(0..).map(|((_, write), pick)| [vec![pick], write(&samples::torus(3, 3))].concat());
    files.chain([polygons.into()])
}

libfuzzer_sys::fuzz_target!(init: vgeo_fuzz::write_seeds("import", seeds()), |bytes: &[u8]| {
    if let [pick, file @ ..] = bytes {
        let path = FOLDER.path().join(FORMATS[usize::from(*pick) % FORMATS.len()].0);
        std::fs::write(&path, file).expect("the folder is writable");
        // A conversion loads only what its memory budget admits.
        let parts = import(&[&path], false).models.into_iter().flat_map(|model| model.parts);
        parts.filter(|part| part.size.triangles < 1 << 16).for_each(|part| drop(part.load()));
        std::fs::remove_file(path).expect("the folder is writable");
    }
});

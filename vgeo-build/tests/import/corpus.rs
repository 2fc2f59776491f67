//! Whole files, converted and measured against what other readers found in them: generated ones always, and the real
//! ones that `expected.tsv` lists in the folder that `VGEO_CORPUS` names.

use std::path::{Path, PathBuf};

use glam::DVec3;
use serde_json::json;
use vgeo_build::{
    convert::{ConvertError, ConvertOptions, convert, largest_stretch},
    import::import,
    samples,
};

use super::{support::*, writers::*};

struct Expected {
    /// Triangles over all instances, instances, and mirrored instances.
    counts: [u64; 3],
    bounds: [DVec3; 2],
}

/// `None` is a file without triangles.
type Row = (PathBuf, Option<Expected>);

fn generated_rows(scratch: &Scratch) -> Vec<Row> {
    let mesh = samples::torus(40, 20);
    let [min, max] = bounds(&soup_of(&mesh));
    let expected = || Some(Expected { counts: [1600, 1, 0], bounds: [min, max] });
    let mut rows: Vec<Row> =
        every_format(&mesh).into_iter().map(|(name, bytes)| (scratch.write(name, bytes), expected())).collect();

    let mut twice = Gltf::of(&mesh);
    twice.root(json!({"mesh": 0, "scale": [-1, 1, 1], "translation": [10, 0, 0]}));
    let bounds = [min, max.with_x(10.0 - min.x)];
    rows.push((scratch.write("mirrored.glb", twice.glb()), Some(Expected { counts: [3200, 2, 1], bounds })));
    rows.push((scratch.write("lines.obj", "v 0 0 0\nv 1 0 0\nl 1 2\n"), None));
    rows.push((scratch.write("empty.stl", "solid a\nendsolid a"), None));
    rows.push((scratch.write("empty.glb", Gltf::new().glb()), None));
    rows
}

fn real_rows(corpus: &Path) -> Vec<Row> {
    let table = std::fs::read_to_string(corpus.join("expected.tsv")).unwrap();
    let row = |line: &str| {
        let (file, columns) = line.split_once('\t').unwrap();
        let expected = (!columns.starts_with("refuse")).then(|| {
            let numbers: Vec<f64> = columns.split('\t').map(|column| column.parse().unwrap()).collect();
            let &[counts, min, max] = numbers.as_chunks::<3>().0 else { panic!("{line}") };
            Expected { counts: counts.map(|count| count as u64), bounds: [min.into(), max.into()] }
        });
        (corpus.join(file), expected)
    };
    table.lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

fn check((path, expected): Row) {
    let (name, scratch) = (path.display(), Scratch::new());
    let out = scratch.path("out");
    // Other readers count clear triangles too.
    let options = ConvertOptions { keep_alpha: true, ..split() };
    let converted = convert(import(&[&path], false), &out, &options, |_| {});
    let Some(expected) = expected else {
        let Err(error @ ConvertError::NothingConverted(_)) = converted else { panic!("{name} is not refused") };
        assert!(error.to_string().contains("no triangle geometry"), "{error}");
        return assert!(!out.exists());
    };
    let report = converted.unwrap().report;
    assert_eq!(report.failures, [], "{name}");

    let (instances, containers) = (manifest(&out).instances, containers(&out));
    let triangles =
        instances.iter().map(|instance| containers[instance.geometry as usize].head().source_triangles).sum();
    let mirrored = instances.iter().filter(|instance| instance.is_mirrored()).count();
    assert_eq!([triangles, instances.len() as u64, mirrored as u64], expected.counts, "{name}");

    let precision = instances.iter().map(|instance| {
        report.geometries[instance.geometry as usize].build.precision * largest_stretch(&instance.world_from_object())
    });
    let precision = precision.fold(0.0, f64::max);
    for (found, wanted) in bounds(&surface(&out, 0.0)).into_iter().zip(expected.bounds) {
        assert!(found.abs_diff_eq(wanted, precision + 1e-7 * wanted.length()), "{name}: {found} for {wanted}");
    }
}

#[test]
fn files_convert_to_what_other_readers_find() {
    let scratch = Scratch::new();
    let real = std::env::var_os("VGEO_CORPUS").map(|corpus| real_rows(corpus.as_ref()));
    generated_rows(&scratch).into_iter().chain(real.into_iter().flatten()).for_each(check);
}

//! What the fuzz targets share. The builder generates the seed inputs on each run.

use std::{fs, path::Path};

use vgeo_build::{BuildOptions, build, samples};
use vgeo_format::Cluster;

/// Small containers with several levels and pages, which together use every attribute.
pub fn containers() -> [Vec<u8>; 2] {
    let mut rich = samples::torus_with_uvs(16, 10);
    rich.colors = (0..rich.positions.len()).map(|at| [at as u8, 0, 255, 255]).collect();
    rich.slots = (0..rich.triangles.len()).map(|at| (at / 100) as u16).collect();
    let options = BuildOptions { page_bytes: 512, ..BuildOptions::default() };
    [samples::rock(700, 1), rich].map(|mesh| build(mesh, &options).expect("a sample builds").bytes)
}

/// Asserts what the shaders rely on: every index is in range.
pub fn check(cluster: &Cluster) {
    assert!(cluster.triangles.as_flattened().iter().all(|&index| usize::from(index) < cluster.vertices.len()));
}

/// Writes `seeds` into the folder that `cargo fuzz run` takes `target`'s corpus from.
pub fn write_seeds(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).expect("the corpus is writable");
    for (index, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{index}")), seed).expect("the corpus is writable");
    }
}

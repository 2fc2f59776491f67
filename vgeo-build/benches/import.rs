//! Times each importer, survey and load together, on one thread and on all.
//!
//! `cargo bench -p vgeo-build --bench import -- [TRIANGLES]...`

#![expect(dead_code, reason = "the tests' writers do more than is needed here")]

#[path = "../tests/import/writers.rs"]
mod writers;

use std::{path::Path, time::Instant};

fn main() {
    let asked: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    println!("{:<16} {:>10} {:>8} {:>12} {:>12}", "file", "triangles", "MB", "1 thread, s", "all, s");
    for triangles in if asked.is_empty() { vec![1_000_000, 10_000_000] } else { asked } {
        let mut rock = vgeo_build::samples::rock(triangles, 1);
        // As text, eighths up to 30,000 have the seven or eight digits that exporters write.
        rock.positions.as_flattened_mut().iter_mut().for_each(|value| *value = (*value * 240_000.0).round() / 8.0);
        for (name, write) in writers::FORMATS {
            let scratch = tempfile::tempdir().unwrap();
            let path = scratch.path().join(name);
            std::fs::write(&path, write(&rock)).unwrap();
            let megabytes = path.metadata().unwrap().len() as f64 / 1e6;
            let [one, all] = [1, 0].map(|threads| best_seconds(&path, threads));
            println!("{name:<16} {:>10} {megabytes:>8.0} {one:>12.3} {all:>12.3}", rock.triangles.len());
        }
    }
}

fn best_seconds(path: &Path, threads: usize) -> f64 {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let time = |_| {
        let start = Instant::now();
        pool.install(|| vgeo_build::import::import(&[path], false).models[0].parts[0].load().unwrap());
        start.elapsed().as_secs_f64()
    };
    (0..3).map(time).fold(f64::MAX, f64::min)
}

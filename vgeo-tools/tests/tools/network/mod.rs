//! The HTTP source and `vgeo-serve`, against each other, raw sockets and nginx, all on loopback.

mod client;
mod confinement;
mod nginx;
mod scenes;
mod server;

use std::{fs, sync::Arc};

use fastrand::Rng;
use tempfile::TempDir;
use vgeo_format::source::{ByteSource, HttpOptions, Storage};

const LENGTH: u64 = 600_000;

fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; LENGTH as usize];
    Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A folder whose `a.vgeo` holds `noise(1)`.
fn folder_of_noise() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.vgeo"), noise(1)).unwrap();
    folder
}

fn open(options: HttpOptions, url: &str) -> Arc<dyn ByteSource> {
    Storage::with_http(options).open(&url.parse().unwrap())
}

fn failure(source: &Arc<dyn ByteSource>) -> String {
    source.read_blocking(100..200).unwrap_err().to_string()
}

/// Asserts that `source` reads as `noise(1)` does.
fn check_ranges(source: &Arc<dyn ByteSource>) {
    let (bytes, mut rng) = (noise(1), Rng::with_seed(2));
    let edges = [0..1, 0..0, 0..u64::MAX, LENGTH - 1..LENGTH + 9, LENGTH..LENGTH + 1, u64::MAX - 1..u64::MAX];
    let random = (0..30).map(|_| (rng.u64(..LENGTH), rng.u64(..70_000))).map(|(start, count)| start..start + count);
    for range in edges.into_iter().chain(random) {
        let fetched = source.read_blocking(range.clone()).unwrap();
        assert_eq!(fetched.source_length, LENGTH);
        assert!(fetched.bytes == bytes[range.start.min(LENGTH) as usize..range.end.min(LENGTH) as usize], "{range:?}");
    }
}

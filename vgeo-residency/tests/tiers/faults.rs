//! Streaming from a real server that delays, resets, truncates, corrupts, and answers 200, 404, 429 and 503.

use std::time::Duration;

use vgeo_format::source::{HttpOptions, Storage};
use vgeo_residency::Budgets;
use vgeo_tools::serve::{Fault, FaultyServer};

use crate::machine::*;

#[test]
fn every_frame_is_closed_through_faults_and_the_clean_picture_follows_them() {
    let folder = tempfile::tempdir().unwrap();
    for (index, bytes) in CONTAINERS.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.vgeo")), bytes).unwrap();
    }
    // The last pose fits the budget, so that its cut does not depend on what came before.
    let (budgets, rest) = (Budgets { ram_bytes: 128 << 10, vram_bytes: 400 << 10 }, glam::vec3(0.0, 2.0, 9.0));
    let mut clean = Machine::new(budgets, (0..3).map(in_memory));
    let expected = clean.settle(rest);
    assert_eq!(clean.residency.stats().refused, 0);

    for (seed, h2c) in [(1, false), (2, true)] {
        let server = FaultyServer::start(folder.path(), seed).unwrap();
        server.inject(Fault::ALL);
        server.set_fault_rate(0.35);
        let storage = Storage::with_http(HttpOptions::default().h2c(h2c).timeout(Duration::from_secs(1)));
        let open = |index| storage.open(&server.location().child(&format!("{index}.vgeo")).unwrap());
        let mut machine = Machine::new(budgets, (0..3).map(open));
        let mut frames = 0..20_000;
        while server.faults() < 25 || machine.residency.stats().evictions < 20 {
            machine.frame(flight(frames.next().expect("the flight streams") / 2));
            std::thread::sleep(Duration::from_millis(2));
        }
        server.set_fault_rate(0.0);
        assert!(machine.settle(rest) == expected);
    }
}

//! Streaming from a real server that delays, resets, truncates, corrupts, and answers 200, 404, 429 and 503.

use std::time::Duration;

use vgeo_format::source::{HttpOptions, Storage};
use vgeo_residency::Budgets;
use vgeo_tools::serve::{Fault, FaultyServer};

use crate::{
    machine::*,
    textures::{FAR, textured_machine},
    tiles::TEXTURES,
};

fn faulty_server(folder: &std::path::Path, seed: u64, h2c: bool) -> (FaultyServer, Storage) {
    let server = FaultyServer::start(folder, seed).unwrap();
    server.inject(Fault::ALL);
    server.set_fault_rate(0.35);
    (server, Storage::with_http(HttpOptions::default().h2c(h2c).timeout(Duration::from_secs(1))))
}

/// Flies, on each of `budgets` in turn, until many faults and evictions have happened. Then the faults end, and the first
/// budgets hold.
fn fly_through_faults(machine: &mut Machine, server: &FaultyServer, budgets: &[Budgets]) {
    let mut frames = 0..20_000;
    while server.faults() < 25 || machine.residency.stats().evictions < 20 {
        let frame = frames.next().expect("the flight streams");
        machine.residency.set_budgets(budgets[frame as usize / 60 % budgets.len()]).unwrap();
        machine.frame(flight(frame / 2));
        std::thread::sleep(Duration::from_millis(2));
    }
    machine.residency.set_budgets(budgets[0]).unwrap();
    server.set_fault_rate(0.0);
}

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
        let (server, storage) = faulty_server(folder.path(), seed, h2c);
        let open = |index| storage.open(&server.location().child(&format!("{index}.vgeo")).unwrap());
        let mut machine = Machine::new(budgets, (0..3).map(open));
        fly_through_faults(&mut machine, &server, &[budgets]);
        assert!(machine.settle(rest) == expected);
    }
}

#[test]
fn every_tile_is_right_through_faults_and_all_wanted_ones_follow_them() {
    let folder = tempfile::tempdir().unwrap();
    for texture in TEXTURES.iter() {
        std::fs::write(folder.path().join(&texture.built.entry.file), &texture.built.bytes).unwrap();
    }
    let budgets = Budgets { ram_bytes: 1 << 20, vram_bytes: 4 << 20 };
    let mut clean = textured_machine(budgets);
    let expected = clean.settle(FAR);
    assert_eq!(clean.residency.stats().refused, 0);

    for (seed, h2c) in [(3, false), (4, true)] {
        let (server, storage) = faulty_server(folder.path(), seed, h2c);
        let mut machine = Machine::new(budgets, [in_memory(2)]);
        for (index, texture) in TEXTURES.iter().enumerate() {
            machine.add_texture(index, storage.open(&server.location().child(&texture.built.entry.file).unwrap()));
        }
        fly_through_faults(&mut machine, &server, &[budgets, Budgets { vram_bytes: 24 << 20, ..budgets }]);
        assert!(machine.settle(FAR) == expected);
        // Finer tiles may be left over from the flight.
        assert!(machine.finest_whole_levels().iter().all(|level| matches!(level, Some(..=2))));
    }
}

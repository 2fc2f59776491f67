//! Tiles under the budgets that they share with geometry.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
    time::Duration,
};

use glam::vec3;
use vgeo_format::source::{ByteSource, Reply};
use vgeo_residency::{Budgets, Want};

use crate::{machine::*, tiles::*};

pub const FAR: glam::Vec3 = vec3(0.0, 2.0, 9.0);

const AMPLE: Budgets = Budgets { ram_bytes: 64 << 20, vram_bytes: 32 << 20 };

/// The three textures and one mesh.
pub fn textured_machine(budgets: Budgets) -> Machine {
    let mut machine = Machine::new(budgets, [in_memory(2)]);
    (0..3).for_each(|index| machine.add_texture(index, texture_in_memory(index)));
    machine
}

#[test]
fn an_ample_budget_brings_the_wanted_level_and_nothing_finer() {
    let mut machine = textured_machine(AMPLE);
    machine.settle(FAR);
    assert_eq!(machine.finest_whole_levels(), [Some(2); 3]);
    // A texture of 960 texels has 2 by 2 tiles at level 2, and 1 at level 3, and its mip tail.
    assert_eq!(machine.residency.stats().resident_tiles, 3 * 6);
    machine.settle(NEAR);
    assert_eq!(machine.finest_whole_levels(), [Some(0); 3]);
    assert_eq!(machine.residency.stats().refused, 0);
}

fn machine_with_one_texture() -> Machine {
    let mut machine = Machine::new(AMPLE, []);
    machine.add_texture(0, texture_in_memory(0));
    machine
}

/// The resident tiles, once a still view that wants `tiles` has settled.
fn settle_wanting(machine: &mut Machine, tiles: &[u32], priority: f32) -> Vec<u32> {
    for _ in 0..60_000 {
        let resident = machine.frame_wanting(tiles, priority);
        if machine.residency.is_idle() {
            return resident;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("it never settles: {:?}", machine.residency.stats());
}

#[test]
fn a_tile_that_only_one_jitter_wants_arrives() {
    // A load takes more than a frame, and by then the next jitter wants another tile. If the first were dropped, its jitter
    // would ask for it in every cycle, and the picture would never settle.
    let [a, b] = [0, 1].map(|offset| tiles_of_level(0).start + offset);
    let machine = &mut machine_with_one_texture();
    machine.frame_wanting(&[a], 2.0);
    assert_eq!(settle_wanting(machine, &[b], 2.0), [0, a, b]);
}

#[test]
fn scattered_tiles_bring_only_an_ancestor_that_four_of_them_share() {
    // Level 0 has 8 by 8 tiles. These are its corners, which first meet in level 3.
    let corners = [0, 7, 56, 63].map(|offset| tiles_of_level(0).start + offset);
    let machine = &mut machine_with_one_texture();
    assert_eq!(settle_wanting(machine, &corners[..3], 2.0), [&[0], &corners[..3]].concat());
    assert_eq!(settle_wanting(machine, &corners, 2.0), [&[0, tiles_of_level(3).start], &corners[..]].concat());
}

/// Keeps every reply unanswered.
#[derive(Default)]
struct Stalled(Mutex<Vec<Reply>>);

impl ByteSource for Stalled {
    fn name(&self) -> &str {
        "stalled"
    }

    fn read(&self, _: Range<u64>, reply: Reply) {
        self.0.lock().unwrap().push(reply);
    }
}

#[test]
fn a_provisional_tile_waits_while_geometry_loads_and_then_arrives() {
    let (machine, tile) = (&mut machine_with_one_texture(), tiles_of_level(0).start);
    let priority = 2.0 * Want::PROVISIONAL_SCALE;
    let loading = machine.residency.open((Arc::new(Stalled::default()) as Arc<dyn ByteSource>).into());
    for _ in 0..500 {
        assert!(!machine.frame_wanting(&[tile], priority).contains(&tile));
        std::thread::sleep(Duration::from_millis(1));
    }
    machine.residency.close(loading);
    assert_eq!(settle_wanting(machine, &[tile], priority), [0, tile]);
}

#[test]
fn over_budget_all_textures_blur_by_the_same_level_and_then_hold_still() {
    for (vram_bytes, level) in [(12 << 20, 1), (3 << 20, 2)] {
        let mut machine = textured_machine(Budgets { vram_bytes, ..AMPLE });
        machine.settle(NEAR);
        assert_eq!(machine.finest_whole_levels(), [Some(level); 3]);
        let settled = machine.residency.stats();
        assert!(settled.refused > 0);
        for _ in 0..100 {
            machine.frame(NEAR);
        }
        assert_eq!(machine.residency.stats(), settled);
    }
}

#[test]
fn tiles_stay_right_through_flights_and_changes_of_budget() {
    let (mut machine, mut random) = (textured_machine(AMPLE), fastrand::Rng::with_seed(1));
    for frame in 0..400 {
        if frame % 25 == 0 {
            let budgets =
                Budgets { ram_bytes: random.u64(1 << 20..8 << 20), vram_bytes: random.u64(1 << 20..12 << 20) };
            machine.residency.set_budgets(budgets).unwrap();
        }
        machine.frame(flight(frame / 3));
        std::thread::sleep(Duration::from_millis(1));
    }
    machine.residency.set_budgets(AMPLE).unwrap();
    machine.settle(NEAR);
    assert_eq!(machine.finest_whole_levels(), [Some(0); 3]);
}

#[test]
fn a_shared_texture_is_loaded_once_and_freed_with_its_last_user() {
    let mut machine = Machine::new(AMPLE, []);
    (0..2).for_each(|_| machine.add_texture(0, texture_in_memory(0)));
    machine.settle(FAR);
    assert_eq!(machine.residency.stats().resident_tiles, 6);
    for tiles_left in [6, 0] {
        let (id, _) = machine.textures.pop().unwrap();
        machine.residency.close_texture(id);
        machine.settle(FAR);
        assert_eq!(machine.residency.stats().resident_tiles, tiles_left);
    }
    assert_eq!(machine.residency.stats().ram_bytes, 0);
}

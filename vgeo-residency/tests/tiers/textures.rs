//! Tiles under the budgets that they share with geometry.

use glam::vec3;
use vgeo_residency::Budgets;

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
        std::thread::sleep(std::time::Duration::from_millis(1));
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

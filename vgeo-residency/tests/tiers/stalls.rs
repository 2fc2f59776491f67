//! Nothing that one geometry or source does keeps the others from streaming, or the scene from coming to rest.

use std::{ops::Range, sync::Arc};

use glam::Vec3;
use vgeo_format::source::{ByteSource, MemorySource, Reply};
use vgeo_residency::{Budgets, GeometryState, Residency};

use crate::machine::*;

/// Drops every reply unanswered.
struct Silent;

impl ByteSource for Silent {
    fn name(&self) -> &str {
        "silent"
    }

    fn read(&self, _: Range<u64>, _: Reply) {}
}

fn source_of(mesh: vgeo_build::Mesh, page_bytes: u32) -> Arc<dyn ByteSource> {
    let options = vgeo_build::BuildOptions { page_bytes: page_bytes as _, ..Default::default() };
    Arc::new(MemorySource::new("mesh", vgeo_build::build(mesh, &options).unwrap().bytes))
}

fn run_frames(machine: &mut Machine, eye: Vec3, is_done: impl Fn(&Residency) -> bool) {
    for _ in 0..2000 {
        machine.frame(eye);
        if is_done(&machine.residency) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    panic!("it never ends: {:?}", machine.residency.stats());
}

#[test]
fn a_head_whose_reply_is_dropped_fails_its_geometry() {
    let mut machine = Machine::new(AMPLE, [Arc::new(Silent) as Arc<dyn ByteSource>]);
    run_frames(&mut machine, NEAR, Residency::is_idle);
    let state = machine.residency.state(machine.geometries[0]);
    assert!(matches!(state, Some(GeometryState::Failed(error)) if error.to_string().contains("never answered")));
}

#[test]
fn a_root_over_budget_fails_alone_and_opens_once_there_is_room() {
    let (far, pebble) = (Vec3::splat(1e4), source_of(vgeo_build::samples::rock(20, 1), 1024));
    let root_bytes = |source| {
        let mut alone = Machine::new(AMPLE, [source]);
        alone.settle(far);
        alone.residency.stats().vram_bytes
    };
    let (large, small) = (root_bytes(in_memory(0)), root_bytes(pebble.clone()));
    assert!(small < large);

    let mut machine = Machine::new(Budgets { vram_bytes: large - 4, ..AMPLE }, [in_memory(0), pebble]);
    run_frames(&mut machine, far, Residency::is_idle);
    let states = [0, 1].map(|index| machine.residency.state(machine.geometries[index]).unwrap());
    assert!(matches!(states, [GeometryState::Failed(_), GeometryState::Open { .. }]), "{states:?}");
    assert_eq!(machine.residency.check_budgets().unwrap_err().needed, large + small);

    machine.residency.set_budgets(Budgets { vram_bytes: large + small, ..AMPLE }).unwrap();
    assert_eq!(machine.settle(far).len(), 2);
}

#[test]
fn closing_and_opening_geometries_over_budget_does_not_stall_streaming() {
    let budgets = Budgets { vram_bytes: 150 << 10, ..AMPLE };
    let mut calm = Machine::new(budgets, [in_memory(0)]);
    calm.run_until(NEAR, Residency::is_idle);
    let expected = calm.residency.stats();
    assert!(expected.refused > 0);

    // Geometries that are not drawn, of which one goes and one comes in every frame.
    let visitors: Vec<_> = (0..8).map(|seed| source_of(vgeo_build::samples::rock(20, seed), 1024)).collect();
    let mut machine = Machine::new(budgets, [in_memory(0)]);
    let mut open = std::collections::VecDeque::new();
    for frame in 0..2000 {
        open.push_back(machine.residency.open(visitors[frame % visitors.len()].clone().into()));
        if open.len() > 4 {
            machine.residency.close(open.pop_front().unwrap());
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
        machine.frame(NEAR);
        if machine.residency.stats().vram_bytes > expected.vram_bytes * 9 / 10 {
            return;
        }
    }
    panic!("streaming stalled: {:?}", machine.residency.stats());
}

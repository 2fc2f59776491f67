//! The budgets are kept, can change, and lead to rest.

use std::sync::{Arc, Mutex};

use glam::Vec3;
use vgeo_format::{
    Container, ContentId, MAX_HEAD_BYTES,
    source::{ByteSource, Reply, SourceError},
};
use vgeo_residency::{Budgets, GeometrySource, GeometryState, LoadError, Tier};

use crate::machine::*;

#[test]
fn random_budgets_in_flight_are_kept_and_each_comes_to_rest() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut machine = Machine::new(AMPLE, (0..3).map(in_memory));
    let expected = machine.settle(NEAR);
    for round in 0..12 {
        let budgets = Budgets { ram_bytes: (12 << 10) << rng.u32(..6), vram_bytes: rng.u64(16..500) << 10 };
        machine.residency.set_budgets(budgets).unwrap();
        (0..8).for_each(|frame| drop(machine.frame(flight(8 * round + frame))));
        let (cuts, stats) = (machine.settle(NEAR), machine.residency.stats());
        assert!(stats.refused > 0, "{budgets:?} {stats:?}");
        for _ in 0..5 {
            assert!(machine.frame(NEAR) == cuts, "{budgets:?}");
        }
        let later = machine.residency.stats();
        assert_eq!((later.requests, later.evictions), (stats.requests, stats.evictions), "{budgets:?}");
    }
    machine.residency.set_budgets(AMPLE).unwrap();
    assert!(machine.settle(NEAR) == expected);
    assert_eq!(machine.residency.stats().refused, 0);
}

#[test]
fn thousands_of_wants_are_ranked_over_several_updates_and_come_to_rest() {
    let options = vgeo_build::BuildOptions { page_bytes: 1, ..Default::default() };
    let source = |seed| {
        let bytes = vgeo_build::build(vgeo_build::samples::rock(48, seed), &options).unwrap().bytes;
        Arc::new(vgeo_format::source::MemorySource::new("pebble", bytes)) as Arc<dyn ByteSource>
    };
    let mut machine = Machine::new(AMPLE, (0..1200).map(source));
    machine.run_until(NEAR, |residency| residency.is_idle());
    let whole = machine.residency.stats();
    assert!(whole.resident_pages >= 3600, "{whole:?}");

    let budgets = Budgets { vram_bytes: whole.vram_bytes * 9 / 10, ..AMPLE };
    machine.residency.set_budgets(budgets).unwrap();
    let cuts = machine.run_until(NEAR, |residency| residency.is_idle());
    let stats = machine.residency.stats();
    assert!(stats.refused > 0 && stats.vram_bytes > budgets.vram_bytes * 9 / 10, "{stats:?}");
    assert!(machine.frame(NEAR) == cuts && machine.residency.stats() == stats);
}

#[test]
fn a_budget_too_small_for_the_roots_says_what_they_need() {
    let mut machine = Machine::new(Budgets { vram_bytes: 1000, ..AMPLE }, (0..3).map(in_memory));
    machine.run_until(NEAR, |residency| residency.check_budgets().is_err());
    let error = machine.residency.check_budgets().unwrap_err();
    assert_eq!((error.tier, error.budget), (Tier::Vram, 1000));
    assert!(error.to_string().contains(&format!("{} bytes", error.needed)));

    machine.residency.set_budgets(Budgets { vram_bytes: error.needed, ..AMPLE }).unwrap();
    assert_eq!(machine.settle(NEAR).len(), 3);
    assert_eq!(machine.residency.stats().vram_bytes, error.needed);
    assert!(machine.residency.set_budgets(Budgets { vram_bytes: error.needed - 4, ..AMPLE }).is_err());
}

#[test]
fn the_same_content_is_shared_and_closing_gives_all_memory_back() {
    let mut machine = Machine::new(AMPLE, [in_memory(0)]);
    machine.settle(NEAR);
    let alone = machine.residency.stats();
    let twin = machine.residency.open(in_memory(0).into());
    machine.geometries.push(twin);
    let cuts = machine.settle(NEAR);
    assert!(cuts[0] == cuts[1] && machine.residency.stats().vram_bytes == alone.vram_bytes);

    for round in 0..30 {
        machine.residency.close(machine.geometries.remove(0));
        machine.geometries.push(machine.residency.open(in_memory(round % 3).into()));
        machine.frame(flight(round as u32));
    }
    for id in std::mem::take(&mut machine.geometries) {
        machine.residency.close(id);
        assert!(machine.residency.state(id).is_none());
    }
    machine.settle(NEAR);
    let stats = machine.residency.stats();
    assert_eq!((stats.ram_bytes, stats.vram_bytes, stats.resident_pages), (0, 0, 0));
}

/// Notes every range that is asked for.
struct Spy(Arc<dyn ByteSource>, Mutex<Vec<std::ops::Range<u64>>>);

impl ByteSource for Spy {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn read(&self, range: std::ops::Range<u64>, reply: Reply) {
        self.1.lock().unwrap().push(range.clone());
        self.0.read(range, reply);
    }
}

#[test]
fn opening_takes_one_small_read_and_neighbouring_pages_share_one() {
    let spy = Arc::new(Spy(in_memory(0), Mutex::default()));
    let mut machine = Machine::new(AMPLE, [spy.clone() as Arc<dyn ByteSource>]);
    assert_eq!(machine.settle(Vec3::splat(1e4)).len(), 1);
    assert_eq!(spy.1.lock().unwrap().as_slice(), std::slice::from_ref(&(0..MAX_HEAD_BYTES as u64)));
    machine.settle(NEAR);
    let stats = machine.residency.stats();
    assert!(stats.resident_pages > 20 && stats.requests < u64::from(stats.resident_pages) / 2, "{stats:?}");
}

#[test]
fn a_bad_container_or_page_costs_only_itself() {
    let mut damaged = CONTAINERS[0].to_vec();
    let pages = Container::parse(CONTAINERS[0].clone()).unwrap().pages().to_vec();
    let victim = &pages[pages.len() / 4];
    damaged[victim.extent.offset as usize + 9] ^= 1;
    let source = |bytes: Vec<u8>| Arc::new(vgeo_format::source::MemorySource::new("bad", bytes)) as Arc<dyn ByteSource>;
    let mut machine = Machine::new(AMPLE, [source(damaged), source(CONTAINERS[1][..9000].to_vec()), in_memory(2)]);
    let replaced = machine.residency.open(GeometrySource { content_id: Some(ContentId(1)), ..in_memory(1).into() });

    let cuts = machine.run_until(NEAR, |residency| residency.stats().pending + residency.stats().opening == 0);
    let (residency, stats) = (&machine.residency, machine.residency.stats());
    assert_eq!((cuts.len(), stats.failed_geometries, stats.failed_pages), (2, 2, 1));
    assert!(!residency.is_resident(machine.geometries[0], victim.index) && stats.resident_pages > victim.index);
    assert!(residency.last_page_error().unwrap().to_string().contains("bad: a page fails its checksum"));
    assert!(matches!(residency.state(replaced), Some(GeometryState::Failed(LoadError::Replaced(_)))));
    assert!(
        matches!(residency.state(machine.geometries[1]), Some(GeometryState::Failed(error)) if error.to_string().contains("truncated"))
    );
}

/// Answers its head, and fails all else.
struct Dying(Arc<dyn ByteSource>);

impl ByteSource for Dying {
    fn name(&self) -> &str {
        "dying"
    }

    fn read(&self, range: std::ops::Range<u64>, reply: Reply) {
        if range.start == 0 { self.0.read(range, reply) } else { reply.send(Err(SourceError::new("dying", "gone"))) }
    }
}

#[test]
fn shared_content_streams_through_the_source_that_works() {
    let mut machine = Machine::new(AMPLE, [Arc::new(Dying(in_memory(1))) as Arc<dyn ByteSource>]);
    machine.run_until(NEAR, |residency| residency.stats().failed_pages > 0);
    machine.geometries.push(machine.residency.open(in_memory(1).into()));
    assert!(machine.settle(NEAR)[1] == Machine::new(AMPLE, [in_memory(1)]).settle(NEAR)[0]);
}

#[test]
fn failed_pages_leave_their_room_to_others_and_a_full_view_stays_idle() {
    let mut damaged = CONTAINERS[0].to_vec();
    for page in &Container::parse(CONTAINERS[0].clone()).unwrap().pages()[1..] {
        damaged[page.extent.offset as usize] ^= 1;
    }
    let budgets = Budgets { vram_bytes: 150 << 10, ..AMPLE };
    let bad = Arc::new(vgeo_format::source::MemorySource::new("bad", damaged)) as Arc<dyn ByteSource>;
    let mut machine = Machine::new(budgets, [bad, in_memory(1)]);
    machine.run_until(NEAR, |residency| residency.is_idle());
    let stats = machine.residency.stats();
    assert!(stats.failed_pages > 0 && stats.refused > 0 && stats.vram_bytes > budgets.vram_bytes * 2 / 3, "{stats:?}");
}

#[test]
fn pages_that_fail_together_move_to_a_sound_copy_and_stay_there() {
    let mut damaged = CONTAINERS[1].to_vec();
    for page in &Container::parse(CONTAINERS[1].clone()).unwrap().pages()[4..] {
        damaged[page.extent.offset as usize] ^= 1;
    }
    let bad = Arc::new(vgeo_format::source::MemorySource::new("bad", damaged)) as Arc<dyn ByteSource>;
    let mut machine = Machine::new(AMPLE, [bad]);
    machine.run_until(NEAR, |residency| residency.stats().failed_pages > 0);
    machine.geometries.push(machine.residency.open(in_memory(1).into()));
    assert!(machine.settle(NEAR)[1] == Machine::new(AMPLE, [in_memory(1)]).settle(NEAR)[0]);
}

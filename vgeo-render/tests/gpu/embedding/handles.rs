//! Geometries and instances come and go while frames run.

use vgeo_render::{glam::*, *};

use super::frames::view_from;
use crate::{
    oracle::World,
    stage::{ROCK, Stage, TORUS, random_matrix},
};

fn beside(x: f64) -> DAffine3 {
    DAffine3::from_translation(x * DVec3::X)
}

#[test]
fn edits_show_and_a_removed_handle_names_nothing_ever() {
    let (mut stage, view) = (Stage::new(), view_from(dvec3(0.0, 3.0, 5.0)));
    let (rock, rocks) = stage.place(&ROCK, &[beside(-2.0), beside(0.0), beside(2.0)]);
    let (torus, tori) = stage.place(&TORUS, &[beside(-1.0), beside(9.0)]);
    stage.settle(&view);

    let scene = stage.scene();
    scene.remove_instance(rocks[0]).unwrap();
    scene.set_hidden(rocks[1], true).unwrap();
    scene.remove_geometry(torus).unwrap();
    // These take the room of what was removed.
    let (_, later) = stage.place(&TORUS, &[beside(7.0), beside(-9.0)]);
    let scene = stage.scene();
    scene.set_transform(later[0], beside(-1.5)).unwrap();
    for gone in [rocks[0], tori[0], tori[1]] {
        assert_eq!(scene.set_transform(gone, beside(0.0)), Err(CutError::Removed));
        assert_eq!(scene.set_hidden(gone, true), Err(CutError::Removed));
        assert_eq!(scene.remove_instance(gone), Err(CutError::Removed));
        assert_eq!(scene.transform(gone), None);
    }
    assert_eq!(scene.add_instance(torus, beside(0.0), 0), Err(CutError::Removed));
    assert_eq!(scene.remove_geometry(torus), Err(CutError::Removed));
    assert!(scene.residency().state(torus).is_none() && scene.residency().state(rock).is_some());
    assert_eq!((scene.geometry_count(), scene.instance_count()), (2, 4));
    stage.settle(&view);
    World::new([(&ROCK.mesh, beside(2.0)), (&TORUS.mesh, beside(-1.5))]).assert_depth(&view, &stage.depth());
}

#[test]
fn a_container_opened_twice_is_held_once() {
    let (mut stage, view) = (Stage::new(), view_from(3.0 * DVec3::Z));
    let (first, _) = stage.place(&ROCK, &[beside(0.0)]);
    stage.settle(&view);
    let once = stage.scene().residency().stats();
    stage.place(&ROCK, &[beside(0.0)]);
    stage.settle(&view);
    let twice = stage.scene().residency().stats();
    assert_eq!(
        (twice.vram_bytes, twice.ram_bytes, twice.requests),
        (once.vram_bytes, once.ram_bytes, once.requests + 1)
    );

    // The other side has yet to be streamed, for the geometry that is left.
    stage.scene().remove_geometry(first).unwrap();
    let behind = view_from(-2.5 * DVec3::Z);
    stage.settle(&behind);
    assert!(stage.scene().residency().stats().vram_bytes > once.vram_bytes);
    World::new([(&ROCK.mesh, beside(0.0))]).assert_depth(&behind, &stage.depth());
}

#[test]
fn churn_gives_all_memory_back() {
    let (mut stage, view) = (Stage::new(), View { tau: 1.0, ..view_from(5.0 * DVec3::Z) });
    let mut rng = fastrand::Rng::with_seed(7);
    let mut held = Vec::new();
    for round in 0..13 {
        let matrices: Vec<_> = (0..8).map(|_| random_matrix(&mut rng, 2.0)).collect();
        let placed = [&*ROCK, &*TORUS].map(|model| stage.place(model, &matrices));
        // Some rounds end with reads and reports still on their way.
        if round % 4 == 0 {
            stage.settle(&view);
            assert!(stage.scene().residency().stats().resident_pages > 2);
        }
        for _ in 0..round % 4 {
            stage.scene().set_transform(placed[0].1[round % 8], beside(1.0)).unwrap();
            stage.frame(&view);
        }
        for (geometry, _) in placed {
            stage.scene().remove_geometry(geometry).unwrap();
        }
        stage.settle(&view);
        let scene = stage.runtime.scene();
        let stats = scene.residency().stats();
        assert_eq!((stats.ram_bytes, stats.vram_bytes, stats.resident_pages, scene.instance_count()), (0, 0, 0, 0));
        held.push((scene.working_bytes() + stage.target.working_bytes(), scene.residency().table_length()));
    }
    assert!(held[4..].iter().all(|later| *later == held[4]), "{held:?}");
    assert!(stage.depth().iter().all(|&distance| distance == 0.0));
}

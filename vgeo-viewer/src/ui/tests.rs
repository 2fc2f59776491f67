//! Tests of the interactive viewer's session handling that need no window.

use std::{fs, path::Path, thread, time::Duration};

use glam::DVec3;
use vgeo_render::{Colors, format::Scene};

use super::{keys::scaled_tau, sources, toggle_trace};
use crate::{Options, Session, link::Audience, native::windowless, state::Status};

/// A session, and a folder with `a.vgeo`, `b.vgeo` and both again in `both`.
struct Fixture {
    session: Session,
    folder: tempfile::TempDir,
}

impl Fixture {
    fn opening(source: &str, options: Options) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let bytes = vgeo_build::build(vgeo_build::samples::torus(8, 4), &Default::default()).unwrap().bytes;
        fs::create_dir(folder.path().join("both")).unwrap();
        for name in ["a.vgeo", "b.vgeo", "both/a.vgeo", "both/b.vgeo"] {
            fs::write(folder.path().join(name), &bytes).unwrap();
        }
        let source = Some(folder.path().join(source).display().to_string());
        let options = Options { source, size: "16x16".parse().ok(), no_taa: true, ..options };
        Self { session: windowless::start(options).unwrap(), folder }
    }

    fn showing_a() -> Self {
        let mut fixture = Self::opening("a.vgeo", Options::default());
        fixture.finish_opening().unwrap();
        fixture
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn finish_opening(&mut self) -> anyhow::Result<()> {
        while self.session.opening().is_some() {
            self.session.poll_opening()?;
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn open(&mut self, name: &str) -> anyhow::Result<()> {
        let path = self.path(name);
        sources::open_text(&mut self.session, &path)?;
        self.finish_opening()
    }

    /// Draws until the picture has settled, or something fails.
    fn settle(&mut self) -> anyhow::Result<()> {
        loop {
            self.session.poll_opening()?;
            self.session.check()?;
            if self.session.state().status == Status::Settled {
                return Ok(());
            }
            self.session.draw()?;
            self.session.device.poll(vgeo_render::wgpu::PollType::wait_indefinitely())?;
        }
    }

    fn shows(&self, name: &str) -> bool {
        self.session.scene().is_some_and(|scene| Path::new(&scene.name).ends_with(name))
    }
}

#[test]
fn what_is_changed_while_a_source_opens_stays() {
    let mut fixture = Fixture::opening("a.vgeo", Options { eye: Some(DVec3::X), exposure: 2.0, ..Options::default() });
    fixture.session.options.tau = 3.0;
    fixture.session.look(DVec3::ONE, DVec3::Y).unwrap();
    fixture.finish_opening().unwrap();
    let Session { options, pose, .. } = &fixture.session;
    assert_eq!((options.tau, options.exposure, pose.eye, pose.at), (3.0, 2.0, DVec3::ONE, DVec3::Y));

    let link = format!("vgeo:?scene={}&tau=5&colors=page&eye=0,0,7", fixture.path("b.vgeo"));
    sources::open_text(&mut fixture.session, &link).unwrap();
    fixture.session.options.colors = Colors::Level;
    fixture.finish_opening().unwrap();
    let Session { options, pose, .. } = &fixture.session;
    assert_eq!((options.tau, options.colors, options.exposure, pose.eye.z), (5.0, Colors::Level, 1.0, 7.0));
}

#[test]
fn the_scene_before_stays_at_whatever_step_the_next_fails() {
    let mut fixture = Fixture::showing_a();
    fixture.session.look(DVec3::ONE, DVec3::ZERO).unwrap();
    let mut manifest = Scene::from_container("gone.vgeo", fs::read(fixture.path("a.vgeo")).unwrap()).unwrap().manifest;
    fs::write(fixture.path("lost.json"), manifest.to_json().unwrap()).unwrap();
    manifest.instances[0].matrix = [1e18; 12];
    fs::write(fixture.path("vast.json"), manifest.to_json().unwrap()).unwrap();
    for (name, cause) in [("missing.vgeo", "no such file"), ("lost.json", "gone.vgeo"), ("vast.json", "vast.json")] {
        let error = fixture.open(name).and_then(|()| fixture.settle()).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{name}: {error:#}");
        fixture.settle().unwrap();
        let reading = fixture.session.reading();
        assert!(fixture.shows("a.vgeo") && reading.cut.triangles_drawn > 0, "{name}");
        assert_eq!((reading.scene.containers, reading.camera.pose.eye), (1, DVec3::ONE));
    }
}

#[test]
fn a_link_tries_a_failed_source_again_and_opens_a_shown_one_only_to_turn_a_mesh() {
    let mut fixture = Fixture::opening("late.vgeo", Options::default());
    fixture.finish_opening().unwrap_err();
    fs::copy(fixture.path("a.vgeo"), fixture.path("late.vgeo")).unwrap();
    let opens = |session: &mut Session, more: &str| {
        sources::open_text(session, &(session.link(Audience::Chosen) + more)).unwrap();
        session.opening().is_some()
    };
    assert!(opens(&mut fixture.session, ""));
    fixture.finish_opening().unwrap();
    assert!(fixture.shows("late.vgeo") && !opens(&mut fixture.session, "&up=z"));

    // The mesh is missing, so that nothing is written to the user's cache.
    fixture.session.options.source = Some(fixture.path("mesh.obj"));
    assert!(!opens(&mut fixture.session, "&tau=2") && opens(&mut fixture.session, "&up=z"));
}

#[test]
fn a_choice_keeps_the_pose_that_was_asked_and_is_offered_over_a_scene() {
    let asked = Options { eye: Some(DVec3::ONE), fov: Some(20.0), sun: Some(DVec3::X), ..Options::default() };
    let mut fixture = Fixture::opening("both", asked);
    fixture.finish_opening().unwrap();
    fs::remove_file(fixture.path("both/a.vgeo")).unwrap();
    fixture.session.choose(0);
    fixture.finish_opening().unwrap_err();
    assert_eq!(fixture.session.state().status, Status::Choosing);
    fixture.session.choose(1);
    fixture.finish_opening().unwrap();
    let Session { options, pose, choices, .. } = &fixture.session;
    assert_eq!((pose.eye, pose.fov, options.sun, choices.len()), (DVec3::ONE, 20.0, Some(DVec3::X), 2));

    fixture.open("a.vgeo").unwrap();
    assert!(fixture.session.choices.is_empty());
    fixture.open(".").unwrap();
    assert_eq!(fixture.session.state().status, Status::Choosing);
    fixture.session.dismiss();
    assert!(fixture.shows("a.vgeo") && fixture.session.choices.is_empty() && !fixture.session.is_choosing());
}

#[test]
fn a_trace_outlives_a_failure_to_save_it_and_notes_its_saving() {
    let Fixture { session, .. } = &mut Fixture::showing_a();
    session.notes.push("earlier".into());
    let full = |_: &str| anyhow::bail!("the disk is full");
    toggle_trace(session, full).unwrap();
    assert!(toggle_trace(session, full).is_err() && session.state().is_tracing);
    toggle_trace(session, |_| Ok("saved".into())).unwrap();
    assert!(!session.state().is_tracing && session.state().notes == ["earlier", "saved"]);
}

#[test]
fn of_dropped_files_a_manifest_goes_before_meshes_containers_and_other_json() {
    let ranks =
        ["Scene.json", "a.gltf", "a.STL", "a.vgeo", "build.json", "nojson"].map(|name| sources::rank(name.as_ref()));
    assert!(ranks.is_sorted_by(|a, b| a < b), "{ranks:?}");
    assert_eq!(sources::rank("a/myscene.json".as_ref()), ranks[4]);
}

#[test]
fn the_keys_never_move_tau_the_wrong_way() {
    let both_ways = |tau| [0.5, 2.0].map(|factor| scaled_tau(tau, factor));
    assert_eq!([64.0, 12.0, 0.3, 0.01].map(both_ways), [[32.0, 64.0], [6.0, 16.0], [0.25, 0.6], [0.01, 0.02]]);
}

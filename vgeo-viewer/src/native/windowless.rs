//! A run without a window: open, draw until done, write, exit.

use std::{
    collections::VecDeque,
    fmt::Display,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use serde::Serialize;
use vgeo_cli::{output, terminal};
use vgeo_render::{
    InstanceCut, Profiling, Runtime,
    format::{Location, SceneError},
    wgpu,
};

use super::{
    outputs::{self, Outputs},
    say, tour,
};
use crate::{
    Opening, Options, Session,
    state::{FrameRecord, Reading, State, Status, grouped},
    trace::Trace,
};

/// The default number of frames for a flight between two poses.
const FLIGHT_FRAMES: u32 = 16;
/// Give up on settling if the picture still changes after this many frames with no loads pending.
const MAX_IDLE_FRAMES: u32 = 5000;
/// How many recent frames to keep. Detecting a dropout needs the two frames after it, whose readbacks arrive during the
/// third.
const FRAMES_TO_CATCH: usize = 4;
const POLL_INTERVAL: Duration = Duration::from_millis(1);
/// A URL that has not opened in this time gets a note.
const SLOW_OPENING: Duration = Duration::from_secs(5);

/// What `--state` writes.
#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    state: &'a State,
    catch_log: &'a VecDeque<FrameRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tour: Vec<Reading>,
}

pub(super) fn run(mut options: Options, outputs: &Outputs) -> anyhow::Result<()> {
    outputs.check(&options)?;
    let waypoints = outputs.tour.as_deref().map(tour::read).transpose()?.unwrap_or_default();
    if outputs.state.is_none() && !outputs.files().is_empty() {
        options.timing = Profiling::Off;
        // If no output shows TAA's result, do not spend frames on letting it converge.
        options.no_taa |= outputs.screenshot.is_none() && outputs.trace.is_none() && options.catch.is_none();
    }
    let session = open(options)?;
    session.scene().map_or(Ok(()), |scene| output::check_against(&outputs.files(), scene))?;
    let mut run =
        Run { session, outputs, unfinished: None, readings: Vec::new(), recent: VecDeque::new(), has_stalled: false };
    run.session.trace = outputs.trace.is_some().then(Trace::new);
    run.session.apply_options()?;
    while run.session.is_loading_environment() {
        thread::sleep(POLL_INTERVAL);
        run.session.apply_options()?;
    }
    if waypoints.is_empty() {
        run.draw_in_place(outputs.frames)?;
    }
    for (index, waypoint) in waypoints.iter().enumerate() {
        run.fly(waypoint, index == 0)?;
        if run.is_stopped() {
            break;
        }
    }
    run.write()
}

/// Creates a device and a session, and starts opening the source.
pub(crate) fn start(options: Options) -> anyhow::Result<Session> {
    let opening = Opening::start(&options);
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    let adapter =
        pollster::block_on(adapter).context("no GPU was found (on Debian, mesa-vulkan-drivers has a software one)")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Runtime::device_descriptor(&adapter)))?;
    Session::new(&adapter, &device, &queue, options, opening)
}

fn open(options: Options) -> anyhow::Result<Session> {
    let name = options.source.as_deref().and_then(|source| source.parse::<Location>().ok());
    let mut session = start(options)?;
    let (started, mut unreported_url) = (Instant::now(), name.as_ref().filter(|name| matches!(name, Location::Url(_))));
    while !session.poll_opening()? {
        if let Some(url) = unreported_url.take_if(|_| started.elapsed() > SLOW_OPENING) {
            note_waiting(url);
        }
        if session.is_choosing() {
            let name = name.as_ref().map(Location::to_string).unwrap_or_default();
            bail!(SceneError::Several { name, choices: session.choices });
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(session)
}

fn note_waiting(source: impl Display) {
    say("note", format_args!("{source}: still waiting for its data; reads fail if the server stays too slow"));
}

/// One frame's outputs, read back before the next frame overwrites them.
struct FrameCapture {
    reading: Reading,
    cut: Option<Vec<InstanceCut>>,
    /// `None` for a jittered frame.
    depth: Option<Vec<f32>>,
}

struct Run<'a> {
    session: Session,
    outputs: &'a Outputs,
    /// The index of the reading that still lacks its GPU counters, which arrive with the next frame.
    unfinished: Option<usize>,
    readings: Vec<Reading>,
    /// With `--freeze`, the frames that may yet be caught.
    recent: VecDeque<FrameCapture>,
    has_stalled: bool,
}

impl Run<'_> {
    fn is_stopped(&self) -> bool {
        self.session.catcher.stop.is_some()
    }

    /// Draws a frame and waits for it. The first call repeats until there is something to draw.
    fn frame(&mut self) -> anyhow::Result<()> {
        loop {
            self.session.draw()?;
            self.wait()?;
            if self.session.options.freeze {
                self.recent.drain(..self.recent.len().saturating_sub(FRAMES_TO_CATCH - 1));
                self.recent.push_back(self.keep()?);
            }
            let stats = self.session.runtime.scene().residency().stats();
            if stats.resident_pages > 0 || stats.opening == 0 {
                return Ok(());
            }
            self.wait_for_source();
        }
    }

    fn wait_for_source(&mut self) {
        if self.session.is_stalled() && !std::mem::replace(&mut self.has_stalled, true) {
            note_waiting(self.session.scene().map_or("", |scene| &scene.name));
        }
        thread::sleep(self.session.pause().max(POLL_INTERVAL));
    }

    fn wait(&mut self) -> anyhow::Result<()> {
        let waited = self.session.device.poll(wgpu::PollType::wait_indefinitely());
        self.session.check()?;
        waited?;
        if let Some(index) = self.unfinished.take() {
            finish(&mut self.readings[index], &self.session);
        }
        if let Some(last) =
            self.recent.back_mut().filter(|last| last.reading.frame.number + 1 == self.session.runtime.frame())
        {
            finish(&mut last.reading, &self.session);
        }
        Ok(())
    }

    fn keep(&self) -> anyhow::Result<FrameCapture> {
        let Session { runtime, target, options, .. } = &self.session;
        Ok(FrameCapture {
            reading: self.session.reading(),
            cut: self.outputs.export_cut.is_some().then(|| target.read_cut(runtime)).transpose()?,
            depth: (self.outputs.depth.is_some() && options.no_taa).then(|| target.read_depth(runtime)).transpose()?,
        })
    }

    fn draw_plain(&mut self) -> anyhow::Result<()> {
        self.session.draw_plain()?;
        self.wait()
    }

    /// Draws this many frames, or until the picture has settled.
    fn draw_in_place(&mut self, frames: Option<u32>) -> anyhow::Result<()> {
        let (mut drawn, mut idle_frames) = (0, 0);
        while !self.is_stopped() && frames.map_or(!self.session.is_settled(), |frames| drawn < frames) {
            let revision = self.session.runtime.scene().revision();
            self.frame()?;
            drawn = drawn.saturating_add(1);
            if frames.is_some() {
                continue;
            }
            let scene = self.session.runtime.scene();
            if scene.residency().is_idle() {
                idle_frames += 1;
            } else if scene.revision() == revision {
                self.wait_for_source();
            }
            if idle_frames == MAX_IDLE_FRAMES {
                say("warning", format_args!("the picture has not settled in {drawn} frames"));
                break;
            }
        }
        Ok(())
    }

    fn fly(&mut self, waypoint: &tour::Waypoint, is_first: bool) -> anyhow::Result<()> {
        let (from, to) = (self.session.pose, waypoint.pose(self.session.pose.fov));
        self.session.options.tau = waypoint.tau.unwrap_or(self.session.options.tau);
        let steps = waypoint.frames.or(self.outputs.frames).unwrap_or(if is_first { 1 } else { FLIGHT_FRAMES }).max(1);
        for step in 1..=steps {
            let fraction = if is_first { 1.0 } else { f64::from(step) / f64::from(steps) };
            self.session.pose = from.interpolated(to, fraction);
            self.frame()?;
            if self.is_stopped() {
                return Ok(());
            }
        }
        self.draw_in_place(self.outputs.frames.map(|_| 0))?;
        self.unfinished = Some(self.readings.len());
        self.readings.push(self.session.reading());
        Ok(())
    }

    /// Writes the frame that was caught, or else the last one.
    fn write(mut self) -> anyhow::Result<()> {
        let (outputs, Session { runtime, target, size, .. }) = (self.outputs, &self.session);
        let (size, mut status, mut frame) = (*size, self.session.state().status, self.keep()?);
        let mut pixels = outputs.screenshot.is_some().then(|| target.read_picture(runtime)).transpose()?;
        self.draw_plain()?;
        finish(&mut frame.reading, &self.session);

        if let Some(stop) = &self.session.catcher.stop {
            let caught = self.recent.drain(..).find(|kept| kept.reading.frame.number == stop.caught.frame);
            (status, frame) = (Status::Stopped, caught.context("the frame that was caught is no longer at hand")?);
            pixels = pixels.map(|_| self.session.runtime.read_texture(stop.pictures[2].texture())).transpose()?;
            (self.session.pose, self.session.options.tau) = (stop.pose, frame.reading.cut.tau);
            self.draw_plain()?;
        }
        let FrameCapture { reading, cut, depth } = frame;
        let state = State { status, reading, ..self.session.state() };

        if let Some((path, pixels)) = outputs.screenshot.as_ref().zip(pixels) {
            output::write_png(path, size, &pixels)?;
        }
        if let Some((path, cut)) = outputs.export_cut.as_ref().zip(cut) {
            outputs::write_ply(path, cut)?;
        }
        if let Some(path) = &outputs.depth {
            let depth = depth.map_or_else(|| self.session.target.read_depth(&self.session.runtime), Ok)?;
            outputs::write_pfm(path, size, &depth)?;
        }
        if let Some((path, trace)) = outputs.trace.as_ref().zip(self.session.trace.as_ref()) {
            outputs::write_text(path, &trace.to_json(&state))?;
        }
        let report = Report { state: &state, catch_log: &self.session.catcher.log, tour: self.readings };
        let json = serde_json::to_string_pretty(&report)?;
        if let Some(path) = &outputs.state {
            outputs::write_text(path, &json)?;
        } else if outputs.files().is_empty() {
            terminal::print(json)?;
        }
        warn(&state);
        let is_blank = state.reading.cut.triangles_drawn == 0;
        ensure!(!(is_blank && self.session.is_table_full()), "nothing is drawn: the scene has too many pages");
        Ok(())
    }
}

/// Fills in a frame's GPU counters and times. They are available once the next frame has begun.
fn finish(reading: &mut Reading, session: &Session) {
    let Reading { cut, frame, .. } = session.reading();
    reading.cut = crate::state::CutReading { tau: reading.cut.tau, ..cut };
    (reading.frame.gpu_ms, reading.frame.passes) = (frame.gpu_ms, frame.passes);
}

/// Prints warnings about anything that is missing from the picture.
fn warn(State { notes, reading: Reading { scene, residency, .. }, caught, caught_count, .. }: &State) {
    notes.iter().for_each(|note| say("note", note));
    scene.failures.iter().for_each(|failure| say("warning", format_args!("not drawn: {failure}")));
    if let unnamed @ 1.. = (scene.failed as usize).saturating_sub(scene.failures.len()) {
        say("warning", format_args!("not drawn: {} more containers", grouped(unnamed as u64)));
    }
    if let Some(cause) = &residency.page_error {
        let counts = [("pages", residency.failed_pages), ("tiles", residency.failed_tiles)];
        let failed =
            counts.iter().filter(|(_, count)| *count > 0).map(|(kind, count)| format!("failed {kind}: {count}"));
        say("warning", format_args!("detail is missing ({}): {cause}", failed.collect::<Vec<_>>().join(", ")));
    }
    if residency.refused > 0 {
        say(
            "note",
            format_args!("the budgets hold less detail than tau asks (refused pages and tiles: {})", residency.refused),
        );
    }
    if let Some(first) = caught.first() {
        say(
            "warning",
            format_args!("dropouts caught: {caught_count}; the first in frame {}, at {}", first.frame, first.link),
        );
    }
}

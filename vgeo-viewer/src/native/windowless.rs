//! A run without a window: open, draw until done, write, exit.

use std::{collections::VecDeque, io::Write, thread, time::Duration};

use anyhow::{Context, bail};
use serde::Serialize;
use vgeo_render::{Profiling, Runtime, format::SceneError, wgpu};

use super::{
    outputs::{self, Outputs},
    say, tour,
};
use crate::{
    Opening, Options, Session,
    catcher::Logged,
    state::{Reading, State, grouped},
    trace::Capture,
};

/// The frames of a flight between two poses, unless told.
const FLIGHT_FRAMES: u32 = 16;
/// A picture that still changes after this many frames with nothing on its way never will settle.
const MAX_RESTLESS_FRAMES: u32 = 5000;
const NAP: Duration = Duration::from_millis(1);

/// What `--state` writes.
#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    state: &'a State,
    catch_log: &'a VecDeque<Logged>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tour: Vec<Reading>,
}

pub(super) fn run(mut options: Options, outputs: &Outputs) -> anyhow::Result<()> {
    outputs.check(options.source.as_deref())?;
    let legs = outputs.tour.as_deref().map(tour::read).transpose()?.unwrap_or_default();
    if outputs.state.is_none() && outputs.files().next().is_some() {
        options.timing = Profiling::Off;
        // Nothing shows what TAA would take its frames to do.
        options.no_taa |= outputs.screenshot.is_none() && outputs.trace.is_none() && options.catch.is_none();
    }
    let mut run = Run { session: open(options)?, frames: outputs.frames, unfinished: None, readings: Vec::new() };
    run.session.capture = outputs.trace.is_some().then(Capture::new);
    run.session.apply_options()?;
    if legs.is_empty() {
        run.stay(run.frames)?;
    }
    for (index, leg) in legs.iter().enumerate() {
        run.fly(leg, index == 0)?;
        if run.is_stopped() {
            break;
        }
    }
    run.write(outputs)
}

fn open(options: Options) -> anyhow::Result<Session> {
    let opening = Opening::start(&options);
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let power_preference = wgpu::PowerPreference::from_env().unwrap_or(wgpu::PowerPreference::HighPerformance);
    let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    let adapter =
        pollster::block_on(adapter).context("no GPU was found (on Debian, mesa-vulkan-drivers has a software one)")?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Runtime::device_descriptor(&adapter)))?;
    let name = options.source.as_deref().and_then(|source| source.parse::<vgeo_render::format::Location>().ok());
    let mut session = Session::new(&adapter, &device, &queue, options, opening)?;
    while !session.poll_opening()? {
        if !session.is_opening() {
            let name = name.map(|location| location.to_string()).unwrap_or_default();
            bail!(SceneError::Several { name, choices: session.choices });
        }
        thread::sleep(NAP);
    }
    Ok(session)
}

struct Run {
    session: Session,
    frames: Option<u32>,
    /// The index of the reading that still lacks what the GPU counted, which comes back with the next frame.
    unfinished: Option<usize>,
    readings: Vec<Reading>,
}

impl Run {
    fn is_stopped(&self) -> bool {
        self.session.catcher.stop.is_some()
    }

    /// Draws a frame and waits for it. The first call goes on until there is something to draw.
    fn frame(&mut self) -> anyhow::Result<()> {
        loop {
            self.session.draw()?;
            self.wait()?;
            let stats = self.session.runtime.scene().residency().stats();
            if stats.resident_pages > 0 || stats.opening == 0 {
                return Ok(());
            }
            thread::sleep(NAP);
        }
    }

    fn wait(&mut self) -> anyhow::Result<()> {
        let waited = self.session.device.poll(wgpu::PollType::wait_indefinitely());
        self.session.check()?;
        waited?;
        if let Some(index) = self.unfinished.take() {
            finish(&mut self.readings[index], &self.session);
        }
        Ok(())
    }

    /// Draws this many frames, or until the picture has settled.
    fn stay(&mut self, frames: Option<u32>) -> anyhow::Result<()> {
        let (mut drawn, mut restless) = (0, 0);
        while !self.is_stopped() && frames.map_or(!self.session.is_settled(), |frames| drawn < frames) {
            let revision = self.session.runtime.scene().revision();
            self.frame()?;
            drawn = drawn.saturating_add(1);
            if frames.is_some() {
                continue;
            }
            let scene = self.session.runtime.scene();
            if scene.residency().is_idle() {
                restless += 1;
            } else if scene.revision() == revision {
                thread::sleep(NAP);
            }
            if restless == MAX_RESTLESS_FRAMES {
                say("warning", format_args!("the picture has not settled in {drawn} frames"));
                break;
            }
        }
        Ok(())
    }

    fn fly(&mut self, leg: &tour::Leg, is_first: bool) -> anyhow::Result<()> {
        let (from, to) = (self.session.pose, leg.pose(self.session.pose.fov));
        self.session.options.tau = leg.tau.unwrap_or(self.session.options.tau);
        let steps = leg.frames.or(self.frames).unwrap_or(if is_first { 1 } else { FLIGHT_FRAMES }).max(1);
        for step in 1..=steps {
            let share = if is_first { 1.0 } else { f64::from(step) / f64::from(steps) };
            self.session.pose = from.toward(to, share);
            self.frame()?;
            if self.is_stopped() {
                return Ok(());
            }
        }
        self.stay(self.frames.map(|_| 0))?;
        self.unfinished = Some(self.readings.len());
        self.readings.push(self.session.reading());
        Ok(())
    }

    fn write(mut self, outputs: &Outputs) -> anyhow::Result<()> {
        let Session { runtime, target, catcher, options, size, .. } = &self.session;
        let (size, is_jittered) = (*size, !options.no_taa);
        if let Some(path) = &outputs.screenshot {
            let pixels = match &catcher.stop {
                Some(stop) => runtime.read_texture(stop.pictures[2].texture())?,
                None => target.read_picture(runtime)?,
            };
            outputs::write_png(path, size, &pixels)?;
        }
        if let Some(path) = &outputs.export_cut {
            outputs::write_ply(path, target.read_cut(runtime)?)?;
        }
        let read_depth =
            |session: &Session| outputs.depth.as_ref().map(|_| session.target.read_depth(&session.runtime));
        let depth = if is_jittered { None } else { read_depth(&self.session) };

        if let Some(stop) = &catcher.stop {
            self.session.pose = stop.pose;
        }
        let mut reading = self.session.reading();
        let status = self.session.state().status;
        self.session.draw_plain()?;
        self.wait()?;
        finish(&mut reading, &self.session);
        let state = State { status, reading, ..self.session.state() };

        if let Some((path, depth)) = outputs.depth.as_ref().zip(depth.or_else(|| read_depth(&self.session))) {
            outputs::write_pfm(path, size, &depth?)?;
        }
        if let Some((path, capture)) = outputs.trace.as_ref().zip(self.session.capture.as_ref()) {
            outputs::write_text(path, &capture.to_json(&state))?;
        }
        let report = Report { state: &state, catch_log: &self.session.catcher.log, tour: self.readings };
        let json = serde_json::to_string_pretty(&report)?;
        if let Some(path) = &outputs.state {
            outputs::write_text(path, &json)?;
        } else if outputs.files().next().is_none() {
            // A reader that has gone, as `head` does, is no error.
            let _ = writeln!(std::io::stdout(), "{json}");
        }
        warn(&state);
        Ok(())
    }
}

/// Adds to a frame's reading what the GPU counted and timed in it, once one more frame has begun.
fn finish(reading: &mut Reading, session: &Session) {
    let Reading { cut, frame, .. } = session.reading();
    reading.cut = crate::state::CutReading { tau: reading.cut.tau, ..cut };
    (reading.frame.gpu_ms, reading.frame.passes) = (frame.gpu_ms, frame.passes);
}

/// Says what is missing from the picture.
fn warn(State { notes, reading: Reading { scene, residency, .. }, caught, caught_count, .. }: &State) {
    notes.iter().for_each(|note| say("note", note));
    scene.failures.iter().for_each(|failure| say("warning", format_args!("not drawn: {failure}")));
    if let unnamed @ 1.. = (scene.failed as usize).saturating_sub(scene.failures.len()) {
        say("warning", format_args!("not drawn: {} more containers", grouped(unnamed as u64)));
    }
    if let Some(cause) = &residency.page_error {
        say("warning", format_args!("detail is missing (failed pages: {}): {cause}", residency.failed_pages));
    }
    if residency.refused > 0 {
        say("note", format_args!("the budgets hold less detail than tau asks (refused pages: {})", residency.refused));
    }
    if let Some(first) = caught.first() {
        say(
            "warning",
            format_args!("dropouts caught: {caught_count}; the first in frame {}, at {}", first.frame, first.link),
        );
    }
}

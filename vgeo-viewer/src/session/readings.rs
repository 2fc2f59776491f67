//! Collects a session's [`State`].

use vgeo_render::{GeometryState, ResidencyStats};

use super::Session;
use crate::{
    Options, Pose,
    catcher::FrameInfo,
    link::{self, Audience},
    options::Choice,
    state::{
        CameraReading, CutReading, FrameReading, PassTime, Reading, ResidencyReading, SceneReading, State, Status,
    },
};

/// How many failed containers are named.
const MAX_FAILURES: usize = 20;

fn posed(options: &Options, Pose { eye, at, fov }: Pose) -> Options {
    Options { eye: Some(eye), at: Some(at), fov: Some(fov), ..options.clone() }
}

impl Session {
    /// The link that opens this source, pose and options again.
    pub fn link(&self, audience: Audience) -> String {
        link::write(&posed(&self.options, self.pose), self.page.as_ref(), audience)
    }

    /// Everything that the panel shows.
    pub fn state(&self) -> State {
        let reading = self.reading();
        let fault = self.check().err().map(|fault| format!("{fault:#}"));
        let heads_left = self.runtime.scene().residency().stats().opening;
        let (status, activity, progress) = match self.opening() {
            Some(opening) => (Status::Opening, Some(opening.activity.clone()), opening.progress),
            None if self.is_choosing() => (Status::Choosing, None, None),
            None if self.shown.is_none() || fault.is_some() => (Status::Failed, None, None),
            None if self.catcher.stop.is_some() => (Status::Stopped, None, None),
            None if heads_left > 0 => {
                let fraction = 1.0 - heads_left as f32 / reading.scene.containers as f32;
                (Status::Opening, Some("Opening containers".into()), Some(fraction))
            }
            None if reading.frame.settled => (Status::Settled, None, None),
            None => (Status::Streaming, None, None),
        };
        State {
            status,
            activity,
            progress,
            error: self.error.clone().or(fault),
            notes: self.shown.iter().flat_map(|shown| &shown.notes).chain(&self.notes).cloned().collect(),
            choices: self.choices.iter().map(|choice| choice.name.clone()).collect(),
            adapter: self.adapter.name.clone(),
            reading,
            options: crate::link::without_secrets(&self.options),
            history: self.history.iter().copied().collect(),
            caught_count: self.catcher.count,
            caught: self.catcher.caught.clone(),
            is_tracing: self.trace.is_some(),
        }
    }

    /// The statistics alone. GPU values are from the latest frame that has been read back.
    pub fn reading(&self) -> Reading {
        let look = self.view_and_look().1;
        let last = self.history.back();
        Reading {
            scene: self.shown.as_ref().map(|shown| shown.reading.clone()).unwrap_or_default(),
            cut: self.cut_reading(),
            residency: self.residency_reading(),
            frame: FrameReading {
                number: last.map_or(0, |sample| sample.frame),
                width: self.size.x,
                height: self.size.y,
                gpu_ms: self.times.as_ref().map(|times| times.total_ms()),
                cpu_ms: last.map_or(0.0, |sample| sample.cpu_ms),
                settled: self.is_settled(),
                raster: self.runtime.raster().name(),
                shadows: look.shadow_distance.is_some(),
                ao: look.ambient_occlusion,
                passes: self.times.as_ref().map(PassTime::of).unwrap_or_default(),
            },
            camera: CameraReading { pose: self.pose, link: self.link(Audience::Anyone) },
        }
    }

    pub(super) fn cut_reading(&self) -> CutReading {
        CutReading::new(self.target.stats(), self.options.tau, self.is_cut_frozen)
    }

    fn residency_reading(&self) -> ResidencyReading {
        let residency = self.runtime.scene().residency();
        let (stats, budgets) = (residency.stats(), residency.budgets());
        ResidencyReading {
            ram_bytes: stats.ram_bytes,
            ram_budget: budgets.ram_bytes,
            vram_bytes: stats.vram_bytes,
            vram_budget: budgets.vram_bytes,
            working_bytes: self.runtime.scene().working_bytes() + self.target.working_bytes(),
            resident_pages: stats.resident_pages,
            resident_tiles: stats.resident_tiles,
            bytes_read: stats.bytes_read,
            texture_bytes_read: stats.texture_bytes_read,
            requests: stats.requests,
            evictions: stats.evictions,
            pending: stats.pending,
            refused: stats.refused,
            failed_pages: stats.failed_pages,
            failed_tiles: stats.failed_tiles,
            page_error: residency
                .last_page_error()
                .filter(|_| stats.failed_pages + stats.failed_tiles > 0)
                .map(ToString::to_string),
        }
    }

    /// Passes the GPU's readbacks to the graph, the trace and the catcher.
    pub(super) fn collect_readbacks(&mut self) {
        let cut = self.cut_reading();
        for times in self.runtime.frame_times() {
            if let Some(sample) = self.history.iter_mut().rfind(|sample| sample.frame == times.frame) {
                sample.gpu_ms = Some(times.total_ms());
            }
            if let Some(trace) = &mut self.trace {
                trace.add_times(times, cut);
            }
            self.times = Some(times.clone());
        }
        if self.options.timing == vgeo_render::Profiling::Off && self.trace.is_none() {
            self.times = None;
        }
        let link_to = |frame: &FrameInfo| {
            let options = Options { tau: frame.record.cut.tau, ..posed(&self.options, frame.pose) };
            link::write(&options, self.page.as_ref(), Audience::Anyone)
        };
        self.catcher.check_frames(self.options.catch.unwrap_or(1.0), cut, link_to);
    }

    /// Recomputes the scene's statistics. That visits every geometry, so it runs only when one has opened or failed.
    pub(super) fn count_geometries(&mut self) {
        let scene = self.runtime.scene();
        let ResidencyStats { opening, failed_geometries: failed, .. } = scene.residency().stats();
        let Some(shown) = self.shown.as_mut().filter(|shown| shown.counted != Some((opening, failed))) else { return };
        let mut reading = SceneReading {
            name: shown.scene.name.clone(),
            containers: scene.geometry_count(),
            failed,
            instances: scene.instance_count(),
            mirrored: scene.mirrored_count(),
            ..SceneReading::default()
        };
        for (&geometry, &uses) in shown.placed.geometries.iter().zip(&shown.uses) {
            match scene.residency().state(geometry) {
                Some(GeometryState::Open { head, .. }) => {
                    let instanced = head.source_triangles.saturating_mul(uses.into());
                    reading.source_triangles = reading.source_triangles.saturating_add(head.source_triangles);
                    reading.instanced_triangles = reading.instanced_triangles.saturating_add(instanced);
                }
                Some(GeometryState::Failed(cause)) if reading.failures.len() < MAX_FAILURES => {
                    reading.failures.push(cause.to_string());
                }
                _ => {}
            }
        }
        (shown.reading, shown.counted) = (reading, Some((opening, failed)));
    }
}

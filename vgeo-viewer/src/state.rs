//! The readings: what the panel shows, `--state` writes and `window.vgeo.state()` returns.
//!
//! The names are the JSON keys, which `docs/viewer.md` explains.

use serde::Serialize;
use vgeo_render::{CutStats, FrameTimes};

use crate::{Options, Pose};

/// Everything that the panel shows.
#[derive(Clone, Debug, Serialize)]
pub struct State {
    /// What the viewer is doing.
    pub status: Status,
    /// While a source opens, a line about the work.
    pub activity: Option<String>,
    /// While a source opens, the share that is done, if that is known.
    pub progress: Option<f32>,
    /// Why nothing, or not what was asked, is shown.
    pub error: Option<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The scenes of a folder that holds several.
    pub choices: Vec<String>,
    /// The GPU's name.
    pub adapter: String,
    /// The numbers.
    #[serde(flatten)]
    pub reading: Reading,
    /// The settings, under their flags' names.
    pub options: Options,
    /// The latest frames' times, oldest first.
    pub history: Vec<Sample>,
    /// How many dropouts were caught.
    pub caught_count: u64,
    /// The first of them.
    pub caught: Vec<Caught>,
    /// Whether a trace runs.
    #[serde(rename = "capturing")]
    pub is_tracing: bool,
}

/// What the viewer is doing.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Reading or converting a source, or its containers' heads.
    Opening,
    /// Waiting for the user to choose one of a folder's scenes.
    Choosing,
    /// Nothing can be drawn.
    Failed,
    /// The picture may still gain detail.
    Streaming,
    /// The picture is final.
    Settled,
    /// Stopped at a dropout.
    Stopped,
}

/// The numbers of one moment.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    /// What is placed.
    pub scene: SceneReading,
    /// What was selected.
    pub cut: CutReading,
    /// What is held.
    pub residency: ResidencyReading,
    /// What it cost.
    pub frame: FrameReading,
    /// From where.
    pub camera: CameraReading,
}

/// What is placed.
#[derive(Clone, Default, Debug, Serialize)]
pub struct SceneReading {
    /// Its path or URL, without secrets.
    pub name: String,
    /// Containers, in any state.
    pub containers: u32,
    /// Those that could not be opened.
    pub failed: u32,
    /// Why the first of them could not.
    pub failures: Vec<String>,
    /// Instances.
    pub instances: u32,
    /// Those that are mirrored.
    pub mirrored: u32,
    /// The triangles of the open containers' sources.
    pub source_triangles: u64,
    /// The same, counted for every instance.
    pub instanced_triangles: u64,
}

/// What was selected. See [`CutStats`].
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize)]
pub struct CutReading {
    /// The error allowed, in pixels.
    pub tau: f64,
    /// Clusters handed to the rasteriser.
    pub clusters_drawn: u32,
    /// Their triangles.
    pub triangles_drawn: u32,
    /// Clusters judged.
    pub clusters_tested: u32,
    /// Instances, pieces and groups judged.
    pub nodes_visited: u32,
    /// Clusters drawn coarser than τ asks.
    pub clamped: u32,
    /// Pushes that found a queue full.
    pub overflowed: u32,
    /// Whether it is held while the camera moves.
    pub frozen: bool,
}

impl CutReading {
    pub(crate) fn new(stats: CutStats, tau: f64, frozen: bool) -> Self {
        let CutStats { clusters_drawn, triangles_drawn, clusters_tested, nodes_visited, clamped, overflowed, .. } =
            stats;
        Self { tau, clusters_drawn, triangles_drawn, clusters_tested, nodes_visited, clamped, overflowed, frozen }
    }
}

/// What is held. See [`ResidencyStats`](vgeo_render::ResidencyStats).
#[derive(Clone, Debug, Serialize)]
pub struct ResidencyReading {
    /// Held in RAM.
    pub ram_bytes: u64,
    /// The most that may be.
    pub ram_budget: u64,
    /// Held in VRAM.
    pub vram_bytes: u64,
    /// The most that may be.
    pub vram_budget: u64,
    /// GPU buffers and textures outside the budget.
    pub working_bytes: u64,
    /// Pages in VRAM.
    pub resident_pages: u32,
    /// Read so far.
    pub bytes_read: u64,
    /// Reads so far.
    pub requests: u64,
    /// Evictions so far.
    pub evictions: u64,
    /// Wanted, and on their way.
    pub pending: u32,
    /// Wanted, and turned down by a budget.
    pub refused: u32,
    /// Wanted, and not loadable.
    pub failed_pages: u32,
    /// Why, while there are any.
    pub page_error: Option<String>,
}

/// What a frame cost.
#[derive(Clone, Debug, Serialize)]
pub struct FrameReading {
    /// How many frames were drawn.
    pub number: u64,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The GPU's time, where the device measures it.
    pub gpu_ms: Option<f64>,
    /// Streaming, recording and submitting.
    pub cpu_ms: f64,
    /// Whether streaming has ended and TAA has converged.
    pub settled: bool,
    /// The rasteriser in use.
    pub raster: &'static str,
    /// Whether shadows are on.
    pub shadows: bool,
    /// Whether ambient occlusion is on.
    pub ao: bool,
    /// The GPU's time by pass.
    pub passes: Vec<PassTime>,
}

/// All the spans of one name in a frame.
#[derive(Clone, Debug, Serialize)]
pub struct PassTime {
    /// `geometry`, `shadows` or `shading`.
    pub stage: &'static str,
    /// The pass.
    pub pass: &'static str,
    /// Their sum.
    pub ms: f64,
}

impl PassTime {
    pub(crate) fn of(times: &FrameTimes) -> Vec<Self> {
        let mut passes = Vec::<Self>::new();
        for span in &times.spans {
            match passes.iter_mut().find(|sum| (sum.stage, sum.pass) == (span.stage, span.pass)) {
                Some(sum) => sum.ms += span.duration_ms,
                None => passes.push(Self { stage: span.stage, pass: span.pass, ms: span.duration_ms }),
            }
        }
        passes
    }
}

/// The camera.
#[derive(Clone, Debug, Serialize)]
pub struct CameraReading {
    /// Its pose.
    #[serde(flatten)]
    pub pose: Pose,
    /// The camera link.
    pub link: String,
}

/// One frame in the graph.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Sample {
    /// Its number.
    pub frame: u64,
    /// Its time on the CPU.
    pub cpu_ms: f64,
    /// Its time on the GPU, once that is known.
    pub gpu_ms: Option<f64>,
}

/// One frame in the log.
#[derive(Clone, Copy, Default, Debug, Serialize)]
pub struct Logged {
    /// Its number.
    pub frame: u64,
    /// The share of it that dropped out; `None` without two frames on either side.
    pub dropped: Option<f64>,
    /// Its cut.
    #[serde(flatten)]
    pub cut: CutReading,
    /// Pages in VRAM.
    pub resident_pages: u32,
    /// Evictions so far.
    pub evictions: u64,
}

/// One dropout.
#[derive(Clone, Debug, Serialize)]
pub struct Caught {
    /// The frame's number.
    pub frame: u64,
    /// The share of it that dropped out.
    pub dropped: f64,
    /// Its camera link.
    pub link: String,
    /// It, in the middle of its neighbours.
    pub frames: [Logged; 5],
}

/// Such as `17,424`.
pub(crate) fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

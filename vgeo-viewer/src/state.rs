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
    /// While a source opens, the fraction that is done, if that is known.
    pub progress: Option<f32>,
    /// Why nothing, or not what was asked, is shown.
    pub error: Option<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// The scenes of a folder that holds several.
    pub choices: Vec<String>,
    /// The GPU's name.
    pub adapter: String,
    /// The statistics.
    #[serde(flatten)]
    pub reading: Reading,
    /// The settings, under their flags' names.
    pub options: Options,
    /// The latest frames' times, oldest first.
    pub history: Vec<FrameSample>,
    /// How many dropouts were caught.
    pub caught_count: u64,
    /// The first 100 dropouts.
    pub caught: Vec<Dropout>,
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

/// The statistics at one moment.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    /// The scene's counts.
    pub scene: SceneReading,
    /// The cut's counters.
    pub cut: CutReading,
    /// Memory use and streaming counters.
    pub residency: ResidencyReading,
    /// The frame's times.
    pub frame: FrameReading,
    /// The camera.
    pub camera: CameraReading,
}

/// The scene's counts.
#[derive(Clone, Default, Debug, Serialize)]
pub struct SceneReading {
    /// Its path or URL, without secrets.
    pub name: String,
    /// Containers, in any state.
    pub containers: u32,
    /// Those that could not be opened.
    pub failed: u32,
    /// The errors of the first few that failed.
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

/// The cut's counters. See [`CutStats`].
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize)]
pub struct CutReading {
    /// The error allowed, in pixels.
    pub tau: f64,
    /// Clusters handed to the rasteriser.
    pub clusters_drawn: u32,
    /// Their triangles.
    pub triangles_drawn: u32,
    /// Clusters tested.
    pub clusters_tested: u32,
    /// Instances, pieces and groups tested.
    pub nodes_visited: u32,
    /// Clusters drawn coarser than τ asks.
    pub clamped: u32,
    /// Pushes that found a queue full.
    pub overflowed: u32,
    /// Whether the cut is frozen while the camera moves.
    pub frozen: bool,
}

impl CutReading {
    pub(crate) fn new(stats: CutStats, tau: f64, frozen: bool) -> Self {
        let CutStats { clusters_drawn, triangles_drawn, clusters_tested, nodes_visited, clamped, overflowed, .. } =
            stats;
        Self { tau, clusters_drawn, triangles_drawn, clusters_tested, nodes_visited, clamped, overflowed, frozen }
    }
}

/// Memory use and streaming counters. See [`ResidencyStats`](vgeo_render::ResidencyStats).
#[derive(Clone, Debug, Serialize)]
pub struct ResidencyReading {
    /// Bytes in use in RAM.
    pub ram_bytes: u64,
    /// The RAM budget.
    pub ram_budget: u64,
    /// Bytes in use in VRAM.
    pub vram_bytes: u64,
    /// The VRAM budget.
    pub vram_budget: u64,
    /// GPU buffers and textures outside the budget.
    pub working_bytes: u64,
    /// Pages in VRAM.
    pub resident_pages: u32,
    /// Texture tiles in VRAM.
    pub resident_tiles: u32,
    /// Total bytes read.
    pub bytes_read: u64,
    /// The textures' part of those.
    pub texture_bytes_read: u64,
    /// Total read requests.
    pub requests: u64,
    /// Evictions so far.
    pub evictions: u64,
    /// Requested pages and tiles that are still loading.
    pub pending: u32,
    /// Requested pages and tiles that do not fit a budget.
    pub refused: u32,
    /// Requested pages that failed to load.
    pub failed_pages: u32,
    /// Requested tiles that failed to load.
    pub failed_tiles: u32,
    /// The latest error, while any page or tile has failed.
    pub page_error: Option<String>,
}

/// A frame's times and settings.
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
    /// CPU time for streaming, recording and submitting.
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

/// The total of a frame's GPU timing spans that have the same name.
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
pub struct FrameSample {
    /// Its number.
    pub frame: u64,
    /// Its time on the CPU.
    pub cpu_ms: f64,
    /// Its time on the GPU, once that is known.
    pub gpu_ms: Option<f64>,
}

/// One frame in the dropout catcher's log.
#[derive(Clone, Copy, Default, Debug, Serialize)]
pub struct FrameRecord {
    /// Its number.
    pub frame: u64,
    /// The fraction of the picture that dropped out, or `None` without two frames on each side.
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
pub struct Dropout {
    /// The frame's number.
    pub frame: u64,
    /// The fraction of the picture that dropped out.
    pub dropped: f64,
    /// Its camera link.
    pub link: String,
    /// That frame, with the two before it and the two after.
    pub frames: [FrameRecord; 5],
}

/// Formats a count with thousands separators, such as `17,424`.
pub(crate) fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

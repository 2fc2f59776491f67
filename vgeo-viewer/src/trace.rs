//! A trace of frames, written in the Trace Event format that Perfetto opens.

use glam::UVec2;
use serde_json::{Value, json};
use vgeo_render::FrameTimes;
use web_time::Instant;

use crate::state::{CutReading, State};

/// A trace stops recording after this many frames, which is several minutes in a window.
const MAX_FRAMES: usize = 20_000;
const CPU_TRACK: u32 = 1;
const GPU_TRACK: u32 = 2;

struct Frame {
    number: u64,
    start_ms: f64,
    cpu_ms: f64,
    size: UVec2,
    cut: CutReading,
    gpu: Option<FrameTimes>,
}

pub(crate) struct Trace {
    start: Instant,
    frames: Vec<Frame>,
}

impl Trace {
    pub fn new() -> Self {
        Self { start: Instant::now(), frames: Vec::new() }
    }

    pub fn add_frame(&mut self, number: u64, start: Instant, cpu_ms: f64, size: UVec2, cut: CutReading) {
        if self.frames.len() < MAX_FRAMES {
            let start_ms = start.duration_since(self.start).as_secs_f64() * 1e3;
            self.frames.push(Frame { number, start_ms, cpu_ms, size, cut, gpu: None });
        }
    }

    /// Adds the GPU times and counters that were read back for an earlier frame.
    pub fn add_times(&mut self, times: &FrameTimes, cut: CutReading) {
        if let Ok(index) = self.frames.binary_search_by_key(&times.frame, |frame| frame.number) {
            let frame = &mut self.frames[index];
            (frame.gpu, frame.cut) = (Some(times.clone()), CutReading { tau: frame.cut.tau, ..cut });
        }
    }

    pub fn to_json(&self, State { adapter, reading, .. }: &State) -> String {
        let about = json!({
            "scene": reading.scene.name, "adapter": adapter, "raster": reading.frame.raster, "link": reading.camera.link,
            "tau": reading.cut.tau, "width": reading.frame.width, "height": reading.frame.height,
            "containers": reading.scene.containers, "instances": reading.scene.instances,
            "clusters_drawn": reading.cut.clusters_drawn, "triangles_drawn": reading.cut.triangles_drawn,
        });
        let named = |kind: &str, track: u32, name: &str| json!({ "ph": "M", "name": kind, "pid": 1, "tid": track, "args": { "name": name } });
        let mut events = vec![
            named("process_name", CPU_TRACK, "vgeo-viewer"),
            named("thread_name", CPU_TRACK, "CPU"),
            named("thread_name", GPU_TRACK, "GPU"),
            json!({ "ph": "i", "s": "p", "name": "trace", "pid": 1, "tid": CPU_TRACK, "ts": 0, "args": about }),
        ];
        // The GPU has its own clock. Shift it by the smallest offset at which no frame starts on the GPU before it does
        // on the CPU.
        let lags = self.frames.iter().filter_map(|frame| Some(frame.start_ms - frame.gpu.as_ref()?.clock_ms));
        let shift_ms = lags.fold(f64::MIN, f64::max);
        for Frame { number, start_ms, cpu_ms, size, cut, gpu } in &self.frames {
            let mut whole = slice(CPU_TRACK, "cpu", "frame", *start_ms, *cpu_ms);
            whole["args"] = json!({ "frame": number, "width": size.x, "height": size.y, "cut": cut });
            let counts = json!({ "clusters": cut.clusters_drawn, "triangles": cut.triangles_drawn });
            events.extend([whole, json!({ "ph": "C", "name": "cut", "pid": 1, "ts": start_ms * 1e3, "args": counts })]);
            let Some(gpu) = gpu else { continue };
            // Passes may overlap on a GPU; the slices of one track may not.
            let mut end_ms = f64::MIN;
            for span in &gpu.spans {
                let start_ms = (gpu.clock_ms + shift_ms + span.start_ms).max(end_ms);
                end_ms = start_ms + span.duration_ms;
                let name = format!("{}: {}", span.stage, span.pass);
                events.push(slice(GPU_TRACK, span.stage, &name, start_ms, span.duration_ms));
            }
        }
        json!({ "displayTimeUnit": "ms", "otherData": about, "traceEvents": events }).to_string()
    }
}

fn slice(track: u32, category: &str, name: &str, start_ms: f64, duration_ms: f64) -> Value {
    json!({ "ph": "X", "name": name, "cat": category, "pid": 1, "tid": track, "ts": start_ms * 1e3, "dur": duration_ms * 1e3 })
}

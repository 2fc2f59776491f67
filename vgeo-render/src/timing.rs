//! Times passes on the GPU when asked to.
//!
//! wgpu-profiler does not fit here. It maps its buffers whether or not the frame was submitted, so a dropped encoder, which
//! hosts are allowed, would report an earlier frame's times as its own.

use vgeo_gpu::{Gpu, Readback};

/// How finely GPU time is measured. Each span is a compute pass of its own, which costs a little CPU and GPU time.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Profiling {
    /// Not at all.
    #[default]
    Off,
    /// A span for each stage: `shadows`, `geometry` and `shading`.
    Stages,
    /// A span for each pass of a stage.
    Passes,
}

/// The GPU time of one stage or pass.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Span {
    /// `geometry` is all from the instances to a finished visibility buffer; `shadows` the same for the sun;
    /// `shading` the rest of the picture; `present` its copy to the host.
    pub stage: &'static str,
    /// The pass; with [`Profiling::Stages`], the stage again.
    pub pass: &'static str,
    /// Milliseconds from the start of the frame's first span.
    pub start_ms: f64,
    /// How long it took.
    pub duration_ms: f64,
}

/// The GPU times of one frame.
#[derive(Clone, PartialEq, Default, Debug)]
pub struct FrameTimes {
    /// The frame's number, as [`Runtime::frame`](crate::Runtime::frame) gave it.
    pub frame: u64,
    /// When its first span began, in milliseconds on the GPU's own clock.
    pub clock_ms: f64,
    /// Its spans, in order.
    pub spans: Vec<Span>,
}

impl FrameTimes {
    /// From the start of the first span to the end of the last.
    pub fn total_ms(&self) -> f64 {
        self.spans.iter().map(|span| span.start_ms + span.duration_ms).fold(0.0, f64::max)
    }

    /// From the start of a stage's first span to the end of its last.
    pub fn stage_ms(&self, stage: &str) -> f64 {
        let mut spans = self.spans.iter().filter(|span| span.stage == stage);
        let Some(first) = spans.next() else { return 0.0 };
        let last = spans.next_back().unwrap_or(first);
        last.start_ms + last.duration_ms - first.start_ms
    }
}

pub(crate) type Label = (&'static str, &'static str);

/// Passes past this many in a frame go untimed.
const MAX_SPANS: u32 = 128;
const SPAN_BYTES: u64 = 16;

#[derive(Default)]
pub(crate) struct Timer {
    pub profiling: Profiling,
    queries: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    labels: Vec<Label>,
    readback: Readback<(u64, Vec<Label>)>,
    pub arrived: Vec<FrameTimes>,
}

impl Timer {
    pub fn begin_frame(&mut self, gpu: &Gpu) {
        if self.profiling != Profiling::Off && self.queries.is_none() {
            let descriptor = wgpu::QuerySetDescriptor {
                label: Some("vgeo times"),
                ty: wgpu::QueryType::Timestamp,
                count: 2 * MAX_SPANS,
            };
            let resolved =
                gpu.buffer("vgeo times", SPAN_BYTES * u64::from(MAX_SPANS), wgpu::BufferUsages::QUERY_RESOLVE);
            self.queries = Some((gpu.device.create_query_set(&descriptor), resolved));
        }
        self.labels.clear();
        self.arrived.clear();
        let tick_ms = f64::from(gpu.queue.get_timestamp_period()) * 1e-6;
        self.readback.receive(|(frame, labels), bytes| {
            let ticks: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(bytes);
            let between = |start: u64, end: u64| end.saturating_sub(start) as f64 * tick_ms;
            let span = |(&(stage, pass), &[start, end]): (&Label, &[u64; 2])| Span {
                stage,
                pass,
                start_ms: between(ticks[0][0], start),
                duration_ms: between(start, end),
            };
            self.arrived.push(FrameTimes {
                frame,
                clock_ms: between(0, ticks[0][0]),
                spans: labels.iter().zip(&ticks).map(span).collect(),
            });
        });
    }

    pub fn end_frame(&mut self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, frame: u64) {
        if let Some((set, resolved)) = self.queries.as_ref().filter(|_| !self.labels.is_empty()) {
            let spans = self.labels.len() as u32;
            encoder.resolve_query_set(set, 0..2 * spans, resolved, 0);
            self.readback.request(
                gpu,
                encoder,
                resolved,
                0..SPAN_BYTES * u64::from(spans),
                (frame, std::mem::take(&mut self.labels)),
            );
        }
    }

    /// The query set, and where in it a new span begins and ends.
    pub fn span(&mut self, label: Label) -> Option<(&wgpu::QuerySet, Option<u32>, Option<u32>)> {
        let index = self.labels.len() as u32;
        let (set, _) = self.queries.as_ref().filter(|_| self.profiling != Profiling::Off && index < MAX_SPANS)?;
        self.labels.push(label);
        Some((set, Some(2 * index), Some(2 * index + 1)))
    }
}

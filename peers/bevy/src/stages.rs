//! Times a frame's stages on the GPU. Each timestamp ends one stage and begins the next.

use std::sync::{Mutex, OnceLock};

use anyhow::{Result, ensure};
use bevy::{
    pbr::experimental::meshlet::STAGE_HOOK,
    prelude::*,
    render::{
        RenderApp,
        renderer::{PendingCommandBuffers, RenderGraph, RenderGraphSystems},
    },
};

use crate::capture::Gpu;

const MAX_TIMESTAMPS: u32 = 32;

/// A static, since the hook in Bevy is a plain function.
static STAGES: OnceLock<Stages> = OnceLock::new();

pub struct Stages {
    gpu: Gpu,
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    /// The stage that each of this frame's timestamps begins.
    begun: Mutex<Vec<&'static str>>,
}

/// One frame's stages, with their milliseconds.
pub struct Times(Vec<(&'static str, f64)>);

impl Times {
    /// The total of the stages of one name, or of all.
    pub fn ms(&self, stage: Option<&str>) -> f64 {
        self.0.iter().filter(|(name, _)| stage.is_none_or(|stage| stage == *name)).map(|(_, ms)| ms).sum()
    }
}

fn begin_stage(encoder: &mut wgpu::CommandEncoder, name: &'static str) {
    let stages = STAGES.wait();
    let mut begun = stages.begun.lock().unwrap();
    encoder.write_timestamp(&stages.queries, begun.len() as u32);
    begun.push(name);
}

fn frame_boundary() -> wgpu::CommandEncoder {
    let mut encoder = STAGES.wait().gpu.device.create_command_encoder(&default());
    begin_stage(&mut encoder, "rest");
    encoder
}

impl Stages {
    pub fn install(app: &mut App) -> Result<&'static Self> {
        let gpu = Gpu::of(app.world());
        let can_time = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        ensure!(can_time, "this adapter has no timestamp queries");
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: MAX_TIMESTAMPS };
        let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;

        STAGE_HOOK.get_or_init(|| begin_stage);
        // Bevy submits finished command buffers first and open encoders last, so these two enclose its whole frame.
        let first = |mut pending: ResMut<PendingCommandBuffers>| pending.push([frame_boundary().finish()]);
        let last = |mut pending: ResMut<PendingCommandBuffers>| pending.push_encoder(frame_boundary());
        app.sub_app_mut(RenderApp).add_systems(
            RenderGraph,
            (
                first.before(RenderGraphSystems::Begin),
                last.after(RenderGraphSystems::Render).before(RenderGraphSystems::Submit),
            ),
        );
        Ok(STAGES.get_or_init(|| Self {
            queries: gpu.device.create_query_set(&queries),
            resolved: gpu.buffer(8 * u64::from(MAX_TIMESTAMPS), usage),
            begun: default(),
            gpu,
        }))
    }

    /// Waits for the frame that was last submitted, so that no frame's CPU time includes waiting for an earlier one.
    pub fn wait_for_frame(&self) -> Result<Times> {
        let begun = std::mem::take(&mut *self.begun.lock().unwrap());
        ensure!(!begun.is_empty(), "Bevy has stopped rendering");
        let bytes = self.gpu.read(self.resolved.size(), |encoder, to| {
            encoder.resolve_query_set(&self.queries, 0..begun.len() as u32, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, to, 0, None);
        })?;
        let ticks: Vec<u64> = bytes.chunks(8).take(begun.len()).map(bytemuck::pod_read_unaligned).collect();
        let ms_per_tick = 1e-6 * f64::from(self.gpu.queue.get_timestamp_period());
        let lengths = ticks.windows(2).map(|pair| pair[1].saturating_sub(pair[0]) as f64 * ms_per_tick);
        Ok(Times(begun.into_iter().zip(lengths).collect()))
    }
}

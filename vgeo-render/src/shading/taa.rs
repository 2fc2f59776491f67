//! Temporal anti-aliasing: the jitter, the history, and how much of each frame goes into it.

use glam::{UVec2, Vec2};
use vgeo_cut::gpu::{Binding, Gpu};
use wgpu::{BindingResource::TextureView, TextureFormat, TextureUsages};

use super::{LOADED, picture};
use crate::{recorder::Recorder, wgsl::Program};

pub(super) const SAMPLES: u32 = 16;
/// While anything changes, the history counts for this many frames.
const MOVING_FRAMES: u32 = 8;
/// While nothing does, for this many: one frame then moves no pixel by more than 8/255.
const STILL_FRAMES: u32 = 2 * SAMPLES;

/// Point `index` of the Halton sequence in bases 2 and 3, centred on the pixel.
pub(super) fn jitter(index: u32) -> Vec2 {
    let radical_inverse = |base: u32| {
        let digits =
            std::iter::successors(Some(index % SAMPLES + 1), |rest| Some(rest / base)).take_while(|&rest| rest > 0);
        digits.zip(1..).map(|(rest, place)| (rest % base) as f32 / base.pow(place) as f32).sum::<f32>()
    };
    Vec2::new(radical_inverse(2), radical_inverse(3)) - 0.5
}

pub(super) struct TaaKernel {
    layout: wgpu::BindGroupLayout,
    resolve: wgpu::ComputePipeline,
    sampler: wgpu::Sampler,
}

impl TaaKernel {
    pub fn new(gpu: &Gpu) -> Self {
        let bindings = [
            Binding::Uniform,
            LOADED,
            LOADED,
            Binding::texture(wgpu::TextureSampleType::Float { filterable: true }),
            Binding::Other(wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering)),
            Binding::output(TextureFormat::Rgba16Float),
            Binding::output(TextureFormat::Rgba8Unorm),
        ];
        let layout = gpu.layout("vgeo taa", wgpu::ShaderStages::COMPUTE, &bindings);
        let bilinear = wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        };
        Self {
            resolve: gpu.program("vgeo taa", &Program::Taa.source(), &[&layout]).kernel("resolve"),
            sampler: gpu.device.create_sampler(&bilinear),
            layout,
        }
    }
}

pub(super) struct Taa {
    pub motion: wgpu::TextureView,
    pub resolved: wgpu::TextureView,
    size: UVec2,
    blend: wgpu::Buffer,
    /// The two histories take turns; the first group is the next to be used.
    groups: [wgpu::BindGroup; 2],
    /// How many frames the history stands for.
    frames: u32,
    still_frames: u32,
}

impl Taa {
    pub fn new(gpu: &Gpu, kernel: &TaaKernel, frame: &wgpu::TextureView, size: UVec2) -> Self {
        let texture = |format| gpu.texture("vgeo taa", size, format, TextureUsages::STORAGE_BINDING);
        let (motion, resolved, blend) =
            (texture(TextureFormat::Rg32Float), picture(gpu, size), gpu.uniform::<[u32; 4]>("vgeo taa"));
        let histories = [TextureFormat::Rgba16Float; 2].map(texture);
        let groups = [0, 1].map(|turn| {
            let [from, to] = [turn, 1 - turn].map(|index| TextureView(&histories[index]));
            let sampler = wgpu::BindingResource::Sampler(&kernel.sampler);
            gpu.bind(
                &kernel.layout,
                [
                    blend.as_entire_binding(),
                    TextureView(frame),
                    TextureView(&motion),
                    from,
                    sampler,
                    to,
                    TextureView(&resolved),
                ],
            )
        });
        Self { motion, resolved, size, blend, groups, frames: 0, still_frames: 0 }
    }

    /// Whether every jitter has gone into the picture since it last changed.
    pub fn is_converged(&self) -> bool {
        self.still_frames >= SAMPLES
    }

    pub fn resolve(&mut self, gpu: &Gpu, kernel: &TaaKernel, recorder: &mut Recorder, is_still: bool) {
        self.still_frames = if is_still { self.still_frames.saturating_add(1) } else { 0 };
        // What motion left in the history should soon fade once it stops.
        self.frames = (self.frames + 1).min(if is_still {
            (self.still_frames.saturating_add(2)).min(STILL_FRAMES)
        } else {
            MOVING_FRAMES
        });
        let blend = [(1.0 / self.frames as f32).to_bits(), is_still.into()];
        gpu.queue.write_buffer(&self.blend, 0, bytemuck::bytes_of(&blend));
        recorder.for_each_pixel("taa", &kernel.resolve, &[&self.groups[0]], self.size);
        self.groups.swap(0, 1);
    }
}

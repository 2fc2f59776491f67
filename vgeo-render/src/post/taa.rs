//! Temporal anti-aliasing: the jitter, the history, and how much of each frame goes into it.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, Vec2};
use vgeo_gpu::{Binding, Gpu, Use, shaders};
use wgpu::{TextureSampleType, TextureViewDimension};

use crate::{
    frame::{Frame, HDR_FORMAT, image, image_bytes},
    pixel_pass::PixelPass,
    recorder::Recorder,
};

const JITTERS: u32 = 16;
/// While anything changes, the history counts for this many frames.
const MOVING_FRAMES: u32 = 8;

/// How a frame compares with the one before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Change {
    /// It may show something else.
    Changed,
    /// It shows the same, but the scene is still streaming.
    Still,
    /// It shows the same, and so will the next.
    Settled,
}

/// `Blend` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Blend {
    pub share: f32,
    pub is_still: u32,
    pub is_shown: u32,
    padding: u32,
}

/// What the history holds. Once the scene has settled it starts afresh, so that the final picture is the exact mean of
/// all jitters, whatever came before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Accumulation {
    /// The index of the latest frame's jitter.
    pub sample: u32,
    /// How many frames the history stands for.
    frames: u32,
    /// How many frames in a row were still or settled, and how many of the last ones settled.
    still_frames: u32,
    settled_frames: u32,
}

impl Accumulation {
    /// The state with one more frame.
    pub fn next(self, change: Change, is_jitter_pinned: bool) -> Self {
        let count = |frames: u32, goes_on: bool| if goes_on { frames.saturating_add(1) } else { 0 };
        let still_frames = count(self.still_frames, change != Change::Changed);
        let settled_frames = count(self.settled_frames, change == Change::Settled);
        let frames = match change {
            Change::Changed => (self.frames + 1).min(MOVING_FRAMES),
            // What motion left in the history counts for two frames only, so that it soon fades.
            Change::Still => (self.frames + 1).min(still_frames.saturating_add(2)).min(2 * JITTERS),
            Change::Settled => settled_frames.min(JITTERS),
        };
        let sample = match (is_jitter_pinned, settled_frames) {
            (true, _) => self.sample,
            (false, 1) => 0,
            (false, _) => (self.sample + 1) % JITTERS,
        };
        Self { sample, frames, still_frames, settled_frames }
    }

    /// Whether every jitter has gone into the picture since it last changed.
    pub fn is_converged(self) -> bool {
        if self.settled_frames > 0 { self.settled_frames >= JITTERS } else { self.still_frames >= JITTERS }
    }

    /// The latest frame's point of the Halton sequence in bases 2 and 3, centred on the pixel.
    pub fn jitter(self) -> Vec2 {
        let radical_inverse = |base: u32| {
            let digits = std::iter::successors(Some(self.sample + 1), |rest| Some(rest / base));
            let digits = digits.take_while(|&rest| rest > 0);
            digits.zip(1..).map(|(rest, place)| (rest % base) as f32 / base.pow(place) as f32).sum::<f32>()
        };
        Vec2::new(radical_inverse(2), radical_inverse(3)) - 0.5
    }

    fn blend(self) -> Blend {
        // A complete history takes no more frames, so that a still picture does not flicker at all.
        let is_complete = match self.settled_frames {
            0 => self.still_frames > 2 * JITTERS,
            settled_frames => settled_frames > JITTERS,
        };
        Blend {
            share: if is_complete { 0.0 } else { 1.0 / self.frames as f32 },
            is_still: (self.still_frames > 0).into(),
            // The fresh history stays hidden until it is as smooth as the picture that it replaces.
            is_shown: (self.settled_frames == 0 || self.settled_frames >= MOVING_FRAMES).into(),
            padding: 0,
        }
    }
}

pub(super) struct Taa {
    blend: wgpu::Buffer,
    histories: [wgpu::TextureView; 2],
    /// Each reads one history and writes the other. The first is the next to run.
    passes: [PixelPass; 2],
}

impl Taa {
    pub fn new(gpu: &Gpu, frame: &Frame, picture: &wgpu::TextureView) -> Self {
        let (blend, sampler) = (gpu.uniform::<Blend>("vgeo taa"), gpu.linear_sampler(1));
        let histories = [(); 2].map(|()| image(gpu, "vgeo history", frame.size(), HDR_FORMAT));
        let kernel = (shaders::post_taa(picture.texture().format() == HDR_FORMAT), "resolve");
        let passes = [0, 1].map(|turn| {
            let uses = [
                Use::loaded(&frame.color),
                Use::output(picture),
                Use::uniform(&blend),
                Use::Texture(Binding::Texture(TextureSampleType::Uint, TextureViewDimension::D2), &frame.motion),
                Use::Texture(Binding::sampled(TextureViewDimension::D2), &histories[turn]),
                Use::Sampler(&sampler),
                Use::output(&histories[1 - turn]),
            ];
            PixelPass::new(gpu, "taa", kernel, &[], &uses)
        });
        Self { blend, histories, passes }
    }

    pub fn record(&mut self, gpu: &Gpu, recorder: &mut Recorder, accumulation: Accumulation, size: UVec2) {
        gpu.queue.write_buffer(&self.blend, 0, bytemuck::bytes_of(&accumulation.blend()));
        self.passes[0].record(recorder, &[], size);
        self.passes.swap(0, 1);
    }

    pub fn bytes(&self) -> u64 {
        self.histories.iter().map(image_bytes).sum()
    }
}

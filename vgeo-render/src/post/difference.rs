//! The picture's amplified difference from the previous frame's.

use glam::UVec2;
use vgeo_gpu::{Gpu, Use, shaders};

use crate::{
    frame::{DISPLAY_FORMAT, image, image_bytes},
    pixel_pass::PixelPass,
    recorder::Recorder,
};

pub(super) struct Difference {
    pub result: wgpu::TextureView,
    previous: wgpu::TextureView,
    pass: PixelPass,
}

impl Difference {
    pub fn new(gpu: &Gpu, picture: &wgpu::TextureView, size: UVec2) -> Self {
        let result = image(gpu, "vgeo difference", size, DISPLAY_FORMAT);
        let previous = image(gpu, "vgeo previous picture", size, picture.texture().format());
        let uses = [Use::loaded(picture), Use::loaded(&previous), Use::output(&result)];
        let pass = PixelPass::new(gpu, "difference", (shaders::post_difference(), "subtract"), &[], &uses);
        Self { result, previous, pass }
    }

    pub fn record(&self, recorder: &mut Recorder, picture: &wgpu::TextureView, size: UVec2) {
        self.pass.record(recorder, &[], size);
        let (from, to) = (picture.texture(), self.previous.texture());
        recorder.encoder().copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), from.size());
    }

    pub fn bytes(&self) -> u64 {
        image_bytes(&self.result) + image_bytes(&self.previous)
    }
}

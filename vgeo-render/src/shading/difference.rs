//! The picture's amplified difference from the previous frame's.

use glam::UVec2;
use vgeo_cut::gpu::{Binding, Gpu};
use wgpu::BindingResource::TextureView;

use super::{LOADED, picture};
use crate::{recorder::Recorder, wgsl::Program};

pub(super) struct Difference {
    pub result: wgpu::TextureView,
    previous: wgpu::TextureView,
    layout: wgpu::BindGroupLayout,
    kernel: wgpu::ComputePipeline,
}

impl Difference {
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        let bindings = [LOADED, LOADED, Binding::output(wgpu::TextureFormat::Rgba8Unorm)];
        let layout = gpu.layout("vgeo difference", wgpu::ShaderStages::COMPUTE, &bindings);
        let kernel = gpu.program("vgeo difference", &Program::Difference.source(), &[&layout]).kernel("subtract");
        Self { result: picture(gpu, size), previous: picture(gpu, size), layout, kernel }
    }

    pub fn subtract(&self, gpu: &Gpu, recorder: &mut Recorder, current: &wgpu::TextureView, size: UVec2) {
        let group = gpu.bind(&self.layout, [current, &self.previous, &self.result].map(TextureView));
        recorder.for_each_pixel("difference", &self.kernel, &[&group], size);
        let (from, to) = (current.texture(), self.previous.texture());
        recorder.encoder().copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), from.size());
    }
}

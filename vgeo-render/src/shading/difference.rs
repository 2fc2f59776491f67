//! The picture's amplified difference from the previous frame's.

use glam::UVec2;
use vgeo_cut::gpu::{Binding, Gpu, Kernel};
use wgpu::BindingResource::TextureView;

use super::{LOADED, picture};
use crate::{recorder::Recorder, wgsl::Program};

pub(super) struct DifferenceKernel {
    layout: wgpu::BindGroupLayout,
    subtract: Kernel,
}

impl DifferenceKernel {
    pub fn new(gpu: &Gpu) -> Self {
        let bindings = [LOADED, LOADED, Binding::output(wgpu::TextureFormat::Rgba8Unorm)];
        let layout = gpu.layout("vgeo difference", wgpu::ShaderStages::COMPUTE, &bindings);
        Self {
            subtract: gpu.program("vgeo difference", &Program::Difference.source(), &[&layout]).kernel("subtract"),
            layout,
        }
    }
}

pub(super) struct Difference {
    pub result: wgpu::TextureView,
    previous: wgpu::TextureView,
}

impl Difference {
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        Self { result: picture(gpu, size), previous: picture(gpu, size) }
    }

    pub fn subtract(
        &self,
        gpu: &Gpu,
        kernel: &DifferenceKernel,
        recorder: &mut Recorder,
        current: &wgpu::TextureView,
        size: UVec2,
    ) {
        let group = gpu.bind(&kernel.layout, [current, &self.previous, &self.result].map(TextureView));
        recorder.for_each_pixel("difference", &kernel.subtract, &[&group], size);
        let (from, to) = (current.texture(), self.previous.texture());
        recorder.encoder().copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), from.size());
    }
}

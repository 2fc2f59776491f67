//! The hardware rasteriser's host side: ids and depths into attachments, and from there into the visibility buffer.

use glam::UVec2;
use vgeo_cut::{
    DepthSource, Pass, Scene, ViewCut,
    gpu::{Binding, Gpu},
};
use wgpu::{BindingResource::TextureView, TextureFormat, TextureSampleType};

use crate::{recorder::Recorder, wgsl::Program};

pub(super) struct HardwarePipelines {
    draw: wgpu::RenderPipeline,
    resolve: wgpu::ComputePipeline,
    resolve_layout: wgpu::BindGroupLayout,
}

pub(super) struct Attachments {
    size: UVec2,
    ids: wgpu::TextureView,
    depths: wgpu::TextureView,
    visibility: wgpu::Buffer,
    resolve_group: wgpu::BindGroup,
}

impl Attachments {
    pub fn new(gpu: &Gpu, pipelines: &HardwarePipelines, size: UVec2, visibility: &wgpu::Buffer) -> Self {
        let [ids, depths] = [TextureFormat::R32Uint, TextureFormat::Depth32Float]
            .map(|format| gpu.texture("vgeo hardware raster", size, format, wgpu::TextureUsages::RENDER_ATTACHMENT));
        let resolve_group = gpu
            .bind(&pipelines.resolve_layout, [TextureView(&ids), TextureView(&depths), visibility.as_entire_binding()]);
        Self { size, ids, depths, visibility: visibility.clone(), resolve_group }
    }

    pub fn fits(&self, size: UVec2, visibility: &wgpu::Buffer) -> bool {
        self.size == size && self.visibility == *visibility
    }

    pub fn depth_source(&self) -> DepthSource {
        DepthSource::Texture(self.depths.clone())
    }
}

impl HardwarePipelines {
    pub fn new(scene: &Scene) -> Self {
        let gpu = scene.gpu();
        let bindings =
            [Binding::texture(TextureSampleType::Uint), Binding::texture(TextureSampleType::Depth), Binding::Write];
        let resolve_layout = gpu.layout("vgeo resolve", wgpu::ShaderStages::COMPUTE, &bindings);
        let depth = (TextureFormat::Depth32Float, wgpu::CompareFunction::Greater);
        let program = gpu.program("vgeo hardware raster", &Program::Hardware.source(), &[scene.drawn_layout()]);
        Self {
            draw: program.render_pipeline("write_id", TextureFormat::R32Uint, Some(depth)),
            resolve: gpu.program("vgeo resolve", &Program::Resolve.source(), &[&resolve_layout]).kernel("resolve"),
            resolve_layout,
        }
    }

    pub fn draw(
        &self,
        recorder: &mut Recorder,
        name: &'static str,
        cut: &ViewCut,
        attachments: &Attachments,
        pass: Pass,
    ) {
        let mut render = recorder.render(name, &attachments.ids, Some(&attachments.depths), pass == Pass::First);
        render.set_pipeline(&self.draw);
        cut.draw(&mut render, 0, pass);
    }

    pub fn resolve(&self, recorder: &mut Recorder, attachments: &Attachments) {
        recorder.for_each_pixel("ids", &self.resolve, &[&attachments.resolve_group], attachments.size);
    }
}

//! The hardware rasteriser's host side: ids and depths into attachments, and from there into the visibility buffer.

use glam::UVec2;
use vgeo_cut::{DepthSource, Pass, ViewCut};
use vgeo_gpu::{Binding, Use, shaders};
use wgpu::{TextureFormat, TextureSampleType, TextureViewDimension};

use crate::{context::Context, frame::image_bytes, pixel_pass::PixelPass, recorder::Recorder};

pub(super) struct HardwareRaster {
    pub size: UVec2,
    pipeline: wgpu::RenderPipeline,
    ids: wgpu::TextureView,
    depths: wgpu::TextureView,
    resolve: PixelPass,
}

impl HardwareRaster {
    pub fn new(context: &Context, size: UVec2, visibility: &wgpu::Buffer) -> Self {
        let gpu = &context.gpu;
        let [ids, depths] = [TextureFormat::R32Uint, TextureFormat::Depth32Float]
            .map(|format| gpu.texture("vgeo hardware raster", size, format, wgpu::TextureUsages::RENDER_ATTACHMENT));
        let pipeline = gpu.render_pipeline(
            shaders::raster_hardware(),
            "write_id",
            &[context.scene.drawn_layout()],
            TextureFormat::R32Uint.into(),
            Some((TextureFormat::Depth32Float, wgpu::CompareFunction::Greater)),
        );
        let uses = [
            Use::Texture(Binding::Texture(TextureSampleType::Uint, TextureViewDimension::D2), &ids),
            Use::Texture(Binding::Texture(TextureSampleType::Depth, TextureViewDimension::D2), &depths),
            Use::Buffer(Binding::Write, visibility),
        ];
        let resolve = PixelPass::new(gpu, "ids", (shaders::raster_resolve(), "resolve"), &[], &uses);
        Self { size, pipeline, ids, depths, resolve }
    }

    pub fn bytes(&self) -> u64 {
        image_bytes(&self.ids) + image_bytes(&self.depths)
    }

    pub fn depth_source(&self) -> DepthSource {
        DepthSource::Texture(self.depths.clone())
    }

    pub fn draw(&self, recorder: &mut Recorder, name: &'static str, cut: &ViewCut, pass: Pass) {
        let mut render = recorder.render(name, &self.ids, Some(&self.depths), pass == Pass::First);
        render.set_pipeline(&self.pipeline);
        cut.draw(&mut render, 0, pass);
    }

    pub fn resolve(&self, recorder: &mut Recorder) {
        self.resolve.record(recorder, &[], self.size);
    }
}

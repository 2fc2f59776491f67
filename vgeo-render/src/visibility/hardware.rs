//! The hardware rasteriser's host side: ids and depths into attachments, and from there into the visibility buffer.

use glam::UVec2;
use vgeo_cut::{DepthSource, Pass, View, ViewCut};
use vgeo_gpu::{Binding, Shader, Use, shaders};
use wgpu::{TextureFormat, TextureSampleType, TextureViewDimension};

use crate::{context::Context, frame::image_bytes, pixel_pass::PixelPass, recorder::Recorder};

pub(super) struct HardwareRaster {
    size: UVec2,
    pipeline: wgpu::RenderPipeline,
    ids: wgpu::TextureView,
    depths: wgpu::TextureView,
    resolve: PixelPass,
}

impl HardwareRaster {
    pub fn new(context: &Context, shader: Shader, size: UVec2, visibility: &wgpu::Buffer) -> Self {
        let gpu = &context.gpu;
        let [ids, depths] = [TextureFormat::R32Uint, TextureFormat::Depth32Float]
            .map(|format| gpu.texture("vgeo hardware raster", size, format, wgpu::TextureUsages::RENDER_ATTACHMENT));
        let pipeline = gpu.render_pipeline(
            shader,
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
        let margin = guard_band(self.size).as_vec2();
        let viewport = self.size.as_vec2() + 2.0 * margin;
        render.set_viewport(-margin.x, -margin.y, viewport.x, viewport.y, 0.0, 1.0);
        cut.draw(&mut render, 0, pass);
    }

    pub fn resolve(&self, recorder: &mut Recorder) {
        self.resolve.record(recorder, &[], self.size);
    }
}

/// The pixels by which the viewport exceeds the picture on each side: half of it, as far as WebGPU's limit allows.
///
/// Some drivers clip triangles at the viewport's edges, in `f32`. A corner 50 km away makes the cut miss by millimetres,
/// which near the eye leaves a strip of the picture undrawn. With the guard band, that strip lies outside it.
fn guard_band(size: UVec2) -> UVec2 {
    size.min(View::MAX_SIZE - size) / 2
}

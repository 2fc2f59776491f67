//! Lights the visibility buffer, in linear HDR.

mod shadows;

use glam::UVec2;
use vgeo_gpu::{Binding, Use, shaders};
use wgpu::{TextureFormat, TextureViewDimension};

pub(crate) use self::shadows::{Shadows, cascade_views};
use crate::{
    Look,
    context::Context,
    frame::{Frame, image, image_bytes},
    pixel_pass::PixelPass,
    recorder::Recorder,
};

pub(crate) struct Lighting {
    /// The pass, and its noisy result, which `shade` blurs.
    ambient_occlusion: Option<(PixelPass, wgpu::TextureView)>,
    pub shade: PixelPass,
}

impl Lighting {
    pub fn new(context: &Context, look: &Look, frame: &Frame, shadows: Option<&Shadows>, has_layers: bool) -> Self {
        let (gpu, layouts) = (&context.gpu, &context.surface_layouts());
        let ambient_occlusion = look.has_ambient_occlusion().then(|| {
            let result = image(gpu, "vgeo occlusion", frame.size(), TextureFormat::Rg32Float);
            let uses = [Use::uniform(&frame.look), Use::output(&result)];
            (
                PixelPass::new(gpu, "occlusion", (shaders::shading_ambient_occlusion(), "occlude"), layouts, &uses),
                result,
            )
        });
        // An effect that is off still needs something bound.
        let unused = image(gpu, "vgeo unused", UVec2::ONE, TextureFormat::R32Float);
        let inputs = [
            Use::loaded(ambient_occlusion.as_ref().map_or(&unused, |(_, result)| result)),
            Use::loaded(shadows.map_or(&unused, |shadows| &shadows.map)),
            Use::Texture(Binding::sampled(TextureViewDimension::Cube), &context.environment.radiance),
            Use::Texture(Binding::sampled(TextureViewDimension::Cube), &context.environment.irradiance),
            Use::Texture(Binding::sampled(TextureViewDimension::D2), context.reflectance_table()),
        ];
        let shader = shaders::shading_lighting(frame.is_picture(), has_layers)
            .with_override("possible_flags", context.scene.possible_material_flags())
            .with_override("may_have_shadows", shadows.is_some())
            .with_override("may_have_occlusion", ambient_occlusion.is_some())
            .with_override("may_have_environment", context.environment.scale > 0.0);
        let kernel = (shader, "shade");
        let shade = PixelPass::new(gpu, "shade", kernel, layouts, &[&frame.shared_uses(context)[..], &inputs].concat());
        Self { ambient_occlusion, shade }
    }

    pub fn record(&self, recorder: &mut Recorder, surface_groups: &[&wgpu::BindGroup], size: UVec2) {
        if let Some((pass, _)) = &self.ambient_occlusion {
            pass.record(recorder, surface_groups, size);
        }
        self.shade.record(recorder, surface_groups, size);
    }

    pub fn bytes(&self) -> u64 {
        self.ambient_occlusion.as_ref().map_or(0, |(_, result)| image_bytes(result))
    }
}

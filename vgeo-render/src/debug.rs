//! Diagnostic colours, in place of lighting.

use vgeo_gpu::{Binding, Use, shaders};

use crate::{context::Context, frame::Frame, pixel_pass::PixelPass, recorder::Recorder, visibility::Visibility};

pub(crate) struct DebugColors {
    pass: PixelPass,
    /// Each pixel's count of fragments, if that is what is shown.
    overdraw: Option<wgpu::Buffer>,
}

impl DebugColors {
    pub fn new(context: &Context, frame: &Frame, shows_overdraw: bool) -> Self {
        let pixels = if shows_overdraw { frame.size().element_product() } else { 1 };
        let counts = context.gpu.storage("vgeo overdraw", 4 * u64::from(pixels));
        let uses = [&frame.shared_uses(context)[..], &[Use::Buffer(Binding::Read, &counts)]].concat();
        let kernel = (shaders::shading_debug(frame.is_picture()), "diagnose");
        let pass = PixelPass::new(&context.gpu, "shade", kernel, &context.surface_layouts(), &uses);
        Self { pass, overdraw: shows_overdraw.then_some(counts) }
    }

    pub fn record(&self, context: &Context, recorder: &mut Recorder, visibility: &Visibility, frame: &Frame) {
        if let Some(counts) = &self.overdraw {
            visibility.count_overdraw(context, recorder, counts);
        }
        if let Some(groups) = visibility.surface_groups() {
            self.pass.record(recorder, &groups, frame.size());
        }
    }

    pub fn bytes(&self) -> u64 {
        self.overdraw.as_ref().map_or(0, wgpu::Buffer::size)
    }
}

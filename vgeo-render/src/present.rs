//! Puts a shaded picture, and its depth, into the host's attachments.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2};
use vgeo_gpu::{Binding, shaders};
use wgpu::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, CompareFunction, TextureFormat, TextureSampleType,
};

use crate::{Error, Target, context::Context, frame::HDR_FORMAT, recorder::Recorder, visibility::LAYERS};

/// Where in the host's frame a picture goes. A texture view converts into one that takes it whole.
#[derive(Clone, Copy, Debug)]
pub struct Attachment<'a> {
    /// A render attachment of one sample.
    pub color: &'a wgpu::TextureView,
    /// That view's format. Float formats get linear values, and all others end up sRGB-encoded. wgpu does not tell a
    /// view's format, so set this if it is not its texture's. Translucent layers blend exactly in sRGB and float formats,
    /// and approximately in others.
    pub format: TextureFormat,
    /// Where the picture's first pixel goes, for a split screen.
    pub origin: UVec2,
    /// With this, the picture and the host's meshes hide each other, and the sky is left to the host.
    pub depth: Option<HostDepth<'a>>,
}

/// The host's depth buffer.
#[derive(Clone, Copy, Debug)]
pub struct HostDepth<'a> {
    /// A depth attachment of the colour attachment's size.
    pub view: &'a wgpu::TextureView,
    /// The host's projection, from a view space that looks along −Z. Its depth may be standard or reversed.
    pub clip_from_view: Mat4,
    /// The host's depth test.
    pub compare: CompareFunction,
}

impl<'a> From<&'a wgpu::TextureView> for Attachment<'a> {
    fn from(color: &'a wgpu::TextureView) -> Self {
        Self { color, format: color.texture().format(), origin: UVec2::ZERO, depth: None }
    }
}

/// `Host` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct HostUniform {
    pub clip_from_eye: Mat4,
    pub origin: UVec2,
    pub is_linear: u32,
    pub is_picture_linear: u32,
}

/// The fragment entry point, the colour format and the depth state.
type PipelineKey = (&'static str, TextureFormat, Option<(TextureFormat, CompareFunction)>);

pub(crate) struct Presenter {
    layout: wgpu::BindGroupLayout,
    pipelines: HashMap<PipelineKey, wgpu::RenderPipeline>,
}

impl Attachment<'_> {
    fn check(&self, size: UVec2) -> Result<(), Error> {
        let texture = self.color.texture();
        let extent = UVec2::new(texture.width(), texture.height());
        let is_attachment = |texture: &wgpu::Texture| {
            texture.sample_count() == 1 && texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT)
        };
        let depth = self.depth.map(|depth| depth.view.texture());
        Err(Error::Attachment(if !is_attachment(texture) || !depth.is_none_or(is_attachment) {
            "it needs render attachments of one sample"
        } else if !matches!(self.format.sample_type(None, None), Some(TextureSampleType::Float { .. })) {
            "the colour format is not a float or normalised one"
        } else if self.format.remove_srgb_suffix() != texture.format().remove_srgb_suffix() {
            "the colour format is not one that a view of that texture can have"
        } else if self.origin.saturating_add(size).cmpgt(extent).any() {
            "the view does not fit in the attachment"
        } else if depth.is_some_and(|depth| !depth.format().has_depth_aspect() || depth.size() != texture.size()) {
            "the depth attachment does not match the colour attachment"
        } else if self.depth.is_some_and(|depth| !depth.clip_from_view.is_finite()) {
            "the host's projection is not finite"
        } else {
            return Ok(());
        }))
    }
}

impl Presenter {
    pub fn new(context: &Context) -> Self {
        let bindings = [Binding::Uniform, Binding::LOADED];
        let layout = context.gpu.layout("vgeo present", wgpu::ShaderStages::FRAGMENT, &bindings);
        Self { layout, pipelines: HashMap::new() }
    }

    pub fn present(
        &mut self,
        context: &Context,
        recorder: &mut Recorder,
        target: &Target,
        to: Attachment,
    ) -> Result<(), Error> {
        let (Some(view), Some(picture), Some(surface_groups)) =
            (target.view(), target.picture(), target.surface_groups())
        else {
            return Err(Error::NotDrawn);
        };
        to.check(view.size)?;
        // The host's view may be an sRGB one of a Unorm surface, or the reverse, without saying so. Both end up with the same
        // bytes, so where a texture has only one view to give, draw through one that is sure to have `to.format`.
        let (gpu, texture) = (&context.gpu, to.color.texture());
        let is_one_image = texture.mip_level_count() == 1 && texture.depth_or_array_layers() == 1;
        let descriptor = wgpu::TextureViewDescriptor { format: Some(to.format), ..Default::default() };
        let own_view = is_one_image.then(|| texture.create_view(&descriptor));
        let to = own_view.as_ref().map_or(to, |color| Attachment { color, ..to });

        use TextureFormat::{R16Float, R32Float, Rg11b10Ufloat, Rg16Float, Rg32Float, Rgba16Float, Rgba32Float};
        let is_float = matches!(
            to.format,
            R16Float | Rg16Float | Rgba16Float | R32Float | Rg32Float | Rgba32Float | Rg11b10Ufloat
        );
        let view_from_eye = Mat4::from_quat(view.rotation.normalize().inverse().as_quat());
        let host = HostUniform {
            clip_from_eye: to.depth.map_or(Mat4::IDENTITY, |depth| depth.clip_from_view * view_from_eye),
            origin: to.origin,
            is_linear: (to.format.is_srgb() || is_float).into(),
            is_picture_linear: (picture.texture().format() == HDR_FORMAT).into(),
        };
        // A buffer of its own, since one frame may present any number of times.
        let uniform = gpu.uniform_with("vgeo present", &host);
        let group = gpu.bind(&self.layout, [uniform.as_entire_binding(), wgpu::BindingResource::TextureView(picture)]);

        let depth_state = to.depth.map(|depth| (depth.view.texture().format(), depth.compare));
        let [drawn, surface] = context.surface_layouts();
        let mut pipeline = |shader, fragment, layouts: &[&wgpu::BindGroupLayout], blend| {
            let color = wgpu::ColorTargetState { blend, ..to.format.into() };
            let create = || gpu.render_pipeline(shader, fragment, layouts, color, depth_state);
            self.pipelines.entry((fragment, to.format, depth_state)).or_insert_with(create).clone()
        };
        // Each draw is a pipeline, and the index of the full-screen triangle to draw with it.
        let mut record = |name, own_groups: &[&wgpu::BindGroup], draws: &[(&wgpu::RenderPipeline, u32)]| {
            let mut render = recorder.render(name, to.color, to.depth.map(|depth| depth.view), false);
            for (index, group) in (0..).zip(surface_groups.iter().chain(own_groups)) {
                render.set_bind_group(index, *group, &[]);
            }
            render.set_scissor_rect(to.origin.x, to.origin.y, view.size.x, view.size.y);
            for &(pipeline, triangle) in draws {
                render.set_pipeline(pipeline);
                render.draw(3 * triangle..3 * triangle + 3, 0..1);
            }
        };

        // The layers go over the host's own pixels. Where vgeo's opaque surface is nearer than those, the picture then
        // replaces them, and it has the layers in it already.
        let format_flags = to.format.guaranteed_format_features(gpu.device.features()).flags;
        let blends = to.depth.is_some() && format_flags.contains(wgpu::TextureFormatFeatureFlags::BLENDABLE);
        if let Some(lighting) = target.shading.lighting_pass().filter(|_| blends && target.visibility.has_layers()) {
            let layouts = [drawn, surface, &lighting.layout, &self.layout];
            let mut blended = |fragment, src_factor, dst_factor| {
                let component = BlendComponent { src_factor, dst_factor, operation: BlendOperation::Add };
                pipeline(
                    shaders::shading_present_layers(),
                    fragment,
                    &layouts,
                    Some(BlendState { color: component, alpha: component }),
                )
            };
            let (multiply, add) = (
                blended("multiply", BlendFactor::Zero, BlendFactor::Src),
                blended("add", BlendFactor::One, BlendFactor::One),
            );
            // The lighting's group may hold the picture for writing, so this pass must not also read it.
            let unread = wgpu::BindingResource::TextureView(&context.environment.panorama);
            let group = gpu.bind(&self.layout, [uniform.as_entire_binding(), unread]);
            let draws: Vec<_> = (0..=LAYERS).rev().flat_map(|layer| [(&multiply, layer), (&add, layer)]).collect();
            record("layers", &[&lighting.group, &group], &draws);
        }
        let fragment = if to.depth.is_some() { "color_and_depth" } else { "color_only" };
        let copy = pipeline(shaders::post_present(), fragment, &[drawn, surface, &self.layout], None);
        record("present", &[&group], &[(&copy, 0)]);
        Ok(())
    }
}

//! The textures that passes hand to each other, and the uniform that tells them the look.

use bytemuck::{Pod, Zeroable};
use glam::{Mat4, UVec2, Vec3, Vec4};
use vgeo_cut::{Projection, View};
use vgeo_gpu::{Binding, Gpu, Use};
use wgpu::{TextureFormat, TextureUsages};

use crate::{Background, Look, context::Context};

pub(crate) const CASCADES: usize = 3;

/// Linear colours, premultiplied by coverage.
pub(crate) const HDR_FORMAT: TextureFormat = TextureFormat::Rgba16Float;
/// Tone-mapped sRGB colours with straight alpha.
pub(crate) const DISPLAY_FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

/// A texture that kernels write, and that can be copied.
pub(crate) fn image(gpu: &Gpu, label: &str, size: UVec2, format: TextureFormat) -> wgpu::TextureView {
    gpu.texture(label, size, format, TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST)
}

pub(crate) fn image_bytes(image: &wgpu::TextureView) -> u64 {
    let texture = image.texture();
    let texel_bytes = texture.format().block_copy_size(None).unwrap_or(0);
    u64::from(texture.width()) * u64::from(texture.height()) * u64::from(texel_bytes)
}

/// `Look` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct LookUniform {
    pub cascade_from_eye: [Mat4; CASCADES],
    pub cascade_texels: Vec3,
    pub has_shadows: u32,
    pub toward_sun: Vec3,
    pub has_occlusion: u32,
    pub pixel_size: f32,
    pub tau: f32,
    pub haze: f32,
    pub exposure: f32,
    pub noise_offset: f32,
    pub has_motion: u32,
    pub colors: u32,
    pub tints_mirrored: u32,
    pub background: Vec4,
    pub parallel_ray: Vec3,
    pub shows_backdrop: u32,
    pub environment_scale: f32,
    padding: [u32; 3],
}

impl LookUniform {
    /// `sample` is the index of TAA's jitter.
    pub fn new(context: &Context, view: &View, look: &Look, cascades: Option<&[View; CASCADES]>, sample: u32) -> Self {
        let environment_scale = context.environment.scale;
        let is_orthographic = matches!(view.projection, Projection::Orthographic { .. });
        let suns = cascades.copied().unwrap_or([*view; CASCADES]);
        Self {
            cascade_from_eye: suns.map(|sun| sun.clip_from(view.eye).as_mat4()),
            cascade_texels: suns.map(|sun| sun.pixels_per_unit().recip() as f32).into(),
            has_shadows: cascades.is_some().into(),
            toward_sun: look.sun(),
            has_occlusion: look.has_ambient_occlusion().into(),
            pixel_size: view.pixels_per_unit().recip() as f32,
            tau: view.tau,
            // Haze has the built-in sky's colour.
            haze: look.haze_distance.filter(|_| environment_scale == 0.0).map_or(0.0, f32::recip),
            exposure: look.exposure,
            // The golden ratio spreads any run of frames evenly.
            noise_offset: (sample as f32 * 0.618_034).fract(),
            has_motion: look.taa.into(),
            colors: look.colors as u32,
            tints_mirrored: look.tint_mirrored.into(),
            background: if let Background::Color(color) = look.background { color.extend(1.0) } else { Vec4::ZERO },
            parallel_ray: if is_orthographic { view.forward().as_vec3() } else { Vec3::ZERO },
            shows_backdrop: (look.background == Background::Sky).into(),
            environment_scale,
            padding: [0; 3],
        }
    }
}

/// What lighting, or the diagnostic colours, write.
pub(crate) struct Frame {
    pub look: wgpu::Buffer,
    /// Linear HDR. If no pass follows lighting, it is the finished picture instead.
    pub color: wgpu::TextureView,
    /// One texel, unused, without TAA.
    pub motion: wgpu::TextureView,
}

impl Frame {
    pub fn new(gpu: &Gpu, size: UVec2, is_picture: bool, has_motion: bool) -> Self {
        Self {
            look: gpu.uniform::<LookUniform>("vgeo look"),
            color: image(gpu, "vgeo frame", size, if is_picture { DISPLAY_FORMAT } else { HDR_FORMAT }),
            motion: image(gpu, "vgeo motion", if has_motion { size } else { UVec2::ONE }, TextureFormat::R32Uint),
        }
    }

    pub fn size(&self) -> UVec2 {
        UVec2::new(self.color.texture().width(), self.color.texture().height())
    }

    pub fn is_picture(&self) -> bool {
        self.color.texture().format() == DISPLAY_FORMAT
    }

    /// The bindings of `look.wesl`, `output.wesl` and `sky.wesl` in `shading/`, with which every colour pass starts.
    pub fn shared_uses<'a>(&'a self, context: &'a Context) -> [Use<'a>; 5] {
        let panorama = Use::Texture(Binding::sampled(wgpu::TextureViewDimension::D2), &context.environment.panorama);
        [Use::uniform(&self.look), Use::output(&self.color), Use::output(&self.motion), Use::Sampler(&context.sampler), panorama]
    }

    pub fn bytes(&self) -> u64 {
        image_bytes(&self.color) + image_bytes(&self.motion)
    }
}

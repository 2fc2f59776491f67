//! Source images, sampled on the CPU as glTF describes, and the sRGB curve.

use std::sync::Arc;

use vgeo_build::texture::{BuiltTexture, TextureOptions};
use vgeo_render::{
    Scene, TextureId,
    format::{
        Filter, Sampling, Wrap,
        source::{Bytes, MemorySource},
        texture::TextureKind,
    },
    glam::*,
};

use crate::stage::pixels;

/// Bytes as fractions, with no decoding.
pub fn stored_value(color: [u8; 4]) -> DVec4 {
    DVec4::from(color.map(f64::from)) / 255.0
}

/// From sRGB with linear alpha.
pub fn linear(color: [u8; 4]) -> DVec4 {
    let encoded = stored_value(color);
    let decode = |x: f64| if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
    encoded.xyz().map(decode).extend(encoded.w)
}

/// To sRGB with linear alpha.
pub fn encoded(color: DVec4) -> [u8; 4] {
    let encode = |x: f64| if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
    color.xyz().map(encode).extend(color.w).to_array().map(|channel| (255.0 * channel).round() as u8)
}

/// An image, and the texture that stores it without loss.
pub struct Image {
    pub size: UVec2,
    texels: Vec<[u8; 4]>,
    kind: TextureKind,
    pub built: BuiltTexture,
}

impl Image {
    pub fn new(size: UVec2, options: TextureOptions, texel: impl FnMut(UVec2) -> [u8; 4]) -> Self {
        let texels: Vec<_> = pixels(size).map(texel).collect();
        let options = TextureOptions { lossless: true, ..options };
        let built = vgeo_build::texture::build(size, texels.as_flattened(), &options).unwrap();
        Self { size, texels, kind: options.kind, built }
    }

    /// Random in all four channels.
    pub fn noise(size: UVec2, options: TextureOptions, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self::new(size, options, |_| rng.u32(..).to_le_bytes())
    }

    pub fn add_to(&self, scene: &mut Scene) -> TextureId {
        let source = MemorySource::new("image", Bytes::from(self.built.bytes.clone()));
        scene.add_texture(&self.built.entry, Arc::new(source)).unwrap()
    }

    /// A texel's linear value.
    pub fn texel(&self, at: IVec2, wrap: [Wrap; 2]) -> DVec4 {
        let [x, y] = [0, 1].map(|axis| {
            let (at, side) = (at[axis], self.size[axis] as i32);
            match wrap[axis] {
                Wrap::Repeat => at.rem_euclid(side),
                Wrap::Clamp => at.clamp(0, side - 1),
                Wrap::Mirror => at.rem_euclid(2 * side).min((-1 - at).rem_euclid(2 * side)),
            }
        });
        let texel = self.texels[(y * self.size.x as i32 + x) as usize];
        if self.kind == TextureKind::Color { linear(texel) } else { stored_value(texel) }
    }

    /// A sample of the full-size image.
    pub fn sample(&self, sampling: &Sampling, uv: DVec2) -> DVec4 {
        let uv = DAffine2::from_cols_array(&sampling.transform.map(f64::from)).transform_point2(uv);
        let position = uv * self.size.as_dvec2();
        if sampling.mag_filter == Filter::Nearest {
            return self.texel(position.floor().as_ivec2(), sampling.wrap);
        }
        let (first, share) = ((position - 0.5).floor().as_ivec2(), (position - 0.5).fract_gl());
        let at = |x, y| self.texel(first + ivec2(x, y), sampling.wrap);
        at(0, 0).lerp(at(1, 0), share.x).lerp(at(0, 1).lerp(at(1, 1), share.x), share.y)
    }
}

/// For an image whose alpha is opacity.
pub fn with_alpha() -> TextureOptions {
    TextureOptions { uses_alpha: true, ..Default::default() }
}

/// For an image whose alpha is a mask, with glTF's default cutoff.
pub fn as_mask() -> TextureOptions {
    TextureOptions { mask_cutoff: Some(0.5), ..with_alpha() }
}

/// How many pixels differ by more than `tolerance` in some channel.
pub fn differing_pixels(a: &[[u8; 4]], b: &[[u8; 4]], tolerance: u8) -> usize {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > tolerance)).count()
}

//! Chooses how a patch is coded. [`vgeo_format::texture::patch`] is the decoder.

mod dct;
mod huffman;
mod jpeg;
mod lossless;
mod quantizer;

use glam::UVec2;
use vgeo_format::texture::{
    TextureKind,
    patch::{coding, layout, to_ycbcr},
};

use self::dct::Spectrum;
use super::options::TextureOptions;

/// The four planes of a patch.
type Planes = [Vec<u8>; 4];

pub(super) fn patch(texels: &[[u8; 4]], size: UVec2, options: &TextureOptions, must_be_lossless: bool) -> Vec<u8> {
    if must_be_lossless || texels.iter().all(|texel| *texel == texels[0]) {
        return lossless::patch(texels, size, options.kind);
    }
    let lossy = lossy_patch(texels, size, options);
    lossless::patch_if_about_as_small(texels, size, options.kind, lossy.len()).unwrap_or(lossy)
}

fn lossy_patch(texels: &[[u8; 4]], size: UVec2, options: &TextureOptions) -> Vec<u8> {
    let with_own_step = |plane: &[u8], choose_step: fn(&Spectrum) -> u8| {
        let spectrum = Spectrum::of(plane, size);
        jpeg::plane(&spectrum, choose_step(&spectrum))
    };
    if options.kind != TextureKind::Color {
        return code_planes(layout::CHANNELS, &split(texels, |texel| texel), |channel, plane| match channel {
            0..2 if options.kind == TextureKind::Normal => with_own_step(plane, quantizer::normal_step),
            _ => with_own_step(plane, quantizer::data_step),
        });
    }
    let planes = split(texels, to_ycbcr);
    let spectra = [0, 1, 2].map(|channel| Spectrum::of(&planes[channel], size));
    let step = quantizer::color_step(&spectra);
    code_planes(layout::YCBCR, &planes, |channel, plane| match channel {
        0..3 => jpeg::plane(&spectra[channel], step),
        _ if options.uses_alpha => lossless::plane(plane, size),
        _ => with_own_step(plane, quantizer::data_step),
    })
}

/// Transforms each texel, and gives each of its bytes to a plane.
fn split(texels: &[[u8; 4]], transform: impl Fn([u8; 4]) -> [u8; 4]) -> Planes {
    // As words, both steps compile to SIMD.
    let words: Vec<u32> = texels.iter().map(|&texel| u32::from_le_bytes(transform(texel))).collect();
    [0, 8, 16, 24].map(|shift| words.iter().map(|word| (word >> shift) as u8).collect())
}

/// A patch of four planes. `code` is given each plane that is neither constant nor the same as the one before it.
fn code_planes(layout: u8, planes: &Planes, code: impl Fn(usize, &[u8]) -> Vec<u8>) -> Vec<u8> {
    let mut bytes = vec![layout];
    for (channel, plane) in planes.iter().enumerate() {
        // Exact alpha must not repeat a lossy plane.
        let may_repeat = channel > 0 && (layout, channel) != (layout::YCBCR, 3);
        if is_constant(plane) {
            bytes.extend([coding::CONSTANT, plane[0]]);
        } else if may_repeat && *plane == planes[channel - 1] {
            bytes.push(coding::REPEATED);
        } else {
            let coded = code(channel, plane);
            if coded.len() <= plane.len() {
                bytes.extend(coded);
            } else {
                bytes.push(coding::RAW);
                bytes.extend(plane);
            }
        }
    }
    bytes
}

fn is_constant(plane: &[u8]) -> bool {
    plane[1..] == plane[..plane.len() - 1]
}

/// Appends `bytes` after their length as a varint.
fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    let mut length = bytes.len();
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    out.extend_from_slice(bytes);
}

//! Codes a patch exactly: with a palette where it has few colours, and otherwise as predicted planes. Both are deflated.

use glam::UVec2;
use rustc_hash::FxHashMap;
use vgeo_format::texture::{
    TextureKind,
    patch::{coding, layout, predict},
};

use super::{code_planes, put_sized, split};

/// A patch with at most this many colours is line art or pixel art, on which JPEG's ringing shows most.
const FEW_COLORS: usize = 16;
const DEFLATE_LEVEL: u8 = 4;

pub(super) fn patch(texels: &[[u8; 4]], size: UVec2, kind: TextureKind) -> Vec<u8> {
    let planar = planar_patch(texels, size, kind);
    match Palette::of(texels).map(|palette| palette.patch()) {
        Some(paletted) if paletted.len() < planar.len() => paletted,
        _ => planar,
    }
}

/// The exact patch, if it is not much longer than the lossy one.
pub(super) fn patch_if_about_as_small(
    texels: &[[u8; 4]],
    size: UVec2,
    kind: TextureKind,
    lossy_length: usize,
) -> Option<Vec<u8>> {
    // Deflate is slow, so it is tried only where it may win. Each texel unlike both neighbours costs it some bits.
    let width = size.x as usize;
    let neighbors = texels[width..].iter().zip(&texels[width - 1..]).zip(texels);
    let changes: usize = neighbors.map(|((texel, left), above)| usize::from((texel != left) & (texel != above))).sum();
    let (allowed, allowed_for_few_colors) = (lossy_length + lossy_length / 4 + 32, 2 * lossy_length + 64);
    if changes / 3 > allowed_for_few_colors {
        return None;
    }
    match Palette::of(texels) {
        Some(palette) if palette.colors.len() <= FEW_COLORS => {
            Some(palette.patch()).filter(|bytes| bytes.len() <= allowed_for_few_colors)
        }
        _ if changes + changes / 2 > allowed => None,
        _ => Some(patch(texels, size, kind)).filter(|bytes| bytes.len() <= allowed),
    }
}

fn planar_patch(texels: &[[u8; 4]], size: UVec2, kind: TextureKind) -> Vec<u8> {
    let subtract_green =
        |[red, green, blue, alpha]: [u8; 4]| [red.wrapping_sub(green), green, blue.wrapping_sub(green), alpha];
    let (layout, planes) = match kind {
        TextureKind::Color => (layout::GREEN_SUBTRACTED, split(texels, subtract_green)),
        TextureKind::Data | TextureKind::Normal => (layout::CHANNELS, split(texels, |texel| texel)),
    };
    code_planes(layout, &planes, |_, bytes| plane(bytes, size))
}

pub(super) fn plane(plane: &[u8], size: UVec2) -> Vec<u8> {
    // A mask of two values is mostly runs, which prediction would only break up.
    if plane.iter().all(|&byte| byte == 0 || byte == 255) {
        return deflated(coding::DEFLATE, plane);
    }
    let zeros = vec![0; size.x as usize];
    let mut row_above = &zeros[..];
    let mut differences = Vec::with_capacity(plane.len());
    for row in plane.chunks_exact(size.x as usize) {
        differences.push(row[0].wrapping_sub(predict(0, row_above[0], 0)));
        let pairs = row.array_windows().zip(row_above.array_windows());
        differences.extend(
            pairs.map(|(&[left, byte], &[above_left, above])| byte.wrapping_sub(predict(left, above, above_left))),
        );
        row_above = row;
    }
    deflated(coding::PREDICTED, &differences)
}

fn deflated(coding: u8, bytes: &[u8]) -> Vec<u8> {
    let mut coded = vec![coding];
    put_sized(&mut coded, &miniz_oxide::deflate::compress_to_vec(bytes, DEFLATE_LEVEL));
    coded
}

struct Palette {
    colors: Vec<[u8; 4]>,
    indices: Vec<u8>,
}

impl Palette {
    /// `None` for more than 256 colours.
    fn of(texels: &[[u8; 4]]) -> Option<Self> {
        let mut palette = Self { colors: Vec::new(), indices: Vec::with_capacity(texels.len()) };
        let mut index_of_color = FxHashMap::default();
        for run in texels.chunk_by(|a, b| a == b) {
            let index = *index_of_color.entry(u32::from_ne_bytes(run[0])).or_insert_with(|| {
                palette.colors.push(run[0]);
                palette.colors.len() - 1
            });
            palette.indices.extend(std::iter::repeat_n(u8::try_from(index).ok()?, run.len()));
        }
        Some(palette)
    }

    fn patch(&self) -> Vec<u8> {
        let indices = match self.colors.len() {
            1 => vec![coding::CONSTANT, 0],
            _ => deflated(coding::DEFLATE, &self.indices),
        };
        [&[layout::PALETTE, (self.colors.len() - 1) as u8], self.colors.as_flattened(), &indices].concat()
    }
}

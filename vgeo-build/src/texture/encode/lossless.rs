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
/// Deflate's levels. Level 4 for differences too saves about 1% of most assets' bytes and 13% of very flat ones', but
/// converts flat-coloured images a fifth more slowly.
const LEVEL_FOR_RUNS: u8 = 4;
const LEVEL_FOR_DIFFERENCES: u8 = 1;

pub(super) fn patch(texels: &[[u8; 4]], size: UVec2, kind: TextureKind) -> Vec<u8> {
    shorter_patch(texels, size, kind, Palette::of(texels))
}

/// The planar patch, or the paletted one if there is a palette and that is shorter.
fn shorter_patch(texels: &[[u8; 4]], size: UVec2, kind: TextureKind, palette: Option<Palette>) -> Vec<u8> {
    let planar = planar_patch(texels, size, kind);
    match palette.map(|palette| palette.patch()) {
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
        palette => Some(shorter_patch(texels, size, kind, palette)).filter(|bytes| bytes.len() <= allowed),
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
    let level = if coding == coding::PREDICTED { LEVEL_FOR_DIFFERENCES } else { LEVEL_FOR_RUNS };
    let mut coded = vec![coding];
    put_sized(&mut coded, &miniz_oxide::deflate::compress_to_vec(bytes, level));
    coded
}

struct Palette {
    colors: Vec<[u8; 4]>,
    indices: Vec<u8>,
}

impl Palette {
    /// `None` for more than 256 colours.
    fn of(texels: &[[u8; 4]]) -> Option<Self> {
        let mut palette = Self { colors: Vec::new(), indices: vec![0; texels.len()] };
        let mut index_of_color = FxHashMap::with_capacity_and_hasher(257, Default::default());
        let mut last = None;
        for (&texel, index) in texels.iter().zip(&mut palette.indices) {
            *index = match last {
                Some((color, index)) if color == texel => index,
                _ => {
                    let add_color = || {
                        palette.colors.push(texel);
                        palette.colors.len() - 1
                    };
                    u8::try_from(*index_of_color.entry(u32::from_ne_bytes(texel)).or_insert_with(add_color)).ok()?
                }
            };
            last = Some((texel, *index));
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

//! A small summary of an image's alpha, from which triangles are classed and weighed before their mesh is built.

use std::ops::ControlFlow;

use glam::{Affine2, UVec2, Vec2};
use vgeo_format::{ContentId, Sampling, Wrap};

use super::pixels::Readable;
use crate::{
    plan::{AlphaUse, PartError},
    texture::Coverage,
};

/// The most cells along a side of the map.
const MAX_SIDE: u32 = 256;
/// How far from a triangle a texel can still be read: a bilinear tap, the rounding of UVs, and a texel that straddles
/// two cells.
const REACH_TEXELS: u32 = 3;
/// The most points at which one triangle's opacity is sampled.
const MAX_SAMPLES: f32 = 64.0;

/// The least and the greatest of some alphas.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct AlphaRange {
    pub least: u8,
    pub most: u8,
}

impl AlphaRange {
    pub const EMPTY: Self = Self { least: 255, most: 0 };

    pub fn of(alpha: u8) -> Self {
        Self { least: alpha, most: alpha }
    }

    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }
}

/// A grid of cells over an image.
pub(super) struct AlphaMap {
    /// The hash of the image.
    pub hash: ContentId,
    size: UVec2,
    /// For each cell, the alphas that a sample in it can read at full resolution.
    ranges: Vec<AlphaRange>,
    /// For each cell, the share of its texels that pass the mask, or their mean alpha if they are blended.
    opacities: Vec<f32>,
}

impl AlphaMap {
    pub fn read(image: &Readable, alpha_use: AlphaUse) -> Result<Self, PartError> {
        let size = image.size.min(UVec2::splat(MAX_SIDE));
        let cells = size.element_product() as usize;
        let (mut ranges, mut sums, mut counts) = (vec![AlphaRange::EMPTY; cells], vec![0u32; cells], vec![0u32; cells]);
        let opacity = |alpha: u8| match alpha_use {
            AlphaUse::Mask(least) => 255 * u32::from(u16::from(alpha) >= least),
            AlphaUse::Blend | AlphaUse::Independent => alpha.into(),
        };
        let first_texels = Vec::from_iter((0..=size.x).map(|column| (column * image.size.x).div_ceil(size.x) as usize));
        let mut y = 0;
        image.read_rows(&mut |row| {
            let first_cell = (y * size.y / image.size.y * size.x) as usize;
            for (cell, &[start, end]) in (first_cell..).zip(first_texels.array_windows()) {
                let alphas = row[start..end].iter().map(|texel| texel[3]);
                ranges[cell] = alphas.clone().map(AlphaRange::of).fold(ranges[cell], AlphaRange::union);
                sums[cell] += alphas.map(opacity).sum::<u32>();
                counts[cell] += (end - start) as u32;
            }
            y += 1;
            ControlFlow::Continue(())
        })?;
        let reach = (REACH_TEXELS * size + image.size - 1) / image.size;
        let width = size.x as usize;
        let ranges = dilate(&dilate(&ranges, 1, width, reach.x), width, cells, reach.y);
        let opacities = sums.iter().zip(counts).map(|(&sum, count)| sum as f32 / (255 * count) as f32).collect();
        Ok(Self { hash: image.hash, size, ranges, opacities })
    }

    /// A range that holds every alpha which these triangles can sample at full resolution.
    pub fn range(&self, sampling: &Sampling, triangles: impl IntoIterator<Item = [[f32; 2]; 3]>) -> AlphaRange {
        let touched = Coverage::of_triangles(self.size, sampling, triangles);
        let cells = touched.runs().iter().flat_map(|&[start, end]| &self.ranges[start as usize..end as usize]);
        cells.fold(AlphaRange::EMPTY, |all, &range| all.union(range))
    }

    /// An estimate of the mean opacity over a triangle.
    pub fn opacity(&self, sampling: &Sampling, uvs: [Vec2; 3]) -> f32 {
        let cell_from_uv = Affine2::from_scale(self.size.as_vec2()) * Affine2::from_cols_array(&sampling.transform);
        let [a, b, c] = uvs.map(|uv| cell_from_uv.transform_point2(uv));
        let samples = (1.0 + (b - a).perp_dot(c - a).abs() / 2.0).min(MAX_SAMPLES) as u32;
        let sample = |index: u32| {
            // A Fibonacci lattice, mapped to the triangle so that areas are kept.
            let (along, across) = ((index as f32 + 0.5) / samples as f32, (0.5 + index as f32 * 0.618_034).fract());
            let at = a.lerp(b.lerp(c, across), along.sqrt()) / self.size.as_vec2();
            let wrapped = Vec2::new(wrap(at.x, sampling.wrap[0]), wrap(at.y, sampling.wrap[1]));
            let cell = (wrapped * self.size.as_vec2()).as_uvec2().min(self.size - 1);
            self.opacities[(cell.y * self.size.x + cell.x) as usize]
        };
        (0..samples).map(sample).sum::<f32>() / samples as f32
    }
}

/// Widens each cell's range by those of `reach` cells on both sides along an axis. Along it, neighbours are `stride` apart and
/// wrap around after `period`. The image is taken to repeat, which includes the texels that any other wrap mode reads.
fn dilate(ranges: &[AlphaRange], stride: usize, period: usize, reach: u32) -> Vec<AlphaRange> {
    let mut widened = ranges.to_vec();
    for (widened, ranges) in widened.chunks_exact_mut(period).zip(ranges.chunks_exact(period)) {
        let distances = (1..=reach as usize).map(|step| step * stride % period);
        for shift in distances.flat_map(|distance| [distance, period - distance]) {
            let shifted = ranges[shift..].iter().chain(&ranges[..shift]);
            widened.iter_mut().zip(shifted).for_each(|(range, &near)| *range = range.union(near));
        }
    }
    widened
}

/// Brings a texture coordinate into the range from 0 to 1.
fn wrap(coordinate: f32, mode: Wrap) -> f32 {
    match mode {
        _ if (0.0..1.0).contains(&coordinate) => coordinate,
        Wrap::Repeat => coordinate.rem_euclid(1.0),
        Wrap::Clamp => coordinate.clamp(0.0, 1.0),
        Wrap::Mirror => 1.0 - (coordinate.rem_euclid(2.0) - 1.0).abs(),
    }
}

//! Chooses the step of a patch's JPEG quantiser.
//!
//! JPEG's DCT keeps lengths, so the error of rounding its coefficients is the error of the texels. A sample of the
//! patch's blocks therefore predicts the error of each step, with no trial encoding. The step is the largest that meets
//! the target. Smooth patches would meet it with steps so large that their blocks show, and they are cheap at any step,
//! so the step is also limited by how much detail there is to hide the error.

use glam::Vec4;

use super::dct::{Block, Spectrum, round};

/// The mean squared error of a channel at 38.5 dB. That leaves a margin over 38 dB for the error of sampling.
const TARGET_ERROR: f32 = 9.2;
/// The squared error that rounding texels to bytes adds to a plane.
const ROUNDING_ERROR: f32 = 1.0 / 6.0;
/// How much of the squared error of Y, Cb and Cr reaches the mean of red, green and blue.
const YCBCR_WEIGHTS: [f32; 3] = [1.0, 1.08, 0.83];
/// One block in this many is sampled. It shares no factor with the 17 blocks of a row, so all columns take part.
const SAMPLE_STRIDE: usize = 7;

/// The step for the three planes of a colour patch.
pub(super) fn color_step(ycbcr: &[Spectrum]) -> u8 {
    let samples: Vec<Sample> = ycbcr.iter().map(Sample::new).collect();
    let error = |step| samples.iter().zip(YCBCR_WEIGHTS).map(|(sample, weight)| weight * sample.error(step)).sum();
    largest_step(samples[0].masked_step(5, 12), error)
}

pub(super) fn data_step(plane: &Spectrum) -> u8 {
    let sample = Sample::new(plane);
    largest_step(sample.masked_step(8, 16), |step| sample.error(step))
}

/// The step for a normal's x or y. Reflections magnify their errors, so it is finer than for other data.
pub(super) fn normal_step(plane: &Spectrum) -> u8 {
    Sample::new(plane).masked_step(4, 10)
}

fn largest_step(limit: u8, error: impl Fn(u8) -> f32) -> u8 {
    (2..=limit).rev().find(|&step| error(step) <= TARGET_ERROR).unwrap_or(1)
}

/// The DCT coefficients of some blocks of a plane.
struct Sample {
    blocks: Vec<Block>,
    /// The area of the plane's blocks over its own. The padding of its last blocks is flat and has little error.
    padding_factor: f32,
}

impl Sample {
    fn new(plane: &Spectrum) -> Self {
        let stride = if plane.blocks.len() <= 64 { 1 } else { SAMPLE_STRIDE };
        Self {
            blocks: plane.blocks.iter().step_by(stride).copied().collect(),
            padding_factor: (64 * plane.blocks.len()) as f32 / plane.texels as f32,
        }
    }

    /// The mean squared error of a texel.
    fn error(&self, step: u8) -> f32 {
        let step = f32::from(step);
        let mut sum = Vec4::ZERO;
        for &coefficients in self.blocks.as_flattened() {
            let steps = coefficients * step.recip();
            let error = steps - round(steps);
            sum += error * error;
        }
        self.padding_factor * sum.element_sum() * step * step / (64 * self.blocks.len()) as f32 + ROUNDING_ERROR
    }

    /// The largest step whose error the plane's detail hides, from `least` to `most`.
    fn masked_step(&self, least: u8, most: u8) -> u8 {
        let deviation = |block: &Block| {
            let energy: f32 = block.iter().map(|coefficients| coefficients * coefficients).sum::<Vec4>().element_sum();
            ((energy - block[0].x.powi(2)).max(0.0) / 64.0).sqrt()
        };
        let mut deviations: Vec<f32> = self.blocks.iter().map(deviation).collect();
        deviations.sort_unstable_by(f32::total_cmp);
        let median = deviations[deviations.len() / 2];
        (f32::from(least) + 1.5 * median).min(most.into()) as u8
    }
}

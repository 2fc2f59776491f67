//! Halves a level with an exact area filter, a row at a time.
//!
//! An odd side of `2n − 1` texels becomes `n`, so a coarse texel covers parts of up to three fine ones. Each counts by the
//! area that it shares, which keeps the image's mean.

use std::ops::{Add, Mul};

use glam::{UVec2, Vec4};

/// A weighted sum of linear texels.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    /// Each channel times its weight.
    pub values: Vec4,
    /// Each channel's weight.
    pub weights: Vec4,
}

impl Add for Sum {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { values: self.values + other.values, weights: self.weights + other.weights }
    }
}

impl Mul<f32> for Sum {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f32) -> Self {
        Self { values: self.values * factor, weights: self.weights * factor }
    }
}

/// How a fine texel is shared between two neighbouring coarse ones, along one axis.
#[derive(Clone, Copy)]
struct Share {
    /// The first of the two.
    coarse: usize,
    /// The part of that one's width, and of the next one's, that the fine texel covers.
    parts: [f32; 2],
    /// Whether the fine texel is the last in the first coarse one.
    completes: bool,
}

impl Share {
    fn new(fine: u32, fine_side: u32, coarse_side: u32) -> Self {
        // In these units a fine texel is `coarse_side` wide, and a coarse one `fine_side`.
        let (start, end) = (fine * coarse_side, (fine + 1) * coarse_side);
        let coarse = start / fine_side;
        let boundary = (coarse + 1) * fine_side;
        let parts = [end.min(boundary) - start, end.saturating_sub(boundary)];
        Self {
            coarse: coarse as usize,
            parts: parts.map(|part| part as f32 / fine_side as f32),
            completes: end >= boundary,
        }
    }
}

pub(super) struct Downsampler {
    fine_size: UVec2,
    coarse_size: UVec2,
    columns: Vec<Share>,
    rows_added: u32,
    /// The coarse row that is being summed.
    current: Vec<Sum>,
}

impl Downsampler {
    pub fn new(fine_size: UVec2, coarse_size: UVec2) -> Self {
        let columns = (0..fine_size.x).map(|x| Share::new(x, fine_size.x, coarse_size.x)).collect();
        Self { fine_size, coarse_size, columns, rows_added: 0, current: vec![Sum::default(); coarse_size.x as usize] }
    }

    /// Adds the next fine row, and gives the coarse row that it completes, if any.
    pub fn push_row(&mut self, fine: &[Sum]) -> Option<Vec<Sum>> {
        let share = Share::new(self.rows_added, self.fine_size.y, self.coarse_size.y);
        self.rows_added += 1;
        self.accumulate(fine, share.parts[0]);
        if !share.completes {
            return None;
        }
        let finished = std::mem::replace(&mut self.current, vec![Sum::default(); self.coarse_size.x as usize]);
        if share.parts[1] > 0.0 {
            self.accumulate(fine, share.parts[1]);
        }
        Some(finished)
    }

    fn accumulate(&mut self, fine: &[Sum], row_part: f32) {
        if self.fine_size.x.is_multiple_of(2) {
            for (coarse, &[left, right]) in self.current.iter_mut().zip(fine.as_chunks().0) {
                *coarse = *coarse + (left + right) * (0.5 * row_part);
            }
            return;
        }
        for (&sum, share) in fine.iter().zip(&self.columns) {
            for (coarse, part) in self.current[share.coarse..].iter_mut().zip(share.parts) {
                *coarse = *coarse + sum * (part * row_part);
            }
        }
    }
}

//! How far one of the viewer's pictures is from the oracle's.

use glam::{DVec4, IVec2};

use crate::picture::{Picture, srgb_from_linear};

/// The viewer draws this many times as large, and its picture is reduced. So what is judged is which texels it shows, not
/// how its mips blur the models' tiny labels, which the oracle does not model. It also takes the place of
/// TAA, whose many frames are slow on a software driver.
pub const ENLARGEMENT: u32 = 4;
/// How far a channel may lie outside the range of the other picture's 3 × 3 pixels, so a shift of one pixel is free.
const TOLERANCE: f64 = 0.08;
/// The same where the oracle's picture is flat, and filtering can make no difference.
const FLAT_TOLERANCE: f64 = 0.02;
/// The side of the squares in which wrong pixels are counted, so that one small wrong mark is enough to fail.
const BLOCK: i32 = 8;

#[derive(Debug)]
pub struct Errors {
    /// Of the pixels that the oracle covers.
    wrong_share: f64,
    most_wrong_in_a_block: usize,
    /// The sum of alpha, over the oracle's.
    coverage: f64,
}

impl Errors {
    pub fn new(picture: &Picture, truth: &Picture) -> Self {
        let size = truth.camera.size.as_ivec2();
        let square = |corner: IVec2, side: i32| {
            let (start, end) = (corner.max(IVec2::ZERO), (corner + side).min(size));
            (start.y..end.y).flat_map(move |y| (start.x..end.x).map(move |x| (y * size.x + x) as usize))
        };
        let places = || (0..size.y).flat_map(|y| (0..size.x).map(move |x| IVec2::new(x, y)));
        let [drawn, wanted] = [picture, truth].map(|picture| picture.pixels.iter().map(over_grey).collect::<Vec<_>>());
        let is_wrong = |(index, place): (usize, IVec2)| {
            let [drawn_range, wanted_range] = [&drawn, &wanted].map(|pixels| {
                let around = square(place - 1, 3).map(|index| pixels[index]);
                around.fold([DVec4::MAX, DVec4::MIN], |[min, max], color| [min.min(color), max.max(color)])
            });
            let outside = |color: DVec4, [min, max]: [DVec4; 2]| (color - max).max(min - color).max_element();
            let is_flat = wanted_range[0].abs_diff_eq(wanted_range[1], 0.01);
            outside(drawn[index], wanted_range) > TOLERANCE
                || outside(wanted[index], drawn_range) > if is_flat { FLAT_TOLERANCE } else { TOLERANCE }
        };
        let wrong: Vec<_> = places().enumerate().map(is_wrong).collect();
        let corners = places().filter(|place| *place % (BLOCK / 2) == IVec2::ZERO);
        let blocks = corners.map(|corner| square(corner, BLOCK).filter(|&index| wrong[index]).count());
        let area = |picture: &Picture| picture.pixels.iter().map(|pixel| pixel.w).sum::<f64>();
        let covered = truth.pixels.iter().filter(|pixel| pixel.w > 0.0).count();
        Self {
            wrong_share: wrong.iter().filter(|&&wrong| wrong).count() as f64 / covered as f64,
            most_wrong_in_a_block: blocks.max().unwrap(),
            coverage: area(picture) / area(truth),
        }
    }

    pub fn are_small(&self) -> bool {
        self.wrong_share <= 0.005 && self.most_wrong_in_a_block <= 8 && (self.coverage - 1.0).abs() <= 0.02
    }
}

/// sRGB over a middle grey, and alpha.
fn over_grey(pixel: &DVec4) -> DVec4 {
    (pixel.truncate() + 0.18 * (1.0 - pixel.w)).map(srgb_from_linear).extend(pixel.w)
}

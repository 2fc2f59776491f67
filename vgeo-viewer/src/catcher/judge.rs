//! Tells a dropout from a step, given five frames in a row.
//!
//! A tile of the middle frame is compared with the mean of the two frames before it, and with that of the two after.
//! It has dropped out if it differs from both in the same direction, by the smaller of the two differences. A lasting
//! step differs from one pair only, and a fade from the two in opposite directions.

use glam::{IVec2, UVec2};

/// The least departure that counts, of the range from black to white.
const THRESHOLD: f32 = 0.12;

/// A picture's luminance, in tiles.
#[derive(Clone, Debug)]
pub(super) struct Luminance {
    pub size: UVec2,
    pub tiles: Vec<f32>,
}

/// The share of the middle frame's tiles that dropped out. All five have one size.
///
/// A thin thing that moves is in each tile for one frame only. So a tile is excused if either pair has its like
/// within `reach` tiles.
pub(super) fn dropped_share(frames: [&Luminance; 5], reach: i32) -> f64 {
    let size = frames[2].size.as_ivec2();
    let pairs = [[frames[0], frames[1]], [frames[3], frames[4]]];
    let has_dropped = |&(index, &value): &(usize, &f32)| {
        let [before, after] = pairs.map(|[a, b]| value - 0.5 * (a.tiles[index] + b.tiles[index]));
        if before * after <= 0.0 || before.abs().min(after.abs()) < THRESHOLD {
            return false;
        }
        let tile = IVec2::new(index as i32 % size.x, index as i32 / size.x);
        let (min, max) = ((tile - reach).max(IVec2::ZERO), (tile + reach).min(size - 1));
        let has_like = |frame: &Luminance| {
            let mut rows =
                (min.y..=max.y).map(|y| &frame.tiles[(y * size.x) as usize..][min.x as usize..=max.x as usize]);
            rows.any(|row| row.iter().any(|other| (value - other) * before.signum() < THRESHOLD))
        };
        reach == 0 || !(has_like(frames[1]) || has_like(frames[3]))
    };
    frames[2].tiles.iter().enumerate().filter(has_dropped).count() as f64 / frames[2].tiles.len() as f64
}

/// The share of the tiles that are lastingly different after the middle frame.
pub(super) fn stepped_share(frames: [&Luminance; 5]) -> f64 {
    let has_stepped = |&index: &usize| {
        let [outer, inner] = [0, 1].map(|from| frames[4 - from].tiles[index] - frames[from].tiles[index]);
        outer * inner > 0.0 && outer.abs().min(inner.abs()) >= THRESHOLD
    };
    (0..frames[2].tiles.len()).filter(has_stepped).count() as f64 / frames[2].tiles.len() as f64
}

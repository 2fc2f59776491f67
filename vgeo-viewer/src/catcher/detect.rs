//! Detects a dropout in five consecutive frames, and distinguishes it from a lasting change (a *step*).
//!
//! A tile of the middle frame is compared with the mean of the two frames before it, and with that of the two after. It
//! has dropped out if it differs from both in the same direction; the smaller difference is the dropout's size. A
//! lasting step differs from one pair only, and a fade from the two in opposite directions.

use glam::{IVec2, UVec2};

/// The smallest change in luminance that counts, where black is 0 and white is 1.
const THRESHOLD: f32 = 0.12;

/// A picture's luminance, in tiles.
#[derive(Clone, Debug)]
pub(super) struct Luminance {
    pub size: UVec2,
    pub tiles: Vec<f32>,
}

/// The fraction of the middle frame's tiles that dropped out. All five frames have the same size.
///
/// A thin moving object covers each tile for only one frame. So a tile is ignored if the previous or the next frame has
/// a similar value within `search_radius` tiles.
pub(super) fn dropped_fraction(frames: [&Luminance; 5], search_radius: i32) -> f64 {
    let size = frames[2].size.as_ivec2();
    let pairs = [[frames[0], frames[1]], [frames[3], frames[4]]];
    let has_dropped = |&(index, &value): &(usize, &f32)| {
        let [before, after] = pairs.map(|[a, b]| value - 0.5 * (a.tiles[index] + b.tiles[index]));
        if before * after <= 0.0 || before.abs().min(after.abs()) < THRESHOLD {
            return false;
        }
        let tile = IVec2::new(index as i32 % size.x, index as i32 / size.x);
        let (min, max) = ((tile - search_radius).max(IVec2::ZERO), (tile + search_radius).min(size - 1));
        let has_similar = |frame: &Luminance| {
            let mut rows =
                (min.y..=max.y).map(|y| &frame.tiles[(y * size.x) as usize..][min.x as usize..=max.x as usize]);
            rows.any(|row| row.iter().any(|other| (value - other) * before.signum() < THRESHOLD))
        };
        search_radius == 0 || !(has_similar(frames[1]) || has_similar(frames[3]))
    };
    frames[2].tiles.iter().enumerate().filter(has_dropped).count() as f64 / frames[2].tiles.len() as f64
}

/// The fraction of tiles that differ between the two frames before the middle one and the two after it.
pub(super) fn stepped_fraction(frames: [&Luminance; 5]) -> f64 {
    let has_stepped = |&index: &usize| {
        let [outer, inner] = [0, 1].map(|from| frames[4 - from].tiles[index] - frames[from].tiles[index]);
        outer * inner > 0.0 && outer.abs().min(inner.abs()) >= THRESHOLD
    };
    (0..frames[2].tiles.len()).filter(has_stepped).count() as f64 / frames[2].tiles.len() as f64
}

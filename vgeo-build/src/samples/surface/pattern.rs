//! What surfaces are made from. Every function here repeats when u or v grows by 1.

use glam::{IVec2, Vec2, Vec3, Vec4, ivec2};

/// A surface at one point.
#[derive(Clone, Copy)]
pub(super) struct Texel {
    /// sRGB, from 0 to 1.
    pub color: Vec3,
    /// As a share of the image's side.
    pub height: f32,
    pub roughness: f32,
}

impl Texel {
    pub fn lerp(self, other: Self, share: f32) -> Self {
        Self {
            color: self.color.lerp(other.color, share),
            height: self.height + (other.height - self.height) * share,
            roughness: self.roughness + (other.roughness - self.roughness) * share,
        }
    }
}

/// The cell that a point is in, and where in it. `floor` would be a library call on baseline x86.
#[inline]
fn split(point: Vec2) -> (IVec2, Vec2) {
    let cell = point.as_ivec2() - ivec2((point.x < 0.0).into(), (point.y < 0.0).into());
    (cell, point - cell.as_vec2())
}

#[inline]
fn hash(cell: IVec2, seed: u32) -> u32 {
    let mixed = (cell.x as u32 | (cell.y as u32) << 11 | seed << 22).wrapping_mul(0x9E37_79B9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D);
    mixed ^ mixed >> 13
}

/// Gradient noise within about ±1, on a grid of `cells`, which are powers of two.
#[inline]
pub(super) fn noise(uv: Vec2, cells: [i32; 2], seed: u32) -> f32 {
    let cells = IVec2::from(cells);
    let (cell, within) = split(uv * cells.as_vec2());
    let corner = |offset: IVec2| hash((cell + offset) & (cells - 1), seed);
    let hashes = [corner(IVec2::ZERO), corner(IVec2::X), corner(IVec2::Y), corner(IVec2::ONE)];
    let slope = |shift: u32| Vec4::from(hashes.map(|hash| (hash << shift) as i32 as f32));
    let (dx, dy) = (within.x - Vec4::new(0.0, 1.0, 0.0, 1.0), within.y - Vec4::new(0.0, 0.0, 1.0, 1.0));
    let [a, b, c, d] = ((slope(0) * dx + slope(16) * dy) * (1.6 / i32::MAX as f32)).to_array();
    let fade = within * within * (3.0 - 2.0 * within);
    let (upper, lower) = (a + (b - a) * fade.x, c + (d - c) * fade.x);
    upper + (lower - upper) * fade.y
}

/// A sum of `octaves` layers of noise, each twice as fine as the last and 0.6 times as strong.
#[inline]
pub(super) fn fractal(uv: Vec2, cells: [i32; 2], octaves: u32, seed: u32) -> f32 {
    let (mut sum, mut strength) = (0.0, 1.0);
    for octave in 0..octaves {
        sum += strength * noise(uv + 0.137 * octave as f32, cells.map(|cells| cells << octave), seed + octave);
        strength *= 0.6;
    }
    sum
}

/// The brick or tile at a point.
pub(super) struct Block {
    /// Its column and row.
    pub index: IVec2,
    /// Where in it the point is, from 0 to 1.
    pub within: Vec2,
    /// The distance to its edge, as a share of the image's side.
    pub from_edge: f32,
    /// Four values of its own, from 0 to 1.
    pub random: Vec4,
}

impl Block {
    /// In a grid of `counts` blocks, whose odd rows are moved along by `stagger` of a block.
    pub fn at(uv: Vec2, counts: [i32; 2], stagger: f32) -> Self {
        let counts = IVec2::from(counts);
        let point = uv * counts.as_vec2();
        let (cell, within) = split(point + Vec2::X * stagger * (split(point).0.y & 1) as f32);
        let index = cell.rem_euclid(counts);
        let random = Vec4::from(hash(index, 1000).to_le_bytes().map(f32::from)) / 255.0;
        Self { index, within, from_edge: (within.min(1.0 - within) / counts.as_vec2()).min_element(), random }
    }
}

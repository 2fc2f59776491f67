//! Value noise from a small table, which is several times faster than hashing the corners of each cell.
//!
//! The table repeats, but each octave is turned its own way, so that no flat surface lies along a repeat.

use std::sync::LazyLock;

use fastrand::Rng;
use vgeo_render::glam::{Mat3A, Quat, Vec3A, Vec4, Vec4Swizzles};

pub const OCTAVES: usize = 10;
/// The size of the finest octave's cells, in metres.
const FINEST_CELL: f32 = 0.02;
/// Each octave's cells are this many times as large as the last one's.
const GROWTH: f32 = 2.3;
const SIDE: usize = 16;

static NOISE: LazyLock<Noise> = LazyLock::new(Noise::new);

pub struct Noise {
    /// For each cell, the values at its four lower corners and at its four upper ones.
    cells: Box<[[Vec4; 2]; SIDE * SIDE * SIDE]>,
    cells_from_world: [Mat3A; OCTAVES],
    cell_sizes: [f32; OCTAVES],
}

impl Noise {
    pub fn get() -> &'static Self {
        &NOISE
    }

    fn new() -> Self {
        let mut random = Rng::with_seed(1);
        let mut signed = move || 2.0 * random.f32() - 1.0;
        let values: Vec<f32> = (0..SIDE.pow(3)).map(|_| signed()).collect();
        let cells = Box::new(std::array::from_fn(|cell| {
            let (x, y, z) = (cell % SIDE, cell / SIDE % SIDE, cell / SIDE / SIDE);
            let value = |x: usize, y: usize, z: usize| values[x % SIDE + SIDE * (y % SIDE + SIDE * (z % SIDE))];
            [z, z + 1]
                .map(|z| Vec4::new(value(x, y, z), value(x + 1, y, z), value(x, y + 1, z), value(x + 1, y + 1, z)))
        }));
        let cell_sizes = std::array::from_fn(|octave| (0..octave).fold(FINEST_CELL, |size, _| size * GROWTH));
        let mut turn = || Mat3A::from_quat(Quat::from_array([(); 4].map(|()| signed())).normalize());
        Self { cells, cells_from_world: cell_sizes.map(|size| turn() * size.recip()), cell_sizes }
    }

    /// One octave, from −1 to 1. Octave 0 has cells of 2 cm, and the last of 36 m.
    #[inline(always)]
    pub fn octave(&self, octave: usize, point: Vec3A) -> f32 {
        // Adding this rounds to an integer, and leaves that integer in the low bits.
        const ROUNDER: f32 = (3 << 22) as f32;
        let at = self.cells_from_world[octave] * point;
        let rounded = at + ROUNDER;
        let within = at - (rounded - ROUNDER) + 0.5;
        let [x, y, z] = rounded.to_array().map(|axis| axis.to_bits() as usize % SIDE);
        let [lower, upper] = self.cells[x + SIDE * (y + SIDE * z)];
        let fade = within * within * (3.0 - 2.0 * within);
        let face = lower + (upper - lower) * fade.z;
        let edge = face + (face.zwzw() - face) * fade.y;
        edge.x + (edge.y - edge.x) * fade.x
    }

    /// Every octave. Those that are too fine for samples `footprint` apart fade to zero.
    #[inline(always)]
    pub fn octaves(&self, point: Vec3A, footprint: f32) -> [f32; OCTAVES] {
        let (mut values, samples_per_metre) = ([0.0; OCTAVES], footprint.recip());
        for (octave, value) in values.iter_mut().enumerate() {
            *value = self.octave(octave, point) * (self.cell_sizes[octave] * samples_per_metre - 1.0).clamp(0.0, 1.0);
        }
        values
    }
}

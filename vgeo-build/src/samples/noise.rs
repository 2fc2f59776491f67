//! Seeded gradient noise, in arithmetic that gives the same values on every platform.

use glam::{Vec3, Vec3A, Vec4};

/// Smooth noise with features about one unit across and values within about ±1.
pub(crate) fn noise(point: Vec3, seed: u32) -> f32 {
    const PRIMES: [u32; 3] = [0x8DA6_B343, 0xD816_3841, 0xCB1A_B31F];
    let cell = point.to_array().map(|value| value as i32 - i32::from(value < 0.0));
    let within = Vec3A::from(point) - Vec3A::from(cell.map(|value| value as f32));
    let [x, y, z] = [0, 1, 2].map(|axis| (cell[axis] as u32).wrapping_mul(PRIMES[axis]));
    let (next_x, next_y) = (x.wrapping_add(PRIMES[0]), y.wrapping_add(PRIMES[1]));
    let corners = [x ^ y, next_x ^ y, x ^ next_y, next_x ^ next_y];
    let (dx, dy) = (within.x - Vec4::new(0.0, 1.0, 0.0, 1.0), within.y - Vec4::new(0.0, 0.0, 1.0, 1.0));
    // The four corners of one face of the cell at once.
    let face = |z: u32, dz: f32| {
        let hashes = corners.map(|corner| {
            let mixed = corner ^ z ^ seed.wrapping_mul(0x9E37_79B9);
            (mixed ^ mixed >> 15).wrapping_mul(0x2C1B_3C6D)
        });
        let slope = |shift: u32| Vec4::from(hashes.map(|hash| (hash << shift) as i32 as f32));
        (slope(0) * dx + slope(8) * dy + slope(16) * dz) * (1.25 / i32::MAX as f32)
    };
    let fade = within * within * (3.0 - 2.0 * within);
    let [a, b, c, d] = face(z, within.z).lerp(face(z.wrapping_add(PRIMES[2]), within.z - 1.0), fade.z).to_array();
    let (near, far) = (a + (b - a) * fade.x, c + (d - c) * fade.x);
    near + (far - near) * fade.y
}

/// A sum of `octaves` layers of noise, each twice as fine and half as strong as the last.
pub(crate) fn fractal(point: Vec3, octaves: u32, seed: u32) -> f32 {
    let layer = |octave: u32| {
        let scale = (1 << octave) as f32;
        noise(point * scale + 0.37 * octave as f32, seed.wrapping_add(octave)) / scale
    };
    (0..octaves).map(layer).sum()
}

//! Measures how much of the screen triangles cover, counting overlaps once, by rasterising them at low resolution from
//! several directions.

use glam::{Mat3A, Vec2, Vec3A};

const SIDE: usize = u128::BITS as usize;
/// The approximate number of triangles to rasterise for one measurement, which sets the number of views.
const TRIANGLE_BUDGET: usize = 6000;

/// Orthographic views of a bounding sphere.
pub(super) struct Views {
    center: Vec3A,
    screen_from_object: Vec<Mat3A>,
}

impl Views {
    /// Views of `points`, more of them when there are few triangles to draw.
    pub fn new(points: &[Vec3A], triangles: usize) -> Self {
        let center = points.iter().sum::<Vec3A>() / points.len() as f32;
        let radius = 1.15 * points.iter().fold(1e-6f32, |most, point| most.max(point.distance_squared(center))).sqrt();
        let count = (TRIANGLE_BUDGET / triangles).clamp(3, 24);
        // A spiral over half of the sphere; opposite views see the same outline.
        let view = |index: usize| {
            let z = (index as f32 + 0.5) / count as f32;
            let forward = (Vec2::from_angle(0.4 + index as f32 * 2.399_963) * (1.0 - z * z).sqrt()).extend(z);
            let (right, up) = Vec3A::from(forward).any_orthonormal_pair();
            Mat3A::from_cols(right, up, Vec3A::ZERO).transpose() * (SIDE as f32 / 2.0 / radius)
        };
        Self { center, screen_from_object: (0..count).map(view).collect() }
    }

    /// The mean fraction of a view that the triangles cover.
    pub fn coverage(&self, positions: &[Vec3A], triangles: &[[u32; 3]]) -> f32 {
        let (mut covered, mut on_screen) = (0, Vec::with_capacity(positions.len()));
        for view in &self.screen_from_object {
            on_screen.clear();
            on_screen.extend(positions.iter().map(|&at| (*view * (at - self.center)).truncate() + SIDE as f32 / 2.0));
            let mut rows = [0; SIDE];
            for &[a, b, c] in triangles {
                fill(&mut rows, on_screen[a as usize], on_screen[b as usize], on_screen[c as usize]);
            }
            covered += rows.iter().map(|row| row.count_ones()).sum::<u32>();
        }
        covered as f32 / (SIDE * SIDE * self.screen_from_object.len()) as f32
    }
}

fn fill(rows: &mut [u128; SIDE], a: Vec2, b: Vec2, c: Vec2) {
    let ordered = |a: Vec2, b: Vec2| std::hint::select_unpredictable(a.y < b.y, (a, b), (b, a));
    let (low, high) = ordered(a, b);
    let (top, other) = ordered(low, c);
    let (middle, bottom) = ordered(other, high);
    let slope = |from: Vec2, to: Vec2| (to.x - from.x) / (to.y - from.y + 1e-9);
    let (long, upper, lower) = (slope(top, bottom), slope(top, middle), slope(middle, bottom));
    let pixel = |at: f32| ((at + 0.5) as usize).min(SIDE - 1);
    for (index, row) in rows.iter_mut().enumerate().take(pixel(bottom.y)).skip(pixel(top.y)) {
        let y = index as f32 + 0.5;
        let short = middle.x + (y - middle.y) * if y < middle.y { upper } else { lower };
        *row |= (u128::MAX << pixel(top.x + (y - top.y) * long)) ^ (u128::MAX << pixel(short));
    }
}

//! Measures how much of the screen triangles cover, counting overlaps once, by rasterising them at low resolution from
//! several directions.

use glam::{Mat3A, Vec2, Vec3A};

const SIDE: usize = u128::BITS as usize;
/// The approximate number of triangles to rasterise for one measurement, which sets the number of views.
const TRIANGLE_BUDGET: usize = 6000;

/// Triangles to rasterise.
#[derive(Default)]
pub(super) struct Drawn {
    solid: Vec<[u32; 3]>,
    /// Those that cover only a share of each pixel, with that share.
    partial: Vec<([u32; 3], f32)>,
}

impl Drawn {
    pub fn add(&mut self, triangles: &[[u32; 3]], share: f32) {
        if share < 1.0 {
            self.partial.extend(triangles.iter().map(|&triangle| (triangle, share)));
        } else {
            self.solid.extend_from_slice(triangles);
        }
    }

    pub fn triangle_count(&self) -> usize {
        self.solid.len() + self.partial.len()
    }
}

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
    pub fn coverage(&self, positions: &[Vec3A], drawn: &Drawn) -> f32 {
        let (mut covered, mut on_screen) = (0.0, Vec::with_capacity(positions.len()));
        for view in &self.screen_from_object {
            on_screen.clear();
            on_screen.extend(positions.iter().map(|&at| (*view * (at - self.center)).truncate() + SIDE as f32 / 2.0));
            let corners = |triangle: [u32; 3]| triangle.map(|point| on_screen[point as usize]);
            let mut rows = [0u128; SIDE];
            for &triangle in &drawn.solid {
                for_each_span(corners(triangle), |y, [a, b]| rows[y] |= (u128::MAX << a) ^ (u128::MAX << b));
            }
            covered += rows.iter().map(|row| row.count_ones()).sum::<u32>() as f32;
            if !drawn.partial.is_empty() {
                covered +=
                    partly_covered(&rows, drawn.partial.iter().map(|&(triangle, share)| (corners(triangle), share)));
            }
        }
        covered / (SIDE * SIDE * self.screen_from_object.len()) as f32
    }
}

/// How many pixels' worth the triangles cover outside the `solid` pixels, if their masks are independent.
fn partly_covered(solid: &[u128; SIDE], triangles: impl Iterator<Item = ([Vec2; 3], f32)>) -> f32 {
    let mut rows = vec![[0f32; SIDE]; SIDE];
    for (corners, share) in triangles {
        for_each_span(corners, |y, [a, b]| {
            rows[y][a.min(b)..a.max(b)].iter_mut().for_each(|covered| *covered += (1.0 - *covered) * share);
        });
    }
    let outside =
        |(row, solid): (&[f32; SIDE], &u128)| (0..SIDE).filter(|x| solid >> x & 1 == 0).map(|x| row[x]).sum::<f32>();
    rows.iter().zip(solid).map(outside).sum()
}

/// Calls `on_span` with each row of a triangle and the two ends of its pixels there, in either order.
#[inline]
fn for_each_span([a, b, c]: [Vec2; 3], mut on_span: impl FnMut(usize, [usize; 2])) {
    let ordered = |a: Vec2, b: Vec2| std::hint::select_unpredictable(a.y < b.y, (a, b), (b, a));
    let (low, high) = ordered(a, b);
    let (top, other) = ordered(low, c);
    let (middle, bottom) = ordered(other, high);
    let slope = |from: Vec2, to: Vec2| (to.x - from.x) / (to.y - from.y + 1e-9);
    let (long, upper, lower) = (slope(top, bottom), slope(top, middle), slope(middle, bottom));
    let pixel = |at: f32| ((at + 0.5) as usize).min(SIDE - 1);
    for row in pixel(top.y)..pixel(bottom.y) {
        let y = row as f32 + 0.5;
        let short = middle.x + (y - middle.y) * if y < middle.y { upper } else { lower };
        on_span(row, [pixel(top.x + (y - top.y) * long), pixel(short)]);
    }
}

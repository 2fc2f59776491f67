//! Measures how much of the screen triangles cover, counting overlaps once, by rasterising them at low resolution from
//! several directions.

use glam::{Mat3A, Vec2, Vec3A, Vec4};

use super::raster::{for_each_span, view_directions};

const SIDE: usize = u128::BITS as usize;
/// The approximate number of triangles to rasterise for one measurement, which sets the number of views.
const TRIANGLE_BUDGET: usize = 6000;
pub(super) const MAX_VIEWS: usize = 24;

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
    /// Pixels for each unit.
    scale: f32,
    screen_from_object: Vec<Mat3A>,
}

impl Views {
    /// Views of `points`, more of them when there are few triangles to draw.
    pub fn new(points: &[Vec3A], triangles: usize) -> Self {
        Self::with_count(points, (TRIANGLE_BUDGET / triangles).clamp(3, MAX_VIEWS))
    }

    pub fn with_count(points: &[Vec3A], count: usize) -> Self {
        let center = points.iter().sum::<Vec3A>() / points.len() as f32;
        let radius = 1.15 * points.iter().fold(1e-6f32, |most, point| most.max(point.distance_squared(center))).sqrt();
        // Opposite views see the same outline.
        let scale = SIDE as f32 / 2.0 / radius;
        let view = |forward: Vec3A| {
            let (right, up) = forward.any_orthonormal_pair();
            Mat3A::from_cols(right, up, Vec3A::ZERO).transpose() * scale
        };
        Self { center, scale, screen_from_object: view_directions(count).map(view).collect() }
    }

    pub fn count(&self) -> usize {
        self.screen_from_object.len()
    }

    pub fn pixel_area(&self) -> f32 {
        self.scale.powi(-2)
    }

    fn project(&self, view: &Mat3A, positions: &[Vec3A]) -> Vec<Vec2> {
        positions.iter().map(|&at| (*view * (at - self.center)).truncate() + SIDE as f32 / 2.0).collect()
    }

    pub fn silhouettes(&self, positions: &[Vec3A], triangles: &[[u32; 3]]) -> Silhouettes {
        Silhouettes(
            self.screen_from_object.iter().map(|view| rasterize(triangles, &self.project(view, positions))).collect(),
        )
    }

    /// The mean fraction of a view that the triangles cover.
    pub fn coverage(&self, positions: &[Vec3A], drawn: &Drawn) -> f32 {
        let mut covered = 0.0;
        for view in &self.screen_from_object {
            let on_screen = self.project(view, positions);
            let corners = |triangle: [u32; 3]| triangle.map(|point| on_screen[point as usize]);
            let rows = rasterize(&drawn.solid, &on_screen);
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
    let (mut rows, mut is_touched) = (vec![[0f32; SIDE]; SIDE], [false; SIDE]);
    for (corners, share) in triangles {
        for_each_span(corners, SIDE, |y, [a, b]| {
            is_touched[y] = true;
            rows[y][a.min(b)..a.max(b)].iter_mut().for_each(|covered| *covered += (1.0 - *covered) * share);
        });
    }
    let mut sum = Vec4::ZERO;
    for y in (0..SIDE).filter(|&y| is_touched[y]) {
        let mut hidden = solid[y];
        while hidden != 0 {
            rows[y][hidden.trailing_zeros() as usize] = 0.0;
            hidden &= hidden - 1;
        }
        sum += rows[y].as_chunks().0.iter().map(|&four| Vec4::from_array(four)).sum::<Vec4>();
    }
    sum.element_sum()
}

/// Which pixels are covered in each view, as a row of bits at a time.
pub(super) struct Silhouettes(Vec<[u128; SIDE]>);

impl Silhouettes {
    /// The mean number of pixels in a view.
    pub fn area(&self) -> f32 {
        self.0.as_flattened().iter().map(|row| row.count_ones()).sum::<u32>() as f32 / self.0.len() as f32
    }

    /// The same for the pixels that `other` does not cover.
    pub fn area_outside(&self, other: &Self) -> f32 {
        let rows = self.0.as_flattened().iter().zip(other.0.as_flattened());
        rows.map(|(own, other)| (own & !other).count_ones()).sum::<u32>() as f32 / self.0.len() as f32
    }

    /// With gaps of up to two pixels closed, and then without the two pixels along the outline.
    pub fn solid_part(&self) -> Self {
        let dilated = |rows: [u128; SIDE]| -> [u128; SIDE] {
            let wide = rows.map(|row| row | row << 1 | row >> 1);
            std::array::from_fn(|y| wide[y.saturating_sub(1)] | wide[y] | wide[(y + 1).min(SIDE - 1)])
        };
        let inverted = |rows: [u128; SIDE]| rows.map(|row| !row);
        Self(self.0.iter().map(|&rows| inverted(dilated(dilated(dilated(inverted(dilated(rows))))))).collect())
    }
}

fn rasterize(triangles: &[[u32; 3]], on_screen: &[Vec2]) -> [u128; SIDE] {
    let mut rows = [0u128; SIDE];
    for triangle in triangles {
        let corners = triangle.map(|point| on_screen[point as usize]);
        for_each_span(corners, SIDE, |y, [a, b]| rows[y] |= (u128::MAX << a) ^ (u128::MAX << b));
    }
    rows
}

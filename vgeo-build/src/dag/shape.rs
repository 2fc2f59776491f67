//! The rough shape of a loose piece, and how it is enlarged.

use glam::Vec3A;

/// The area of triangles whose corners `position` places.
pub(super) fn area(triangles: &[[u32; 3]], position: impl Fn(u32) -> Vec3A) -> f32 {
    let doubled = |&[a, b, c]: &[u32; 3]| (position(b) - position(a)).cross(position(c) - position(a)).length();
    triangles.iter().map(doubled).sum::<f32>() / 2.0
}

/// A cylinder around a piece.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub center: Vec3A,
    /// The direction in which the piece is longest.
    axis: Vec3A,
    /// How far it reaches from the centre along the axis.
    length: f32,
    /// How far it reaches from the axis.
    pub width: f32,
    pub area: f32,
    /// The mean share of its area that it covers on screen: a quarter if it is closed, a half if it is flat.
    pub covering: f32,
}

impl Shape {
    /// There must be a triangle.
    pub fn new(positions: &[Vec3A], triangles: &[[u32; 3]]) -> Self {
        let origin = positions[triangles[0][0] as usize];
        let (mut weight, mut moment, mut facing) = (1e-20, Vec3A::ZERO, Vec3A::ZERO);
        for triangle in triangles {
            let corner = |place: usize| positions[triangle[place] as usize] - origin;
            let normal = (corner(1) - corner(0)).cross(corner(2) - corner(0));
            weight += normal.length();
            moment += (corner(0) + corner(1) + corner(2)) * normal.length();
            facing += normal;
        }
        let center = origin + moment / (3.0 * weight);
        let offsets = || triangles.as_flattened().iter().map(|&point| positions[point as usize] - center);
        let farthest = offsets().max_by_key(|offset| offset.length_squared().to_bits()).unwrap_or_default();
        // One step of power iteration turns the farthest corner toward the principal axis.
        let axis = offsets().map(|offset| offset * offset.dot(farthest)).sum::<Vec3A>().normalize_or(Vec3A::X);
        let (length, width) = offsets().fold((1e-6f32, 1e-12f32), |(length, width), offset| {
            (length.max(offset.dot(axis).abs()), width.max(offset.reject_from_normalized(axis).length_squared()))
        });
        let covering = 0.25 + 0.25 * facing.length() / weight;
        Self { center, axis, length, width: width.sqrt(), area: weight / 2.0, covering }
    }

    /// How a point moves when the cylinder grows by one each way. So a long piece mostly widens.
    pub fn growth(&self, point: Vec3A) -> Vec3A {
        let offset = point - self.center;
        let along = self.axis * offset.dot(self.axis);
        along / self.length + (offset - along) / self.width
    }

    /// By how much the cylinder must grow for the piece to have a larger area.
    pub fn margin_for(&self, positions: &[Vec3A], triangles: &[[u32; 3]], wanted: f32) -> f32 {
        // The root of the area is nearly linear in the margin, so one secant step is enough.
        let gain = |area: f32| (area / self.area).sqrt() - 1.0;
        let guess = self.width * gain(wanted).min(2.0);
        let grown = |point: u32| positions[point as usize] + self.growth(positions[point as usize]) * guess;
        guess * (gain(wanted) / gain(area(triangles, grown)).max(1e-6)).clamp(0.5, 2.5)
    }
}

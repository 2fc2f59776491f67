//! The bounding cylinder of a loose component, and how to enlarge the component.

use glam::Vec3A;

/// The total area of the triangles, with `position` giving each corner's position.
fn area(triangles: &[[u32; 3]], position: impl Fn(u32) -> Vec3A) -> f32 {
    let doubled = |&[a, b, c]: &[u32; 3]| (position(b) - position(a)).cross(position(c) - position(a)).length();
    triangles.iter().map(doubled).sum::<f32>() / 2.0
}

/// A component's bounding cylinder and area.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub center: Vec3A,
    /// The direction in which the component is longest.
    axis: Vec3A,
    /// Half the cylinder's length.
    half_length: f32,
    /// The cylinder's radius.
    pub radius: f32,
    pub area: f32,
    /// Its mean projected area as a fraction of its surface area: 1/4 if it is closed, 1/2 if it is flat.
    pub projected_fraction: f32,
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
        let (length, radius) = offsets().fold((1e-6f32, 1e-12f32), |(length, radius), offset| {
            (length.max(offset.dot(axis).abs()), radius.max(offset.reject_from_normalized(axis).length_squared()))
        });
        let projected_fraction = 0.25 + 0.25 * facing.length() / weight;
        Self { center, axis, half_length: length, radius: radius.sqrt(), area: weight / 2.0, projected_fraction }
    }

    /// Whether it is nearer to a closed body than to a flat leaf.
    pub fn is_solid(&self) -> bool {
        self.projected_fraction < 0.35
    }

    /// Its length over its width.
    pub fn aspect(&self) -> f32 {
        self.half_length / self.radius
    }

    /// How a point moves when the radius and the half length each grow by one unit. So a long component mostly widens.
    pub fn growth(&self, point: Vec3A) -> Vec3A {
        let offset = point - self.center;
        let along = self.axis * offset.dot(self.axis);
        // A compact component keeps its shape.
        along / if self.aspect() < 1.5 { self.radius } else { self.half_length } + (offset - along) / self.radius
    }

    /// The margin by which the cylinder must grow for the component to have the `wanted` area.
    pub fn margin_for(&self, positions: &[Vec3A], triangles: &[[u32; 3]], wanted: f32) -> f32 {
        // The square root of the area is nearly linear in the margin, so one secant step is enough.
        let gain = |area: f32| (area / self.area).sqrt() - 1.0;
        let guess = self.radius * gain(wanted).min(2.0);
        let grown = |point: u32| positions[point as usize] + self.growth(positions[point as usize]) * guess;
        guess * (gain(wanted) / gain(area(triangles, grown)).max(1e-6)).clamp(0.5, 2.5)
    }
}

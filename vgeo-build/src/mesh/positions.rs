//! A mesh's positions in double precision.

use glam::{DVec3, Vec3, Vec3A};

#[derive(Clone, Copy)]
pub(crate) struct Positions<'a> {
    pub rounded: &'a [[f32; 3]],
    /// What rounding took from each, or empty.
    pub residuals: &'a [[f32; 3]],
}

impl Positions<'_> {
    #[inline]
    pub fn at(self, vertex: u32) -> DVec3 {
        let rounded = Vec3::from(self.rounded[vertex as usize]).as_dvec3();
        self.residuals.get(vertex as usize).map_or(rounded, |&residual| rounded + Vec3::from(residual).as_dvec3())
    }

    #[inline]
    pub fn corners(self, [a, b, c]: [u32; 3]) -> [DVec3; 3] {
        [self.at(a), self.at(b), self.at(c)]
    }

    /// The vector between two vertices, which is precise however far from the origin they lie.
    #[inline]
    pub fn edge(self, from: u32, to: u32) -> Vec3A {
        let difference = |values: &[[f32; 3]]| Vec3A::from(values[to as usize]) - Vec3A::from(values[from as usize]);
        if self.residuals.is_empty() {
            difference(self.rounded)
        } else {
            difference(self.rounded) + difference(self.residuals)
        }
    }
}

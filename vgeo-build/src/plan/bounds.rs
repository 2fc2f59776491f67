//! Bounding boxes, and the origin that a geometry is recentred on.

use glam::DVec3;

/// An axis-aligned bounding box.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    pub const EMPTY: Self = Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn center(self) -> DVec3 {
        (self.min + self.max) * 0.5
    }

    /// The origin to recentre geometry in this box on. It is zero on each axis where the box is within twice its size
    /// of zero. Otherwise it is the box's centre, rounded to a multiple of a power of two, so that `f32` positions move
    /// without rounding error and the grids of neighbouring tiles line up.
    pub fn origin(self) -> DVec3 {
        let extent = (self.max - self.min).max_element();
        if self.center().abs().max_element() <= 2.0 * extent || extent < f64::from(f32::MIN_POSITIVE) {
            return DVec3::ZERO;
        }
        let step = 2f64.powi(extent.log2().floor() as i32);
        let center = self.center();
        DVec3::select(center.abs().cmpgt(DVec3::splat(2.0 * extent)), (center / step).round() * step, DVec3::ZERO)
    }
}

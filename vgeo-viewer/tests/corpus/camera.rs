//! A pinhole camera, which the viewer and the oracle share.

use glam::{DMat3, DVec2, DVec3, UVec2};

#[derive(Clone, Copy)]
pub struct Camera {
    eye: DVec3,
    at: DVec3,
    /// In pixels.
    focal_length: f64,
    pub size: UVec2,
}

impl Camera {
    /// Looks down -Z at a rectangle from so far away that like things look alike anywhere in it.
    pub fn head_on(center: DVec3, extent: [f64; 2], pixels_per_unit: f64) -> Self {
        let extent = DVec2::from(extent);
        let distance = 200.0 * extent.max_element();
        let size = (extent * pixels_per_unit).round().as_uvec2();
        Self { eye: center + DVec3::Z * distance, at: center, focal_length: distance * pixels_per_unit, size }
    }

    /// Shows all of a box in perspective, in a picture of about `pixels` pixels.
    pub fn framing([min, max]: [DVec3; 2], toward_eye: DVec3, pixels: f64) -> Self {
        let at = (min + max) / 2.0;
        let eye = at + toward_eye.normalize() * 2.0 * min.distance(max);
        let unit = Self { eye, at, focal_length: 1.0, size: UVec2::ZERO };
        let corner = |index: usize| DVec3::from([0, 1, 2].map(|axis| [min, max][index >> axis & 1][axis]));
        let extent = 2.04 * (0..8).map(|index| unit.project(corner(index)).abs()).fold(DVec2::ZERO, DVec2::max);
        let focal_length = (pixels / extent.element_product()).sqrt();
        Self { eye, at, focal_length, size: (extent * focal_length).ceil().as_uvec2() }
    }

    /// The same view, with `factor` times as many pixels each way.
    pub fn enlarged(self, factor: u32) -> Self {
        Self { focal_length: self.focal_length * f64::from(factor), size: self.size * factor, ..self }
    }

    /// The same view from the other side.
    pub fn opposite(self) -> Self {
        Self { eye: 2.0 * self.at - self.eye, ..self }
    }

    /// Its columns point right, down and forward.
    fn world_from_view(&self) -> DMat3 {
        let forward = (self.at - self.eye).normalize();
        let right = forward.cross(DVec3::Y).normalize();
        DMat3::from_cols(right, forward.cross(right), forward)
    }

    /// Where a point is seen, in pixels from the top left corner.
    pub fn project(&self, point: DVec3) -> DVec2 {
        let in_view = self.world_from_view().transpose() * (point - self.eye);
        in_view.truncate() / in_view.z * self.focal_length + self.size.as_dvec2() / 2.0
    }

    /// The origin and unit direction of the ray through a place in the picture.
    pub fn ray(&self, place: DVec2) -> (DVec3, DVec3) {
        let in_view = (place - self.size.as_dvec2() / 2.0).extend(self.focal_length);
        (self.eye, (self.world_from_view() * in_view).normalize())
    }

    pub fn flags(&self) -> String {
        let [eye, at] = [self.eye, self.at].map(|DVec3 { x, y, z }| format!("{x},{y},{z}"));
        let fov = 2.0 * (f64::from(self.size.y) / 2.0 / self.focal_length).atan().to_degrees();
        format!("--eye {eye} --at {at} --fov {fov} --size {}x{}", self.size.x, self.size.y)
    }
}

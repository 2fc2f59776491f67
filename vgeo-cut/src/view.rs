//! A camera, and how finely and what it draws.

use glam::{DAffine3, DMat3, DMat4, DQuat, DVec2, DVec3, DVec4, UVec2, Vec2};
use vgeo_format::{Lod, largest_stretch};

use crate::CutError;

/// How a view projects. Depth is reversed: 1 at the near plane, falling to 0.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Projection {
    /// No far plane.
    Perspective {
        /// The vertical field of view, in radians.
        fov_y: f64,
        /// The distance to the near plane. Precision does not depend on it.
        near: f64,
    },
    /// Parallel rays.
    Orthographic {
        /// The height of the view, in world units.
        height: f64,
        /// The distance to the near plane; it may be negative.
        near: f64,
        /// The distance to the far plane.
        far: f64,
    },
}

/// What is left out of the cut. No choice changes the picture.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Culling {
    /// What is outside the frustum, between pixel centres, or hidden.
    #[default]
    All,
    /// What is outside the frustum or between pixel centres.
    Frustum,
    /// Nothing: the cut is the whole surface.
    None,
}

/// Which sides of triangles are drawn.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Side {
    /// Fronts, and the backs of double-sided materials.
    #[default]
    Material = 0,
    /// Fronts only.
    Front = 1,
    /// Backs only.
    Back = 2,
    /// Both.
    Double = 3,
}

/// How mirrored instances are drawn. All but the default are for diagnosis.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Mirroring {
    /// Front faces stay front faces.
    #[default]
    Correct = 0,
    /// Inside out, as a renderer that ignores mirroring draws them.
    Flip = 1,
    /// From both sides.
    Double = 2,
}

/// One camera in one frame.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct View {
    /// Where the camera is.
    pub eye: DVec3,
    /// World from view. The camera looks along its −Z, with +Y up.
    pub rotation: DQuat,
    /// How it projects.
    pub projection: Projection,
    /// The picture's size in pixels.
    pub size: UVec2,
    /// The error that is allowed, in pixels.
    pub tau: f32,
    /// Shifts the picture right and down, in pixels. It never changes the cut.
    pub jitter: Vec2,
    /// What is left out.
    pub culling: Culling,
    /// Which sides are drawn.
    pub side: Side,
    /// How mirrored instances are drawn.
    pub mirroring: Mirroring,
}

impl View {
    /// The longest side of a picture.
    pub const MAX_SIZE: u32 = 8192;
    /// The near plane of [`View::look_at`], unless its target is nearer than 0.01.
    pub const DEFAULT_NEAR: f64 = 1e-6;

    /// A perspective view with Y up and τ = 1. Its near plane is at most 1/10,000 of the way to `at`, so that a tiny
    /// model is not clipped away.
    pub fn look_at(eye: DVec3, at: DVec3, fov_y_degrees: f64, size: UVec2) -> Self {
        let back = (eye - at).try_normalize().unwrap_or(DVec3::Z);
        let right = DVec3::Y.cross(back).try_normalize().unwrap_or(DVec3::X);
        let near =
            if eye == at { Self::DEFAULT_NEAR } else { (1e-4 * eye.distance(at)).clamp(1e-19, Self::DEFAULT_NEAR) };
        Self {
            eye,
            rotation: DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back)),
            projection: Projection::Perspective { fov_y: fov_y_degrees.to_radians(), near },
            size,
            tau: 1.0,
            jitter: Vec2::ZERO,
            culling: Culling::default(),
            side: Side::default(),
            mirroring: Mirroring::default(),
        }
    }

    /// The view of a manifest's camera.
    pub fn of_camera(camera: &vgeo_format::Camera, size: UVec2) -> Self {
        Self::look_at(camera.eye.into(), camera.at.into(), camera.fov, size)
    }

    /// The direction in which it looks.
    pub fn forward(&self) -> DVec3 {
        self.rotation.normalize() * DVec3::NEG_Z
    }

    /// The same view without its jitter.
    pub fn unjittered(&self) -> Self {
        Self { jitter: Vec2::ZERO, ..*self }
    }

    /// Pixels per world unit: at a depth of 1, or for an orthographic view at any.
    pub fn pixels_per_unit(&self) -> f64 {
        f64::from(self.size.y)
            / match self.projection {
                Projection::Perspective { fov_y, .. } => 2.0 * (0.5 * fov_y).tan(),
                Projection::Orthographic { height, .. } => height,
            }
    }

    /// The matrix, with jitter, that takes points given relative to `origin` to clip space. Give the eye as the origin
    /// before rounding the result to `f32`.
    pub fn clip_from(&self, origin: DVec3) -> DMat4 {
        let scale = 2.0 * self.pixels_per_unit() / self.size.as_dvec2();
        let (z_axis, w_axis) = match self.projection {
            Projection::Perspective { near, .. } => (DVec4::NEG_W, DVec4::Z * near),
            Projection::Orthographic { near, far, .. } => {
                (DVec4::Z / (far - near), DVec4::Z * far / (far - near) + DVec4::W)
            }
        };
        let shift = (self.jitter / self.size.as_vec2() * Vec2::new(2.0, -2.0)).as_dvec2().extend(0.0);
        DMat4::from_translation(shift)
            * DMat4::from_cols(DVec4::X * scale.x, DVec4::Y * scale.y, z_axis, w_axis)
            * DMat4::from_quat(self.rotation.normalize().inverse())
            * DMat4::from_translation(origin - self.eye)
    }

    /// The distance along the view axis that a stored depth above 0 stands for.
    pub fn distance_at(&self, depth: f32) -> f64 {
        match self.projection {
            Projection::Perspective { near, .. } => near / f64::from(depth),
            Projection::Orthographic { near, far, .. } => far - f64::from(depth) * (far - near),
        }
    }

    /// The ray through a position in the picture, where pixels' centres lie at halves: its origin, and the step along
    /// it that goes 1 along the view axis.
    pub fn ray(&self, position: DVec2) -> (DVec3, DVec3) {
        let offset = (position - self.jitter.as_dvec2() - 0.5 * self.size.as_dvec2()) / self.pixels_per_unit();
        let across = self.rotation.normalize() * DVec3::new(offset.x, -offset.y, 0.0);
        match self.projection {
            Projection::Perspective { .. } => (self.eye, self.forward() + across),
            Projection::Orthographic { .. } => (self.eye + across, self.forward()),
        }
    }

    /// The axis along which depth counts, the cosine of the widest angle in view, and the least depth.
    pub(crate) fn depth_terms(&self) -> (DVec3, f64, f64) {
        match self.projection {
            Projection::Perspective { near, .. } => {
                let corner = 0.5 * self.size.as_dvec2() / self.pixels_per_unit();
                (self.forward(), corner.extend(1.0).length_recip(), near)
            }
            Projection::Orthographic { .. } => (DVec3::ZERO, 0.0, 1.0),
        }
    }

    /// The CPU twin of the GPU's test: whether an instance's group, once simplified, could be off by more than τ.
    /// Give it to [`Container::cut`](vgeo_format::Container::cut).
    pub fn is_too_coarse(&self, world_from_object: DAffine3) -> impl Fn(&Lod) -> bool + use<> {
        let (forward, min_cosine, min_depth) = self.depth_terms();
        let stretch = largest_stretch(&world_from_object);
        let (eye, error_scale) = (self.eye, stretch * self.pixels_per_unit() / f64::from(self.tau));
        move |lod| {
            let center = world_from_object.transform_point3(lod.center.as_dvec3()) - eye;
            let radius = f64::from(lod.radius) * stretch;
            let depth = (center.dot(forward) - radius).max((center.length() - radius) * min_cosine).max(min_depth);
            f64::from(lod.error) * error_scale > depth
        }
    }

    /// Refuses a view that cannot be drawn.
    pub fn check(&self) -> Result<(), CutError> {
        let projects = match self.projection {
            Projection::Perspective { fov_y, near } => near > 1e-20 && fov_y > 0.0 && fov_y < std::f64::consts::PI,
            Projection::Orthographic { height, near, far } => height > 0.0 && far > near,
        };
        let fault = if self.size.min_element() == 0 || self.size.max_element() > Self::MAX_SIZE {
            "each side must be from 1 to 8192 pixels"
        } else if !(self.tau > 0.0 && self.tau.is_finite()) {
            "tau must be positive"
        } else if !projects {
            "the projection is empty or inside out"
        } else if !(self.clip_from(self.eye).as_mat4().is_finite() && self.eye.as_vec3().is_finite()) {
            "the pose is not finite"
        } else {
            return Ok(());
        };
        Err(CutError::InvalidView(fault))
    }
}

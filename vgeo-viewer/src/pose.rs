//! The camera's pose, and its movements: look, orbit, pan, dolly and interpolation.

use std::f64::consts::FRAC_PI_2;

use anyhow::ensure;
use glam::{DQuat, DVec2, DVec3, UVec2};
use serde::Serialize;
use vgeo_cli::values::checked_fov;
use vgeo_render::format::manifest::MAX_MAGNITUDE;
use vgeo_render::{View, format::Camera};

/// Just short of vertical, where the Y-up camera's right vector is undefined.
const MAX_PITCH: f64 = FRAC_PI_2 - 0.002;

/// A camera with Y up.
#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub struct Pose {
    /// Where it is.
    pub eye: DVec3,
    /// What it looks at and orbits. The distance to it sets how far shadows reach.
    pub at: DVec3,
    /// The vertical field of view, in degrees.
    pub fov: f64,
}

impl From<Camera> for Pose {
    fn from(Camera { eye, at, fov }: Camera) -> Self {
        Self { eye: eye.into(), at: at.into(), fov }
    }
}

impl Pose {
    /// Checks that the pose is in range and has a view direction.
    pub fn checked(self) -> anyhow::Result<Self> {
        let is_near = |point: DVec3| point.abs().cmple(DVec3::splat(MAX_MAGNITUDE)).all();
        ensure!(is_near(self.eye) && is_near(self.at), "the camera's coordinates must be within ±1e18");
        ensure!(self.distance() > 0.0, "the camera's eye is the point that it looks at");
        checked_fov(self.fov).map_err(anyhow::Error::msg)?;
        Ok(self)
    }

    /// Its view, at τ = 1.
    pub fn view(&self, size: UVec2) -> View {
        View::look_at(self.eye, self.at, self.fov, size)
    }

    /// The distance from the eye to the target.
    pub fn distance(&self) -> f64 {
        self.eye.distance(self.at)
    }

    /// The direction in which it looks.
    pub fn forward(&self) -> DVec3 {
        (self.at - self.eye).normalize_or(DVec3::NEG_Z)
    }

    fn rotation(&self) -> DQuat {
        self.view(UVec2::ONE).rotation
    }

    /// The forward direction after yawing right and pitching down by these angles, in radians.
    fn turned(&self, by: DVec2) -> DVec3 {
        let right = self.rotation() * DVec3::X;
        let yaw = (-right.z).atan2(right.x) - by.x;
        let pitch = (self.forward().y.clamp(-1.0, 1.0).asin() - by.y).clamp(-MAX_PITCH, MAX_PITCH);
        DQuat::from_rotation_y(yaw) * DQuat::from_rotation_x(pitch) * DVec3::NEG_Z
    }

    /// Rotates right and down about the eye.
    pub fn looked(self, radians: DVec2) -> Self {
        Self { at: self.eye + self.turned(radians) * self.distance(), ..self }
    }

    /// Rotates right and down about the target.
    pub fn orbited(self, radians: DVec2) -> Self {
        Self { eye: self.at - self.turned(radians) * self.distance(), ..self }
    }

    /// Translates in camera space: right, up and back.
    pub fn moved(self, local: DVec3) -> Self {
        self.shifted(self.rotation() * local)
    }

    /// Translates in world space.
    pub fn shifted(self, by: DVec3) -> Self {
        Self { eye: self.eye + by, at: self.at + by, ..self }
    }

    /// Moves the eye along the view axis, to this distance from the target.
    pub fn dollied_to(self, distance: f64) -> Self {
        Self { eye: self.at - self.forward() * distance, ..self }
    }

    /// Moves the target along the view axis, to this distance from the eye.
    pub fn focused_at(self, distance: f64) -> Self {
        Self { at: self.eye + self.forward() * distance, ..self }
    }

    /// Interpolates toward `to`. The distance to the target changes exponentially, so a flight from a carving to a
    /// whole landscape spends equal time at each scale.
    pub fn interpolated(self, to: Self, fraction: f64) -> Self {
        if fraction >= 1.0 {
            return to;
        }
        let (start, end) = (self.distance(), to.distance());
        let distance = start * (end / start).powf(fraction);
        let way = if (end / start - 1.0).abs() < 1e-6 { fraction } else { (distance - start) / (end - start) };
        let eye = self.eye.lerp(to.eye, way);
        let forward = self.rotation().slerp(to.rotation(), fraction) * DVec3::NEG_Z;
        Self { eye, at: eye + forward * distance, fov: self.fov + (to.fov - self.fov) * fraction }
    }
}

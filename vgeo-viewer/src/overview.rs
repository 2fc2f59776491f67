//! Derives viewpoints, and the distances of shadows and haze, from a scene's bounds and camera.

use glam::{DVec3, UVec2};
use vgeo_render::{
    Look,
    format::{Camera, Manifest},
};

use crate::{
    Options, Pose,
    options::{Mirrored, Switch},
};

/// A place to jump to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Viewpoint {
    /// The scene's own camera.
    Authored,
    /// Straight above that camera's target.
    Above,
    /// Far behind that camera.
    Far,
    /// Close to the current target.
    CloseUp,
    /// With everything in view.
    WholeScene,
}

impl Viewpoint {
    /// Every viewpoint with its name, in the order of the keys 1 to 5.
    pub const ALL: [(&str, Self); 5] = [
        ("Authored", Self::Authored),
        ("Above", Self::Above),
        ("Far", Self::Far),
        ("Close up", Self::CloseUp),
        ("Whole scene", Self::WholeScene),
    ];
}

/// A scene's bounds, camera and sun.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SceneOverview {
    min: DVec3,
    max: DVec3,
    authored: Option<Pose>,
    sun: Option<DVec3>,
}

impl SceneOverview {
    pub fn of(manifest: &Manifest) -> Self {
        let [min, max] = manifest.world_bounds().unwrap_or([DVec3::NEG_ONE, DVec3::ONE]);
        let authored = manifest.camera.and_then(|camera| Pose::from(camera).checked().ok());
        Self { min, max, authored, sun: manifest.sun.map(DVec3::from) }
    }

    fn center(&self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    /// The bounding sphere's radius, kept large enough that an eye at this distance does not round to the centre.
    fn radius(&self) -> f64 {
        (0.5 * self.min.distance(self.max)).max(1e-9 * self.center().length()).max(1e-12)
    }

    /// How far a point is outside the bounds.
    pub fn distance_outside(&self, point: DVec3) -> f64 {
        (self.min - point).max(point - self.max).max(DVec3::ZERO).length()
    }

    /// The distance from which the scene is meant to be seen.
    pub fn scale(&self) -> f64 {
        self.authored.map_or(2.0 * self.radius(), |pose| pose.distance())
    }

    /// The scene's own camera, or else one that shows all of it.
    pub fn home(&self, size: UVec2) -> Pose {
        let any = Pose { eye: DVec3::new(0.5, 0.45, 1.0), at: DVec3::ZERO, fov: Camera::default_fov() };
        self.authored.unwrap_or_else(|| self.framed(any, size))
    }

    /// The nearest pose that looks the same way and has every corner of the bounds in view.
    pub fn framed(&self, pose: Pose, size: UVec2) -> Pose {
        let view = pose.view(size);
        let slopes = 0.5 * size.as_dvec2() / view.pixels_per_unit();
        let needed = |corner: u32| {
            let signs = DVec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -0.5 } else { 0.5 }));
            let local = view.rotation.inverse() * (signs * (self.max - self.min));
            local.z + (local.truncate().abs() / slopes).max_element()
        };
        let distance = 1.05 * (0..8).map(needed).fold(self.radius(), f64::max);
        Pose { eye: self.center() - pose.forward() * distance, at: self.center(), ..pose }
    }

    pub fn viewpoint(&self, viewpoint: Viewpoint, now: Pose, size: UVec2) -> Pose {
        let home = self.home(size);
        let level = home.forward().with_y(0.0).normalize_or(DVec3::NEG_Z);
        let looking_down = |slope: f64, distance: f64| Pose {
            eye: home.at + (DVec3::Y * slope - level).normalize() * distance,
            ..home
        };
        // If the home camera is inside the bounds, move twice as far to get clear of the scene.
        let clear = home.distance() * if self.distance_outside(home.eye) > 0.0 { 1.0 } else { 2.0 };
        match viewpoint {
            Viewpoint::Authored => home,
            Viewpoint::Above => looking_down(50.0, 1.3 * clear),
            Viewpoint::Far => looking_down(0.4, 8.0 * clear),
            Viewpoint::CloseUp => now.dollied_to(now.distance().min(self.scale()) / 6.0),
            Viewpoint::WholeScene => self.framed(looking_down(0.6, home.distance()), size),
        }
    }

    /// The shading settings for a pose. They depend on no other changing state, so a link reproduces the picture, and
    /// TAA converges under a still camera.
    pub fn look(&self, options: &Options, pose: Pose, is_software: bool) -> Look {
        let is_on = |switch: Option<Switch>| switch.map_or(!is_software, |switch| switch == Switch::On);
        let outside = self.distance_outside(pose.eye);
        let of_interest = pose.distance().max(0.5 * self.scale()).max(outside);
        let farthest = (pose.eye - self.center()).length() + self.radius();
        // Round up to a power of two, because any change shifts all shadow map texels.
        let shadow_distance = (4.0 * of_interest).min(farthest).log2().ceil().exp2();
        // Haze is strong only in a scene much larger than the authored view's distance, and only from inside it.
        let haze_distance = (0.4 * self.radius()).max(60.0 * self.scale()).max(30.0 * outside);
        let sun = options.sun.or(self.sun).and_then(DVec3::try_normalize);
        Look {
            colors: options.colors,
            background: options.background.into(),
            toward_sun: sun.map_or(Look::default().toward_sun, |sun| sun.as_vec3()),
            shadow_distance: is_on(options.shadows).then_some(shadow_distance),
            ambient_occlusion: is_on(options.ao),
            haze_distance: (!options.no_haze).then_some(haze_distance as f32),
            exposure: options.exposure as f32,
            taa: !options.no_taa,
            pin_jitter: options.pin_jitter,
            keep_unblended: options.catch.is_some(),
            hdr: false,
            tint_mirrored: options.mirrored == Mirrored::Tint,
        }
    }
}

//! How the built-in shading looks.

use glam::Vec3;

/// What a pixel's colour shows.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Colors {
    /// The materials, lit.
    #[default]
    Shaded = 0,
    /// A colour for each cluster.
    Cluster = 1,
    /// The level: red for the source's own, through green to blue, and round again after 12.
    Level = 2,
    /// A colour for each page.
    Page = 3,
    /// A colour for each instance.
    Instance = 4,
    /// A colour for each triangle.
    Triangle = 5,
    /// The world normal.
    Normals = 6,
    /// How many fragments each pixel got: blue for one, red for eight.
    Overdraw = 7,
    /// Red where the surface is coarser than τ asks.
    Clamped = 8,
    /// The shaded picture's difference from the previous frame's, times 16.
    Difference = 9,
    /// The base colour as authored, with no light, haze, exposure or tone mapping.
    BaseColor = 10,
}

/// What is seen where nothing is drawn.
#[derive(Clone, Copy, PartialEq, Default, Debug)]
pub enum Background {
    /// The built-in sky, or the environment if there is one.
    #[default]
    Sky,
    /// Nothing: the picture's alpha is its coverage.
    Transparent,
    /// Exactly this linear colour.
    Color(Vec3),
}

/// The settings of the built-in shading. The default is plain sun and sky light, with every effect off.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Look {
    /// What the colours show.
    pub colors: Colors,
    /// What is seen where nothing is drawn.
    pub background: Background,
    /// The direction toward the sun, of any length. An [environment](crate::Runtime::set_environment) has no sun.
    pub toward_sun: Vec3,
    /// How far from the eye the sun casts shadows; `None` for none. They are drawn from three cuts of their own.
    pub shadow_distance: Option<f64>,
    /// Whether creases are darkened.
    pub ambient_occlusion: bool,
    /// The distance at which haze has taken 63% of the light; `None` for clear air.
    pub haze_distance: Option<f32>,
    /// Multiplies all light before tone mapping.
    pub exposure: f32,
    /// Whether frames are jittered and blended. The view's own jitter is then replaced.
    pub taa: bool,
    /// Holds TAA's jitter where it is.
    pub pin_jitter: bool,
    /// Whether, under TAA, each frame is also kept as [`Target::unblended_picture`](crate::Target::unblended_picture).
    pub keep_unblended: bool,
    /// Whether the picture is left in linear HDR, for the host's own tone mapping.
    pub hdr: bool,
    /// Whether mirrored instances are tinted.
    pub tint_mirrored: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            colors: Colors::Shaded,
            background: Background::Sky,
            toward_sun: Vec3::new(0.45, 0.7, 0.55),
            shadow_distance: None,
            ambient_occlusion: false,
            haze_distance: None,
            exposure: 1.0,
            taa: false,
            pin_jitter: false,
            keep_unblended: false,
            hdr: false,
            tint_mirrored: false,
        }
    }
}

impl Look {
    pub(crate) fn sun(&self) -> Vec3 {
        self.toward_sun.normalize_or(Vec3::Y)
    }

    pub(crate) fn has_ambient_occlusion(&self) -> bool {
        self.is_lit() && self.ambient_occlusion
    }

    /// Whether it shows materials, and not diagnostic colours.
    pub(crate) fn shows_materials(&self) -> bool {
        self.is_lit() || self.colors == Colors::BaseColor
    }

    pub(crate) fn is_lit(&self) -> bool {
        matches!(self.colors, Colors::Shaded | Colors::Difference)
    }
}

//! What to show and how: one type for the command line, a page's URL and the camera link.
//!
//! clap reads it and serde writes it, under the same names, so a new field reaches all three and `--state`.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use glam::{DVec3, UVec2};
use serde::{Serialize, Serializer};
pub use vgeo_build::Up;
use vgeo_cli::values::{checked_fov, direction, number, point, size};
use vgeo_render::{Background, Colors, Culling, Profiling, Raster, Side, View};

const TAUS: RangeInclusive<f64> = 0.001..=1e6;

/// Every option that a camera link can carry. None names a file to write.
#[derive(Clone, PartialEq, Debug, clap::Args, Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(about = None, long_about = None)]
pub struct Options {
    /// A container, manifest or folder, by path or URL; a camera link; or a mesh file. With none, the sample opens
    #[serde(skip)]
    pub source: Option<String>,

    /// Where the camera is
    #[arg(long, value_name = "x,y,z", value_parser = point::<DVec3>, allow_hyphen_values = true, help_heading = "Camera")]
    pub eye: Option<DVec3>,
    /// What it looks at
    #[arg(long, value_name = "x,y,z", value_parser = point::<DVec3>, allow_hyphen_values = true, help_heading = "Camera")]
    pub at: Option<DVec3>,
    /// The vertical field of view
    #[arg(long, value_name = "DEGREES", value_parser = fov, allow_negative_numbers = true, help_heading = "Camera")]
    pub fov: Option<f64>,
    /// The picture's size in pixels; 1280x720 unless given
    #[arg(long, value_name = "WxH", help_heading = "Camera")]
    pub size: Option<Size>,

    /// The error that is allowed, in pixels
    #[arg(long, value_name = "PX", default_value = "1", value_parser = within(TAUS), allow_negative_numbers = true, help_heading = "Detail")]
    pub tau: f64,
    /// The budget for pages and tiles in the GPU's memory, such as 512MiB
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Detail")]
    pub vram: Option<u64>,
    /// The budget for pages and tiles in main memory
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Detail")]
    pub ram: Option<u64>,

    /// Sun shadows; on unless the adapter is a software one
    #[arg(long, value_name = "SWITCH", value_parser = Switch::parser(), help_heading = "Picture")]
    pub shadows: Option<Switch>,
    /// Ambient occlusion; on unless the adapter is a software one
    #[arg(long, value_name = "SWITCH", value_parser = Switch::parser(), help_heading = "Picture")]
    pub ao: Option<Switch>,
    /// Turns off temporal anti-aliasing, and its jitter
    #[arg(long, help_heading = "Picture")]
    pub no_taa: bool,
    /// Turns off the haze over distant things
    #[arg(long, help_heading = "Picture")]
    pub no_haze: bool,
    /// The direction toward the sun, instead of the scene's
    #[arg(long, value_name = "x,y,z", value_parser = direction::<DVec3>, allow_hyphen_values = true, help_heading = "Picture")]
    pub sun: Option<DVec3>,
    /// A Radiance panorama, by path or URL, that lights the scene in place of the built-in sun and sky
    #[arg(long, value_name = "FILE.hdr", help_heading = "Picture")]
    pub environment: Option<String>,
    /// What is seen where nothing is drawn; a colour is sRGB, from 0 to 255
    #[arg(long, value_name = "sky|transparent|R,G,B", default_value = "sky", help_heading = "Picture")]
    pub background: Backdrop,
    /// Multiplies all light
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = within(0.001..=1000.0), allow_negative_numbers = true, help_heading = "Picture")]
    pub exposure: f64,
    /// The axis that points up in a mesh file
    #[arg(long, value_name = "AXIS", default_value = "y", value_parser = Up::parser(), help_heading = "Picture")]
    #[serde(serialize_with = "Choice::serialize")]
    pub up: Up,
    /// Starts with the panel hidden
    #[arg(long, help_heading = "Picture")]
    pub no_panel: bool,

    /// What the colours show
    #[arg(long, value_name = "MODE", default_value = "shaded", value_parser = Colors::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub colors: Colors,
    /// The rasteriser
    #[arg(long, value_name = "KIND", default_value = "auto", value_parser = Raster::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub raster: Raster,
    /// What is left out of the cut
    #[arg(long, value_name = "KIND", default_value = "all", value_parser = Culling::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub cull: Culling,
    /// Which sides of triangles are drawn
    #[arg(long, default_value = "material", value_parser = Side::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub side: Side,
    /// Tints mirrored instances, turns them inside out, or draws both their sides
    #[arg(long, value_name = "HOW", default_value = "correct", value_parser = Mirrored::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub mirrored: Mirrored,
    /// Holds the jitter of temporal anti-aliasing still
    #[arg(long, help_heading = "Diagnosis")]
    pub pin_jitter: bool,
    /// How finely the GPU's time is measured
    #[arg(long, value_name = "SPANS", default_value = "passes", value_parser = Profiling::parser(), help_heading = "Diagnosis")]
    #[serde(serialize_with = "Choice::serialize")]
    pub timing: Profiling,
    /// Reports each frame in which this fraction of the picture, such as 0.001, drops out and comes back
    #[arg(long, value_name = "FRACTION", value_parser = within(0.0..=1.0), allow_negative_numbers = true, help_heading = "Diagnosis")]
    pub catch: Option<f64>,
    /// Stops at the first frame that --catch reports
    #[arg(long, help_heading = "Diagnosis")]
    pub freeze: bool,
}

impl Options {
    /// Reads `--name=value` flags. If a flag is repeated, the last one wins.
    pub(crate) fn from_flags(flags: &[String]) -> Result<Self, clap::Error> {
        clap::FromArgMatches::from_arg_matches(&Self::command().try_get_matches_from(flags)?)
    }

    pub(crate) fn command() -> clap::Command {
        let command = clap::Command::new("link").no_binary_name(true).disable_help_flag(true).args_override_self(true);
        <Self as clap::Args>::augment_args(command)
    }

    /// Returns these options, with every field that differs between `before` and `now` taken from `now`.
    pub(crate) fn with_changes(self, before: &Self, now: &Self) -> Self {
        macro_rules! merged {
            ($($field:ident)*) => {
                Self { source: self.source, $($field: if now.$field == before.$field { self.$field } else { now.$field.clone() }),* }
            };
        }
        merged!(
            eye at fov size tau vram ram shadows ao no_taa no_haze sun environment background exposure up no_panel
            colors raster cull side mirrored pin_jitter timing catch freeze
        )
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::from_flags(&[]).expect("every option has a default")
    }
}

/// One of a few named values.
pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    /// Every value, under its name.
    const ALL: &'static [(&'static str, Self)];

    /// Its name in flags, links and the panel.
    fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, value)| *value == self).map_or("", |(name, _)| name)
    }

    /// Reads a name, for clap.
    fn parser() -> impl TypedValueParser<Value = Self> {
        PossibleValuesParser::new(Self::ALL.iter().map(|(name, _)| *name)).try_map(|given| {
            Self::ALL.iter().find(|(name, _)| *name == given).map(|(_, value)| *value).ok_or("no such name")
        })
    }

    /// Writes its name, for serde.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

macro_rules! choices {
    ($($type:ty { $($name:literal => $value:ident),* })*) => {$(
        impl Choice for $type {
            const ALL: &'static [(&'static str, Self)] = &[$(($name, Self::$value)),*];
        }
    )*};
}

choices! {
    Colors {
        "shaded" => Shaded, "base-color" => BaseColor, "cluster" => Cluster, "level" => Level, "page" => Page, "instance" => Instance,
        "triangle" => Triangle, "normals" => Normals, "overdraw" => Overdraw, "clamped" => Clamped,
        "difference" => Difference
    }
    Raster { "auto" => Auto, "compute64" => Compute64, "compute32" => Compute32, "hardware" => Hardware }
    Culling { "all" => All, "frustum" => Frustum, "none" => None }
    Side { "material" => Material, "front" => Front, "back" => Back, "double" => Double }
    Mirrored { "correct" => Correct, "tint" => Tint, "flip" => Flip, "double" => Double }
    Profiling { "off" => Off, "stages" => Stages, "passes" => Passes }
    Switch { "on" => On, "off" => Off }
    Up { "y" => Y, "z" => Z }
}

/// How mirrored instances are shown.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mirrored {
    /// Like any other.
    Correct,
    /// In a colour of their own.
    Tint,
    /// Inside out.
    Flip,
    /// From both sides.
    Double,
}

/// Whether an effect is drawn.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    /// Drawn.
    On,
    /// Not drawn.
    Off,
}

/// The value of `--background`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Backdrop {
    /// The sky, or the environment.
    Sky,
    /// Nothing.
    Transparent,
    /// sRGB red, green and blue.
    Color([u8; 3]),
}

impl From<Backdrop> for Background {
    fn from(backdrop: Backdrop) -> Self {
        match backdrop {
            Backdrop::Sky => Self::Sky,
            Backdrop::Transparent => Self::Transparent,
            Backdrop::Color(color) => Self::Color(color.map(eframe::egui::ecolor::linear_f32_from_gamma_u8).into()),
        }
    }
}

impl FromStr for Backdrop {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "sky" => Ok(Self::Sky),
            "transparent" => Ok(Self::Transparent),
            _ => {
                let channels: Option<Vec<u8>> = text.split(',').map(|channel| channel.trim().parse().ok()).collect();
                let color = channels.and_then(|channels| channels.try_into().ok());
                color.map(Self::Color).ok_or("expected sky, transparent, or three whole numbers from 0 to 255, such as 30,30,40")
            }
        }
    }
}

impl Serialize for Backdrop {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Sky => serializer.serialize_str("sky"),
            Self::Transparent => serializer.serialize_str("transparent"),
            Self::Color([red, green, blue]) => serializer.collect_str(&format_args!("{red},{green},{blue}")),
        }
    }
}

/// A picture's size, written `WxH`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Size(pub UVec2);

impl Default for Size {
    fn default() -> Self {
        Self(UVec2::new(1280, 720))
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=View::MAX_SIZE).contains(side));
        let size = text.split_once(['x', 'X', '×']).and_then(|(x, y)| Some(UVec2::new(side(x)?, side(y)?)));
        size.map(Self).ok_or(format!("expected a size such as 1920x1080, each side from 1 to {}", View::MAX_SIZE))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0.x, self.0.y)
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| checked(number(text)?, &range)
}

fn checked(number: f64, range: &RangeInclusive<f64>) -> Result<f64, String> {
    let fault = || format!("expected a number from {} to {}", range.start(), range.end());
    Some(number).filter(|number| range.contains(number)).ok_or_else(fault)
}

/// Checks `tau` against the range of `--tau`.
pub(crate) fn checked_tau(tau: f64) -> anyhow::Result<f64> {
    checked(tau, &TAUS).map_err(|cause| anyhow::anyhow!("tau: {cause}"))
}

fn fov(text: &str) -> Result<f64, String> {
    Ok(checked_fov(number(text)?)?)
}

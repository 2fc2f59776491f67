//! The options of a conversion.

use std::{cmp::Reverse, collections::BinaryHeap, fmt, str::FromStr};

use glam::{DAffine3, DMat3, DVec3};
use serde::{Deserialize, Serialize};

use crate::{BuildOptions, Up};

/// How to convert.
#[derive(Clone, Debug)]
pub struct ConvertOptions {
    /// How to build. Its distances are in the source's units: after the placements' transforms, before `scale`.
    pub build: BuildOptions,
    /// The source's upward axis.
    pub up: Up,
    /// A uniform scale for the whole scene.
    pub scale: f64,
    /// The memory budget for all running jobs together, in bytes.
    pub memory: u64,
    /// The shard to convert, or `None` for everything. A shard writes no scene.
    pub shard: Option<Shard>,
    /// Whether images are converted. Without them, UVs and materials' factors are still kept.
    pub textures: bool,
    /// Which materials are unlit.
    pub lighting: Lighting,
    /// Whether masked and blended materials stay as they are. Otherwise their solid triangles become opaque, and their
    /// clear ones are left out.
    pub keep_alpha: bool,
    /// Whether each part becomes a container of its own. Otherwise a model's parts are joined, as are imported models
    /// that continue one surface or lie closely over one another.
    pub split: bool,
}

/// Which materials show their colours as they are, with no light on them.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub enum Lighting {
    /// Those that a glTF marks as unlit, and those of scans in OBJ and PLY.
    #[default]
    Auto,
    /// None.
    Lit,
    /// All.
    Unlit,
}

impl FromStr for Lighting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "lit" => Ok(Self::Lit),
            "unlit" => Ok(Self::Unlit),
            _ => Err("expected auto, lit or unlit"),
        }
    }
}

impl Default for ConvertOptions {
    fn default() -> Self {
        Self {
            build: BuildOptions::default(),
            up: Up::Y,
            scale: 1.0,
            memory: default_memory(),
            shard: None,
            textures: true,
            lighting: Lighting::Auto,
            keep_alpha: false,
            split: false,
        }
    }
}

impl ConvertOptions {
    pub(super) fn world_from_source(&self) -> DAffine3 {
        let rotation = match self.up {
            Up::Y => DMat3::IDENTITY,
            Up::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        };
        DAffine3::from_mat3(rotation * self.scale)
    }
}

/// Half of the machine's memory, or of the control group's if that is less.
pub fn default_memory() -> u64 {
    let total = sysinfo::System::new().ok().map(|mut system| {
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    // Assume 4 GiB if the system does not report its memory.
    total.filter(|&total| total > 0).map_or(4 << 30, |total| total / 2)
}

/// Shard K of N, written `K/N`. Job runners count from 0 or from 1, so `0/N` and `N/N` are the same shard.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { number: 1, count: 1 };
    const MAX_COUNT: u32 = 1 << 16;

    /// K, as it was given.
    pub fn number(self) -> u32 {
        self.number
    }

    /// N.
    pub fn count(self) -> u32 {
        self.count
    }

    /// K, normalised to the range 1 to N.
    pub(super) fn index(self) -> u32 {
        if self.number == 0 { self.count } else { self.number }
    }

    /// Whether each job belongs to this shard. Every shard computes the same assignment: heaviest job first, each to
    /// the least loaded shard.
    pub(super) fn owns(self, weights: &[u64]) -> Vec<bool> {
        let mut order: Vec<usize> = (0..weights.len()).collect();
        order.sort_by_key(|&job| Reverse(weights[job]));
        let mut loads: BinaryHeap<_> = (1..=self.count).map(|index| Reverse((0u64, index))).collect();
        let mut owned = vec![false; weights.len()];
        for job in order {
            if let Some(mut least) = loads.peek_mut() {
                let Reverse((load, index)) = &mut *least;
                *load = load.saturating_add(weights[job]);
                owned[job] = *index == self.index();
            }
        }
        owned
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text.split_once('/').and_then(|(k, n)| Some((k.trim().parse().ok()?, n.trim().parse().ok()?)));
        match parsed {
            Some((number, count @ 1..=Self::MAX_COUNT)) if number <= count => Ok(Self { number, count }),
            _ => Err("expected K/N, such as 2/8, with K at most N, and N from 1 to 65536"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

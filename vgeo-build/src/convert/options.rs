//! The choices of a conversion.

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
    /// What the whole scene is scaled by.
    pub scale: f64,
    /// The bytes that the geometries in flight may take together.
    pub memory: u64,
    /// The share of the work to do, if not all. A shard writes no scene.
    pub shard: Option<Shard>,
}

impl Default for ConvertOptions {
    fn default() -> Self {
        Self { build: BuildOptions::default(), up: Up::Y, scale: 1.0, memory: default_memory(), shard: None }
    }
}

impl ConvertOptions {
    pub(super) fn world_from_source(&self) -> DAffine3 {
        let turn = match self.up {
            Up::Y => DMat3::IDENTITY,
            Up::Z => DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y),
        };
        DAffine3::from_mat3(turn * self.scale)
    }
}

/// Half of the machine's memory, or of the control group's if that is less.
pub fn default_memory() -> u64 {
    let total = sysinfo::System::new().ok().map(|mut system| {
        system.refresh_memory();
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
    });
    // Where the system does not tell, a modest guess.
    total.filter(|&total| total > 0).map_or(4 << 30, |total| total / 2)
}

/// Share K of N, written `K/N`. Job runners count from 0 or from 1, so `0/N` and `N/N` are the same share.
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

    /// Which share this is, from 1 to N.
    pub(super) fn share(self) -> u32 {
        if self.number == 0 { self.count } else { self.number }
    }

    /// Whether each job is this shard's. Every shard deals them alike: the heaviest first, to whoever has the least.
    pub(super) fn owns(self, weights: &[u64]) -> Vec<bool> {
        let mut order: Vec<usize> = (0..weights.len()).collect();
        order.sort_by_key(|&job| Reverse(weights[job]));
        let mut loads: BinaryHeap<_> = (1..=self.count).map(|share| Reverse((0u64, share))).collect();
        let mut owned = vec![false; weights.len()];
        for job in order {
            if let Some(mut least) = loads.peek_mut() {
                let Reverse((load, share)) = &mut *least;
                *load = load.saturating_add(weights[job]);
                owned[job] = *share == self.share();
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

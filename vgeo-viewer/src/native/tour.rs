//! Reads the list of poses that `--tour` flies through.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, ensure};
use glam::DVec3;
use serde::Deserialize;

use crate::{Pose, options};

const MAX_BYTES: u64 = 64 << 20;

/// One pose of a tour, and the flight to it. Omitted fields keep their previous values.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(expecting = r#"a pose such as {"eye": [0,1,5], "at": [0,0,0]}"#)]
pub(super) struct Waypoint {
    eye: DVec3,
    at: DVec3,
    fov: Option<f64>,
    pub tau: Option<f64>,
    /// How many frames the flight takes.
    pub frames: Option<u32>,
}

impl Waypoint {
    pub fn pose(&self, fov: f64) -> Pose {
        Pose { eye: self.eye, at: self.at, fov: self.fov.unwrap_or(fov) }
    }

    fn check(&self) -> anyhow::Result<()> {
        self.pose(60.0).checked()?;
        self.tau.map(options::checked_tau).transpose()?;
        Ok(())
    }
}

pub(super) fn read(path: &Path) -> anyhow::Result<Vec<Waypoint>> {
    let parse = || {
        let mut text = String::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_string(&mut text)?;
        ensure!(text.len() as u64 <= MAX_BYTES, "a tour has at most {} MiB", MAX_BYTES >> 20);
        let waypoints: Vec<Waypoint> =
            serde_json::from_slice(vgeo_render::format::without_bom(text.as_bytes())).context("not a list of poses")?;
        ensure!(!waypoints.is_empty(), "the list has no pose");
        (1..)
            .zip(&waypoints)
            .try_for_each(|(number, waypoint)| waypoint.check().with_context(|| format!("pose {number}")))?;
        Ok(waypoints)
    };
    parse().with_context(|| path.display().to_string())
}

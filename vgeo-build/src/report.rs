//! The builder's statistics.

use serde::{Deserialize, Serialize};

/// Statistics of one [`build`](crate::build).
#[derive(Clone, PartialEq, Default, Debug, Serialize, Deserialize)]
pub struct BuildReport {
    /// Triangles as given, degenerate ones included.
    pub source_triangles: u64,
    /// How many of them a conversion turned to agree with their neighbours.
    #[serde(default)]
    pub flipped_triangles: u64,
    /// The least and the greatest corner of the finest level. Coarser levels may reach beyond it by their error.
    #[serde(default)]
    pub bounds: Option<[[f64; 3]; 2]>,
    /// The precision in use, away from small parts and close layers.
    pub precision: f64,
    /// The weld distance in use.
    pub weld: f64,
    /// The levels, finest first; the last is the root.
    pub levels: Vec<LevelReport>,
    /// The container's length.
    pub bytes: u64,
    /// Wall time of the whole build.
    pub seconds: f64,
    /// Time spent on encoding and writing, summed over threads.
    pub encode_seconds: f64,
}

/// One level of a DAG.
#[derive(Clone, Copy, PartialEq, Default, Debug, Serialize, Deserialize)]
pub struct LevelReport {
    /// How many groups it has.
    pub groups: u64,
    /// How many clusters.
    pub clusters: u64,
    /// How many triangles.
    pub triangles: u64,
    /// The largest error of its clusters; 0 for the finest level.
    pub error: f32,
}

//! An error that loses one file or part, while the rest of the scene is still converted.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a part or an image could not be loaded.
pub type PartError = Box<dyn std::error::Error + Send + Sync>;

/// A file or a part that is missing from the scene, and why.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The file, and the place in it.
    pub source: String,
    /// What is wrong.
    pub cause: String,
}

impl Failure {
    /// A failure of `source`.
    pub fn new(source: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { source: source.to_string(), cause: cause.to_string() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.source, self.cause)
    }
}

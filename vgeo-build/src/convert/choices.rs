//! What a user chooses for a scene, kept beside it so that converting again does not undo it.
//!
//! The choices have a hidden file of their own: the manifest is published, and should not name what was left out.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vgeo_format::{Camera, Manifest};

use super::{
    ConvertError,
    folder::{self, Folder},
};

/// What to change on the way from reports to a scene.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct SceneOptions {
    /// Replaces the source's camera.
    pub camera: Option<Camera>,
    /// Replaces the source's direction toward the sun.
    pub sun: Option<[f64; 3]>,
    /// Leaves out the instances whose node, whose mesh, or all of whose materials have a name that one of these matches.
    pub exclude: Vec<Exclusion>,
}

/// A glob for whole names, with `*`, `?` and `[...]`. It also matches a name that is spelled just like it.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Exclusion(glob::Pattern);

impl FromStr for Exclusion {
    type Err = glob::PatternError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        glob::Pattern::new(text).map(Self)
    }
}

impl Exclusion {
    pub(super) fn matches(&self, name: &str) -> bool {
        self.0.matches(name) || self.0.as_str() == name
    }
}

impl From<Exclusion> for String {
    fn from(exclusion: Exclusion) -> Self {
        exclusion.0.to_string()
    }
}

impl TryFrom<String> for Exclusion {
    type Error = glob::PatternError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

const FILE_NAME: &str = ".vgeo-choices";

#[derive(Serialize, Deserialize)]
struct Stored {
    format: String,
    options: SceneOptions,
}

/// The options that the folder's `scene.json` was written with; the default ones if it has none.
pub(super) fn recall(folder: &Folder) -> Result<SceneOptions, ConvertError> {
    let path = folder.path.join(FILE_NAME);
    match folder::sealed(&path)?.filter(|_| folder.path.join(Manifest::FILE_NAME).exists()) {
        Some(json) => Ok(serde_json::from_slice::<Stored>(&json).map_err(|_| ConvertError::InTheWay(path))?.options),
        None => Ok(SceneOptions::default()),
    }
}

/// Has [`recall`] give `options`.
pub(super) fn remember(folder: &Folder, options: &SceneOptions) -> Result<(), ConvertError> {
    let path = folder.path.join(FILE_NAME);
    if *options == SceneOptions::default() && !path.exists() {
        return Ok(());
    }
    folder
        .write_sealed(&path, &folder::json(&path, &Stored { format: "vgeo-choices".into(), options: options.clone() })?)
}

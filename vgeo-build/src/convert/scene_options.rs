//! The user's camera, sun and exclusions for a scene. They are saved beside it, so that converting again keeps them.
//!
//! They have their own hidden file, because the manifest is published and should not name what was excluded.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use vgeo_format::{Camera, Manifest};

use super::{
    ConvertError,
    folder::{self, Folder},
};

/// Overrides that are applied when a scene is written from build reports.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct SceneOptions {
    /// Replaces the source's camera.
    pub camera: Option<Camera>,
    /// Replaces the source's direction toward the sun.
    pub sun: Option<[f64; 3]>,
    /// Leaves out the triangles whose node, mesh or material has a name that one of these matches.
    pub exclude: Vec<Exclusion>,
}

/// A glob for whole names, with `*`, `?` and `[...]`. It also matches its own text literally.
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

/// Loads the options that the folder's `scene.json` was written with; the default ones if it has none.
pub(super) fn load(folder: &Folder) -> Result<SceneOptions, ConvertError> {
    let path = folder.path.join(FILE_NAME);
    match folder::read_sealed(&path)?.filter(|_| folder.path.join(Manifest::FILE_NAME).exists()) {
        Some(json) => Ok(serde_json::from_slice::<Stored>(&json).map_err(|_| ConvertError::InTheWay(path))?.options),
        None => Ok(SceneOptions::default()),
    }
}

/// Saves `options` for [`load`].
pub(super) fn save(folder: &Folder, options: &SceneOptions) -> Result<(), ConvertError> {
    let path = folder.path.join(FILE_NAME);
    if *options == SceneOptions::default() && !path.exists() {
        return Ok(());
    }
    folder
        .write_sealed(&path, &folder::json(&path, &Stored { format: "vgeo-choices".into(), options: options.clone() })?)
}

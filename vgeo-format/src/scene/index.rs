//! The list of the scenes in a folder, which a server provides because HTTP has no directory listing.

use serde::{Deserialize, Serialize};

/// The scenes in and below a folder.
#[derive(Clone, PartialEq, Eq, Default, Debug, Serialize, Deserialize)]
pub struct SceneIndex {
    /// Manifests and standalone containers, as paths below the folder.
    pub scenes: Vec<String>,
}

impl SceneIndex {
    /// The name under which a folder's URL offers its index, as JSON.
    pub const FILE_NAME: &str = "vgeo-index.json";
    /// The longest index that is read.
    pub const MAX_BYTES: u64 = 4 << 20;
}

#[cfg(not(target_arch = "wasm32"))]
mod folder {
    use std::{
        collections::VecDeque,
        fs::{self, File},
        io::{self, Read},
        path::Path,
    };

    use super::SceneIndex;
    use crate::{
        Manifest,
        location::{has_extension, relative_parts},
    };

    const MAX_FOLDERS: usize = 2000;
    const MAX_SCENES: usize = 10_000;

    impl SceneIndex {
        /// Lists the manifests in and below `root`, and the containers that have no manifest beside or above them.
        ///
        /// It skips symbolic links and hidden names, and stops after the nearest 2,000 folders or 10,000 scenes.
        pub fn of_folder(root: &Path) -> io::Result<Self> {
            let mut scenes = Vec::new();
            let mut folders = VecDeque::from([(String::new(), false)]);
            for _ in 0..MAX_FOLDERS {
                let Some((prefix, manifest_above)) = folders.pop_front() else { break };
                let entries = match fs::read_dir(root.join(&prefix)) {
                    Err(error) if prefix.is_empty() => return Err(error),
                    entries => entries.into_iter().flatten().flatten(),
                };
                let (mut manifests, mut containers, mut below) = (Vec::new(), Vec::new(), Vec::new());
                for entry in entries {
                    let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
                    if name.starts_with('.') || kind.is_symlink() || relative_parts(&name).is_err() {
                        continue;
                    }
                    if kind.is_dir() {
                        below.push(format!("{prefix}{name}/"));
                    } else if has_extension(&name, "vgeo") {
                        containers.push(prefix.clone() + &name);
                    } else if has_extension(&name, "json") && Manifest::is_manifest_file(&entry.path()) {
                        manifests.push(prefix.clone() + &name);
                    }
                }
                let has_manifest = manifest_above || !manifests.is_empty();
                scenes.extend(if has_manifest { manifests } else { containers });
                if scenes.len() >= MAX_SCENES {
                    break;
                }
                below.sort();
                folders.extend(below.into_iter().map(|folder| (folder, has_manifest)));
            }
            scenes.sort();
            scenes.truncate(MAX_SCENES);
            Ok(Self { scenes })
        }
    }

    impl Manifest {
        /// [`Self::is_manifest`] of a file. For a manifest that vgeo wrote, only the first bytes are read.
        pub fn is_manifest_file(path: &Path) -> bool {
            let starts_as_manifest = |count| {
                let mut text = Vec::new();
                File::open(path).and_then(|file| file.take(count).read_to_end(&mut text)).is_ok()
                    && Self::is_manifest(&text)
            };
            fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= Self::MAX_BYTES)
                && (starts_as_manifest(64) || starts_as_manifest(Self::MAX_BYTES))
        }
    }
}

//! The folder of converted meshes, which any number of viewers share.
//!
//! Each mesh file has a folder of its own, named by a hash of its path. A viewer locks that folder while it converts
//! or cleans it, and [pins](Pin) the files of a scene while it shows it. File locks end with their process, so a crash
//! leaves nothing locked or pinned.

mod pin;
#[cfg(test)]
mod tests;

use std::{
    collections::HashSet,
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::Context;

pub(super) use self::pin::Pin;
use crate::options::Up;

const FOLDER_PREFIX: &str = "mesh-";
/// Its modification time is that of the folder's last use.
const LOCK_FILE: &str = "viewer.lock";
const MAX_BYTES: u64 = 8 << 30;
/// A folder counts as at least this share of the cache, which bounds their number and so the time to measure them.
const MAX_FOLDERS: u64 = 1024;

pub(super) struct Cache {
    root: PathBuf,
    max_bytes: u64,
}

impl Cache {
    pub fn of_user() -> anyhow::Result<Self> {
        let chosen = env::var_os("VGEO_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("vgeo")));
        Ok(Self { root: root.context("this user has no cache folder; set VGEO_CACHE to one")?, max_bytes: MAX_BYTES })
    }

    /// Locks the folder for a mesh file. A second viewer of the same file waits here, and then finds the work done.
    pub fn lock_folder(&self, mesh: &Path, up: Up) -> anyhow::Result<LockedFolder> {
        let mesh = mesh.canonicalize().with_context(|| mesh.display().to_string())?;
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(mesh.as_os_str().as_encoded_bytes(), up as u64);
        let path = self.root.join(format!("{FOLDER_PREFIX}{hash:016x}"));
        LockedFolder::wait_for(&path)
            .with_context(|| format!("{}: the cache cannot be written (VGEO_CACHE names another)", path.display()))
    }

    /// Deletes the folders that were used longest ago, until the cache is within its bound. Those in use stay.
    pub fn trim(&self) {
        let mut folders: Vec<(SystemTime, u64, PathBuf)> =
            entries(&self.root).filter_map(|entry| self.measure(&entry)).collect();
        folders.sort();
        let mut total: u64 = folders.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in folders {
            if total > self.max_bytes && LockedFolder::if_free(&path).is_some_and(LockedFolder::delete_unless_pinned) {
                total -= bytes;
            }
        }
    }

    /// A folder's last use, size and path. `None` for anything that the viewer did not make.
    fn measure(&self, folder: &fs::DirEntry) -> Option<(SystemTime, u64, PathBuf)> {
        let name = folder.file_name();
        let hash = name.to_str()?.strip_prefix(FOLDER_PREFIX)?;
        if hash.len() != 16 || u64::from_str_radix(hash, 16).is_err() || !folder.file_type().ok()?.is_dir() {
            return None;
        }
        let last_use = fs::metadata(folder.path().join(LOCK_FILE)).ok()?.modified().ok()?;
        let bytes: u64 = entries(&folder.path()).filter_map(|file| Some(file.metadata().ok()?.len())).sum();
        Some((last_use, bytes.max(self.max_bytes / MAX_FOLDERS), folder.path()))
    }
}

/// A mesh's folder, which no other viewer converts into or cleans until this is dropped.
pub(super) struct LockedFolder {
    pub path: PathBuf,
    _lock: File,
}

impl LockedFolder {
    fn wait_for(path: &Path) -> io::Result<Self> {
        loop {
            fs::create_dir_all(path)?;
            let lock = File::create(path.join(LOCK_FILE))?;
            lock.lock()?;
            // Another viewer may have deleted the folder meanwhile.
            if path.join(LOCK_FILE).exists() {
                lock.set_modified(SystemTime::now())?;
                return Ok(Self { path: path.into(), _lock: lock });
            }
        }
    }

    fn if_free(path: &Path) -> Option<Self> {
        let lock = File::options().write(true).open(path.join(LOCK_FILE)).ok()?;
        lock.try_lock().ok()?;
        Some(Self { path: path.into(), _lock: lock })
    }

    /// Deletes the files that `is_unwanted` accepts, but for those that a viewer has pinned. One that cannot be deleted
    /// is tried again next time.
    pub fn remove_files(&self, is_unwanted: impl Fn(&Path) -> bool) {
        let pinned: HashSet<OsString> = pin::pinned_files(&self.path);
        for file in entries(&self.path) {
            if file.file_name() != LOCK_FILE && !pinned.contains(&file.file_name()) && is_unwanted(&file.path()) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    fn delete_unless_pinned(self) -> bool {
        pin::pinned_files(&self.path).is_empty() && fs::remove_dir_all(&self.path).is_ok()
    }
}

/// There are none if the folder cannot be read.
fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

//! Writing into a folder that may hold a live scene and other people's files.
//!
//! A file appears whole or not at all, by a rename. Most are named by their content, so they never replace another.
//! The JSON files have fixed names; each ends in a *seal*, the hash of the rest, and only a file whose seal holds is
//! replaced.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use vgeo_format::ContentId;
use xxhash_rust::xxh3::xxh3_64;

use super::ConvertError;
use crate::atomic_file;

pub(super) struct Folder {
    pub path: PathBuf,
    /// What this writer's unfinished files begin with. Shards that share a folder each have their own.
    partial_prefix: String,
}

impl Folder {
    pub fn new(path: &Path, writer: &str) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self { path: path.into(), partial_prefix: format!(".vgeo-partial-{writer}-") }
    }

    /// The folder that holds `file`.
    pub fn around(file: &Path, writer: &str) -> Self {
        Self::new(file.parent().unwrap_or(file), writer)
    }

    /// The files whose names begin with `prefix`.
    pub fn files_named(&self, prefix: &str) -> Result<Vec<PathBuf>, ConvertError> {
        let entries = fs::read_dir(&self.path).map_err(ConvertError::io(&self.path))?.flatten();
        let named = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
        Ok(named.map(|entry| entry.path()).filter(|path| path.is_file()).collect())
    }

    /// Removes what a killed run of this writer left unfinished. The caller makes sure that none is running.
    pub fn remove_partial_files(&self) -> Result<(), ConvertError> {
        let files = self.files_named(&self.partial_prefix)?;
        files.iter().try_for_each(|path| fs::remove_file(path).map_err(ConvertError::io(path)))
    }

    /// Writes a file that is named by its content, unless it is there. Other bytes under that name are replaced only
    /// if `is_ours` takes them for a damaged copy.
    pub fn store(&self, name: &str, bytes: &[u8], is_ours: impl Fn(&[u8]) -> bool) -> Result<(), ConvertError> {
        let path = self.path.join(name);
        match existing(&path)? {
            Some(found) if found == bytes => Ok(()),
            Some(found) if !is_ours(&found) && !bytes.starts_with(&found) => Err(ConvertError::InTheWay(path)),
            // Not flushed: a rerun checks these files' bytes, and there may be tens of thousands.
            _ => self.write(&path, |file| file.write_all(bytes)),
        }
    }

    /// Writes a JSON object with a seal as its last key.
    pub fn write_sealed(&self, path: &Path, json: &[u8]) -> Result<(), ConvertError> {
        // The first key tells a report from a manifest.
        let format = json.split_inclusive(|&byte| byte == b',').next().unwrap_or_default();
        if sealed(path)?.is_some_and(|found| !found.starts_with(format)) {
            return Err(ConvertError::InTheWay(path.into()));
        }
        let open = json.trim_ascii_end().strip_suffix(b"}").unwrap_or(json);
        self.write(path, |file| {
            file.write_all(open)?;
            writeln!(file, "{}", seal(open))?;
            file.sync_all()
        })
    }

    fn write(&self, path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), ConvertError> {
        atomic_file::write(path, &self.partial_prefix, fill).map_err(ConvertError::io(path))
    }
}

/// The text of the file at `path`, before its seal.
pub(super) fn json(path: &Path, value: &impl serde::Serialize) -> Result<Vec<u8>, ConvertError> {
    serde_json::to_vec(value).map_err(|error| ConvertError::io(path)(error.into()))
}

fn seal(open_json: &[u8]) -> String {
    format!(r#","seal":"{:016x}"}}"#, xxh3_64(open_json))
}

/// Passes if nothing is at `path`, or a sealed file as it was written.
pub(super) fn check_replaceable(path: &Path) -> Result<(), ConvertError> {
    sealed(path).map(drop)
}

/// The sealed file at `path`, if there is one. Anything else there is in the way.
pub(super) fn sealed(path: &Path) -> Result<Option<Vec<u8>>, ConvertError> {
    let Some(found) = existing(path)? else { return Ok(None) };
    let json = found.trim_ascii_end();
    let (open, end) = json.split_at(json.len().saturating_sub(seal(b"").len()));
    if end == seal(open).as_bytes() { Ok(Some(found)) } else { Err(ConvertError::InTheWay(path.into())) }
}

/// The bytes of the regular file at `path`. vgeo writes no links and no folders, so those are in the way.
fn existing(path: &Path) -> Result<Option<Vec<u8>>, ConvertError> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => fs::read(path).map(Some).map_err(ConvertError::io(path)),
        Ok(_) => Err(ConvertError::InTheWay(path.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(ConvertError::io(path)(error)),
    }
}

/// A container's file name: lower-case letters, digits and hyphens, safe on any system and in a URL. With the id
/// joined on by a hyphen, no name can be one of Windows' devices.
pub(super) fn container_name(mesh: &str, content_id: ContentId) -> String {
    let words = mesh.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(32).collect();
    let stem = Some(stem.trim_end_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("mesh");
    format!("{}-{content_id}.vgeo", stem.to_ascii_lowercase())
}

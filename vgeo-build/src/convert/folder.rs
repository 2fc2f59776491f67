//! Writes into an output folder that may hold a scene in use, and unrelated files.
//!
//! Every file is written atomically. Most have a content hash in their name, so they never overwrite a different file.
//! The JSON files have fixed names. Each ends in a *seal*, a checksum of the rest, and is overwritten only if its seal
//! is valid, which shows that vgeo wrote it and nobody edited it.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use vgeo_format::ContentId;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::ConvertError;
use crate::atomic_file;

pub(super) struct Folder {
    pub path: PathBuf,
    /// The prefix of this writer's temporary files. Shards that share a folder each have their own.
    partial_prefix: String,
}

impl Folder {
    pub fn new(path: &Path, writer: &str) -> Self {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        Self { path: path.into(), partial_prefix: format!(".vgeo-partial-{writer}-") }
    }

    /// The folder that holds `file`.
    pub fn containing(file: &Path, writer: &str) -> Self {
        Self::new(file.parent().unwrap_or(file), writer)
    }

    /// The files whose names begin with `prefix`.
    pub fn files_named(&self, prefix: &str) -> Result<Vec<PathBuf>, ConvertError> {
        let entries = fs::read_dir(&self.path).map_err(ConvertError::io(&self.path))?.flatten();
        let named = entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
        Ok(named.map(|entry| entry.path()).filter(|path| path.is_file()).collect())
    }

    /// Removes the temporary files that a killed run of this writer left. The caller ensures that no such run is
    /// active.
    pub fn remove_partial_files(&self) -> Result<(), ConvertError> {
        let files = self.files_named(&self.partial_prefix)?;
        files.iter().try_for_each(|path| fs::remove_file(path).map_err(ConvertError::io(path)))
    }

    /// Writes a content-addressed file, unless it already exists. A file of that name with other contents is
    /// overwritten only if it is a truncated copy, or `is_ours` recognises it as a damaged one.
    pub fn store(&self, name: &str, bytes: &[u8], is_ours: impl Fn(&[u8]) -> bool) -> Result<(), ConvertError> {
        let path = self.path.join(name);
        match existing(&path)? {
            Some(found) if found == bytes => Ok(()),
            Some(found) if !is_ours(&found) && !bytes.starts_with(&found) => Err(ConvertError::InTheWay(path)),
            // No `fsync`: there may be tens of thousands of these files, and a rerun verifies their contents.
            _ => self.write(&path, |file| file.write_all(bytes)),
        }
    }

    /// A temporary file, for contents that may not fit in memory and whose name is known only once they are written.
    pub fn create_partial(&self) -> io::Result<NamedTempFile> {
        atomic_file::create_temporary(&self.path, &self.partial_prefix)
    }

    /// Gives a partial file its content-addressed name, and returns its hash. A file of that name with other contents is
    /// overwritten only if `is_known` says that vgeo wrote it, or if it has the same head, as far as it goes.
    pub fn store_partial(
        &self,
        partial: NamedTempFile,
        name: &str,
        head_length: u64,
        is_known: bool,
    ) -> Result<u64, ConvertError> {
        let path = self.path.join(name);
        let hash = hash_file(partial.path()).map_err(ConvertError::io(&path))?;
        if is_regular_file(&path)? {
            if hash_file(&path).map_err(ConvertError::io(&path))? == hash {
                return Ok(hash);
            }
            let head_of = |file: &Path| {
                let mut head = Vec::new();
                File::open(file)
                    .and_then(|file| file.take(head_length).read_to_end(&mut head))
                    .map_err(ConvertError::io(file))?;
                Ok(head)
            };
            if !is_known && !head_of(partial.path())?.starts_with(&head_of(&path)?) {
                return Err(ConvertError::InTheWay(path));
            }
        }
        partial.persist(&path).map_err(|error| ConvertError::io(&path)(error.error))?;
        Ok(hash)
    }

    /// Writes a JSON object with a seal as its last key.
    pub fn write_sealed(&self, path: &Path, json: &[u8]) -> Result<(), ConvertError> {
        // The first key tells a report from a manifest.
        let format = json.split_inclusive(|&byte| byte == b',').next().unwrap_or_default();
        if read_sealed(path)?.is_some_and(|found| !found.starts_with(format)) {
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

/// Serialises `value`, without a seal. `path` is for the error message.
pub(super) fn json(path: &Path, value: &impl serde::Serialize) -> Result<Vec<u8>, ConvertError> {
    serde_json::to_vec(value).map_err(|error| ConvertError::io(path)(error.into()))
}

fn seal(open_json: &[u8]) -> String {
    format!(r#","seal":"{:016x}"}}"#, xxh3_64(open_json))
}

/// Succeeds if there is no file at `path`, or one with a valid seal.
pub(super) fn check_replaceable(path: &Path) -> Result<(), ConvertError> {
    read_sealed(path).map(drop)
}

/// Reads the file at `path`, if there is one. It is an error if its seal is missing or wrong.
pub(super) fn read_sealed(path: &Path) -> Result<Option<Vec<u8>>, ConvertError> {
    let Some(found) = existing(path)? else { return Ok(None) };
    let json = found.trim_ascii_end();
    let (open, end) = json.split_at(json.len().saturating_sub(seal(b"").len()));
    if end == seal(open).as_bytes() { Ok(Some(found)) } else { Err(ConvertError::InTheWay(path.into())) }
}

/// Reads the regular file at `path`, if there is one.
fn existing(path: &Path) -> Result<Option<Vec<u8>>, ConvertError> {
    is_regular_file(path)?.then(|| fs::read(path).map_err(ConvertError::io(path))).transpose()
}

/// False if nothing is at `path`. A link or a folder is an error, as vgeo never writes those.
fn is_regular_file(path: &Path) -> Result<bool, ConvertError> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(true),
        Ok(_) => Err(ConvertError::InTheWay(path.into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(ConvertError::io(path)(error)),
    }
}

/// Hashes a file without holding it in memory.
pub(super) fn hash_file(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Xxh3::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.digest()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// A container's file name: lower-case letters, digits and hyphens, safe on any system and in a URL. The id suffix
/// rules out Windows' reserved names, such as `con`.
pub(super) fn container_name(mesh: &str, content_id: ContentId) -> String {
    let words = mesh.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(32).collect();
    let stem = Some(stem.trim_end_matches('-')).filter(|stem| !stem.is_empty()).unwrap_or("mesh");
    format!("{}-{content_id}.vgeo", stem.to_ascii_lowercase())
}

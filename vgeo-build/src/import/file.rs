//! Reads or maps source files, on disk or in a ZIP. No file stays open, so a scene may have any number of them.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;

use super::{
    error::{ImportError, Result, require},
    zip::Archive,
};

/// Below this, copying costs less than mapping.
pub(super) const MIN_MAPPED_BYTES: u64 = 256 << 10;

/// A file or folder that an importer reads.
#[derive(Clone)]
pub(super) struct SourceFile {
    /// In a ZIP, the ZIP's own path followed by the entry's, as if the ZIP were a folder.
    pub path: PathBuf,
    archive: Option<Arc<Archive>>,
}

impl SourceFile {
    pub fn on_disk(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), archive: None }
    }

    pub fn in_archive(archive: &Arc<Archive>, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), archive: Some(archive.clone()) }
    }

    /// Another path in the same place. From a file in a ZIP, no path leads to the disk.
    pub fn with_path(&self, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), archive: self.archive.clone() }
    }

    /// The length of a regular file. Pipes and devices are refused, since opening or reading one may never end.
    pub fn length(&self) -> Result<u64> {
        if let Some(archive) = &self.archive {
            return archive.length(&self.path);
        }
        let metadata = fs::metadata(&self.path)?;
        require!(metadata.is_file(), "not a regular file");
        Ok(metadata.len())
    }

    pub fn read(&self) -> Result<Bytes> {
        self.read_range(0..self.length()?)
    }

    pub fn read_range(&self, range: Range<u64>) -> Result<Bytes> {
        match &self.archive {
            Some(archive) => Ok(archive.read(&self.path)?.slice(range.start as usize..range.end as usize)),
            None => read_or_map(File::open(&self.path)?, range),
        }
    }

    /// The one path that all paths to this file or folder lead to. `None` if there is no such file or folder.
    pub fn canonical(&self) -> Option<PathBuf> {
        match &self.archive {
            Some(archive) => archive.contains(&self.path).then(|| normalized(&self.path)),
            None => self.path.canonicalize().ok(),
        }
    }

    /// The names in this folder, in no order. There are none if it cannot be read.
    pub fn list(&self) -> Vec<OsString> {
        match &self.archive {
            Some(archive) => archive.list(&self.path),
            None => fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect(),
        }
    }

    /// Resolves a path that is written in this file. Sources are untrusted, so network shares and absolute paths are
    /// refused, and a path with `..` must have one of the expected `extensions`.
    pub fn resolve_relative(&self, reference: &str, extensions: &[&str]) -> Result<Self> {
        let reference = reference.replace('\\', "/");
        let steps: Vec<&str> = reference.split('/').collect();
        if steps[0].is_empty() || steps[0].contains(':') {
            let cause = "only relative paths are read, never a URL or an absolute path";
            return Err(ImportError::Unsupported(cause.into()));
        }
        let path = self.path.parent().unwrap_or(Path::new("")).join(&reference);
        let found = path.extension().unwrap_or_default();
        if steps.contains(&"..") && !extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)) {
            let allowed = extensions.join(", .");
            let cause = format!("outside the source's folder only .{allowed} files are read");
            return Err(ImportError::Unsupported(cause));
        }
        Ok(self.with_path(path))
    }
}

pub(super) fn read_or_map(mut file: File, range: Range<u64>) -> Result<Bytes> {
    require!(range.end <= file.metadata()?.len(), "the file changed while it was being read");
    let length = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
    if length as u64 >= MIN_MAPPED_BYTES {
        #[expect(unsafe_code)]
        // SAFETY: the map is read-only and lies within the file. That nobody rewrites a source while it is being
        // converted is a stated condition; mapping is what lets a source be larger than memory.
        let map = unsafe { memmap2::MmapOptions::new().offset(range.start).len(length).map(&file)? };
        return Ok(Bytes::from_owner(map));
    }
    let mut bytes = vec![0; length];
    file.seek(SeekFrom::Start(range.start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes.into())
}

/// A path without needless `.` and `..`. Links are not followed.
pub(super) fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

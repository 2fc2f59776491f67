//! Reads or maps source files. No file stays open, so a scene may have any number of them.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
};

use bytes::Bytes;

use super::error::{ImportError, Result, require};

/// Below this, copying costs less than mapping.
const MIN_MAPPED_BYTES: usize = 256 << 10;

/// The length of a regular file. Pipes and devices are refused, since opening or reading one may never end.
pub(super) fn length(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path)?;
    require!(metadata.is_file(), "not a regular file");
    Ok(metadata.len())
}

pub(super) fn read(path: &Path) -> Result<Bytes> {
    read_range(path, 0..length(path)?)
}

pub(super) fn read_range(path: &Path, range: Range<u64>) -> Result<Bytes> {
    let mut file = File::open(path)?;
    require!(range.end <= file.metadata()?.len(), "the file changed while it was being read");
    let length = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
    if length >= MIN_MAPPED_BYTES {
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

/// Resolves a path that is written in the file `source`. Sources are untrusted, so network shares and absolute paths
/// are refused, and a path with `..` must have one of the expected `extensions`.
pub(super) fn resolve_relative(source: &Path, reference: &str, extensions: &[&str]) -> Result<PathBuf> {
    let reference = reference.replace('\\', "/");
    let steps: Vec<&str> = reference.split('/').collect();
    if steps[0].is_empty() || steps[0].contains(':') {
        return Err(ImportError::Unsupported("only relative paths are read, never a URL or an absolute path".into()));
    }
    let path = source.parent().unwrap_or(Path::new("")).join(&reference);
    let found = path.extension().unwrap_or_default();
    if steps.contains(&"..") && !extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)) {
        let allowed = extensions.join(", .");
        return Err(ImportError::Unsupported(format!("outside the source's folder only .{allowed} files are read")));
    }
    Ok(path)
}

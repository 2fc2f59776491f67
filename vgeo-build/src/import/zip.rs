//! Reads a ZIP as if it were a folder.
//!
//! Nothing is extracted under an entry's name. The names only index a table, so none can escape, and a model in a ZIP
//! can refer to nothing outside it. An entry is unpacked when it is first read: a small one into memory, and a large
//! one into a nameless temporary file, which the system removes even if the process is killed.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io::{self, Read},
    path::{Component, Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
};

use bytes::Bytes;
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveEntryWayfinder, ZipSliceArchive};

use super::{
    error::{ImportError, Result, check_limit, malformed, require},
    file::{MIN_MAPPED_BYTES, SourceFile, normalized, read_or_map},
};

/// The most entries in a ZIP, those of the ZIPs in it included.
const MAX_ENTRIES: u64 = 1 << 20;
/// The most bytes in all entries' paths. Each path repeats the name of the inner ZIP that it is in.
const MAX_PATH_BYTES: u64 = 256 << 20;
/// A ZIP may unpack to this many bytes, plus [`MAX_RATIO`] times its own length. Meshes and images shrink to a tenth at
/// best, apart from the odd blank image.
const MAX_FREE_BYTES: u64 = 1 << 30;
const MAX_RATIO: u64 = 100;

pub(super) struct Archive {
    /// The regular files, by their normalised paths, which start with the ZIP's.
    entries: BTreeMap<PathBuf, Entry>,
    entry_count: u64,
    path_bytes: u64,
    unpacked_bytes: u64,
    max_unpacked_bytes: u64,
    /// The small entry that was read last. A glTF's buffer is read once for each accessor.
    last_small: Mutex<Option<(PathBuf, Bytes)>>,
}

struct Entry {
    zip: ZipSliceArchive<Bytes>,
    place: ZipArchiveEntryWayfinder,
    method: CompressionMethod,
    is_encrypted: bool,
    length: u64,
    /// A large entry's bytes, or why it has none.
    unpacked: OnceLock<std::result::Result<Bytes, String>>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = SourceFile::on_disk(path).read()?;
        let mut archive = Self {
            entries: BTreeMap::new(),
            entry_count: 0,
            path_bytes: 0,
            unpacked_bytes: 0,
            max_unpacked_bytes: MAX_FREE_BYTES.saturating_add(MAX_RATIO.saturating_mul(bytes.len() as u64)),
            last_small: Mutex::default(),
        };
        archive.add_entries(&normalized(path), bytes)?;
        Ok(archive)
    }

    /// Turns the entry at `path`, which is itself a ZIP, into a folder. Its contents count toward this ZIP's limits.
    pub fn open_inner(&mut self, path: &Path) -> Result<()> {
        let bytes = self.read(path)?;
        self.entries.remove(path);
        self.add_entries(path, bytes)
    }

    fn add_entries(&mut self, folder: &Path, bytes: Bytes) -> Result<()> {
        let unreadable = |error| malformed!("not a ZIP file, or one that is damaged or cut short: {error}");
        let zip = ZipArchive::from_slice(bytes).map_err(unreadable)?;
        for record in zip.entries() {
            let record = record.map_err(unreadable)?;
            self.entry_count += 1;
            self.unpacked_bytes = self.unpacked_bytes.saturating_add(record.uncompressed_size_hint());
            check_limit("entries of a ZIP", self.entry_count, MAX_ENTRIES)?;
            check_limit("bytes unpacked from a ZIP of this size", self.unpacked_bytes, self.max_unpacked_bytes)?;
            let name = record.file_path().as_bytes();
            if name.ends_with(b"/") || name.ends_with(b"\\") || record.mode().is_symlink() {
                continue;
            }
            self.path_bytes += (folder.as_os_str().len() + name.len()) as u64;
            check_limit("bytes of paths in a ZIP", self.path_bytes, MAX_PATH_BYTES)?;
            let entry = Entry {
                zip: zip.clone(),
                place: record.wayfinder(),
                method: record.compression_method(),
                is_encrypted: record.flags().is_encrypted(),
                length: record.uncompressed_size_hint(),
                unpacked: OnceLock::new(),
            };
            self.entries.insert(folder.join(relative_path(name)), entry);
        }
        Ok(())
    }

    /// The paths of its files, in order.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries.keys().map(PathBuf::as_path)
    }

    /// The paths of the files at or below `path`, relative to it.
    fn below(&self, path: &Path) -> impl Iterator<Item = &Path> {
        let path = normalized(path);
        self.entries.range(path.clone()..).map_while(move |(file, _)| file.strip_prefix(&path).ok())
    }

    /// Whether `path` is one of its files or folders.
    pub fn contains(&self, path: &Path) -> bool {
        self.below(path).next().is_some()
    }

    pub fn list(&self, folder: &Path) -> Vec<OsString> {
        let mut names: Vec<_> = self.below(folder).filter_map(|file| file.iter().next()).collect();
        names.dedup();
        names.into_iter().map(OsString::from).collect()
    }

    fn entry(&self, path: &Path) -> Result<&Entry> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the ZIP has no such file").into();
        self.entries.get(&normalized(path)).ok_or_else(missing)
    }

    pub fn length(&self, path: &Path) -> Result<u64> {
        Ok(self.entry(path)?.length)
    }

    /// All of a file's bytes, which are as many as [`Self::length`] says.
    pub fn read(&self, path: &Path) -> Result<Bytes> {
        let entry = self.entry(path)?;
        if entry.length >= MIN_MAPPED_BYTES {
            let unpacked = entry.unpacked.get_or_init(|| entry.unpack_and_map().map_err(|error| error.to_string()));
            return unpacked.clone().map_err(ImportError::Malformed);
        }
        let mut last = self.last_small.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bytes)) = last.as_ref().filter(|(last_path, _)| last_path == path) {
            return Ok(bytes.clone());
        }
        let mut bytes = Vec::new();
        entry.unpack(&mut bytes)?;
        Ok(last.insert((path.into(), bytes.into())).1.clone())
    }
}

impl Entry {
    fn unpack_and_map(&self) -> Result<Bytes> {
        let mut file = tempfile::tempfile().map_err(|error| ImportError::from(error).at("the temporary folder"))?;
        self.unpack(&mut file)?;
        read_or_map(file, 0..self.length)
    }

    /// Writes exactly the declared number of bytes, and checks their CRC.
    fn unpack(&self, out: &mut impl io::Write) -> Result<()> {
        if self.is_encrypted {
            return Err(ImportError::Unsupported("it is encrypted; extract the ZIP with its password first".into()));
        }
        let stored = self.zip.get_entry(self.place).map_err(|error| malformed!("the ZIP is damaged: {error}"))?;
        let decoder: Box<dyn Read> = match self.method {
            CompressionMethod::STORE => Box::new(stored.data()),
            CompressionMethod::DEFLATE => Box::new(flate2::bufread::DeflateDecoder::new(stored.data())),
            other => {
                let cause =
                    format!("it is compressed by method {other}, and vgeo reads Deflate; extract the ZIP first");
                return Err(ImportError::Unsupported(cause));
            }
        };
        // One byte more than declared shows that the entry is too long, without unpacking the rest.
        let written = io::copy(&mut stored.verifying_reader(decoder).take(self.length + 1), out)
            .map_err(|error| malformed!("it cannot be unpacked from the ZIP: {error}"))?;
        require!(written == self.length, "it cannot be unpacked from the ZIP: its length is not the one declared");
        Ok(())
    }
}

/// An entry's name without any root, drive or `..`. Windows tools may separate folders with backslashes.
fn relative_path(name: &[u8]) -> PathBuf {
    let is_plain = |step: &OsString| matches!(Path::new(step).components().next(), Some(Component::Normal(_)));
    name.split(|byte| matches!(byte, b'/' | b'\\')).map(os_string).filter(is_plain).collect()
}

/// Keeps a name in a legacy code page as it is, so that the image finder can try each.
#[cfg(unix)]
fn os_string(name: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(name.into())
}

#[cfg(not(unix))]
fn os_string(name: &[u8]) -> OsString {
    String::from_utf8_lossy(name).into_owned().into()
}

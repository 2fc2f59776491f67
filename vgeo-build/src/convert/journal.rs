//! The build cache's index: it records what earlier runs built, so that a rerun can skip it.
//!
//! Once a container is stored, a line is appended that maps a hash of all its inputs, the mesh included, to the file's
//! name and hash. So timestamps and paths do not matter, editing one mesh of a large file rebuilds only that mesh, and
//! a damaged container is rebuilt. Textures have lines of their own, under the same rules. A line truncated by
//! a crash is ignored.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, TryLockError},
    io::{Read, Write},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};
use vgeo_format::{ContentId, Texture};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    ConvertError,
    folder::{self, Folder},
};
use crate::BuildReport;

const PREFIX: &str = ".vgeo-journal-";
const FIRST_LINE: &[u8] = b"vgeo journal 1\n";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    /// The hash of the builder's input.
    pub key: ContentId,
    pub file: String,
    pub file_hash: u64,
    pub report: BuildReport,
}

#[derive(Serialize, Deserialize)]
struct TextureEntry {
    /// The hash of the image, its options and its coverage.
    key: ContentId,
    file_hash: u64,
    texture: Texture,
}

pub(super) struct Journal {
    path: PathBuf,
    folder: PathBuf,
    /// The files that earlier runs wrote.
    earlier_files: HashSet<String>,
    earlier_textures: HashMap<ContentId, TextureEntry>,
    state: Mutex<State>,
}

struct State {
    /// Locked while the run lasts.
    file: File,
    entries: HashMap<ContentId, Entry>,
}

impl Journal {
    /// Opens and locks this writer's journal, and reads the entries of all writers.
    pub fn open(folder: &Folder, writer: &str) -> Result<Self, ConvertError> {
        let path = folder.path.join(format!("{PREFIX}{writer}"));
        if path.is_symlink() {
            return Err(ConvertError::InTheWay(path));
        }
        let mut file =
            File::options().read(true).append(true).create(true).open(&path).map_err(ConvertError::io(&path))?;
        // Some network file systems have no locks, so ignore every error but contention.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(ConvertError::Busy(folder.path.clone()));
        }
        let mut own = Vec::new();
        file.read_to_end(&mut own).map_err(ConvertError::io(&path))?;
        let missing = match FIRST_LINE.strip_prefix(&own[..]) {
            Some(rest) => rest,
            None if !own.starts_with(FIRST_LINE) => return Err(ConvertError::InTheWay(path)),
            None if own.ends_with(b"\n") => b"",
            None => b"\n",
        };
        file.write_all(missing).map_err(ConvertError::io(&path))?;

        let others = folder.files_named(PREFIX)?.into_iter().filter(|other| *other != path).flat_map(fs::read);
        let (mut entries, mut earlier_files, mut earlier_textures) = (HashMap::new(), HashSet::new(), HashMap::new());
        for text in others.chain([own]) {
            for line in text.split(|&byte| byte == b'\n') {
                if let Ok(entry) = serde_json::from_slice::<Entry>(line) {
                    earlier_files.insert(entry.file.clone());
                    entries.insert(entry.key, entry);
                } else if let Ok(entry) = serde_json::from_slice::<TextureEntry>(line) {
                    earlier_files.insert(entry.texture.file.clone());
                    earlier_textures.insert(entry.key, entry);
                }
            }
        }
        let state = Mutex::new(State { file, entries });
        Ok(Self { path, folder: folder.path.clone(), earlier_files, earlier_textures, state })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether an earlier run wrote a file of this name.
    pub fn wrote_earlier(&self, file: &str) -> bool {
        self.earlier_files.contains(file)
    }

    /// The container that was built from this input, if it is still there and intact.
    pub fn find(&self, key: ContentId) -> Option<(Entry, Vec<u8>)> {
        let entry = self.state().entries.get(&key)?.clone();
        let bytes = fs::read(Some(self.folder.join(&entry.file)).filter(|path| path.is_file())?).ok()?;
        (xxh3_64(&bytes) == entry.file_hash).then_some((entry, bytes))
    }

    pub fn record(&self, key: ContentId, file: &str, bytes: &[u8], report: &BuildReport) -> Result<(), ConvertError> {
        let entry = Entry { key, file: file.into(), file_hash: xxh3_64(bytes), report: report.clone() };
        self.append(&entry)?;
        self.state().entries.insert(key, entry);
        Ok(())
    }

    /// The texture that an earlier run built from this input, if it is still there and intact.
    pub fn find_texture(&self, key: ContentId) -> Option<Texture> {
        let entry = self.earlier_textures.get(&key)?;
        let path = Some(self.folder.join(&entry.texture.file)).filter(|path| path.is_file())?;
        (folder::hash_file(&path).ok()? == entry.file_hash).then(|| entry.texture.clone())
    }

    pub fn record_texture(&self, key: ContentId, file_hash: u64, texture: &Texture) -> Result<(), ConvertError> {
        self.append(&TextureEntry { key, file_hash, texture: texture.clone() })
    }

    fn append(&self, entry: &impl Serialize) -> Result<(), ConvertError> {
        let mut line = folder::json(&self.path, entry)?;
        line.push(b'\n');
        self.state().file.write_all(&line).map_err(ConvertError::io(&self.path))
    }
}

//! The build cache's index: it records what earlier runs built, so that a rerun can skip it.
//!
//! Once a container is stored, a line is appended that maps a hash of all its inputs, the mesh included, to the file's
//! name and hash. So timestamps and paths do not matter, editing one mesh of a large file rebuilds only that mesh, and
//! a damaged container is rebuilt. A line truncated by a crash is ignored.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, TryLockError},
    io::{Read, Write},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::{Deserialize, Serialize};
use vgeo_format::ContentId;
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

pub(super) struct Journal {
    path: PathBuf,
    folder: PathBuf,
    /// The files that earlier runs wrote.
    earlier_files: HashSet<String>,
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
        let (mut entries, mut earlier_files) = (HashMap::new(), HashSet::new());
        for text in others.chain([own]) {
            for entry in text.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Entry>) {
                earlier_files.insert(entry.file.clone());
                entries.insert(entry.key, entry);
            }
        }
        let state = Mutex::new(State { file, entries });
        Ok(Self { path, folder: folder.path.clone(), earlier_files, state })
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
        let mut line = folder::json(&self.path, &entry)?;
        line.push(b'\n');
        let mut state = self.state();
        state.entries.insert(key, entry);
        state.file.write_all(&line).map_err(ConvertError::io(&self.path))
    }
}

//! A source for files that never change.

use std::{fs::File, ops::Range, path::Path};

use super::{ByteSource, Bytes, MemorySource, Reply, SourceError};

/// A file mapped into memory. It holds no handle and copies nothing, but the disk is read by whichever thread first
/// touches the bytes.
pub struct MappedSource(MemorySource);

#[allow(unsafe_code)]
impl MappedSource {
    /// Maps the file at `path`.
    ///
    /// # Safety
    ///
    /// The file must not be written to or truncated while this source, or any bytes read from it, exist.
    pub unsafe fn open(path: &Path) -> Result<Self, SourceError> {
        let name = path.display().to_string();
        // SAFETY: the caller promises that the file does not change.
        match File::open(path).and_then(|file| unsafe { memmap2::Mmap::map(&file) }) {
            Ok(map) => Ok(Self(MemorySource::new(name, Bytes::from_owner(map)))),
            Err(error) => Err(SourceError::new(name, error)),
        }
    }
}

impl ByteSource for MappedSource {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn read(&self, range: Range<u64>, reply: Reply) {
        self.0.read(range, reply);
    }
}

//! Writes a file atomically: readers see the old contents or the new, never a part.

use std::{fs::File, io, path::Path};

use tempfile::NamedTempFile;

/// Has `fill` write a temporary file in the folder of `path`, then renames that file to `path`.
///
/// The temporary file's name starts with `temporary_prefix`. It is removed on an error, but a killed process leaves it
/// behind. Nothing is synced to disk unless `fill` does so.
pub fn write(path: &Path, temporary_prefix: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut temporary = create_temporary(path.parent().unwrap_or(Path::new(".")), temporary_prefix)?;
    fill(temporary.as_file_mut())?;
    temporary.persist(path).map(drop).map_err(|error| error.error)
}

/// An empty file in `folder`, which is removed when it is dropped unless it has been renamed.
pub(crate) fn create_temporary(folder: &Path, prefix: &str) -> io::Result<NamedTempFile> {
    // `tempfile` would make the file private to its owner, and a web server could not read it.
    tempfile::Builder::new().prefix(prefix).make_in(folder, |path| File::create_new(path))
}

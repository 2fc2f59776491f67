//! Writes a file atomically: readers see the old contents or the new, never a part.

use std::{fs::File, io, path::Path};

/// Has `fill` write a temporary file in the folder of `path`, then renames that file to `path`.
///
/// The temporary file's name starts with `temporary_prefix`. It is removed on an error, but a killed process leaves it
/// behind. Nothing is synced to disk unless `fill` does so.
pub fn write(path: &Path, temporary_prefix: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // `tempfile` would make the file private to its owner, and a web server could not read it.
    let create = |path: &Path| File::create_new(path);
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut temporary = tempfile::Builder::new().prefix(temporary_prefix).make_in(folder, create)?;
    fill(temporary.as_file_mut())?;
    temporary.persist(path).map(drop).map_err(|error| error.error)
}

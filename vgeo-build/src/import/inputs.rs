//! Finds the mesh files among the inputs, and in those that are folders or ZIPs.
//!
//! The ZIPs in a folder, or in a ZIP, are opened only if it holds no mesh file. People keep a download beside the files
//! that they extracted from it, and the scene would have the model twice.

use std::{
    collections::HashSet,
    ffi::OsStr,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Format,
    error::{Result, require},
    file::{SourceFile, normalized},
    zip::Archive,
};
use crate::plan::Failure;

/// Each mesh file once, in order.
pub(super) fn mesh_files(inputs: &[impl AsRef<Path>], failures: &mut Vec<Failure>) -> Vec<SourceFile> {
    let mut paths = Vec::new();
    for input in inputs.iter().map(AsRef::as_ref) {
        if input.is_dir() { paths.extend(search_folder(input, failures)) } else { paths.push(input.into()) }
    }
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));

    let mut files = Vec::new();
    for path in paths {
        if !is_zip(&path) {
            files.push(SourceFile::on_disk(path));
            continue;
        }
        match search_zip(&path) {
            Ok(found) => files.extend(found),
            Err(error) => failures.push(Failure::new(path.display(), error)),
        }
    }
    files
}

pub(super) fn is_zip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}

fn is_mesh(path: &Path) -> bool {
    Format::of(path).is_some()
}

/// Hidden files are skipped, because macOS leaves a `._x.obj` beside each `x.obj`.
fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn search_folder(folder: &Path, failures: &mut Vec<Failure>) -> Vec<PathBuf> {
    let (mut meshes, mut zips, earlier_failures) = (Vec::new(), Vec::new(), failures.len());
    let is_shown = |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown) {
        match entry.map(walkdir::DirEntry::into_path) {
            Ok(path) if is_mesh(&path) && !path.is_dir() => meshes.push(path),
            Ok(path) if is_zip(&path) && !path.is_dir() => zips.push(path),
            Ok(_) => {}
            Err(error) => failures.push(Failure::new(folder.display(), error)),
        }
    }
    if meshes.is_empty() && zips.is_empty() && failures.len() == earlier_failures {
        failures.push(Failure::new(folder.display(), "the folder holds no glTF, GLB, OBJ, PLY or STL file"));
    }
    if meshes.is_empty() { zips } else { meshes }
}

/// It opens one level of inner ZIPs: asset sites wrap the author's own ZIP in theirs.
fn search_zip(path: &Path) -> Result<Vec<SourceFile>> {
    let (mut archive, root) = (Archive::open(path)?, normalized(path));
    let find = |archive: &Archive, is_wanted: fn(&Path) -> bool| -> Vec<PathBuf> {
        let is_shown = |file: &Path| file.strip_prefix(&root).is_ok_and(|inner| !inner.iter().any(is_hidden));
        archive.files().filter(|file| is_wanted(file) && is_shown(file)).map(PathBuf::from).collect()
    };
    if find(&archive, is_mesh).is_empty() {
        for inner in find(&archive, is_zip) {
            archive.open_inner(&inner).map_err(|error| error.at(inner.file_name().unwrap_or_default().display()))?;
        }
    }
    let (meshes, archive) = (find(&archive, is_mesh), Arc::new(archive));
    require!(!meshes.is_empty(), "the ZIP holds no glTF, GLB, OBJ, PLY or STL file");
    Ok(meshes.into_iter().map(|mesh| SourceFile::in_archive(&archive, mesh)).collect())
}

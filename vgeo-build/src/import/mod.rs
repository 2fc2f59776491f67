//! Reads glTF, GLB, OBJ, PLY and STL files into a [`ConversionPlan`].
//!
//! Importing only probes each file for its contents and their sizes. The geometry is loaded later, a part at a time,
//! during the conversion.

mod color;
mod error;
mod file;
mod gltf;
mod image_finder;
mod obj;
mod ply;
mod polygon;
mod scan;
mod stl;
mod tangents;
mod text;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use glam::DAffine3;
use rayon::prelude::*;

pub use self::error::{
    ImportError, MAX_INSTANCES, MAX_MATERIALS, MAX_MESH_ELEMENTS, MAX_NAME_BYTES, MAX_POLYGON_CORNERS,
};
use self::{
    error::{Result, check_limit},
    gltf::ViewCache,
};
use crate::plan::{ConversionPlan, Failure, LoadedPart, MeshSize, Model, Part, Placement};

#[derive(Clone, Copy)]
enum Format {
    Gltf,
    Obj,
    Ply,
    Stl,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "gltf" | "glb" => Some(Self::Gltf),
            "obj" => Some(Self::Obj),
            "ply" => Some(Self::Ply),
            "stl" => Some(Self::Stl),
            _ => None,
        }
    }
}

/// Whether `path` has the extension of a format that [`import`] reads.
pub fn is_mesh_file(path: &Path) -> bool {
    Format::of(path).is_some()
}

/// Plans one scene from files, and from the mesh files in and below folders, on the current thread pool.
///
/// Whatever cannot be read is listed in the plan's failures. With `merge` and one file, the primitives of each mesh
/// become one part. With `merge` and several files, the whole scene becomes one part.
pub fn import(inputs: &[impl AsRef<Path>], merge: bool) -> ConversionPlan {
    let mut plan = ConversionPlan::default();
    let mut files = Vec::new();
    for input in inputs {
        list_files(input.as_ref(), &mut files, &mut plan.failures);
    }
    let mut seen = HashSet::new();
    files.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));

    let cache = Arc::new(ViewCache::default());
    let probes: Vec<Result<ConversionPlan>> = files.par_iter().map(|path| probe(path, &cache)).collect();
    for (path, probe) in files.iter().zip(probes) {
        match probe {
            Ok(mut more) => {
                more.notes.iter_mut().for_each(|note| *note = format!("{}: {note}", path.display()));
                plan.extend(more);
            }
            Err(error) => plan.failures.push(Failure::new(path.display(), error)),
        }
    }
    plan.shared_bytes += cache.capacity();
    match (merge, files.len()) {
        (false, _) => {}
        (true, 1) => plan.merge_parts(),
        (true, _) => plan.merge_all("merged"),
    }
    plan
}

fn list_files(input: &Path, files: &mut Vec<PathBuf>, failures: &mut Vec<Failure>) {
    if !input.is_dir() {
        return files.push(input.into());
    }
    let before = files.len() + failures.len();
    // Skip hidden files: macOS leaves a `._x.obj` beside each `x.obj`.
    let shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walkdir::WalkDir::new(input).sort_by_file_name().into_iter().filter_entry(shown) {
        match entry {
            Ok(entry) if is_mesh_file(entry.path()) && !entry.path().is_dir() => files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => failures.push(Failure::new(input.display(), error)),
        }
    }
    if files.len() + failures.len() == before {
        failures.push(Failure::new(input.display(), "the folder holds no glTF, GLB, OBJ, PLY or STL file"));
    }
}

fn probe(path: &Path, cache: &Arc<ViewCache>) -> Result<ConversionPlan> {
    let length = file::length(path)?;
    let format = Format::of(path).ok_or(ImportError::UnknownFormat)?;
    error::require!(length > 0, "the file is empty");
    let mut plan = ConversionPlan::default();
    let (source, owned) = (path.display().to_string(), path.to_owned());
    let part = match format {
        Format::Gltf => return gltf::probe(path, cache),
        Format::Obj => {
            let obj = obj::Obj::probe(path, &mut plan.notes)?;
            let materials = obj.materials.clone();
            part(source, obj.size(), move || obj.load()).map(|part| part.with_images_of(&materials))
        }
        Format::Ply => {
            let (size, materials) = ply::probe(path)?;
            let declared = materials.clone();
            part(source, size, move || ply::load(&owned, &materials)).map(|part| part.with_images_of(&declared))
        }
        Format::Stl => part(source, stl::probe(path)?, move || stl::load(&owned)),
    }?;
    let placement = Placement { node: stem(path), world_from_object: DAffine3::IDENTITY };
    plan.models.push(Model { name: stem(path), parts: vec![part], placements: vec![placement] });
    Ok(plan)
}

fn part(source: String, size: MeshSize, load: impl Fn() -> Result<LoadedPart> + Send + Sync + 'static) -> Result<Part> {
    check_limit("triangles in one mesh", size.triangles, MAX_MESH_ELEMENTS)?;
    check_limit("vertices in one mesh", size.vertices, MAX_MESH_ELEMENTS)?;
    if size.triangles == 0 {
        return Err(ImportError::NoTriangles(None));
    }
    Ok(Part::new(source, size, move || Ok(load()?)))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

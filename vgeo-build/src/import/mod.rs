//! Reads glTF, GLB, OBJ, PLY and STL files, on disk or in ZIPs, into a [`ConversionPlan`].
//!
//! Importing only probes each file for its contents and their sizes. The geometry is loaded later, a part at a time,
//! during the conversion.

mod color;
mod error;
mod file;
mod gltf;
mod image_finder;
mod inputs;
mod obj;
mod ply;
mod polygon;
mod scan;
mod stl;
mod tangents;
mod text;
mod zip;

use std::{path::Path, sync::Arc};

use glam::DAffine3;
use rayon::prelude::*;

pub use self::error::{
    ImportError, MAX_INSTANCES, MAX_MATERIALS, MAX_MESH_ELEMENTS, MAX_NAME_BYTES, MAX_POLYGON_CORNERS,
};
use self::{
    error::{Result, check_limit},
    file::SourceFile,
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

/// Whether `path` has the extension of a format that [`import`] reads, ZIP included.
pub fn is_mesh_file(path: &Path) -> bool {
    Format::of(path).is_some() || inputs::is_zip(path)
}

/// Plans one scene from files, and from the mesh files in folders and ZIPs, on the current thread pool.
///
/// Whatever cannot be read is listed in the plan's failures. With `merge`, the whole scene becomes one part.
pub fn import(inputs: &[impl AsRef<Path>], merge: bool) -> ConversionPlan {
    let mut plan = ConversionPlan::default();
    let files = inputs::mesh_files(inputs, &mut plan.failures);

    let cache = Arc::new(ViewCache::default());
    let probes: Vec<Result<ConversionPlan>> = files.par_iter().map(|file| probe(file, &cache)).collect();
    for (SourceFile { path, .. }, probe) in files.iter().zip(probes) {
        match probe {
            Ok(mut more) => {
                more.notes.iter_mut().for_each(|note| *note = format!("{}: {note}", path.display()));
                plan.extend(more);
            }
            Err(error) => plan.failures.push(Failure::new(path.display(), error)),
        }
    }
    plan.shared_bytes += cache.capacity();
    if merge {
        plan.merge_all("merged");
    }
    plan
}

fn probe(file: &SourceFile, cache: &Arc<ViewCache>) -> Result<ConversionPlan> {
    let (path, length) = (&file.path, file.length()?);
    let format = Format::of(path).ok_or(ImportError::UnknownFormat)?;
    error::require!(length > 0, "the file is empty");
    let mut plan = ConversionPlan::default();
    let (source, owned) = (path.display().to_string(), file.clone());
    let part = match format {
        Format::Gltf => return gltf::probe(file, cache),
        Format::Obj => {
            let obj = obj::Obj::probe(file, &mut plan.notes)?;
            let materials = obj.materials.clone();
            part(source, obj.size(), move || obj.load()).map(|part| part.with_images_of(&materials))
        }
        Format::Ply => {
            let (size, materials) = ply::probe(file)?;
            let declared = materials.clone();
            part(source, size, move || ply::load(&owned, &materials)).map(|part| part.with_images_of(&declared))
        }
        Format::Stl => part(source, stl::probe(file)?, move || stl::load(&owned)),
    }?;
    // These formats do not say which side of a face is its front.
    let part = part.with_any_winding();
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

//! Opens a mesh file by converting it into the user's cache.
//!
//! Each file has its own folder there, named by a hash of its path. The conversion's journal decides whether that
//! folder is up to date.

use std::{
    collections::HashSet,
    env,
    ffi::OsStr,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::mpsc::Sender,
};

use anyhow::Context;
use vgeo_build::{
    convert::{self, ConvertOptions, Progress, Report},
    import,
};
use vgeo_render::format::{Opened, Scene, source::Storage, texture::TEXTURE_EXTENSION};

use super::JobEvent;
use crate::{options::Up, state::grouped};

/// The most failures to list, and the most notes.
const MAX_NOTES: usize = 10;

pub(super) fn open_mesh(path: &Path, up: Up, events: &Sender<JobEvent>) -> anyhow::Result<Opened> {
    // Sending fails if the user has opened another scene meanwhile, which is fine.
    let send = |item| drop(events.send(item));
    let folder = folder_for(path, up)?;
    let name = path.file_name().unwrap_or_default().display();
    send(JobEvent::Progress(format!("Reading {name}"), None));
    let plan = import::import(&[path], false);

    // A second viewer of the same file waits here, and then finds the work done.
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("viewer.lock")));
    let _lock = lock
        .and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("{}: the cache cannot be written (VGEO_CACHE names another)", folder.display()))?;
    let on_progress = |Progress { triangles, triangles_done, texels, texels_done, .. }: Progress| {
        let (done, total, text) = match texels {
            0 => (triangles_done, triangles, format!("Converting {name}: about {} triangles", grouped(triangles))),
            _ => (texels_done, texels, format!("Converting the images of {name}: {} texels", grouped(texels))),
        };
        send(JobEvent::Progress(text, (done > 0).then(|| done as f32 / total as f32)));
    };
    let converted = convert::convert(plan, &folder, &ConvertOptions { up, ..ConvertOptions::default() }, on_progress)?;

    let Report { failures, image_failures, notes, .. } = &converted.report;
    let report = folder.join(Report::file_name(None));
    let failures: Vec<_> =
        failures.iter().chain(image_failures).map(|failure| format!("left out: {failure}")).collect();
    for (remarks, kind) in [(&failures, "left out"), (notes, "notes")] {
        remarks.iter().take(MAX_NOTES).for_each(|note| send(JobEvent::Note(note.clone())));
        if let more @ 1.. = remarks.len().saturating_sub(MAX_NOTES) {
            send(JobEvent::Note(format!("{kind}: {} more, listed in {}", grouped(more as u64), report.display())));
        }
    }
    let scene = Scene::open_blocking(&Storage::default(), &folder.as_path().into())?;
    remove_stale_files(&folder, &scene);
    Ok(Opened::Scene(Scene { name: path.display().to_string(), ..scene }.into()))
}

fn folder_for(path: &Path, up: Up) -> anyhow::Result<PathBuf> {
    let path = path.canonicalize().with_context(|| path.display().to_string())?;
    let chosen = env::var_os("VGEO_CACHE").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let cache = chosen.or_else(|| Some(dirs::cache_dir()?.join("vgeo")));
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(path.as_os_str().as_encoded_bytes(), up as u64);
    Ok(cache.context("this user has no cache folder; set VGEO_CACHE to one")?.join(format!("mesh-{hash:016x}")))
}

/// Deletes the containers and textures that the scene no longer uses. Otherwise every saved version of a mesh or an
/// image would stay in the cache.
fn remove_stale_files(folder: &Path, scene: &Scene) {
    let containers = scene.manifest.geometries.iter().map(|geometry| geometry.file.as_ref());
    let used: HashSet<&OsStr> =
        containers.chain(scene.manifest.textures.iter().map(|texture| texture.file.as_ref())).collect();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_data =
            entry.path().extension().is_some_and(|extension| extension == "vgeo" || extension == TEXTURE_EXTENSION);
        if is_data && !used.contains(&*entry.file_name()) {
            // If another process has it open, it is removed next time.
            let _ = fs::remove_file(entry.path());
        }
    }
}

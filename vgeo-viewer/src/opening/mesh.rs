//! Opens a mesh file by converting it into the [`Cache`]. The conversion's journal decides what is up to date.

use std::{fs, path::Path, sync::mpsc::Sender};

use anyhow::Context;
use vgeo_build::{
    convert::{self, ConvertError, ConvertOptions, Progress, Report},
    import,
};
use vgeo_render::format::{HeadsFile, Opened, Scene, source::Storage, texture::TEXTURE_EXTENSION};

use super::{
    JobEvent,
    cache::{Cache, Pin},
};
use crate::{options::Up, state::grouped};

/// The most failures to list, and the most notes.
const MAX_NOTES: usize = 10;

pub(super) fn open_mesh(cache: &Cache, path: &Path, up: Up, events: &Sender<JobEvent>) -> anyhow::Result<Opened> {
    // Sending fails if the user has opened another scene meanwhile, which is fine.
    let send = |item| drop(events.send(item));
    let name = path.file_name().unwrap_or_default().display();
    send(JobEvent::Progress(format!("Reading {name}"), None));
    let folder = cache.lock_folder(path, up)?;
    let on_progress = |Progress { triangles, triangles_done, texels, texels_done, .. }: Progress| {
        let (done, total, text) = match texels {
            0 => (triangles_done, triangles, format!("Converting {name}: about {} triangles", grouped(triangles))),
            _ => (texels_done, texels, format!("Converting the images of {name}: {} texels", grouped(texels))),
        };
        send(JobEvent::Progress(text, (done > 0).then(|| done as f32 / total as f32)));
    };
    let options = ConvertOptions { up, ..ConvertOptions::default() };
    let convert = || convert::convert(import::import(&[path], false), &folder.path, &options, on_progress);
    let converted = match convert() {
        // The converter replaces no file that it does not recognise. Here, that can only be a damaged one of its own.
        Err(ConvertError::InTheWay(damaged)) => {
            fs::remove_file(&damaged).with_context(|| damaged.display().to_string())?;
            folder.remove_files(|_| true);
            convert()
        }
        outcome => outcome,
    }?;

    let Report { failures, image_failures, notes, .. } = &converted.report;
    let report = folder.path.join(Report::file_name(None));
    let failures: Vec<_> =
        failures.iter().chain(image_failures).map(|failure| format!("left out: {failure}")).collect();
    for (remarks, kind) in [(&failures, "left out"), (notes, "notes")] {
        remarks.iter().take(MAX_NOTES).for_each(|note| send(JobEvent::Note(note.clone())));
        if let more @ 1.. = remarks.len().saturating_sub(MAX_NOTES) {
            send(JobEvent::Note(format!("{kind}: {} more, listed in {}", grouped(more as u64), report.display())));
        }
    }
    let mut scene = Scene::open_blocking(&Storage::default(), &folder.path.as_path().into())?;
    Pin::attach(&folder, &mut scene).with_context(|| folder.path.display().to_string())?;
    // These are named by their content, so each saved version of the mesh or of an image leaves some behind.
    let versioned = ["vgeo", TEXTURE_EXTENSION, HeadsFile::EXTENSION];
    folder.remove_files(|file| versioned.iter().any(|extension| file.extension() == Some(extension.as_ref())));
    cache.trim();
    Ok(Opened::Scene(Scene { name: path.display().to_string(), ..scene }.into()))
}

//! Opens pasted text and dropped files.

use std::path::Path;

use eframe::egui;
use vgeo_render::format::Manifest;

use crate::{
    Opening, Options, Session,
    link::{Audience, Link},
    platform,
};

/// Opens a camera link, a URL or a path. A link to the scene that is shown only moves the camera and sets the options.
pub(super) fn open_text(session: &mut Session, text: &str) -> anyhow::Result<()> {
    let options = match Link::parse(text)? {
        None => session.options_for(text.trim().into()),
        Some(link) => {
            let options = Options { size: session.options.size, ..link.options()? };
            if options.source.as_deref().is_none_or(|source| !platform::can_open(source)) {
                return session.adopt(options);
            }
            if is_shown(session, &options) {
                session.cancel_request();
                return session.adopt(options);
            }
            options
        }
    };
    session.open(options.clone(), Opening::start(&options));
    Ok(())
}

/// Whether opening the source of `options` would give what is drawn already.
fn is_shown(session: &Session, Options { source, up, .. }: &Options) -> bool {
    // Compare with both forms of the session's link, as either may differ from the text that was opened.
    let names_it =
        |audience| Link::parse(&session.link(audience)).is_ok_and(|own| own.is_some_and(|own| own.source == *source));
    let is_turned = *up != session.options.up && source.as_deref().is_some_and(platform::is_mesh_source);
    session.scene().is_some()
        && session.check().is_ok()
        && !is_turned
        && [Audience::Chosen, Audience::Anyone].into_iter().any(names_it)
}

/// Opens the main file among those dropped.
pub(super) fn open_dropped(session: &mut Session, context: &egui::Context) -> anyhow::Result<()> {
    let files = context.input_mut(|input| std::mem::take(&mut input.raw.dropped_files));
    if let Some(file) = files.iter().min_by_key(|file| rank(file.path())) {
        let options = session.options_for(file.path().display().to_string());
        session.open(options.clone(), platform::open_dropped(&**file, &options)?);
    }
    Ok(())
}

/// A dropped file's priority; the lowest is opened. A manifest may be dropped with its containers and report, and a
/// mesh with its buffers and images.
pub(super) fn rank(file: &Path) -> usize {
    let name = format!("/{}", file.file_name().unwrap_or_default().display()).to_lowercase();
    let endings =
        [&format!("/{}", Manifest::FILE_NAME), ".gltf", ".glb", ".obj", ".ply", ".stl", ".zip", ".vgeo", ".json"];
    endings.iter().take_while(|ending| !name.ends_with(**ending)).count()
}

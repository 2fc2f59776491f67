//! Dropped files, the title, links, traces and fatal errors in a browser.
//!
//! Text from a URL or a manifest reaches the document only as a text node or the title, never as markup.

use anyhow::{Context, anyhow, ensure};
use eframe::egui;
use vgeo_render::format::Location;
use wasm_bindgen::prelude::*;
use web_sys::HtmlAnchorElement;

use crate::{Opening, Options, link::SAMPLE};

/// Whether a browser can open `source`. A link from a desktop may name a local path; then only its pose and options are
/// used.
pub(crate) fn can_open(source: &str) -> bool {
    source == SAMPLE || matches!(source.parse(), Ok(Location::Url(_)))
}

pub(crate) fn is_mesh_source(_source: &str) -> bool {
    false
}

/// Opens a dropped container. A `blob:` URL supports range requests, so a file of any size opens at once.
pub(crate) fn open_dropped(file: &dyn egui::DroppedFile, _: &Options) -> anyhow::Result<Opening> {
    let name = file.path().display().to_string();
    ensure!(
        name.to_lowercase().ends_with(".vgeo"),
        "{name}: a page opens dropped .vgeo files only. Convert meshes with vgeo-convert, and serve scenes with vgeo-serve."
    );
    let blob = file.web_file().context("the browser gave no file")?;
    let url = web_sys::Url::create_object_url_with_blob(blob).map_err(js_error)?;
    Ok(Opening::dropped(url.parse()?, name))
}

pub(crate) fn set_title(_: &egui::Context, name: &str) {
    if let Ok(document) = document() {
        document.set_title(&format!("{name} - vgeo"));
    }
}

/// Makes a copied link the page's address, so that a reload or a bookmark keeps the view.
pub(crate) fn publish_link(link: &str) -> anyhow::Result<()> {
    if let Some(Ok(history)) = web_sys::window().map(|window| window.history()) {
        // A sandboxed frame may refuse.
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(link));
    }
    Ok(())
}

/// Hands the trace to the browser as a download.
pub(crate) fn save_trace(json: &str) -> anyhow::Result<String> {
    let blob = web_sys::Blob::new_with_str_sequence(&js_sys::Array::of1(&json.into())).map_err(js_error)?;
    let anchor: HtmlAnchorElement = document()?.create_element("a").map_err(js_error)?.unchecked_into();
    anchor.set_href(&web_sys::Url::create_object_url_with_blob(&blob).map_err(js_error)?);
    anchor.set_download("vgeo-trace.json");
    anchor.click();
    web_sys::Url::revoke_object_url(&anchor.href()).map_err(js_error)?;
    Ok("The trace was downloaded as vgeo-trace.json. Perfetto opens it.".into())
}

/// Shows a message in the page itself, for when there is no device to draw one. An empty one hides it.
pub(crate) fn fail(cause: &str) {
    if let Ok(message) = element("message") {
        message.set_text_content(Some(cause));
    }
}

/// Converts a JavaScript exception.
pub(crate) fn js_error(value: JsValue) -> anyhow::Error {
    let message = value.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    anyhow!("{}", message.or_else(|| value.as_string()).unwrap_or_else(|| format!("{value:?}")))
}

fn document() -> anyhow::Result<web_sys::Document> {
    web_sys::window().and_then(|window| window.document()).context("this is not a page")
}

pub(crate) fn element(id: &str) -> anyhow::Result<web_sys::Element> {
    document()?.get_element_by_id(id).with_context(|| format!("the page has no element {id:?}"))
}

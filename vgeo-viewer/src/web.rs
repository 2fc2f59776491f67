//! The page: its parameters, `window.vgeo`, and what the interactive viewer asks of a browser.
//!
//! Text from a URL or a manifest reaches the document only as a text node or the title, never as markup.

use anyhow::{Context, anyhow, ensure};
use eframe::egui;
use glam::DVec3;
use serde::Serialize;
use url::Url;
use vgeo_render::format::Location;
use wasm_bindgen::prelude::*;
use web_sys::{HtmlAnchorElement, HtmlCanvasElement};

use crate::{
    Opening, Options,
    link::{Link, SAMPLE},
    options, ui,
};

/// Starts the viewer on the page's `canvas` element.
pub fn main() {
    wasm_bindgen_futures::spawn_local(async {
        if let Err(error) = start().await {
            fail(&format!("{error:#}"));
        }
    });
}

async fn start() -> anyhow::Result<()> {
    let window = web_sys::window().context("this is not a page")?;
    let page = Url::parse(&window.location().href().map_err(thrown)?)?;
    let options = Link::of_page(&page)?.options()?;
    let opening = match options.source {
        Some(_) => Opening::start(&options),
        None => Opening::beside_page(page.join(".")?),
    };

    let canvas: HtmlCanvasElement = element("canvas")?.unchecked_into();
    if let Some(size) = options.size {
        let [width, height] = (size.0.as_dvec2() / window.device_pixel_ratio()).to_array();
        canvas.set_attribute("style", &format!("width: {width}px; height: {height}px")).map_err(thrown)?;
    }
    let create = |creation: &eframe::CreationContext| {
        let mut app = ui::App::new(creation, options, opening)?;
        app.session.page = Some(page);
        Ok(Box::new(app) as _)
    };
    let runner = eframe::WebRunner::new();
    let web = eframe::WebOptions { wgpu_options: ui::gpu_configuration(), dithering: false, ..Default::default() };
    runner.start(canvas, web, Box::new(create)).await.map_err(thrown).context("WebGPU could not be started")?;
    js_sys::Reflect::set(&window, &"vgeo".into(), &Api(runner).into()).map_err(thrown)?;
    fail("");
    Ok(())
}

fn thrown(value: JsValue) -> anyhow::Error {
    let message = value.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    anyhow!("{}", message.or_else(|| value.as_string()).unwrap_or_else(|| format!("{value:?}")))
}

fn document() -> anyhow::Result<web_sys::Document> {
    web_sys::window().and_then(|window| window.document()).context("this is not a page")
}

fn element(id: &str) -> anyhow::Result<web_sys::Element> {
    document()?.get_element_by_id(id).with_context(|| format!("the page has no element {id:?}"))
}

/// `window.vgeo`.
#[wasm_bindgen]
struct Api(eframe::WebRunner);

#[wasm_bindgen]
impl Api {
    /// All that the panel shows.
    pub fn state(&self) -> Result<JsValue, JsError> {
        self.with(|app| to_js(&app.session.state()))
    }

    /// Puts the camera at `eye`, looking at `at`. Both are arrays of three numbers.
    pub fn look(&self, eye: &[f64], at: &[f64]) -> Result<(), JsError> {
        self.with(|app| {
            ensure!(eye.len() == 3 && at.len() == 3, "look takes two arrays of three numbers");
            app.look(DVec3::from_slice(eye), DVec3::from_slice(at))
        })
    }

    /// Sets τ, in pixels.
    #[wasm_bindgen(js_name = setTau)]
    pub fn set_tau(&self, tau: f64) -> Result<(), JsError> {
        self.with(|app| {
            app.session.set_tau(options::checked_tau(tau)?);
            app.context.request_repaint();
            Ok(())
        })
    }

    /// The dropouts that were caught.
    pub fn caught(&self) -> Result<JsValue, JsError> {
        self.with(|app| to_js(&app.session.catcher.caught))
    }

    /// The catcher's entry for each frame.
    #[wasm_bindgen(js_name = catchLog)]
    pub fn catch_log(&self) -> Result<JsValue, JsError> {
        self.with(|app| to_js(&app.session.catcher.log))
    }
}

impl Api {
    fn with<T>(&self, call: impl FnOnce(&mut ui::App) -> anyhow::Result<T>) -> Result<T, JsError> {
        let outcome = self.0.app_mut().context("the viewer has stopped").and_then(|mut app| call(&mut app));
        outcome.map_err(|error| JsError::new(&format!("{error:#}")))
    }
}

fn to_js(value: &impl Serialize) -> anyhow::Result<JsValue> {
    js_sys::JSON::parse(&serde_json::to_string(value)?).map_err(thrown)
}

/// A link from a desktop may name a path. Its pose still suits the same scene from a server.
pub(crate) fn can_open(source: &str) -> bool {
    source == SAMPLE || matches!(source.parse(), Ok(Location::Url(_)))
}

pub(crate) fn converts(_source: &str) -> bool {
    false
}

/// A `blob:` URL answers requests for ranges, so a file of any size opens at once.
pub(crate) fn open_dropped(file: &dyn egui::DroppedFile, _: &Options) -> anyhow::Result<Opening> {
    let name = file.path().display().to_string();
    ensure!(
        name.to_lowercase().ends_with(".vgeo"),
        "{name}: a page opens dropped .vgeo files only. Convert meshes with vgeo-convert, and serve scenes with vgeo-serve."
    );
    let blob = file.web_file().context("the browser gave no file")?;
    let url = web_sys::Url::create_object_url_with_blob(blob).map_err(thrown)?;
    Ok(Opening::dropped(url.parse()?, name))
}

pub(crate) fn set_title(_: &egui::Context, name: &str) {
    if let Ok(document) = document() {
        document.set_title(&format!("{name} - vgeo"));
    }
}

/// A copied link also becomes the page's address, so that a reload or a bookmark keeps the view.
pub(crate) fn announce(link: &str) -> anyhow::Result<()> {
    if let Some(Ok(history)) = web_sys::window().map(|window| window.history()) {
        // A sandboxed frame may refuse.
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(link));
    }
    Ok(())
}

/// Hands the trace to the browser as a download.
pub(crate) fn save_trace(json: &str) -> anyhow::Result<String> {
    let blob = web_sys::Blob::new_with_str_sequence(&js_sys::Array::of1(&json.into())).map_err(thrown)?;
    let anchor: HtmlAnchorElement = document()?.create_element("a").map_err(thrown)?.unchecked_into();
    anchor.set_href(&web_sys::Url::create_object_url_with_blob(&blob).map_err(thrown)?);
    anchor.set_download("vgeo-trace.json");
    anchor.click();
    web_sys::Url::revoke_object_url(&anchor.href()).map_err(thrown)?;
    Ok("The trace was downloaded as vgeo-trace.json. Perfetto opens it.".into())
}

/// Shows a message in the page itself, for when there is no device to draw one. An empty one hides it.
pub(crate) fn fail(cause: &str) {
    if let Ok(message) = element("message") {
        message.set_text_content(Some(cause));
    }
}

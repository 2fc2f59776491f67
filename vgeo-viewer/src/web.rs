//! The browser's entry point: reads the page's parameters, starts the viewer and provides `window.vgeo`.

use anyhow::{Context, ensure};
use glam::DVec3;
use serde::Serialize;
use url::Url;
use wasm_bindgen::prelude::*;
use web_sys::HtmlCanvasElement;

use crate::{
    Opening,
    link::Link,
    options,
    platform::{element, fail, js_error},
    ui,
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
    let page = Url::parse(&window.location().href().map_err(js_error)?)?;
    let options = Link::of_page(&page)?.options()?;
    let opening = match options.source {
        Some(_) => Opening::start(&options),
        None => Opening::beside_page(page.join(".")?),
    };

    let canvas: HtmlCanvasElement = element("canvas")?.unchecked_into();
    if let Some(size) = options.size {
        let [width, height] = (size.0.as_dvec2() / window.device_pixel_ratio()).to_array();
        canvas.set_attribute("style", &format!("width: {width}px; height: {height}px")).map_err(js_error)?;
    }
    let create = |creation: &eframe::CreationContext| {
        let mut app = ui::App::new(creation, options, opening)?;
        app.session.page = Some(page);
        Ok(Box::new(app) as _)
    };
    let runner = eframe::WebRunner::new();
    let web = eframe::WebOptions { wgpu_options: ui::gpu_configuration(), dithering: false, ..Default::default() };
    runner.start(canvas, web, Box::new(create)).await.map_err(js_error).context("WebGPU could not be started")?;
    js_sys::Reflect::set(&window, &"vgeo".into(), &Api(runner).into()).map_err(js_error)?;
    fail("");
    Ok(())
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
    js_sys::JSON::parse(&serde_json::to_string(value)?).map_err(js_error)
}

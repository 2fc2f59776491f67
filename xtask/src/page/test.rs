//! The page in headless Chromium, against real servers, with the native viewer as the oracle for its pictures.

use std::{
    env,
    f64::consts::TAU,
    fmt::Write as _,
    fs::{self, File},
    io::{Cursor, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::{
    alpha_scene,
    browser::{Browser, wait_for},
    editable::{self, PAGE, START_SCRIPT},
    servers::{self, Served},
};

const SIZE: [u32; 2] = [192, 128];
/// Fixes every option whose default depends on the adapter, and turns off effects that take many frames to converge.
const OPTIONS: &str = "no-panel&no-taa&shadows=off&ao=off&raster=compute32&timing=off&size=192x128";
const FIRST_POSE: &str = "eye=0,1.6,2.2&at=0,0,0";
/// Where the scene's container lies in its file.
const OFFSET: u64 = 5 << 30;

struct Test {
    browser: Browser,
    page: Served,
    scene: Served,
    programs: PathBuf,
    folder: PathBuf,
    container: PathBuf,
}

pub fn run(page_folder: &Path, programs: &Path, chromium: &Path) -> anyhow::Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().to_owned();
    let container = make_scene(&folder, programs)?;
    let page = servers::serve(&program(programs, "vgeo-serve"), page_folder, None)?;
    let origin = page.url.trim_end_matches('/');
    let scene = servers::serve(&program(programs, "vgeo-serve"), &folder.join("scene"), Some(origin))?;
    let browser = Browser::start(chromium, &folder.join("profile"), SIZE)?;
    let mut test = Test { browser, page, scene, programs: programs.into(), folder, container };

    type Step = fn(&mut Test) -> anyhow::Result<()>;
    let steps: [(&str, Step); 10] = [
        ("an edited page is kept, and a foreign one refused", Test::keeps_an_edited_page),
        ("a scene past 4 GiB on another origin streams to the native picture", Test::streams),
        ("look and setTau change the picture", Test::obeys_scripts),
        ("the catcher logs, and a trace is downloaded", Test::diagnoses),
        ("a dropped container is read by ranges", Test::opens_a_dropped_file),
        ("a mask and a blended surface give their known colours", Test::draws_alpha),
        ("the console has no error", Test::has_a_clean_console),
        ("each kind of wrong server gets its own message", Test::explains_servers),
        ("with no scene, the sample is built", Test::builds_the_sample),
        ("a wrong parameter and a lack of WebGPU are explained, as text", Test::explains_itself),
    ];
    for (name, step) in steps {
        let start = Instant::now();
        step(&mut test).with_context(|| format!("failed: {name}; the console has {:#?}", test.browser.errors))?;
        println!("ok: {name} ({:.1} s)", start.elapsed().as_secs_f64());
    }
    Ok(())
}

fn program(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension(env::consts::EXE_EXTENSION)
}

fn succeed(command: &mut Command) -> anyhow::Result<()> {
    let status = command.stdout(Stdio::null()).status().with_context(|| format!("{command:?}"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Converts a ribbed torus into `folder/scene`, moves its container far into a sparse file, and returns the original.
fn make_scene(folder: &Path, programs: &Path) -> anyhow::Result<PathBuf> {
    let (rings, sides, mut mesh) = (192, 96, String::new());
    for index in 0..rings * sides {
        let [u, v] =
            [(index / sides, rings), (index % sides, sides)].map(|(at, of)| TAU * f64::from(at) / f64::from(of));
        let tube = 0.35 + 0.04 * (9.0 * u).sin() * (5.0 * v).cos();
        let radius = 1.0 + tube * v.cos();
        writeln!(mesh, "v {} {} {}", radius * u.sin(), tube * v.sin(), radius * u.cos())?;
    }
    for (ring, side) in (0..rings * sides).map(|index| (index / sides, index % sides)) {
        let corner = |(along, round): (u32, u32)| 1 + (ring + along) % rings * sides + (side + round) % sides;
        let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(corner);
        writeln!(mesh, "f {a} {b} {c} {d}")?;
    }
    let (source, scene) = (folder.join("torus.obj"), folder.join("scene"));
    fs::write(&source, mesh)?;
    succeed(
        Command::new(program(programs, "vgeo-convert")).arg(source).args(["--page-size", "2KiB", "-o"]).arg(&scene),
    )?;

    let mut manifest: Value = serde_json::from_slice(&fs::read(scene.join("scene.json"))?)?;
    let container = scene.join(manifest["geometries"][0]["file"].as_str().context("no geometry")?);
    let mut far = File::create(scene.join("far.vgeo"))?;
    far.seek(SeekFrom::Start(OFFSET))?;
    far.write_all(&fs::read(&container)?)?;
    manifest["geometries"][0]["file"] = json!("far.vgeo");
    manifest["geometries"][0]["offset"] = json!(OFFSET);
    fs::write(scene.join("scene.json"), manifest.to_string())?;
    Ok(container)
}

fn pixels(png: Vec<u8>) -> anyhow::Result<Vec<[u8; 3]>> {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().context("too large a picture")?];
    let frame = reader.next_frame(&mut bytes)?;
    ensure!([frame.width, frame.height] == SIZE, "the picture is {} × {}", frame.width, frame.height);
    Ok(bytes.chunks(frame.color_type.samples()).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect())
}

/// The share of pixels that differ by more than two GPUs' rounding does.
fn difference(a: &[[u8; 3]], b: &[[u8; 3]]) -> f64 {
    let differs = |(a, b): &(&[u8; 3], &[u8; 3])| (0..3).any(|channel| a[channel].abs_diff(b[channel]) > 8);
    a.iter().zip(b).filter(differs).count() as f64 / a.len() as f64
}

impl Test {
    fn message(&mut self) -> anyhow::Result<String> {
        Ok(self.browser.evaluate("document.getElementById('message').textContent")?.as_str().unwrap_or_default().into())
    }

    /// Waits until the JavaScript `condition` is true of `state`, and returns that state.
    fn state_when(&mut self, condition: &str) -> anyhow::Result<Value> {
        let script = format!("(state => state && ({condition}) ? state : null)(window.vgeo?.state())");
        let found = wait_for(condition, || {
            let message = self.message()?;
            ensure!(message.is_empty() || message.starts_with("Loading"), "the page says: {message}");
            Ok(Some(self.browser.evaluate(&script)?).filter(|state| !state.is_null()))
        });
        found.with_context(|| {
            format!("the state is {:?}", self.browser.evaluate("JSON.stringify(window.vgeo?.state())"))
        })
    }

    fn settled(&mut self, condition: &str) -> anyhow::Result<Value> {
        let state = self.state_when(&format!("state.error || state.frame.settled && {condition}"))?;
        ensure!(state["error"].is_null(), "{}", state["error"]);
        ensure!(state["cut"]["clamped"] == 0 && state["residency"]["failed_pages"] == 0, "detail is missing: {state}");
        Ok(state)
    }

    /// The page's picture, checked against what the native viewer draws from the page's own camera link.
    fn picture(&mut self, state: &Value) -> anyhow::Result<Vec<[u8; 3]>> {
        let (link, file) = (state["camera"]["link"].as_str().context("no link")?, self.folder.join("native.png"));
        succeed(Command::new(program(&self.programs, "vgeo-viewer")).arg(link).arg("--screenshot").arg(&file))?;
        let picture = pixels(self.browser.screenshot()?)?;
        let share = difference(&picture, &pixels(fs::read(file)?)?);
        ensure!(share < 0.005, "{:.2}% of the pixels differ from the native picture", 100.0 * share);
        Ok(picture)
    }

    fn paste(&mut self, text: &str) -> anyhow::Result<()> {
        let script = format!(
            "{{ const clipboardData = new DataTransfer(); clipboardData.setData('text/plain', {});
               document.getElementById('canvas').focus();
               document.dispatchEvent(new ClipboardEvent('paste', {{ clipboardData }})); }}",
            json!(text)
        );
        self.browser.evaluate(&script).map(drop)
    }

    fn keeps_an_edited_page(&mut self) -> anyhow::Result<()> {
        let folder = self.folder.join("edited");
        editable::write(&folder)?;
        for name in [PAGE, START_SCRIPT] {
            let edited = fs::read_to_string(folder.join(name))?.replace("Loading", "Fetching");
            fs::write(folder.join(name), &edited)?;
            editable::write(&folder)?;
            ensure!(fs::read_to_string(folder.join(name))? == edited, "{name} was replaced");
        }
        fs::write(folder.join(PAGE), "<p>Mine</p>")?;
        ensure!(editable::write(&folder).is_err(), "a foreign page was accepted");
        Ok(())
    }

    fn streams(&mut self) -> anyhow::Result<()> {
        self.browser.visit(&format!("{}?scene={}&{OPTIONS}&{FIRST_POSE}&tau=0.25", self.page.url, self.scene.url))?;
        let state = self.settled("true")?;
        ensure!(state["residency"]["resident_pages"].as_u64() > Some(3), "nothing streamed: {state}");
        self.picture(&state).map(drop)
    }

    fn obeys_scripts(&mut self) -> anyhow::Result<()> {
        let first = pixels(self.browser.screenshot()?)?;
        self.browser.evaluate("vgeo.look([2.5, -0.4, 0.3], [0, 0, 0])")?;
        let fine = self.settled("state.camera.eye[0] == 2.5")?;
        let moved = self.picture(&fine)?;
        ensure!(difference(&first, &moved) > 0.1, "look changed too little");

        self.browser.evaluate("vgeo.setTau(64)")?;
        let coarse = self.settled("state.cut.tau == 64")?;
        ensure!(difference(&moved, &self.picture(&coarse)?) > 0.01, "setTau changed too little");
        let [fine, coarse] = [fine, coarse].map(|state| state["cut"]["triangles_drawn"].as_u64());
        ensure!(coarse < fine, "{coarse:?} triangles are no fewer than {fine:?}");
        for wrong in ["vgeo.setTau(NaN)", "vgeo.look([1, 2], [0, 0, 0])", "vgeo.look([1, 1, 1], [1, 1, 1])"] {
            ensure!(self.browser.evaluate(wrong).is_err(), "`{wrong}` was accepted");
        }
        Ok(())
    }

    fn diagnoses(&mut self) -> anyhow::Result<()> {
        self.browser.call("Page.setDownloadBehavior", json!({ "behavior": "allow", "downloadPath": self.folder }))?;
        self.paste(&format!("vgeo:?{OPTIONS}&{FIRST_POSE}&tau=64&catch=0.01"))?;
        self.browser.press('t')?;
        self.state_when("state.capturing && vgeo.catchLog().filter(frame => frame.dropped === 0).length > 2")?;
        ensure!(self.browser.evaluate("vgeo.caught()")? == json!([]), "a still picture had a dropout");
        self.browser.press('t')?;
        let trace = wait_for("the trace", || {
            Ok(fs::read(self.folder.join("vgeo-trace.json")).ok().filter(|text| !text.is_empty()))
        })?;
        ensure!(serde_json::from_slice::<Value>(&trace)?["otherData"]["tau"] == 64.0, "the trace does not note τ");
        self.paste(&format!("vgeo:?{OPTIONS}&tau=64"))?;
        self.state_when("state.options.catch === null").map(drop)
    }

    fn opens_a_dropped_file(&mut self) -> anyhow::Result<()> {
        let (file, before) = (self.folder.join("dropped.vgeo"), self.settled("true")?);
        let length = fs::copy(&self.container, &file)?;
        self.browser.drop_file(&file)?;
        let state = self.settled("state.scene.name.endsWith('dropped.vgeo')")?;
        let [before, after] = [&before, &state].map(|state| state["residency"]["bytes_read"].as_u64().unwrap_or(0));
        ensure!(after - before < length / 2, "{} of its {length} bytes were read", after - before);
        self.browser.evaluate("vgeo.setTau(0.1)")?;
        self.settled(&format!("state.cut.tau == 0.1 && state.residency.bytes_read > {after}")).map(drop)
    }

    /// The scene opens in the page that is running, which saves starting another.
    fn draws_alpha(&mut self) -> anyhow::Result<()> {
        let mut convert = Command::new(program(&self.programs, "vgeo-convert"));
        succeed(convert.arg(alpha_scene::write(&self.folder)?).arg("-o").arg(self.folder.join("scene/alpha")))?;
        self.paste(&format!("vgeo:?scene={}alpha/scene.json&{OPTIONS}&{}", self.scene.url, alpha_scene::VIEW))?;
        self.settled("state.scene.name.includes('/alpha/')")?;
        alpha_scene::check(&pixels(self.browser.screenshot()?)?, SIZE)
    }

    fn has_a_clean_console(&mut self) -> anyhow::Result<()> {
        ensure!(self.browser.errors.is_empty(), "the console has errors");
        Ok(())
    }

    fn explains_servers(&mut self) -> anyhow::Result<()> {
        const OPEN: &str = "Access-Control-Allow-Origin: *\r\n";
        let wrong = [
            (servers::fixed_response("200 OK", OPEN, &self.container)?, "answered 200"),
            (servers::fixed_response("206 Partial Content", OPEN, &self.container)?, "Access-Control-Expose-Headers"),
            (servers::fixed_response("206 Partial Content", "", &self.container)?, "Access-Control-Allow-Origin"),
            (format!("{}missing.vgeo", self.scene.url), "404"),
        ];
        for (url, cause) in wrong {
            self.paste(&url)?;
            let state = self.state_when(&format!("state.error?.includes({})", json!(url)))?;
            ensure!(state["error"].to_string().contains(cause), "{} does not say {cause:?}", state["error"]);
        }
        Ok(())
    }

    fn builds_the_sample(&mut self) -> anyhow::Result<()> {
        self.browser.visit(&format!("{}?{OPTIONS}&tau=4", self.page.url))?;
        let state = self.settled("state.scene.name == 'the sample'")?;
        ensure!(state["cut"]["triangles_drawn"].as_u64() > Some(1000), "too little is drawn: {state}");
        Ok(())
    }

    fn explains_itself(&mut self) -> anyhow::Result<()> {
        self.browser.visit(&format!("{}?tau=<img src=x>", self.page.url))?;
        wait_for("the parameter's message", || Ok(self.message()?.contains("<img src=x>").then_some(())))?;
        ensure!(self.browser.evaluate("document.images.length")? == 0, "a parameter became markup");

        let source = "delete Navigator.prototype.gpu";
        self.browser.call("Page.addScriptToEvaluateOnNewDocument", json!({ "source": source }))?;
        self.browser.visit(&self.page.url.clone())?;
        wait_for("the message about WebGPU", || Ok(self.message()?.contains("needs WebGPU").then_some(())))
    }
}

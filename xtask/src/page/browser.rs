//! One tab of headless Chromium, driven over the DevTools protocol.

use std::{
    fs,
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::servers::KillOnDrop;

/// This is long because the software GPU compiles every shader on a CPU core, which may be busy with other work.
const TIMEOUT: Duration = Duration::from_secs(300);

const FLAGS: [&str; 12] = [
    "--headless",
    "--enable-unsafe-webgpu",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--disable-gpu-watchdog",
    "--remote-debugging-port=0",
    // The sandbox does not work as root or in most containers. Instead, the next flags confine the browser to loopback.
    "--no-sandbox",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-dev-shm-usage",
];

pub struct Browser {
    socket: WebSocket<TcpStream>,
    session: Option<String>,
    last_id: u64,
    /// What the console has shown as errors.
    pub errors: Vec<String>,
    _process: KillOnDrop,
}

/// Polls `attempt` until it returns a value, and fails after [`TIMEOUT`].
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> anyhow::Result<Option<T>>) -> anyhow::Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt()? {
            return Ok(found);
        }
        ensure!(start.elapsed() < TIMEOUT, "timed out waiting for {what}");
        thread::sleep(Duration::from_millis(100));
    }
}

impl Browser {
    pub fn start(program: &Path, profile: &Path, [width, height]: [u32; 2]) -> anyhow::Result<Self> {
        let mut command = Command::new(program);
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display())).arg("about:blank");
        let mut process = KillOnDrop(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        let (port, path) = wait_for("Chromium to start", || {
            ensure!(process.0.try_wait()?.is_none(), "{} ended at once", program.display());
            let text = fs::read_to_string(profile.join("DevToolsActivePort")).unwrap_or_default();
            Ok(text.split_once('\n').map(|(port, path)| (port.to_owned(), path.to_owned())))
        })?;
        let stream = TcpStream::connect(format!("127.0.0.1:{port}"))?;
        stream.set_read_timeout(Some(TIMEOUT))?;
        let (socket, _) = tungstenite::client(format!("ws://127.0.0.1:{port}{path}"), stream)?;
        let mut browser = Self { socket, session: None, last_id: 0, errors: Vec::new(), _process: process };

        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))?;
        let attached =
            browser.call("Target.attachToTarget", json!({ "targetId": tab["targetId"], "flatten": true }))?;
        browser.session = attached["sessionId"].as_str().map(String::from);
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        browser.call("Emulation.setDeviceMetricsOverride", metrics)?;
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }))?;
        Ok(browser)
    }

    pub fn call(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        let mut request = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = json!(session);
        }
        self.socket.send(request.to_string().into())?;
        loop {
            let mut message: Value =
                serde_json::from_slice(&self.socket.read().context(method.to_owned())?.into_data())?;
            if message["id"] == self.last_id {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
            let event = &message["params"];
            if message["method"] == "Runtime.exceptionThrown"
                || event["type"] == "error"
                || event["entry"]["level"] == "error"
            {
                self.errors.push(event.to_string());
            }
        }
    }

    /// The value of a JavaScript expression.
    pub fn evaluate(&mut self, expression: &str) -> anyhow::Result<Value> {
        let request = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut answer = self.call("Runtime.evaluate", request)?;
        if let Some(thrown) = answer.get("exceptionDetails") {
            bail!("`{expression}` threw {}", thrown["exception"]["description"]);
        }
        Ok(answer["result"]["value"].take())
    }

    pub fn visit(&mut self, url: &str) -> anyhow::Result<()> {
        self.evaluate("window.isOldPage = true")?;
        self.call("Page.navigate", json!({ "url": url }))?;
        let has_loaded = "!window.isOldPage && document.readyState == 'complete'";
        // Evaluation fails while one page replaces another, so an error only means "not yet".
        wait_for(url, || Ok(self.evaluate(has_loaded).is_ok_and(|value| value == true).then_some(())))
    }

    /// The PNG of what is on the screen.
    pub fn screenshot(&mut self) -> anyhow::Result<Vec<u8>> {
        let shot = self.call("Page.captureScreenshot", json!({ "format": "png" }))?;
        Ok(BASE64_STANDARD.decode(shot["data"].as_str().context("no screenshot")?)?)
    }

    pub fn press(&mut self, key: char) -> anyhow::Result<()> {
        for kind in ["keyDown", "keyUp"] {
            let code = format!("Key{}", key.to_ascii_uppercase());
            self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key, "code": code }))?;
        }
        Ok(())
    }

    pub fn drop_file(&mut self, file: &Path) -> anyhow::Result<()> {
        let data = json!({ "items": [], "files": [file], "dragOperationsMask": 1 });
        for kind in ["dragEnter", "dragOver", "drop"] {
            self.call("Input.dispatchDragEvent", json!({ "type": kind, "x": 20, "y": 20, "data": data }))?;
        }
        Ok(())
    }
}

impl Drop for Browser {
    /// Closes the browser properly, because killing it would leave its helper processes running for a while.
    fn drop(&mut self) {
        self.session = None;
        let _ = self.call("Browser.close", json!({}));
    }
}

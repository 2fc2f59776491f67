//! Nothing that a server says makes the client read a local file.
//!
//! A whole scene lies on the disk, outside what is served, so a name that reached it would open. Every spelling is
//! refused, or is asked of the same server, which has no such file. None names another host.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use vgeo_tools::serve::{Response, Server, full};

use super::{
    client::{editing, redirect},
    scenes::{check, open, write},
};

const CONTAINER: &str = "local.vgeo";

/// The local scene's folder, and its manifest.
fn local_scene() -> (TempDir, Value) {
    let folder = tempfile::tempdir().unwrap();
    let containers = write(folder.path(), 1);
    check(&open(folder.path().to_str().unwrap()).unwrap(), &containers);
    fs::write(folder.path().join(CONTAINER), &containers[0]).unwrap();
    fs::write(folder.path().join("vgeo-index.json"), json!({ "scenes": [CONTAINER] }).to_string()).unwrap();
    let manifest = serde_json::from_slice(&fs::read(folder.path().join("scene.json")).unwrap()).unwrap();
    (folder, manifest)
}

fn spellings(file: &Path) -> Vec<String> {
    let path = file.to_str().unwrap().replace('\\', "/");
    let path = path.trim_start_matches('/');
    let schemes =
        ["file:///", "FILE:/", "file:", "file://localhost/", "fi\tle:///", "%66ile:///", "blob:file:///", "C:/"];
    let climbs = ["../", r"..\", "%2e%2e/", "..%2f", "%252e%252e/", "..;/", ".. /", "\u{ff0e}\u{ff0e}/"];
    let starts = ["", "/", "./", "~/", "%2f", r"\"].into_iter().chain(schemes).map(String::from);
    starts.chain(climbs.map(|climb| climb.repeat(20))).map(|start| start + path).collect()
}

/// Serves an empty folder, plus the scripted responses in `answers`.
struct ScriptedServer {
    server: Server,
    answers: Arc<Mutex<Vec<(&'static str, Response)>>>,
    _folder: TempDir,
}

impl ScriptedServer {
    fn start() -> Self {
        let (folder, answers) = (tempfile::tempdir().unwrap(), Arc::<Mutex<Vec<(&str, Response)>>>::default());
        let left = answers.clone();
        let server = editing(&folder, move |request, response| {
            if let Some((_, answer)) = left.lock().unwrap().pop_if(|(path, _)| *path == request.uri().path()) {
                *response = answer;
            }
        });
        Self { server, answers, _folder: folder }
    }

    /// Opens the server's folder, which gives `answers` in order, and asserts that no byte of a container is read.
    fn assert_confined(&self, spelling: &str, answers: impl Into<Vec<(&'static str, Response)>>) {
        *self.answers.lock().unwrap() = answers.into().into_iter().rev().collect();
        let message = match open(&self.server.url()) {
            Ok(scene) => {
                assert!(scene.containers[0].head.is_none(), "{spelling:?} gave the heads");
                scene.containers[0].source.read_all_blocking().expect_err(spelling).to_string()
            }
            Err(error) => error.to_string(),
        };
        let causes = ["not a path below", "which is not followed", "no such file (HTTP 404)"];
        assert!(causes.iter().any(|cause| message.contains(cause)), "{spelling:?}: {message}");
        assert!(self.answers.lock().unwrap().is_empty(), "{spelling:?}: an answer was never asked for");
    }
}

fn text(json: &Value) -> Response {
    hyper::Response::new(full(json.to_string()))
}

#[test]
fn no_name_in_a_manifest_or_an_index_reaches_a_local_file() {
    let ((folder, manifest), scripted) = (local_scene(), ScriptedServer::start());
    let heads = manifest["heads"]["file"].as_str().unwrap();
    for (pointer, file) in [("/geometries/0/file", CONTAINER), ("/heads/file", heads)] {
        for spelling in spellings(&folder.path().join(file)) {
            let mut manifest = manifest.clone();
            *manifest.pointer_mut(pointer).unwrap() = json!(spelling);
            scripted.assert_confined(&spelling, [("/scene.json", text(&manifest))]);
        }
    }
    for spelling in ["scene.json", CONTAINER].iter().flat_map(|file| spellings(&folder.path().join(file))) {
        scripted.assert_confined(&spelling, [("/vgeo-index.json", text(&json!({ "scenes": [spelling] })))]);
    }
}

#[test]
fn no_redirect_reaches_a_local_file() {
    let ((folder, mut manifest), scripted) = (local_scene(), ScriptedServer::start());
    let heads = std::mem::replace(&mut manifest["heads"]["file"], json!("heads"));
    manifest["geometries"][0]["file"] = json!("container");
    for (asked, file) in [("/scene.json", "scene.json"), ("/vgeo-index.json", "vgeo-index.json")] {
        for spelling in spellings(&folder.path().join(file)) {
            scripted.assert_confined(&spelling, [(asked, redirect(&spelling))]);
        }
    }
    for (asked, file) in [("/heads", heads.as_str().unwrap()), ("/container", CONTAINER)] {
        for spelling in spellings(&folder.path().join(file)) {
            scripted.assert_confined(&spelling, [("/scene.json", text(&manifest)), (asked, redirect(&spelling))]);
        }
    }
}

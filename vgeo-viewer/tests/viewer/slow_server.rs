//! A run that waits for its server says so, and draws few frames meanwhile.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use vgeo_tools::serve::{Request, ServeOptions, Server, Site};

use crate::support::{Folder, number};

#[test]
fn a_run_that_waits_for_pages_says_so_and_pauses_between_frames() {
    assert_waits_calmly(|range| !range.starts_with(b"bytes=0-"));
}

#[test]
fn a_run_that_waits_for_its_source_to_open_says_so() {
    assert_waits_calmly(|_| true);
}

/// The server holds back the ranges that `is_held` accepts, until the viewer has printed a message.
fn assert_waits_calmly(is_held: fn(&[u8]) -> bool) {
    let (folder, is_holding) = (Folder::new(), Arc::new(AtomicBool::new(true)));
    let holding = is_holding.clone();
    let handle = move |request: Request, site: Arc<Site>| {
        let is_held = request.headers().get("range").is_some_and(|range| is_held(range.as_bytes()));
        let holding = holding.clone();
        async move {
            while is_held && holding.load(Relaxed) {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Ok(site.respond(&request))
        }
    };
    let server = Server::start_with(&ServeOptions::new(folder.path("")), handle).unwrap();
    let words = format!("{}torus.vgeo --size 32x32 --tau 0.1 --no-taa --state state.json", server.url());
    let mut viewer = folder.viewer(&words).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(viewer.stderr.take().unwrap()).lines();
    let first = messages.next();
    is_holding.store(false, Relaxed);
    assert!(viewer.wait().unwrap().success() && first.unwrap().unwrap().contains("still waiting"));

    // The note comes after five seconds of pauses, in which a spinning viewer would draw hundreds of frames.
    let state = folder.json("state.json");
    assert!(number(&state["frame"]["number"]) < 200.0 && state["cut"]["clamped"] == 0, "{}", state["frame"]);
}

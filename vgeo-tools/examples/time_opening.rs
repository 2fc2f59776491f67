//! Times opening the scene in a folder, from disk and over HTTP with 20 ms added to every response.
//!
//! `cargo run --release -p vgeo-tools --example time_opening -- FOLDER`

use std::{
    path::PathBuf,
    sync::mpsc,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use vgeo_format::{
    Location, Manifest, Scene,
    source::{HttpOptions, Reply, Storage},
};
use vgeo_tools::serve::FaultyServer;

const RUNS: u64 = 9;

fn main() -> anyhow::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("name a folder that holds a scene")?);
    let server = FaultyServer::start(&folder, 0)?;
    server.set_latency(Duration::from_millis(20));
    let (disk, options) = (Location::from(folder), HttpOptions::default());
    for (route, location, options) in [
        ("disk", &disk, options.clone()),
        ("HTTP/2", &server.location(), options.clone().h2c(true)),
        ("HTTP/1.1, 6 connections", &server.location(), options.max_connections(6)),
    ] {
        let open = || Scene::open_blocking(&Storage::with_http(options.clone()), location);
        let (requests, bytes) = (server.requests(), server.bytes());
        let opening = median(|| Ok(open().map(drop)?))?;
        let (requests, bytes) = ((server.requests() - requests) / RUNS, (server.bytes() - bytes) / RUNS);
        let (call, all) = read_every_container(&open()?)?;
        println!("{route}: open in {opening:.1?}, {requests} requests, {bytes} bytes");
        println!("    8 KiB of every container in {all:.1?}; starting a read takes {call:.1?}");
    }

    let mut manifest = Scene::open_blocking(&Storage::default(), &disk)?.manifest;
    for count in [manifest.instances.len(), 100_000, 1_000_000] {
        manifest.instances = manifest.instances.iter().cycle().take(count).cloned().collect();
        let text = manifest.to_json()?;
        let parsing = median(|| Ok(Manifest::parse(&text).map(drop)?))?;
        println!("a manifest of {count} instances: {} bytes, parsed in {parsing:.1?}", text.len());
    }
    Ok(())
}

fn median(work: impl Fn() -> anyhow::Result<()>) -> anyhow::Result<Duration> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..RUNS).map(time).collect::<anyhow::Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

/// The mean time of a call to `read`, and the time until all are answered.
fn read_every_container(scene: &Scene) -> anyhow::Result<(Duration, Duration)> {
    let ((sender, answers), start) = (mpsc::channel(), Instant::now());
    let mut tickets = Vec::new();
    for container in &scene.containers {
        let sender = sender.clone();
        let (reply, ticket) = Reply::new(move |answer| sender.send(answer.is_ok()).unwrap_or_default());
        container.source.read(0..8192, reply);
        tickets.push(ticket);
    }
    let call = start.elapsed() / tickets.len().max(1) as u32;
    ensure!(answers.iter().take(tickets.len()).all(|succeeded| succeeded), "a read failed");
    Ok((call, start.elapsed()))
}

//! The runtime as another engine meets it: on its device, in its frames, attachments and shaders.

mod attachments;
mod examples;
mod frames;
mod handles;
mod layers;
mod surface;

use std::process::Command;

use vgeo_render::{Runtime, Target};

#[test]
fn what_an_engine_holds_can_cross_threads() {
    fn crosses<T: Send + Sync>() {}
    crosses::<Runtime>();
    crosses::<Target>();
    crosses::<vgeo_cut::ViewCut>();
    crosses::<vgeo_render::Error>();
}

#[test]
fn the_runtime_brings_no_window_panel_command_line_network_or_native_code() {
    let arguments = "tree --offline --package vgeo-render --edges normal,build --prefix none".split(' ');
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let tree = String::from_utf8(output.stdout).unwrap();
    let crates: Vec<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    assert!(crates.contains(&"wgpu") && crates.contains(&"vgeo-residency"));
    for unwanted in ["winit", "egui", "clap", "tokio", "hyper", "cc", "cmake", "meshopt", "vgeo-build"] {
        assert!(!crates.contains(&unwanted), "the runtime depends on {unwanted}");
    }
}

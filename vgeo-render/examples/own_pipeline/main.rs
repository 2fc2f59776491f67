//! Draws a scene through the host's own render pipeline, with an alpha test and two-pass occlusion culling.
//!
//! Of vgeo it uses only `vgeo-cut`, and `vgeo-residency` through it. Every other instance has holes punched by its UVs.
//!
//! `cargo run --release --example own_pipeline -- SCENE OUT.png`

#[path = "../host/mod.rs"]
mod host;

use host::{Host, Result, SIZE};
use vgeo_cut::{CutStats, DepthSource, Pass, Scene, View, ViewCut, format, wgpu};

/// The bind group in which the shaders find the cut.
const CUT_GROUP: u32 = 0;

/// Draws the scene at a path into a PNG file, and gives the last frame's counts.
pub fn run(path: &str, out: &str) -> Result<CutStats> {
    let opened = format::Scene::open_blocking(&Default::default(), &path.parse()?)?;
    let view = View::of_camera(&opened.manifest.camera.ok_or("the scene has no camera")?, SIZE);

    let host = Host::new()?;
    let mut scene = Scene::new(&host.device, &host.queue)?;
    scene.add_scene(&opened)?;
    let mut cut = ViewCut::new(&scene);
    // No vertex buffers, since the shader pulls its vertices from the cut. Depth is reversed.
    let wgsl = vgeo_cut::wgsl::drawn(CUT_GROUP) + include_str!("punched.wgsl");
    let pipeline = host.pipeline(&wgsl, &[Some(scene.drawn_layout())], &[], wgpu::CompareFunction::Greater);
    let draw = |encoder: &mut wgpu::CommandEncoder, cut: &ViewCut, pass| {
        let mut render = host.pass(encoder, (pass == Pass::First).then_some(0.0));
        render.set_pipeline(&pipeline);
        cut.draw(&mut render, CUT_GROUP, pass);
    };

    while !scene.is_settled() {
        let mut encoder = host.device.create_command_encoder(&Default::default());
        scene.begin_frame();
        cut.prepare(&scene, &view)?;

        // What the previous frame's depth does not hide.
        cut.select(&mut encoder.begin_compute_pass(&Default::default()), Pass::First);
        draw(&mut encoder, &cut, Pass::First);

        // The rest is tested against the depth just drawn. That has the holes in it, so what they show is kept.
        if cut.has_second_pass() {
            let mut compute = encoder.begin_compute_pass(&Default::default());
            cut.build_pyramid(&mut compute, DepthSource::Texture(host.depth.clone()));
            cut.select(&mut compute, Pass::Second);
            drop(compute);
            draw(&mut encoder, &cut, Pass::Second);
        }

        cut.finish(&mut encoder);
        scene.end_frame(&mut encoder);
        host.submit(encoder)?;
    }
    if scene.residency().stats().failed_geometries > 0 {
        return Err("some containers did not open".into());
    }
    host.screenshot(out)?;
    Ok(cut.stats())
}

fn main() -> Result<()> {
    let [_, scene, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: own_pipeline SCENE OUT.png".into());
    };
    println!("{} triangles were drawn.", run(scene, out)?.triangles_drawn);
    Ok(())
}

//! Streams the site while the camera jumps between its poses, and compares each picture with the site's colour function.

use std::{path::Path, time::Instant};

use rayon::prelude::*;
use vgeo_render::{
    Budgets, Colors, View,
    format::{Manifest, Scene},
    glam::{Vec3, uvec2},
};

use super::{GIGATEXELS, TRIANGLES, color::blurred_color_at, generate, image::srgb_from_linear, poses};
use crate::{
    Options, converting, drawing,
    field::HD,
    rig::Rig,
    streaming::Served,
    table::{Table, megabytes},
};

const VRAM_BYTES: u64 = 256 << 20;
/// Every this-many-th pixel is compared.
const PIXEL_STRIDE: usize = 7;

/// Generates and converts the site, unless the folder has a scene.
fn ensure(table: &mut Table, folder: &Path, scale: f64) -> anyhow::Result<Scene> {
    if folder.join(Manifest::FILE_NAME).exists() {
        return converting::open(folder);
    }
    let source = tempfile::tempdir()?;
    table.row("the site", generate(source.path(), (TRIANGLES as f64 * scale) as u64, GIGATEXELS * scale)?);
    let plan = vgeo_build::import::import(&[source.path()], false);
    converting::measure(table, "converting the site", plan, folder, Default::default())
}

pub fn run(table: &mut Table, options: &Options, folder: &Path) -> anyhow::Result<()> {
    let scene = ensure(table, folder, options.site_scale)?;
    jump(table, options, &scene, folder, true)?;
    jump(table, options, &scene, folder, false)
}

/// Starts cold at the first pose, and jumps to each of the others. Without TAA, it then times the drawing of one.
fn jump(table: &mut Table, options: &Options, scene: &Scene, folder: &Path, taa: bool) -> anyhow::Result<()> {
    let views = poses().map(|(name, camera)| (name, View::of_camera(&camera, HD)));
    let (mut rig, served) = (Rig::new(table)?, Served::over_http2(folder)?);
    let budgets = Budgets { vram_bytes: VRAM_BYTES, ..rig.runtime.scene().residency().budgets() };
    rig.runtime.scene_mut().set_budgets(budgets)?;
    (rig.look.colors, rig.look.taa) = (Colors::BaseColor, taa);
    let mut before = rig.compile_pipelines_for(scene, &views[0].1)?;

    for (index, (name, view)) in views.iter().enumerate() {
        let name = format!("site{}, {name}", if taa { " with TAA" } else { "" });
        let (start, bytes_before, requests_before) = (Instant::now(), served.server.bytes(), served.server.requests());
        if index == 0 {
            served.open(&mut rig, view)?;
        }
        rig.converge(view)?;
        let (seconds, stats) = (start.elapsed().as_secs_f64(), rig.runtime.scene().residency().stats());
        let measured = format!(
            "settled in {seconds:.2} s on {}, of which {} are textures, in {} requests; {} in VRAM, with {} tiles; \
             {} blocks refused; {:.2}M triangles; {:.1} dB",
            megabytes(served.server.bytes() - bytes_before),
            megabytes(stats.texture_bytes_read - before.texture_bytes_read),
            served.server.requests() - requests_before,
            megabytes(stats.vram_bytes),
            stats.resident_tiles,
            stats.refused,
            f64::from(rig.target.stats().triangles_drawn) * 1e-6,
            psnr(&rig, view)?,
        );
        table.row(format_args!("{name}, over HTTP/2, 20 ms"), measured);
        rig.save_picture(options, &name)?;
        before = stats;
    }
    if taa {
        return Ok(());
    }
    rig.look.colors = Colors::default();
    let (name, view) = views[1];
    drawing::measure(table, options, &mut rig, scene, &format!("site, {name}"), crate::town::swaying(view))
}

/// The picture's PSNR against the colour function, taken where its depth puts each pixel and blurred to a pixel's size.
fn psnr(rig: &Rig, view: &View) -> anyhow::Result<f64> {
    let (picture, depth) = (rig.target.read_picture(&rig.runtime)?, rig.target.read_depth(&rig.runtime)?);
    let squared_error = |index: usize| {
        let (origin, step) = view.ray(uvec2(index as u32 % view.size.x, index as u32 / view.size.x).as_dvec2() + 0.5);
        let distance = f64::from(depth[index]);
        let footprint = (distance / view.pixels_per_unit()) as f32;
        let expected = blurred_color_at((origin + step * distance).as_vec3(), footprint).map(srgb_from_linear);
        let drawn = Vec3::from_slice(&picture[index].map(f32::from)) / 255.0;
        f64::from(drawn.distance_squared(expected)) / 3.0
    };
    let covered = (0..depth.len()).into_par_iter().step_by(PIXEL_STRIDE).filter(|&index| depth[index] > 0.0);
    let errors: Vec<f64> = covered.map(squared_error).collect();
    Ok(-10.0 * (errors.iter().sum::<f64>() / errors.len() as f64).log10())
}

//! The town: generating it, and drawing it.

use std::path::Path;

use anyhow::{Context, ensure};
use vgeo_build::{BuildOptions, town::Town};
use vgeo_render::{
    Culling, Look, View,
    format::{DEFAULT_PAGE_BYTES, Head, Manifest, Scene},
    glam::{DVec3, UVec2, dvec3, uvec2},
};

use crate::{
    Options,
    converting::{self, open},
    drawing,
    rig::Rig,
    table::{Table, megabytes},
};

pub const SIZE: UVec2 = uvec2(1578, 746);

pub fn generate(table: &mut Table, folder: &Path, scale: f64, page_bytes: u32, textures: bool) -> anyhow::Result<()> {
    let town = Town::new(scale, Town::SEED)?;
    let town = if textures { town } else { town.without_textures() };
    let name = format!("generating and converting the town at scale {scale}");
    converting::measure(table, &name, town.into_plan(), folder, BuildOptions { page_bytes, ..Default::default() })?;
    Ok(())
}

/// Generates the town unless the folder has it.
pub fn ensure(table: &mut Table, folder: &Path, scale: f64) -> anyhow::Result<()> {
    if !folder.join(Manifest::FILE_NAME).exists() {
        return generate(table, folder, scale, DEFAULT_PAGE_BYTES, true);
    }
    let heads = open(folder)?.containers.into_iter().filter_map(|container| Head::parse(&container.head?).ok());
    let planned: u64 = Town::new(scale, Town::SEED)?.meshes.iter().map(|mesh| mesh.triangles).sum();
    let is_town = heads.map(|head| head.source_triangles).sum::<u64>() == planned;
    ensure!(is_town, "{} holds a scene that is not the town at scale {scale}", folder.display());
    Ok(())
}

pub fn authored_view(manifest: &Manifest, size: UVec2) -> anyhow::Result<View> {
    let camera = manifest.camera.context("the town has no camera")?;
    Ok(View::of_camera(&camera, size))
}

/// A fresh runtime with the town in it, and TAA on.
fn rig_with_town(table: &mut Table, scene: &Scene) -> anyhow::Result<Rig> {
    let mut rig = Rig::new(table)?;
    rig.runtime.scene_mut().add_scene(scene)?;
    rig.look = Look {
        taa: true,
        toward_sun: DVec3::from(scene.manifest.sun.unwrap_or_default()).as_vec3(),
        ..Look::default()
    };
    Ok(rig)
}

/// A swaying camera, so that TAA never converges and does all its work.
pub fn swaying(view: View) -> impl Fn(u32) -> View {
    move |frame| View { eye: view.eye + view.rotation * DVec3::X * 0.05 * (f64::from(frame) * 0.05).sin(), ..view }
}

pub fn draw(table: &mut Table, options: &Options, folder: &Path) -> anyhow::Result<()> {
    let scene = open(folder)?;
    for size in [SIZE, uvec2(3840, 2160)] {
        let mut rig = rig_with_town(table, &scene)?;
        drawing::measure(
            table,
            options,
            &mut rig,
            &scene,
            "town with TAA",
            swaying(authored_view(&scene.manifest, size)?),
        )?;
    }
    let unoccluded = View { culling: Culling::Frustum, ..authored_view(&scene.manifest, SIZE)? };
    let times = drawing::time(&mut rig_with_town(table, &scene)?, options, &swaying(unoccluded))?;
    table.row("town with TAA, no occlusion culling", times);

    let mut rig = rig_with_town(table, &scene)?;
    rig.look = Look { shadow_distance: Some(80.0), ambient_occlusion: true, haze_distance: Some(40_000.0), ..rig.look };
    drawing::measure(
        table,
        options,
        &mut rig,
        &scene,
        "town with every effect",
        swaying(authored_view(&scene.manifest, uvec2(1920, 1080))?),
    )
}

pub fn sweep(table: &mut Table, options: &Options, folder: &Path) -> anyhow::Result<()> {
    for tau in [0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0] {
        let scene = open(folder)?;
        let (mut rig, view) = (rig_with_town(table, &scene)?, View { tau, ..authored_view(&scene.manifest, SIZE)? });
        rig.settle(&view)?;
        let stats = rig.runtime.scene().residency().stats();
        let times = drawing::time(&mut rig, options, &swaying(view))?;
        table.row(
            format_args!("town, τ = {tau}"),
            format_args!(
                "{times}; {} pages, {} in {} reads",
                stats.resident_pages,
                megabytes(stats.bytes_read),
                stats.requests
            ),
        );
    }
    Ok(())
}

pub fn tour(table: &mut Table, options: &Options, folder: &Path) -> anyhow::Result<()> {
    let scene = open(folder)?;
    let mut rig = rig_with_town(table, &scene)?;
    for (name, eye, at) in [
        ("across the court", dvec3(14.0, 1.7, -14.0), dvec3(-5.0, 3.0, 8.0)),
        ("at the fountain", dvec3(2.5, 2.0, 4.0), dvec3(0.0, 2.5, 0.0)),
        ("from above", dvec3(0.0, 70.0, 25.0), DVec3::ZERO),
        ("over the roofs", dvec3(-60.0, 30.0, 110.0), dvec3(0.0, 8.0, 0.0)),
        ("from 3 km", dvec3(2000.0, 900.0, 2000.0), DVec3::ZERO),
    ] {
        drawing::measure(
            table,
            options,
            &mut rig,
            &scene,
            &format!("town {name}"),
            swaying(View::look_at(eye, at, 60.0, SIZE)),
        )?;
    }
    Ok(())
}

//! The user's own models: each one converted, streamed while whole in view, and drawn as a field.

use std::{path::Path, time::Instant};

use anyhow::ensure;
use vgeo_render::{
    View,
    format::{Instance, Manifest, Scene},
    glam::{DAffine3, DVec3, dvec3},
};

use crate::{
    Options, converting, drawing,
    field::{HD, WORKLOADS},
    field_scene::{placement, view},
    rig::Rig,
    streaming::Served,
    table::{Table, megabytes},
};

pub fn run(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    for path in &options.assets {
        let (name, folder) = (path.file_stem().unwrap_or_default().to_string_lossy(), tempfile::tempdir()?);
        let plan = vgeo_build::import::import(&[path], false);
        let one = converting::measure(table, &format!("converting {name}"), plan, folder.path(), Default::default())?;
        ensure!(!one.manifest.instances.is_empty(), "{} has nothing to draw", path.display());
        stream(table, options, &name, &one, folder.path())?;

        let (scene, mut rig) = (field_of_copies(&one), Rig::new(table)?);
        rig.runtime.scene_mut().add_scene(&scene)?;
        drawing::measure(table, options, &mut rig, &scene, &format!("field of {name}"), |frame| view(HD, frame))?;
    }
    Ok(())
}

/// The centre and the size of the box around all instances.
fn bounds(manifest: &Manifest) -> (DVec3, DVec3) {
    let of_instance = |instance: &Instance| instance.world_bounds(&manifest.geometries[instance.geometry as usize]);
    let corners = manifest.instances.iter().flat_map(of_instance);
    let (min, max) = corners.fold((DVec3::MAX, DVec3::MIN), |(min, max), corner| (min.min(corner), max.max(corner)));
    (0.5 * (min + max), max - min)
}

/// The first field, with the whole scene in place of each rock, 2 m along its longest side.
fn field_of_copies(one: &Scene) -> Scene {
    let ((center, size), count) = (bounds(&one.manifest), WORKLOADS[0].0);
    let rock_sized = DAffine3::from_scale(DVec3::splat(2.0 / size.max_element())) * DAffine3::from_translation(-center);
    let copy = |index| {
        let place = placement(index, count) * rock_sized;
        let instances = one.manifest.instances.iter();
        instances.map(move |instance| Instance::new(instance.geometry, place * instance.world_from_object(), ""))
    };
    let mut scene = one.clone();
    scene.manifest.instances = (0..count).flat_map(copy).collect();
    scene
}

/// From a cold start, with the bounding sphere as high as the picture.
fn stream(table: &mut Table, options: &Options, name: &str, scene: &Scene, folder: &Path) -> anyhow::Result<()> {
    let (center, size) = bounds(&scene.manifest);
    let view = View::look_at(center + size.length() * dvec3(0.55, 0.4, 0.73).normalize(), center, 60.0, HD);
    let (mut rig, served) = (Rig::new(table)?, Served::over_http2(folder)?);
    let before = rig.compile_pipelines_for(scene, &view)?;

    let start = Instant::now();
    served.open(&mut rig, &view)?;
    let (drawn_seconds, drawn_bytes) = (start.elapsed().as_secs_f64(), served.server.bytes());
    rig.settle(&view)?;
    let measured = format!(
        "all drawn after {} KB and {drawn_seconds:.2} s; settled in {:.2} s on {}, of which {} are textures",
        drawn_bytes / 1000,
        start.elapsed().as_secs_f64(),
        megabytes(served.server.bytes()),
        megabytes(rig.runtime.scene().residency().stats().texture_bytes_read - before.texture_bytes_read),
    );
    table.row(format_args!("{name} over HTTP/2, 20 ms"), measured);
    rig.save_picture(options, name)
}

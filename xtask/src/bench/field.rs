//! The workloads of one geometry: fields of it, and a wall.

use std::time::Instant;

use vgeo_build::Mesh;
use vgeo_render::{
    Culling, Raster, View,
    format::Scene,
    glam::{DAffine3, DQuat, DVec3, UVec2, Vec3, dvec3, uvec2},
};

use crate::{
    Options, drawing,
    field_scene::{field, placement, view},
    rig::Rig,
    table::{Table, median},
};

pub const HD: UVec2 = uvec2(1920, 1080);
const UHD: UVec2 = uvec2(3840, 2160);
pub const WORKLOADS: [(u32, UVec2); 4] = [(17_424, HD), (17_424, UHD), (131_044, HD), (1_000_000, HD)];
/// The scene of one instance of a mesh.
fn build(name: &str, mesh: Mesh) -> anyhow::Result<Scene> {
    Ok(Scene::from_container(name, vgeo_build::build(mesh, &Default::default())?.bytes)?)
}

/// The mesh centred, and 2 m along its longest side.
fn rock_sized(mut mesh: Mesh) -> Mesh {
    let points = mesh.positions.iter().map(|&position| Vec3::from(position));
    let (min, max) = (points.clone().fold(Vec3::MAX, Vec3::min), points.fold(Vec3::MIN, Vec3::max));
    for position in &mut mesh.positions {
        *position = ((2.0 * Vec3::from(*position) - min - max) / (max - min).max_element()).into();
    }
    mesh
}

pub fn run(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    for (name, mesh) in options.meshes()? {
        let is_rock = name == "rock";
        let one = build(name, if is_rock { mesh } else { rock_sized(mesh) })?;
        for &(count, size) in &WORKLOADS[..if is_rock { WORKLOADS.len() } else { 1 }] {
            let (scene, mut rig) = (field(&one, count), Rig::new(table)?);
            rig.runtime.scene_mut().add_scene(&scene)?;
            drawing::measure(table, options, &mut rig, &scene, &format!("field of {count} {name}s"), |frame| {
                view(size, frame)
            })?;
        }
        if let Some(program) = options.bevy.as_ref().filter(|_| is_rock) {
            // Bevy cannot draw a million instances.
            crate::bevy::run(table, program, &one, &WORKLOADS[..3])?;
        }
    }
    Ok(())
}

/// A wall 20 m wide, of 32 triangles.
pub fn wall_mesh() -> Mesh {
    let corner = |index: u32| [(index % 5) as f32 * 5.0 - 10.0, (index / 5) as f32 * 5.0 - 10.0, 0.0];
    let quads = (0..19).filter(|index| index % 5 < 4);
    let triangles = quads.flat_map(|at| [[at, at + 1, at + 6], [at, at + 6, at + 5]]).collect();
    Mesh { positions: (0..25).map(corner).collect(), triangles, ..Mesh::default() }
}

/// From 30 cm away and at a slant, so that the wall's triangles cross the near plane.
pub fn wall_view(frame: u32) -> View {
    View::look_at(dvec3(0.0, 0.0, 0.3), dvec3(0.15, 0.05 * (f64::from(frame) * 0.05).sin(), 0.0), 60.0, HD)
}

pub fn wall(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    let (scene, mut rig) = (build("wall", wall_mesh())?, Rig::new(table)?);
    rig.runtime.scene_mut().add_scene(&scene)?;
    drawing::measure(table, options, &mut rig, &scene, "wall", wall_view)
}

pub fn variants(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    const MOVED: usize = 10_000;
    let one = build("rock", options.meshes()?.swap_remove(0).1)?;
    let count = WORKLOADS[0].0;
    for (name, raster, culling) in [
        ("compute32", Raster::Compute32, Culling::All),
        ("hardware", Raster::Hardware, Culling::All),
        ("no occlusion culling", Raster::Auto, Culling::Frustum),
    ] {
        let mut rig = Rig::new(table)?;
        rig.runtime.set_raster(raster)?;
        rig.runtime.scene_mut().add_scene(&field(&one, count))?;
        let times = drawing::time(&mut rig, options, &|frame| View { culling, ..view(HD, frame) })?;
        table.row(format_args!("field of {count} rocks, {name}"), times);
    }

    let count = WORKLOADS[2].0;
    let mut rig = Rig::new(table)?;
    let placed = rig.runtime.scene_mut().add_scene(&field(&one, count))?;
    let moving: Vec<_> = (0..)
        .zip(placed.instances)
        .step_by(count as usize / MOVED)
        .take(MOVED)
        .map(|(index, id)| (id, placement(index, count)))
        .collect();
    rig.settle(&view(HD, 0))?;
    let resting = (0..options.frames).map(|frame| rig.frame(&view(HD, frame))).collect::<anyhow::Result<Vec<_>>>()?;
    let mut times = Vec::new();
    for frame in 0..options.frames {
        let sway = (f64::from(frame) * 0.05).sin();
        let (start, step) =
            (Instant::now(), DAffine3::from_rotation_translation(DQuat::from_rotation_x(sway), DVec3::Y * sway));
        for &(id, rest) in &moving {
            rig.runtime.scene_mut().set_transform(id, rest * step)?;
        }
        times.push(start.elapsed().as_secs_f64() * 1e3 + rig.frame(&view(HD, frame))?);
    }
    table.row(
        format_args!("moving {MOVED} of {count} rocks"),
        format_args!("CPU {:.3} ms a frame; {:.3} ms at rest", median(times), median(resting)),
    );
    Ok(())
}

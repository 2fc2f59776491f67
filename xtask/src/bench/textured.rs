//! The generated workloads with textures: a wall that fills the screen, and a forest of masked leaves.

use std::f32::consts::TAU;

use fastrand::Rng;
use vgeo_build::{
    Mesh,
    plan::{ConversionPlan, Image, Model, Placement, SourceMaterial},
    samples::{Surface, SurfaceMaps},
};
use vgeo_render::{
    Raster, View,
    format::{AlphaMode, Scene, TextureRole},
    glam::{DAffine3, Quat, UVec2, Vec2, Vec3, dvec3, vec2, vec3},
};

use crate::{
    Options, converting, drawing,
    field::{HD, wall_mesh, wall_view},
    field_scene::{field, view},
    rig::Rig,
    table::Table,
};

const TREES: u32 = 1_000_000;
const CARDS_IN_A_CROWN: u32 = 1500;
const LEAVES_SIDE: u32 = 512;

/// Converts one mesh at the origin. The scene's files last as long as the folder.
fn convert_one(
    table: &mut Table,
    name: &str,
    mesh: Mesh,
    materials: Vec<SourceMaterial>,
) -> anyhow::Result<(Scene, tempfile::TempDir)> {
    let placement = Placement { node: name.into(), world_from_object: DAffine3::IDENTITY };
    let model = Model::textured(name, mesh.triangles.len() as u64, materials, vec![placement], move || mesh.clone());
    let (plan, folder) = (ConversionPlan { models: vec![model], ..Default::default() }, tempfile::tempdir()?);
    let scene = converting::measure(table, &format!("converting the {name}"), plan, folder.path(), Default::default())?;
    Ok((scene, folder))
}

/// A material with the surface's colour, normal and roughness maps.
fn painted(surface: Surface, side: u32) -> SourceMaterial {
    let SurfaceMaps { color, normal, roughness } = surface.paint(side);
    let maps =
        [(TextureRole::BaseColor, color), (TextureRole::Normal, normal), (TextureRole::MetallicRoughness, roughness)];
    let bind = |(role, pixels): (TextureRole, Vec<u8>)| {
        (role, Image::generated(format!("{surface:?} {role:?}"), UVec2::splat(side), move || pixels.clone()).into())
    };
    SourceMaterial { base_color: [1.0; 4], textures: maps.into_iter().map(bind).collect(), ..Default::default() }
}

/// The wall, in bricks with about a texel to a pixel.
pub fn wall(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    let mut mesh = wall_mesh();
    mesh.uvs = mesh.positions.iter().map(|&[x, y, _]| [x, -y]).collect();
    let (scene, _folder) = convert_one(table, "textured wall", mesh, vec![painted(Surface::Brick, 2048)])?;
    let mut rig = Rig::new(table)?;
    rig.runtime.scene_mut().add_scene(&scene)?;
    drawing::measure(table, options, &mut rig, &scene, "textured wall", wall_view)
}

/// Nine oval leaves on a clear ground. They cover about two fifths of it.
fn leaves_image() -> Vec<u8> {
    let texel = |index: u32| {
        let uv = (UVec2::new(index % LEAVES_SIDE, index / LEAVES_SIDE).as_vec2() + 0.5) / LEAVES_SIDE as f32;
        let number = (3.0 * uv).floor().dot(vec2(1.0, 3.0));
        let along = Vec2::from_angle(2.4 * number).rotate(2.0 * (3.0 * uv).fract() - 1.0);
        let is_leaf = (along / vec2(0.95, 0.55)).length() < 1.0;
        let vein = if along.y.abs() < 0.04 { 40 } else { 0 };
        [50 + 6 * number as u8 + vein, 110 + 5 * number as u8 + vein, 35, if is_leaf { 255 } else { 0 }]
    };
    (0..LEAVES_SIDE * LEAVES_SIDE).flat_map(texel).collect()
}

/// A tree 3 m high: a trunk in slot 0, and a round crown of cards in slot 1.
fn tree() -> Mesh {
    let mut mesh = Mesh::default();
    let mut add_quad = |slot, corners: [Vec3; 4]| {
        let first = mesh.positions.len() as u32;
        mesh.positions.extend(corners.map(<[f32; 3]>::from));
        mesh.uvs.extend([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]]);
        mesh.triangles.extend([[first, first + 1, first + 2], [first, first + 2, first + 3]]);
        mesh.slots.extend([slot; 2]);
    };
    for side in 0..8 {
        let at =
            |side: i32, y: f32| Quat::from_rotation_y((side % 8) as f32 * TAU / 8.0) * vec3(0.0, y, 0.1 - 0.03 * y);
        add_quad(0, [at(side, 0.0), at(side + 1, 0.0), at(side + 1, 2.0), at(side, 2.0)]);
    }
    let mut random = Rng::with_seed(1);
    for _ in 0..CARDS_IN_A_CROWN {
        let mut direction = || {
            Quat::from_rotation_y(random.f32() * TAU)
                * Quat::from_rotation_z((2.0 * random.f32() - 1.0).acos())
                * Vec3::Y
        };
        let (outward, (right, up)) = (direction(), direction().any_orthonormal_pair());
        let center = 2.0 * Vec3::Y + outward * random.f32().cbrt();
        add_quad(1, [-right - up, right - up, right + up, up - right].map(|corner| center + 0.1 * corner));
    }
    mesh
}

/// A million trees on the field's grid, from among the trunks and from above the crowns.
pub fn forest(table: &mut Table, options: &Options) -> anyhow::Result<()> {
    let leaves = Image::generated("leaves", UVec2::splat(LEAVES_SIDE), leaves_image);
    let leaves = SourceMaterial {
        base_color: [1.0; 4],
        double_sided: true,
        alpha_mode: AlphaMode::Mask,
        textures: [(TextureRole::BaseColor, leaves.into())].into(),
        ..Default::default()
    };
    let bark = SourceMaterial { base_color: [0.25, 0.16, 0.1, 1.0], ..painted(Surface::Bark, 256) };
    let (one, _folder) = convert_one(table, "tree", tree(), vec![bark, leaves])?;
    let scene = field(&one, TREES);
    let mut rig = Rig::new(table)?;
    rig.runtime.scene_mut().add_scene(&scene)?;
    let from_above = |frame| View { eye: view(HD, frame).eye + dvec3(0.0, 20.0, 0.0), ..view(HD, frame) };
    let name = format!("forest of {TREES} masked trees");
    drawing::measure(table, options, &mut rig, &scene, &format!("{name}, from its edge"), |frame| view(HD, frame))?;
    drawing::measure(table, options, &mut rig, &scene, &format!("{name}, from above"), from_above)?;
    rig.runtime.set_raster(Raster::Compute32)?;
    table.row("· with compute32", drawing::time(&mut rig, options, &from_above)?);
    Ok(())
}

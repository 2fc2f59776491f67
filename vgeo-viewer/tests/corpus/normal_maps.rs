//! Bumps in a normal map reflect the environment as modelled ones do, however their UVs are turned or mirrored.

use glam::{DAffine3, DVec3};
use vgeo_render::format::Manifest;

use crate::{
    camera::Camera,
    model::Model,
    picture::{Picture, difference},
};

const FLAGS: &str = "--no-taa --tau 0.01 --environment axes.hdr";
const ROWS: [f64; 5] = [-0.8, -0.4, 0.0, 0.4, 0.8];
/// For each material, the x of the modelled bump, and of the mapped ones: plain, mirrored in V, and mirrored in U.
const COLUMNS: [(f64, [f64; 3]); 2] = [(-1.275, [-0.955, -0.629, -0.291]), (0.3, [0.62, 0.941, 1.264])];
/// In steps of 8-bit sRGB.
const ALIKE: f64 = 4.5;

fn open() -> Option<(Model, Camera)> {
    let model = Model::open("NormalTangentMirrorTest")?;
    // Each direction has a colour of its own.
    model.write_environment("axes.hdr", |from| (0.5 + 0.5 * from).powf(2.0));
    Some((model, Camera::head_on(DVec3::ZERO, [3.0, 2.0], 150.0)))
}

/// How far each mapped bump is from the modelled one in its row. `x_scale` is -1 if the model is mirrored.
fn errors(picture: Picture, x_scale: f64) -> Vec<f64> {
    let bump = |x: f64, y: f64| picture.patch(DVec3::new(x * x_scale, y, 0.0), 0.075);
    let row = |y: f64| COLUMNS.map(|(modelled, mapped)| mapped.map(|x| difference(&bump(x, y), &bump(modelled, y))));
    ROWS.map(row).as_flattened().as_flattened().to_vec()
}

fn assert_alike(view: &str, errors: &[f64]) {
    assert!(errors.iter().all(|&error| error < ALIKE), "{view}: {errors:.1?}");
}

fn mirror(manifest: &mut Manifest) {
    for instance in &mut manifest.instances {
        instance.matrix =
            (DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0)) * instance.world_from_object()).to_cols_array();
    }
}

#[test]
fn mapped_bumps_reflect_as_modelled_ones_do() {
    let Some((model, camera)) = open() else { return };
    assert_alike("front", &errors(model.draw(camera, FLAGS), 1.0));
    assert_alike("back", &errors(model.draw(camera.opposite(), FLAGS), 1.0));
    assert_alike("mirrored, front", &errors(model.draw_edited(camera, FLAGS, mirror), -1.0));
    assert_alike("mirrored, back", &errors(model.draw_edited(camera.opposite(), FLAGS, mirror), -1.0));

    let flat = errors(model.draw_with_materials(camera, FLAGS, |material| material.normal_scale = 0.0), 1.0);
    assert!(flat.iter().all(|&error| error > 2.0 * ALIKE), "{flat:.1?}");
}

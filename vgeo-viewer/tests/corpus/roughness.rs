//! The metallic-roughness model, on a grid of spheres: roughness rises to the right, and metalness upward.

use glam::DVec3;

use crate::{
    camera::Camera,
    model::Model,
    picture::{Picture, before_tone_mapping, difference, disc},
};

const NAME: &str = "MetalRoughSpheresNoTextures";
const SPACING: f64 = 0.001;
const RADIUS: f64 = 0.00035;

fn center(column: u32, row: u32) -> DVec3 {
    DVec3::new(column.into(), row.into(), 0.0) * SPACING
}

#[test]
fn white_spheres_vanish_in_a_white_furnace() {
    let Some(model) = Model::open(NAME) else { return };
    model.write_environment("even.hdr", |_| DVec3::splat(0.5));
    let camera = Camera::head_on(center(3, 3), [7.0 * SPACING; 2], 24.0 / SPACING);
    let flags = "--no-taa --environment even.hdr";
    // Tone mapping takes 0.04 from the furnace's light.
    let furnace = DVec3::splat(0.46);
    let worst_error = |picture: &Picture| {
        picture.pixels.iter().map(|pixel| difference(&[pixel.truncate()], &[furnace])).fold(0.0, f64::max)
    };

    let grey = model.draw(camera, flags);
    assert!(worst_error(&grey) > 20.0);
    assert!(grey.pixels.iter().all(|pixel| pixel.truncate().cmple(furnace + 0.01).all()), "a surface makes light");

    let white = model.draw_with_materials(camera, flags, |material| material.base_color = [1.0; 4]);
    let error = worst_error(&white);
    assert!(error < 1.5, "{error}");
}

/// For each sphere of the metal row, the root mean square distance of its reflected light from its middle.
fn highlight_sizes(picture: &Picture) -> Vec<f64> {
    let size = |column: u32| {
        let patch = picture.patch(center(column, 6), 0.9 * RADIUS);
        let weights: Vec<_> = patch.into_iter().map(|color| before_tone_mapping(color).x).collect();
        let moment: f64 = disc().zip(&weights).map(|(offset, weight)| offset.length_squared() * weight).sum();
        (moment / weights.iter().sum::<f64>()).sqrt()
    };
    (0..7).map(size).collect()
}

#[test]
fn highlights_widen_with_roughness() {
    let Some(model) = Model::open(NAME) else { return };
    // A lamp behind the eye, 30° across.
    model.write_environment("lamp.hdr", |from| DVec3::splat(f64::from(from.z > 15f64.to_radians().cos())));
    let camera = Camera::head_on(center(3, 6), [7.0 * SPACING, SPACING], 48.0 / SPACING);
    let flags = "--no-taa --tau 0.1 --environment lamp.hdr";
    let widens = |sizes: &[f64]| sizes.is_sorted_by(|a, b| *b > 1.05 * a) && sizes[6] > 4.0 * sizes[0];

    let sizes = highlight_sizes(&model.draw(camera, flags));
    assert!(widens(&sizes), "{sizes:.3?}");
    let alike = highlight_sizes(&model.draw_with_materials(camera, flags, |material| material.roughness = 0.5));
    assert!(!widens(&alike), "{alike:.3?}");
}

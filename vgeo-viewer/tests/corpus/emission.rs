//! Colours that owe nothing to the light: emissive and unlit ones.

use glam::DVec3;

use crate::{
    camera::Camera,
    comparison::{ENLARGEMENT, Errors},
    model::Model,
    oracle::{Oracle, Slot},
    picture::{Picture, before_tone_mapping, difference, linear_from_srgb, mean},
};

/// Opens a model with an environment that gives no light.
fn in_the_dark(name: &str) -> Option<Model> {
    Model::open(name).inspect(|model| model.write_environment("black.hdr", |_| DVec3::ZERO))
}

#[test]
fn each_emissive_cube_is_twice_as_bright_as_the_last() {
    let Some(model) = in_the_dark("EmissiveStrengthTest") else { return };
    let camera = Camera::head_on(DVec3::ZERO, [14.0, 2.0], 10.0);
    // At this exposure tone mapping does not compress even the brightest.
    let (flags, exposure) = ("--no-taa --environment black.hdr --exposure 0.05", 0.05);
    let worst_error = |picture: Picture| {
        let error = |cube: i32| {
            let shown = mean(&picture.patch(DVec3::X * f64::from(3 * cube - 6), 0.3));
            let wanted = DVec3::new(0.1, 0.5, 0.9) * exposure * 2f64.powi(cube);
            // The darkest channel is lost in 8 bits, but tone mapping keeps the differences between channels.
            ((shown - shown.x) - (wanted - wanted.x)).abs().max_element() / wanted.z
        };
        (0..5).map(error).fold(0.0, f64::max)
    };
    let error = worst_error(model.draw(camera, flags));
    assert!(error < 0.03, "{error}");
    assert!(worst_error(model.draw_with_materials(camera, flags, |material| material.emissive_strength = 1.0)) > 0.5);
}

#[test]
fn texels_are_interpolated_in_linear_light() {
    let Some(model) = in_the_dark("TextureLinearInterpolationTest") else { return };
    let picture = model.draw(Camera::head_on(DVec3::NEG_Y, [6.0, 2.0], 16.0), "--no-taa --environment black.hdr");
    // Half way between black and green. Interpolating the sRGB values would give 0.21.
    for x in [-1.5, 1.5] {
        let light = before_tone_mapping(mean(&picture.patch(DVec3::new(x, -1.0, 0.0), 0.7)));
        assert!(light.abs_diff_eq(DVec3::Y * 0.5, 0.01), "at {x}: {light}");
    }
}

#[test]
fn the_logo_glows_where_the_second_uv_set_puts_it() {
    let Some(model) = in_the_dark("MultiUVTest") else { return };
    let oracle = Oracle::new(&model.gltf, Slot::Emission);
    let camera = Camera::framing(oracle.bounds, DVec3::new(0.8, 0.7, 1.0), 20_000.0);
    let (truth, large) = (oracle.draw(camera), camera.enlarged(ENLARGEMENT));
    let (flags, exposure) = ("--no-taa --environment black.hdr --background transparent --exposure 0.75", 0.75);
    let errors = |mut picture: Picture| {
        for pixel in picture.pixels.iter_mut().filter(|pixel| pixel.w > 0.0) {
            *pixel = (before_tone_mapping(pixel.truncate() / pixel.w) / exposure).extend(1.0) * pixel.w;
        }
        Errors::new(&picture.reduced_to(camera), &truth)
    };
    let right = errors(model.draw(large, flags));
    assert!(right.are_small(), "{right:?}");
    let first_set = errors(model.without("texCoord").draw(large, flags));
    assert!(!first_set.are_small(), "{first_set:?}");
}

#[test]
fn unlit_colors_are_exact_under_any_light_and_exposure() {
    let Some(model) = in_the_dark("UnlitTest") else { return };
    let camera = Camera::head_on(DVec3::ZERO, [5.0, 2.5], 16.0);
    let worst_error = |picture: Picture| {
        // The factor 0.2176 is 128.5 in sRGB, so either rounding is half a step from it.
        let half = linear_from_srgb(128.5 / 255.0);
        let errors = [(-1.2, DVec3::new(1.0, half, 0.0)), (1.2, DVec3::new(0.0, half, 1.0))].map(|(x, wanted)| {
            let patch = picture.patch(DVec3::X * x, 0.8);
            patch.iter().map(|&color| difference(&[color], &[wanted])).fold(0.0, f64::max)
        });
        errors[0].max(errors[1])
    };
    for flags in ["", "--exposure 0.01 --no-taa", "--exposure 100 --no-taa", "--environment black.hdr --no-taa"] {
        let error = worst_error(model.draw(camera, flags));
        assert!(error < 0.75, "{flags}: {error}");
    }
    assert!(worst_error(model.draw_with_materials(camera, "--no-taa", |material| material.unlit = false)) > 10.0);
}

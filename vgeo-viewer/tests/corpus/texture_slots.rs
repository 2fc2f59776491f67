//! Each of a material's textures is decoded, placed and transformed as its slot demands.

use glam::DVec3;

use crate::{
    camera::Camera,
    model::Model,
    picture::{Picture, difference, mean},
};

#[test]
fn textures_match_factors_whatever_their_gamma_or_profile() {
    let Some(model) = Model::open("TextureEncodingTest") else { return };
    let camera = Camera::head_on(DVec3::new(1.75, -1.0, 0.0), [12.0, 9.0], 16.0);
    // For base colour, emission and roughness: how far each textured sphere is from the one that has factors alone.
    let errors = |picture: Picture| {
        [2.0, -1.0, -4.0].map(|y| {
            let sphere = |x: f64| picture.patch(DVec3::new(x, y, 0.0), 0.8);
            [0.25, 3.25, 6.25].map(|x| difference(&sphere(x), &sphere(-2.75)))
        })
    };
    let flags = "--no-taa --tau 0.01";
    let right = errors(model.draw(camera, flags));
    assert!(right.as_flattened().iter().all(|&error| error < 1.0), "{right:?}");
    let untextured = errors(model.draw_with_materials(camera, flags, |material| material.textures.clear()));
    assert!(untextured.as_flattened().iter().all(|&error| error > 5.0), "{untextured:?}");
}

const SLOTS: [&str; 9] = [
    "base colour",
    "emission",
    "normal",
    "metal and roughness",
    "occlusion",
    "unlit",
    "clear coat",
    "clear coat roughness",
    "clear coat normal",
];

/// For each slot, how far the tiles of the two UV sets are from the sample's, in units of the sample's own contrast.
fn slot_errors(picture: Picture) -> Vec<(&'static str, [f64; 2])> {
    let row = |(index, slot): (i32, &'static str)| {
        let y = 0.75 - 0.25 * f64::from(index);
        let tile = |x: f64| picture.patch(DVec3::new(x, y, 0.0), 0.09);
        // The model's UVs put the sample's mark this much further right in its tile.
        let sample = tile(0.6 + 0.0055);
        let contrast = difference(&sample, &vec![mean(&sample); sample.len()]);
        assert!(contrast > 3.0, "the sample of {slot} shows no mark: {contrast}");
        (slot, [0.1, 0.35].map(|x| difference(&tile(x), &sample) / contrast))
    };
    (0..).zip(SLOTS).map(row).collect()
}

#[test]
fn every_slot_follows_its_uv_set_and_transform() {
    let Some(model) = Model::open("TextureTransformMultiTest") else { return };
    // A bright spot behind the eye shows where a clear coat is smooth, and which way it faces.
    let spot = DVec3::new(0.3, 0.2, 1.0).normalize();
    model.write_environment("spot.hdr", |from| DVec3::splat(0.2 + 3.0 * from.dot(spot).max(0.0).powi(8)));
    let camera = Camera::head_on(DVec3::new(0.35, -0.25, 0.0), [0.75, 2.25], 200.0);
    let flags = "--no-taa --tau 0.01 --environment spot.hdr --exposure 0.7";
    let is_alike = |error: f64| error < 0.2;

    let right = slot_errors(model.draw(camera, flags));
    assert!(right.iter().all(|(_, errors)| errors.map(is_alike) == [true, true]), "{right:?}");

    let without = |property: &str| slot_errors(model.without(property).draw(camera, flags));
    let first_set = without("texCoord");
    assert!(first_set.iter().all(|(_, errors)| errors.map(is_alike) == [true, false]), "{first_set:?}");
    let unmoved = without("KHR_texture_transform");
    assert!(unmoved.iter().all(|(_, errors)| errors.map(is_alike) == [false, false]), "{unmoved:?}");
}

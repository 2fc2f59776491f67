//! Two vases under light: the left one is blended, and the right one transmits.

use glam::DVec3;

use crate::{
    camera::Camera,
    model::Model,
    picture::{Picture, before_tone_mapping, mean},
};

const BLENDED: f64 = 0.0;
const TRANSMITTING: f64 = 0.12;
/// The radiance of the red light behind the vases, and of the blue light behind the eye.
const LIGHT: f64 = 0.7;

/// What is seen over the middle of a vase's bowl, as shares of the two lights.
fn bowl(picture: &Picture, x: f64) -> Vec<DVec3> {
    let patch = picture.patch(DVec3::new(x, 0.1, 0.0), 0.02);
    patch.into_iter().map(|color| before_tone_mapping(color) / LIGHT).collect()
}

/// The share of the red light that most of a bowl lets through.
fn clarity(bowl: &[DVec3]) -> f64 {
    let mut reds: Vec<_> = bowl.iter().map(|color| color.x).collect();
    reds.sort_by(f64::total_cmp);
    reds[reds.len() * 3 / 4]
}

#[test]
fn both_vases_show_the_stems_and_what_is_behind_them() {
    let Some(model) = Model::open("GlassVaseFlowers") else { return };
    model.write_environment("sides.hdr", |from| LIGHT * if from.z < 0.0 { DVec3::X } else { DVec3::Z });
    let camera = Camera::head_on(DVec3::new(0.06, 0.1, 0.0), [0.2, 0.08], 1400.0);
    let flags = "--no-taa --environment sides.hdr";
    let picture = model.draw(camera, flags);

    // A ray meets two front faces: the near wall's outside, and the far wall's inside. Each passes all but its alpha of
    // 0.3, or all but the 4% that glass reflects.
    for (x, passed) in [(BLENDED, 0.7 * 0.7), (TRANSMITTING, 0.96 * 0.96)] {
        let bowl = bowl(&picture, x);
        let clarity = clarity(&bowl);
        assert!((clarity - passed).abs() < 0.05, "at {x}: {clarity}");
        // Stems and leaves fill about two fifths of it.
        let stems = bowl.iter().filter(|color| color.x < clarity / 2.0).count() as f64 / bowl.len() as f64;
        assert!((0.2..0.6).contains(&stems), "at {x}: {stems}");
    }
    let reflected = mean(&bowl(&picture, TRANSMITTING)).z;
    assert!((0.04..0.12).contains(&reflected), "{reflected}");

    let solid = model.draw_with_materials(camera, flags, |material| {
        (material.base_color[3], material.transmission) = (1.0, 0.0);
    });
    assert!([BLENDED, TRANSMITTING].iter().all(|&x| clarity(&bowl(&solid, x)) < 0.2));
}

//! Alpha masks have their holes in every rasteriser and every use of depth, and keep their coverage with distance.

use std::sync::LazyLock;

use vgeo_build::Mesh;
use vgeo_render::{
    format::{AlphaMode::*, TextureRole},
    glam::*,
    *,
};

use crate::{image::*, props::*, raster::RASTERS, reference::differing, stage::*};

const SIZE: UVec2 = uvec2(141, 107);

static MASK: LazyLock<Image> = LazyLock::new(|| Image::noise(uvec2(11, 9), as_mask(), 1));

/// A card whose quads have slots 0, 1 and 2 in turn, so that each cluster has them all. Its vertex alpha falls to the right.
fn mixed_card(cells: u32) -> Mesh {
    let mut mesh = card(cells);
    mesh.slots = (0..2 * cells * cells).map(|triangle| (triangle / 2 % 3) as u16).collect();
    mesh.colors = mesh.uvs.iter().map(|&[u, _]| [255, 255, 255, (255.0 - 64.0 * u) as u8]).collect();
    mesh.second_uvs = mesh.uvs.iter().map(|&[u, v]| [1.0 - v, 0.5 * u]).collect();
    mesh
}

/// Cards of small and of large triangles, a mirrored one, and a floor that reaches behind the eye.
fn masked_props() -> Vec<Prop<'static>> {
    let mut second = SourceMaterial { alpha_cutoff: 0.3, ..unlit(Mask, [0.3, 1.0, 0.3, 0.8], Some(&MASK)) };
    let sampling = &mut second.textures.get_mut(&TextureRole::BaseColor).unwrap().sampling;
    (sampling.uv_set, sampling.transform) = (1, [0.75, 0.25, -0.25, 1.0, 0.5, 0.125]);
    // The opaque slot ignores its alpha.
    let materials = vec![unlit(Mask, [1.0; 4], Some(&MASK)), unlit(Opaque, [1.0, 0.2, 0.2, 0.1], Some(&MASK)), second];
    let mixed =
        |cells, world_from_object| Prop { mesh: mixed_card(cells), materials: materials.clone(), world_from_object };
    let mirror = DAffine3::from_scale(dvec3(-1.0, 1.0, 1.0));
    vec![
        mixed(16, posed(1.0, dvec3(0.2, 0.6, 0.3), dvec3(-0.9, 0.2, 0.5))),
        mixed(2, posed(1.2, dvec3(-0.5, -0.5, 1.0), dvec3(1.0, 0.1, 0.3))),
        mixed(8, posed(1.5, dvec3(0.0, 3.0, 0.1), dvec3(0.0, 0.5, -1.5)) * mirror),
        Prop::quad(materials[0].clone(), posed(4.0, dvec3(-1.5, 0.0, 0.0), dvec3(0.0, -1.3, 2.0))),
    ]
}

#[test]
fn every_rasteriser_matches_a_ray_cast_through_the_masks() {
    let props = masked_props();
    let caster = RayCaster::new(&props);
    let views = [View { jitter: vec2(0.3, -0.2), ..front_view(4.0, SIZE) }, flat_view(2.2, SIZE)];
    let expected = views.map(|view| (caster.depth(&view), caster.picture(&view)));
    let check = |stage: &mut Stage| {
        for (view, (depth, picture)) in views.iter().zip(&expected) {
            stage.settle(view);
            let wrong = [differing(&stage.depth(), depth, 2e-3), differing_pixels(&stage.picture(), picture, 4)];
            assert!(wrong[0] < 45 && wrong[1] < 75, "{:?} {:?}: {wrong:?}", stage.runtime.raster(), view.projection);
        }
    };
    let mut stage = Stage::with_props(&props);
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        check(&mut stage);
    }
    let mut plain = Stage { look: stage.look, ..Stage::on(&Default::default()) };
    plain.place_props(&props);
    check(&mut plain);
}

#[test]
fn masked_triangles_that_overflow_the_tile_queue_are_drawn_the_same() {
    let (mut stage, view) = (Stage::with_props(&masked_props()), front_view(4.0, SIZE));
    for raster in [Raster::Auto, Raster::Compute32] {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&view);
        let expected = (stage.depth(), stage.picture());
        stage.target.shrink_queues(&mut stage.runtime, 4096, 4096, 2);
        stage.frame(&view);
        assert!((stage.depth(), stage.picture()) == expected, "{raster:?}");
        stage.frame(&view);
        assert!(stage.target.stats().overflowed > 0);
    }
}

#[test]
fn picking_sees_through_the_holes() {
    let (props, view) = (masked_props(), front_view(4.0, SIZE));
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    stage.settle(&view);
    let mut hit_props = [0; 4];
    for pixel in pixels(SIZE).step_by(331) {
        let expected = caster.opaque(&view, pixel).map(|fragment| fragment.seen);
        let ids = expected.map(|seen| (seen.instance as u32, u32::from(seen.slot())));
        assert_eq!(stage.pick(&view, pixel).map(|hit| (hit.user_id, hit.material_id)), ids, "{pixel}");
        expected.inspect(|seen| hit_props[seen.instance] += 1);
    }
    assert!(hit_props.iter().all(|&hits| hits > 0), "{hit_props:?}");
}

#[test]
fn shadows_have_the_holes() {
    let up = dvec3(-std::f64::consts::FRAC_PI_2, 0.0, 0.0);
    let holes = Image::new(uvec2(4, 4), as_mask(), |at| [255, 255, 255, if (at.x + at.y) % 2 == 0 { 255 } else { 0 }]);
    // The card is above the eye, so that all of the picture is ground.
    let props = [
        Prop::quad(unlit(Mask, [1.0; 4], Some(&holes)), posed(1.5, up, 5.0 * DVec3::Y)),
        Prop::quad(SourceMaterial::default(), posed(9.0, up, DVec3::ZERO)),
    ];
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    let from_above = |altitude| view_from_above(altitude, 3.2, uvec2(80, 80));
    let is_blocked: Vec<_> = caster.depth(&from_above(6.0)).iter().map(|&depth| depth < 2.0).collect();
    let look = Look { toward_sun: Vec3::Y, ..plain_look() };
    stage.look = Some(look);
    stage.settle(&from_above(2.0));
    let sunlit = stage.picture();
    stage.look = Some(Look { shadow_distance: Some(3.0), ..look });
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&from_above(2.0));
        let is_dark =
            stage.picture().into_iter().zip(&sunlit).map(|(drawn, sunlit)| drawn[0].saturating_add(25) < sunlit[0]);
        let wrong = is_dark.zip(&is_blocked).filter(|(is_dark, is_blocked)| is_dark != *is_blocked).count();
        assert!(wrong < 300, "{raster:?}: {wrong}");
    }
    assert!((2400..3200).contains(&is_blocked.iter().filter(|&&is_blocked| is_blocked).count()));
}

#[test]
fn a_mask_hides_from_occlusion_culling_only_what_is_behind_its_solid_part() {
    let right_half = Image::new(uvec2(16, 16), as_mask(), |at| [255, 255, 255, if at.x < 8 { 0 } else { 255 }]);
    let mut stage =
        Stage::with_props(&[Prop::quad(unlit(Mask, [1.0; 4], Some(&right_half)), posed(4.0, DVec3::ZERO, DVec3::Z))]);
    stage.place(&ROCK, &[-1.5, 1.5].map(|x| posed(0.4, DVec3::ZERO, dvec3(x, 0.0, -2.0))));
    let view = View { tau: 1.0, ..front_view(4.0, SIZE) };
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&View { culling: Culling::None, ..view });
        let unculled = stage.depth();
        assert!(unculled.iter().filter(|&&depth| depth > 5.0).count() > 100);
        stage.settle(&view);
        assert!(stage.depth() == unculled, "{raster:?}");
        let cut = stage.cut().concat();
        assert!(cut.iter().flatten().all(|corner| corner.x < 0.0 || corner.z > 0.0), "{raster:?}");
    }
}

const LEAF_COLOR: [u8; 4] = [60, 170, 40, 255];

/// Thin green stripes over 5/16 of the image. The rest is red, which must never show.
static NEEDLES: LazyLock<Image> = LazyLock::new(|| {
    let is_solid = |at: UVec2| (at.x + at.y / 3) % 16 < 5;
    Image::new(uvec2(64, 64), as_mask(), |at| if is_solid(at) { LEAF_COLOR } else { [255, 0, 0, 0] })
});
const NEEDLE_COVERAGE: f64 = 5.0 / 16.0;

/// Checks the mean coverage, against `area` pixels of needles, and the mean colour of a picture with no background.
#[track_caller]
fn assert_needles(picture: &[[u8; 4]], area: f64, tolerance: f64, context: &str) {
    let premultiplied = |&pixel: &[u8; 4]| linear(pixel).with_w(1.0) * linear(pixel).w;
    let sum: DVec4 = picture.iter().map(premultiplied).sum();
    let coverage = sum.w / area;
    assert!((coverage / NEEDLE_COVERAGE - 1.0).abs() < tolerance, "{context}: the coverage is {coverage}");
    let color = encoded(sum / sum.w);
    assert_eq!(differing_pixels(&[color], &[LEAF_COLOR], 3), 0, "{context}: the colour is {color:?}");
}

#[test]
fn leaves_keep_their_coverage_and_colour_down_to_a_few_pixels() {
    let size = uvec2(96, 96);
    let mut stage =
        Stage { look: Some(Look { background: Background::Transparent, ..Look::default() }), ..Stage::new() };
    let leaf = stage.add_prop_geometry(&Prop::quad(unlit(Mask, [1.0; 4], Some(&NEEDLES)), DAffine3::IDENTITY));
    for at in pixels(uvec2(48, 48)) {
        let center = (2.0 * at.as_dvec2() - 47.0).extend(0.0);
        stage.scene().add_instance(leaf, DAffine3::from_translation(center), 0).unwrap();
    }
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        for leaf_pixels in [30.0, 13.0, 5.0, 2.1] {
            stage.settle(&flat_view(2.0 * 96.0 / leaf_pixels, size));
            assert_needles(&stage.picture(), 96.0 * 96.0, 0.08, &format!("{raster:?} at {leaf_pixels} pixels"));
        }
    }
}

/// One card over which the needles repeat 64 times each way, as the wire of a fence does.
fn fence() -> Stage {
    let mut fence = Prop::quad(unlit(Mask, [1.0; 4], Some(&NEEDLES)), DAffine3::IDENTITY);
    fence.mesh.uvs.as_flattened_mut().iter_mut().for_each(|coordinate| *coordinate *= 64.0);
    Stage::with_props(&[fence])
}

#[test]
fn a_mask_that_repeats_within_a_pixel_keeps_its_coverage() {
    let mut stage = fence();
    stage.look = Some(Look { background: Background::Transparent, ..Look::default() });
    for (height, area) in [(0.1, 96.0 * 96.0), (0.5, 96.0 * 96.0), (1.5, 96.0 * 96.0), (4.0, 48.0 * 48.0)] {
        stage.settle(&flat_view(height, uvec2(96, 96)));
        assert_needles(&stage.picture(), area, 0.1, &format!("a view {height} high"));
    }
}

#[test]
fn taa_turns_a_distant_mask_into_an_even_and_steady_coverage() {
    let mut stage = fence();
    stage.look = Some(Look { background: Background::Transparent, taa: true, ..Look::default() });
    // It shows one triangle. On an edge, a pixel's samples are split between two patterns of noise.
    let view = View { eye: dvec3(0.5, 0.5, 10.0), ..flat_view(0.8, uvec2(48, 48)) };
    let worst_error = |picture: &[[u8; 4]]| {
        picture.iter().map(|&pixel| (linear(pixel).w - NEEDLE_COVERAGE).abs()).fold(0.0, f64::max)
    };
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.target = Target::new(&stage.runtime);
        stage.settle(&view);
        let still = stage.picture();
        assert_needles(&still, 48.0 * 48.0, 0.04, &format!("{raster:?}"));
        assert!(worst_error(&still) < 0.07, "{raster:?}: {}", worst_error(&still));
        stage.frame(&view);
        assert!(stage.picture() == still, "{raster:?}");

        // While the camera slides, no pixel flashes. Those at the left and right edge have no history.
        for step in 1..=12 {
            stage.frame(&View { eye: view.eye + 0.004 * f64::from(step) * DVec3::X, ..view });
            let inner: Vec<_> = stage.picture().chunks(48).flat_map(|row| &row[6..42]).copied().collect();
            assert!(worst_error(&inner) < 0.25, "{raster:?}, step {step}: {}", worst_error(&inner));
        }
    }
}

//! Blended and transmissive surfaces composite in order, and hide nothing.

use std::{f64::consts::FRAC_PI_2, sync::LazyLock};

use fastrand::Rng;
use vgeo_render::{format::AlphaMode::*, glam::*, *};

use crate::{host_shader::HostShader, image::*, props::*, raster::RASTERS, reference::differing, stage::*};

const SIZE: UVec2 = uvec2(101, 77);

/// Its columns are clear, translucent and solid in turn, as a blended leaf's texels are.
static LEAF: LazyLock<Image> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(2);
    Image::new(uvec2(10, 7), with_alpha(), |at| {
        [rng.u8(..), rng.u8(..), rng.u8(..), [0, 0, rng.u8(..), 255, 255][at.x as usize % 5]]
    })
});

static MASK: LazyLock<Image> = LazyLock::new(|| Image::noise(uvec2(6, 5), as_mask(), 3));

/// Four blended cards that cut through one another, and through a masked card and an opaque one.
pub fn crossing_props() -> Vec<Prop<'static>> {
    let turned = |x, y| posed(1.3, dvec3(x, y, 0.2), dvec3(0.3 * x, 0.2 * y, 0.0));
    let mut fading = Prop::quad(unlit(Blend, [0.1, 0.2, 1.0, 0.9], None), turned(0.6, 0.1));
    fading.mesh.colors = vec![[255, 255, 255, 40], [255, 90, 255, 255], [255, 255, 255, 255], [255, 255, 90, 130]];
    // Opaque and blended quads in the same clusters.
    let mut chequered = card(8);
    chequered.slots = (0..128).map(|triangle| u16::from(triangle / 2 % 7 == 0)).collect();
    let materials = vec![unlit(Blend, [0.1, 1.0, 0.1, 0.4], None), unlit(Opaque, [1.0, 1.0, 0.0, 1.0], None)];
    vec![
        Prop::quad(unlit(Blend, [1.0, 0.1, 0.1, 0.6], None), turned(0.0, 0.7)),
        Prop { mesh: chequered, materials, world_from_object: turned(0.1, -0.7) },
        fading,
        Prop::quad(unlit(Blend, [1.0; 4], Some(&LEAF)), turned(-0.6, 0.0)),
        Prop::quad(unlit(Mask, [1.0; 4], Some(&MASK)), posed(0.7, DVec3::ZERO, dvec3(0.8, -0.6, -0.1))),
        Prop::quad(unlit(Opaque, [0.7, 0.7, 0.7, 1.0], None), posed(0.8, DVec3::ZERO, dvec3(-0.9, 0.5, -0.3))),
    ]
}

#[test]
fn crossing_surfaces_composite_in_each_pixels_order() {
    let (mut props, rng) = (crossing_props(), &mut Rng::with_seed(4));
    let views = [
        front_view(3.5, SIZE),
        View { tau: 1e-3, ..View::look_at(dvec3(0.5, 0.4, -3.5), DVec3::ZERO, 50.0, SIZE) },
        flat_view(3.0, SIZE),
    ];
    let expected = views.map(|view| (RayCaster::new(&props).picture(&view), RayCaster::new(&props).depth(&view)));
    let mut stage = Stage { look: Some(plain_look()), ..Stage::new() };
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        rng.shuffle(&mut props);
        let instances = stage.place_props(&props);
        for (view, (picture, depth)) in views.iter().zip(&expected) {
            stage.settle(view);
            let wrong = differing_pixels(&stage.picture(), picture, 4);
            assert!(wrong < 25, "{raster:?} {view:?}: {wrong}");
            // A fragment that is all but opaque counts as opaque.
            let wrong = differing(&stage.depth(), depth, 2e-3);
            assert!(wrong < 50, "{raster:?} {view:?}: {wrong}");
        }
        instances.into_iter().for_each(|instance| stage.scene().remove_instance(instance).unwrap());
    }
}

#[test]
fn decals_in_the_plane_of_a_wall_are_all_drawn() {
    let pose = posed(3.0, dvec3(0.1, 0.3, 0.0), DVec3::ZERO);
    let mut props = vec![Prop::quad(unlit(Opaque, [1.0; 4], None), pose)];
    props.extend([0.5, 0.25].map(|alpha| Prop::quad(unlit(Blend, [0.0, 0.0, 0.0, alpha], None), pose)));
    let mut stage = Stage::with_props(&props);
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&front_view(3.0, SIZE));
        let expected = vec![encoded(DVec3::splat(0.5 * 0.75).extend(1.0)); SIZE.element_product() as usize];
        assert_eq!(differing_pixels(&stage.picture(), &expected, 1), 0, "{raster:?}");
    }
}

/// Forty cards behind one another, in a shuffled order, whose colours vary as a tree's leaves do.
fn forty_layers(is_unlit: bool) -> Vec<Prop<'static>> {
    let rng = &mut Rng::with_seed(5);
    let mut layer = |index| {
        let color = [0.1 + 0.2 * rng.f32(), 0.4 + 0.3 * rng.f32(), 0.1 * rng.f32(), 0.03 + 0.08 * rng.f32()];
        let center = 0.6 * random_vector(rng).with_z(f64::from(index * 17 % 40) / -20.0);
        Prop::quad(SourceMaterial { unlit: is_unlit, ..unlit(Blend, color, None) }, posed(1.0, DVec3::ZERO, center))
    };
    (0..40).map(&mut layer).collect()
}

#[test]
fn dozens_of_layers_come_out_near_the_exact_sum() {
    let (props, view) = (forty_layers(true), flat_view(3.0, SIZE));
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    assert_eq!(caster.fragments(&view, SIZE / 2).len(), 40);
    stage.settle(&view);
    let wrong = differing_pixels(&stage.picture(), &caster.picture(&view), 8);
    assert!(wrong < 30, "{wrong}");

    // Their order does not matter to the coverage, so that is exact.
    stage.look = Some(Look { background: Background::Transparent, ..Look::default() });
    stage.settle(&view);
    let is_wrong = |&(pixel, drawn): &(UVec2, [u8; 4])| {
        let clear: f64 = caster.fragments(&view, pixel).iter().map(|fragment| 1.0 - fragment.color.w).product();
        (linear(drawn).w - (1.0 - clear)).abs() > 0.005
    };
    let wrong = pixels(SIZE).zip(stage.picture()).filter(is_wrong).count();
    assert!(wrong < 30, "{wrong}");
}

#[test]
fn dozens_of_lit_layers_follow_the_light() {
    let mut props = forty_layers(false);
    // A matte surface under even light sends back its base colour times that light.
    props.iter_mut().for_each(|prop| prop.materials[0].specular = 0.0);
    let (mut stage, caster, view) = (Stage::with_props(&props), RayCaster::new(&props), flat_view(0.5, uvec2(8, 8)));
    stage.look = Some(Look { hdr: true, background: Background::Transparent, ..Look::default() });
    let colors = caster.fragments(&view, UVec2::ZERO).into_iter().map(|fragment| fragment.color);
    let under_white = composite(colors, DVec3::ZERO);
    for light in [Vec3::ONE, Vec3::splat(0.05), vec3(6.0, 3.0, 1.0)] {
        stage.light_evenly(light);
        stage.settle(&view);
        let drawn = stage.hdr_picture()[0].xyz() / light.as_dvec3();
        assert!(drawn.abs_diff_eq(under_white, 0.03), "under {light}: {drawn}, not {under_white}");
    }
}

/// Alphas and exposures for [`lit_card`]: a faint one in dim light, and one far brighter than white.
pub const LIT_CASES: [(f32, f32); 2] = [(0.1, 0.5), (0.4, 6.0)];

/// A stage with one lit, blended card that fills `view`, and the linear colour that the card would show if it were opaque.
pub fn lit_card(alpha: f32, exposure: f32, view: &View) -> (Stage, DVec3) {
    let card = |alpha_mode| {
        let material =
            SourceMaterial { unlit: false, specular: 0.0, ..unlit(alpha_mode, [0.7, 0.5, 0.4, alpha], None) };
        [Prop::quad(material, posed(9.0, DVec3::ZERO, DVec3::ZERO))]
    };
    let mut stage = Stage { look: Some(Look { exposure, ..plain_look() }), ..Stage::on(&Default::default()) };
    let opaque = stage.place_props(&card(Opaque))[0];
    stage.settle(view);
    let color = linear(stage.picture()[0]).xyz();
    stage.scene().remove_instance(opaque).unwrap();
    stage.place_props(&card(Blend));
    stage.settle(view);
    (stage, color)
}

#[test]
fn a_lit_layer_over_an_exact_background_is_tone_mapped_as_if_it_were_opaque() {
    let view = front_view(3.0, UVec2::ONE);
    for (alpha, exposure) in LIT_CASES {
        let (mut stage, color) = lit_card(alpha, exposure, &view);
        let over = |behind: Vec3| (Background::Color(behind), behind.as_dvec3().lerp(color, alpha.into()).extend(1.0));
        for (background, expected) in
            [over(BACKGROUND), over(Vec3::ZERO), (Background::Transparent, color.extend(alpha.into()))]
        {
            stage.look = Some(Look { background, exposure, ..Look::default() });
            stage.settle(&view);
            let (drawn, expected) = (stage.picture(), [encoded(expected)]);
            assert_eq!(
                differing_pixels(&drawn, &expected, 1),
                0,
                "{alpha} over {background:?}: {drawn:?}, not {expected:?}"
            );
        }
    }
}

/// Smooth and double-sided.
pub fn glass(tint: Vec3) -> SourceMaterial<'static> {
    let base_color = tint.extend(1.0).into();
    SourceMaterial { base_color, transmission: 1.0, roughness: 0.0, double_sided: true, ..Default::default() }
}

#[test]
fn translucent_walls_hide_nothing_from_occlusion_culling() {
    let walls = [(unlit(Blend, [1.0, 1.0, 1.0, 0.9], None), 1.0), (glass(Vec3::ONE), 0.5)];
    let mut stage = Stage::with_props(&walls.map(|(wall, z)| Prop::quad(wall, posed(9.0, DVec3::ZERO, z * DVec3::Z))));
    stage.look = None;
    stage.place(&ROCK, &[posed(1.0, DVec3::ZERO, -DVec3::Z)]);
    let view = View { tau: 1.0, ..front_view(3.0, SIZE) };
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&view);
        crate::oracle::World::new([(&ROCK.mesh, posed(1.0, DVec3::ZERO, -DVec3::Z))])
            .assert_depth(&view, &stage.depth());
    }
}

#[test]
fn a_translucent_roof_casts_a_shadow_as_dark_as_it_is_opaque() {
    let up = dvec3(-FRAC_PI_2, 0.0, 0.0);
    let roofs = [unlit(Opaque, [1.0; 4], None), unlit(Blend, [1.0, 1.0, 1.0, 0.3], None), glass(Vec3::ONE)];
    let roof = |(x, roof): (i32, _)| Prop::quad(roof, posed(1.0, up, dvec3(f64::from(2 * x - 3), 5.0, 0.0)));
    let mut props: Vec<_> = (0..).zip(roofs).map(roof).collect();
    props.push(Prop::quad(SourceMaterial { specular: 0.0, ..Default::default() }, posed(9.0, up, DVec3::ZERO)));
    let mut stage = Stage::with_props(&props);
    stage.look = Some(Look { toward_sun: Vec3::Y, shadow_distance: Some(3.0), hdr: true, ..plain_look() });
    for raster in RASTERS {
        stage.runtime.set_raster(raster).unwrap();
        stage.settle(&view_from_above(2.0, 2.0, uvec2(128, 32)));
        let picture = stage.hdr_picture();
        // The mean over the middle of each quarter. The last is under the open sky.
        let [opaque, blended, glass, open] = [0, 1, 2, 3].map(|quarter| {
            let at = |pixel: UVec2| picture[((pixel.y + 4) * 128 + 32 * quarter + pixel.x + 4) as usize].x;
            pixels(uvec2(24, 24)).map(at).sum::<f64>() / 576.0
        });
        let darkness = [blended, glass].map(|light| (open - light) / (open - opaque));
        assert!(
            open > 2.0 * opaque && (darkness[0] - 0.3).abs() < 0.03 && darkness[1] < 0.1,
            "{raster:?}: {darkness:?}"
        );
    }
}

#[test]
fn glass_shows_what_is_behind_it_tinted_and_adds_its_reflection() {
    const TINT: Vec3 = vec3(0.9, 0.5, 0.2);
    /// Of glass with an index of refraction of 1.5, seen head on.
    const REFLECTANCE: f64 = 0.04;
    let image = Image::noise(uvec2(8, 8), Default::default(), 6);
    let mut props = vec![Prop::quad(unlit(Opaque, [1.0; 4], Some(&image)), DAffine3::IDENTITY)];
    let view = flat_view(1.9, uvec2(32, 32));
    let behind: Vec<_> = pixels(view.size).map(|pixel| RayCaster::new(&props).color(&view, pixel)).collect();
    // One pane covers the right half, and a second the lower right quarter.
    props.extend(
        [dvec3(1.0, 0.0, 1.0), dvec3(1.0, -1.0, 2.0)].map(|to| Prop::quad(glass(TINT), DAffine3::from_translation(to))),
    );
    let mut stage = Stage::with_props(&props);
    stage.look = Some(Look { hdr: true, ..plain_look() });
    stage.light_evenly(Vec3::splat(2.0));
    stage.settle(&view);
    for ((pixel, drawn), mut expected) in pixels(view.size).zip(stage.hdr_picture()).zip(behind) {
        for _ in 0..pixel.x / 16 * (1 + pixel.y / 16) {
            expected = expected * TINT.as_dvec3() * (1.0 - REFLECTANCE) + 2.0 * REFLECTANCE;
        }
        assert!(drawn.abs_diff_eq(expected.extend(1.0), 0.015), "{pixel}: {drawn}, not {expected}");
    }
}

#[test]
fn picking_finds_the_nearest_surface_that_is_at_least_half_opaque() {
    let (props, view) = (crossing_props(), front_view(3.5, SIZE));
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    stage.settle(&view);
    let mut passed_layers = 0;
    for pixel in pixels(SIZE).step_by(149) {
        let fragments = caster.fragments(&view, pixel);
        let index = fragments.iter().position(|fragment| fragment.color.w >= 0.5);
        let (hit, expected) = (stage.pick(&view, pixel), index.map(|index| fragments[index].seen));
        assert_eq!(hit.map(|hit| hit.user_id as usize), expected.map(|seen| seen.instance), "{pixel}");
        assert!(hit.zip(expected).is_none_or(|(hit, seen)| hit.position.distance(seen.position) < 2e-3), "{pixel}");
        passed_layers += index.unwrap_or(0);
    }
    assert!(passed_layers > 5);
}

/// Composites unlit layers as a host would, and gives the count of layers in alpha.
const COMPOSITE: &str = "
alias Result = vec4f;

fn of_pixel(pixel: vec2u) -> Result {
    let count = vgeo_layer_count(pixel);
    var color = vec3f(0.0);
    if count == VGEO_LAYERS {
        color = vgeo_layer_tail(pixel).rgb * vgeo_layer_tail(pixel).a;
    }
    for (var layer = count; layer > 0u; layer--) {
        let base_color = vgeo_inputs(vgeo_layer(pixel, layer - 1u)).base_color;
        color = mix(color, base_color.rgb, base_color.a);
    }
    return vec4f(color, f32(count));
}";

#[test]
fn a_hosts_shader_reads_the_layers_on_webgpus_defaults() {
    let (props, view) = (forty_layers(true), flat_view(3.0, SIZE));
    let (mut stage, caster) = (Stage::on(&Default::default()), RayCaster::new(&props));
    let shader = HostShader::new(&stage, COMPOSITE);
    stage.settle(&view);
    assert!(shader.read::<Vec4>(&stage).iter().all(|&result| result == Vec4::ZERO));
    stage.place_props(&props);
    stage.settle(&view);
    let is_wrong = |&(pixel, result): &(UVec2, Vec4)| {
        let colors: Vec<_> = caster.fragments(&view, pixel).iter().map(|fragment| fragment.color).collect();
        let expected = composite(colors.iter().copied(), DVec3::ZERO).extend(colors.len().min(4) as f64);
        !result.as_dvec4().abs_diff_eq(expected, if colors.len() > 4 { 0.03 } else { 1e-4 })
    };
    let wrong = pixels(SIZE).zip(shader.read(&stage)).filter(is_wrong).count();
    assert!(wrong < 30, "{wrong}");
}

#[test]
fn a_view_too_large_for_layers_dithers_to_the_same_mean() {
    let required_limits = wgpu::Limits { max_storage_buffer_binding_size: 4 << 20, ..Default::default() };
    let mut stage = Stage::on(&wgpu::DeviceDescriptor { required_limits, ..Default::default() });
    stage.look = Some(plain_look());
    let layers = [([1.0, 0.0, 0.0, 0.25], 1.0), ([0.0, 1.0, 0.0, 0.5], 0.0)];
    let props = layers.map(|(color, z)| Prop::quad(unlit(Blend, color, None), posed(9.0, DVec3::ZERO, z * DVec3::Z)));
    stage.place_props(&props);
    let view = flat_view(1.0, uvec2(320, 256));
    stage.settle(&view);
    assert!(stage.depth().iter().any(|&depth| depth > 0.0));
    let mean = stage.picture().into_iter().map(linear).sum::<DVec4>().xyz() / (320.0 * 256.0);
    let expected = RayCaster::new(&props).color(&view, UVec2::ZERO);
    assert!(mean.abs_diff_eq(expected, 0.03), "{mean}, not {expected}");
}

#[test]
fn layers_that_overflow_the_tile_queue_count_once() {
    let (mut stage, view) = (Stage::with_props(&forty_layers(true)), flat_view(3.0, SIZE));
    stage.settle(&view);
    let expected = stage.picture();
    for tiles in [1, 3] {
        stage.target.shrink_queues(&mut stage.runtime, 4096, 4096, tiles);
        stage.frame(&view);
        assert_eq!(differing_pixels(&stage.picture(), &expected, 0), 0, "{tiles}");
        stage.frame(&view);
        assert!(stage.target.stats().overflowed > 0);
    }
}

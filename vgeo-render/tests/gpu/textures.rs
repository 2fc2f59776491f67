//! Streamed textures are sampled as their source images would be, also when tiles are missing.

use std::sync::LazyLock;

use vgeo_build::texture::TextureOptions;
use vgeo_render::{
    format::{
        AlphaMode::Opaque,
        Filter, Sampling, TextureBinding, TextureRole, Wrap,
        texture::{TextureHead, TextureKind, Tile},
    },
    glam::*,
    *,
};

use crate::{host_shader::HostShader, image::*, props::*, stage::*};

/// Three tiles by two, with odd sides.
static ODD: LazyLock<Image> = LazyLock::new(|| Image::noise(uvec2(261, 131), Default::default(), 7));

/// An unlit card, which fills `flat_view(2.0, …)` if that is square.
fn poster(image: &Image) -> Prop<'_> {
    Prop::quad(unlit(Opaque, [1.0; 4], Some(image)), DAffine3::IDENTITY)
}

/// A stage on WebGPU's default limits with a poster, and the poster's material.
fn plain_stage(image: &Image) -> (Stage, MaterialId) {
    let mut stage = Stage { look: Some(plain_look()), ..Stage::on(&Default::default()) };
    let geometry = stage.add_prop_geometry(&poster(image));
    let material = stage.scene().materials_of(geometry).unwrap()[0];
    stage.scene().add_instance(geometry, DAffine3::IDENTITY, 0).unwrap();
    (stage, material)
}

fn set_sampling(stage: &mut Stage, id: MaterialId, sampling: Sampling) {
    let mut material = stage.scene().material(id).unwrap().clone();
    material.textures.values_mut().for_each(|binding| binding.sampling = sampling);
    stage.scene().set_material(id, material).unwrap();
}

#[test]
fn every_wrap_mode_and_filter_matches_the_source_across_edges_and_tile_seams() {
    let small =
        [uvec2(1, 1), uvec2(2, 1), uvec2(5, 3), uvec2(128, 65)].map(|size| Image::noise(size, Default::default(), 8));
    let view = flat_view(2.0, uvec2(40, 40));
    let (mut stage, id) = plain_stage(&ODD);
    for image in small.iter().chain([&*ODD]) {
        let mut material = stage.scene().material(id).unwrap().clone();
        material.textures.insert(TextureRole::BaseColor, image.add_to(stage.scene()).into());
        stage.scene().set_material(id, material).unwrap();
        let size = image.size.as_vec2();
        // Each window is 17 texels wide, around a corner of the image or of four tiles.
        let windows = [
            (Vec2::ZERO, [Wrap::Repeat, Wrap::Clamp], Filter::Linear),
            (size, [Wrap::Clamp, Wrap::Mirror], Filter::Linear),
            (-size, [Wrap::Mirror, Wrap::Repeat], Filter::Linear),
            (size, [Wrap::Repeat, Wrap::Clamp], Filter::Nearest),
            (Vec2::ZERO, [Wrap::Mirror, Wrap::Repeat], Filter::Nearest),
            (vec2(128.0, 128.0), [Wrap::Repeat; 2], Filter::Linear),
            (vec2(256.0, 128.0), [Wrap::Clamp; 2], Filter::Nearest),
        ];
        for (center, wrap, mag_filter) in windows {
            let window = Affine2::from_scale_angle_translation(17.0 / size, 0.0, (center - 8.4) / size);
            let sampling = Sampling { transform: window.to_cols_array(), wrap, mag_filter, ..Default::default() };
            set_sampling(&mut stage, id, sampling);
            stage.settle(&view);
            let sample = |pixel: UVec2| encoded(image.sample(&sampling, (pixel.as_dvec2() + 0.5) / 40.0).with_w(1.0));
            let expected: Vec<_> = pixels(view.size).map(sample).collect();
            assert_eq!(differing_pixels(&stage.picture(), &expected, 3), 0, "{} {sampling:?}", image.size);
        }
    }
}

#[test]
fn the_mips_of_an_odd_image_line_up_with_it_from_any_angle() {
    // So smooth that filtering hardly changes it, but a shift of half a mip's texel does.
    let size = uvec2(517, 301);
    let image = Image::new(size, Default::default(), |at| {
        let phase = std::f64::consts::TAU * (at.as_dvec2() + 0.5) / size.as_dvec2();
        encoded(0.5 + 0.35 * dvec4(phase.x.sin(), phase.y.sin(), phase.x.cos(), 0.0))
    });
    let mut props = [Prop { world_from_object: posed(3.0, dvec3(-1.1, 0.2, 0.4), DVec3::ZERO), ..poster(&image) }];
    props[0].mesh.uvs.as_flattened_mut().iter_mut().for_each(|coordinate| *coordinate = 2.0 * *coordinate - 0.25);
    let (mut stage, caster) = (Stage::with_props(&props), RayCaster::new(&props));
    for height in [0.5, 1.0, 2.0, 4.0] {
        let view = flat_view(height, uvec2(96, 96));
        stage.settle(&view);
        let wrong = differing_pixels(&stage.picture(), &caster.picture(&view), 3);
        assert!(wrong < 5, "a view {height} high: {wrong}");
    }
}

/// The image with each square of `side` texels averaged in linear light.
fn box_filtered(image: &Image, side: u32) -> Vec<[u8; 4]> {
    let mean = |pixel: UVec2| {
        let texel = |offset: UVec2| image.texel((pixel * side + offset).as_ivec2(), Default::default());
        (pixels(UVec2::splat(side)).map(texel).sum::<DVec4>() / f64::from(side * side)).with_w(1.0)
    };
    pixels(image.size / side).map(mean).map(encoded).collect()
}

/// Four tiles on a side. It has detail at every scale, so that each mip differs from the next.
static SQUARE: LazyLock<Image> = LazyLock::new(|| {
    let octave = |at: UVec2, level: u32| {
        let seed = (at >> level).dot(uvec2(1, 512)) + (level << 20);
        UVec4::from(fastrand::Rng::with_seed(seed.into()).u32(..).to_le_bytes().map(u32::from))
    };
    Image::new(uvec2(512, 512), Default::default(), |at| {
        ([0, 2, 4, 6].map(|level| octave(at, level)).iter().sum::<UVec4>() / 4).to_array().map(|channel| channel as u8)
    })
});

#[test]
fn an_unlit_image_shows_its_exact_texels_and_its_mips_under_any_light() {
    let (mut stage, _) = plain_stage(&SQUARE);
    stage.look = Some(Look { exposure: 3.0, haze_distance: Some(1.0), ..Look::default() });
    for side in [512, 128, 32, 16, 8, 4, 2, 1] {
        stage.settle(&flat_view(2.0, UVec2::splat(512 / side)));
        let tolerance = u8::from(side > 1);
        assert_eq!(differing_pixels(&stage.picture(), &box_filtered(&SQUARE, side), tolerance), 0, "{side}");
    }
}

fn damage_tile(image: &mut Image, tile: Tile) {
    let head = TextureHead::parse(&image.built.bytes).unwrap();
    let range = head.tile_range(head.grid.index_of(tile)).unwrap();
    image.built.bytes[range.start.midpoint(range.end) as usize] ^= 1;
}

#[test]
fn a_damaged_tile_is_counted_and_drawn_from_the_next_mip() {
    let mut image = Image::new(uvec2(256, 256), Default::default(), |at| {
        [255 * (at.x % 2) as u8, at.y.abs_diff(128) as u8 / 2, 0, 255]
    });
    damage_tile(&mut image, Tile { level: 0, position: uvec2(1, 0) });
    let (mut stage, _) = plain_stage(&image);
    let view = flat_view(2.0, image.size);
    stage.settle(&view);
    assert_eq!(stage.runtime.scene().residency().stats().failed_tiles, 1);

    // In the next mip, the red stripes have merged.
    let mut expected = box_filtered(&image, 1);
    let merged = encoded(DVec4::splat(0.5))[0];
    pixels(uvec2(128, 128)).for_each(|at| expected[(at.y * 256 + 128 + at.x) as usize][0] = merged);
    assert_eq!(differing_pixels(&stage.picture(), &expected, 1), 0);
}

#[test]
fn the_picture_blurs_when_the_budget_shrinks_and_is_exact_when_it_grows_again() {
    let (mut stage, _) = plain_stage(&SQUARE);
    let (view, exact) = (flat_view(2.0, SQUARE.size), box_filtered(&SQUARE, 1));
    let budgets = stage.runtime.scene().residency().budgets();
    // Squares of 16 pixels have about the same mean in any of the finer mips, but not in another tile.
    let coarse = |picture: &[[u8; 4]]| {
        box_filtered(&Image::new(view.size, Default::default(), |at| picture[(at.y * 512 + at.x) as usize]), 16)
    };
    let expected = coarse(&exact);
    stage.settle(&view);
    for vram_bytes in [1500 << 10, 800 << 10] {
        stage.scene().set_budgets(Budgets { vram_bytes, ..budgets }).unwrap();
        stage.frame(&view);
        let at_once = stage.picture();
        stage.settle(&view);
        let stats = stage.runtime.scene().residency().stats();
        assert!(stats.vram_bytes <= vram_bytes && stats.resident_tiles > 0, "{stats:?}");
        for picture in [at_once, stage.picture()] {
            assert!(picture != exact);
            assert_eq!(differing_pixels(&coarse(&picture), &expected, 12), 0, "{vram_bytes}");
        }
    }
    stage.scene().set_budgets(budgets).unwrap();
    stage.settle(&view);
    assert!(stage.picture() == exact);
}

#[test]
fn tiles_that_move_in_a_shrinking_atlas_keep_their_texels() {
    let (mut stage, _) = plain_stage(&SQUARE);
    stage.settle(&flat_view(2.0, SQUARE.size));
    let (exact, budgets) = (box_filtered(&SQUARE, 1), stage.runtime.scene().residency().budgets());
    for tile in [uvec2(3, 3), uvec2(0, 2)] {
        let eye = (dvec2(0.5, -0.5) * (tile.as_dvec2() - 1.5)).extend(10.0);
        let view = View { eye, ..flat_view(0.5, uvec2(128, 128)) };
        let expected: Vec<_> =
            pixels(view.size).map(|at| exact[(at + 128 * tile).dot(uvec2(1, 512)) as usize]).collect();
        stage.settle(&view);
        stage.scene().set_budgets(Budgets { vram_bytes: 1400 << 10, ..budgets }).unwrap();
        for frame in 0..12 {
            stage.frame(&view);
            assert!(stage.picture() == expected, "tile {tile}, frame {frame}");
        }
        assert!(stage.runtime.scene().residency().stats().resident_tiles < 20);
        stage.scene().set_budgets(budgets).unwrap();
        stage.settle(&flat_view(2.0, SQUARE.size));
        assert!(stage.picture() == exact);
    }
}

#[test]
fn a_textured_white_surface_under_even_light_is_as_bright_as_the_light() {
    let data = TextureOptions { kind: TextureKind::Data, ..Default::default() };
    let metallic_roughness = Image::noise(uvec2(16, 16), data, 9);
    let white = Image::new(uvec2(200, 3), Default::default(), |_| [255; 4]);
    let textures = [(TextureRole::BaseColor, &white), (TextureRole::MetallicRoughness, &metallic_roughness)];
    let textures = textures.map(|(role, image)| (role, TextureBinding::from(image))).into();
    let materials = vec![SourceMaterial { metallic: 1.0, textures, ..Default::default() }];
    let world_from_object = DAffine3::from_rotation_x(1.0);
    let mut stage = Stage::with_props(&[Prop { mesh: TORUS.mesh.clone(), materials, world_from_object }]);
    stage.look = Some(Look { hdr: true, exposure: 2.0, ..Look::default() });
    stage.light_evenly(Vec3::splat(3.0));
    stage.settle(&View { tau: 1.0, ..front_view(3.0, uvec2(64, 64)) });
    assert!(stage.depth().iter().filter(|&&depth| depth > 0.0).count() > 1000);
    for pixel in stage.hdr_picture() {
        assert!(pixel.abs_diff_eq(DVec3::splat(6.0).extend(1.0), 0.06), "{pixel}");
    }
}

#[test]
fn backgrounds_and_emission_are_exact_in_hdr_and_backgrounds_in_eight_bits_too() {
    let emission = vec3(40.0, 2.0, 0.25);
    let emissive = (emission / 40.0).into();
    let lamp =
        SourceMaterial { base_color: [0.0; 4], specular: 0.0, emissive, emissive_strength: 40.0, ..Default::default() };
    let mut stage = Stage::with_props(&[Prop::quad(lamp, DAffine3::from_translation(DVec3::X))]);
    let view = flat_view(1.0, uvec2(2, 1));
    let bright = dvec4(1.0, 0.9, 0.01, 1.0);
    for (background, expected) in
        [(Background::Color(bright.xyz().as_vec3()), bright), (Background::Transparent, DVec4::ZERO)]
    {
        stage.look = Some(Look { background, hdr: true, ..Look::default() });
        stage.settle(&view);
        let [left, right] = stage.hdr_picture()[..] else { panic!("the view has two pixels") };
        assert!(left.abs_diff_eq(expected, 1e-3) && right == emission.extend(1.0).as_dvec4(), "{left} {right}");
        stage.look = Some(Look { background, exposure: 5.0, ..Look::default() });
        stage.settle(&view);
        assert_eq!(stage.picture()[0], encoded(expected));
    }
}

const INPUTS: &str = "
alias Result = array<vec4f, 3>;

fn of_pixel(pixel: vec2u) -> Result {
    if vgeo_depth(pixel) == 0.0 {
        return Result();
    }
    let surface = vgeo_surface(pixel);
    let inputs = vgeo_inputs(surface);
    let scalars = vec4f(inputs.occlusion, inputs.roughness, inputs.metallic, 1.0);
    return Result(inputs.base_color, scalars, vgeo_texture(surface, VGEO_ROLE_EMISSIVE));
}";

#[test]
fn a_hosts_shader_streams_and_samples_the_textures_by_itself() {
    let data = Image::noise(uvec2(150, 9), TextureOptions { kind: TextureKind::Data, ..Default::default() }, 10);
    let window = Sampling { transform: [0.06, 0.0, 0.0, 0.125, 0.46, 0.9], ..Default::default() };
    let second_set = Sampling { uv_set: 1, ..window };
    let textures = [
        (TextureRole::BaseColor, TextureBinding { texture: &*ODD, sampling: window }),
        (TextureRole::MetallicRoughness, TextureBinding { texture: &data, sampling: window }),
        (TextureRole::Occlusion, TextureBinding { texture: &data, sampling: second_set }),
        (TextureRole::Emissive, TextureBinding { texture: &*ODD, sampling: second_set }),
    ];
    let material =
        SourceMaterial { base_color: [0.5; 4], metallic: 0.5, textures: textures.into(), ..Default::default() };
    let mut props = [Prop::quad(material, posed(2.5, dvec3(0.2, 0.3, 0.5), DVec3::ZERO))];
    props[0].mesh.second_uvs = props[0].mesh.uvs.iter().map(|&[u, v]| [-v, u]).collect();
    let (mut stage, caster, view) =
        (Stage::on(&Default::default()), RayCaster::new(&props), front_view(3.0, uvec2(48, 48)));
    stage.place_props(&props);
    let shader = HostShader::new(&stage, INPUTS);
    stage.settle_with(&view, |stage, encoder| drop(shader.record::<[Vec4; 3]>(stage, encoder)));

    for (pixel, results) in pixels(view.size).zip(shader.read::<[Vec4; 3]>(&stage)) {
        let seen = caster.opaque(&view, pixel).unwrap().seen;
        let [color, surface, occlusion, emissive] = textures.map(|(role, _)| caster.texture(&seen, role));
        let expected =
            [0.5 * color.with_w(1.0), dvec4(occlusion.x, surface.y, 0.5 * surface.z, 1.0), emissive.with_w(1.0)];
        let is_close =
            results.iter().zip(expected).all(|(result, expected)| result.as_dvec4().abs_diff_eq(expected, 0.012));
        assert!(is_close, "{pixel}: {results:?}, not {expected:?}");
    }
}

const TOGETHER_AND_APART: &str = "
alias Result = array<vec4f, 2>;

fn of_pixel(pixel: vec2u) -> Result {
    if vgeo_depth(pixel) == 0.0 {
        return Result();
    }
    let surface = vgeo_surface(pixel);
    let inputs = vgeo_inputs(surface);
    let apart = vec4f(
        vgeo_texture(surface, VGEO_ROLE_BASE_COLOR).r,
        vgeo_texture(surface, VGEO_ROLE_METALLIC_ROUGHNESS).b,
        vgeo_texture(surface, VGEO_ROLE_OCCLUSION).r,
        vgeo_texture(surface, VGEO_ROLE_EMISSIVE).g,
    );
    return Result(vec4f(inputs.base_color.r, inputs.metallic, inputs.occlusion, inputs.emissive.g), apart);
}";

#[test]
fn textures_of_one_size_give_the_same_together_as_apart_though_some_lack_tiles() {
    let kinds = [
        (TextureRole::BaseColor, TextureKind::Color),
        (TextureRole::MetallicRoughness, TextureKind::Data),
        (TextureRole::Occlusion, TextureKind::Data),
        (TextureRole::Emissive, TextureKind::Color),
    ];
    let mut images = kinds
        .map(|(role, kind)| Image::noise(uvec2(256, 256), TextureOptions { kind, ..Default::default() }, role as u64));
    damage_tile(&mut images[1], Tile { level: 1, position: UVec2::ZERO });
    damage_tile(&mut images[3], Tile { level: 0, position: UVec2::ONE });
    let textures = kinds.iter().zip(&images).map(|(&(role, _), image)| (role, image.into())).collect();
    let material =
        SourceMaterial { base_color: [1.0; 4], metallic: 1.0, emissive: [1.0; 3], textures, ..Default::default() };
    // It recedes, so that pixels blend several levels and take several taps.
    let props = [Prop::quad(material, posed(2.5, dvec3(-1.0, 0.0, 0.0), DVec3::ZERO))];
    let (mut stage, view) = (Stage::on(&Default::default()), front_view(3.0, uvec2(96, 96)));
    stage.place_props(&props);
    let shader = HostShader::new(&stage, TOGETHER_AND_APART);
    stage.settle_with(&view, |stage, encoder| drop(shader.record::<[Vec4; 2]>(stage, encoder)));
    assert_eq!(stage.runtime.scene().residency().stats().failed_tiles, 2);

    for (pixel, [together, apart]) in pixels(view.size).zip(shader.read::<[Vec4; 2]>(&stage)) {
        assert!(together.abs_diff_eq(apart, 0.005), "{pixel}: {together}, not {apart}");
    }
}

#[test]
fn two_runs_give_the_same_picture_whatever_they_saw_before() {
    let mut props = crate::blending::crossing_props();
    props.push(Prop { world_from_object: posed(9.0, dvec3(-1.4, 0.0, 0.0), -DVec3::Y), ..poster(&SQUARE) });
    props.iter_mut().flat_map(|prop| &mut prop.materials).for_each(|material| material.unlit = false);
    let view = front_view(4.0, uvec2(64, 48));
    let [first, second] = [1.0, 30.0].map(|earlier_distance| {
        let mut stage = Stage::with_props(&props);
        stage.look = Some(Look { taa: true, ..Look::default() });
        (0..5).for_each(|_| stage.frame(&front_view(earlier_distance, view.size)));
        stage.settle(&view);
        stage.picture()
    });
    assert_eq!(differing_pixels(&first, &second, 0), 0);
}

//! Atlases: what triangles use is kept, and what they do not use costs nothing.

use glam::{Affine2, UVec2, Vec2, uvec2, vec2};
use vgeo_build::texture::{Coverage, TextureOptions};
use vgeo_format::{Sampling, Wrap, texture::TextureKind};

use crate::support::{Image, exact};

fn rectangle(min: Vec2, max: Vec2) -> [[[f32; 2]; 3]; 2] {
    let [a, b, c, d] = [[min.x, min.y], [max.x, min.y], [max.x, max.y], [min.x, max.y]];
    [[a, b, c], [a, c, d]]
}

fn wrapped(texel: i32, side: u32, wrap: Wrap) -> i32 {
    let side = side as i32;
    match wrap {
        Wrap::Clamp => texel.clamp(0, side - 1),
        Wrap::Mirror if texel.div_euclid(side) % 2 != 0 => side - 1 - texel.rem_euclid(side),
        _ => texel.rem_euclid(side),
    }
}

#[test]
fn every_bilinear_tap_of_a_triangle_reads_the_source() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut left_out = 0;
    for round in 0..60 {
        let size = uvec2(random.u32(1..600), random.u32(1..600));
        let image = Image::photo(size, round);
        let transform = Affine2::from_scale_angle_translation(vec2(1.3, -0.7), random.f32() * 6.0, vec2(0.4, 0.1));
        let wrap = [(); 2].map(|()| [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror][random.usize(..3)]);
        let sampling = Sampling { transform: transform.to_cols_array(), wrap, ..Default::default() };
        // Points, slivers, small triangles, and some that pass over the image many times.
        let mut triangle = || {
            let center = vec2(random.f32(), random.f32()) * 4.0 - 2.0;
            let extent = [(); 2].map(|()| [0.0, 0.002, 0.05, 0.05, 0.3, 0.3, 0.3, 9.0][random.usize(..8)]);
            [(); 3].map(|()| center + vec2(random.f32(), random.f32()) * Vec2::from(extent))
        };
        let triangles = [triangle(), triangle(), triangle()];
        let cover = |triangle: &[Vec2; 3]| Coverage::of_triangles(size, &sampling, [triangle.map(Vec2::into)]);
        let mut coverage = cover(&triangles[0]);
        triangles[1..].iter().for_each(|triangle| coverage.add(&cover(triangle)));

        let stored = image.build(&TextureOptions { coverage: Some(coverage), ..exact(TextureKind::Data) });
        left_out += (0..stored.head.grid.tile_count()).filter(|&index| stored.head.tile_range(index).is_none()).count();
        let found = stored.level(0);
        for [a, b, c] in triangles {
            for sample in 0..3000 {
                let along_edge = if sample % 2 == 0 { 1.0 } else { random.f32() };
                let [a, b, c] = [[a, b, c], [b, c, a], [c, a, b]][sample % 3];
                let uv = transform.transform_point2(a.lerp(b.lerp(c, random.f32()), along_edge));
                let first = (uv * size.as_vec2() - 0.5).floor().as_ivec2();
                for (x, y) in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                    let (x, y) = (wrapped(first.x + x, size.x, wrap[0]), wrapped(first.y + y, size.y, wrap[1]));
                    assert_eq!(found.at(x, y), image.at(x, y), "round {round}, texel {x}, {y}");
                }
            }
        }
    }
    assert!(left_out > 60, "{left_out}");
}

#[test]
fn islands_do_not_bleed_and_unused_tiles_are_left_out() {
    const RED: [u8; 4] = [220, 30, 30, 255];
    let size = UVec2::splat(1024);
    let on_island = |x: u32, y: u32| (141..230).contains(&x) && (150..243).contains(&y);
    let image = Image::from_fn(size, |x, y| if on_island(x, y) { RED } else { [0, 255, (x * y) as u8, 255] });
    let island = rectangle(vec2(141.0, 150.0) / 1024.0, vec2(230.0, 243.0) / 1024.0);
    let coverage = Some(Coverage::of_triangles(size, &Sampling::default(), island));
    let stored = image.build(&TextureOptions { coverage, ..Default::default() });
    assert_eq!(stored.built.entry.mean, RED);
    for level in 1..=10 {
        let mip = stored.level(level);
        // One texel more on each side, for bilinear taps.
        for y in (150 >> level) - 1..=(242 >> level) + 1 {
            assert!(((141 >> level) - 1..=(229 >> level) + 1).all(|x| mip.at(x, y) == RED), "level {level}");
        }
    }
    let grid = stored.head.grid;
    assert_eq!((grid.first_tile(0)..grid.tile_count()).filter_map(|index| stored.head.tile_range(index)).count(), 1);
}

#[test]
fn what_cannot_be_rasterised_counts_as_the_whole_image() {
    let size = uvec2(300, 200);
    let of = |triangles: &[[[f32; 2]; 3]]| Coverage::of_triangles(size, &Sampling::default(), triangles.to_vec());
    assert_eq!(of(&rectangle(Vec2::ZERO, Vec2::ONE)), Coverage::full(size));
    assert_eq!(of(&rectangle(Vec2::ZERO, vec2(f32::NAN, 0.1))), Coverage::full(size));
    assert_eq!(of(&rectangle(Vec2::ZERO, vec2(0.1, 1e30))), Coverage::full(size));
    let overlapping = (0..100_000).flat_map(|step| rectangle(Vec2::ZERO, Vec2::splat(0.8 + 1e-6 * step as f32)));
    assert_eq!(of(&Vec::from_iter(overlapping)), Coverage::full(size));
    // Copies cost nothing, so they stay exact.
    let card = rectangle(Vec2::ZERO, Vec2::splat(0.9));
    assert_eq!(of(&card.repeat(100_000)), of(&card));
    let image = Image::photo(size, 1);
    let with_none = image.build(&TextureOptions { coverage: Some(of(&[])), ..Default::default() });
    assert!(with_none.built.bytes == image.build(&Default::default()).built.bytes);
}

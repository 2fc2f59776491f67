//! What a file's tiles hold, and where they lie.

use glam::{UVec2, uvec2};
use vgeo_build::texture::{TextureOptions, build};
use vgeo_format::texture::{CELL_TEXELS, TAIL_ORIGINS, TextureKind, Tile};

use crate::support::{Image, exact};

#[test]
fn cells_hold_their_texels_with_repeating_borders_and_zeros_elsewhere() {
    let sizes = [[1, 1], [3, 2], [64, 64], [65, 1], [128, 129], [130, 7], [2, 700], [257, 386], [260, 388], [384, 256]];
    for (seed, size) in sizes.map(UVec2::from).into_iter().enumerate() {
        let image = Image::noise(size, seed as u64);
        let stored = image.build(&exact(TextureKind::Data));
        let grid = stored.head.grid;
        let levels: Vec<Image> = (0..=grid.last_level()).map(|level| stored.level(level)).collect();
        assert!(levels[0].texels == image.texels, "{size}");
        for index in 0..grid.tile_count() {
            let tile = grid.tile(index).unwrap();
            let mut expected = Image::from_fn(UVec2::splat(CELL_TEXELS), |_, _| [0; 4]);
            let origins = if index == 0 { &TAIL_ORIGINS[..] } else { &[[0, 0]] };
            for (level, origin) in levels[tile.level as usize..].iter().zip(origins) {
                let first = tile.position * 128;
                let extent = (level.size - first).min(UVec2::splat(128)) + 8;
                for (x, y) in (0..extent.y).flat_map(|y| (0..extent.x).map(move |x| (x, y))) {
                    let texel = level.at((first.x + x) as i32 - 4, (first.y + y) as i32 - 4);
                    expected.texels[((origin[1] + y) * CELL_TEXELS + origin[0] + x) as usize] = texel;
                }
            }
            assert!(stored.cell(index).unwrap().texels == expected.texels, "{size}, tile {index}");
        }
    }
}

#[test]
fn tiles_follow_the_head_coarse_first_in_morton_order() {
    let stored = Image::photo(uvec2(500, 380), 1).build(&Default::default());
    let (head, entry) = (&stored.head, &stored.built.entry);
    let mut indices: Vec<u32> = (0..head.grid.tile_count()).collect();
    indices.sort_by_key(|&index| head.tile_range(index).unwrap().start);
    let mut end = u64::from(head.head_length);
    for &index in &indices {
        assert_eq!(head.tile_range(index).unwrap().start, end);
        end = head.tile_range(index).unwrap().end;
    }
    assert_eq!([end, head.length, entry.length], [stored.built.bytes.len() as u64; 3]);
    assert_eq!((entry.content_id, entry.head_length, entry.size), (head.content_id, head.head_length, [500, 380]));
    assert!(head.head_length <= 48 + 2 * head.grid.tile_count());

    let tiles: Vec<Tile> = indices.iter().map(|&index| head.grid.tile(index).unwrap()).collect();
    assert!(tiles.is_sorted_by(|a, b| a.level >= b.level));
    let finest = tiles.iter().filter(|tile| tile.level == 0).map(|tile| 10 * tile.position.x + tile.position.y);
    assert_eq!(finest.collect::<Vec<_>>(), [0, 10, 1, 11, 20, 30, 21, 31, 2, 12, 22, 32]);
    assert_eq!(head.tile_range(head.grid.tile_count()), None);
}

#[test]
fn lossy_tiles_reach_38_db_in_every_level_and_keep_alpha_exact() {
    let size = uvec2(301, 270);
    for image in [Image::photo(size, 2), Image::noise(size, 3)] {
        let options = TextureOptions { uses_alpha: true, ..Default::default() };
        let (lossy, lossless) = (image.build(&options), image.build(&TextureOptions { lossless: true, ..options }));
        assert!(lossless.level(0).texels == image.texels);
        assert!(lossy.head.length < lossless.head.length);
        for level in 0..=lossy.head.grid.last_level() {
            let (found, expected) = (lossy.level(level), lossless.level(level));
            assert!(found.psnr(&expected, 0..3) >= 38.0, "level {level}: {}", found.psnr(&expected, 0..3));
            assert_eq!(found.psnr(&expected, 3..4), f64::INFINITY);
            assert!(found.size.max_element() > 8 || found.texels == expected.texels);
        }
        let data = image.build(&TextureOptions { kind: TextureKind::Data, ..Default::default() }).level(0);
        assert!((0..4).all(|channel| data.psnr(&image, channel..channel + 1) >= 38.0));
    }
}

#[test]
fn a_photograph_takes_a_few_bits_a_texel_and_unread_channels_nothing() {
    let image = Image::photo(uvec2(512, 512), 4);
    let bits = |options: TextureOptions| image.build(&options).head.length as f64 * 8.0 / (512.0 * 512.0);
    assert!(bits(Default::default()) < 4.0);
    let data = |channels| TextureOptions { kind: TextureKind::Data, channels, ..Default::default() };
    assert!(bits(data([false, true, false, false])) < 0.3 * bits(data([true; 4])));
    assert_eq!(
        image.build(&data([false, true, false, false])).level(0).at(9, 9).map(|byte| byte == 255),
        [true, false, true, true]
    );
}

#[test]
fn small_flat_and_few_colour_images_are_exact_unasked() {
    let opaque = |image: Image| {
        Image::from_fn(image.size, |x, y| {
            let [red, green, blue, _] = image.at(x as i32, y as i32);
            [red, green, blue, 255]
        })
    };
    let palette = opaque(Image::noise(uvec2(12, 1), 5));
    let choices = Image::noise(uvec2(300, 300), 6);
    let pixel_art = |scale: u32| {
        Image::from_fn(choices.size, |x, y| palette.at(choices.at((x / scale) as i32, (y / scale) as i32)[0].into(), 0))
    };
    let flat = Image::from_fn(uvec2(1000, 600), |_, _| [201, 33, 97, 255]);
    assert!(flat.build(&Default::default()).head.length < 1200);
    for image in [opaque(Image::photo(uvec2(128, 100), 7)), pixel_art(1), pixel_art(5), flat] {
        assert!(image.build(&Default::default()).level(0).texels == image.texels);
    }
}

#[test]
fn the_file_is_the_same_at_any_thread_count() {
    let image = Image::photo(uvec2(700, 300), 8);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| image.build(&Default::default()).built.bytes)
    };
    assert!(on(1) == on(5));
}

#[test]
fn sizes_that_are_out_of_range_or_do_not_match_are_refused() {
    let error = |size: [u32; 2], length| build(size.into(), &vec![0; length], &Default::default()).unwrap_err();
    assert!(error([0, 4], 0).to_string().contains("from 1 to 32768"));
    assert!(error([32769, 1], 4 * 32769).to_string().contains("32769 × 1"));
    for length in [0, 8, 15, 17, 24] {
        assert!(error([2, 2], length).to_string().contains("does not match"));
    }
    assert!(build(uvec2(1, 32768), &vec![7; 4 * 32768], &Default::default()).is_ok());
}

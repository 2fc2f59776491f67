//! Every image format. The images are small, so their textures are exact.

use std::io::Cursor;

use glam::{UVec2, uvec2};
use png::{BitDepth, ColorType};
use tiff::encoder::{Compression, TiffEncoder, colortype};
use vgeo_build::convert::ConvertOptions;
use vgeo_format::TextureRole;

use super::{pixels::Image, support::*};
use crate::support::Scratch;

const SIZE: UVec2 = uvec2(37, 22);

fn convert(name: &str, bytes: &[u8], options: &ConvertOptions) -> (Scene, Scratch) {
    let scratch = Scratch::new();
    scratch.write(name, bytes);
    (Scene::with(&scratch, &square(&scratch, "a", format!("map_Kd {name}\nmap_d {name}")), options), scratch)
}

#[track_caller]
fn read(name: &str, bytes: &[u8]) -> Image {
    convert(name, bytes, &Default::default()).0.picture(0, TextureRole::BaseColor)
}

/// The samples of some channels of an image, and the pixels that they mean.
fn with_channels(image: &Image, channels: usize) -> (Vec<u8>, Vec<[u8; 4]>) {
    let meaning = |&[a, b, c, d]: &[u8; 4]| [[a, a, a, 255], [a, a, a, b], [a, b, c, 255], [a, b, c, d]][channels - 1];
    (
        image.texels.iter().flat_map(|texel| &texel[..channels]).copied().collect(),
        image.texels.iter().map(meaning).collect(),
    )
}

/// 16-bit samples that round to `samples`, but that cutting off the low byte would not give.
fn widened(samples: &[u8]) -> Vec<u16> {
    samples.iter().map(|&sample| (u16::from(sample) * 257).saturating_sub(120)).collect()
}

fn png_of(color: ColorType, depth: BitDepth, data: &[u8], palette: &[[u8; 4]]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, SIZE.x, SIZE.y);
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.set_source_gamma(png::ScaledFloat::new(1.0));
    if !palette.is_empty() {
        encoder.set_palette(palette.iter().flat_map(|color| &color[..3]).copied().collect::<Vec<_>>());
        encoder.set_trns(palette.iter().map(|color| color[3]).collect::<Vec<_>>());
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    file
}

fn jpeg_of(image: &Image, channels: usize, progressive: bool) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 100);
    encoder.set_progressive(progressive);
    let color = if channels == 1 { jpeg_encoder::ColorType::Luma } else { jpeg_encoder::ColorType::Rgb };
    encoder.encode(&with_channels(image, channels).0, image.size.x as u16, image.size.y as u16, color).unwrap();
    file
}

/// Blue, green and red, from the bottom row up, with rows padded to a multiple of `alignment` bytes.
fn bottom_up_bgr(image: &Image, alignment: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for row in image.texels.chunks(image.size.x as usize).rev() {
        bytes.extend(row.iter().flat_map(|&[red, green, blue, _]| [blue, green, red]));
        bytes.resize(bytes.len().next_multiple_of(alignment), 0);
    }
    bytes
}

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn tga_of(image: &Image) -> Vec<u8> {
    [words(&[2 << 16, 0, 0, image.size.x | image.size.y << 16]), vec![24, 0], bottom_up_bgr(image, 1)].concat()
}

fn bmp_of(image: &Image) -> Vec<u8> {
    let header = words(&[0, 0, 54, 40, image.size.x, image.size.y, 1 | 24 << 16, 0, 0, 0, 0, 0, 0]);
    [b"BM".to_vec(), header, bottom_up_bgr(image, 4)].concat()
}

fn webp_of(image: &Image) -> Vec<u8> {
    let mut file = Vec::new();
    let encoder = image::codecs::webp::WebPEncoder::new_lossless(&mut file);
    encoder.encode(image.texels.as_flattened(), image.size.x, image.size.y, image::ExtendedColorType::Rgba8).unwrap();
    file
}

fn tiff_of<C: colortype::ColorType>(samples: &[C::Inner], compression: Compression) -> Vec<u8>
where
    [C::Inner]: tiff::encoder::TiffValue,
{
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap().with_compression(compression);
    let mut image = encoder.new_image::<C>(SIZE.x, SIZE.y).unwrap();
    image.rows_per_strip(5).unwrap();
    image.write_data(samples).unwrap();
    file.into_inner()
}

/// A KTX2 file of one level, by its Vulkan format and supercompression scheme.
fn ktx2_of(format: u32, scheme: u32, level: &[u8], length: usize) -> Vec<u8> {
    let header = words(&[format, 1, SIZE.x, SIZE.y, 0, 0, 1, 1, scheme, 104, 28, 0, 0, 0, 0, 0, 0]);
    let index = words(&[132, 0, level.len() as u32, 0, length as u32, 0]);
    let descriptor = words(&[28, 0, 2 | 24 << 16, 1 | 1 << 8 | 2 << 16, 0, 4, 0]);
    [b"\xabKTX 20\xbb\r\n\x1a\n", &header[..], &index, &descriptor, level].concat()
}

#[test]
fn png_of_every_colour_type_and_depth_is_read_without_its_gamma() {
    let image = Image::noise(SIZE, 1);
    for color in [ColorType::Grayscale, ColorType::GrayscaleAlpha, ColorType::Rgb, ColorType::Rgba] {
        let (samples, expected) = with_channels(&image, color.samples());
        let wide: Vec<u8> = widened(&samples).iter().flat_map(|sample| sample.to_be_bytes()).collect();
        assert!(read("a.png", &png_of(color, BitDepth::Eight, &samples, &[])).texels == expected, "{color:?}");
        assert!(read("a.png", &png_of(color, BitDepth::Sixteen, &wide, &[])).texels == expected, "{color:?}");
    }
    let (palette, indices) = (&image.texels[..256], with_channels(&image, 1).0);
    let expected: Vec<_> = indices.iter().map(|&index| palette[usize::from(index)]).collect();
    assert!(read("named.jpg", &png_of(ColorType::Indexed, BitDepth::Eight, &indices, palette)).texels == expected);
    let stripes = read("a.png", &png_of(ColorType::Grayscale, BitDepth::One, &[0xaa; 5 * 22], &[]));
    assert_eq!([stripes.at(36, 21), stripes.at(35, 0)], [[255; 4], [0, 0, 0, 255]]);
}

#[test]
fn jpeg_is_read_in_colour_or_grey_and_progressive_or_not() {
    let image = Image::photo(uvec2(100, 77), 2);
    for (channels, progressive) in [(1, false), (1, true), (3, false), (3, true)] {
        let expected = Image { size: image.size, texels: with_channels(&image, channels).1 };
        let file = jpeg_of(&image, channels, progressive);
        assert!(read("a.jpg", &file).psnr(&expected, 0..4) > 48.0);
        // Some writers leave out the end marker. A progressive file without one may lack whole scans.
        let unmarked = &file[..file.len() - 2];
        if progressive {
            convert("a.jpg", unmarked, &Default::default()).0.assert_lacks("a.jpg", "cut short");
        } else {
            assert!(read("a.jpg", unmarked).psnr(&expected, 0..4) > 48.0);
        }
    }
}

#[test]
fn tiff_tga_bmp_and_webp_are_read() {
    let image = Image::noise(SIZE, 3);
    let [(greys, grey), (rgbs, rgb), (rgbas, rgba)] = [1, 3, 4].map(|channels| with_channels(&image, channels));
    for (name, file, expected) in [
        ("a.tif", tiff_of::<colortype::Gray8>(&greys, Compression::Packbits), &grey),
        ("b.tif", tiff_of::<colortype::RGB16>(&widened(&rgbs), Compression::Lzw), &rgb),
        ("c.TIFF", tiff_of::<colortype::RGBA8>(&rgbas, Compression::Deflate(Default::default())), &rgba),
        ("a.TGA", tga_of(&image), &rgb),
        ("a.bmp", bmp_of(&image), &rgb),
        ("a.webp", webp_of(&image), &rgba),
    ] {
        assert!(read(name, &file).texels == *expected, "{name}");
    }
}

#[test]
fn ktx2_is_read_plain_compressed_and_in_blocks() {
    const RGBA8_SRGB: u32 = 43;
    const BC1_RGB: u32 = 131;
    let image = Image::noise(SIZE, 4);
    let plain = image.texels.as_flattened();
    // A Zstandard frame of one stored block.
    let zstd = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x20], &words(&[(plain.len() as u32) << 3 | 1])[..3], plain].concat();
    for (scheme, level) in [(0, plain), (2, &zstd), (3, &miniz_oxide::deflate::compress_to_vec_zlib(plain, 1))] {
        assert!(read("a.ktx2", &ktx2_of(RGBA8_SRGB, scheme, level, plain.len())).texels == image.texels, "{scheme}");
    }
    // In each block the top row takes the first colour, red, and the rest the second, blue.
    let blocks = words(&[0xf800 | 0x001f << 16, 0x5555_5500]).repeat(10 * 6);
    let expected = Image::from_fn(SIZE, |_, y| if y % 4 == 0 { [255, 0, 0, 255] } else { [0, 0, 255, 255] });
    assert!(read("a.ktx2", &ktx2_of(BC1_RGB, 0, &blocks, blocks.len())).texels == expected.texels);
}

#[test]
fn ktx2_is_read_in_bc3_bc4_bc5_and_bc7() {
    let [bc3, bc4, bc5, bc7] = [137, 139, 141, 145];
    // In every block the top row takes the first endpoint, and the rest the second.
    let channel = |first: u8, second: u8| [first, second, 0, 0x90, 0x24, 0x49, 0x92, 0x24];
    let red_over_blue = words(&[0xf800 | 0x001f << 16, 0x5555_5500]);
    // Mode 6 has 7 bits of each endpoint's channels, a lowest bit for each endpoint, and 4 bits of index for each texel but
    // the first, which has 3.
    let endpoints =
        (1..).zip([100, 5, 20, 60, 0, 127, 50, 127]).map(|(field, value): (u32, u128)| value << (7 * field));
    let mode_6 = 1 << 6 | endpoints.sum::<u128>() | 1 << 64 | u128::MAX << 80;
    for (format, block, top, rest) in [
        (bc3, [&channel(200, 40)[..], &red_over_blue].concat(), [255, 0, 0, 200], [0, 0, 255, 40]),
        (bc4, channel(200, 40).into(), [200, 200, 200, 255], [40, 40, 40, 255]),
        (bc5, [channel(204, 128), channel(128, 26)].concat(), [204, 128, 229, 255], [128, 26, 205, 255]),
        (bc7, mode_6.to_le_bytes().into(), [200, 40, 0, 100], [11, 121, 255, 255]),
    ] {
        let blocks = block.repeat(10 * 6);
        let found = read("a.ktx2", &ktx2_of(format, 0, &blocks, blocks.len()));
        // Where an image has no alpha, `map_d` makes one of its brightness.
        let channels = if [bc4, bc5].contains(&format) { 3 } else { 4 };
        for (y, row) in found.texels.chunks(SIZE.x as usize).enumerate() {
            let expected: [u8; 4] = if y % 4 == 0 { top } else { rest };
            assert!(row.iter().all(|texel| texel[..channels] == expected[..channels]), "{format}, row {y}: {row:?}");
        }
    }
}

fn one_of_each(image: &Image) -> [(&'static str, Vec<u8>); 7] {
    [
        ("a.png", png(image)),
        ("a.jpg", jpeg_of(image, 3, false)),
        ("a.tif", tiff_of::<colortype::RGBA8>(image.texels.as_flattened(), Compression::Lzw)),
        ("a.tga", tga_of(image)),
        ("a.bmp", bmp_of(image)),
        ("a.webp", webp_of(image)),
        ("a.ktx2", ktx2_of(43, 0, image.texels.as_flattened(), 4 * image.texels.len())),
    ]
}

#[test]
fn an_image_that_is_cut_short_or_is_none_costs_only_itself() {
    let cut = one_of_each(&Image::noise(SIZE, 5)).map(|(name, file)| (name, file[..file.len() / 2].to_vec(), ""));
    let pointer = b"version https://git-lfs.github.com/spec/v1\n".to_vec();
    let others =
        [("a.png", vec![], "empty"), ("a.png", pointer, "git lfs pull"), ("a.dds", b"DDS |".to_vec(), "not a PNG")];
    for (name, bytes, cause) in cut.into_iter().chain(others) {
        let (scene, _scratch) = convert(name, &bytes, &Default::default());
        scene.assert_lacks(name, cause);
        assert_eq!((scene.colors(), scene.manifest.textures.len()), (vec![None], 0));
    }
}

#[test]
fn mutated_images_convert_or_are_named_with_a_cause() {
    let mut random = fastrand::Rng::with_seed(6);
    for (name, file) in one_of_each(&Image::noise(SIZE, 6)) {
        for _ in 0..25 {
            let mut bytes = file.clone();
            let at = if random.bool() { random.usize(..140) } else { file.len() - 1 - random.usize(..200) };
            bytes[at] = random.u8(..);
            let (scene, _scratch) = convert(name, &bytes, &ConvertOptions { memory: 64 << 20, ..Default::default() });
            assert_eq!(scene.manifest.textures.len() + scene.report.image_failures.len(), 1, "{name}");
            assert!(
                scene.report.image_failures.iter().all(|failure| !failure.cause.contains("fault in vgeo")),
                "{name}"
            );
        }
    }
}

#[test]
fn an_image_past_the_limit_or_the_memory_is_refused_by_its_header() {
    let header = |side: u32| bmp_of(&Image { size: UVec2::splat(side), texels: Vec::new() });
    let options = ConvertOptions { memory: 256 << 20, ..Default::default() };
    convert("a.bmp", &header(32769), &options).0.assert_lacks("a.bmp", "32769 × 32769 pixels, and each side must be");
    convert("a.bmp", &header(32768), &options).0.assert_lacks("a.bmp", "allow it with --memory");
}

#[test]
fn a_png_or_jpeg_larger_than_the_memory_is_streamed() {
    let image = Image::from_fn(uvec2(256, 16384), |_, y| [(y / 64) as u8, 9, 9, 255]);
    for (name, file) in [("a.png", png(&image)), ("a.jpg", jpeg_of(&image, 3, false))] {
        let (scene, _scratch) = convert(name, &file, &ConvertOptions { memory: 6 << 20, ..Default::default() });
        assert!(scene.picture(0, TextureRole::BaseColor).psnr(&image, 0..3) > 45.0);
    }
}

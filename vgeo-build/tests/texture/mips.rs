//! Mips against sums in `f64`.

use glam::{DVec3, uvec2};
use vgeo_build::texture::TextureOptions;
use vgeo_format::texture::TextureKind;

use crate::support::{Image, exact};

fn linear(byte: u8) -> f64 {
    let encoded = f64::from(byte) / 255.0;
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

fn srgb(linear: f64) -> f64 {
    255.0 * if linear <= 0.0031308 { linear * 12.92 } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// The mean of `value` over the part of `source` that texel (`x`, `y`) of `mip` covers.
fn area_mean(source: &Image, mip: &Image, x: u32, y: u32, value: impl Fn([u8; 4]) -> f64) -> f64 {
    let scale = source.size.as_dvec2() / mip.size.as_dvec2();
    let overlaps = |at: u32, scale: f64| {
        let (from, to) = (f64::from(at) * scale, f64::from(at + 1) * scale);
        (from as i32..to.ceil() as i32).map(move |fine| (fine, to.min(f64::from(fine + 1)) - from.max(fine.into())))
    };
    let mut sum = 0.0;
    for (fine_y, height) in overlaps(y, scale.y) {
        for (fine_x, width) in overlaps(x, scale.x) {
            sum += width * height * value(source.at(fine_x, fine_y));
        }
    }
    sum / scale.element_product()
}

#[test]
fn colour_is_averaged_by_area_in_linear_light() {
    // With odd sides each level is filtered from the one before, so only the first and last are plain area means.
    for (size, levels) in [([256, 64], &[1, 2, 3, 5, 7, 8][..]), ([301, 135], &[1, 9]), ([1, 9], &[1, 4])] {
        let image = Image::noise(size.into(), 1);
        for (uses_alpha, independent_alpha) in [(false, false), (true, false), (false, true), (true, true)] {
            let stored = image.build(&TextureOptions { uses_alpha, independent_alpha, ..exact(TextureKind::Color) });
            let weight = |texel: [u8; 4]| if uses_alpha && !independent_alpha { f64::from(texel[3]) } else { 1.0 };
            for mip in levels.iter().map(|&level| stored.level(level)) {
                for (at, found) in mip.texels.iter().enumerate() {
                    let (x, y) = (at as u32 % mip.size.x, at as u32 / mip.size.x);
                    for channel in 0..3 {
                        let sum = area_mean(&image, &mip, x, y, |texel| linear(texel[channel]) * weight(texel));
                        let expected = srgb(sum / area_mean(&image, &mip, x, y, weight));
                        assert!((f64::from(found[channel]) - expected).abs() < 0.65, "{size:?}: {found:?}, {expected}");
                    }
                    let alpha = area_mean(&image, &mip, x, y, |texel| texel[3].into());
                    let expected = if uses_alpha || independent_alpha { alpha } else { 255.0 };
                    assert!((f64::from(found[3]) - expected).abs() < 0.51);
                }
            }
            assert_eq!(stored.built.entry.mean, stored.level(stored.head.grid.last_level()).texels[0]);
        }
    }
}

#[test]
fn data_is_averaged_as_it_is() {
    let image = Image::from_fn(uvec2(200, 150), |x, _| if x % 2 == 0 { [0, 10, 255, 0] } else { [200, 20, 255, 100] });
    let options = TextureOptions { kind: TextureKind::Data, ..Default::default() };
    assert_eq!(image.build(&options).built.entry.mean, [100, 15, 255, 50]);
}

#[test]
fn a_cut_out_has_no_dark_fringe_in_its_mips() {
    let image = Image::from_fn(uvec2(256, 256), |x, y| if x.max(y) < 64 { [40, 200, 90, 255] } else { [0; 4] });
    let stored = image.build(&TextureOptions { uses_alpha: true, ..exact(TextureKind::Color) });
    assert_eq!(stored.level(2).at(16, 5), [40, 200, 90, 0]);
    assert_eq!(stored.built.entry.mean, [40, 200, 90, 16]);
}

#[test]
fn normals_are_normalised_and_their_mips_keep_the_spread() {
    let encode = |normal: DVec3| {
        let [x, y, z] = (normal * 127.5 + 127.5).round().to_array().map(|byte| byte as u8);
        [x, y, z, 7]
    };
    // Ridges that lean 30° each way, in vectors that are too short.
    let ridges = Image::from_fn(uvec2(200, 200), |x, _| {
        encode(DVec3::new(if x % 2 == 0 { 0.5 } else { -0.5 }, 0.0, 0.75f64.sqrt()) * 0.8)
    });
    let stored = ridges.build(&exact(TextureKind::Normal));
    let close =
        |found: [u8; 4], expected: [f64; 4]| (0..4).all(|at| (f64::from(found[at]) - expected[at]).abs() <= 1.0);
    assert!(close(stored.level(0).at(0, 0), [128.0 + 63.5, 128.0, 0.0, 255.0]));
    assert!(close(stored.level(0).at(1, 0), [128.0 - 63.5, 128.0, 0.0, 255.0]));
    let spread = 255.0 * (1.0 - 0.75f64.sqrt()).sqrt();
    assert!(close(stored.level(1).at(3, 3), [128.0, 128.0, spread, 255.0]));
    assert!(close(stored.built.entry.mean, [128.0, 128.0, spread, 255.0]));

    let flat = Image::from_fn(uvec2(300, 200), |_, _| [128, 127, 255, 255]);
    let stored = flat.build(&TextureOptions { kind: TextureKind::Normal, ..Default::default() });
    assert_eq!([stored.level(0).at(5, 5), stored.built.entry.mean], [[128, 128, 0, 255]; 2]);
}

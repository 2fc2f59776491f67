//! A picture and the camera that took it, so that it can be read by places in the world.

use std::{
    array, env,
    path::Path,
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    thread,
};

use glam::{DVec2, DVec3, DVec4, IVec2};

use crate::camera::Camera;

pub fn linear_from_srgb(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Decodes 8-bit sRGB with alpha.
pub fn linear_from_bytes([red, green, blue, alpha]: [u8; 4]) -> DVec4 {
    static LINEAR: LazyLock<[f64; 256]> =
        LazyLock::new(|| array::from_fn(|byte| linear_from_srgb(byte as f64 / 255.0)));
    let table = &*LINEAR;
    DVec4::new(table[red as usize], table[green as usize], table[blue as usize], f64::from(alpha) / 255.0)
}

pub fn srgb_from_linear(value: f64) -> f64 {
    if value <= 0.003_130_8 { 12.92 * value } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 }
}

/// The light that Khronos PBR Neutral shows as this linear colour. Only valid up to 0.76, where compression begins.
pub fn before_tone_mapping(shown: DVec3) -> DVec3 {
    let darkest = shown.min_element();
    shown + if darkest < 0.04 { 0.4 * darkest.sqrt() - darkest } else { 0.04 }
}

/// The mean over two patches of the largest difference in any channel, in steps of 8-bit sRGB.
pub fn difference(a: &[DVec3], b: &[DVec3]) -> f64 {
    assert_eq!(a.len(), b.len());
    let gap = |(a, b): (&DVec3, &DVec3)| (a.map(srgb_from_linear) - b.map(srgb_from_linear)).abs().max_element();
    255.0 * a.iter().zip(b).map(gap).sum::<f64>() / a.len() as f64
}

pub fn mean(patch: &[DVec3]) -> DVec3 {
    patch.iter().sum::<DVec3>() / patch.len() as f64
}

/// Points of a grid that fills the unit disc.
pub fn disc() -> impl Iterator<Item = DVec3> {
    let grid = (-12..=12).flat_map(|y| (-12..=12).map(move |x| IVec2::new(x, y).as_dvec2() / 12.0));
    grid.filter(|point| point.length() <= 1.0).map(|point| point.extend(0.0))
}

pub struct Picture {
    pub camera: Camera,
    /// Linear and premultiplied, row by row from the top.
    pub pixels: Vec<DVec4>,
}

impl Picture {
    pub fn read(path: &Path, camera: Camera) -> Self {
        let image = image::open(path).unwrap().into_rgba8();
        assert_eq!(image.dimensions(), camera.size.into());
        let decode = |pixel: &image::Rgba<u8>| {
            let color = linear_from_bytes(pixel.0);
            color.with_w(1.0) * color.w
        };
        Self { camera, pixels: image.pixels().map(decode).collect() }
    }

    /// Saves it under the test's name, if `VGEO_PICTURES` names a folder.
    pub fn keep(&self, label: &str) {
        let Some(folder) = env::var_os("VGEO_PICTURES") else { return };
        static KEPT: AtomicU32 = AtomicU32::new(0);
        let test = thread::current().name().unwrap_or_default().replace("::", "-");
        let name = format!("{test}-{:03}-{label}.png", KEPT.fetch_add(1, Ordering::Relaxed));
        let encode = |pixel: &DVec4| {
            let straight = (pixel.truncate() / pixel.w.max(1e-9)).map(srgb_from_linear).extend(pixel.w);
            (255.0 * straight).round().to_array().map(|channel| channel as u8)
        };
        let (bytes, size): (Vec<u8>, _) = (self.pixels.iter().flat_map(encode).collect(), self.camera.size);
        image::save_buffer(Path::new(&folder).join(name), &bytes, size.x, size.y, image::ColorType::Rgba8).unwrap();
    }

    /// Averages blocks of pixels, to undo [`Camera::enlarged`].
    pub fn reduced_to(&self, camera: Camera) -> Self {
        let (width, factor) = (camera.size.x as usize, (self.camera.size.x / camera.size.x) as usize);
        let mut pixels = vec![DVec4::ZERO; camera.size.element_product() as usize];
        for (y, row) in self.pixels.chunks(width * factor).enumerate() {
            for (x, run) in row.chunks(factor).enumerate() {
                pixels[y / factor * width + x] += run.iter().sum::<DVec4>() / (factor * factor) as f64;
            }
        }
        Self { camera, pixels }
    }

    /// The premultiplied colour at which a point is seen, interpolated between pixels.
    pub fn at(&self, point: DVec3) -> DVec4 {
        let (place, size) = (self.camera.project(point) - 0.5, self.camera.size);
        assert!(place.cmpge(DVec2::ZERO).all() && place.cmplt((size - 1).as_dvec2()).all(), "{point} is out of view");
        let row = |y: usize| {
            let left = y * size.x as usize + place.x as usize;
            self.pixels[left].lerp(self.pixels[left + 1], place.x.fract())
        };
        row(place.y as usize).lerp(row(place.y as usize + 1), place.y.fract())
    }

    /// The colours over a disc that faces +Z, in the order of [`disc`].
    pub fn patch(&self, center: DVec3, radius: f64) -> Vec<DVec3> {
        disc().map(|offset| self.at(center + offset * radius).truncate()).collect()
    }
}

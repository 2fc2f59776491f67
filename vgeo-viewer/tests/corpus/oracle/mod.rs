//! A ray caster that shows a glTF file's base colour or emission. It shares no code with vgeo's importer or shaders.

mod source;
mod texture;

use std::path::Path;

use glam::{DVec2, DVec3, DVec4, UVec2};
use vgeo_build::accuracy::{Bvh, Triangle};

pub use self::source::Slot;
use self::source::Source;
use crate::{camera::Camera, picture::Picture};

/// Sixteen places in a pixel, no two in the same row or column. The first four lie near its four sides.
const SAMPLES: [[u8; 2]; 16] = [
    [4, 1],
    [14, 3],
    [11, 14],
    [1, 12],
    [0, 0],
    [8, 2],
    [12, 4],
    [2, 5],
    [6, 6],
    [10, 7],
    [15, 8],
    [3, 9],
    [7, 10],
    [13, 11],
    [5, 13],
    [9, 15],
];

pub struct Oracle {
    source: Source,
    bvh: Bvh,
    pub bounds: [DVec3; 2],
}

impl Oracle {
    pub fn new(gltf: &Path, slot: Slot) -> Self {
        let source = Source::read(gltf, slot);
        let triangles: Vec<Triangle> = source.triangles().collect();
        Self { bvh: Bvh::new(&triangles), bounds: source.bounds(), source }
    }

    pub fn draw(&self, camera: Camera) -> Picture {
        let pixels = (0..camera.size.y).flat_map(|y| (0..camera.size.x).map(move |x| UVec2::new(x, y)));
        let picture = Picture { camera, pixels: pixels.map(|pixel| self.pixel(&camera, pixel)).collect() };
        picture.keep("oracle");
        picture
    }

    /// Casts four rays, and the other twelve if those disagree.
    fn pixel(&self, camera: &Camera, pixel: UVec2) -> DVec4 {
        let cast = |sample: &[u8; 2]| {
            let (origin, direction) = camera.ray(pixel.as_dvec2() + (DVec2::from(sample.map(f64::from)) + 0.5) / 16.0);
            self.cast(origin, direction)
        };
        let mut colors: Vec<_> = SAMPLES[..4].iter().map(cast).collect();
        if colors.iter().any(|color| !color.abs_diff_eq(colors[0], 0.05)) {
            colors.extend(SAMPLES[4..].iter().map(cast));
        }
        colors.iter().sum::<DVec4>() / colors.len() as f64
    }

    /// Composites what a ray meets, from front to back.
    fn cast(&self, mut origin: DVec3, direction: DVec3) -> DVec4 {
        let step = 1e-7 * self.bounds[0].distance(self.bounds[1]);
        let mut color = DVec4::ZERO;
        while color.w < 0.999
            && let Some(hit) = self.bvh.cast(origin, direction)
        {
            let point = origin + direction * hit.distance;
            color += self.source.color(hit.triangle, point, hit.front) * (1.0 - color.w);
            origin = point + direction * step;
        }
        color
    }
}

//! A colour texture, sampled at full resolution as glTF specifies.

use std::rc::Rc;

use glam::{DAffine2, DVec2, DVec4, Vec2};
use gltf::texture::{Info, MagFilter, TextureTransform, WrappingMode};
use image::{DynamicImage, GenericImageView};

use crate::picture::linear_from_bytes;

pub struct Texture {
    pub uv_set: u32,
    image: Rc<DynamicImage>,
    transform: DAffine2,
    wrap: [WrappingMode; 2],
    is_nearest: bool,
}

impl Texture {
    pub fn new(info: &Info, image: Rc<DynamicImage>) -> Self {
        let (sampler, transform) = (info.texture().sampler(), info.texture_transform());
        let matrix = |transform: TextureTransform| {
            let [scale, offset] = [transform.scale(), transform.offset()].map(|pair| Vec2::from(pair).as_dvec2());
            // The angle is counter-clockwise with v pointing down.
            DAffine2::from_scale_angle_translation(scale, -f64::from(transform.rotation()), offset)
        };
        Self {
            uv_set: transform.as_ref().and_then(TextureTransform::tex_coord).unwrap_or(info.tex_coord()),
            image,
            transform: transform.map_or(DAffine2::IDENTITY, matrix),
            wrap: [sampler.wrap_s(), sampler.wrap_t()],
            is_nearest: sampler.mag_filter() == Some(MagFilter::Nearest),
        }
    }

    /// Linear colour, with straight alpha.
    pub fn sample(&self, uv: DVec2) -> DVec4 {
        let size = DVec2::new(self.image.width().into(), self.image.height().into());
        let place = self.transform.transform_point2(uv) * size;
        if self.is_nearest {
            return self.texel(place.x.floor() as i64, place.y.floor() as i64);
        }
        let first = (place - 0.5).floor();
        let (x, y, share) = (first.x as i64, first.y as i64, place - 0.5 - first);
        let row = |y: i64| self.texel(x, y).lerp(self.texel(x + 1, y), share.x);
        row(y).lerp(row(y + 1), share.y)
    }

    fn texel(&self, x: i64, y: i64) -> DVec4 {
        let (x, y) = (wrapped(x, self.image.width(), self.wrap[0]), wrapped(y, self.image.height(), self.wrap[1]));
        linear_from_bytes(self.image.get_pixel(x, y).0)
    }
}

fn wrapped(index: i64, side: u32, mode: WrappingMode) -> u32 {
    let side = i64::from(side);
    let inside = match mode {
        WrappingMode::ClampToEdge => index.clamp(0, side - 1),
        WrappingMode::Repeat => index.rem_euclid(side),
        WrappingMode::MirroredRepeat => index.rem_euclid(2 * side).min((-1 - index).rem_euclid(2 * side)),
    };
    inside as u32
}

//! Paints a tile's image and writes it as a JPEG. Each row is painted when the encoder asks, so no image is ever in
//! memory whole.

use std::io::Write;

use jpeg_encoder::{Encoder, EncodingError, ImageBuffer, JpegColorType, SamplingFactor, rgb_to_ycbcr};
use vgeo_render::glam::{Vec2, vec2};

use super::{
    atlas::{Atlas, GUTTER, Island},
    color::blurred_color_at,
};

const QUALITY: u8 = 90;
/// The steps of the table from linear values to sRGB.
const LINEAR_STEPS: usize = 8192;

pub fn write_jpeg(atlas: &Atlas, out: impl Write) -> Result<(), EncodingError> {
    let mut encoder = Encoder::new(out, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::F_2_2);
    let srgb =
        (0..=LINEAR_STEPS).map(|step| (255.0 * srgb_from_linear(step as f32 / LINEAR_STEPS as f32)).round() as u8);
    encoder.encode_image(Painter { atlas, srgb: srgb.collect() })
}

pub fn srgb_from_linear(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

struct Painter<'a> {
    atlas: &'a Atlas,
    srgb: Vec<u8>,
}

impl Painter<'_> {
    /// Paints the texels of row `y` that belong to an island or to its gutter.
    fn paint(&self, island: &Island, y: u32, row: &mut [[u8; 3]]) {
        let cell_from_texel = island.texel_from_cell.inverse();
        let gutter_cells = GUTTER * cell_from_texel.matrix2.x_axis.length();
        for x in island.bounds[0].x..island.bounds[1].x {
            let at = cell_from_texel.transform_point2(vec2(x as f32, y as f32) + 0.5);
            let within = at.clamp(Vec2::ZERO, island.cells.as_vec2());
            if (at - within).abs().max_element() <= gutter_cells {
                let color = blurred_color_at(island.position(within), self.atlas.texel_metres);
                let steps = (color * LINEAR_STEPS as f32 + 0.5).as_uvec3();
                row[x as usize] = steps.to_array().map(|step| self.srgb[step as usize]);
            }
        }
    }
}

impl ImageBuffer for Painter<'_> {
    fn get_jpeg_color_type(&self) -> JpegColorType {
        JpegColorType::Ycbcr
    }

    fn width(&self) -> u16 {
        self.atlas.side as u16
    }

    fn height(&self) -> u16 {
        self.atlas.side as u16
    }

    fn fill_buffers(&self, y: u16, [lumas, blues, reds, _]: &mut [Vec<u8>; 4]) {
        // Unused texels stay black, as exporters leave them, so that bleeding shows.
        let (y, mut row) = (u32::from(y), vec![[0; 3]; self.atlas.side as usize]);
        for island in self.atlas.islands.iter().filter(|island| (island.bounds[0].y..island.bounds[1].y).contains(&y)) {
            self.paint(island, y, &mut row);
        }
        for [red, green, blue] in row {
            let (luma, chroma_blue, chroma_red) = rgb_to_ycbcr(red, green, blue);
            lumas.push(luma);
            blues.push(chroma_blue);
            reds.push(chroma_red);
        }
    }
}

//! Procedural images that tile: colour, normal and roughness maps for the samples and the town.

mod masonry;
mod natural;
mod pattern;

use glam::{Vec2, Vec3, vec2, vec3};
use rayon::prelude::*;

use self::pattern::Texel;

/// A material that can be painted at any resolution. The pale ones are meant to be tinted by a base colour.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Surface {
    /// Pale plaster with stains and hairline cracks.
    Plaster,
    /// Pale plaster that has fallen off its bricks in places.
    OldPlaster,
    /// 16 by 48 bricks.
    Brick,
    /// 16 by 16 curved clay tiles, with the ridge toward the image's top.
    RoofTiles,
    /// 12 by 12 glazed tiles.
    Mosaic,
    /// Pale, pitted stone.
    Limestone,
    /// White stone with grey veins.
    Marble,
    /// Pale, cracked rock with lichen.
    Granite,
    /// Pale bark, furrowed along v.
    Bark,
    /// Pale tufts of grass.
    Turf,
}

/// A surface's maps, as glTF has them. Each is square, in rows of RGBA pixels from the top.
#[derive(Clone, Debug)]
pub struct SurfaceMaps {
    /// The base colour, in sRGB.
    pub color: Vec<u8>,
    /// The normal in tangent space.
    pub normal: Vec<u8>,
    /// The roughness, in green. The other channels are 255.
    pub roughness: Vec<u8>,
}

impl Surface {
    fn pattern(self) -> fn(Vec2) -> Texel {
        match self {
            Self::Plaster => masonry::plaster,
            Self::OldPlaster => masonry::old_plaster,
            Self::Brick => masonry::brick,
            Self::RoofTiles => masonry::roof_tiles,
            Self::Mosaic => masonry::mosaic,
            Self::Limestone => natural::limestone,
            Self::Marble => natural::marble,
            Self::Granite => natural::granite,
            Self::Bark => natural::bark,
            Self::Turf => natural::turf,
        }
    }

    /// Paints the maps with `side` pixels a side, on the current rayon pool.
    pub fn paint(self, side: u32) -> SurfaceMaps {
        let (pattern, side) = (self.pattern(), side as usize);
        let rows = || (0..side).into_par_iter();
        let texel = |x: usize, y: usize| pattern((vec2(x as f32, y as f32) + 0.5) / side as f32);
        let texels: Vec<Vec<Texel>> = rows().map(|y| (0..side).map(|x| texel(x, y)).collect()).collect();

        let normal = |x: usize, y: usize| {
            let around = |at: usize| [if at == 0 { side - 1 } else { at - 1 }, if at + 1 == side { 0 } else { at + 1 }];
            let ([left, right], [above, below]) = (around(x), around(y));
            let fall_right = texels[y][left].height - texels[y][right].height;
            let fall_up = texels[below][x].height - texels[above][x].height;
            vec3(fall_right, fall_up, 2.0 / side as f32).normalize() * 0.5 + 0.5
        };
        SurfaceMaps {
            color: pixels(side, |x, y| texels[y][x].color),
            normal: pixels(side, normal),
            roughness: pixels(side, |x, y| vec3(1.0, texels[y][x].roughness, 1.0)),
        }
    }
}

/// An opaque square image, from channels that run from 0 to 1.
pub(crate) fn pixels(side: usize, channels_at: impl Fn(usize, usize) -> Vec3 + Sync) -> Vec<u8> {
    let mut pixels = vec![[0; 4]; side * side];
    pixels.par_chunks_mut(side.max(1)).enumerate().for_each(|(y, row)| {
        for (x, pixel) in row.iter_mut().enumerate() {
            *pixel = (channels_at(x, y).extend(1.0) * 255.0 + 0.5).to_array().map(|channel| channel as u8);
        }
    });
    pixels.into_flattened()
}

#[cfg(test)]
mod tests {
    use super::{Surface::*, *};

    #[test]
    fn every_surface_repeats_along_u_and_v() {
        let mut random = fastrand::Rng::with_seed(1);
        for surface in [Plaster, OldPlaster, Brick, RoofTiles, Mosaic, Limestone, Marble, Granite, Bark, Turf] {
            for _ in 0..1000 {
                let uv = (vec2(random.u32(..1024) as f32, random.u32(..1024) as f32) + 0.5) / 1024.0;
                let [here, right, below] = [uv, uv + Vec2::X, uv + Vec2::Y].map(surface.pattern());
                for other in [right, below] {
                    assert!(here.color.abs_diff_eq(other.color, 1.0 / 255.0), "{surface:?} at {uv}");
                    assert!((here.height - other.height).abs() < 1e-5, "{surface:?} at {uv}");
                }
            }
        }
    }

    #[test]
    fn normals_lean_right_and_left_on_the_sides_of_a_tile_and_up_and_down_at_its_ends() {
        // The first tile of the mosaic is 32 pixels across, and its edges are bevelled.
        let normal = Mosaic.paint(384).normal;
        let at = |x: usize, y: usize, channel: usize| normal[4 * (y * 384 + x) + channel];
        assert!(at(1, 16, 0) < 100 && at(30, 16, 0) > 155);
        assert!(at(16, 1, 1) > 155 && at(16, 30, 1) < 100);
    }
}

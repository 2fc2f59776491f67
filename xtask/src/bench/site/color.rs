//! The site's colour, as a function of position alone. Like a photograph, it has about as much contrast at every scale.

use vgeo_render::glam::{IVec2, Vec2, Vec3, Vec3A, Vec3Swizzles, vec2, vec3a};

use super::{
    noise::{Noise, OCTAVES},
    shape::{FACE_SIDE, House, TOWN_RADIUS},
};

/// The colour has no detail that texels of this size miss, in metres.
const SHARP_TEXEL: f32 = 0.01;
/// A point this close to a house is part of it. The surface's roughness moves a wall by less.
const WALL_REACH: f32 = 0.08;

const PLASTERS: [Vec3A; 4] =
    [vec3a(0.62, 0.5, 0.32), vec3a(0.6, 0.34, 0.2), vec3a(0.66, 0.62, 0.52), vec3a(0.42, 0.46, 0.44)];
const ROOFS: [Vec3A; 4] =
    [vec3a(0.42, 0.14, 0.07), vec3a(0.5, 0.22, 0.1), vec3a(0.32, 0.13, 0.08), vec3a(0.13, 0.14, 0.17)];

/// The linear colour at a point of the surface, without the detail that samples `footprint` metres apart would alias. The
/// images hold it for their texels' size, but for JPEG's error.
#[inline]
pub fn blurred_color_at(position: Vec3, footprint: f32) -> Vec3 {
    let footprint = footprint.max(SHARP_TEXEL);
    let sample = Sample { position, footprint, noise: Noise::get().octaves(position.into(), footprint) };
    let house = tallest_house_near(position.xz());
    let color = if house.storeys == 0 || position.y < WALL_REACH {
        sample.ground()
    } else if position.y < house.storeys as f32 * FACE_SIDE - WALL_REACH {
        sample.wall(house)
    } else {
        sample.roof(house)
    };
    color.clamp(Vec3A::ZERO, Vec3A::ONE).into()
}

fn tallest_house_near(point: Vec2) -> House {
    let plot = |point: Vec2| IVec2::from((point / FACE_SIDE).to_array().map(floor));
    let (low, high) = (plot(point - WALL_REACH), plot(point + WALL_REACH));
    if low == high {
        return House::on(low);
    }
    let houses = [low, high, low.with_x(high.x), low.with_y(high.y)].map(House::on);
    houses.into_iter().max_by_key(|house| house.storeys).expect("there are four")
}

/// `f32::floor` is a library call on baseline x86.
fn floor(value: f32) -> i32 {
    let truncated = value as i32;
    truncated - i32::from(value < truncated as f32)
}

/// From 0 at `from` to 1 at `to`.
fn ramp(from: f32, to: f32, value: f32) -> f32 {
    ((value - from) / (to - from)).clamp(0.0, 1.0)
}

struct Sample {
    position: Vec3,
    footprint: f32,
    /// Finest first.
    noise: [f32; OCTAVES],
}

impl Sample {
    /// A factor around 1, with the same contrast in each of the seven finest octaves.
    fn grain(&self, contrast: f32) -> f32 {
        let factor = 1.0 + 0.5 * contrast * self.noise[..7].iter().sum::<f32>();
        factor * factor
    }

    /// The share of the footprint at `at` that lies in stripes of `width`, which start at the multiples of `period`.
    fn stripes(&self, at: f32, period: f32, width: f32) -> f32 {
        let (per_metre, share) = (period.recip(), width / period);
        let covered_up_to = |end: f32| floor(end) as f32 * share + (end - floor(end) as f32).min(share);
        let (phase, reach) = (at * per_metre - floor(at * per_metre) as f32, self.footprint * per_metre);
        (covered_up_to(phase + reach) - covered_up_to(phase - reach)) / (2.0 * reach)
    }

    /// A factor for staggered rows of blocks of `size`, each with a tone of its own and dark joints.
    fn blocks(&self, at: Vec2, size: Vec2) -> f32 {
        const JOINT: f32 = 0.1;
        let row = floor(at.y / size.y);
        let along = at.x + 0.5 * size.x * (row & 1) as f32;
        let hash =
            (floor(along / size.x).wrapping_mul(0x2c1b_3c6d) ^ row.wrapping_mul(0x297a_2d39)).wrapping_mul(0x5bd1_e995);
        let tone = 1.0 + 0.25 * (hash as f32 / i32::MAX as f32) * ramp(0.5 * size.y, 0.2 * size.y, self.footprint);
        let face =
            (1.0 - self.stripes(along, size.x, JOINT * size.y)) * (1.0 - self.stripes(at.y, size.y, JOINT * size.y));
        0.5 + (tone - 0.5) * face
    }

    fn ground(&self) -> Vec3A {
        let [_, _, tufts, clods, patches, spots, plots, fields, slopes, hills] = self.noise;
        let ragged = 0.1 * tufts + 0.15 * clods + 0.2 * patches + 0.3 * spots;
        let paved = ramp(0.2, -0.2, self.position.xz().abs().max_element() - TOWN_RADIUS + 4.0 * ragged + 2.0 * plots);
        let mut color = Vec3A::ZERO;
        if paved > 0.0 {
            let stone = vec3a(0.27, 0.25, 0.22).lerp(vec3a(0.33, 0.26, 0.18), 0.5 + 0.4 * (fields + spots));
            color += stone * (paved * self.blocks(self.position.xz(), vec2(0.4, 0.25)) * self.grain(0.13));
        }
        if paved < 1.0 {
            let grass =
                vec3a(0.07, 0.14, 0.03).lerp(vec3a(0.22, 0.23, 0.07), 0.5 + 0.3 * (hills + fields) + ragged * 0.5);
            let soil = grass.lerp(vec3a(0.24, 0.16, 0.09), ramp(0.3, 0.55, slopes + 0.4 * plots + ragged));
            let rock =
                soil.lerp(vec3a(0.33, 0.32, 0.3), ramp(1.3, 1.45, self.position.y / 22.0 + 0.5 * fields + ragged));
            color += rock * ((1.0 - paved) * self.grain(0.2));
        }
        color
    }

    fn wall(&self, house: House) -> Vec3A {
        // One of x and z is a multiple of a face's side here, so their sum runs along the wall.
        let at = vec2(self.position.x + self.position.z, self.position.y);
        let [_, _, chips, flakes, patches, stains, damp, ..] = self.noise;
        let bare = ramp(0.5, 0.6, damp + 0.5 * stains + 0.25 * patches + 0.15 * flakes + 0.1 * chips);
        let mut color = PLASTERS[house.style as usize % 4] * (1.0 + 0.15 * stains);
        if bare > 0.0 {
            color = color.lerp(vec3a(0.36, 0.16, 0.09) * self.blocks(at, vec2(0.3, 0.12)), bare);
        }
        let opening = |min: Vec2, size: Vec2| {
            self.stripes(at.x - min.x, FACE_SIDE / 2.0, size.x) * self.stripes(at.y - min.y, FACE_SIDE, size.y)
        };
        let frame = opening(vec2(0.45, 1.1), vec2(1.1, 1.9));
        if frame > 0.0 {
            let bars = self.stripes(at.x - 0.97, FACE_SIDE / 2.0, 0.06).max(self.stripes(at.y - 2.35, FACE_SIDE, 0.06));
            let glass = opening(vec2(0.55, 1.2), vec2(0.9, 1.7)) * (1.0 - bars);
            color = color.lerp(Vec3A::splat(0.7), frame).lerp(vec3a(0.03, 0.045, 0.06) * (1.0 + 0.6 * patches), glass);
        }
        color * self.grain(0.08)
    }

    fn roof(&self, house: House) -> Vec3A {
        let at = vec2(self.position.x + self.position.z, self.position.y);
        let moss = ramp(0.4, 0.9, self.noise[6] + 0.5 * self.noise[4] + 0.3 * self.noise[2]);
        let color = ROOFS[(house.style >> 8) as usize % 4].lerp(vec3a(0.2, 0.2, 0.1), 0.6 * moss);
        color * (self.blocks(at, vec2(0.25, 0.16)) * self.grain(0.12))
    }
}

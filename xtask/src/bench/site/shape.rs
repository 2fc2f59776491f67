//! The site's surface: a flat town among rough hills, 400 m across. Lengths are metres.
//!
//! The ground is a grid of square *plots*, and a house is a set of plots raised by whole storeys. So the surface is made
//! of equal square *faces* on one lattice, which is then bent into hills and roofs. A vertex's position depends only on
//! its lattice point, so faces meet exactly, whichever tile they are in.

use std::sync::LazyLock;

use vgeo_render::glam::{IVec2, IVec3, Vec2, Vec3, Vec3A, Vec3Swizzles, ivec2, ivec3};

use super::noise::Noise;

/// The side of a plot and of a face, and the height of a storey.
pub const FACE_SIDE: f32 = 4.0;
/// The plots from the centre to the site's edge, and to the town's.
const SITE_PLOTS: i32 = 50;
const TOWN_PLOTS: i32 = 24;
pub const TOWN_RADIUS: f32 = TOWN_PLOTS as f32 * FACE_SIDE;
/// A block is two houses by two, with a plot of street all round.
const HOUSE_PLOTS: i32 = 3;
const BLOCK_PLOTS: i32 = 2 * HOUSE_PLOTS + 2;
const ROOF_SLOPE: f32 = 0.45;

/// What stands on a plot.
#[derive(Clone, Copy, Default)]
pub struct House {
    /// 0 where there is no house.
    pub storeys: i32,
    /// Random bits, for its colours.
    pub style: u32,
    /// Its first plot.
    corner: IVec2,
}

/// The town's plots, row by row.
static HOUSES: LazyLock<Vec<House>> = LazyLock::new(|| {
    let plots = -TOWN_PLOTS..TOWN_PLOTS;
    plots.clone().flat_map(|z| plots.clone().map(move |x| House::plan(ivec2(x, z)))).collect()
});

impl House {
    fn plan(plot: IVec2) -> Self {
        let in_block = plot.rem_euclid(IVec2::splat(BLOCK_PLOTS)) - 1;
        if in_block.min_element() < 0 || in_block.max_element() >= 2 * HOUSE_PLOTS {
            return Self::default();
        }
        let corner = plot - in_block % HOUSE_PLOTS;
        let mut random = fastrand::Rng::with_seed((1000 * corner.x + corner.y) as u64);
        Self { storeys: [0, 1, 2, 2, 2, 3, 3, 4][random.u32(..8) as usize], style: random.u32(..), corner }
    }

    #[inline]
    pub fn on(plot: IVec2) -> Self {
        let from_corner = plot + TOWN_PLOTS;
        if from_corner.as_uvec2().max_element() >= 2 * TOWN_PLOTS as u32 {
            return Self::default();
        }
        HOUSES[(from_corner.y * 2 * TOWN_PLOTS + from_corner.x) as usize]
    }

    /// How far its hipped roof rises above its walls at `point`.
    fn roof_height(&self, point: Vec2) -> f32 {
        let half = HOUSE_PLOTS as f32 * FACE_SIDE / 2.0;
        ROOF_SLOPE * (half - (point - self.corner.as_vec2() * FACE_SIDE - half).abs().max_element())
    }
}

/// A square of the surface, in plots and storeys. Seen from outside, `right` and `up` span it from `corner`.
#[derive(Clone, Copy)]
pub struct Face {
    pub corner: IVec3,
    right: IVec3,
    up: IVec3,
}

impl Face {
    /// All the faces of the site.
    pub fn all() -> Vec<Self> {
        let mut faces = Vec::new();
        let plots = -SITE_PLOTS..SITE_PLOTS;
        for (x, z) in plots.clone().flat_map(|z| plots.clone().map(move |x| (x, z))) {
            let storeys = House::on(ivec2(x, z)).storeys;
            faces.push(Self { corner: ivec3(x, storeys, z + 1), right: IVec3::X, up: IVec3::NEG_Z });
            let mut foot = ivec3(x, 0, z + 1);
            for right in [IVec3::X, IVec3::NEG_Z, IVec3::NEG_X, IVec3::Z] {
                let beside = House::on(ivec2(x, z) + right.cross(IVec3::Y).xz()).storeys;
                faces.extend((beside..storeys).map(|y| Self { corner: foot.with_y(y), right, up: IVec3::Y }));
                foot += right;
            }
        }
        faces
    }

    /// The position of the vertex `step` cells right and up from the corner, if each side has `cells` cells.
    pub fn position(&self, step: IVec2, cells: i32) -> Vec3 {
        let lattice = self.corner * cells + self.right * step.x + self.up * step.y;
        let mut point = lattice.as_vec3() / cells as f32 * FACE_SIDE;
        let house = House::on(lattice.xz().div_euclid(IVec2::splat(cells)));
        if house.storeys > 0 {
            // This is zero along the walls, so it lifts only the roof.
            point.y += house.roof_height(point.xz());
        }
        point.y += ground_height(point.xz());
        let noise = Noise::get();
        let rough = |at: Vec3A| 0.03 * noise.octave(5, at) + 0.015 * noise.octave(3, at) + 0.006 * noise.octave(2, at);
        point + Vec3::from([0.0, 7.0, 13.0].map(|offset| rough(Vec3A::from(point) + offset)))
    }
}

/// The height of the ground, without its finest roughness. It is zero in the town.
pub fn ground_height(point: Vec2) -> f32 {
    let outside = point.abs().max_element() - TOWN_RADIUS;
    if outside <= 0.0 {
        return 0.0;
    }
    let (noise, at) = (Noise::get(), Vec3A::new(point.x, 0.0, point.y));
    let heights = [(9, 10.0), (8, 3.5), (7, 1.3), (6, 0.5), (5, 0.2), (4, 0.08)];
    let hills: f32 = heights.iter().map(|&(octave, height)| height * noise.octave(octave, at)).sum();
    outside * outside / (outside * outside + 1200.0) * (8.0 + 0.12 * outside + hills)
}

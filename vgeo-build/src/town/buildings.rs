//! Walls, roofs, paving and the houses of the hill town. Lengths are metres, and fronts face +Z.

use std::f32::consts::PI;

use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};

use super::finish::{Finish, Mapping};
use super::floor::{self, FLOOR_SIDE};
use super::ornament::BAY;
use super::sculpture::{Sculpture, outline};
use crate::samples::Surface;
use crate::samples::noise::{fractal, noise};
use crate::samples::shading::{rgb, smoothstep};

pub(super) const ATTIC_HEIGHT: f32 = 3.2;
pub(super) const WING_DEPTH: f32 = 8.0;
const ROOF_HEIGHT: f32 = 2.6;
/// The side of one panel of paving.
pub(super) const PANEL: f32 = 2.0;
const GLASS: u32 = 0x2b3038;
const TRIM: u32 = 0xefe4cf;
const PLASTERS: [u32; 7] = [0xf0dcb4, 0xe8bf86, 0xf4ead6, 0xdd9f78, 0xeccf9a, 0xe6b9a0, 0xf2e2c4];

/// A plain box: the town's flat walls, floors and rails.
pub(super) fn slab(min: [f32; 3], max: [f32; 3], color: u32, finish: Finish) -> Sculpture {
    let mut slab = Sculpture::default();
    slab.finish(finish, Mapping::Projected(BAY));
    slab.block(min, max, rgb(color));
    slab
}

/// One bay of stained plaster with a framed, shuttered window.
pub(super) fn window_wall(seed: u32, height: f32, plaster: Vec3) -> Sculpture {
    let mut wall = Sculpture::rough(0.003);
    wall.finish(Finish::Detailed(Surface::Plaster), Mapping::Projected(BAY));
    wall.sheet([BAY, height], [2, 2], move |u, v| {
        let at = vec3((u - 0.5) * BAY, v * height, 0.3);
        let stain = fractal(at * vec3(1.6, 0.6, 1.0), 3, seed) * (u * PI).sin();
        (at, plaster * (0.97 + 0.06 * stain - 0.2 * smoothstep(0.72, 1.0, v)))
    });
    let (sill, top, light) = (0.25 * height, 0.76 * height, plaster.max_element());
    wall.finish(Finish::Detailed(Surface::Limestone), Mapping::Projected(2.0));
    wall.block([-0.62, sill, 0.2], [0.62, top + 0.12, 0.36], rgb(TRIM) * light);
    wall.block([-0.78, sill - 0.12, 0.2], [0.78, sill, 0.5], rgb(TRIM) * light);
    wall.block([-0.8, top + 0.12, 0.2], [0.8, top + 0.26, 0.54], rgb(TRIM) * light);
    for side in [-1.0, 1.0] {
        wall.finish(Finish::Glossy, Mapping::None);
        wall.block([0.25 * side - 0.22, sill + 0.08, 0.3], [0.25 * side + 0.22, top, 0.37], rgb(GLASS));
        wall.finish(Finish::Satin, Mapping::None);
        wall.sheet([0.3, 2.0], [1, 1], move |u, v| {
            let slat = (v * 18.0).fract() * smoothstep(0.45, 0.38, (u - 0.5).abs());
            let at = vec3(0.88 * side + 0.5 * (u - 0.5), sill + v * (top - sill), 0.38 - 0.03 * slat);
            (at, rgb(0x4f8478) * light * (1.0 - 0.3 * slat))
        });
    }
    wall
}

/// Adds a slope of curved tiles, from the `eave` up to the `ridge`, each given by its two ends.
fn add_tiles(to: &mut Sculpture, eave: [Vec3; 2], ridge: [Vec3; 2], finish: Finish, seed: u32) {
    let size = [eave[0].distance(eave[1]), eave[0].midpoint(eave[1]).distance(ridge[0].midpoint(ridge[1]))];
    // The image's 16 by 16 tiles lie exactly on the modelled ones.
    to.finish(finish, Mapping::repeating((size[0] / 0.33).round() / 16.0, size[1] / 0.45 / 16.0));
    to.sheet([2.0 * size[0], 1.4 * size[1]], [1, 1], move |u, v| {
        let tile = vec2(u * (size[0] / 0.33).round(), v * size[1] / 0.45);
        let roll = (tile.x * PI).sin().abs();
        let at = eave[0].lerp(eave[1], u).lerp(ridge[0].lerp(ridge[1], u), v);
        let fired = noise((tile.floor() * 0.73).extend(0.4), seed);
        let color = rgb(0xc0623a).lerp(rgb(0xe09a62), 0.35 + 0.7 * fired) * (0.8 + 0.22 * roll);
        (at + Vec3::Y * (0.08 * roll - 0.04 * tile.y.fract()), color)
    });
}

/// The wall at the end of a wing, up to the roof.
pub(super) fn gable(eaves: f32) -> Sculpture {
    const PLASTER: u32 = 0xecc590;
    let mut gable =
        slab([-0.3, -0.5, -WING_DEPTH - 0.1], [0.3, eaves, 0.28], PLASTER, Finish::Detailed(Surface::Plaster));
    for side in [-1.0, 1.0] {
        gable.sheet([1.0; 2], [1, 1], move |u, v| {
            let z = side * (0.5 - u) * (WING_DEPTH + 2.0) * (1.0 - 0.99 * v) - WING_DEPTH / 2.0;
            (vec3(0.01 * side, eaves + v * ROOF_HEIGHT, z), rgb(PLASTER))
        });
    }
    gable
}

/// One bay of a wing's pitched roof.
pub(super) fn roof(seed: u32) -> Sculpture {
    let mut roof = Sculpture::default();
    let ends = |y: f32, z: f32, way: f32| [-way, way].map(|side| vec3(side * BAY / 2.0, y, z));
    for (z, way) in [(1.0, 1.0), (-WING_DEPTH - 1.0, -1.0)] {
        let (eave, ridge) = (ends(0.04, z, way), ends(ROOF_HEIGHT, -WING_DEPTH / 2.0, way));
        add_tiles(&mut roof, eave, ridge, Finish::Detailed(Surface::RoofTiles), seed);
    }
    roof.finish(Finish::Bare, Mapping::None);
    roof.block([-BAY / 2.0, -0.06, -WING_DEPTH - 0.95], [BAY / 2.0, 0.0, 0.95], rgb(0x6a4c38));
    roof
}

/// The panel of the courtyard's floor around `centre`.
pub(super) fn paving(centre: Vec2, seed: u32) -> Sculpture {
    let mut panel = Sculpture::rough(0.002);
    let corner = (centre + vec2(-PANEL, PANEL) / 2.0) / FLOOR_SIDE + 0.5;
    panel.finish(Finish::Floor, Mapping::Stretched { corner, repeats: Vec2::splat(PANEL / FLOOR_SIDE) });
    panel.sheet([PANEL; 2], [4, 4], move |u, v| {
        let local = vec2(u - 0.5, 0.5 - v) * PANEL;
        let (color, joint) = floor::pattern(centre + local, seed);
        (vec3(local.x, -0.012 * joint, local.y), color)
    });
    panel
}

/// Adds plastered walls with rows of windows, and a hipped roof. The walls go on below ground, to stand on a slope.
fn add_house(to: &mut Sculpture, half: Vec2, floors: u32, walls: Surface, plaster: Vec3, seed: u32) {
    let height = floors as f32 * 3.1 + 0.6;
    let corners = [vec2(-1.0, 1.0), vec2(1.0, 1.0), vec2(1.0, -1.0), vec2(-1.0, -1.0)];
    let lift = |at: Vec2, y: f32| vec3(at.x, y, at.y);
    for side in 0..4 {
        let ends = [corners[side], corners[(side + 1) % 4]];
        let [left, right] = ends.map(|corner| corner * half);
        let columns = (left.distance(right) / 2.6).round();
        to.finish(Finish::Tinted(walls), Mapping::Projected(2.0 * BAY));
        to.sheet([left.distance(right), height], [1, 1], move |u, v| {
            let y = v * (height + 6.0) - 6.0;
            let cell = vec2((u * columns).fract() - 0.5, (y / 3.1).fract() - 0.55).abs();
            let window = smoothstep(0.2, 0.18, cell.x) * smoothstep(0.25, 0.23, cell.y);
            let at = left.lerp(right, u) + (left - right).normalize().perp() * 0.15 * window;
            (lift(at, y), (plaster * (1.0 - 0.12 * smoothstep(0.9, 1.0, v))).lerp(rgb(0x4a4440), window))
        });
        let ridge =
            ends.map(|corner| lift(corner * (half - half.min_element() + 0.01), height + 0.5 * half.min_element()));
        add_tiles(
            to,
            ends.map(|corner| lift(corner * (half + 0.6), height - 0.15)),
            ridge,
            Finish::Tinted(Surface::RoofTiles),
            seed,
        );
    }
}

pub(super) fn house(seed: u32) -> Sculpture {
    let (mut house, mut random) = (Sculpture::default(), Rng::with_seed(seed.into()));
    let half = vec2(4.0 + 3.0 * random.f32(), 3.5 + 1.5 * random.f32());
    add_house(
        &mut house,
        half,
        random.u32(2..5),
        Surface::OldPlaster,
        rgb(PLASTERS[random.u32(..PLASTERS.len() as u32) as usize]),
        seed,
    );
    house
}

/// A bell tower, 44 high.
pub(super) fn tower(seed: u32) -> Sculpture {
    let mut tower = Sculpture::default();
    add_house(&mut tower, Vec2::splat(2.8), 11, Surface::Brick, rgb(0xe2b88a), seed);
    tower.finish(Finish::Bare, Mapping::None);
    for y in [12.4, 21.7, 27.9, 34.1] {
        tower.block([-3.15, y, -3.15], [3.15, y + 0.5, 3.15], rgb(TRIM));
    }
    tower.finish(Finish::Satin, Mapping::None);
    tower.lathe(Vec3::Y * 35.0, [12.0, 9.0], [8, 1], |_, v| (vec2(2.6 - 2.58 * v, 9.0 * v), rgb(0x6fa394)));
    tower
}

/// A church under a ribbed dome, 40 high.
pub(super) fn basilica(seed: u32) -> Sculpture {
    const DOME: [[f32; 2]; 6] = [[9.2, 21.0], [9.4, 25.0], [7.5, 30.0], [4.0, 33.5], [1.6, 34.5], [0.1, 34.5]];
    const LANTERN: [[f32; 2]; 7] =
        [[1.6, 34.0], [1.4, 34.5], [1.4, 37.0], [2.0, 37.2], [0.8, 38.0], [0.2, 39.5], [0.02, 41.0]];
    let mut basilica = Sculpture::default();
    add_house(&mut basilica, vec2(17.0, 11.0), 4, Surface::Plaster, rgb(0xf2e6cc), seed);
    basilica.finish(Finish::Bare, Mapping::None);
    basilica.lathe(Vec3::ZERO, [58.0, 9.0], [16, 1], |angle, v| {
        let window = smoothstep(0.75, 0.8, (angle * 16.0).cos() * 0.5 + 0.5) * smoothstep(0.2, 0.18, (v - 0.65).abs());
        (vec2(9.0 - 0.4 * window + 0.7 * smoothstep(0.9, 0.93, v), 13.0 + 8.2 * v), rgb(TRIM).lerp(rgb(GLASS), window))
    });
    basilica.lathe(Vec3::ZERO, [58.0, 18.0], [16, 6], |angle, v| {
        let rib = smoothstep(0.9, 0.96, (angle * 8.0).cos());
        (outline(&DOME, v) + Vec2::X * 0.35 * rib, rgb(0xc8683e).lerp(rgb(TRIM), rib))
    });
    basilica.lathe(Vec3::ZERO, [10.0, 8.0], [8, 6], |_, v| (outline(&LANTERN, v), rgb(TRIM)));
    basilica
}

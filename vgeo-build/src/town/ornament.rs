//! Carved stone: the parts of arcades, the fountain and the statues. Lengths are metres, and fronts face +Z.
//!
//! Vertex colours darken hollows, as dirt and shade would; a material's colour is multiplied in.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3, vec2, vec3};

use super::finish::{Finish, Mapping};
use super::sculpture::{Sculpture, outline};
use crate::samples::Surface;
use crate::samples::noise::{fractal, noise};
use crate::samples::shading::{rgb, smoothstep};

/// From one column to the next.
pub(super) const BAY: f32 = 4.0;
pub(super) const SHAFT_HEIGHT: f32 = 3.0;
pub(super) const CAPITAL_HEIGHT: f32 = 0.7;
pub(super) const ARCH_HEIGHT: f32 = 2.1;
pub(super) const FRIEZE_HEIGHT: f32 = 0.8;
pub(super) const CORNICE_HEIGHT: f32 = 0.4;
pub(super) const BALUSTER_HEIGHT: f32 = 0.8;
/// Half of an arcade's thickness.
const FACE: f32 = 0.33;

/// Pale on ridges and warm brown in hollows.
fn patina(height: f32) -> Vec3 {
    rgb(0x9a8672).lerp(Vec3::ONE, height.clamp(0.0, 1.0))
}

fn stone() -> Sculpture {
    Sculpture::rough(0.002)
}

/// A flower of radius 1, from 0 to 1 high.
fn rosette(at: Vec2, petals: f32) -> f32 {
    let (radius, lobe) = (at.length(), (at.to_angle() * petals / 2.0).cos().abs());
    let petal = smoothstep(0.75 + 0.25 * lobe, 0.55 + 0.25 * lobe, radius) * (0.45 + 0.4 * lobe.sqrt());
    (petal * smoothstep(0.1, 0.35, radius)).max(smoothstep(0.3, 0.1, radius))
}

/// A leafy vine that curls round a flower once in each unit of `at.x`, turning each way in turn; `at.y` is ±0.5.
fn scroll(at: Vec2, seed: u32) -> f32 {
    let cell = at.x.floor();
    let local = vec2(at.x - cell - 0.5, if cell as i32 % 2 == 0 { at.y } else { -at.y }) * 2.0;
    let (radius, angle) = (local.length(), local.to_angle());
    let stem = smoothstep(0.1, 0.8, (angle + radius * 13.0).cos()) * smoothstep(0.36, 0.46, radius);
    let leaves = smoothstep(0.0, 0.35, noise((at * 11.0).extend(0.5), seed)) * smoothstep(0.45, 0.7, radius) * 0.7;
    stem.max(leaves).max(rosette(local / 0.42, (5 + seed % 4) as f32))
}

pub(super) fn shaft(seed: u32) -> Sculpture {
    const BASE: [[f32; 2]; 8] =
        [[0.36, 0.2], [0.45, 0.22], [0.42, 0.33], [0.31, 0.33], [0.32, 0.38], [0.39, 0.4], [0.34, 0.47], [0.27, 0.48]];
    let mut shaft = stone();
    shaft.finish(Finish::Tinted(Surface::Marble), Mapping::Projected(2.0));
    shaft.block([-0.44, 0.0, -0.44], [0.44, 0.21, 0.44], patina(0.75));
    shaft.finish(Finish::Tinted(Surface::Marble), Mapping::repeating(1.0, 0.3));
    shaft.lathe(Vec3::ZERO, [2.0, 0.6], [8, 4], |_, v| (outline(&BASE, v), patina(0.5 + 0.4 * v)));
    let twist = if seed.is_multiple_of(3) { 3.0 } else { 0.0 };
    // Each variant shows another part of the image.
    let corner = Vec2::splat((seed % 12) as f32 / 12.0);
    shaft.finish(Finish::Tinted(Surface::Marble), Mapping::Stretched { corner, repeats: vec2(1.0, 1.3) });
    shaft.lathe(Vec3::ZERO, [2.6, 2.4], [8, 2], move |angle, v| {
        let flute = ((angle + twist * v) * 8.0).sin().abs() * smoothstep(0.0, 0.04, v) * smoothstep(1.0, 0.96, v);
        (vec2(0.29 - 0.05 * v * v - 0.028 * flute, 0.46 + (SHAFT_HEIGHT - 0.45) * v), patina(1.0 - 0.45 * flute))
    });
    shaft
}

/// A bell with three rows of curling leaves, under a square slab.
pub(super) fn capital(seed: u32) -> Sculpture {
    let mut capital = stone();
    capital.block([-0.42, 0.59, -0.42], [0.42, CAPITAL_HEIGHT, 0.42], patina(0.95));
    capital.lathe(Vec3::ZERO, [2.0, 1.0], [8, 3], move |angle, v| {
        let (row, up) = ((v * 2.999).floor(), (v * 2.999).fract());
        let across = (angle * (4 + seed % 2 * 2) as f32 + row * PI / 2.0).cos().abs();
        let leaf = smoothstep(0.0, 0.25, across - up.powi(3) * 0.9) * smoothstep(1.0, 0.9, up);
        let lobes = 0.012 * (across * 16.0 - up * 12.0).sin();
        let corner = 0.16 * v.powi(3) * (2.0 * angle).sin().powi(4);
        let radius = 0.25 + 0.1 * v * v + corner + leaf * (0.025 + 0.1 * up * up + lobes);
        (vec2(radius, 0.6 * v), patina(0.1 + leaf * (0.5 + 0.5 * up)))
    });
    capital
}

/// The wall above one arch, from the tops of the capitals: moulded, with a flower and vines in each corner.
pub(super) fn arch(seed: u32) -> Sculpture {
    const RADIUS: f32 = 1.62;
    let inner = |u: f32| Vec2::from_angle(PI * (1.0 - u)) * RADIUS;
    let across = move |u: f32, v: f32| {
        let x = (4.0 * u - 2.0).clamp(-1.0, 1.0) * BAY / 2.0;
        inner(u).lerp(vec2(x, (4.0 * u.min(1.0 - u)).min(1.0) * ARCH_HEIGHT), v)
    };
    let mut arch = stone();
    arch.sheet([6.0, 1.2], [12, 2], move |u, v| {
        let at = across(u, v);
        let out = at.length() - RADIUS;
        let band = smoothstep(0.0, 0.02, out) * smoothstep(0.38, 0.35, out);
        let beads = smoothstep(0.05, 0.0, (out - 0.25).abs()) * (at.to_angle() * 48.0).cos().abs();
        let moulding =
            band * (0.55 + 0.25 * smoothstep(0.1, 0.13, out) + 0.3 * smoothstep(0.29, 0.32, out)) + 0.35 * beads;
        let corner = vec2(at.x.abs() - 1.6, at.y - 1.68) / 0.33;
        let vines = scroll(at * 2.6 + vec2(20.0, -4.5), seed).min(1.0) * 0.5 * smoothstep(1.0, 1.15, corner.length());
        let field = rosette(corner, 8.0).max(vines) * smoothstep(0.38, 0.42, out) * smoothstep(1.0, 0.95, v);
        let color = patina(0.35 + 0.65 * moulding.max(1.3 * field) + smoothstep(0.02, 0.0, out) * 0.4);
        (at.extend(FACE + 0.09 * moulding + 0.11 * field), color)
    });
    arch.sheet([6.0, 0.3], [12, 1], move |u, v| (inner(u).extend(FACE * (2.0 * v - 1.0)), patina(0.45)));
    arch.sheet([6.0, 0.1], [12, 1], move |u, v| (across(u, 1.0 - v).extend(-FACE), patina(0.4)));
    arch
}

/// One bay of pale vines on a coloured ground.
pub(super) fn frieze(seed: u32, ground: Vec3) -> Sculpture {
    let mut frieze = stone();
    frieze.block([-BAY / 2.0, 0.0, -FACE], [BAY / 2.0, FRIEZE_HEIGHT, FACE - 0.02], patina(0.6));
    frieze.sheet([BAY, FRIEZE_HEIGHT], [6, 2], move |u, v| {
        let border = smoothstep(0.38, 0.42, (v - 0.5).abs());
        let height = scroll(vec2(u * 6.0, (v - 0.5) * 1.25), seed).max(border);
        let inside = smoothstep(0.5, 0.49, (v - 0.5).abs());
        let at = vec3((u - 0.5) * BAY, v * FRIEZE_HEIGHT, FACE - 0.02 + (0.02 + 0.08 * height) * inside);
        (at, ground.lerp(Vec3::ONE, smoothstep(0.05, 0.5, height)))
    });
    frieze
}

/// One bay of ledge, with a row of teeth beneath.
pub(super) fn cornice() -> Sculpture {
    let mut cornice = stone();
    cornice.finish(Finish::Tinted(Surface::Limestone), Mapping::Projected(2.0));
    cornice.block([-BAY / 2.0, 0.3, -FACE], [BAY / 2.0, CORNICE_HEIGHT, FACE + 0.42], patina(1.0));
    cornice.sheet([BAY, 0.6], [1, 3], |u, v| {
        let tooth = smoothstep(-0.2, 0.2, (u * 16.0 * TAU).cos()) * smoothstep(0.15, 0.2, v) * smoothstep(0.65, 0.6, v);
        let depth = 0.04 + 0.14 * tooth + 0.34 * smoothstep(0.55, 1.0, v);
        (vec3((u - 0.5) * BAY, 0.31 * v, FACE + depth), patina(0.1 + 0.85 * tooth + 0.4 * smoothstep(0.7, 1.0, v)))
    });
    cornice
}

pub(super) fn baluster() -> Sculpture {
    const RADII: [f32; 11] = [0.1, 0.1, 0.04, 0.13, 0.12, 0.07, 0.045, 0.035, 0.08, 0.04, 0.1];
    let points = RADII.map(|radius| [radius, 0.0]);
    let mut baluster = stone();
    baluster.lathe(Vec3::ZERO, [0.6, 1.0], [6, 7], move |angle, v| {
        let ribs = 1.0 + 0.06 * (angle * 6.0).cos().abs() * smoothstep(0.6, 0.3, v);
        (vec2(outline(&points, v).x * ribs, v * BALUSTER_HEIGHT), patina(0.7 + 0.3 * v))
    });
    baluster
}

/// A ribbed vase, 1 high.
pub(super) fn urn(seed: u32) -> Sculpture {
    const SHAPE: [[f32; 2]; 11] = [
        [0.3, 0.0],
        [0.32, 0.08],
        [0.08, 0.12],
        [0.1, 0.26],
        [0.46, 0.34],
        [0.42, 0.58],
        [0.38, 0.85],
        [0.58, 0.97],
        [0.5, 1.04],
        [0.42, 0.92],
        [0.01, 0.92],
    ];
    let mut urn = stone();
    urn.finish(Finish::Tinted(Surface::Limestone), Mapping::repeating(2.0, 1.5));
    urn.lathe(Vec3::ZERO, [2.6, 2.0], [8, 8], move |angle, v| {
        let at = outline(&SHAPE, v);
        let ribs = (angle * 10.0).cos().abs() * smoothstep(0.26, 0.34, at.y) * smoothstep(0.54, 0.48, at.y);
        let band =
            scroll(vec2(angle / TAU * 8.0, (at.y - 0.7) / 0.3), seed) * smoothstep(0.16, 0.13, (at.y - 0.7).abs());
        (at + Vec2::X * (0.035 * ribs + 0.025 * band), patina(0.6 + 0.4 * ribs.max(band)))
    });
    urn
}

/// A robed figure on a plinth, 2.5 high with it. The seed picks the pose, and whether there are wings.
pub(super) fn statue(seed: u32) -> Sculpture {
    const BODY: [[f32; 2]; 10] = [
        [0.34, 0.5],
        [0.27, 0.7],
        [0.24, 1.1],
        [0.27, 1.5],
        [0.15, 1.72],
        [0.22, 1.95],
        [0.27, 2.1],
        [0.06, 2.14],
        [0.055, 2.22],
        [0.05, 2.3],
    ];
    let mut random = fastrand::Rng::with_seed(seed.into());
    let sway = 0.05 + 0.03 * random.f32();
    let spine = move |y: f32| vec3(sway * ((y - 0.5) * 3.2).sin(), y, 0.0);
    let mut statue = Sculpture::rough(0.001);
    statue.block([-0.36, 0.0, -0.33], [0.36, 0.42, 0.33], patina(0.75));
    statue.block([-0.42, 0.42, -0.38], [0.42, 0.51, 0.38], patina(0.95));
    statue.sheet([1.8, 2.0], [8, 9], move |u, v| {
        let [radius, y] = outline(&BODY, v).to_array();
        let (sin, cos) = (u.fract() * TAU).sin_cos();
        let swept = Vec2::from_angle(u.fract() * TAU + 1.3 * smoothstep(1.0, 2.0, y)) * 2.4;
        let fold = (1.0 - 2.5 * fractal(swept.extend(y * 0.7), 2, seed).abs()).max(0.0);
        let radius = radius + 0.06 * (fold - 0.5) * smoothstep(2.12, 1.2, y);
        (
            spine(y) + vec3(radius * sin, 0.0, 0.75 * radius * cos),
            patina(0.55 + 0.5 * fold.max(smoothstep(1.7, 2.1, y))),
        )
    });
    statue.blob(0.16, move |toward| {
        let hair = smoothstep(0.0, 0.3, toward.y * 0.8 - toward.z + 0.1);
        let nose = smoothstep(0.3, 0.0, (toward - vec3(0.0, -0.15, 0.99)).length());
        let size = 1.0 + 0.2 * nose + hair * (0.14 + 0.14 * noise(toward * 7.0, seed));
        (spine(2.33) + toward * vec3(0.095, 0.125, 0.11) * size, patina(1.0 - 0.25 * hair))
    });
    let (raised, winged) = (random.bool(), seed.is_multiple_of(3));
    for side in [-1.0, 1.0] {
        let shoulder = spine(2.04) + Vec3::X * 0.19 * side;
        let reach = if raised && side > 0.0 {
            [[0.32, 0.05, 0.1], [0.25, 0.55, 0.15]]
        } else {
            [[0.2, -0.45, 0.0], [-0.05, -0.42, 0.26]]
        };
        let [elbow, hand] = reach.map(|[x, y, z]| shoulder + vec3(x * side, y, z));
        statue.tube([shoulder, elbow, hand], [0.07, 0.032], patina(0.95));
        statue.blob(0.06, move |toward| (hand + toward * 0.055, patina(1.0)));
        if winged {
            statue.blob(0.4, move |toward| {
                let feather = (toward.y * 16.0 + toward.x * side * 9.0).sin().abs();
                let (out, up) = (0.24 * (toward.x * side + 1.0) * (1.0 + 0.1 * feather), 0.48 * toward.y);
                let at = vec3(side * (out + 0.25 * up + 0.02), up + 0.9 * out - 0.15, -0.16 - 0.3 * out);
                (shoulder + at + Vec3::Z * toward.z * (0.03 + 0.015 * feather), patina(0.7 + 0.3 * feather))
            });
        }
    }
    statue
}

/// The radius and height of each bowl's rim, lowest first. The first is the pool.
pub(super) const BOWLS: [[f32; 2]; 3] = [[4.0, 0.8], [2.1, 2.5], [1.1, 4.0]];
pub(super) const FOUNTAIN_HEIGHT: f32 = 4.6;

/// A carved pool with eight lobes, and two fluted bowls on a stem.
pub(super) fn fountain(seed: u32) -> Sculpture {
    const POOL: [[f32; 2]; 14] = [
        [4.9, 0.0],
        [4.9, 0.16],
        [4.9, 0.16],
        [4.2, 0.16],
        [4.2, 0.16],
        [4.05, 0.25],
        [4.05, 0.4],
        [4.05, 0.55],
        [4.05, 0.72],
        [4.3, 0.74],
        [4.25, 0.92],
        [3.75, 0.92],
        [3.75, 0.7],
        [3.75, 0.3],
    ];
    const STEM: [[f32; 2]; 9] = [
        [1.0, 0.3],
        [1.0, 0.9],
        [0.35, 1.0],
        [0.75, 1.45],
        [0.25, 2.0],
        [0.3, 2.6],
        [0.5, 3.0],
        [0.1, 3.6],
        [0.3, 4.62],
    ];
    const BOWL: [[f32; 2]; 7] =
        [[0.1, -0.3], [0.55, -0.28], [0.92, -0.14], [0.92, -0.03], [1.06, 0.0], [0.95, 0.04], [0.8, -0.1]];
    let mut fountain = stone();
    fountain.lathe(Vec3::ZERO, [26.0, 3.0], [48, 14], move |angle, v| {
        let at = outline(&POOL, v);
        let wall = smoothstep(0.24, 0.2, (at.y - 0.47).abs()) * smoothstep(3.9, 4.0, at.x);
        let carving = scroll(vec2(angle / TAU * 48.0, (at.y - 0.47) / 0.48), seed);
        let radius = at.x + 0.3 * (angle * 4.0).cos().abs() - 0.15 + 0.06 * carving * wall;
        (vec2(radius, at.y), patina(0.95 - 0.8 * wall * (1.0 - carving)))
    });
    fountain.lathe(Vec3::ZERO, [4.0, 5.0], [12, 16], |angle, v| {
        let rib = (angle * 6.0 + v * 14.0).cos().abs();
        (outline(&STEM, v) * vec2(0.9 + 0.16 * rib, 1.0), patina(0.4 + 0.55 * rib))
    });
    for &[radius, height] in &BOWLS[1..] {
        fountain.lathe(Vec3::Y * height, [TAU * radius, 1.5 * radius], [24, 7], move |angle, v| {
            let rib = (angle * 12.0).cos().abs();
            let at = outline(&BOWL, v) * radius * vec2(0.96 + 0.06 * rib, 1.0 + 0.12 * rib);
            (at, patina(0.3 + 0.4 * rib + 0.5 * smoothstep(0.4, 0.6, v)))
        });
    }
    fountain
}

/// The rippled water in the fountain's bowls, and the jets between them.
pub(super) fn water(seed: u32) -> Sculpture {
    let mut water = Sculpture::default();
    water.finish(Finish::Glossy, Mapping::None);
    for [radius, height] in BOWLS {
        water.lathe(Vec3::Y * (height - 0.02 * radius), [TAU * radius, radius], [16, 2], move |angle, v| {
            let out = radius * (1.0 - 0.95 * v) * if radius > 3.0 { 1.0 } else { 0.93 };
            let out = out + if radius > 3.0 { 0.3 * (angle * 4.0).cos().abs() - 0.25 } else { 0.0 };
            let wave = (out * 16.0 + 5.0 * noise((Vec2::from_angle(angle) * out * 1.5).extend(0.5), seed)).sin();
            let foam = smoothstep(0.5, 0.0, (out - 0.74 * radius).abs()) * smoothstep(-0.2, 1.0, wave);
            (vec2(out.max(0.01), 0.012 * wave), rgb(0x2f8f9d).lerp(rgb(0xd8f2f4), 0.1 + 0.08 * wave + 0.6 * foam))
        });
    }
    for (lower, upper) in [(BOWLS[0], BOWLS[1]), (BOWLS[1], BOWLS[2])] {
        for jet in 0..12 {
            let way = Vec2::from_angle(jet as f32 * TAU / 12.0);
            let at = |radius: f32, y: f32| vec3(way.x * radius, y, way.y * radius);
            let path =
                [at(upper[0], upper[1]), at(0.7 * lower[0], upper[1] + 0.15), at(0.75 * lower[0], lower[1] - 0.1)];
            water.tube(path, [0.025, 0.016], rgb(0xdff3fa));
        }
    }
    water
}

//! Terrain, rocks and plants. Lengths are metres; north is -Z.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};

use super::finish::{Finish, Mapping};
use super::sculpture::{Leaf, Sculpture};
use crate::samples::Surface;
use crate::samples::noise::{fractal, noise};
use crate::samples::shading::{rgb, smoothstep};
use crate::samples::shapes::{random_direction, random_in_ball};

const TERRAIN_RADIUS: f32 = 53_500.0;
/// The top of the hill that the houses stand on.
pub(super) const HILL: Vec2 = vec2(150.0, -400.0);
const BARK: u32 = 0x66503c;

/// The height of the ground: zero round the courtyard, then hills, then mountains.
pub(super) fn ground(at: Vec2) -> f32 {
    let (distance, point) = (at.length(), at.extend(0.37));
    let hill = 52.0 * smoothstep(330.0, 0.0, at.distance(HILL));
    let rolling = smoothstep(60.0, 2500.0, distance) * (110.0 + 190.0 * fractal(point / 1100.0, 5, 11));
    let (mut ridges, mut strength) = (0.0, 1.0);
    let octaves = if distance > 3000.0 { 8 } else { 0 };
    for octave in 0..octaves {
        let crest = (1.0 - 1.6 * noise(point * (1 << octave) as f32 / 6500.0, 20 + octave).abs()).max(0.0).powi(2);
        ridges += crest * strength;
        strength *= 0.25 + 0.27 * crest;
    }
    hill + rolling + 1350.0 * smoothstep(3000.0, 11_000.0, distance) * ridges
}

/// A disc 107 km across, whose triangles grow with their distance from the courtyard.
pub(super) fn terrain() -> Sculpture {
    let mut terrain = Sculpture::default();
    terrain.finish(Finish::Tinted(Surface::Turf), Mapping::Projected(32.0));
    terrain.lathe(Vec3::ZERO, [TAU, 7.0], [128, 96], |angle, v| {
        let distance = (TERRAIN_RADIUS / 50.0 + 1.0).powf(1.0 - v) * 50.0 - 49.99;
        let at = vec2(angle.sin(), angle.cos()) * distance;
        let (height, patch) = (ground(at), fractal(at.extend(0.5) / 260.0, 3, 5));
        let fields = rgb(0x5f7a3a).lerp(rgb(0xb5ab62), smoothstep(-0.25, 0.4, patch));
        let color = fields
            .lerp(rgb(0x4c6644), smoothstep(150.0, 450.0, height))
            .lerp(rgb(0x85827e), smoothstep(650.0, 1200.0, height));
        let color = color.lerp(Vec3::ONE, smoothstep(1500.0, 1700.0, height + 250.0 * patch));
        (vec2(distance, height), color.lerp(rgb(0xa9c0e0), 0.75 * distance / (distance + 6000.0)))
    });
    terrain
}

pub(super) fn boulder(seed: u32) -> Sculpture {
    let mut boulder = Sculpture::rough(0.004);
    boulder.blob(1.0, move |toward| {
        let bump = fractal(toward * 1.3, 5, seed);
        (toward * vec3(1.0, 0.65, 0.85) * (1.0 + 0.35 * bump), Vec3::splat(0.85 + 0.2 * bump))
    });
    boulder
}

/// A plant's colours in shade and in sun.
pub(super) type LeafColors = [u32; 2];
pub(super) const OAK: LeafColors = [0x28481f, 0x7ba23e];
pub(super) const OLIVE: LeafColors = [0x3c5234, 0xa3b478];
pub(super) const DARK: LeafColors = [0x17301c, 0x4b7638];
pub(super) const BLOSSOM: LeafColors = [0xa8447c, 0xffc2dc];

/// A leaf near the surface of an ellipsoid, lighter the more sky it sees.
fn leaf_on(random: &mut Rng, centre: Vec3, radii: Vec3, colors: LeafColors, shelter: f32) -> Leaf {
    let (toward, depth) = (random_direction(random), random.f32().powi(2));
    let light = (0.6 + 0.4 * toward.y) * (1.0 - 0.7 * depth) * shelter + 0.2 * random.f32();
    Leaf {
        at: centre + toward * radii * (1.0 - 0.55 * depth),
        facing: toward + 0.5 * Vec3::Y + 0.9 * random_in_ball(random),
        color: rgb(colors[0]).lerp(rgb(colors[1]), light),
    }
}

/// A tree about 6 high, with a branch to each clump of leaves.
pub(super) fn tree(seed: u32, colors: LeafColors) -> Sculpture {
    tree_with(seed, colors, Finish::Bare, Mapping::None)
}

/// A [`tree`] that is seen from near enough for its bark to show.
pub(super) fn garden_tree(seed: u32, colors: LeafColors) -> Sculpture {
    tree_with(seed, colors, Finish::Tinted(Surface::Bark), Mapping::repeating(2.0, 3.0))
}

fn tree_with(seed: u32, colors: LeafColors, bark: Finish, mapping: Mapping) -> Sculpture {
    let (mut tree, mut random) = (Sculpture::default(), Rng::with_seed(seed.into()));
    let fork = vec3(0.1, 2.1, 0.0);
    let clump = |_| {
        let toward = random_direction(&mut random);
        vec3(toward.x * 1.9, 3.2 + 2.0 * toward.y.abs() + 0.4 * random.f32(), toward.z * 1.9)
    };
    let clumps: [Vec3; 26] = std::array::from_fn(clump);
    tree.finish(bark, mapping);
    tree.tube([vec3(0.0, -1.0, 0.0), vec3(-0.2, 1.0, 0.1), fork + 0.15 * Vec3::Y], [0.24, 0.14], rgb(BARK));
    for &clump in &clumps[..7] {
        tree.tube([fork - 0.2 * Vec3::Y, fork.midpoint(clump) - 0.4 * Vec3::Y, clump], [0.1, 0.025], rgb(BARK));
    }
    tree.finish(Finish::Bare, Mapping::None);
    tree.leaves(24_000, 0.13, move |random| {
        let clump = clumps[random.u32(..clumps.len() as u32) as usize];
        leaf_on(random, clump, vec3(0.85, 0.6, 0.85), colors, 0.6 + 0.4 * smoothstep(3.0, 5.0, clump.y))
    });
    tree
}

/// A cypress 10 high.
pub(super) fn cypress(seed: u32) -> Sculpture {
    let mut cypress = Sculpture::default();
    cypress.tube([-Vec3::Y, vec3(0.05, 2.0, 0.0), Vec3::Y * 6.0], [0.2, 0.05], rgb(BARK));
    cypress.leaves(22_000, 0.13, move |random| {
        let mut leaf = leaf_on(random, Vec3::Y * 5.3, vec3(1.0, 4.8, 1.0), DARK, 1.0);
        let tuft = noise(leaf.at * vec3(2.2, 0.8, 2.2), seed);
        let width = (1.2 - 0.075 * leaf.at.y) * (1.0 + 0.3 * tuft);
        leaf.at *= vec3(width, 1.0, width);
        Leaf { color: leaf.color * (1.0 + 0.35 * tuft), ..leaf }
    });
    cypress
}

/// A round bush about 1 across, in flower if `petals` gives a colour.
pub(super) fn shrub(seed: u32, colors: LeafColors, petals: Option<u32>) -> Sculpture {
    let mut shrub = Sculpture::default();
    shrub.leaves(4500, 0.06, move |random| {
        let mut leaf = leaf_on(random, Vec3::Y * 0.38, Vec3::splat(0.5), colors, 1.0);
        if let Some(petals) = petals
            && leaf.at.y > 0.35
            && noise(leaf.at * 8.0, seed) > 0.02
        {
            leaf.color = rgb(petals) * (0.7 + 0.3 * smoothstep(0.3, 0.85, leaf.at.y));
            leaf.at += (leaf.at - Vec3::Y * 0.38) * 0.1;
        }
        leaf
    });
    shrub
}

/// Flowering creeper that hangs in strands from a ledge 2 long.
pub(super) fn creeper(seed: u32, petals: u32) -> Sculpture {
    let mut creeper = Sculpture::default();
    creeper.leaves(5000, 0.08, move |random| {
        let (x, fall) = (random.f32() + random.f32() - 1.0, random.f32().powi(2));
        let strand = (1.1 + 2.0 * noise(vec3(x * 4.0, 0.5, 0.5), seed)).max(0.2) * (1.3 - x * x);
        let at = vec3(1.3 * x, 0.15 - fall * strand * 1.3, 0.0) + random_in_ball(random) * (0.3 - 0.22 * fall);
        let green = rgb(OAK[0]).lerp(rgb(OAK[1]), random.f32() * 0.8);
        let color = if noise(at * 4.0, seed + 1) > -0.05 { rgb(petals) * (0.7 + 0.3 * random.f32()) } else { green };
        Leaf { at, facing: vec3(0.0, 0.5, 1.0) + random_in_ball(random), color }
    });
    creeper
}

/// Fallen petals within 3 of the origin.
pub(super) fn fallen_petals() -> Sculpture {
    let mut petals = Sculpture::default();
    petals.leaves(1500, 0.06, |random| Leaf {
        at: random_in_ball(random) * vec3(3.0, 0.008, 3.0) + 0.025 * Vec3::Y,
        facing: Vec3::Y + 0.25 * random_in_ball(random),
        color: rgb(BLOSSOM[0]).lerp(rgb(BLOSSOM[1]), 0.5 + 0.5 * random.f32()),
    });
    petals
}

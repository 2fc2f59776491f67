//! The town's layout: a courtyard 40 m across, with palace wings on three sides and an open arcade to the north, and
//! beyond that woods, a town on a hill, and mountains.

use std::f32::consts::{FRAC_PI_2, TAU};
use std::ops::Range;

use fastrand::Rng;
use glam::{Affine3A, Quat, Vec2, Vec3, vec2, vec3};

use super::buildings::{self, ATTIC_HEIGHT, PANEL, WING_DEPTH};
use super::finish::Finish;
use super::materials::{BRONZE, FOLIAGE, LIMESTONE, MARBLE, MaterialSpec, PAINTED, ROCK, ROSE_MARBLE, TERRACOTTA};
use super::nature::{self, BLOSSOM, DARK, HILL, OAK, OLIVE};
use super::ornament::{
    self, ARCH_HEIGHT, BALUSTER_HEIGHT, BAY, CAPITAL_HEIGHT, CORNICE_HEIGHT, FRIEZE_HEIGHT, SHAFT_HEIGHT,
};
use super::sculpture::Sculpture;
use super::{INSTANCES, MESHES, MIRRORED, MOST_USES, SHEARED};
use crate::samples::{Surface, shading::rgb};

const HALF: f32 = 20.0;
const GALLERY_DEPTH: f32 = 4.0;
/// The terrain's height under the paving. The offset is in the terrain's matrix, because the terrain's grid may be too
/// coarse to represent it.
const GROUND_LEVEL: f32 = -0.3;
const PETALS: [u32; 5] = [0xe8435a, 0xf7f0e0, 0x9a78dc, 0xf6c23e, 0xee7fb4];

/// One mesh of the town, before it has a triangle count.
pub(super) struct Entry {
    pub name: String,
    pub material: MaterialSpec,
    pub sculpture: Sculpture,
    /// Its weight when triangles are distributed, either among the meshes with one instance or among the others. With
    /// zero it gets its minimum.
    pub weight: f64,
    pub placements: Vec<Affine3A>,
}

/// The indices of a set of variants of one mesh, which are used in turn.
type Kind = Range<usize>;

struct Layout {
    entries: Vec<Entry>,
    random: Rng,
}

/// The parts that the arcades repeat.
struct Kit {
    shafts: Kind,
    small_shafts: Kind,
    capitals: Kind,
    small_arches: Kind,
    cornices: Kind,
    rail: Kind,
    balusters: Kind,
    creepers: Kind,
    urns: Kind,
    flowers: Kind,
}

/// The town's meshes. The first is the fountain, which is the largest.
pub(super) fn lay_out(seed: u64) -> Vec<Entry> {
    let mut layout = Layout { entries: Vec::new(), random: Rng::with_seed(seed) };
    layout.one("fountain", MARBLE, 0.0, Affine3A::IDENTITY, ornament::fountain);
    let kit = layout.kit();
    layout.garden(&kit);
    for side in 0..4 {
        layout.wing(&kit, side);
    }
    layout.hill_town();
    layout.woods();
    layout.mirror();
    layout.entries
}

fn at(x: f32, y: f32, z: f32) -> Affine3A {
    Affine3A::from_translation(vec3(x, y, z))
}

fn scaled(factor: f32) -> Affine3A {
    Affine3A::from_scale(Vec3::splat(factor))
}

impl Layout {
    fn kind(
        &mut self,
        name: &str,
        material: MaterialSpec,
        weight: f64,
        count: usize,
        make: impl Fn(u32) -> Sculpture,
    ) -> Kind {
        let start = self.entries.len();
        for index in start..start + count {
            // Some shapes choose their variant by the seed's remainder. Make the remainders consecutive, so that every
            // variant appears.
            let sculpture = make(self.random.u32(..1 << 20) * 60 + (index % 60) as u32);
            let weight = weight * (0.03 + 0.97 * self.random.f64()).powf(-0.6);
            let name = format!("{name}-{index:04}");
            self.entries.push(Entry { name, material, sculpture, weight, placements: Vec::new() });
        }
        start..start + count
    }

    /// Places the least used mesh of a kind, so that all get used and none too often.
    fn place(&mut self, kind: &Kind, placement: Affine3A) {
        if let Some(entry) = self.entries[kind.clone()].iter_mut().min_by_key(|entry| entry.placements.len()) {
            entry.placements.push(placement);
        }
    }

    /// A mesh that is placed once.
    fn one(
        &mut self,
        name: &str,
        material: MaterialSpec,
        weight: f64,
        placement: Affine3A,
        make: impl Fn(u32) -> Sculpture,
    ) {
        let kind = self.kind(name, material, weight, 1, make);
        self.place(&kind, placement);
    }

    /// An upright transform at `foot`, with a random yaw and a random scale in `sizes`.
    fn planted(&mut self, foot: Vec3, sizes: Range<f32>) -> Affine3A {
        let size = Vec3::splat(sizes.start + (sizes.end - sizes.start) * self.random.f32());
        Affine3A::from_scale_rotation_translation(size, Quat::from_rotation_y(self.random.f32() * TAU), foot)
    }

    fn kit(&mut self) -> Kit {
        let rail = |_| {
            buildings::slab(
                [-BAY / 2.0, 0.0, -0.15],
                [BAY / 2.0, 0.13, 0.15],
                0xffffff,
                Finish::Tinted(Surface::Marble),
            )
        };
        let flowers = |seed| nature::shrub(seed, OAK, Some(PETALS[seed as usize % PETALS.len()]));
        let creeper = |seed| nature::creeper(seed, [0xd8388c, 0xa584e6, 0xe0447a][seed as usize % 3]);
        Kit {
            shafts: self.kind("column", MARBLE, 2.0, 12, ornament::shaft),
            small_shafts: self.kind("loggia-column", ROSE_MARBLE, 2.0, 12, ornament::shaft),
            capitals: self.kind("capital", MARBLE, 3.0, 24, ornament::capital),
            small_arches: self.kind("loggia-arch", LIMESTONE, 3.0, 12, ornament::arch),
            cornices: self.kind("cornice", LIMESTONE, 1.5, 8, |_| ornament::cornice()),
            rail: self.kind("rail", MARBLE, 0.0, 1, rail),
            balusters: self.kind("baluster", MARBLE, 0.6, 2, |_| ornament::baluster()),
            creepers: self.kind("creeper", FOLIAGE, 0.4, 3, creeper),
            urns: self.kind("urn", TERRACOTTA, 2.0, 6, ornament::urn),
            flowers: self.kind("flowers", FOLIAGE, 0.4, 5, flowers),
        }
    }

    fn planter(&mut self, kit: &Kit, placement: Affine3A) {
        self.place(&kit.urns, placement);
        self.place(&kit.flowers, placement * at(0.0, 0.85, 0.0) * scaled(1.15));
    }

    /// The floor, the fountain's water and figure, and four beds with a tree in each.
    fn garden(&mut self, kit: &Kit) {
        self.one("water", PAINTED, 4.0, Affine3A::IDENTITY, ornament::water);
        let top = at(0.0, ornament::FOUNTAIN_HEIGHT - 0.1, 0.0) * scaled(0.8);
        self.one("victory", BRONZE, 16.0, top, |seed| ornament::statue(seed * 3));
        let (panels, floor_seed) = (((HALF + GALLERY_DEPTH) / PANEL) as i32, self.random.u32(..));
        for (column, row) in (-panels..panels).flat_map(|row| (-panels..panels).map(move |column| (column, row))) {
            let centre = (vec2(column as f32, row as f32) + 0.5) * PANEL;
            self.one("paving", PAINTED, 0.7, at(centre.x, 0.0, centre.y), |_| buildings::paving(centre, floor_seed));
        }
        let hedges = self.kind("hedge", FOLIAGE, 0.4, 2, |seed| nature::shrub(seed, [0x1f4020, 0x679a38], None));
        let soil = self.kind("bed", PAINTED, 0.0, 1, |_| {
            buildings::slab([-3.4, 0.0, -3.4], [3.4, 0.1, 3.4], 0x3d4a28, Finish::Tinted(Surface::Turf))
        });
        let petals = self.kind("petals", FOLIAGE, 0.1, 4, |_| nature::fallen_petals());
        let blossoms = self.kind("judas-tree", FOLIAGE, 10.0, 1, |seed| nature::garden_tree(seed, BLOSSOM));
        let oaks = self.kind("orange-tree", FOLIAGE, 10.0, 1, |seed| nature::garden_tree(seed, OAK));
        for (quarter, corner) in [vec2(-1.0, -1.0), vec2(1.0, -1.0), vec2(1.0, 1.0), vec2(-1.0, 1.0)].iter().enumerate()
        {
            let centre = vec3(corner.x, 0.0, corner.y) * 11.0;
            self.place(&soil, Affine3A::from_translation(centre));
            for (column, row) in (-5i32..=5).flat_map(|row| (-5i32..=5).map(move |column| (column, row))) {
                let foot = centre + vec3(column as f32, 0.0, row as f32) * 0.66;
                let ring = column.abs().max(row.abs());
                let bush = self.planted(foot, if ring == 5 { 0.95..1.05 } else { 0.65..0.95 });
                let colour = kit.flowers.start + (ring as usize + 3 * quarter) % kit.flowers.len();
                let kind = if ring == 5 { hedges.clone() } else { colour..colour + 1 };
                self.place(&kind, bush);
            }
            // The near corners have low plants only, or they would hide the view.
            if corner.y < 0.0 {
                let tree = self.planted(centre, 1.05..1.1);
                self.place(if corner.x < 0.0 { &blossoms } else { &oaks }, tree);
            } else {
                let facing = Affine3A::from_translation(centre) * Affine3A::from_rotation_y(-0.6 * corner.x);
                self.one("muse", MARBLE, 20.0, facing * at(0.0, 0.3, 0.0) * scaled(1.25), ornament::statue);
            }
            for foot in [centre * vec3(0.62, 0.0, 0.9), centre * vec3(0.9, 0.0, 0.62)] {
                let fallen = self.planted(foot, 0.8..1.0);
                self.place(&petals, fallen);
            }
            for along in [8.5, 12.0, 15.5] {
                self.planter(kit, at(2.6 * corner.x, 0.0, along * corner.y));
                self.planter(kit, at(along * corner.x, 0.0, 2.6 * corner.y));
            }
        }
    }

    /// Columns and arches along one bay, `arches` of them, and the frieze and cornice above. Returns their height.
    fn arcade(&mut self, kit: &Kit, bay: Affine3A, arches: u32) -> f32 {
        let (size, stretch) = (1.0 / arches as f32, if arches == 1 { 1.0 } else { 1.5 });
        let spring = (SHAFT_HEIGHT * stretch + CAPITAL_HEIGHT) * size;
        for arch in 0..arches {
            let left = bay * at(BAY * (arch as f32 * size - 0.5), 0.0, 0.0);
            let shaft = left * Affine3A::from_scale(vec3(size, size * stretch, size));
            self.place(if arches == 1 { &kit.shafts } else { &kit.small_shafts }, shaft);
            self.place(&kit.capitals, left * at(0.0, spring - CAPITAL_HEIGHT * size, 0.0) * scaled(size));
            let above = left * at(BAY * size / 2.0, spring, 0.0) * Affine3A::from_scale(vec3(size, size, 1.0));
            if arches == 1 {
                self.one("arch", LIMESTONE, 5.0, above, ornament::arch)
            } else {
                self.place(&kit.small_arches, above)
            }
        }
        let (top, ground) = (spring + ARCH_HEIGHT * size, rgb(if arches == 1 { 0x46749c } else { 0xb4604a }));
        self.one("frieze", LIMESTONE, 5.0, bay * at(0.0, top, 0.0), |seed| ornament::frieze(seed, ground));
        self.place(&kit.cornices, bay * at(0.0, top + FRIEZE_HEIGHT, 0.0));
        top + FRIEZE_HEIGHT + CORNICE_HEIGHT
    }

    fn balustrade(&mut self, kit: &Kit, bay: Affine3A) {
        for step in 0..12 {
            // The first baluster is the town's most used mesh.
            let full = self.entries[kit.balusters.start].placements.len() == MOST_USES;
            let baluster = kit.balusters.start + usize::from(full);
            self.place(&(baluster..baluster + 1), bay * at(BAY * ((step as f32 + 0.5) / 12.0 - 0.5), 0.0, 0.4));
        }
        self.place(&kit.rail, bay * at(0.0, BALUSTER_HEIGHT, 0.4));
    }

    /// One side of the courtyard. Side 0, the north, is a single open storey with statues on top.
    fn wing(&mut self, kit: &Kit, side: u32) {
        let wing = Affine3A::from_rotation_y(side as f32 * FRAC_PI_2) * at(0.0, 0.0, -HALF);
        let mut floors = [0.0; 3];
        for index in 0..(2.0 * HALF / BAY) as u32 {
            let bay = wing * at(BAY * (index as f32 + 0.5) - HALF, 0.0, 0.0);
            floors[1] = self.arcade(kit, bay, 1);
            let upper = bay * at(0.0, floors[1], 0.0);
            self.balustrade(kit, upper);
            if self.random.f32() < 0.55 {
                let along = self.random.f32() - 0.5;
                self.place(&kit.creepers, upper * at(BAY * along * 0.6, 0.1, 0.85));
            }
            self.planter(kit, bay * at(-BAY / 2.0, 0.0, 1.3) * scaled(0.9));
            if side == 0 {
                self.one("statue", MARBLE, 14.0, upper * at(-BAY / 2.0, 0.0, 0.2) * scaled(1.15), ornament::statue);
                continue;
            }
            floors[2] = floors[1] + self.arcade(kit, upper, 2);
            self.one("statue", MARBLE, 14.0, bay * at(0.0, 0.0, -1.2) * scaled(1.2), ornament::statue);
            let attic = bay * at(0.0, floors[2], 0.0);
            self.one("attic", PAINTED, 1.5, attic, |seed| buildings::window_wall(seed, ATTIC_HEIGHT, rgb(0xf0c384)));
            self.one("roof", PAINTED, 3.0, attic * at(0.0, ATTIC_HEIGHT, 0.0), buildings::roof);
            for floor in 0..2 {
                let (wall, height) = (bay * at(0.0, floors[floor], -GALLERY_DEPTH), floors[floor + 1] - floors[floor]);
                self.one("gallery", PAINTED, 1.0, wall, |seed| buildings::window_wall(seed, height, rgb(0x94604a)));
            }
        }
        if side != 0 {
            let eaves = floors[2] + ATTIC_HEIGHT;
            let slabs = [
                ([-HALF, 0.0, -WING_DEPTH], [HALF, eaves, 0.2 - GALLERY_DEPTH], 0xe6bc84),
                ([-HALF, floors[1] - 0.5, -GALLERY_DEPTH], [HALF, floors[1] - 0.02, -0.3], 0x86705c),
                ([-HALF, floors[2] - 0.5, -GALLERY_DEPTH], [HALF, eaves, 0.2], 0x86705c),
            ];
            for (min, max, color) in slabs {
                self.one("wall", PAINTED, 0.0, wing, |_| {
                    buildings::slab(min, max, color, Finish::Detailed(Surface::Plaster))
                });
            }
            for end in [-HALF, HALF] {
                self.one("gable", PAINTED, 0.0, wing * at(end, 0.0, 0.0), |_| buildings::gable(eaves));
            }
        }
    }

    fn on_ground(&mut self, place: Vec2, sizes: Range<f32>) -> Affine3A {
        self.planted(vec3(place.x, GROUND_LEVEL + nature::ground(place), place.y), sizes)
    }

    /// A random position north of the courtyard, at a distance in `distances`. Nearer ones are more likely.
    fn countryside(&mut self, distances: Range<f32>) -> Vec2 {
        let distance = distances.start * (distances.end / distances.start).powf(self.random.f32());
        Vec2::from_angle((self.random.f32() - 0.5) * 2.3 + 0.2).rotate(Vec2::NEG_Y) * distance
    }

    fn hill_town(&mut self) {
        self.one("terrain", PAINTED, 25.0, at(0.0, GROUND_LEVEL, 0.0), |_| nature::terrain());
        let summit = self.on_ground(HILL, 1.5..1.5);
        self.one("basilica", PAINTED, 20.0, summit, buildings::basilica);
        for offset in [vec2(-48.0, 15.0), vec2(105.0, 70.0), vec2(-150.0, 90.0)] {
            let foot = self.on_ground(HILL + offset, 1.0..1.5);
            self.one("tower", PAINTED, 8.0, foot, buildings::tower);
        }
        // A sunflower's spiral spaces the houses evenly.
        for house in 8..760 {
            let offset = Vec2::from_angle(house as f32 * 2.399_963) * (house as f32).sqrt() * vec2(10.0, 7.5);
            let foot = self.on_ground(HILL + offset, 0.85..1.15);
            self.one("house", PAINTED, 0.8, foot, buildings::house);
        }
    }

    /// Adds boulders until the town has its number of meshes, and trees until it has its number of instances.
    fn woods(&mut self) {
        // Near trees use a small set of their own meshes, since each mesh that is seen close up must be streamed in
        // detail.
        let [near_kinds, far_kinds] = [[2, 3, 2], [9, 16, 16]].map(|[cypresses, oaks, olives]| {
            [
                self.kind("cypress", FOLIAGE, 0.8, cypresses, nature::cypress),
                self.kind("oak", FOLIAGE, 0.8, oaks, |seed| nature::tree(seed, if seed % 3 == 0 { DARK } else { OAK })),
                self.kind("olive", FOLIAGE, 0.8, olives, |seed| nature::tree(seed, OLIVE)),
            ]
        });
        while self.entries.len() < MESHES {
            let place = self.countryside(45.0..900.0);
            let foot = self.on_ground(place, 0.4..2.0);
            self.one("boulder", ROCK, 0.35, foot, nature::boulder);
        }
        let placed: usize = self.entries.iter().map(|entry| entry.placements.len()).sum();
        for tree in 0..INSTANCES - placed {
            let near = tree % 70 == 0;
            let place = self.countryside(if near { 44.0..170.0 } else { 190.0..2600.0 });
            let in_town = ((place - HILL) / vec2(280.0, 210.0)).length() < 1.0;
            let place = if in_town && tree % 4 != 1 { place * 3.0 } else { place };
            let mut foot = self.on_ground(place, if near { 0.8..1.3 } else { 1.1..1.7 });
            if tree < SHEARED {
                // Leaning in the wind.
                foot.matrix3.y_axis += foot.matrix3.x_axis * (0.05 + 0.1 * self.random.f32());
            }
            let kind = [0, 1, 1, 2, 2][self.random.u32(..5) as usize];
            self.place(if near { &near_kinds[kind] } else { &far_kinds[kind] }, foot);
        }
    }

    /// Mirrors some placements of repeated meshes, which all stand centred on their own X axis.
    fn mirror(&mut self) {
        let repeated = self.entries.iter_mut().filter(|entry| entry.placements.len() > 1);
        let mut placements: Vec<&mut Affine3A> = repeated.flat_map(|entry| &mut entry.placements).collect();
        for chosen in 0..MIRRORED {
            let other = self.random.u32(chosen as u32..placements.len() as u32);
            placements.swap(chosen, other as usize);
            placements[chosen].matrix3.x_axis *= -1.0;
        }
    }
}

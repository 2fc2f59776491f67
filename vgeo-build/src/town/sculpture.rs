//! A procedural shape that can be tessellated to any triangle count: parametric surfaces, all sampled at one density.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{Affine3A, DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::finish::{Finish, Mapping};
use crate::Mesh;
use crate::samples::noise::noise;
use crate::samples::shapes::{append, cube_sphere, cuboid, random_direction, sheet};
use crate::samples::uvs::{box_mapped, project};

/// A position, and its colour as sRGB from 0 to 1.
pub(super) type Painted = (Vec3, Vec3);

/// Where a leaf is, which way it faces, and its colour.
pub(super) struct Leaf {
    pub at: Vec3,
    pub facing: Vec3,
    pub color: Vec3,
}

type Function<Input, Output> = Box<dyn Fn(Input) -> Output + Send + Sync>;

enum Part {
    Sheet { size: [f32; 2], min_cells: [u32; 2], surface: Function<[f32; 2], Painted> },
    Blob { radius: f32, surface: Function<Vec3, Painted> },
    Leaves { count: u32, length: f32, place: Function<u64, Leaf> },
    Block { min: Vec3, max: Vec3, color: Vec3 },
}

/// Parts in one mesh. Every part has an even number of triangles.
#[derive(Default)]
pub(super) struct Sculpture {
    parts: Vec<Part>,
    /// Each finish and mapping, with the index of the part from which on they apply.
    finishes: Vec<(usize, Finish, Mapping)>,
    /// The depth of the pitting on sheets and blobs, in metres.
    roughness: f32,
}

impl Sculpture {
    pub fn rough(roughness: f32) -> Self {
        Self { roughness, ..Self::default() }
    }

    /// Sets the finish and the mapping of the parts that are added from now on.
    pub fn finish(&mut self, finish: Finish, mapping: Mapping) {
        self.finishes.push((self.parts.len(), finish, mapping));
    }

    /// Leaves every part bare and without UVs.
    pub fn remove_finishes(&mut self) {
        self.finishes.clear();
    }

    fn finish_of(&self, part: usize) -> (Finish, Mapping) {
        let latest = self.finishes.iter().rfind(|&&(first_part, ..)| first_part <= part);
        latest.map_or((Finish::Bare, Mapping::None), |&(_, finish, mapping)| (finish, mapping))
    }

    /// The finish of each material slot.
    pub fn slot_finishes(&self) -> Vec<Finish> {
        let mut finishes = Vec::new();
        for (finish, _) in (0..self.parts.len()).map(|part| self.finish_of(part)) {
            if !finishes.contains(&finish) {
                finishes.push(finish);
            }
        }
        finishes
    }

    /// Adds a surface over `u` (right) and `v` (up). Along each axis the number of cells is proportional to `size`, and
    /// at least `min_cells`.
    pub fn sheet(
        &mut self,
        size: [f32; 2],
        min_cells: [u32; 2],
        at: impl Fn(f32, f32) -> Painted + Send + Sync + 'static,
    ) {
        self.parts.push(Part::Sheet { size, min_cells, surface: Box::new(move |[u, v]| at(u, v)) });
    }

    /// Adds a surface of revolution about the vertical axis through `foot`. `shape` maps an angle and `v` to a radius
    /// and a height, and a colour.
    pub fn lathe(
        &mut self,
        foot: Vec3,
        size: [f32; 2],
        min_cells: [u32; 2],
        shape: impl Fn(f32, f32) -> (Vec2, Vec3) + Send + Sync + 'static,
    ) {
        self.sheet(size, min_cells, move |u, v| {
            let angle = if u < 1.0 { u * TAU } else { 0.0 };
            let ((sin, cos), (outline, color)) = (angle.sin_cos(), shape(angle, v));
            (foot + Vec3::new(outline.x * sin, outline.y, outline.x * cos), color)
        });
    }

    /// Adds a tube along the quadratic Bézier curve with the control points `path`.
    pub fn tube(&mut self, path: [Vec3; 3], radii: [f32; 2], color: Vec3) {
        let [a, b, c] = path;
        let side = (b - a).cross(c - b).try_normalize().unwrap_or_else(|| (c - a).normalize().any_orthonormal_vector());
        self.sheet([TAU * radii[0], a.distance(b) + b.distance(c)], [4, 3], move |u, v| {
            let (from, to) = (a.lerp(b, v), b.lerp(c, v));
            let (sin, cos) = (u.fract() * TAU).sin_cos();
            let outward = side * cos + (to - from).normalize().cross(side) * sin;
            (from.lerp(to, v) + outward * (radii[0] + (radii[1] - radii[0]) * v), color)
        });
    }

    /// Adds a closed surface over the unit directions.
    pub fn blob(&mut self, radius: f32, at: impl Fn(Vec3) -> Painted + Send + Sync + 'static) {
        self.parts.push(Part::Blob { radius, surface: Box::new(at) });
    }

    /// Adds loose leaves. At a low density there are fewer and larger ones, with the same total area.
    pub fn leaves(&mut self, count: u32, length: f32, place: impl Fn(&mut Rng) -> Leaf + Send + Sync + 'static) {
        self.parts.push(Part::Leaves { count, length, place: Box::new(move |seed| place(&mut Rng::with_seed(seed))) });
    }

    /// Adds a box of 12 triangles.
    pub fn block(&mut self, min: [f32; 3], max: [f32; 3], color: Vec3) {
        self.parts.push(Part::Block { min: min.into(), max: max.into(), color });
    }

    /// The fewest triangles that it can have.
    pub fn min_triangles(&self) -> u64 {
        self.triangles_at(0.0)
    }

    fn triangles_at(&self, density: f32) -> u64 {
        let triangles = |part: &Part| {
            let [a, b] = part.resolution(density).map(u64::from);
            match part {
                Part::Sheet { .. } => 2 * a * b,
                Part::Blob { .. } | Part::Block { .. } => 12 * a * b,
                Part::Leaves { .. } => a * leaf_triangles(b),
            }
        };
        self.parts.iter().map(triangles).sum()
    }

    /// A mesh of exactly `triangles`, which must be even and at least [`Self::min_triangles`].
    pub fn mesh(&self, triangles: u64, seed: u64) -> Mesh {
        let (mut fits, mut too_dense) = (1e-6f32, 1e5f32);
        for _ in 0..24 {
            let density = (fits * too_dense).sqrt();
            if self.triangles_at(density) <= triangles {
                fits = density;
            } else {
                too_dense = density;
            }
        }
        let (mut mesh, mut slots, finishes) = (Mesh::default(), Vec::new(), self.slot_finishes());
        let has_uvs = self.finishes.iter().any(|(.., mapping)| !matches!(mapping, Mapping::None));
        for (index, shape) in self.parts.iter().enumerate() {
            let ((finish, mapping), resolution) = (self.finish_of(index), shape.resolution(fits));
            let mut part = self.mesh_part(shape, resolution, seed << 8 ^ index as u64);
            if has_uvs {
                part = shape.with_uvs(part, resolution, mapping);
            }
            if finish.replaces_colors() {
                part.colors.fill([255; 4]);
            }
            if finishes.len() > 1 {
                let slot = finishes.iter().position(|&other| other == finish).expect("every finish has a slot");
                slots.resize(slots.len() + part.triangles.len(), slot as u16);
            }
            if mesh.triangles.is_empty() { mesh = part } else { append(&mut mesh, &part, Affine3A::IDENTITY) }
        }
        mesh.slots = slots;
        top_up(&mut mesh, triangles as usize);
        if finishes.iter().all(|finish| finish.replaces_colors()) {
            mesh.colors = Vec::new();
        }
        if finishes.iter().any(|finish| finish.needs_tangents()) {
            // Zero tangents follow the UVs.
            mesh.tangents = vec![[0.0; 4]; mesh.positions.len()];
        }
        mesh
    }

    fn mesh_part(&self, part: &Part, [a, b]: [u32; 2], seed: u64) -> Mesh {
        match part {
            Part::Sheet { surface, .. } => {
                self.paint(sheet(a, b, |u, v| Vec3::new(u, v, 0.0)), |at| surface([at.x, at.y]))
            }
            Part::Blob { surface, .. } => self.paint(cube_sphere(a, |direction| direction), surface),
            Part::Leaves { count, length, place } => {
                foliage(a, b, length * (*count as f32 / a as f32).sqrt(), seed, place)
            }
            Part::Block { min, max, color } => Mesh { colors: vec![bytes(*color); 8], ..cuboid(*min, *max) },
        }
    }

    /// Maps a mesh of parameters through `surface`. Pitting depends on position alone, so seams stay closed.
    fn paint(&self, mut mesh: Mesh, surface: impl Fn(Vec3) -> Painted + Sync) -> Mesh {
        let place = |position: &mut [f32; 3]| {
            let (mut at, color) = surface((*position).into());
            if self.roughness > 0.0 {
                at += self.roughness * (noise(at * 14.0, 1) + 0.2 * noise(at * 110.0, 2));
            }
            *position = at.into();
            bytes(color)
        };
        mesh.colors = mesh.positions.par_iter_mut().with_min_len(2048).map(place).collect();
        mesh
    }
}

impl Part {
    /// Adds UVs to this part's `mesh`. Only sheets and blocks can be mapped.
    fn with_uvs(&self, mut mesh: Mesh, [columns, rows]: [u32; 2], mapping: Mapping) -> Mesh {
        let position = |vertex: u32| Vec3::from(mesh.positions[vertex as usize]);
        let vertices = 0..mesh.positions.len() as u32;
        mesh.uvs = match (self, mapping) {
            (Self::Block { .. }, Mapping::Projected(period)) => return box_mapped(mesh, period),
            (Self::Sheet { .. }, Mapping::Projected(period)) => {
                let area_normal = |&[a, b, c]: &[u32; 3]| (position(b) - position(a)).cross(position(c) - position(a));
                let facing = mesh.triangles.iter().map(|triangle| area_normal(triangle).as_dvec3()).sum::<DVec3>();
                let axis = facing.abs().max_position();
                vertices.map(|vertex| (project(position(vertex), axis) / period).into()).collect()
            }
            (Self::Sheet { .. }, Mapping::Stretched { corner, repeats }) => {
                // A sheet's rows go up, and an image's go down.
                let step = repeats / Vec2::new(columns as f32, -(rows as f32));
                let cell = |vertex: u32| Vec2::new((vertex % (columns + 1)) as f32, (vertex / (columns + 1)) as f32);
                vertices.map(|vertex| (corner + cell(vertex) * step).into()).collect()
            }
            _ => vec![[0.0; 2]; vertices.len()],
        };
        mesh
    }

    /// Columns and rows; or, for leaves, how many there are and the segments of each.
    fn resolution(&self, density: f32) -> [u32; 2] {
        match self {
            // If the minimum is a multiple of four, keep the count one too, so that there are vertices at the quarter
            // points, where outlines have corners.
            Self::Sheet { size, min_cells, .. } => [0, 1].map(|way| {
                let step = if min_cells[way] % 4 == 0 { 4 } else { 1 };
                ((size[way] * density).min(1e6) as u32 / step * step).max(min_cells[way])
            }),
            Self::Blob { radius, .. } => [((1.5 * radius * density) as u32).max(2); 2],
            Self::Block { .. } => [1; 2],
            Self::Leaves { count, length, .. } => {
                let triangles_each = (length * density).powi(2).min(1e4);
                let segments = (triangles_each / 4.0) as u32 + 1;
                let count = *count as f32 * triangles_each / leaf_triangles(segments.into()) as f32;
                [(count as u32).max(160), segments]
            }
        }
    }
}

fn leaf_triangles(segments: u64) -> u64 {
    (4 * (segments - 1)).max(2)
}

fn bytes(color: Vec3) -> [u8; 4] {
    color.extend(1.0).to_array().map(|channel| (channel * 255.0 + 0.5) as u8)
}

/// A pointed leaf of length 1 along Z, facing Y.
fn leaf(segments: u32) -> Mesh {
    let mut positions = vec![[0.0, 0.0, -0.5], [0.0, 0.0, 0.5]];
    if segments == 1 {
        positions.extend([[-0.3, 0.0, 0.0], [0.3, 0.0, 0.0]]);
        return Mesh { positions, triangles: vec![[0, 2, 3], [2, 1, 3]], ..Mesh::default() };
    }
    let mut triangles = vec![[0, 2, 3], [0, 3, 4]];
    for rib in 1..segments {
        let z = rib as f32 / segments as f32 - 0.5;
        let (bulge, at) = (1.0 - 4.0 * z * z, positions.len() as u32);
        positions.extend([[-0.25, 0.09], [0.0, 0.06], [0.25, 0.09]].map(|[x, y]| [x * bulge, y * bulge, z]));
        for left in [at, at + 1] {
            if rib + 1 < segments {
                triangles.extend([[left, left + 3, left + 4], [left, left + 4, left + 1]]);
            } else {
                triangles.push([left, 1, left + 1]);
            }
        }
    }
    Mesh { positions, triangles, ..Mesh::default() }
}

fn foliage(count: u32, segments: u32, length: f32, seed: u64, place: &Function<u64, Leaf>) -> Mesh {
    let (shape, mut mesh, mut random) = (leaf(segments), Mesh::default(), Rng::with_seed(seed));
    for _ in 0..count {
        let Leaf { at, facing, color } = place(random.u64(..));
        let up = facing.normalize_or(Vec3::Y);
        let across = up.cross(random_direction(&mut random)).normalize_or(up.any_orthonormal_vector());
        let [x, y, z] = [across, up, across.cross(up)].map(|axis| (axis * length).into());
        append(&mut mesh, &shape, Affine3A::from_cols(x, y, z, at.into()));
        mesh.colors.resize(mesh.positions.len(), bytes(color));
    }
    mesh
}

/// Splits evenly spaced triangles into three until the mesh has `wanted` triangles.
fn top_up(mesh: &mut Mesh, wanted: usize) {
    while mesh.triangles.len() + 2 <= wanted {
        let present = mesh.triangles.len();
        let splits = ((wanted - present) / 2).min(present);
        mesh.triangles.reserve_exact(2 * splits);
        for split in 0..splits as u64 {
            let index = (split * present as u64 / splits as u64) as usize;
            let (corners @ [a, b, c], middle) = (mesh.triangles[index], mesh.positions.len() as u32);
            let sum: Vec3 = corners.iter().map(|&corner| Vec3::from(mesh.positions[corner as usize])).sum();
            let colors = corners.map(|corner| mesh.colors[corner as usize].map(u16::from));
            mesh.positions.push((sum / 3.0).into());
            mesh.colors.push([0, 1, 2, 3].map(|at| (colors.iter().map(|color| color[at]).sum::<u16>() / 3) as u8));
            if !mesh.uvs.is_empty() {
                let sum: Vec2 = corners.iter().map(|&corner| Vec2::from(mesh.uvs[corner as usize])).sum();
                mesh.uvs.push((sum / 3.0).into());
            }
            if let Some(&slot) = mesh.slots.get(index) {
                mesh.slots.extend([slot; 2]);
            }
            mesh.triangles[index] = [a, b, middle];
            mesh.triangles.extend([[b, c, middle], [c, a, middle]]);
        }
    }
}

/// The point at `v`, from 0 to 1, of the line through `points` with its corners rounded off.
pub(super) fn outline(points: &[[f32; 2]], v: f32) -> Vec2 {
    let along = v * points.len() as f32;
    let (index, t) = (along as usize, along.fract());
    let [a, b, c] = [index.saturating_sub(1), index, index + 1].map(|at| Vec2::from(points[at.min(points.len() - 1)]));
    a.midpoint(b).lerp(b, t).lerp(b.lerp(b.midpoint(c), t), t)
}

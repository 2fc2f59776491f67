//! Garland and Heckbert's error quadrics: the cost of moving a point, as a quadratic function of the move.
//!
//! Each quadric is centred on its own point, so single precision is ample. Attributes are folded into the same three
//! dimensions: where they vary linearly a point can move for free, and elsewhere the cost is how much the gradients of
//! its triangles disagree. That is Hoppe's attribute quadric with the attributes solved for, and it makes a collapse
//! equally cheap to evaluate however many attributes there are. Borders and seams cost the distance that they move.

use std::ops::{Add, AddAssign, Mul};

use glam::{IVec2, IVec4, Vec3A, Vec3Swizzles, Vec4};
use vgeo_format::{Vertex, decode_normal};

use super::fans::Fans;
use super::patch::Patch;
use super::simplify::MeshFacts;
use crate::hints::Slots;

const NORMAL_WEIGHT: f32 = 0.62;
/// Less than a normal's, as turning a tangent turns only the part of a mapped normal that leans.
const TANGENT_WEIGHT: f32 = 0.25;
const COLOR_WEIGHT: f32 = 1.0;
/// The weight of a UV change of one mean edge length. A texture that slides then costs about as much as a surface that
/// moves the same distance.
const UV_WEIGHT: f32 = 0.5;
/// A slight cost on length alone, so that flat areas lose short edges first and keep evenly sized triangles.
const LENGTH_COST: f32 = 1e-4;

/// A symmetric matrix.
#[derive(Clone, Copy, Default)]
struct Symmetric {
    diagonal: Vec3A,
    /// xy, yz and zx.
    mixed: Vec3A,
}

impl Symmetric {
    /// The symmetric part of `a bᵀ`.
    fn product(a: Vec3A, b: Vec3A) -> Self {
        Self { diagonal: a * b, mixed: (a * b.yzx() + a.yzx() * b) * 0.5 }
    }

    fn square(a: Vec3A) -> Self {
        Self { diagonal: a * a, mixed: a * a.yzx() }
    }

    /// Scaled down if need be, so that no move costs more than its own length.
    fn capped(self) -> Self {
        self * self.diagonal.element_sum().max(1.0).recip()
    }
}

impl Add for Symmetric {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { diagonal: self.diagonal + other.diagonal, mixed: self.mixed + other.mixed }
    }
}

impl AddAssign for Symmetric {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f32> for Symmetric {
    type Output = Self;
    fn mul(self, factor: f32) -> Self {
        Self { diagonal: self.diagonal * factor, mixed: self.mixed * factor }
    }
}

/// A weighted sum of squared errors, as a function of a point's move.
#[derive(Clone, Copy, Default)]
pub(super) struct Quadric {
    matrix: Symmetric,
    linear: Vec3A,
    constant: f32,
    weight: f32,
}

impl Quadric {
    fn sum(&self, step: Vec3A) -> f32 {
        let Symmetric { diagonal, mixed } = self.matrix;
        let half = mixed * step.yzx() + self.linear;
        step.dot(diagonal * step + half + half) + self.constant
    }

    /// The mean squared error after moving by `step`.
    pub fn cost(&self, step: Vec3A) -> f32 {
        self.sum(step).abs() / (self.weight + f32::MIN_POSITIVE)
    }

    /// Adds the quadric of a point that has moved here by `step`.
    pub fn absorb(&mut self, other: Self, step: Vec3A) {
        let Symmetric { diagonal, mixed } = other.matrix;
        self.constant += other.sum(step);
        self.linear += other.linear + diagonal * step + mixed * step.yzx() + (mixed * step).zxy();
        self.matrix += other.matrix;
        // Add the weights in quadrature. With their plain sum, a feature would fade from the mean as it absorbed the
        // flat surface around it.
        self.weight = (self.weight * self.weight + other.weight * other.weight).sqrt();
    }
}

/// Two quadrics for each point.
pub(super) struct Quadrics {
    /// The distance from the surface and its borders.
    pub shape: Vec<Quadric>,
    /// The same, plus the attribute error.
    pub total: Vec<Quadric>,
    /// For each vertex, `blocks` times: four attributes, and their mean gradients along X, Y and Z.
    linear_models: Vec<[Vec4; 4]>,
    blocks: usize,
}

impl Quadrics {
    pub fn new(patch: &Patch, mesh: &MeshFacts, positions: &[Vec3A], fans: &Fans) -> Self {
        let layout = &mesh.layout;
        let normal = |vertex: &Vertex| (decode_normal(vertex.normal) * NORMAL_WEIGHT).extend(0.0);
        let color = |vertex: &Vertex| Vec4::from(vertex.color.map(f32::from)) * (COLOR_WEIGHT / 255.0);
        let first_scale = layout.uv_exponent.map_or(0.0, |_| UV_WEIGHT / mean_uv_edge(patch, |vertex| vertex.uv));
        let second_scale =
            layout.second_uv_exponent.map_or(0.0, |_| UV_WEIGHT / mean_uv_edge(patch, |vertex| vertex.second_uv));
        let uv_scale = Vec4::new(first_scale, first_scale, second_scale, second_scale);
        let both_uvs = |Vertex { uv, second_uv, .. }: &Vertex| IVec4::new(uv[0], uv[1], second_uv[0], second_uv[1]);
        let uv = |vertex: &Vertex| (both_uvs(vertex) - both_uvs(&patch.vertices[0])).as_vec4() * uv_scale;
        let surface = Surface { patch, positions, fans, slots: mesh.slots };
        match (layout.colors, layout.uv_exponent.or(layout.second_uv_exponent).is_some()) {
            (false, false) => surface.quadrics(|vertex| [normal(vertex)]),
            (true, false) => surface.quadrics(|vertex| [normal(vertex), color(vertex)]),
            (false, true) => surface.quadrics(|vertex| [normal(vertex), uv(vertex)]),
            (true, true) => surface.quadrics(|vertex| [normal(vertex), color(vertex), uv(vertex)]),
        }
    }

    /// The squared difference, capped at 1, between the attributes of vertex `to` and those extrapolated from `from`,
    /// which is `step` away. The quadrics assume that they agree. If they do not, the error spreads over the whole fan.
    pub fn mismatch(&self, from: u32, to: u32, step: Vec3A) -> f32 {
        let of = |vertex: u32| self.linear_models.iter().skip(vertex as usize * self.blocks).take(self.blocks);
        let misses =
            of(from).zip(of(to)).map(|([at, x, y, z], other)| other[0] - *at - x * step.x - y * step.y - z * step.z);
        misses.map(|miss| miss * miss).sum::<Vec4>().element_sum().min(1.0)
    }
}

/// How visible the seam between two vertices at one point is, from 0 to 1, given the squared jump in their attributes.
///
/// Tangents count only here. Away from seams they follow the UVs and the normals, whose errors count already.
fn seam_contrast(a: &Vertex, b: &Vertex, slots: Slots, mut squared_jump: f32) -> f32 {
    if (slots.material(a.slot).id, a.mirrored) != (slots.material(b.slot).id, b.mirrored) {
        return 1.0;
    }
    if a.tangent != b.tangent {
        squared_jump += ((decode_normal(a.tangent) - decode_normal(b.tangent)) * TANGENT_WEIGHT).length_squared();
    }
    squared_jump.min(1.0)
}

fn mean_uv_edge(patch: &Patch, uv_of: impl Fn(&Vertex) -> [i32; 2]) -> f32 {
    let uv = |vertex: u32| IVec2::from(uv_of(&patch.vertices[vertex as usize]));
    let sum: f32 = patch.triangles.iter().map(|&[a, b, _]| (uv(a) - uv(b)).as_vec2().length()).sum();
    (sum / patch.triangles.len() as f32).max(1.0)
}

fn dot<const N: usize>(a: [Vec4; N], b: [Vec4; N]) -> f32 {
    (1..N).fold(a[0] * b[0], |sum, block| sum + a[block] * b[block]).element_sum()
}

fn difference<const N: usize>(a: [Vec4; N], b: [Vec4; N]) -> [Vec4; N] {
    std::array::from_fn(|block| a[block] - b[block])
}

/// Sums over the triangles at one vertex, for `N` blocks of four attributes.
#[derive(Clone, Copy)]
struct Sums<const N: usize> {
    planes: Symmetric,
    squared_gradients: Symmetric,
    /// Along X, Y and Z.
    gradients: [[Vec4; N]; 3],
    /// The total weights of the planes and of the gradients.
    weights: [f32; 2],
}

impl<const N: usize> Sums<N> {
    const NOTHING: Symmetric = Symmetric { diagonal: Vec3A::ZERO, mixed: Vec3A::ZERO };
    const ZERO: Self = Self {
        planes: Self::NOTHING,
        squared_gradients: Self::NOTHING,
        gradients: [[Vec4::ZERO; N]; 3],
        weights: [0.0; 2],
    };

    #[inline(always)]
    fn of_triangle(edges: [Vec3A; 2], changes: [[Vec4; N]; 2]) -> Self {
        let normal = edges[0].cross(edges[1]);
        let squared = normal.length_squared() + 1e-30;
        let (doubled_area, inverse) = (squared.sqrt(), squared.recip());
        // Weight by the square root of the area, so that large faces do not drown out small features.
        let plane_weight = doubled_area.sqrt();
        // A sliver's gradient is mostly rounding error, so weight it by less than its area.
        let longest = edges[0].length_squared().max(edges[1].length_squared());
        let weight = (0.5 * doubled_area).min(4.0 * squared / (longest + 1e-9));
        let [first, second] = [edges[1].cross(normal) * inverse, normal.cross(edges[0]) * inverse];
        let [a, b] = changes;
        let squared_gradients = Symmetric::square(first) * dot(a, a)
            + Symmetric::square(second) * dot(b, b)
            + Symmetric::product(first, second) * (2.0 * dot(a, b));
        let (first, second) = (first * weight, second * weight);
        let along = |axis: usize| std::array::from_fn(|block| a[block] * first[axis] + b[block] * second[axis]);
        Self {
            planes: Symmetric::square(normal) * (plane_weight * inverse),
            squared_gradients: squared_gradients * weight,
            gradients: [along(0), along(1), along(2)],
            weights: [plane_weight, weight],
        }
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.planes += other.planes;
        self.squared_gradients += other.squared_gradients;
        for (sum, part) in self.gradients.as_flattened_mut().iter_mut().zip(other.gradients.as_flattened()) {
            *sum += *part;
        }
        self.weights = [self.weights[0] + other.weights[0], self.weights[1] + other.weights[1]];
    }

    /// The covariance of the gradients: their weighted spread about their mean.
    fn gradient_covariance(&self) -> Symmetric {
        let [x, y, z] = self.gradients;
        let diagonal = Vec3A::new(dot(x, x), dot(y, y), dot(z, z));
        let squared_sum = Symmetric { diagonal, mixed: Vec3A::new(dot(x, y), dot(y, z), dot(z, x)) };
        self.squared_gradients + squared_sum * -(self.weights[1] + 1e-20).recip()
    }
}

struct Surface<'a> {
    patch: &'a Patch,
    positions: &'a [Vec3A],
    fans: &'a Fans,
    slots: Slots<'a>,
}

impl Surface<'_> {
    fn quadrics<const N: usize>(&self, weigh: impl Fn(&Vertex) -> [Vec4; N]) -> Quadrics {
        let Self { patch, positions, fans, .. } = *self;
        let attributes: Vec<[Vec4; N]> = patch.vertices.iter().map(weigh).collect();
        let mut sums = vec![Sums::<N>::ZERO; attributes.len()];
        for triangle in &patch.triangles {
            let [a, b, c] = [triangle[0] as usize, triangle[1] as usize, triangle[2] as usize];
            let edges = [positions[b] - positions[a], positions[c] - positions[a]];
            let changes = [difference(attributes[b], attributes[a]), difference(attributes[c], attributes[a])];
            let part = Sums::of_triangle(edges, changes);
            sums[a].add(&part);
            sums[b].add(&part);
            sums[c].add(&part);
        }

        let mut shape = vec![Quadric::default(); sums.len()];
        let mut total = shape.clone();
        for (sum, &point) in sums.iter().zip(&patch.points) {
            let point = point as usize;
            shape[point].matrix += sum.planes;
            shape[point].weight += sum.weights[0];
            total[point].matrix += sum.gradient_covariance();
        }
        let mut incoming = vec![(u32::MAX, 0); sums.len()];
        for (point, (shape, total)) in shape.iter_mut().zip(&mut total).enumerate() {
            if !patch.locked[point] && (fans.has_seam(point) || fans.is_open(point)) {
                let (borders, seams) = self.feature_edges(point as u32, &attributes, &mut incoming);
                shape.matrix += borders * shape.weight;
                total.matrix += seams;
            }
            let length = Symmetric { diagonal: Vec3A::splat(LENGTH_COST), mixed: Vec3A::ZERO };
            *total = Quadric { matrix: shape.matrix + (total.matrix.capped() + length) * shape.weight, ..*shape };
        }
        let mut linear_models = Vec::with_capacity(N * sums.len());
        for (sum, values) in sums.iter().zip(&attributes) {
            let ([x, y, z], mean) = (sum.gradients, (sum.weights[1] + 1e-20).recip());
            linear_models
                .extend((0..N).map(|block| [values[block], x[block] * mean, y[block] * mean, z[block] * mean]));
        }
        Quadrics { shape, total, linear_models, blocks: N }
    }

    /// The quadrics that penalise moving a point off the open borders and the seams that pass through it.
    ///
    /// `incoming` is scratch space: for each neighbour, the last point that it had an edge to, and the vertex at that
    /// point.
    fn feature_edges<const N: usize>(
        &self,
        point: u32,
        attributes: &[[Vec4; N]],
        incoming: &mut [(u32, u32)],
    ) -> (Symmetric, Symmetric) {
        const PAIRED: u32 = u32::MAX;
        let at = |point: u32| self.positions[point as usize];
        // The plane that contains the edge to `along` and is perpendicular to its triangle.
        let wall = |along: u32, third: u32| {
            let edge = at(along) - at(point);
            Symmetric::square(edge.cross(at(third) - at(point)).cross(edge).normalize_or_zero())
        };
        let (mut borders, mut seams) = (Symmetric::default(), Symmetric::default());
        self.fans.around(point).for_each(|corner| incoming[corner.previous as usize] = (point, corner.vertex));
        for corner in self.fans.around(point) {
            let (owner, across) = incoming[corner.next as usize];
            if owner != point {
                borders += wall(corner.next, corner.previous);
            } else if across != PAIRED {
                incoming[corner.next as usize].1 = PAIRED;
                if across != corner.vertex {
                    let [a, b] = [across as usize, corner.vertex as usize];
                    let jump = difference(attributes[a], attributes[b]);
                    let contrast =
                        seam_contrast(&self.patch.vertices[a], &self.patch.vertices[b], self.slots, dot(jump, jump));
                    seams += wall(corner.next, corner.previous) * (0.5 * contrast);
                }
            }
        }
        for corner in self.fans.around(point).filter(|corner| incoming[corner.previous as usize].1 != PAIRED) {
            borders += wall(corner.previous, corner.next);
        }
        (borders, seams)
    }
}

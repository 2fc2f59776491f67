//! Fuses closely packed components, such as a wall's bricks, into one surface.
//!
//! Simplified one by one, they would shrink away from each other and let the background through. A component that lies
//! wholly in one group has no locked point, so any surface may replace it. The components are voxelised, and the outside
//! of the voxels is shrink-wrapped onto them. That closes the joints, keeps convex edges sharp, and leaves out whatever
//! is enclosed. Each new triangle takes its attributes from the nearest old one that faces its way.

use glam::{IVec3, Vec3, Vec3A};
use rustc_hash::FxHashMap;
use vgeo_format::{Vertex, decode_normal, encode_normal};

use super::blend::blend;
use super::components::Components;
use super::coverage::{Silhouettes, Views};
use super::patch::{Patch, Surroundings};
use super::simplify::{Frame, MeshFacts};
use super::voxels::Voxels;

/// Fusion is considered if loose opaque components have this share of a group's triangles.
const MIN_LOOSE_SHARE: f32 = 0.5;
/// Fewer triangles give too few voxels to keep any shape.
const MIN_TRIANGLES: usize = 100;
/// Components are leaves, which never fuse, if they are flat and face all ways. Flatness is the length of the sum of their
/// normals, over the sum of the lengths.
const MAX_SOLID_FLATNESS: f32 = 0.5;
/// Components are packed if this share of what they cover has no gap wider than a pixel or two.
const MIN_SOLID_SHARE: f32 = 0.6;
/// They are fused if simplifying them opens holes in more than this share of that.
const MAX_HOLES: f32 = 0.003;
/// Fusion is rejected if it changes the coverage by more than this fraction, as it would by filling a lattice.
const MAX_COVERAGE_CHANGE: f32 = 0.08;
/// How many voxel faces to aim for, for each triangle that is fused.
const FACES_PER_TRIANGLE: f32 = 0.6;
/// The error of fusing, as a fraction of a voxel's side.
const ERROR_PER_SIDE: f32 = 0.75;
/// Without holes, fusion is tried if simplifying has this many sides of error. Collapses cannot close a bore or a slot.
const MIN_ERROR_PER_SIDE: f32 = 1.0;
/// Normals at one point are averaged if they have at least this cosine.
const SMOOTH_COS: f32 = 0.3;
/// Attributes are extrapolated up to this far beyond their triangle, as a barycentric weight.
const MAX_EXTRAPOLATION: f32 = 0.25;

pub(super) struct Fusion {
    /// It has about as many triangles as before.
    pub patch: Patch,
    /// In grid steps.
    pub error: f32,
    /// Whether simplifying without it opens holes. If not, it is only likely to have less error.
    pub mends_holes: bool,
}

/// Fuses a patch's loose components, if that is better than the `simplified` version with its error.
pub(super) fn fuse(
    patch: &Patch,
    components: Option<&Components>,
    (simplified, simplified_error): (&Patch, f32),
    mesh: &MeshFacts,
) -> Option<Fusion> {
    let label = |point: u32| components.map_or(0, |components| components.label(point));
    let mut is_fusible = match components {
        Some(components) => Vec::from_iter(components.all.iter().map(|component| !component.locked)),
        None if patch.locked.contains(&true) => return None,
        None => vec![true],
    };
    for (vertex, &point) in patch.vertices.iter().zip(&patch.points) {
        is_fusible[label(point)] &= mesh.slots.material(vertex.slot).is_opaque;
    }
    let label = |triangle: &[u32; 3]| label(patch.points[triangle[0] as usize]);
    let (loose, rest): (Vec<[u32; 3]>, Vec<[u32; 3]>) = patch.triangles.iter().partition(|at| is_fusible[label(at)]);
    if (loose.len() as f32) < MIN_LOOSE_SHARE * patch.triangles.len() as f32 || loose.len() < MIN_TRIANGLES {
        return None;
    }
    let frame = Frame::around(patch);
    let positions = frame.positions(patch);
    let corners = Vec::from_iter(loose.iter().map(|triangle| triangle.map(|vertex| positions[vertex as usize])));
    if are_leaves(&corners, loose.iter().map(label), is_fusible.len()) {
        return None;
    }

    // One component has no joints to open. Its outer area is rarely under a quarter of all, which spares rasterising it.
    let area = corners.iter().map(|&corners| area_normal(corners).length()).sum::<f32>() / 2.0;
    let side_for = |outer_area: f32| (outer_area / (FACES_PER_TRIANGLE * loose.len() as f32)).sqrt().max(1.0);
    let is_cheap = |side: f32| simplified_error * frame.scale < MIN_ERROR_PER_SIDE * side;
    if components.is_none() && is_cheap(side_for(area / 4.0)) {
        return None;
    }

    let views = Views::new(&positions, patch.triangles.len());
    let silhouettes = |patch: &Patch| views.silhouettes(&frame.positions(patch), &patch.triangles);
    let before = silhouettes(patch);
    let solid = before.solid_part();
    let gaps = solid.area_outside(&before);
    if solid.area() < MIN_SOLID_SHARE * before.area() || gaps > MAX_COVERAGE_CHANGE * before.area() {
        return None;
    }
    // A convex body's surface is four times its mean projected area.
    let side = side_for(4.0 * before.area() * views.pixel_area());
    let allowed_holes = gaps + MAX_HOLES * solid.area();
    let is_holed = |silhouettes: &Silhouettes| solid.area_outside(silhouettes) > allowed_holes;
    let mends_holes = components.is_some() && is_holed(&silhouettes(simplified));
    if !mends_holes && is_cheap(side) {
        return None;
    }

    let voxels = Voxels::new(&corners, side);
    let mut fused = patch.with_triangles(&rest);
    for triangle in (Wrap { patch, loose: &loose, corners: &corners, voxels: &voxels, frame, mesh }).triangles() {
        let corners = triangle.map(|vertex| fused.vertex(vertex, false, Surroundings::OPEN));
        fused.triangle(corners);
    }
    let mut fused = fused.finish();
    fused.drop_degenerate();
    let after = silhouettes(&fused);
    let is_alike = (after.area() / before.area() - 1.0).abs() <= MAX_COVERAGE_CHANGE && !is_holed(&after);
    let error = ERROR_PER_SIDE * voxels.side / frame.scale;
    (is_alike && fused.triangles.len() <= 4 * patch.triangles.len()).then_some(Fusion {
        patch: fused,
        error,
        mends_holes,
    })
}

fn area_normal([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a)
}

fn are_leaves(triangles: &[[Vec3A; 3]], labels: impl Iterator<Item = usize>, components: usize) -> bool {
    let (mut sums, mut area) = (vec![Vec3A::ZERO; components], 0.0);
    for (&corners, label) in triangles.iter().zip(labels) {
        sums[label] += area_normal(corners);
        area += area_normal(corners).length();
    }
    let (each, together) = (sums.iter().map(|sum| sum.length()).sum::<f32>(), sums.iter().sum::<Vec3A>().length());
    each > MAX_SOLID_FLATNESS * area && together < MAX_SOLID_FLATNESS * area
}

/// The barycentric weights of a point's projection into a triangle's plane.
fn barycentrics(point: Vec3A, corners: [Vec3A; 3]) -> Vec3 {
    let ([a, b, c], normal) = (corners.map(|corner| corner - point), area_normal(corners));
    Vec3::new(b.cross(c).dot(normal), c.cross(a).dot(normal), a.cross(b).dot(normal))
        / (normal.length_squared() + 1e-20)
}

fn nearest_point(point: Vec3A, corners @ [a, b, c]: [Vec3A; 3]) -> Vec3A {
    let weights = barycentrics(point, corners);
    if weights.min_element() > 0.0 {
        return a * weights.x + b * weights.y + c * weights.z;
    }
    let on_edge = |(from, to): (Vec3A, Vec3A)| {
        from.lerp(to, ((point - from).dot(to - from) / (from.distance_squared(to) + 1e-20)).clamp(0.0, 1.0))
    };
    let nearer = |a: Vec3A, b: Vec3A| if a.distance_squared(point) <= b.distance_squared(point) { a } else { b };
    nearer(nearer(on_edge((a, b)), on_edge((b, c))), on_edge((c, a)))
}

/// Shrink-wraps the voxels' faces onto the loose triangles.
struct Wrap<'a> {
    patch: &'a Patch,
    loose: &'a [[u32; 3]],
    corners: &'a [[Vec3A; 3]],
    voxels: &'a Voxels,
    frame: Frame,
    mesh: &'a MeshFacts<'a>,
}

/// A corner of the voxels, where it has landed.
struct Landed {
    position: Vec3A,
    /// The triangles that are near it.
    near: Vec<u32>,
    /// The vertices that its faces have there.
    vertices: Vec<Vertex>,
}

impl Wrap<'_> {
    fn triangles(&self) -> Vec<[Vertex; 3]> {
        let (mut landed, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut quads: Vec<[(usize, usize); 4]> = Vec::new();
        for face in self.voxels.faces() {
            let corners = face.corners.map(|corner| {
                *numbers.entry(corner).or_insert_with(|| {
                    landed.push(self.land(corner));
                    landed.len() - 1
                })
            });
            let Some(source) = self.source_of(corners.map(|corner| &landed[corner]), face.normal) else { continue };
            quads.push(corners.map(|corner| {
                let vertex = self.vertex_at(landed[corner].position, source);
                landed[corner].vertices.push(vertex);
                (corner, landed[corner].vertices.len() - 1)
            }));
        }
        landed.iter_mut().for_each(|corner| unify(&mut corner.vertices));
        let triangles = |quad: &[(usize, usize); 4]| {
            let [a, b, c, d] = quad.map(|(corner, vertex)| landed[corner].vertices[vertex]);
            [[a, b, c], [a, c, d]]
        };
        quads.iter().flat_map(triangles).collect()
    }

    fn land(&self, corner: IVec3) -> Landed {
        let (start, mut near) = (self.voxels.position(corner), Vec::from_iter(self.voxels.triangles_around(corner)));
        near.sort_unstable();
        near.dedup();
        let points = near.iter().map(|&triangle| nearest_point(start, self.corners[triangle as usize]));
        let position = points.min_by_key(|point| point.distance_squared(start).to_bits()).unwrap_or(start);
        Landed { position, near, vertices: Vec::new() }
    }

    /// The triangle that a face stands for, and whether the face is its back. `None` if that is not drawn.
    fn source_of(&self, corners: [&Landed; 4], outward: Vec3A) -> Option<(u32, bool)> {
        let [a, b, c, d] = corners.map(|corner| corner.position);
        let side = self.voxels.side;
        // A step of the voxels is flattened by the wrapping, and then faces the way of the voxel's face.
        let facing = (c - a).cross(d - b);
        let facing = (facing * facing.dot(outward).signum() + outward * (0.1 * side * side)).normalize();
        let above = (a + b + c + d) / 4.0 + facing * (0.25 * side);
        let rank = |&triangle: &u32| {
            let corners = self.corners[triangle as usize];
            let agreement = area_normal(corners).normalize_or_zero().dot(facing);
            let miss = (1.0 - agreement.abs()) + if agreement < 0.0 { 0.5 } else { 0.0 };
            ((nearest_point(above, corners).distance(above) + side * miss).to_bits(), triangle, agreement < 0.0)
        };
        let (_, triangle, is_back) = corners[0].near.iter().chain(&corners[2].near).map(rank).min()?;
        let slot = self.patch.vertices[self.loose[triangle as usize][0] as usize].slot;
        let is_drawn = !is_back || self.mesh.is_closed || self.mesh.slots.material(slot).is_double_sided;
        is_drawn.then_some((triangle, is_back))
    }

    fn vertex_at(&self, position: Vec3A, (triangle, is_back): (u32, bool)) -> Vertex {
        let weights = barycentrics(position, self.corners[triangle as usize]).max(Vec3::splat(-MAX_EXTRAPOLATION));
        let weights = if weights.element_sum() > 0.5 { weights / weights.element_sum() } else { Vec3::X };
        let corners = self.loose[triangle as usize].map(|vertex| self.patch.vertices[vertex as usize]);
        let vertex = blend(corners, weights, self.frame.grid_point(position, self.mesh.spare_bits).into());
        if is_back { Vertex { normal: encode_normal(-decode_normal(vertex.normal)), ..vertex } } else { vertex }
    }
}

/// Smooths the normals of the vertices at one point, and makes those equal that differ only by rounding.
fn unify(vertices: &mut [Vertex]) {
    let normals = Vec::from_iter(vertices.iter().map(|vertex| decode_normal(vertex.normal)));
    for index in 0..vertices.len() {
        let is_smooth = |other: &Vec3| other.dot(normals[index]) > SMOOTH_COS;
        let own = Vertex { normal: encode_normal(normals.iter().copied().filter(is_smooth).sum()), ..vertices[index] };
        let is_near = |a: [i32; 2], b: [i32; 2]| a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])) <= 2;
        let same = vertices[..index].iter().zip(&normals).find(|(other, normal)| {
            (other.slot, other.mirrored) == (own.slot, own.mirrored)
                && is_smooth(normal)
                && is_near(other.uv, own.uv)
                && is_near(other.second_uv, own.second_uv)
                && other.color.iter().zip(own.color).all(|(a, b)| a.abs_diff(b) <= 2)
        });
        vertices[index] = same.map_or(own, |(other, _)| *other);
    }
}

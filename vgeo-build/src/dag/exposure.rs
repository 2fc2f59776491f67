//! Finds what is hidden inside a mesh, and what stands against the background, by rendering depth from many directions.
//!
//! This runs once, on the first level that is small enough, and the result is handed to the coarser ones.

use glam::{IVec3, Mat3A, Vec2, Vec3A};
use rayon::prelude::*;

use super::patch::{Cluster, Surroundings};
use super::raster::{for_each_span, view_directions};
use super::simplify::MeshFacts;

/// Exposure is measured on the first level with at most this many triangles. A mesh with fewer than the minimum is soon
/// down to its root anyway.
pub(super) const TRIANGLES: std::ops::RangeInclusive<usize> = 2048..=1 << 17;
/// Each axis is looked along from both ends.
const AXES: usize = 20;
/// A triangle is isolated if along this many of the first round's axes, nothing lies far behind it or in front of it.
const ISOLATED_AXES: u8 = 2;
/// Far means this many pixels.
const ISOLATION_DEPTH: f32 = 8.0;
/// The axes are taken in rounds of this many. A round tests only the triangles that no earlier one saw.
const AXES_PER_ROUND: usize = 5;
/// The rounds stop, and nothing counts as hidden, once less than this share is left: too little to be worth the time.
const MIN_HIDDEN_SHARE: f32 = 0.15;
/// The views have this many pixels for each triangle, within the limits on their side.
const PIXELS_PER_TRIANGLE: f32 = 2.0;
const SIDES: [f32; 2] = [64.0, 384.0];
/// A triangle counts as seen if it lies at most this many pixels behind the nearest surface.
const DEPTH_BIAS: f32 = 1.0;

struct Face {
    corners: [u32; 3],
    is_opaque: bool,
    is_double_sided: bool,
}

/// Sets the surroundings of all the clusters' vertices.
pub(super) fn measure(clusters: &mut [Cluster], mesh: &MeshFacts) {
    let centre = (mesh.bounds.min + mesh.bounds.max) / IVec3::splat(2);
    let (mut points, mut faces) = (Vec::new(), Vec::new());
    for Cluster { vertices, triangles, .. } in clusters.iter() {
        faces.extend(triangles.iter().map(|corners| {
            let material = mesh.slots.material(vertices[usize::from(corners[0])].slot);
            let corners = corners.map(|corner| points.len() as u32 + u32::from(corner));
            Face { corners, is_opaque: material.is_opaque, is_double_sided: material.is_double_sided }
        }));
        points.extend(vertices.iter().map(|vertex| (IVec3::from(vertex.position) - centre).as_vec3a()));
    }
    let radius = points.iter().fold(1f32, |most, point: &Vec3A| most.max(point.length_squared())).sqrt();
    let side = (faces.len() as f32 * PIXELS_PER_TRIANGLE).sqrt().clamp(SIDES[0], SIDES[1]).floor();

    let (mut unseen, mut clear_axes) = (Vec::from_iter(0..faces.len()), vec![0; faces.len()]);
    let (axes, rounds) = (Vec::from_iter(view_directions(AXES)), AXES / AXES_PER_ROUND);
    for round in 0..rounds {
        let look_along = |axis: Vec3A| {
            let (right, up) = axis.any_orthonormal_pair();
            let screen_from_object =
                Mat3A::from_cols(right, up, right.cross(up)).transpose() * ((side - 2.0) / 2.0 / radius);
            let on_screen = Vec::from_iter(points.iter().map(|&point| screen_from_object * point + side / 2.0));
            let depths = Depths::render(&faces, &on_screen, side as usize);
            Vec::from_iter(unseen.iter().map(|&face| depths.sight_of(&faces[face], &on_screen)))
        };
        let sights: Vec<Vec<Sight>> = axes.par_iter().copied().skip(round).step_by(rounds).map(look_along).collect();
        let mut place = 0;
        unseen.retain(|&face| {
            let of_face = || sights.iter().map(|sights| sights[place]);
            clear_axes[face] += of_face().filter(|&sight| sight == Sight::Clear).count() as u8;
            let is_unseen = of_face().all(|sight| sight == Sight::Hidden);
            place += 1;
            is_unseen
        });
        if (unseen.len() as f32) < MIN_HIDDEN_SHARE * faces.len() as f32 {
            unseen.clear();
            break;
        }
    }

    let (mut unseen, mut faces) = (unseen.into_iter().peekable(), clear_axes.into_iter().enumerate());
    for Cluster { surroundings, triangles, .. } in clusters {
        surroundings.iter_mut().for_each(|each| (each.is_hidden, each.is_isolated) = (true, false));
        for (corners, (face, clear_axes)) in triangles.iter().zip(&mut faces) {
            let is_hidden = unseen.next_if_eq(&face).is_some();
            for &corner in corners {
                let each = &mut surroundings[usize::from(corner)];
                each.merge(Surroundings { is_hidden, is_isolated: clear_axes >= ISOLATED_AXES, ..*each });
            }
        }
    }
}

/// How a triangle is seen along one axis.
#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Hidden,
    Seen,
    /// Nothing else lies on the line through it.
    Clear,
}

/// A triangle on the screen.
struct Projected {
    corners: [Vec3A; 3],
    /// Whether it is drawn from the end of the axis where z is greatest, and from the other.
    is_drawn: [bool; 2],
    normal: Vec3A,
}

impl Projected {
    #[inline]
    fn new(face: &Face, on_screen: &[Vec3A]) -> Self {
        let corners @ [a, b, c] = face.corners.map(|corner| on_screen[corner as usize]);
        let normal = (b - a).cross(c - a);
        Self { corners, is_drawn: [normal.z > 0.0, normal.z < 0.0].map(|front| front | face.is_double_sided), normal }
    }

    /// Calls `on_span` with the index and z of each row's first pixel, how many pixels it has, and their step in z.
    #[inline]
    fn for_each_row(&self, side: usize, mut on_span: impl FnMut(usize, f32, usize, f32)) {
        let first = self.corners[0];
        for_each_span(self.corners.map(Vec3A::truncate), side, |y, [a, b]| {
            if a != b {
                let slopes = self.normal.truncate() / -self.normal.z;
                let z = first.z + slopes.dot(Vec2::new(a.min(b) as f32, y as f32) + 0.5 - first.truncate());
                on_span(y * side + a.min(b), z, a.abs_diff(b), slopes.x);
            }
        });
    }
}

/// For both ends of an axis, how near to it each pixel's nearest opaque surface is: z for the first, and -z for the second.
struct Depths {
    nearness: [Vec<f32>; 2],
    side: usize,
}

const SIGNS: [f32; 2] = [1.0, -1.0];

impl Depths {
    fn render(faces: &[Face], on_screen: &[Vec3A], side: usize) -> Self {
        let mut nearness = [(); 2].map(|()| vec![f32::MIN; side * side]);
        for face in faces.iter().filter(|face| face.is_opaque) {
            let face = Projected::new(face, on_screen);
            face.for_each_row(side, |start, z, length, step| {
                for end in (0..2).filter(|&end| face.is_drawn[end]) {
                    for (x, pixel) in nearness[end][start..start + length].iter_mut().enumerate() {
                        *pixel = pixel.max(SIGNS[end] * (z + step * x as f32));
                    }
                }
            });
        }
        Self { nearness, side }
    }

    fn sight_of(&self, face: &Face, on_screen: &[Vec3A]) -> Sight {
        let face = Projected::new(face, on_screen);
        let is_seen = |end: usize, pixel: usize, z: f32| SIGNS[end] * z + DEPTH_BIAS >= self.nearness[end][pixel];
        // A small triangle may have no pixel of its own.
        let middle = face.corners.iter().sum::<Vec3A>() / 3.0;
        let pixel = middle.y as usize * self.side + middle.x as usize;
        if (0..2).all(|end| SIGNS[end] * middle.z + ISOLATION_DEPTH >= self.nearness[end][pixel]) {
            return Sight::Clear;
        }
        let ends = || (0..2).filter(|&end| face.is_drawn[end]);
        let mut seen = ends().any(|end| is_seen(end, pixel, middle.z));
        if !seen && face.normal.z.abs() > 2.0 {
            face.for_each_row(self.side, |start, z, length, step| {
                seen = seen || ends().any(|end| (0..length).any(|x| is_seen(end, start + x, z + step * x as f32)));
            });
        }
        if seen { Sight::Seen } else { Sight::Hidden }
    }
}

//! Tangents, stored as an angle about the normal from the direction that the UVs predict.
//!
//! A tangent nearly always points where u grows, and the decoder already has the triangles, positions and UVs from which
//! that direction follows. So most angles are zero, and so are nearly all corrections of the handedness. Predicting from
//! the neighbours' tangents was rejected: it has nothing to go on at the start of each UV island.
//!
//! This is the one stream that loses precision. Angles are measured along the sides of a square instead of a circle,
//! which needs no sine or cosine, so every platform decodes the same bits.

use glam::{IVec2, IVec3, Vec2, Vec3};
use wide::i32x4;

use super::{
    channels::Channels,
    rice::{RiceReader, RiceWriter},
    walk::Walk,
};
use crate::{FormatError, Layout, Vertex, decode_normal, encode_normal};

/// A quarter turn has this many angles. Rounding to one of them turns a tangent by at most 0.9°.
const QUARTER_TURN: u8 = 64;
/// A tangent has no direction about the normal if its part across the normal is shorter than this.
const MIN_ACROSS_NORMAL: f32 = 1.0 / 16.0;

/// A tangent relative to its prediction.
#[derive(Clone, Copy, Default)]
struct Correction {
    angle: u8,
    flipped: bool,
}

/// What the triangles at one vertex add up to.
#[derive(Clone, Copy, Default)]
struct Prediction {
    /// The sum of the unit directions in which u grows.
    direction: Vec3,
    /// The mirrored triangles minus the others.
    mirrored_votes: i32,
}

impl Prediction {
    /// The predicted tangent, and the direction a quarter turn from it about the normal.
    fn axes(&self, normal: Vec3) -> [Vec3; 2] {
        let mut side = normal.cross(self.direction);
        if side.length_squared() < 1.0 / 1024.0 {
            side = normal.cross(Vec3::AXES[normal.abs().min_position()]);
        }
        let side = side.normalize();
        [side.cross(normal), side]
    }

    fn is_mirrored(&self) -> bool {
        self.mirrored_votes > 0
    }

    fn correction_to(&self, vertex: &Vertex) -> Correction {
        let tangent = decode_normal(vertex.tangent);
        let across = Vec2::from(self.axes(decode_normal(vertex.normal)).map(|axis| axis.dot(tangent)));
        if across.length() < MIN_ACROSS_NORMAL {
            return Correction::default();
        }
        Correction { angle: angle_of(across), flipped: vertex.mirrored != self.is_mirrored() }
    }

    /// The tangent in the 17 bits of the GPU's layout.
    fn corrected(&self, normal: Vec3, correction: Correction) -> u32 {
        let ([along, side], turned) = (self.axes(normal), direction_of(correction.angle));
        let tangent = encode_normal(along * turned.x + side * turned.y);
        u32::from(u16::from_le_bytes(tangent)) | u32::from(self.is_mirrored() != correction.flipped) << 16
    }
}

/// The point of a square around the origin that `angle` names, counter-clockwise from +X.
fn direction_of(angle: u8) -> Vec2 {
    const HALF_SIDE: f32 = (QUARTER_TURN / 2) as f32;
    let from_corner = angle.wrapping_add(QUARTER_TURN / 2);
    let along_side = f32::from(from_corner % QUARTER_TURN) - HALF_SIDE;
    (0..from_corner / QUARTER_TURN).fold(Vec2::new(HALF_SIDE, along_side), |point, _| point.perp())
}

/// The inverse of [`direction_of`], for a direction that is not zero.
fn angle_of(mut direction: Vec2) -> u8 {
    let mut quarters = 0;
    while direction.x < direction.y.abs() {
        direction = -direction.perp();
        quarters += 1;
    }
    let along_side = (direction.y / direction.x * f32::from(QUARTER_TURN / 2)).round() as i8;
    (quarters * QUARTER_TURN).wrapping_add_signed(along_side)
}

/// Codes the tangents of one group after another. It holds scratch memory.
#[derive(Default)]
pub(super) struct TangentCodec {
    /// Indexed by vertex number.
    predictions: Vec<Prediction>,
    angles: Vec<i32>,
    flips: Vec<i32>,
}

impl TangentCodec {
    /// Sums over the group's triangles. Without `uvs`, no direction is predicted.
    fn predict(&mut self, walk: &Walk, count: usize, positions: &[i32x4], uvs: Option<&[i32x4]>) {
        self.predictions.clear();
        self.predictions.resize(count + 1, Prediction::default());
        let Some(uvs) = uvs else { return };
        for cluster in walk.clusters() {
            for triangle in cluster.triangles {
                let corners = [triangle.from(), triangle.to(), triangle.opposite()];
                let [a, b, c] = corners.map(|local| cluster.vertices[usize::from(local)] as usize);
                let edge = |end: usize| IVec3::from_slice((positions[end] - positions[a]).as_array()).as_vec3();
                let [uv_b, uv_c] = [b, c].map(|end| IVec2::from_slice((uvs[end] - uvs[a]).as_array()).as_i64vec2());
                // As v runs down the image, a triangle that is not mirrored has a negative determinant.
                let determinant_sign = (uv_b.x * uv_c.y).cmp(&(uv_b.y * uv_c.x)) as i32;
                let along_u = edge(b) * uv_c.y as f32 - edge(c) * uv_b.y as f32;
                let direction = along_u * (determinant_sign as f32 / along_u.length().max(1.0));
                for vertex in [a, b, c] {
                    self.predictions[vertex].direction += direction;
                    self.predictions[vertex].mirrored_votes += determinant_sign;
                }
            }
        }
    }

    /// Encodes the tangents of `vertices`, which come in the order of their numbers.
    pub fn encode<'a>(
        &mut self,
        layout: &Layout,
        walk: &Walk,
        channels: &Channels,
        vertices: impl ExactSizeIterator<Item = &'a Vertex> + Clone,
        out: &mut RiceWriter,
    ) {
        let mut try_set = |uv_set: u32| {
            self.predict(walk, vertices.len(), &channels.positions, uvs_of(layout, channels, uv_set));
            let predicted = self.predictions[1..].iter().zip(vertices.clone());
            let corrections: Vec<_> = predicted.map(|(prediction, vertex)| prediction.correction_to(vertex)).collect();
            (uv_set, most_common(&corrections), corrections)
        };
        let uv_sets = 0..=u32::from(layout.second_uv_exponent.is_some());
        let (uv_set, usual, corrections) = (uv_sets.map(&mut try_set))
            .min_by_key(|(_, usual, all)| all.iter().map(|one| angle_bits(angle_residual(*one, *usual))).sum::<u32>())
            .expect("there is a first set");

        out.fields.put(uv_set, 1);
        out.fields.put(usual.angle.into(), 8);
        out.fields.put(usual.flipped.into(), 1);
        self.angles.clear();
        self.angles.extend(corrections.iter().map(|&correction| angle_residual(correction, usual)));
        out.put_list(&self.angles);
        // −1 has a shorter code than 1.
        self.flips.clear();
        self.flips.extend(corrections.iter().map(|correction| -i32::from(correction.flipped != usual.flipped)));
        out.put_list(&self.flips);
    }

    /// Decodes the tangents of a group of `count` vertices, whose other attributes are in `channels` already.
    pub fn decode(
        &mut self,
        layout: &Layout,
        walk: &Walk,
        count: usize,
        stored: &mut RiceReader,
        channels: &mut Channels,
    ) -> Result<(), FormatError> {
        let uv_set = stored.fields.take(1);
        let usual = Correction { angle: stored.fields.take(8) as u8, flipped: stored.fields.take(1) == 1 };
        for list in [&mut self.angles, &mut self.flips] {
            list.resize(count, 0);
            stored.take_list(list)?;
        }
        self.predict(walk, count, &channels.positions, uvs_of(layout, channels, uv_set));

        channels.tangents.clear();
        channels.tangents.push(0);
        for index in 0..count {
            let correction = Correction {
                angle: usual.angle.wrapping_add(self.angles[index] as u8),
                flipped: usual.flipped != (self.flips[index] != 0),
            };
            let normal = [0, 1].map(|side| channels.normals[index + 1].as_array()[side] as u8);
            channels.tangents.push(self.predictions[index + 1].corrected(decode_normal(normal), correction));
        }
        Ok(())
    }
}

fn uvs_of<'a>(layout: &Layout, channels: &'a Channels, uv_set: u32) -> Option<&'a [i32x4]> {
    match uv_set {
        0 => layout.uv_exponent.map(|_| &channels.uvs[..]),
        _ => layout.second_uv_exponent.map(|_| &channels.second_uvs[..]),
    }
}

/// The most common angle and the most common flip. They are not zero where an exporter has another convention.
fn most_common(corrections: &[Correction]) -> Correction {
    let mut counts = [0u32; 256];
    corrections.iter().for_each(|correction| counts[usize::from(correction.angle)] += 1);
    let angle = (0..=u8::MAX).rev().max_by_key(|&angle| counts[usize::from(angle)]).expect("there are angles");
    Correction {
        angle,
        flipped: 2 * corrections.iter().filter(|correction| correction.flipped).count() > corrections.len(),
    }
}

fn angle_residual(correction: Correction, usual: Correction) -> i32 {
    (correction.angle.wrapping_sub(usual.angle) as i8).into()
}

/// Roughly what a residual costs.
fn angle_bits(residual: i32) -> u32 {
    super::bits::width_of(residual.unsigned_abs())
}

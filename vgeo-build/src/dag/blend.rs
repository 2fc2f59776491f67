//! Interpolates vertices.

use glam::{DVec2, IVec2, Vec3, Vec4};
use vgeo_format::{Vertex, decode_normal, encode_normal};

/// A vertex at `position` with the attributes that a triangle has at these barycentric weights.
pub(super) fn blend(corners: [Vertex; 3], weights: Vec3, position: [i32; 3]) -> Vertex {
    let weighted = || corners.iter().zip(weights.to_array());
    let direction = |of: fn(&Vertex) -> [u8; 2]| {
        encode_normal(weighted().map(|(corner, weight)| decode_normal(of(corner)) * weight).sum())
    };
    let uv = |of: fn(&Vertex) -> [i32; 2]| {
        let first = IVec2::from(of(&corners[0]));
        let offsets =
            weighted().map(|(corner, weight)| (IVec2::from(of(corner)) - first).as_dvec2() * f64::from(weight));
        (first + offsets.sum::<DVec2>().round().as_ivec2()).into()
    };
    let color: Vec4 = weighted().map(|(corner, weight)| Vec4::from(corner.color.map(f32::from)) * weight).sum();
    Vertex {
        position,
        normal: direction(|corner| corner.normal),
        uv: uv(|corner| corner.uv),
        color: color.to_array().map(|channel| (channel + 0.5) as u8),
        second_uv: uv(|corner| corner.second_uv),
        tangent: if corners[0].tangent == corners[1].tangent && corners[0].tangent == corners[2].tangent {
            corners[0].tangent
        } else {
            direction(|corner| corner.tangent)
        },
        ..corners[0]
    }
}

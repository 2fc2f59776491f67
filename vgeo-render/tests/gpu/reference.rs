//! The rasterisers' oracles: a plain CPU twin, and a ray cast.

use vgeo_build::accuracy::{Bvh, Triangle};
use vgeo_render::{Side, View, glam::*};

use crate::stage::pixels;

/// Each pixel's distance along the view axis to the nearest of the given sides, or 0.
pub fn cast_depth(surface: &Bvh, view: &View, side: Side) -> Vec<f32> {
    let cast = |pixel: UVec2| {
        let (origin, direction) = view.ray(pixel.as_dvec2() + 0.5);
        let mut depth = 0.0;
        while let Some(hit) = surface.cast(origin + direction * depth, direction) {
            depth += hit.distance;
            if side == Side::Double || hit.front != (side == Side::Back) {
                return depth as f32;
            }
            depth += 1e-7;
        }
        0.0
    };
    pixels(view.size).map(cast).collect()
}

/// The same for front faces, by snapping to 1/256 of a pixel and the top-left rule, in 64-bit integers. All triangles
/// must be in front of the eye.
pub fn rasterize_depth(triangles: &[Triangle], view: &View) -> Vec<f32> {
    let (clip_from_eye, size) = (view.clip_from(view.eye), view.size.as_i64vec2());
    let mut depths = vec![0f64; view.size.element_product() as usize];
    for triangle in triangles {
        let ndc = triangle.map(|corner| clip_from_eye.project_point3(corner - view.eye));
        // With y down, a front face's corners run the other way.
        let [a, c, b] =
            ndc.map(|ndc| (((ndc.xy() * dvec2(0.5, -0.5) + 0.5) * size.as_dvec2() - 0.5) * 256.0).round().as_i64vec2());
        let area = (b - a).perp_dot(c - a);
        let (first, last) = ((a.min(b).min(c) / 256).max(I64Vec2::ZERO), (a.max(b).max(c) / 256).min(size - 1));
        for (x, y) in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| (x, y))).filter(|_| area > 0) {
            let edges = [(b, c), (c, a), (a, b)]
                .map(|(from, to)| ((to - from).perp_dot(i64vec2(x, y) * 256 - from), to - from));
            if edges
                .iter()
                .all(|&(value, along)| value > 0 || value == 0 && (along.y < 0 || along.y == 0 && along.x > 0))
            {
                let depth = DVec3::from(edges.map(|(value, _)| value as f64)).dot(dvec3(ndc[0].z, ndc[2].z, ndc[1].z))
                    / area as f64;
                let stored = &mut depths[(y * size.x + x) as usize];
                *stored = stored.max(depth);
            }
        }
    }
    depths.into_iter().map(|depth| if depth > 0.0 { view.distance_at(depth as f32) as f32 } else { 0.0 }).collect()
}

/// How many pixels' depths differ by more than a share of their own.
pub fn differing(a: &[f32], b: &[f32], share: f32) -> usize {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).filter(|(a, b)| (*a - *b).abs() > share * a.max(**b)).count()
}

//! Masked leaves keep their coverage and colour at coarse levels. The oracle draws them through the source's mask.

use glam::{IVec2, Quat, Vec2, Vec3, Vec3Swizzles, uvec2, vec2};
use vgeo_build::Mesh;
use vgeo_format::{AlphaMode, Container};

use super::{
    alpha::{convert, material, sheet},
    pixels::Image,
};
use crate::support::Scratch;

const PIXELS: usize = 256;

/// Sparse red leaves on the left, and dense green ones on the right.
fn atlas() -> Image {
    let mut random = fastrand::Rng::with_seed(1);
    Image::from_fn(uvec2(1024, 512), |x, _| match x {
        ..512 => [255, 0, 0, 255 * u8::from(random.f32() < 0.15)],
        _ => [0, 255, 0, 255 * u8::from(random.f32() < 0.9)],
    })
}

/// Square cards in a cube. Every other one is sparse, and twice as wide.
fn bush(leaves: u32, width: f32) -> Mesh {
    let (card, mut mesh, mut random) = (sheet(1), Mesh::default(), fastrand::Rng::with_seed(2));
    for leaf in 0..leaves {
        let mut point = || Vec3::from_array([(); 3].map(|()| 2.0 * random.f32() - 1.0));
        let (center, turn) = (point(), Quat::from_rotation_arc(Vec3::Z, point().normalize()));
        let (width, left) = if leaf % 2 == 0 { (2.0 * width, 0.01) } else { (width, 0.51) };
        let place =
            |&corner: &[f32; 3]| (center + turn * (Vec3::from(corner) - Vec3::new(0.5, 0.5, 0.0)) * width).to_array();
        mesh.positions.extend(card.positions.iter().map(place));
        mesh.uvs.extend(card.uvs.iter().map(|[u, v]| [left + 0.48 * u, 0.01 + 0.98 * v]));
        mesh.triangles.extend(card.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 4 * leaf)));
    }
    mesh
}

/// How many pixels show red, and how many green, in several orthographic views of the cut at `error`.
fn visible(container: &Container, error: f32, image: &Image) -> Vec2 {
    let (layout, cut) = (container.head().layout, container.cut_within(error).unwrap());
    let texels_per_step = image.size.as_vec2() * 2f32.powi(layout.uv_exponent.unwrap().into());
    let mut counts = Vec2::ZERO;
    for view in 0..24 {
        let turn = Quat::from_rotation_x(0.3 + 0.9 * view as f32) * Quat::from_rotation_y(0.5 + 2.4 * view as f32);
        let mut nearest = vec![(f32::MAX, Vec2::ZERO); PIXELS * PIXELS];
        for cluster in &cut {
            for triangle in &cluster.triangles {
                let corners = triangle.map(|corner| cluster.vertices[usize::from(corner)]);
                let [a, b, c] = corners
                    .map(|vertex| (turn * layout.position(vertex.position).as_vec3() / 4.0 + 0.5) * PIXELS as f32);
                let texels = corners.map(|vertex| IVec2::from(vertex.uv).as_vec2() * texels_per_step);
                let (min, max) = (a.min(b).min(c).as_usizevec3(), a.max(b).max(c).as_usizevec3());
                for (x, y) in (min.y..=max.y).flat_map(|y| (min.x..=max.x).map(move |x| (x, y))) {
                    let pixel = vec2(x as f32 + 0.5, y as f32 + 0.5);
                    let across = |from: Vec3, to: Vec3| (from.xy() - pixel).perp_dot(to.xy() - pixel);
                    let weights = Vec3::new(across(b, c), across(c, a), across(a, b));
                    let weights = weights / weights.element_sum();
                    let texel = texels[0] * weights.x + texels[1] * weights.y + texels[2] * weights.z;
                    let depth = weights.dot(Vec3::new(a.z, b.z, c.z));
                    if weights.cmpge(Vec3::ZERO).all() && depth < nearest[y * PIXELS + x].0 {
                        let [red, green, _, alpha] = image.at(texel.x as i32, texel.y as i32);
                        if alpha > 0 {
                            nearest[y * PIXELS + x] = (depth, vec2(red.into(), green.into()) / 255.0);
                        }
                    }
                }
            }
        }
        counts += nearest.iter().map(|pixel| pixel.1).sum::<Vec2>();
    }
    counts
}

#[test]
fn sparse_and_dense_leaves_each_keep_their_coverage() {
    let image = atlas();
    // The leaves of the second bush overlap several times.
    for width in [0.02, 0.06] {
        let scratch = Scratch::new();
        // The builder knows nothing of the mask of an opaque material, which shows what the weighting is worth.
        let materials =
            [AlphaMode::Mask, AlphaMode::Blend, AlphaMode::Opaque].map(|mode| material(mode, 1.0, 0.5, &image));
        let scene = convert(&scratch, &bush(6000, width), &materials);
        let source = visible(&scene.container(0), 0.0, &image);
        let [masked, blended, unweighted] = [0, 1, 2].map(|geometry| {
            let container = scene.container(geometry);
            let levels = container.head().levels[1..].iter().filter(|level| level.triangles >= 150);
            let ratios = Vec::from_iter(levels.map(|level| visible(&container, level.error, &image) / source));
            assert!(ratios.len() >= 5);
            ratios.iter().map(|ratio| (ratio - 1.0).abs().max_element()).fold(0.0, f32::max)
        });
        assert!(masked < 0.1 && blended < 0.1 && unweighted > 0.3, "{width}: {masked}, {blended} and {unweighted}");
    }
}

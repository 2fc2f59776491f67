//! Masked and blended triangles that are really solid, or clear.

use std::collections::HashSet;

use glam::uvec2;
use vgeo_build::{Mesh, convert::ConvertOptions, plan::SourceMaterial};
use vgeo_format::{
    AlphaMode::{self, Blend, Mask, Opaque},
    TextureRole, Wrap,
};

use super::{
    alpha::{convert, convert_with, material, sheet},
    pixels::Image,
    support::Scene,
};
use crate::support::Scratch;

/// Four columns: solid, half opaque, clear, and solid but for one texel.
fn atlas() -> Image {
    let alpha = |x: u32, y: u32| if (x, y) == (875, 300) { 0 } else { [255, 128, 0, 255][x as usize / 250] };
    Image::from_fn(uvec2(1000, 600), |x, y| [200, 100, 50, alpha(x, y)])
}

/// A separate square for each range of u, at z = its index.
fn cards(ranges: &[[f32; 2]]) -> Mesh {
    let (card, mut mesh) = (sheet(1), Mesh::default());
    for (index, [from, to]) in (0..).zip(ranges) {
        mesh.positions.extend(card.positions.iter().map(|&[x, y, _]| [x, y, index as f32]));
        mesh.uvs.extend(card.uvs.iter().map(|[u, v]| [from + u * (to - from), 0.1 + 0.8 * v]));
        mesh.triangles.extend(card.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + 4 * index)));
    }
    mesh
}

const COLUMNS: [[f32; 2]; 4] = [[0.05, 0.2], [0.3, 0.45], [0.55, 0.7], [0.8, 0.95]];

/// The alpha mode that each of `N` cards is drawn with, or `None` if it is gone.
fn modes<const N: usize>(scene: &Scene, geometry: usize) -> [Option<AlphaMode>; N] {
    let (container, manifest) = (scene.container(geometry), &scene.manifest);
    let z_offset = manifest.instances[geometry].matrix[11];
    let mut found = [(); N].map(|()| Vec::new());
    for cluster in container.cut_within(0.0).unwrap() {
        for vertex in cluster.triangles.iter().map(|triangle| cluster.vertices[usize::from(triangle[0])]) {
            let card = (container.head().layout.position(vertex.position).z + z_offset).round() as usize;
            let material = manifest.geometries[geometry].materials[usize::from(vertex.slot)];
            found[card].push(manifest.materials[material as usize].alpha_mode);
        }
    }
    found.map(|modes| {
        assert!(modes.is_empty() || modes == [modes[0]; 2], "a card is in parts: {modes:?}");
        modes.first().copied()
    })
}

#[test]
fn solid_islands_become_opaque_and_clear_ones_go() {
    let image = atlas();
    let glass = SourceMaterial { transmission: 1.0, ..material(Blend, 1.0, 0.5, &image) };
    let cases = [
        (material(Mask, 1.0, 0.5, &image), [Some(Opaque), Some(Opaque), None, Some(Mask)]),
        (material(Mask, 0.9, 0.5, &image), [Some(Opaque), Some(Mask), None, Some(Mask)]),
        (material(Mask, 1.0, 0.0, &image), [Some(Opaque); 4]),
        (material(Blend, 1.0, 0.5, &image), [Some(Opaque), Some(Blend), None, Some(Blend)]),
        (material(Blend, 0.0, 0.5, &image), [Some(Blend), Some(Blend), None, Some(Blend)]),
        (glass, [Some(Opaque), Some(Blend), Some(Blend), Some(Blend)]),
    ];
    let (scratch, materials) = (Scratch::new(), cases.clone().map(|case| case.0));
    let scene = convert(&scratch, &cards(&COLUMNS), &materials);
    for (geometry, (_, expected)) in cases.into_iter().enumerate() {
        assert_eq!(modes(&scene, geometry), expected, "case {geometry}");
        let slots = &scene.manifest.geometries[geometry].materials;
        let [first, last] = [slots[0], slots[slots.len() - 1]].map(|at| scene.manifest.materials[at as usize].clone());
        let distinct: HashSet<AlphaMode> = expected.into_iter().flatten().collect();
        assert_eq!(slots.len(), distinct.len());
        assert_eq!(vgeo_format::Material { alpha_mode: last.alpha_mode, ..first }, last, "only the mode differs");
    }

    let keep = ConvertOptions { keep_alpha: true, ..Default::default() };
    assert_eq!(modes(&convert_with(&scratch, &cards(&COLUMNS), &materials[..1], &keep), 0), [Some(Mask); 4]);
    let no_images = ConvertOptions { textures: false, ..Default::default() };
    assert_eq!(modes(&convert_with(&scratch, &cards(&COLUMNS), &materials[..1], &no_images), 0), [Some(Mask); 4]);
    assert_eq!(modes(&convert(&scratch, &cards(&COLUMNS[2..3]), &materials[..1]), 0), [Some(Mask)], "all is clear");
}

#[test]
fn a_texel_that_the_filter_can_reach_counts() {
    let (scratch, blended) = (Scratch::new(), material(Blend, 1.0, 0.5, &atlas()));
    // The first two end within half a texel of the next column, and the last is the solid column of another copy.
    let ranges = [[0.05, 0.2498], [0.5002, 0.7], [-0.95, -0.8]];
    let scene = convert(&scratch, &cards(&ranges), std::slice::from_ref(&blended));
    assert_eq!(modes(&scene, 0), [Some(Blend), Some(Blend), Some(Opaque)]);

    let resampled = |wrap: Wrap, offset: f32| {
        let mut material = blended.clone();
        let sampling = &mut material.textures.get_mut(&TextureRole::BaseColor).unwrap().sampling;
        (sampling.wrap[0], sampling.transform[4]) = (wrap, offset);
        material
    };
    let scene =
        convert(&scratch, &cards(&COLUMNS[..1]), &[resampled(Wrap::Repeat, 0.25), resampled(Wrap::Mirror, 1.0)]);
    assert_eq!([modes(&scene, 0), modes(&scene, 1)], [[Some(Blend)]; 2]);
}

#[test]
fn vertex_alpha_counts() {
    let mut mesh = cards(&COLUMNS[..3]);
    mesh.colors =
        [[255; 4], [255, 255, 255, 200], [0; 4]].as_flattened().iter().map(|&alpha| [9, 9, 9, alpha]).collect();
    let plain = |alpha_mode| SourceMaterial { alpha_mode, ..Default::default() };
    let scratch = Scratch::new();
    let scene = convert(&scratch, &mesh, &[plain(Blend), plain(Mask)]);
    assert_eq!(modes(&scene, 0), [Some(Opaque), Some(Blend), None]);
    assert_eq!(modes(&scene, 1), [Some(Opaque), Some(Opaque), None]);
}

//! Masked and blended materials.

use std::{collections::BTreeSet, fs, io::Cursor, path::PathBuf};

use glam::{DAffine3, uvec2};
use vgeo_build::{
    Mesh,
    convert::ConvertOptions,
    plan::{self, ConversionPlan, Model, Placement, SourceMaterial},
};
use vgeo_format::{AlphaMode, Texture, TextureRole};

use super::{pixels::Image, support::Scene};
use crate::support::{Scratch, convert_into, manifest};

pub fn material(alpha_mode: AlphaMode, alpha: f32, alpha_cutoff: f32, image: &Image) -> SourceMaterial {
    let pixels = image.texels.as_flattened().to_vec();
    let image = plan::Image::generated("leaf", image.size, move || pixels.clone());
    let textures = [(TextureRole::BaseColor, image.into())].into();
    SourceMaterial { alpha_mode, base_color: [1.0, 1.0, 1.0, alpha], alpha_cutoff, textures, ..Default::default() }
}

/// A unit square of `cells` by `cells` quads, whose UVs are its x and y.
pub fn sheet(cells: u32) -> Mesh {
    let side = cells + 1;
    let uvs = Vec::from_iter((0..side * side).map(|at| [at % side, at / side].map(|step| step as f32 / cells as f32)));
    let corners = (0..cells * cells).map(|cell| cell / cells * side + cell % cells);
    let triangles = corners.flat_map(|at| [[at, at + 1, at + side + 1], [at, at + side + 1, at + side]]).collect();
    Mesh { positions: uvs.iter().map(|&[u, v]| [u, v, 0.0]).collect(), uvs, triangles, ..Mesh::default() }
}

/// Converts a copy of `mesh` for each material.
pub fn convert(scratch: &Scratch, mesh: &Mesh, materials: &[SourceMaterial]) -> Scene {
    convert_with(scratch, mesh, materials, &ConvertOptions::default())
}

pub fn convert_with(scratch: &Scratch, mesh: &Mesh, materials: &[SourceMaterial], options: &ConvertOptions) -> Scene {
    let model = |material: &SourceMaterial| {
        let (mesh, placement) = (mesh.clone(), Placement { node: "a".into(), world_from_object: DAffine3::IDENTITY });
        Model::textured("a", mesh.triangles.len() as u64, vec![material.clone()], vec![placement], move || mesh.clone())
    };
    let plan = ConversionPlan { models: materials.iter().map(model).collect(), ..Default::default() };
    let folder = scratch.path("out");
    let report = convert_into(plan, &folder, options).report;
    assert_eq!((&report.failures[..], &report.image_failures[..]), (&[][..], &[][..]));
    Scene { manifest: manifest(&folder), folder, report }
}

/// The base colour texture of each geometry's first slot.
fn textures(scene: &Scene) -> Vec<&Texture> {
    let manifest = &scene.manifest;
    let materials = manifest.geometries.iter().map(|geometry| &manifest.materials[geometry.materials[0] as usize]);
    materials.map(|material| &manifest.textures[material.textures[&TextureRole::BaseColor].texture as usize]).collect()
}

#[test]
fn each_use_of_alpha_gets_its_own_mips() {
    // Every 16 x 16 texels hold each alpha once. Those under 128 are red, and the rest blue.
    let image = Image::from_fn(uvec2(64, 64), |x, y| match (x % 16 + y % 16 * 16) as u8 {
        alpha @ ..128 => [255, 0, 0, alpha],
        alpha => [0, 0, 255, alpha],
    });
    let uses = [
        (AlphaMode::Mask, 1.0, 0.25),
        (AlphaMode::Mask, 1.0, 0.75),
        (AlphaMode::Mask, 0.5, 0.375),
        (AlphaMode::Blend, 1.0, 0.5),
        (AlphaMode::Opaque, 1.0, 0.5),
    ];
    let scratch = Scratch::new();
    let scene = convert(&scratch, &sheet(1), &uses.map(|(mode, alpha, cutoff)| material(mode, alpha, cutoff, &image)));
    // As sRGB bytes, 1/4, 1/3, 1/2, 2/3 and 3/4 are 137, 156, 188, 213 and 225.
    let expected = [
        ([156, 0, 213, 191], true),
        ([0, 0, 255, 64], true),
        ([0, 0, 255, 64], true),
        ([137, 0, 225, 128], false),
        ([188, 0, 188, 255], false),
    ];
    for (texture, (mean, coverage_mips)) in textures(&scene).into_iter().zip(expected) {
        assert!(texture.mean.iter().zip(mean).all(|(found, mean)| found.abs_diff(mean) <= 1), "{texture:?}");
        assert_eq!(texture.coverage_mips, coverage_mips);
    }
    assert_eq!(scene.manifest.textures.len(), 4, "two of the masks have the same cutoff in effect");
}

#[test]
fn a_file_that_serves_both_blending_and_a_mask_has_coverage_mips() {
    let image = Image::from_fn(uvec2(8, 8), |x, _| [9, 9, 9, 255 * (x % 2) as u8]);
    let materials = [AlphaMode::Blend, AlphaMode::Mask].map(|mode| material(mode, 1.0, 0.5, &image));
    let scratch = Scratch::new();
    let scene = convert(&scratch, &sheet(1), &materials);
    assert!(matches!(scene.manifest.textures[..], [Texture { coverage_mips: true, .. }]));
}

#[test]
fn the_three_cutoffs_of_alpha_blend_mode_test_keep_their_coverage() {
    let Some(corpus) = std::env::var_os("VGEO_CORPUS").map(PathBuf::from) else { return };
    let scratch = Scratch::new();
    let folder = corpus.join("textured/AlphaBlendModeTest");
    let scene = Scene::convert(&scratch, &folder.join("AlphaBlendModeTest.gltf"));
    let file = Cursor::new(fs::read(folder.join("AlphaBlendLabels.png")).unwrap());
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut source = Image::from_fn(reader.info().size().into(), |_, _| [0; 4]);
    reader.next_frame(source.texels.as_flattened_mut()).unwrap();
    let masks = scene.manifest.materials.iter().filter(|material| material.alpha_mode == AlphaMode::Mask);
    let mut files = BTreeSet::new();
    for mask in masks {
        let stored = scene.stored(mask.textures[&TextureRole::BaseColor].texture);
        assert!(stored.built.entry.coverage_mips && files.insert(stored.built.entry.file.clone()));
        let (fine, coarse) = (stored.level(0), stored.level(2));
        let mut shares = BTreeSet::new();
        for (at, texel) in (0..).zip(&coarse.texels) {
            let (x, y) = (4 * (at % coarse.size.x as i32), 4 * (at / coarse.size.x as i32));
            // Only the gradient has partial alpha. Where no triangle shows it, level 0 differs from the source.
            let mut around = (0..256).map(|near| (x - 6 + near % 16, y - 6 + near / 16));
            if around.all(|(x, y)| (1..255).contains(&source.at(x, y)[3]) && fine.at(x, y)[3] == source.at(x, y)[3]) {
                let alphas = (0..16).map(|within| f32::from(source.at(x + within % 4, y + within / 4)[3]) / 255.0);
                let passing = alphas.filter(|&alpha| alpha >= mask.alpha_cutoff).count();
                assert!(usize::from(texel[3]).abs_diff(passing * 255 / 16) <= 1, "{} at {x}, {y}", mask.name);
                shares.insert(passing);
            }
        }
        assert!(shares.contains(&0) && shares.contains(&16), "{}: {shares:?}", mask.name);
    }
    assert_eq!(files.len(), 3);
}

#[test]
fn uvs_are_stored_to_half_a_texel_of_the_largest_image() {
    let image = Image::from_fn(uvec2(32_768, 1), |_, _| [9; 4]);
    let mut mesh = sheet(1);
    mesh.uvs.iter_mut().for_each(|uv| uv[0] = (uv[0] * 30_000.0 + 1.8) / 32_768.0);
    let scratch = Scratch::new();
    let container = convert(&scratch, &mesh, &[material(AlphaMode::Opaque, 1.0, 0.5, &image)]).container(0);
    let texels_per_step = 32_768.0 * 2f32.powi(container.head().layout.uv_exponent.unwrap().into());
    let vertices = &container.cut_within(0.0).unwrap()[0].vertices;
    let found = BTreeSet::from_iter(vertices.iter().map(|vertex| (vertex.uv[0] as f32 * texels_per_step) as u32));
    assert_eq!(found, [2, 30_002].into());
}

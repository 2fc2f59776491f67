//! The town has its stated counts, and its meshes have the sizes that its plan says.

use std::collections::HashSet;

use glam::DAffine3;
use vgeo_build::town::Town;
use vgeo_format::TextureRole;

use crate::support::*;

#[test]
fn the_counts_are_exact_for_any_seed() {
    for seed in [Town::SEED, 2, u64::MAX] {
        let meshes = Town::new(1.0, seed).unwrap().meshes;
        let instances = || meshes.iter().flat_map(|mesh| mesh.instances.iter().map(move |matrix| (mesh, matrix)));
        let is_sheared = |matrix: &DAffine3| {
            let [x, y, z] = [0, 1, 2].map(|axis| matrix.matrix3.col(axis).normalize());
            x.dot(y).abs() + y.dot(z).abs() + z.dot(x).abs() > 1e-3
        };
        assert_eq!(meshes.iter().map(|mesh| &mesh.name).collect::<HashSet<_>>().len(), 2966);
        assert_eq!((meshes.len(), instances().count()), (2966, 17_424));
        assert_eq!(meshes.iter().map(|mesh| mesh.triangles).sum::<u64>(), 1_360_000_000);
        assert_eq!(meshes.iter().map(|mesh| mesh.triangles).max(), Some(32_000_000));
        assert_eq!(instances().map(|(mesh, _)| mesh.triangles).sum::<u64>(), 10_750_000_000);
        assert_eq!(instances().filter(|(_, matrix)| matrix.matrix3.determinant() < 0.0).count(), 2722);
        assert_eq!(instances().filter(|(_, matrix)| is_sheared(matrix)).count(), 391);
        let uses = meshes.iter().map(|mesh| mesh.instances.len());
        assert_eq!((uses.clone().min(), uses.max()), (Some(1), Some(381)));
    }
}

#[test]
fn each_kind_of_mesh_has_its_planned_size_and_builds() {
    for scale in [1e-9, 0.002] {
        let mut kinds = HashSet::new();
        for mesh in Town::new(scale, Town::SEED).unwrap().meshes {
            if kinds.insert(mesh.name.trim_end_matches(char::is_numeric).to_owned()) {
                let generated = mesh.generate();
                assert_eq!(generated.triangles.len() as u64, mesh.triangles, "{}", mesh.name);
                assert_eq!(generated, mesh.generate());
                assert_tiny_root(&mesh.name, &container(&generated));
            }
        }
    }
}

#[test]
fn meshes_have_the_slots_uvs_and_tangents_that_their_materials_need_and_no_more() {
    let town = || Town::new(1e-4, Town::SEED).unwrap();
    let (mut kinds, mut textured) = (HashSet::new(), 0);
    for (mesh, plain) in town().meshes.into_iter().zip(town().without_textures().meshes) {
        if !kinds.insert(mesh.name.trim_end_matches(char::is_numeric).to_owned()) {
            continue;
        }
        let (generated, materials) = (mesh.generate(), mesh.materials());
        let has = |role| materials.iter().any(|material| material.textures.contains_key(&role));
        assert_eq!(generated.slots.iter().max().map_or(1, |&last| usize::from(last) + 1), materials.len());
        assert_eq!(!generated.uvs.is_empty(), has(TextureRole::BaseColor), "{}", mesh.name);
        assert_eq!(!generated.tangents.is_empty(), has(TextureRole::Normal), "{}", mesh.name);
        textured += usize::from(has(TextureRole::BaseColor));

        let bare = plain.generate();
        assert!(bare.uvs.is_empty() && bare.tangents.is_empty() && bare.slots.is_empty());
        assert!(matches!(&plain.materials()[..], [only] if only.textures.is_empty() && only.roughness == 1.0));
        let [with, without] = [generated, bare].map(|mesh| {
            mesh.triangles.as_flattened().iter().map(|&vertex| mesh.positions[vertex as usize]).collect::<Vec<_>>()
        });
        assert!(with == without, "{} changes its shape", mesh.name);
    }
    assert!(textured > 10);
}

#[test]
fn a_scale_out_of_range_is_refused() {
    assert!([0.0, -1.0, 1.5, f64::NAN].into_iter().all(|scale| Town::new(scale, 1).is_err()));
}

//! The town has its stated counts, and its meshes have the sizes that its plan says.

use std::collections::HashSet;

use glam::DAffine3;
use vgeo_build::town::Town;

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
fn a_scale_out_of_range_is_refused() {
    assert!([0.0, -1.0, 1.5, f64::NAN].into_iter().all(|scale| Town::new(scale, 1).is_err()));
}

//! Every cut of a closed mesh is closed, and the same input gives the same bytes.

use vgeo_build::accuracy::{cut_triangles, mesh_triangles, open_edges};
use vgeo_build::{Mesh, build, samples};

use crate::support::*;

fn closed_meshes() -> Vec<(&'static str, Mesh)> {
    let rock = samples::rock(20_000, 3);
    vec![
        ("rock", samples::rock_with_uvs(70_000, 2)),
        ("torus", samples::torus_with_uvs(160, 60)),
        ("flat-shaded", flat_shaded(&rock)),
        ("UV islands", uv_islands(&rock)),
        ("thin plate", moved(&rock, |at| at * glam::vec3(1.0, 0.002, 1.0))),
        ("boxes", samples::box_cloud(1500, 4)),
        ("voxels", voxels(14, 5)),
        ("rock among boxes", joined([rock, moved(&samples::box_cloud(700, 6), |at| at * 2.0)])),
    ]
}

#[test]
fn every_cut_of_a_closed_mesh_is_closed() {
    let mut random = fastrand::Rng::with_seed(7);
    for (name, mesh) in closed_meshes() {
        assert_eq!(open_edges(&mesh_triangles(&mesh)), 0, "{name}");
        let container = container(&mesh);
        let (errors, root) = (level_errors(&container), container.groups().next().unwrap().lod);
        for _ in 0..8 {
            // An eye near the surface mixes many levels in one cut.
            let eye = root.center + random_point(&mut random).as_vec3() * root.radius * 0.6;
            let allowed = errors[random.usize(..errors.len())] * (0.5 + 4.0 * random.f32()) / root.radius;
            let by_view = container.cut(|lod| lod.error > allowed * (lod.center.distance(eye) - lod.radius)).unwrap();
            for triangles in
                [cut_triangles(&container.head().layout, &by_view), cut(&container, allowed * root.radius / 4.0)]
            {
                assert!(!triangles.is_empty(), "{name}");
                assert_eq!(open_edges(&triangles), 0, "{name} from {eye} at {allowed}");
            }
        }
    }
}

#[test]
fn bytes_do_not_depend_on_the_thread_count() {
    let noisy = unwelded(&samples::rock(12_000, 1), |corner, centre| corner + centre * 1e-6);
    for mesh in [samples::rock_with_uvs(60_000, 1), samples::bush(6000, 1), voxels(14, 1), noisy] {
        let [one, three, eight] = [1, 3, 8].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| build(mesh.clone(), &Default::default()).unwrap().bytes)
        });
        assert!(one == three && one == eight);
    }
}

/// Past a million triangles, a level's clusters are grouped in several blocks.
#[test]
fn a_mesh_of_many_blocks_stays_closed_and_halves_evenly() {
    let container = container(&samples::torus(1100, 500));
    let levels = &container.head().levels;
    assert!(levels[..8].windows(2).all(|pair| pair[1].triangles * 100 <= pair[0].triangles * 53), "{levels:?}");
    // On a smooth surface halving doubles the error. A border that stayed locked would make it leap.
    assert!(levels[1..8].windows(2).all(|pair| pair[1].error < pair[0].error * 3.0), "{levels:?}");
    assert_eq!(open_edges(&cut(&container, levels[3].error * 0.8)), 0);
}

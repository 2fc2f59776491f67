//! Builds imported files: always a generated one, and also the difficult models and scans in `$VGEO_CORPUS`.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use vgeo_build::accuracy::{mesh_triangles, open_edges};
use vgeo_build::import::{import, is_mesh_file};
use vgeo_build::{Mesh, samples};

use crate::support::*;

fn check(path: &Path, must_close: bool) {
    let plan = import(&[path], false);
    assert!(!plan.models.is_empty(), "{:?}", plan.failures);
    // Some files hold a hundred copies of one shape.
    for part in plan.models.iter().flat_map(|model| &model.parts).take(6) {
        let loaded = part.load().unwrap();
        let positions = (0..loaded.vertex_count()).map(|vertex| loaded.position(vertex).as_vec3().into()).collect();
        let container = container(&Mesh { positions, ..loaded.mesh });
        assert_tiny_root(&part.source, &container);
        assert_honest(&part.source, &container, 1000);
        if must_close {
            assert_eq!(cut(&container, 0.0).len() as u64, container.head().source_triangles, "{}", part.source);
            for error in [vec![0.0], level_errors(&container)].concat() {
                assert_eq!(open_edges(&cut(&container, error)), 0, "{} at {error}", part.source);
            }
        }
    }
}

#[test]
fn real_files_have_tiny_roots_and_honest_errors() {
    let mut stl = String::from("solid rock\n");
    for triangle in
        mesh_triangles(&unwelded(&samples::rock(6000, 1), |corner, centre| corner + centre * 1e-5 - corner * 1e-5))
    {
        stl += "facet normal 0 0 0\nouter loop\n";
        triangle.iter().for_each(|at| writeln!(stl, "vertex {:e} {:e} {:e}", at.x, at.y, at.z).unwrap());
        stl += "endloop\nendfacet\n";
    }
    let folder = tempfile::tempdir().unwrap();
    let generated = folder.path().join("rock.stl");
    std::fs::write(&generated, stl + "endsolid rock\n").unwrap();
    check(&generated, true);

    let corpus = std::env::var_os("VGEO_CORPUS").map(PathBuf::from);
    let folders = corpus.iter().flat_map(|corpus| [corpus.join("hard"), corpus.join("scans")]);
    let files: Vec<PathBuf> = folders.flat_map(walkdir::WalkDir::new).map(|entry| entry.unwrap().into_path()).collect();
    files.par_iter().filter(|path| is_mesh_file(path)).for_each(|path| check(path, path.ends_with("featuretype.STL")));
}

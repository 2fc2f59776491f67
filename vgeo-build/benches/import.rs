//! Times each importer, and the whole conversion beside meshoptimizer's `clod_build`, in CPU seconds on one thread.
//!
//! `cargo bench -p vgeo-build --bench import -- [TRIANGLES]...`

#[expect(dead_code, reason = "the tests' writers do more than is needed here")]
#[path = "../tests/import/writers.rs"]
mod writers;

use cpu_time::ProcessTime;
use vgeo_build::{Mesh, convert::convert, import::import};

fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().unwrap();
    let asked: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    for triangles in if asked.is_empty() { vec![1_000_000, 10_000_000] } else { asked } {
        let mut rock = vgeo_build::samples::rock(triangles, 1);
        // As text, eighths up to 30,000 have the seven or eight digits that exporters write.
        rock.positions.as_flattened_mut().iter_mut().for_each(|value| *value = (*value * 240_000.0).round() / 8.0);
        println!("{} triangles; clod_build takes {:.2} s", rock.triangles.len(), clod_build_seconds(&rock));
        println!("{:<16} {:>6} {:>8} {:>11}", "file", "MB", "read, s", "convert, s");
        for (name, write) in writers::FORMATS {
            let scratch = tempfile::tempdir().unwrap();
            let path = scratch.path().join(name);
            std::fs::write(&path, write(&rock)).unwrap();
            let megabytes = path.metadata().unwrap().len() as f64 / 1e6;
            let read = seconds(|| import(&[&path], false).models[0].parts[0].load().unwrap());
            let all =
                seconds(|| convert(import(&[&path], false), scratch.path(), &Default::default(), |_| {}).unwrap());
            println!("{name:<16} {megabytes:>6.0} {read:>8.3} {all:>11.2}");
        }
    }
}

/// User and system time.
fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = ProcessTime::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The DAG alone, with a normal weight of 0.5.
fn clod_build_seconds(mesh: &Mesh) -> f64 {
    let mut normals = vec![glam::Vec3::ZERO; mesh.positions.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| glam::Vec3::from(mesh.positions[vertex as usize]));
        triangle.iter().for_each(|&vertex| normals[vertex as usize] += (b - a).cross(c - a));
    }
    normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
    let positions = meshopt::VertexDataAdapter::new(bytemuck::cast_slice(&mesh.positions), 12, 0).unwrap();
    let mut input = meshopt::ClodMesh::new(mesh.triangles.as_flattened(), &positions);
    (input.vertex_attributes, input.vertex_attributes_stride) = (bytemuck::cast_slice(&normals), 12);
    input.attribute_weights = &[0.5; 3];
    seconds(|| meshopt::clod_build(meshopt::clod_default_config(128), &input, |_, _| 0))
}

//! Meshes that are hard to build, and ways to look into a container.

use glam::{DVec3, Vec3};
use vgeo_build::accuracy::{Bvh, Triangle, cut_triangles};
use vgeo_build::{BuildOptions, Mesh, build};
use vgeo_format::{Container, MAX_HEAD_BYTES};

pub fn container_with(mesh: &Mesh, options: &BuildOptions) -> Container {
    let container = Container::parse(build(mesh.clone(), options).unwrap().bytes.into()).unwrap();
    container.verify().unwrap();
    container
}

pub fn container(mesh: &Mesh) -> Container {
    container_with(mesh, &BuildOptions::default())
}

pub fn cut(container: &Container, error: f32) -> Vec<Triangle> {
    cut_triangles(&container.head().layout, &container.cut_within(error).unwrap())
}

/// The error of every level but the finest.
pub fn level_errors(container: &Container) -> Vec<f32> {
    container.head().levels[1..].iter().map(|level| level.error).collect()
}

pub fn assert_tiny_root(name: &str, container: &Container) {
    let (head, root) = (container.head(), container.head().levels.last().unwrap());
    assert_eq!((root.groups, root.clusters), (1, 1), "{name}");
    assert!(root.triangles <= 32, "{name}: the root has {} triangles", root.triangles);
    assert!(head.head_bytes as usize <= MAX_HEAD_BYTES, "{name}");
}

/// At the error of each level, 99% of the cut lies within it of the stored source, and none beyond four times it.
pub fn assert_honest(name: &str, container: &Container, samples: usize) {
    let source = Bvh::new(&cut(container, 0.0));
    for error in level_errors(container) {
        let distances = source.distances_from(&cut(container, error), samples);
        let [most, all] = [0.99, 1.0].map(|share| distances.percentile(share) / f64::from(error));
        assert!(most <= 1.0 && all <= 4.0, "{name} at {error}: 99% within {most} errors, all within {all}");
    }
}

/// Every triangle gets vertices of its own, placed by `place(corner's position, triangle's centre)`.
pub fn unwelded(mesh: &Mesh, mut place: impl FnMut(Vec3, Vec3) -> Vec3) -> Mesh {
    let mut soup = Mesh::default();
    for triangle in &mesh.triangles {
        let corners = triangle.map(|vertex| Vec3::from(mesh.positions[vertex as usize]));
        let first = soup.positions.len() as u32;
        soup.positions.extend(corners.map(|corner| place(corner, corners.iter().sum::<Vec3>() / 3.0).to_array()));
        soup.triangles.push([first, first + 1, first + 2]);
    }
    soup
}

pub fn flat_shaded(mesh: &Mesh) -> Mesh {
    let mut flat = unwelded(mesh, |corner, _| corner);
    for corners in flat.positions.as_chunks::<3>().0 {
        let [a, b, c] = corners.map(Vec3::from);
        flat.normals.extend([(b - a).cross(c - a).to_array(); 3]);
    }
    flat
}

/// Each triangle is an island, in a cell of its own in a 256 by 256 atlas.
pub fn uv_islands(mesh: &Mesh) -> Mesh {
    let mut islands = unwelded(mesh, |corner, _| corner);
    let island = |cell: usize| {
        [[0.2, 0.2], [0.8, 0.2], [0.2, 0.8]]
            .map(|[u, v]| [(cell % 256) as f32 + u, (cell / 256) as f32 + v].map(|at| at / 256.0))
    };
    islands.uvs = (0..islands.triangles.len()).flat_map(island).collect();
    islands
}

/// A unit square of `cells` by `cells` quads that faces +Z, raised by `height`.
pub fn height_field(cells: u32, height: impl Fn(f32, f32) -> f32) -> Mesh {
    let (side, mut mesh) = (cells + 1, Mesh::default());
    for vertex in 0..side * side {
        let [x, y] = [vertex % side, vertex / side].map(|steps| steps as f32 / cells as f32);
        mesh.positions.push([x, y, height(x, y)]);
        if x < 1.0 && y < 1.0 {
            mesh.triangles
                .extend([[vertex, vertex + 1, vertex + side + 1], [vertex, vertex + side + 1, vertex + side]]);
        }
    }
    mesh
}

pub fn moved(mesh: &Mesh, place: impl Fn(Vec3) -> Vec3) -> Mesh {
    Mesh { positions: mesh.positions.iter().map(|&at| place(at.into()).into()).collect(), ..mesh.clone() }
}

/// The positions and triangles of all the meshes.
pub fn joined(meshes: impl IntoIterator<Item = Mesh>) -> Mesh {
    let mut all = Mesh::default();
    for mesh in meshes {
        let first = all.positions.len() as u32;
        all.positions.extend(mesh.positions);
        all.triangles.extend(mesh.triangles.iter().map(|triangle| triangle.map(|vertex| first + vertex)));
    }
    all
}

/// Unit cubes that fill a random half of a lattice. They meet at edges and corners, which are not manifold.
pub fn voxels(side: i32, seed: u64) -> Mesh {
    let mut random = fastrand::Rng::with_seed(seed);
    let cells = (0..side.pow(3)).filter(|_| random.bool());
    joined(cells.map(|cell| {
        let centre = Vec3::from([cell % side, cell / side % side, cell / side / side].map(|steps| steps as f32));
        moved(&cube(), |corner| centre + corner / 2.0)
    }))
}

/// From -1 to 1.
pub fn cube() -> Mesh {
    moved(&vgeo_build::samples::rock(12, 0), Vec3::signum)
}

pub fn random_point(random: &mut fastrand::Rng) -> DVec3 {
    DVec3::new(random.f64(), random.f64(), random.f64()) * 2.0 - 1.0
}

//! Turns faces that are wound the other way from their neighbours. Left as they are, they would be see-through, and
//! their edges would count as borders, which stalls simplification.

use glam::{Vec3, Vec3A};
use rustc_hash::FxHashMap;

use super::borders::BorderEdges;
use crate::{Mesh, union_find::UnionFind};

/// Makes each connected surface agree with the greater part of its area. Returns how many triangles were turned.
pub(super) fn orient(mesh: &mut Mesh, points: &[u32], is_border: &[bool], edges: &BorderEdges) -> u64 {
    let pairs = || edges.by_points().filter_map(|edges| if let [a, b] = edges { Some((a, b)) } else { None });
    if pairs().all(|(a, b)| a.from != b.from) {
        return 0;
    }
    // A region is a set of connected triangles that already agree.
    let (mut regions, mut first_users) = (UnionFind::default(), vec![None; points.len()]);
    regions.reset(mesh.triangles.len());
    for (triangle, vertices) in (0..).zip(&mesh.triangles) {
        for point in vertices.map(|vertex| points[vertex as usize] as usize) {
            if !is_border[point] {
                regions.join(triangle, *first_users[point].get_or_insert(triangle));
            }
        }
    }
    pairs().filter(|(a, b)| a.from != b.from).for_each(|(a, b)| regions.join(a.triangle, b.triangle));

    let mut opposed: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
    for (a, b) in pairs().filter(|(a, b)| a.from == b.from) {
        let (a, b) = (regions.root(a.triangle), regions.root(b.triangle));
        opposed.entry(a).or_default().push(b);
        opposed.entry(b).or_default().push(a);
    }
    let mut areas: FxHashMap<u32, f64> = opposed.keys().map(|&region| (region, 0.0)).collect();
    for (triangle, &vertices) in (0..).zip(&mesh.triangles) {
        if let Some(area) = areas.get_mut(&regions.root(triangle)) {
            *area += face_normal(mesh, vertices).as_dvec3().length();
        }
    }

    let must_turn = regions_to_turn(&opposed, &areas);
    let mut turned = 0;
    for triangle in 0..mesh.triangles.len() {
        if must_turn.get(&regions.root(triangle as u32)) == Some(&true) {
            turn(mesh, triangle);
            turned += 1;
        }
    }
    turned
}

/// Gives opposed regions opposite answers, and turns the side of each surface that has less area.
fn regions_to_turn(opposed: &FxHashMap<u32, Vec<u32>>, areas: &FxHashMap<u32, f64>) -> FxHashMap<u32, bool> {
    let mut starts = Vec::from_iter(opposed.keys().copied());
    starts.sort_unstable();
    let mut must_turn = FxHashMap::default();
    for start in starts {
        if must_turn.contains_key(&start) {
            continue;
        }
        must_turn.insert(start, false);
        let (mut surface, mut visited, mut turned_excess) = (vec![start], 0, 0.0);
        while let Some(&region) = surface.get(visited) {
            let turns: bool = must_turn[&region];
            turned_excess += if turns { areas[&region] } else { -areas[&region] };
            for &neighbour in &opposed[&region] {
                must_turn.entry(neighbour).or_insert_with(|| {
                    surface.push(neighbour);
                    !turns
                });
            }
            visited += 1;
        }
        if turned_excess > 0.0 {
            for region in surface {
                must_turn.entry(region).and_modify(|turns| *turns = !*turns);
            }
        }
    }
    must_turn
}

fn face_normal(mesh: &Mesh, vertices: [u32; 3]) -> Vec3A {
    let [a, b, c] = vertices.map(|vertex| Vec3A::from(mesh.positions[vertex as usize]));
    (b - a).cross(c - a)
}

fn turn(mesh: &mut Mesh, triangle: usize) {
    mesh.triangles[triangle].swap(1, 2);
    let face = face_normal(mesh, mesh.triangles[triangle]);
    // A normal that followed the wrong winding is zeroed, so that it is computed anew.
    for vertex in mesh.triangles[triangle] {
        if let Some(normal) = mesh.normals.get_mut(vertex as usize)
            && Vec3::from(*normal).dot(face.into()) < 0.0
        {
            *normal = [0.0; 3];
        }
    }
}

//! Prepares a mesh for the DAG: validates and welds it, computes missing normals, and splits it into the groups of
//! level 0.

mod normals;
mod tangle;

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vgeo_format::{Layout, MAX_CLUSTER_TRIANGLES, Vertex, encode_normal};

use super::grid::{self, Grid, Tolerances};
use super::parallel::{MIN_TASK_LEN, atomics};
use super::{validate, weld};
use crate::split::{Item, split};
use crate::union_find::UnionFind;
use crate::{BuildError, BuildOptions, Mesh};

/// Triangles in a group of level 0.
const GROUP_TRIANGLES: usize = 32 * MAX_CLUSTER_TRIANGLES;
/// A connected component of at most this many triangles is kept whole, and its area is conserved.
pub(crate) const SMALL_COMPONENT_TRIANGLES: usize = 128;
const UNOWNED: u32 = u32::MAX;
const SHARED: u32 = u32::MAX - 1;

/// A valid mesh, and what the first level needs to know about it.
pub(crate) struct PreparedMesh {
    pub tolerances: Tolerances,
    mesh: Mesh,
    uv_grid: Option<Grid>,
    second_uv_grid: Option<Grid>,
    /// For each vertex, its *point*: the representative of all the vertices that were welded with it.
    points: Vec<u32>,
    /// Computed normals, three for each triangle. Empty if the mesh provides all its normals.
    corner_normals: Vec<AtomicU16>,
    /// The triangles that are not degenerate, group by group.
    order: Vec<u32>,
    /// For each point, the one group that uses it, or [`SHARED`].
    owners: Vec<AtomicU32>,
}

impl PreparedMesh {
    /// `image_sides` holds the longest side of each UV set's images, or 0.
    pub fn new(mesh: Mesh, options: &BuildOptions, image_sides: [u32; 2]) -> Result<Self, BuildError> {
        let mut source = Self::with_points_and_normals(mesh, options)?;
        source.uv_grid = grid::uv_grid(&source.mesh, &source.mesh.uvs, image_sides[0]);
        source.second_uv_grid = grid::uv_grid(&source.mesh, &source.mesh.second_uvs, image_sides[1]);
        source.order = source.spatial_order();
        if source.order.is_empty() {
            let Tolerances { precision, weld, .. } = source.tolerances;
            return Err(BuildError::AllDegenerate { precision, weld });
        }
        source.owners = source.find_owners();
        if tangle::is_tangled(&source) { Err(BuildError::Tangled) } else { Ok(source) }
    }

    /// The encoded normal that each corner of each triangle gets under the default options.
    pub fn corner_normals(mesh: &Mesh) -> Result<Vec<[u8; 2]>, BuildError> {
        let (positions, normals, triangles) = (mesh.positions.clone(), mesh.normals.clone(), mesh.triangles.clone());
        let shape = Mesh { positions, normals, triangles, ..Mesh::default() };
        let source = Self::with_points_and_normals(shape, &BuildOptions::default())?;
        let normal = |(corner, &vertex): (usize, &u32)| source.normal(vertex as usize, source.computed_normal(corner));
        Ok(mesh.triangles.as_flattened().iter().enumerate().map(normal).collect())
    }

    /// Validates and welds the mesh, and computes missing normals. It has no UV grids or groups yet.
    fn with_points_and_normals(mut mesh: Mesh, options: &BuildOptions) -> Result<Self, BuildError> {
        validate::validate(&mesh)?;
        if mesh.slots.par_iter().with_min_len(MIN_TASK_LEN).all(|&slot| slot == 0) {
            mesh.slots = Vec::new();
        }
        let tolerances = Tolerances::new(&mesh, options)?;
        let points = weld::weld(&mesh, &tolerances);
        let mut source = Self {
            tolerances,
            mesh,
            uv_grid: None,
            second_uv_grid: None,
            points,
            corner_normals: vec![],
            order: vec![],
            owners: vec![],
        };
        if (0..source.points.len())
            .into_par_iter()
            .with_min_len(MIN_TASK_LEN)
            .any(|at| source.given_normal(at).is_none())
        {
            source.corner_normals = normals::corner_normals(&source);
        }
        Ok(source)
    }

    pub fn layout(&self) -> Layout {
        Layout {
            position_exponent: self.tolerances.grid.exponent,
            uv_exponent: self.uv_grid.map(|grid| grid.exponent),
            colors: !self.mesh.colors.is_empty(),
            slots: !self.mesh.slots.is_empty(),
            second_uv_exponent: self.second_uv_grid.map(|grid| grid.exponent),
            tangents: !self.mesh.tangents.is_empty(),
        }
    }

    pub fn group_count(&self) -> usize {
        self.order.len().div_ceil(GROUP_TRIANGLES)
    }

    /// The triangles of one group of level 0, as indices into the mesh's triangles.
    pub fn group(&self, group: usize) -> &[u32] {
        &self.order[group * GROUP_TRIANGLES..self.order.len().min((group + 1) * GROUP_TRIANGLES)]
    }

    /// Re-indexes a group's triangles. `add_vertex` gets each quantised vertex, with whether another group shares its
    /// point, and returns the index to use for it.
    pub fn reindex(&self, triangles: &[u32], mut add_vertex: impl FnMut(Vertex, bool) -> u32) -> Vec<[u32; 3]> {
        let mut reindexed = Vec::with_capacity(triangles.len());
        let mut known = FxHashMap::with_capacity_and_hasher(triangles.len(), Default::default());
        for &triangle in triangles {
            let triangle = triangle as usize;
            let slot = self.mesh.slots.get(triangle).copied().unwrap_or(0);
            let corners = [0, 1, 2].map(|corner| {
                let vertex = self.mesh.triangles[triangle][corner];
                let computed = self.computed_normal(triangle * 3 + corner);
                let key = u64::from(vertex) | u64::from(computed) << 32 | u64::from(slot) << 48;
                *known.entry(key).or_insert_with(|| {
                    let point = self.points[vertex as usize];
                    let shared = self.owners[point as usize].load(Relaxed) == SHARED;
                    add_vertex(self.vertex(vertex as usize, computed, slot), shared)
                })
            });
            reindexed.push(corners);
        }
        reindexed
    }

    fn vertex(&self, vertex: usize, computed_normal: u16, slot: u16) -> Vertex {
        let normal = self.normal(vertex, computed_normal);
        let (tangent, mirrored) = self.mesh.tangents.get(vertex).map_or_else(Default::default, |&[x, y, z, w]| {
            // The encoder takes a tangent that is equal to its normal as one that follows the UVs.
            Vec3::new(x, y, z).try_normalize().map_or((normal, false), |tangent| (encode_normal(tangent), w < 0.0))
        });
        Vertex {
            position: self.position(self.points[vertex]),
            normal,
            slot,
            uv: self.uv_grid.map_or([0; 2], |grid| grid.snap(self.mesh.uvs[vertex])),
            color: self.mesh.colors.get(vertex).copied().unwrap_or_default(),
            second_uv: self.second_uv_grid.map_or([0; 2], |grid| grid.snap(self.mesh.second_uvs[vertex])),
            tangent,
            mirrored,
        }
    }

    fn normal(&self, vertex: usize, computed: u16) -> [u8; 2] {
        self.given_normal(vertex).map_or(computed.to_le_bytes(), |given| encode_normal(given.into()))
    }

    fn computed_normal(&self, corner: usize) -> u16 {
        self.corner_normals.get(corner).map_or(0, |normal| normal.load(Relaxed))
    }

    fn given_normal(&self, vertex: usize) -> Option<[f32; 3]> {
        self.mesh.normals.get(vertex).copied().filter(|normal| normal.iter().any(|part| part.is_normal()))
    }

    fn position(&self, point: u32) -> [i32; 3] {
        self.tolerances.grid.snap(self.mesh.positions[point as usize])
    }

    /// A vertex's unsnapped position, in grid steps. At that scale, products of lengths neither overflow nor underflow.
    fn in_steps(&self, vertex: u32) -> Vec3A {
        Vec3A::from(self.mesh.positions[vertex as usize]) * self.tolerances.grid.steps_per_unit as f32
    }

    /// A triangle's points, or `None` if it is degenerate.
    fn points_of(&self, vertices: [u32; 3]) -> Option<[u32; 3]> {
        let [a, b, c] = vertices.map(|vertex| self.points[vertex as usize]);
        (a != b && b != c && c != a).then_some([a, b, c])
    }

    /// Orders the triangles group by group. All triangles of a small component get the same sort position, so that it
    /// stays whole.
    fn spatial_order(&self) -> Vec<u32> {
        const DEGENERATE: u32 = u32::MAX;
        let triangles = &self.mesh.triangles;
        let components = UnionFind { parents: atomics(self.points.len(), |point| point) };
        let all_points =
            triangles.par_iter().with_min_len(MIN_TASK_LEN).filter_map(|&vertices| self.points_of(vertices));
        all_points.clone().for_each(|points| components.join_triangle(points));
        let sizes = atomics(self.points.len(), |_| 0);
        let is_small = |component: u32| sizes[component as usize].load(Relaxed) as usize <= SMALL_COMPONENT_TRIANGLES;
        // Stop counting once a component is large, or all threads would contend for one counter.
        all_points.map(|points| components.root(points[0])).filter(|&component| is_small(component)).for_each(
            |component| {
                sizes[component as usize].fetch_add(1, Relaxed);
            },
        );

        let item = |(index, &vertices): (usize, &[u32; 3])| {
            let Some(points) = self.points_of(vertices) else { return Item { at: [0; 3], index: DEGENERATE } };
            let component = components.root(points[0]);
            let corners = if is_small(component) { [component; 3] } else { points };
            Item::at_centroid(corners.map(|point| self.position(point)), index as u32)
        };
        let mut items: Vec<Item> = triangles.par_iter().enumerate().with_min_len(MIN_TASK_LEN).map(item).collect();
        drop((components, sizes));
        if items.par_iter().with_min_len(MIN_TASK_LEN).any(|item| item.index == DEGENERATE) {
            items.retain(|item| item.index != DEGENERATE);
        }
        split(&mut items, GROUP_TRIANGLES);
        items.par_iter().with_min_len(MIN_TASK_LEN).map(|item| item.index).collect()
    }

    fn find_owners(&self) -> Vec<AtomicU32> {
        let owners = atomics(self.points.len(), |_| UNOWNED);
        self.order.par_chunks(GROUP_TRIANGLES).enumerate().for_each(|(group, triangles)| {
            let group = group as u32;
            for vertex in triangles.iter().flat_map(|&triangle| self.mesh.triangles[triangle as usize]) {
                let owner = &owners[self.points[vertex as usize] as usize];
                if owner.load(Relaxed) != group && owner.compare_exchange(UNOWNED, group, Relaxed, Relaxed).is_err() {
                    owner.store(SHARED, Relaxed);
                }
            }
        });
        owners
    }
}

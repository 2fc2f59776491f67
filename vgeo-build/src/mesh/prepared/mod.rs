//! Prepares a mesh for the DAG: validates and welds it, computes missing normals, and splits it into the groups of
//! level 0.

mod normals;
pub(crate) mod stitches;
mod tangle;

use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

use glam::{Vec3, Vec3A};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vgeo_format::{GridBox, Layout, MAX_CLUSTER_TRIANGLES, Vertex, encode_normal};

use self::stitches::Stitches;
use super::borders::{self, BorderEdges};
use super::grid::{self, Grid, Tolerances};
use super::parallel::{MIN_TASK_LEN, atomics};
use super::positions::Positions;
use super::snapped::Snapped;
use super::weld::{self, Welded};
use super::{copies, flat_layers, layers, small_parts, validate, winding};
use crate::hints::BuildHints;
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
pub(crate) struct PreparedMesh<'a> {
    pub tolerances: Tolerances,
    pub snapped: Snapped,
    pub stitches: Stitches,
    /// How many triangles were turned to agree with their neighbours.
    pub flipped: u64,
    /// Whether every edge has an opposite.
    pub is_closed: bool,
    /// Whether over a tenth of the triangles lie outside the largest component.
    pub has_several_components: bool,
    mesh: Mesh,
    residuals: &'a [[f32; 3]],
    /// For each triangle, the signed [gap](layers::Layered::gap) to the nearest other layer in grid steps, or infinity.
    /// Empty if the mesh has no layers.
    layer_gaps: Vec<f32>,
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

impl<'a> PreparedMesh<'a> {
    pub fn new(mut mesh: Mesh, options: &BuildOptions, hints: &BuildHints<'a>) -> Result<Self, BuildError> {
        validate::validate(&mesh)?;
        if mesh.slots.par_iter().with_min_len(MIN_TASK_LEN).all(|&slot| slot == 0) {
            mesh.slots = Vec::new();
        }
        let tolerances = Tolerances::new(&mesh, options, hints.default_precision)?;
        copies::remove_surplus_copies(&mut mesh);
        let positions = Positions { rounded: &mesh.positions, residuals: hints.residuals };
        let layers = layers::find_layers(&mesh, positions, hints.slots, tolerances.diagonal);
        let mut details = Vec::new();
        if options.precision.is_none() {
            details = small_parts::small_parts(&mesh, positions, &tolerances)?;
            details.extend(flat_layers::flat_layers(&mesh, &tolerances));
            details.extend(layers::close_layers(&mesh, &layers, &tolerances));
        }
        let snapped = Snapped::new(&mesh, positions, &tolerances, &details);
        drop(details);

        let Welded { points, is_border } = weld::weld(&mesh, positions, &snapped, &tolerances);
        let mut edges = BorderEdges::new(&mesh.triangles, &points, &is_border);
        let flipped = if hints.may_flip { winding::orient(&mut mesh, &points, &is_border, &edges) } else { 0 };
        if flipped > 0 {
            edges = BorderEdges::new(&mesh.triangles, &points, &is_border);
        }
        let mut open_edges = edges.open();
        let is_closed = open_edges.is_empty();
        if open_edges.len() > stitches::max_open_edges(mesh.triangles.len()) {
            open_edges = Vec::new();
        }
        drop((edges, is_border));

        let steps_per_unit = snapped.grid.steps_per_unit;
        let mut source = Self::with_normals(mesh, hints.residuals, tolerances, snapped, points);
        (source.flipped, source.is_closed) = (flipped, is_closed);
        source.layer_gaps = layers::gaps_by_triangle(&layers, source.mesh.triangles.len(), steps_per_unit);
        source.uv_grid = grid::uv_grid(&source.mesh, &source.mesh.uvs, hints.image_sides[0]);
        source.second_uv_grid = grid::uv_grid(&source.mesh, &source.mesh.second_uvs, hints.image_sides[1]);
        (source.order, source.has_several_components) = source.spatial_order();
        if source.order.is_empty() {
            let Tolerances { precision, weld, .. } = source.tolerances;
            return Err(BuildError::AllDegenerate { precision, weld });
        }
        source.owners = source.find_owners();
        if tangle::is_tangled(&source) {
            return Err(BuildError::Tangled);
        }
        let widest_crack = tolerances.diagonal * borders::GAP_PER_DIAGONAL * steps_per_unit;
        source.stitches = Stitches::find(&open_edges, &source.snapped.cells, &source.owners, widest_crack);
        Ok(source)
    }

    /// The encoded normal that each corner of each triangle gets under the default options.
    pub fn corner_normals(mesh: &Mesh) -> Result<Vec<[u8; 2]>, BuildError> {
        let (positions, normals, triangles) = (mesh.positions.clone(), mesh.normals.clone(), mesh.triangles.clone());
        let shape = Mesh { positions, normals, triangles, ..Mesh::default() };
        let (tolerances, snapped, Welded { points, .. }) = weld_by_default(&shape)?;
        let source = Self::with_normals(shape, &[], tolerances, snapped, points);
        let normal = |(corner, &vertex): (usize, &u32)| source.normal(vertex as usize, source.computed_normal(corner));
        Ok(mesh.triangles.as_flattened().iter().enumerate().map(normal).collect())
    }

    /// Computes a welded mesh's missing normals. It has no UV grids or groups yet.
    fn with_normals(
        mesh: Mesh,
        residuals: &'a [[f32; 3]],
        tolerances: Tolerances,
        snapped: Snapped,
        points: Vec<u32>,
    ) -> Self {
        let mut source = Self {
            tolerances,
            snapped,
            stitches: Stitches::default(),
            flipped: 0,
            is_closed: false,
            has_several_components: false,
            mesh,
            residuals,
            layer_gaps: vec![],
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
        source
    }

    /// The signed gap between a triangle and the nearest other layer, in grid steps, if one is known.
    pub fn layer_gap(&self, triangle: u32) -> Option<f32> {
        self.layer_gaps.get(triangle as usize).copied().filter(|gap| gap.is_finite())
    }

    pub fn layout(&self) -> Layout {
        Layout {
            position_exponent: self.snapped.grid.exponent,
            uv_exponent: self.uv_grid.map(|grid| grid.exponent),
            colors: !self.mesh.colors.is_empty(),
            slots: !self.mesh.slots.is_empty(),
            second_uv_exponent: self.second_uv_grid.map(|grid| grid.exponent),
            tangents: !self.mesh.tangents.is_empty(),
        }
    }

    /// The box around the points that triangles use.
    pub fn bounds(&self) -> GridBox {
        let used = self.snapped.cells.par_iter().zip(&self.owners).with_min_len(MIN_TASK_LEN);
        let used = used.filter(|(_, owner)| owner.load(Relaxed) != UNOWNED);
        used.map(|(&cell, _)| GridBox::around([cell])).reduce(|| GridBox::EMPTY, GridBox::union)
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
            let slot = self.mesh.slot_of(triangle);
            let mut corners = self.mesh.triangles[triangle];
            for (corner, vertex) in corners.iter_mut().enumerate() {
                let computed = self.computed_normal(triangle * 3 + corner);
                let key = u64::from(*vertex) | u64::from(computed) << 32 | u64::from(slot) << 48;
                *vertex = *known.entry(key).or_insert_with(|| {
                    let point = self.points[*vertex as usize];
                    let shared = self.owners[point as usize].load(Relaxed) == SHARED;
                    add_vertex(self.vertex(*vertex as usize, computed, slot), shared)
                });
            }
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
        self.snapped.cells[point as usize]
    }

    /// The vector between two vertices before snapping, in grid steps. At that scale, products of lengths neither
    /// overflow nor underflow.
    fn edge_in_steps(&self, from: u32, to: u32) -> Vec3A {
        let positions = Positions { rounded: &self.mesh.positions, residuals: self.residuals };
        positions.edge(from, to) * self.snapped.grid.steps_per_unit as f32
    }

    /// A triangle's points, or `None` if it is degenerate.
    fn points_of(&self, vertices: [u32; 3]) -> Option<[u32; 3]> {
        let [a, b, c] = vertices.map(|vertex| self.points[vertex as usize]);
        (a != b && b != c && c != a).then_some([a, b, c])
    }

    /// Orders the triangles group by group. All triangles of a small component get the same sort position, so that it
    /// stays whole. Also returns [`Self::has_several_components`].
    fn spatial_order(&self) -> (Vec<u32>, bool) {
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
        let sample = grid::sample_indices(triangles.len()).take(256).filter_map(|at| self.points_of(triangles[at]));
        let mut roots = Vec::from_iter(sample.map(|points| components.root(points[0])));
        roots.sort_unstable();
        let has_several = roots.chunk_by(u32::eq).all(|run| 10 * run.len() < 9 * roots.len());
        drop((components, sizes));
        if items.par_iter().with_min_len(MIN_TASK_LEN).any(|item| item.index == DEGENERATE) {
            items.retain(|item| item.index != DEGENERATE);
        }
        split(&mut items, GROUP_TRIANGLES);
        (items.par_iter().with_min_len(MIN_TASK_LEN).map(|item| item.index).collect(), has_several)
    }

    fn find_owners(&self) -> Vec<AtomicU32> {
        let owners = atomics(self.points.len(), |_| UNOWNED);
        self.order.par_chunks(GROUP_TRIANGLES).enumerate().for_each(|(group, triangles)| {
            let group = group as u32;
            for vertex in triangles.iter().flat_map(|&triangle| self.mesh.triangles[triangle as usize]) {
                let owner = &owners[self.points[vertex as usize] as usize];
                if ![group, SHARED].contains(&owner.load(Relaxed))
                    && owner.compare_exchange(UNOWNED, group, Relaxed, Relaxed).is_err()
                {
                    owner.store(SHARED, Relaxed);
                }
            }
        });
        owners
    }
}

/// Validates a mesh, and welds it on its default grid.
fn weld_by_default(mesh: &Mesh) -> Result<(Tolerances, Snapped, Welded), BuildError> {
    validate::validate(mesh)?;
    let tolerances = Tolerances::new(mesh, &BuildOptions::default(), None)?;
    let positions = Positions { rounded: &mesh.positions, residuals: &[] };
    let snapped = Snapped::new(mesh, positions, &tolerances, &[]);
    let welded = weld::weld(mesh, positions, &snapped, &tolerances);
    Ok((tolerances, snapped, welded))
}

/// The edges that only one triangle has, once the mesh is welded. Their ends are vertices of the mesh.
#[cfg(feature = "import")]
pub(crate) fn open_edges(mesh: &Mesh) -> Result<Vec<borders::Edge>, BuildError> {
    let (.., Welded { points, is_border }) = weld_by_default(mesh)?;
    Ok(BorderEdges::new(&mesh.triangles, &points, &is_border).open())
}

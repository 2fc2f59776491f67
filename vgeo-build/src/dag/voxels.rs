//! Voxelises triangles, and finds the faces of the solid that they enclose.

use glam::{IVec3, Vec3A};

use crate::box_tree::aabb;

/// The most cells in a grid.
const MAX_CELLS: f32 = (1 << 20) as f32;
/// Triangles are sampled this many times along the side of a cell.
const SAMPLES_PER_CELL: f32 = 2.5;
const EMPTY: u32 = u32::MAX;
const OUTSIDE: u32 = u32::MAX - 1;

pub(super) struct Voxels {
    /// The side of a cell.
    pub side: f32,
    origin: Vec3A,
    size: IVec3,
    /// For each cell, the head of its list in `entries`, [`OUTSIDE`], or [`EMPTY`] if it is enclosed.
    cells: Vec<u32>,
    /// A triangle, and the next entry of its cell.
    entries: Vec<(u32, u32)>,
}

/// A square between a solid cell and the outside.
pub(super) struct Face {
    /// Counter-clockwise from the outside. A corner has the coordinates of the cell that it is the least corner of.
    pub corners: [IVec3; 4],
    pub normal: Vec3A,
}

impl Voxels {
    /// The cells have a side of at least `side`. There must be a triangle.
    pub fn new(triangles: &[[Vec3A; 3]], mut side: f32) -> Self {
        let [min, max] = aabb(triangles.as_flattened().iter().copied(), 0.0);
        // There are two layers of empty cells all around, so that no neighbour of an outside face is out of range.
        let size = |side: f32| ((max - min) / side).floor() + 5.0;
        while size(side).element_product() > MAX_CELLS {
            side *= 1.1;
        }
        let (origin, size) = ((min + max - size(side) * side) / 2.0, size(side).as_ivec3());
        let cells = vec![EMPTY; size.element_product() as usize];
        let mut voxels = Self { side, origin, size, cells, entries: Vec::new() };
        (0..).zip(triangles).for_each(|(index, &corners)| voxels.add(index, corners));
        voxels.flood_outside();
        voxels
    }

    fn index(&self, cell: IVec3) -> usize {
        ((cell.z * self.size.y + cell.y) * self.size.x + cell.x) as usize
    }

    fn add(&mut self, triangle: u32, corners: [Vec3A; 3]) {
        let mut corners = corners.map(|corner| (corner - self.origin) / self.side);
        // Sweep lines parallel to the shortest edge, so that a sliver takes few samples.
        let opposite = [1, 2, 0].map(|at| corners[at].distance_squared(corners[(at + 1) % 3]));
        corners.rotate_left(Vec3A::from(opposite).min_position());
        let [apex, b, c] = corners;
        let steps = |length: f32| (length * SAMPLES_PER_CELL) as u32 + 1;
        let lines = steps(apex.distance(b).max(apex.distance(c)));
        for line in 0..=lines {
            let [from, to] = [b, c].map(|end| apex.lerp(end, line as f32 / lines as f32));
            let samples = steps(from.distance(to));
            for sample in 0..=samples {
                let cell = self.index(from.lerp(to, sample as f32 / samples as f32).as_ivec3());
                if self.entries.get(self.cells[cell] as usize).is_none_or(|entry| entry.0 != triangle) {
                    self.entries.push((triangle, self.cells[cell]));
                    self.cells[cell] = self.entries.len() as u32 - 1;
                }
            }
        }
    }

    fn flood_outside(&mut self) {
        let strides = [1, self.size.x, self.size.x * self.size.y].map(|stride| stride as usize);
        // A step that wraps around the grid's side goes from one empty outer cell to another.
        let mut pending = vec![0];
        while let Some(cell) = pending.pop() {
            for next in strides.into_iter().flat_map(|stride| [cell + stride, usize::wrapping_sub(cell, stride)]) {
                if self.cells.get(next) == Some(&EMPTY) {
                    self.cells[next] = OUTSIDE;
                    pending.push(next);
                }
            }
        }
    }

    pub fn position(&self, corner: IVec3) -> Vec3A {
        self.origin + corner.as_vec3a() * self.side
    }

    /// The triangles in the eight cells around a corner. Some come more than once.
    pub fn triangles_around(&self, corner: IVec3) -> impl Iterator<Item = u32> {
        (0..8).flat_map(move |at| {
            let first = self.cells[self.index(corner - IVec3::new(at & 1, at >> 1 & 1, at >> 2))];
            let entry = |index: u32| self.entries.get(index as usize);
            std::iter::successors(entry(first), move |last| entry(last.1)).map(|entry| entry.0)
        })
    }

    pub fn faces(&self) -> Vec<Face> {
        let mut faces = Vec::new();
        for index in (0..self.cells.len()).filter(|&index| self.cells[index] < OUTSIDE) {
            let (row, x) = (index as i32 / self.size.x, index as i32 % self.size.x);
            let cell = IVec3::new(x, row % self.size.y, row / self.size.y);
            for axis in 0..3 {
                let [out, u, v] = [0, 1, 2].map(|step| IVec3::AXES[(axis + step) % 3]);
                for (normal, start, u, v) in [(out, cell + out, u, v), (-out, cell, v, u)] {
                    if self.cells[self.index(cell + normal)] == OUTSIDE {
                        faces.push(Face {
                            corners: [start, start + u, start + u + v, start + v],
                            normal: normal.as_vec3a(),
                        });
                    }
                }
            }
        }
        faces
    }
}

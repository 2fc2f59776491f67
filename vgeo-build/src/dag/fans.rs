//! The triangles around each point of a patch, as linked lists that a collapse can splice.

use super::patch::Patch;
use crate::hash::border_balance;

const END: u32 = u32::MAX;

/// One corner of a triangle, with the points that follow and precede it.
#[derive(Clone, Copy, Default)]
pub(super) struct Corner {
    /// The triangle's index times four, plus the corner's index within it.
    index: u32,
    pub vertex: u32,
    pub next: u32,
    pub previous: u32,
    /// The vertices that its triangle has at those two points.
    pub next_vertex: u32,
    pub previous_vertex: u32,
}

impl Corner {
    /// The vertex that its triangle has at `point`, which is one of the other two.
    pub fn vertex_at(&self, point: u32) -> u32 {
        if self.next == point { self.next_vertex } else { self.previous_vertex }
    }
}

#[derive(Clone, Copy)]
struct Triangle {
    /// The three points, and the first two again, so that finding a corner's neighbours needs no modulo.
    points: [u32; 5],
    /// Their vertices, likewise.
    vertices: [u32; 5],
    /// For each corner, the next in its point's list.
    links: [u32; 3],
    alive: bool,
}

pub(super) struct Fans {
    triangles: Vec<Triangle>,
    first: Vec<u32>,
    /// For each point, the sum of [`border_balance`] over its corners. It is non-zero only on a border.
    balance: Vec<u32>,
    /// Whether a point has several vertices.
    seams: Vec<bool>,
    pub alive: usize,
}

impl Fans {
    pub fn new(patch: &Patch) -> Self {
        let (mut first, mut balance) = (vec![END; patch.points.len()], vec![0u32; patch.points.len()]);
        let link = |(index, &vertices): (usize, &[u32; 3])| {
            let [a, b, c] = patch.points_of(vertices);
            let (points, mut links) = ([a, b, c, a, b], [END; 3]);
            for which in 0..3 {
                let point = points[which] as usize;
                links[which] = std::mem::replace(&mut first[point], (4 * index + which) as u32);
                balance[point] = balance[point].wrapping_add(border_balance(points[which + 1], points[which + 2]));
            }
            let [a, b, c] = vertices;
            Triangle { points, vertices: [a, b, c, a, b], links, alive: true }
        };
        let triangles = patch.triangles.iter().enumerate().map(link).collect();
        let mut seams = vec![false; patch.points.len()];
        (0..).zip(&patch.points).for_each(|(vertex, &point)| seams[point as usize] |= vertex != point);
        Self { triangles, first, balance, seams, alive: patch.triangles.len() }
    }

    /// Whether the point lay on a border of the patch at the start.
    pub fn is_open(&self, point: usize) -> bool {
        self.balance[point] != 0
    }

    pub fn has_seam(&self, point: usize) -> bool {
        self.seams[point]
    }

    pub fn mark_seam(&mut self, point: usize) {
        self.seams[point] = true;
    }

    /// Iterates over a point's corners, with whether each one's triangle still exists. Removed triangles stay in the
    /// list, as unlinking them would cost more.
    #[inline(always)]
    fn walk(&self, point: u32) -> impl Iterator<Item = (Corner, bool)> {
        let mut index = self.first[point as usize];
        std::iter::from_fn(move || {
            let (triangle, which) = (self.triangles.get(index as usize / 4)?, (index as usize % 4).min(2));
            let (next, previous) = (triangle.points[which + 1], triangle.points[which + 2]);
            let (next_vertex, previous_vertex) = (triangle.vertices[which + 1], triangle.vertices[which + 2]);
            let corner =
                Corner { index, vertex: triangle.vertices[which], next, previous, next_vertex, previous_vertex };
            index = triangle.links[which];
            Some((corner, triangle.alive))
        })
    }

    #[inline(always)]
    pub fn around(&self, point: u32) -> impl Iterator<Item = Corner> {
        self.walk(point).filter_map(|(corner, alive)| alive.then_some(corner))
    }

    /// Writes the point's corners to the start of `fan`, which has room for all, and counts them.
    #[inline(always)]
    pub fn gather(&self, point: u32, fan: &mut [Corner]) -> usize {
        let mut count = 0;
        for (corner, alive) in self.walk(point) {
            // Branchless: a removed triangle's corner is overwritten by the next.
            fan[count] = corner;
            count += usize::from(alive);
        }
        count
    }

    /// A buffer that is large enough for any fan.
    pub fn scratch(&self) -> Vec<Corner> {
        vec![Corner::default(); self.triangles.len() + 1]
    }

    /// Moves a corner to `point`, where it becomes `vertex`. A triangle that has that point already is removed.
    #[inline(always)]
    pub fn move_corner(&mut self, corner: &Corner, point: u32, vertex: u32) {
        let (triangle, which) = (&mut self.triangles[corner.index as usize / 4], (corner.index as usize % 4).min(2));
        let stays = (corner.next != point) & (corner.previous != point);
        triangle.alive = stays;
        self.alive -= usize::from(!stays);
        (triangle.points[which], triangle.vertices[which]) = (point, vertex);
        // Update the repeated copy without a branch. The third point has none, so it is written twice.
        (triangle.points[[3, 4, 2][which]], triangle.vertices[[3, 4, 2][which]]) = (point, vertex);
        let first = &mut self.first[point as usize];
        triangle.links[which] = *first;
        *first = if stays { corner.index } else { *first };
    }

    pub fn remove(&mut self, triangle: usize) {
        let triangle = &mut self.triangles[triangle];
        if triangle.alive {
            triangle.alive = false;
            self.alive -= 1;
        }
    }

    /// The vertices of the triangles that remain.
    pub fn remaining(&self) -> Vec<[u32; 3]> {
        let (mut remaining, mut count) = (vec![[0; 3]; self.alive + 1], 0);
        for triangle in &self.triangles {
            remaining[count] = [0, 1, 2].map(|corner| triangle.vertices[corner]);
            count += usize::from(triangle.alive);
        }
        remaining.truncate(count);
        remaining
    }
}

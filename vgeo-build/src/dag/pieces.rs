//! The connected pieces of a patch.

use super::SMALL_PIECE;
use super::patch::Patch;
use crate::union_find::UnionFind;

/// Triangles that are joined through points.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// Its first point.
    pub point: u32,
    pub triangles: usize,
    /// Whether it continues in another group.
    pub locked: bool,
}

impl Piece {
    pub fn is_small(&self) -> bool {
        self.triangles <= SMALL_PIECE
    }

    /// Whether its area is looked after: it is not just this group's share of a large surface.
    pub fn is_watched(&self) -> bool {
        self.triangles > 0 && (self.is_small() || !self.locked)
    }
}

pub(super) struct Pieces {
    pub all: Vec<Piece>,
    /// For each point, its piece.
    labels: Vec<u32>,
}

impl Pieces {
    /// The pieces, if there are several.
    pub fn new(patch: &Patch) -> Option<Self> {
        let mut sets = UnionFind::default();
        sets.reset(patch.points.len());
        patch.triangles.iter().for_each(|&triangle| sets.join_triangle(patch.points_of(triangle)));
        let mut pieces = Self { all: Vec::new(), labels: Vec::with_capacity(patch.points.len()) };
        for (&point, &locked) in patch.points.iter().zip(&patch.locked) {
            // A root is its set's least member, so it is labelled before the others.
            let label = pieces.labels.get(sets.root(point) as usize).copied().unwrap_or_else(|| {
                pieces.all.push(Piece { point, triangles: 0, locked });
                pieces.all.len() as u32 - 1
            });
            pieces.all[label as usize].locked |= locked;
            pieces.labels.push(label);
        }
        (pieces.all.len() > 1).then(|| {
            patch
                .triangles
                .iter()
                .for_each(|triangle| pieces.all[pieces.labels[triangle[0] as usize] as usize].triangles += 1);
            pieces
        })
    }

    pub fn label(&self, point: u32) -> usize {
        self.labels[point as usize] as usize
    }

    pub fn of(&self, point: u32) -> Piece {
        self.all[self.label(point)]
    }

    /// Sorts triangles over the patch's vertices by piece.
    pub fn sort(&self, patch: &Patch, unsorted: &[[u32; 3]]) -> Buckets {
        let label = |triangle: &[u32; 3]| self.label(patch.points[triangle[0] as usize]);
        let mut starts = vec![0; self.all.len() + 1];
        unsorted.iter().for_each(|triangle| starts[label(triangle)] += 1);
        (1..starts.len()).for_each(|piece| starts[piece] += starts[piece - 1]);
        let mut indices = vec![0; unsorted.len()];
        for (index, triangle) in unsorted.iter().enumerate().rev() {
            starts[label(triangle)] -= 1;
            indices[starts[label(triangle)]] = index as u32;
        }
        let triangles = indices.iter().map(|&index| patch.points_of(unsorted[index as usize])).collect();
        Buckets { triangles, indices, starts }
    }
}

/// Triangles by piece.
pub(super) struct Buckets {
    triangles: Vec<[u32; 3]>,
    indices: Vec<u32>,
    starts: Vec<usize>,
}

impl Buckets {
    /// A piece's triangles, as points.
    pub fn triangles(&self, piece: usize) -> &[[u32; 3]] {
        &self.triangles[self.starts[piece]..self.starts[piece + 1]]
    }

    /// Where they were before sorting.
    pub fn indices(&self, piece: usize) -> &[u32] {
        &self.indices[self.starts[piece]..self.starts[piece + 1]]
    }
}

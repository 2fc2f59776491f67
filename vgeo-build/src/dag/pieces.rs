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
}

pub(super) struct Pieces {
    pub all: Vec<Piece>,
    /// For each point, its piece.
    pub labels: Vec<u32>,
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

    pub fn of(&self, point: u32) -> Piece {
        self.all[self.labels[point as usize] as usize]
    }
}

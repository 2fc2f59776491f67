//! Which texels of an image the triangles of a scene use.

mod raster;

use std::ops::Range;

use glam::UVec2;
use vgeo_format::Sampling;

/// How many texels past a triangle keep the source's values: one for a bilinear tap, and one for the rounding of UVs.
const REACH_TEXELS: i32 = 2;

/// How a texel is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Usage {
    /// Not at all.
    Unused,
    /// No triangle touches it, but a filter may read it.
    Reachable,
    /// A triangle touches it, but not all four of its neighbours.
    Edge,
    /// Triangles touch it and its neighbours.
    Inside,
}

/// The texels of an image that triangles touch. An empty one counts as full, since a texture needs some texel.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Coverage {
    size: UVec2,
    /// The start and end of each run of texels, numbered row by row. They are sorted, and no two touch.
    runs: Vec<[u32; 2]>,
}

impl Coverage {
    /// What triangles with these UVs touch in an image of `size`, under `sampling`'s transform and wrap modes.
    ///
    /// Where triangles overlap so often that this would take long, it is the whole image.
    ///
    /// # Panics
    /// If a side is 0 or over [`MAX_TEXTURE_SIDE`](vgeo_format::texture::MAX_TEXTURE_SIDE).
    pub fn of_triangles(size: UVec2, sampling: &Sampling, triangles: impl IntoIterator<Item = [[f32; 2]; 3]>) -> Self {
        assert!(vgeo_format::texture::TileGrid::new(size).is_some(), "no texture is {size} texels");
        raster::touched_runs(size, sampling, triangles).map_or(Self::full(size), |runs| Self { size, runs })
    }

    /// All of an image.
    pub fn full(size: UVec2) -> Self {
        Self { size, runs: vec![[0, size.x.saturating_mul(size.y)]] }
    }

    /// The image's size.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// Whether no texel is touched.
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// The start and end of each run of touched texels, which are numbered row by row.
    pub fn runs(&self) -> &[[u32; 2]] {
        &self.runs
    }

    /// Adds the texels of `other`.
    ///
    /// # Panics
    /// If that is of another size.
    pub fn add(&mut self, other: &Self) {
        assert_eq!(self.size, other.size);
        self.runs.extend(&other.runs);
        // The stable sort merges two sorted halves in linear time.
        self.runs.sort();
        self.runs.dedup_by(|next, run| {
            let touches = next[0] <= run[1];
            if touches {
                run[1] = run[1].max(next[1]);
            }
            touches
        });
        self.runs.shrink_to_fit();
    }

    /// The touched columns of row `y`, which wraps around.
    fn row_runs(&self, y: i32) -> impl Iterator<Item = Range<i32>> {
        let first = y.rem_euclid(self.size.y as i32) as u32 * self.size.x;
        let end = first + self.size.x;
        let runs = self.runs[self.runs.partition_point(|run| run[1] <= first)..].iter();
        runs.take_while(move |run| run[0] < end)
            .map(move |run| (run[0].max(first) - first) as i32..(run[1].min(end) - first) as i32)
    }

    /// The columns of row `y` that are not touched.
    fn row_gaps(&self, y: i32) -> impl Iterator<Item = Range<i32>> {
        let width = self.size.x as i32;
        let mut start = 0;
        let gap_before = move |run: Range<i32>| std::mem::replace(&mut start, run.end)..run.start;
        self.row_runs(y).chain(std::iter::once(width..width)).map(gap_before).filter(|gap| !gap.is_empty())
    }

    pub(super) fn row_usage(&self, y: u32) -> Vec<Usage> {
        let y = y as i32;
        let mut row = vec![Usage::Unused; self.size.x as usize];
        for run in (y - REACH_TEXELS..=y + REACH_TEXELS).flat_map(|near| self.row_runs(near)) {
            update_wrapping(&mut row, run.start - REACH_TEXELS..run.end + REACH_TEXELS, |_| Usage::Reachable);
        }
        for run in self.row_runs(y) {
            update_wrapping(&mut row, run, |_| Usage::Inside);
        }
        let widened_gaps = self.row_gaps(y).map(|gap| gap.start - 1..gap.end + 1);
        for gap in widened_gaps.chain(self.row_gaps(y - 1)).chain(self.row_gaps(y + 1)) {
            update_wrapping(&mut row, gap, |usage| if usage == Usage::Inside { Usage::Edge } else { usage });
        }
        row
    }
}

/// Changes `columns` of a row. They may pass its ends by a few texels, and then wrap around.
fn update_wrapping(row: &mut [Usage], columns: Range<i32>, change: impl Fn(Usage) -> Usage) {
    let width = row.len() as i32;
    for usage in &mut row[columns.start.max(0) as usize..columns.end.min(width) as usize] {
        *usage = change(*usage);
    }
    for x in (columns.start..0).chain(width..columns.end) {
        let usage = &mut row[x.rem_euclid(width) as usize];
        *usage = change(*usage);
    }
}

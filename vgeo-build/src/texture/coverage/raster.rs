//! Rasterises triangles conservatively in UV space: a texel counts if any part of a triangle lies in it.

use std::hash::BuildHasher;

use glam::{BVec2, DAffine2, DVec2, UVec2, Vec2};
use rustc_hash::FxBuildHasher;
use vgeo_format::{Sampling, Wrap};

/// A triangle must enter a texel by this much, so that an island that ends on a texel's edge stays out of the next.
const TOLERANCE_TEXELS: f64 = 1.0 / 64.0;
/// Past this many texels from the image, a coordinate is too coarse to tell which texel it means.
const MAX_COORDINATE: f64 = 1e9;
/// The size of the hash table that finds triangles with the same UVs as an earlier one, as leaves and bricks have.
const RECENT_TRIANGLES: usize = 256;

/// The runs of touched texels, or `None` if the whole image should count as touched.
pub(super) fn touched_runs(
    size: UVec2,
    sampling: &Sampling,
    triangles: impl IntoIterator<Item = [[f32; 2]; 3]>,
) -> Option<Vec<[u32; 2]>> {
    let texel_from_uv =
        DAffine2::from_scale(size.as_dvec2()) * DAffine2::from_cols_array(&sampling.transform.map(f64::from));
    let mut bitmap = Bitmap { size, wrap: sampling.wrap, rows: vec![Vec::new(); size.y as usize], work: 0 };
    // Triangles that overlap heavily, as when each shows the whole image, run out of this allowance.
    let mut allowance = u64::from(size.element_product()) + (1 << 20);
    let mut recent = [None; RECENT_TRIANGLES];
    for uvs in triangles {
        let bits = uvs.map(|uv| uv.map(f32::to_bits));
        if recent[FxBuildHasher.hash_one(bits) as usize % RECENT_TRIANGLES].replace(bits) == Some(bits) {
            continue;
        }
        let corners = uvs.map(|uv| texel_from_uv.transform_point2(Vec2::from(uv).as_dvec2()));
        allowance += 128;
        if bitmap.work > allowance
            || !corners.iter().all(|corner| corner.abs().cmplt(DVec2::splat(MAX_COORDINATE)).all())
        {
            return None;
        }
        bitmap.add_triangle(corners);
    }
    Some(bitmap.runs())
}

struct Bitmap {
    size: UVec2,
    wrap: [Wrap; 2],
    /// A bit for each texel. A row is allocated when it is first touched.
    rows: Vec<Vec<u64>>,
    /// How many words have been written.
    work: u64,
}

impl Bitmap {
    fn add_triangle(&mut self, mut corners: [DVec2; 3]) {
        // Moved by whole repeats toward the image, most triangles need no wrapping row by row.
        let repeats = BVec2::from(self.wrap.map(|wrap| wrap == Wrap::Repeat));
        let copy = DVec2::from((corners[0] / self.size.as_dvec2()).to_array().map(|copy| floor(copy) as f64));
        let shift = DVec2::select(repeats, copy * self.size.as_dvec2(), DVec2::ZERO);
        corners = corners.map(|corner| corner - shift);
        corners.sort_unstable_by(|a, b| a.y.total_cmp(&b.y));
        let [top, middle, bottom] = corners;
        let [first_row, last_row] = texel_span(top.y, bottom.y);
        if last_row - first_row > 4 * i64::from(self.size.y) {
            // It passes over the image many times, so take its bounding box.
            let columns = texel_span(top.x.min(middle.x).min(bottom.x), top.x.max(middle.x).max(bottom.x));
            for [first, last] in wrap_span([first_row, last_row], self.size.y, self.wrap[1]).into_iter().flatten() {
                (first..=last).for_each(|y| self.add_span(y, columns));
            }
            return;
        }

        let slope = |from: DVec2, to: DVec2| if to.y > from.y { (to.x - from.x) / (to.y - from.y) } else { 0.0 };
        let (long, upper, lower) = (slope(top, bottom), slope(top, middle), slope(middle, bottom));
        // The least and greatest x where the triangle crosses the line at `y`.
        let crossing = |y: f64| {
            let on_long = top.x + (y - top.y) * long;
            let on_short = middle.x + (y - middle.y) * if y < middle.y { upper } else { lower };
            [on_long.min(on_short), on_long.max(on_short)]
        };
        let middle_row = floor(middle.y).clamp(first_row, last_row);
        let mut above = [top.x; 2];
        for y in first_row..=last_row {
            let below = if y == last_row { [bottom.x; 2] } else { crossing((y + 1) as f64) };
            let (mut left, mut right) = (above[0].min(below[0]), above[1].max(below[1]));
            if y == middle_row {
                (left, right) = (left.min(middle.x), right.max(middle.x));
            }
            self.add_span(wrap_texel(y, self.size.y, self.wrap[1]), texel_span(left, right));
            above = below;
        }
    }

    fn add_span(&mut self, y: u32, columns: [i64; 2]) {
        let row = &mut self.rows[y as usize];
        if row.is_empty() {
            *row = vec![0; self.size.x.div_ceil(64) as usize];
        }
        for [first, last] in wrap_span(columns, self.size.x, self.wrap[0]).into_iter().flatten() {
            let (first_word, last_word) = (first as usize / 64, last as usize / 64);
            let (from_first, up_to_last) = (u64::MAX << (first % 64), u64::MAX >> (63 - last % 64));
            if first_word == last_word {
                row[first_word] |= from_first & up_to_last;
            } else {
                row[first_word] |= from_first;
                row[first_word + 1..last_word].fill(u64::MAX);
                row[last_word] |= up_to_last;
            }
            self.work += (last_word - first_word + 1) as u64;
        }
    }

    fn runs(&self) -> Vec<[u32; 2]> {
        let mut runs: Vec<[u32; 2]> = Vec::new();
        for (y, row) in self.rows.iter().enumerate() {
            for (word_index, &word) in row.iter().enumerate() {
                let word_start = y as u32 * self.size.x + 64 * word_index as u32;
                let mut bits = word;
                while bits != 0 {
                    let first = bits.trailing_zeros();
                    let end = first + (bits >> first).trailing_ones();
                    match runs.last_mut() {
                        Some(run) if run[1] == word_start + first => run[1] = word_start + end,
                        _ => runs.push([word_start + first, word_start + end]),
                    }
                    bits &= u64::MAX.unbounded_shl(end);
                }
            }
        }
        runs
    }
}

/// The first and last texel that an interval touches. There is always one.
fn texel_span(from: f64, to: f64) -> [i64; 2] {
    let first = floor(from + TOLERANCE_TEXELS);
    [first, floor(to - TOLERANCE_TEXELS).max(first)]
}

/// For magnitudes under 2⁵¹. `f64::floor` is a library call on baseline x86, and `as` is slow because it saturates.
fn floor(value: f64) -> i64 {
    // Adding this rounds to a whole number, which is then in the low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let shifted = value + ROUNDER;
    shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64 - i64::from(value < shifted - ROUNDER)
}

fn wrap_texel(texel: i64, side: u32, wrap: Wrap) -> u32 {
    let side = i64::from(side);
    let wrapped = match wrap {
        _ if (0..side).contains(&texel) => texel,
        Wrap::Repeat => texel.rem_euclid(side),
        Wrap::Clamp => texel.clamp(0, side - 1),
        Wrap::Mirror => texel.rem_euclid(2 * side).min((-1 - texel).rem_euclid(2 * side)),
    };
    wrapped as u32
}

/// The one or two spans inside the image that a span's texels wrap to.
fn wrap_span([first, last]: [i64; 2], side: u32, wrap: Wrap) -> [Option<[u32; 2]>; 2] {
    if first >= 0 && last < i64::from(side) {
        return [Some([first as u32, last as u32]), None];
    }
    let [a, b] = [first, last].map(|texel| wrap_texel(texel, side, wrap));
    let [first_copy, last_copy] = [first, last].map(|texel| texel.div_euclid(side.into()));
    match (wrap, last_copy - first_copy) {
        (Wrap::Clamp, _) | (_, 0) => [Some([a.min(b), a.max(b)]), None],
        (Wrap::Repeat, 1) => [Some([a, side - 1]), Some([0, b])],
        // An even copy runs forward, so the span turns at the image's far edge.
        (Wrap::Mirror, 1) if first_copy % 2 == 0 => [Some([a.min(b), side - 1]), None],
        (Wrap::Mirror, 1) => [Some([0, a.max(b)]), None],
        _ => [Some([0, side - 1]), None],
    }
}

//! Fills the *gutters* of a patch: the texels between an atlas's islands.
//!
//! Filters and coarse triangles reach a little past an island, so the nearest gutter texels continue its edge. The rest
//! take the mean of the smallest aligned square around them that has a known texel, which is flat and so nearly free to
//! store.

use std::ops::Add;

use glam::UVec2;

/// How many rings of texels continue an island's edge.
const RINGS: usize = 3;

/// Replaces the texels that are not `known`. If none is, nothing changes.
pub(super) fn fill(texels: &mut [[u8; 4]], size: UVec2, mut known: Vec<bool>) {
    let (width, height) = (size.x as usize, size.y as usize);
    for _ in 0..RINGS {
        grow(texels, width, &mut known);
    }
    fill_from_squares(texels, width, height, &known);
}

/// Gives wholly transparent texels their neighbours' colours, so that filtering draws no dark fringe around a cut-out.
pub(super) fn fill_transparent(texels: &mut [[u8; 4]], size: UVec2) {
    let alphas: Vec<u8> = texels.iter().map(|texel| texel[3]).collect();
    if alphas.contains(&0) {
        fill(texels, size, alphas.iter().map(|&alpha| alpha > 0).collect());
        for (texel, alpha) in texels.iter_mut().zip(alphas) {
            texel[3] = alpha;
        }
    }
}

/// Makes each texel beside a known one the mean of its known neighbours.
fn grow(texels: &mut [[u8; 4]], width: usize, known: &mut [bool]) {
    // With a margin of unknown texels above and below, every texel has four neighbours to look at. Those to the left
    // and right may lie in another row, which the exact test below rules out.
    let padded = [&vec![false; width][..], known, &vec![false; width]].concat();
    let (above, left, right, below) = (&padded[..], &padded[width - 1..], &padded[width + 1..], &padded[2 * width..]);
    let neighbors = above.iter().zip(left).zip(right).zip(below);
    let candidates: Vec<bool> =
        known.iter().zip(neighbors).map(|(known, (((a, b), c), d))| !known & (a | b | c | d)).collect();
    for (chunk_index, chunk) in candidates.chunks(16).enumerate() {
        if !chunk.iter().fold(false, |any, &candidate| any | candidate) {
            continue;
        }
        for at in (0..chunk.len()).filter(|&offset| chunk[offset]).map(|offset| 16 * chunk_index + offset) {
            let x = at % width;
            let sources = [
                (above[at], at.wrapping_sub(width)),
                (left[at] && x > 0, at.wrapping_sub(1)),
                (right[at] && x + 1 < width, at + 1),
                (below[at], at + width),
            ];
            let known_sources = sources.iter().filter(|(is_known, _)| *is_known);
            let sum = known_sources.fold(TexelSum::default(), |sum, &(_, from)| sum + TexelSum::of(texels[from], true));
            if sum.count() > 0 {
                texels[at] = sum.mean();
                known[at] = true;
            }
        }
    }
}

/// Halves the patch until every texel is known, and copies coarse texels down to the unknown ones.
fn fill_from_squares(texels: &mut [[u8; 4]], width: usize, height: usize, known: &[bool]) {
    if !known.contains(&false) || !known.contains(&true) {
        return;
    }
    let (coarse_width, coarse_height) = (width.div_ceil(2), height.div_ceil(2));
    let mut coarse = Vec::with_capacity(coarse_width * coarse_height);
    let mut coarse_known = Vec::with_capacity(coarse.capacity());
    let row = |y: usize| y.min(height - 1) * width..(y.min(height - 1) + 1) * width;
    // The sums of two rows, with the last column repeated.
    let mut columns = vec![TexelSum::default(); 2 * coarse_width];
    for y in 0..coarse_height {
        let sums_of = |y| texels[row(y)].iter().zip(&known[row(y)]).map(|(&texel, &known)| TexelSum::of(texel, known));
        for (column, (top, bottom)) in columns.iter_mut().zip(sums_of(2 * y).zip(sums_of(2 * y + 1))) {
            *column = top + bottom;
        }
        columns[2 * coarse_width - 1] = columns[width - 1];
        let squares = columns.as_chunks().0.iter().map(|&[left, right]| left + right);
        coarse.extend(squares.clone().map(TexelSum::mean));
        coarse_known.extend(squares.map(|square| square.count() > 0));
    }
    fill_from_squares(&mut coarse, coarse_width, coarse_height, &coarse_known);
    for (y, (row, row_known)) in texels.chunks_exact_mut(width).zip(known.chunks_exact(width)).enumerate() {
        let coarse_row = &coarse[y / 2 * coarse_width..][..coarse_width];
        for ((pair, pair_known), &mean) in row.chunks_mut(2).zip(row_known.chunks(2)).zip(coarse_row) {
            for (texel, &known) in pair.iter_mut().zip(pair_known) {
                *texel = if known { *texel } else { mean };
            }
        }
    }
}

/// The sum of up to four texels, in one word so that it takes one instruction to add two. Red, blue, green and alpha start
/// at every sixteenth bit, and the top four bits count the texels.
#[derive(Clone, Copy, Default)]
struct TexelSum(u64);

impl TexelSum {
    const BYTES: u64 = 0x00ff_00ff_00ff_00ff;

    /// Of one texel, or of none if that is not known.
    #[inline]
    fn of(texel: [u8; 4], is_known: bool) -> Self {
        let word = u64::from(u32::from_le_bytes(texel));
        Self(((word | word << 24) & Self::BYTES | 1 << 60) & u64::from(is_known).wrapping_neg())
    }

    #[inline]
    fn count(self) -> usize {
        (self.0 >> 60) as usize
    }

    /// Zero for no texels. A third is taken as 85 / 256, which the rounding makes exact where the texels are equal.
    #[inline]
    fn mean(self) -> [u8; 4] {
        const SHARES: [u64; 8] = [0, 256, 128, 85, 64, 0, 0, 0];
        const ROUNDINGS: [u64; 8] = [0, 128, 128, 255, 128, 0, 0, 0];
        let (sums, count) = (self.0 & (u64::MAX >> 4), self.count() % 8);
        let means = (sums * SHARES[count] + ROUNDINGS[count] * 0x0001_0001_0001_0001) >> 8 & Self::BYTES;
        ((means | means >> 24) as u32).to_le_bytes()
    }
}

impl Add for TexelSum {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

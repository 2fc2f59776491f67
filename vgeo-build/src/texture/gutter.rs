//! Fills the *gutters* of a patch: the texels between an atlas's islands.
//!
//! Filters and coarse triangles reach a little past an island, so the nearest gutter texels continue its edge. The rest
//! take the mean of the smallest aligned square around them that has a known texel, which is flat and so nearly free to
//! store.

use glam::{UVec2, UVec4};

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
            if let Some(mean) = mean(sources.iter().filter(|(is_known, _)| *is_known).map(|&(_, from)| texels[from])) {
                texels[at] = mean;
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
    let mut coarse = vec![[0; 4]; coarse_width * coarse_height];
    let mut coarse_known = vec![false; coarse.len()];
    for y in 0..coarse_height {
        let (top, bottom) = (2 * y * width, (2 * y + 1).min(height - 1) * width);
        for x in 0..coarse_width {
            let (left, right) = (2 * x, (2 * x + 1).min(width - 1));
            let square = [top + left, top + right, bottom + left, bottom + right];
            if let Some(mean) = mean(square.iter().filter(|&&at| known[at]).map(|&at| texels[at])) {
                coarse[y * coarse_width + x] = mean;
                coarse_known[y * coarse_width + x] = true;
            }
        }
    }
    fill_from_squares(&mut coarse, coarse_width, coarse_height, &coarse_known);
    for (y, (row, row_known)) in texels.chunks_exact_mut(width).zip(known.chunks_exact(width)).enumerate() {
        for x in (0..width).filter(|&x| !row_known[x]) {
            row[x] = coarse[y / 2 * coarse_width + x / 2];
        }
    }
}

/// The mean of up to four texels.
#[inline]
fn mean(texels: impl Iterator<Item = [u8; 4]>) -> Option<[u8; 4]> {
    const RECIPROCALS: [u32; 5] = [0, 1 << 16, 1 << 15, (1 << 16) / 3, 1 << 14];
    let (sum, count) =
        texels.fold((UVec4::ZERO, 0), |(sum, count), texel| (sum + UVec4::from(texel.map(u32::from)), count + 1));
    (count > 0).then(|| (sum * RECIPROCALS[count]).to_array().map(|scaled| ((scaled + (1 << 15)) >> 16) as u8))
}

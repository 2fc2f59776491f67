//! Fits one of JPEG's Huffman tables to the symbols of a plane.

use std::cmp::Reverse;

/// The longest code that JPEG allows, in bits.
const MAX_CODE_BITS: usize = 16;

/// A symbol's code, in the low bits.
#[derive(Clone, Copy, Default)]
pub(super) struct Code {
    pub bits: u16,
    pub length: u8,
}

/// Appends the table for symbols with these counts, as it is stored, and fills in their codes. Some count must not be 0.
pub(super) fn put_table(out: &mut Vec<u8>, counts: &[u32], codes: &mut [Code]) {
    let mut symbols: Vec<usize> = (0..counts.len()).filter(|&symbol| counts[symbol] > 0).collect();
    symbols.sort_by_key(|&symbol| Reverse(counts[symbol]));
    // JPEG leaves the code of all ones unused, so an extra symbol that never occurs takes it.
    let mut weights: Vec<u32> = symbols.iter().map(|&symbol| counts[symbol]).chain([0]).collect();
    let mut lengths = code_lengths(&weights);
    while lengths[symbols.len()] > MAX_CODE_BITS {
        // More even weights make a shallower tree.
        weights.iter_mut().for_each(|weight| *weight = *weight / 2 + 1);
        lengths = code_lengths(&weights);
    }
    lengths.pop();

    let longest = lengths[symbols.len() - 1];
    out.push(longest as u8);
    out.extend((1..=longest).map(|length| lengths.iter().filter(|&&other| other == length).count() as u8));
    out.extend(symbols.iter().map(|&symbol| symbol as u8));
    // The next free code, padded with zeros to the longest length.
    let mut next = 0u32;
    for (symbol, length) in symbols.into_iter().zip(lengths) {
        codes[symbol] = Code { bits: (next >> (MAX_CODE_BITS - length)) as u16, length: length as u8 };
        next += 1 << (MAX_CODE_BITS - length);
    }
}

/// The rising lengths of the best codes for two or more falling weights.
fn code_lengths(weights: &[u32]) -> Vec<usize> {
    // The leaves come first, by rising weight. Each join is at least as heavy as the one before, so the lightest node that
    // has no parent yet is always the first of the remaining leaves or of the remaining joins.
    let leaves = weights.len();
    let mut nodes: Vec<u32> = weights.iter().rev().copied().collect();
    let mut parents = vec![0; 2 * leaves - 2];
    let (mut next_leaf, mut next_join) = (0, leaves);
    for join in leaves..2 * leaves - 1 {
        let mut weight = 0;
        for _ in 0..2 {
            let takes_leaf = next_leaf < leaves && (next_join == join || nodes[next_leaf] <= nodes[next_join]);
            let child = if takes_leaf { &mut next_leaf } else { &mut next_join };
            weight += nodes[*child];
            parents[*child] = join;
            *child += 1;
        }
        nodes.push(weight);
    }
    let mut depths = vec![0; nodes.len()];
    for (node, &parent) in parents.iter().enumerate().rev() {
        depths[node] = depths[parent] + 1;
    }
    depths[..leaves].iter().rev().copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_short_enough_and_none_is_all_ones_or_starts_another() {
        let doubling: Vec<u32> = (0..24).map(|power| 1 << power).collect();
        for counts in [&doubling[..], &[0, 5, 0], &[3; 128]] {
            let mut codes = vec![Code::default(); counts.len()];
            put_table(&mut Vec::new(), counts, &mut codes);
            let used = codes.iter().zip(counts).filter(|&(_, &count)| count > 0);
            let texts: Vec<_> = used.map(|(code, _)| format!("{:01$b}", code.bits, code.length.into())).collect();
            for text in &texts {
                assert!(text.len() <= MAX_CODE_BITS && text.contains('0'), "{text}");
                assert_eq!(texts.iter().filter(|other| other.starts_with(text)).count(), 1, "{text}");
            }
        }
    }
}

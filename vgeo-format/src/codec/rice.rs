//! Rice codes in blocks of 32, each block with its own parameter.
//!
//! A block stores all its fixed-width low parts and then all its unary high parts, so that no value's place depends
//! on the value before it. Tables (Huffman, ANS) would have to be stored and built for every small page.

use super::bits::{BitReader, BitWriter, width_of};
use crate::{FormatError, error::require};

const BLOCK: usize = 32;
const WINDOW: u32 = BitReader::PEEK_BITS;
const PARAMETER_BITS: u32 = 5;
/// The parameter of a block of zeros, which has no further bits.
const ALL_ZERO: u32 = 31;

pub(super) fn write(values: &[u32], out: &mut BitWriter) {
    for block in values.chunks(BLOCK) {
        let sum: u64 = block.iter().copied().map(u64::from).sum();
        if sum == 0 {
            out.put(ALL_ZERO, PARAMETER_BITS);
            continue;
        }
        let cost = |low: u32| block.iter().map(|value| u64::from((value >> low) + low)).sum::<u64>();
        let upper = width_of((sum / block.len() as u64) as u32).clamp(2, ALL_ZERO - 1);
        let low_bits = (upper - 2..=upper).min_by_key(|&low| cost(low)).expect("three candidates");
        out.put(low_bits, PARAMETER_BITS);
        for value in block {
            out.put(value & ((1 << low_bits) - 1), low_bits);
        }
        for value in block {
            let mut high = value >> low_bits;
            while high >= 32 {
                out.put(0, 32);
                high -= 32;
            }
            out.put(1 << high, high + 1);
        }
    }
}

pub(super) fn read<'a>(values: &mut [u32], mut bits: BitReader<'a>) -> Result<BitReader<'a>, FormatError> {
    for block in values.chunks_mut(BLOCK) {
        let low_bits = bits.take(PARAMETER_BITS);
        if low_bits == ALL_ZERO {
            block.fill(0);
            continue;
        }
        let (mask, (fours, rest)) = ((1 << low_bits) - 1, block.as_chunks_mut::<4>());
        if 4 * low_bits <= WINDOW {
            for four in fours {
                let window = bits.peek();
                *four = [0, 1, 2, 3].map(|index| (window >> (index * low_bits)) as u32 & mask);
                bits.skip(4 * low_bits);
            }
            rest.fill_with(|| bits.take(low_bits));
        } else {
            block.fill_with(|| bits.take(low_bits));
        }
        // `ones` holds the unread ones of the current window; `run_start` is where, in it, the current run began.
        let mut ones = bits.peek() & ((1 << WINDOW) - 1);
        let mut run_start = 0u32;
        for value in block {
            while ones == 0 {
                bits.skip(WINDOW);
                require(!bits.is_past_end(), "a stream ends early")?;
                ones = bits.peek() & ((1 << WINDOW) - 1);
                run_start = run_start.wrapping_sub(WINDOW);
            }
            let one = ones.trailing_zeros();
            *value |= one.wrapping_sub(run_start) << low_bits;
            run_start = one + 1;
            ones &= ones - 1;
        }
        bits.skip(run_start);
    }
    Ok(bits)
}

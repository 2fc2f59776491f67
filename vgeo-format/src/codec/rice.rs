//! Rice codes of signed values in blocks of 32, each block with its own parameter.
//!
//! A stream keeps all its unary high parts in one bit string and all else in another, so that no value's place depends
//! on the value before it, and the unary parts can be read a byte at a time. Tables (Huffman, ANS) would have to be
//! stored and built for every small page.

use super::bits::{BitReader, BitWriter, MISSIZED, width_of};
use crate::{
    FormatError,
    error::require,
    wire::{Fields, Put, unzigzag, zigzag},
};

const BLOCK: usize = 32;
const PARAMETER_BITS: u32 = 5;
/// The parameter of a block of zeros, which has no further bits.
const ALL_ZERO: u32 = 31;

#[derive(Default)]
pub(super) struct RiceWriter {
    pub fixed: BitWriter,
    unary: BitWriter,
}

impl RiceWriter {
    /// `value` must be under 256.
    pub fn put_unary(&mut self, mut value: u32) {
        while value >= 32 {
            self.unary.put(0, 32);
            value -= 32;
        }
        self.unary.put(1 << value, value + 1);
    }

    pub fn put_list(&mut self, values: &[i32]) {
        for block in values.chunks(BLOCK) {
            let zigzagged = || block.iter().map(|&value| zigzag(value));
            let sum: u64 = zigzagged().map(u64::from).sum();
            if sum == 0 {
                self.fixed.put(ALL_ZERO, PARAMETER_BITS);
                continue;
            }
            // The mean high part is under 4, so none reaches 128.
            let upper = width_of((sum / block.len() as u64) as u32).clamp(2, ALL_ZERO - 1);
            let cost = |low: u32| zigzagged().map(|value| (value >> low) + low).sum::<u32>();
            let low_bits = (upper - 2..=upper).min_by_key(|&low| cost(low)).expect("three candidates");
            self.fixed.put(low_bits, PARAMETER_BITS);
            for value in zigzagged() {
                self.fixed.put(value & ((1 << low_bits) - 1), low_bits);
                self.put_unary(value >> low_bits);
            }
        }
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_sized(&self.unary.take_bytes());
        bytes.put(&self.fixed.take_bytes());
        bytes
    }
}

/// What a byte of unary codes holds.
#[derive(Clone, Copy)]
struct UnaryByte {
    /// A byte for each one: the zeros before it.
    runs: u64,
    ones: u8,
    /// The zeros after the last one.
    rest: u8,
    /// Masks the zeros before the byte: they count on only if it has no one.
    carried: u8,
}

static UNARY_BYTES: [UnaryByte; 256] = {
    let mut table = [UnaryByte { runs: 0, ones: 0, rest: 0, carried: u8::MAX }; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let entry = &mut table[index / 8];
        if (index / 8) >> (index % 8) & 1 == 1 {
            entry.runs |= (entry.rest as u64) << (8 * entry.ones);
            (entry.ones, entry.rest, entry.carried) = (entry.ones + 1, 0, 0);
        } else {
            entry.rest += 1;
        }
        index += 1;
    }
    table
};

pub(super) struct RiceReader<'a> {
    pub fixed: BitReader<'a>,
    pub unary: &'a [u8],
}

impl<'a> RiceReader<'a> {
    /// For a stream of at most `most` unary values, which are expanded into `scratch`.
    pub fn new(stored: &'a [u8], most: usize, scratch: &'a mut Vec<u8>) -> Result<Self, FormatError> {
        let mut fields = Fields(stored);
        scratch.resize(scratch.len().max(most + 8), 0);
        let (values, mut count, mut zeros) = (&mut scratch[..most + 8], 0u32, 0);
        for &byte in fields.sized()? {
            let UnaryByte { runs, ones, rest, carried } = UNARY_BYTES[usize::from(byte)];
            let room = values.get_mut(count as usize..count as usize + 8).ok_or(FormatError::Malformed(MISSIZED))?;
            room.copy_from_slice(&(runs + u64::from(zeros)).to_le_bytes());
            zeros = u8::wrapping_add(zeros & carried, rest);
            count += u32::from(ones);
        }
        Ok(Self { fixed: BitReader::new(fields.0), unary: &values[..count as usize] })
    }

    pub fn take_unary(&mut self, count: usize) -> Result<&'a [u8], FormatError> {
        self.unary.split_off(..count).ok_or(FormatError::Malformed(MISSIZED))
    }

    pub fn take_list(&mut self, values: &mut [i32]) -> Result<(), FormatError> {
        let (blocks, rest) = values.as_chunks_mut::<BLOCK>();
        // Whole blocks have a copy of their own, which is unrolled and vectorised.
        blocks.iter_mut().try_for_each(|block| self.take_block(block))?;
        if rest.is_empty() { Ok(()) } else { self.take_block(rest) }
    }

    #[inline(always)]
    fn take_block(&mut self, block: &mut [i32]) -> Result<(), FormatError> {
        let mut bits = self.fixed;
        let low_bits = bits.take(PARAMETER_BITS);
        if low_bits == ALL_ZERO {
            block.fill(0);
        } else {
            let mut lows = [0; BLOCK];
            if 8 * low_bits <= BitReader::PEEK_BITS {
                bits.take_many::<8>(low_bits, &mut lows[..block.len()]);
            } else if 4 * low_bits <= BitReader::PEEK_BITS {
                bits.take_many::<4>(low_bits, &mut lows[..block.len()]);
            } else {
                bits.take_many::<1>(low_bits, &mut lows[..block.len()]);
            }
            let highs = self.take_unary(block.len())?;
            for ((value, low), &high) in block.iter_mut().zip(lows).zip(highs) {
                *value = unzigzag(u32::from(high) << low_bits | low);
            }
        }
        self.fixed = bits;
        Ok(())
    }

    pub fn finish(self) -> Result<(), FormatError> {
        require(self.unary.is_empty(), MISSIZED).and(self.fixed.finish())
    }
}

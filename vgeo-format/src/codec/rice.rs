//! Rice coding of signed values, in *partitions* of 32 values with one parameter each.
//!
//! A stream keeps the unary high parts in one bit string and all other fields in a second. So a value's position does
//! not depend on the value before it, and the unary parts can be decoded a byte at a time. Huffman and ANS were
//! rejected, because their tables would have to be stored and built for every small page.

use super::bits::{BitReader, BitWriter, WRONG_LENGTH, width_of};
use crate::{
    FormatError,
    error::require,
    wire::{FieldReader, Put, unzigzag, zigzag},
};

const PARTITION: usize = 32;
const PARAMETER_BITS: u32 = 5;
/// The parameter of a partition of zeros, which has no further bits.
const ALL_ZERO: u32 = 31;

#[derive(Default)]
pub(super) struct RiceWriter {
    pub fields: BitWriter,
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
        for partition in values.chunks(PARTITION) {
            let zigzagged = || partition.iter().map(|&value| zigzag(value));
            let sum: u64 = zigzagged().map(u64::from).sum();
            if sum == 0 {
                self.fields.put(ALL_ZERO, PARAMETER_BITS);
                continue;
            }
            // With any of these three parameters the mean high part is under 4, so no high part reaches 128.
            let upper = width_of((sum / partition.len() as u64) as u32).clamp(2, ALL_ZERO - 1);
            let cost = |low: u32| zigzagged().map(|value| (value >> low) + low).sum::<u32>();
            let low_bits = (upper - 2..=upper).min_by_key(|&low| cost(low)).expect("three candidates");
            self.fields.put(low_bits, PARAMETER_BITS);
            for value in zigzagged() {
                self.fields.put(value & ((1 << low_bits) - 1), low_bits);
                self.put_unary(value >> low_bits);
            }
        }
    }

    pub fn take_bytes(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_sized(&self.unary.take_bytes());
        bytes.put(&self.fields.take_bytes());
        bytes
    }
}

/// The decoded contents of one byte of unary codes.
#[derive(Clone, Copy)]
struct UnaryByte {
    /// For each set bit, one byte that counts the zeros before it.
    runs: u64,
    /// The number of set bits, which is the number of values that end in this byte.
    ones: u8,
    /// The number of zeros after the last set bit.
    rest: u8,
    /// All ones if the byte is zero, so that the run of zeros before it continues; otherwise 0.
    carry_mask: i8,
}

static UNARY_BYTES: [UnaryByte; 256] = {
    let mut table = [UnaryByte { runs: 0, ones: 0, rest: 0, carry_mask: -1 }; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let entry = &mut table[index / 8];
        if (index / 8) >> (index % 8) & 1 == 1 {
            entry.runs |= (entry.rest as u64) << (8 * entry.ones);
            (entry.ones, entry.rest, entry.carry_mask) = (entry.ones + 1, 0, 0);
        } else {
            entry.rest += 1;
        }
        index += 1;
    }
    table
};

pub(super) struct RiceReader<'a> {
    pub fields: BitReader<'a>,
    pub unary: &'a [u8],
}

impl<'a> RiceReader<'a> {
    /// Opens a stream of at most `max_values` unary values, and decodes them all into `scratch`.
    pub fn new(stored: &'a [u8], max_values: usize, scratch: &'a mut Vec<u8>) -> Result<Self, FormatError> {
        let mut stored = FieldReader(stored);
        scratch.resize(scratch.len().max(max_values + 8), 0);
        let (values, mut count, mut zeros, mut runs_seen) = (&mut scratch[..max_values + 8], 0u32, 0, 0);
        for &byte in stored.sized()? {
            let UnaryByte { runs, ones, rest, carry_mask } = UNARY_BYTES[usize::from(byte)];
            let room =
                values.get_mut(count as usize..count as usize + 8).ok_or(FormatError::Malformed(WRONG_LENGTH))?;
            room.copy_from_slice(&(runs + zeros).to_le_bytes());
            runs_seen |= (runs & 0xff) + zeros;
            zeros = (zeros & carry_mask as u64) + u64::from(rest);
            count += u32::from(ones);
        }
        require(runs_seen <= u8::MAX.into(), "a unary value is too long")?;
        require(zeros < 8, WRONG_LENGTH)?;
        Ok(Self { fields: BitReader::new(stored.0), unary: &values[..count as usize] })
    }

    pub fn take_unary(&mut self, count: usize) -> Result<&'a [u8], FormatError> {
        self.unary.split_off(..count).ok_or(FormatError::Malformed(WRONG_LENGTH))
    }

    pub fn take_list(&mut self, values: &mut [i32]) -> Result<(), FormatError> {
        let (partitions, rest) = values.as_chunks_mut::<PARTITION>();
        // Full partitions get their own inlined copy of `take_partition`, which the compiler unrolls and vectorises.
        partitions.iter_mut().try_for_each(|partition| self.take_partition(partition))?;
        if rest.is_empty() { Ok(()) } else { self.take_partition(rest) }
    }

    #[inline(always)]
    fn take_partition(&mut self, partition: &mut [i32]) -> Result<(), FormatError> {
        let mut bits = self.fields;
        let low_bits = bits.take(PARAMETER_BITS);
        if low_bits == ALL_ZERO {
            partition.fill(0);
        } else {
            let mut lows = [0; PARTITION];
            if 8 * low_bits <= BitReader::PEEK_BITS {
                bits.take_many::<8>(low_bits, &mut lows[..partition.len()]);
            } else if 4 * low_bits <= BitReader::PEEK_BITS {
                bits.take_many::<4>(low_bits, &mut lows[..partition.len()]);
            } else {
                bits.take_many::<1>(low_bits, &mut lows[..partition.len()]);
            }
            let highs = self.take_unary(partition.len())?;
            for ((value, low), &high) in partition.iter_mut().zip(lows).zip(highs) {
                *value = unzigzag(u32::from(high) << low_bits | low);
            }
        }
        self.fields = bits;
        Ok(())
    }

    pub fn finish(self) -> Result<(), FormatError> {
        require(self.unary.is_empty(), WRONG_LENGTH).and(self.fields.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unary_values_end_at_255_and_nothing_may_follow_them() {
        let read = |stored: &[u8]| RiceReader::new(stored, 9, &mut Vec::new()).map(|reader| reader.unary.to_vec()).ok();
        let write = |values: &[u32]| {
            let mut writer = RiceWriter::default();
            values.iter().for_each(|&value| writer.put_unary(value));
            writer.take_bytes()
        };
        assert_eq!(read(&write(&[3, 255, 0, 8])), Some(vec![3, 255, 0, 8]));
        assert_eq!([read(&write(&[3, 256, 0])), read(&write(&[1000])), read(&[2, 1, 0])], [None, None, None]);
    }
}

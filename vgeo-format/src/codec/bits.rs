//! Bit strings, least significant bit first.

use crate::{FormatError, error::require};

/// The number of bits needed for values up to `max`.
pub(crate) fn width_of(max: u32) -> u32 {
    u32::BITS - max.leading_zeros()
}

/// Writes bits into 32-bit words.
#[derive(Default)]
pub(crate) struct BitWriter {
    words: Vec<u32>,
    pending: u64,
    pending_bits: u32,
}

impl BitWriter {
    /// `value` must fit in `width` bits, at most 32.
    #[inline]
    pub fn put(&mut self, value: u32, width: u32) {
        self.pending |= u64::from(value) << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.words.push(self.pending as u32);
            self.pending >>= 32;
            self.pending_bits -= 32;
        }
    }

    /// Takes what was written, padded to whole bytes.
    pub fn take_bytes(&mut self) -> Vec<u8> {
        let mut bytes: Vec<u8> = self.words.drain(..).flat_map(u32::to_le_bytes).collect();
        bytes.extend(&self.pending.to_le_bytes()[..self.pending_bits.div_ceil(8) as usize]);
        (self.pending, self.pending_bits) = (0, 0);
        bytes
    }
}

pub(super) const WRONG_LENGTH: &str = "a stream's length does not match its contents";

/// Reads bits. Past the end it reads zeros, and [`BitReader::finish`] then fails.
#[derive(Clone, Copy)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> BitReader<'a> {
    /// How many of [`BitReader::peek`]'s bits are valid.
    pub const PEEK_BITS: u32 = 56;

    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    #[inline]
    pub fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("eight bytes")),
            None => tail(self.bytes.get(start..).unwrap_or_default()),
        };
        word >> (self.position % 8)
    }

    #[inline]
    pub fn skip(&mut self, width: u32) {
        self.position += width as usize;
    }

    #[inline]
    pub fn take(&mut self, width: u32) -> u32 {
        let value = self.peek() & ((1 << width) - 1);
        self.skip(width);
        value as u32
    }

    /// Fills `values` with fields of `width` bits, reading `N` at a time. `N * width` must not exceed
    /// [`Self::PEEK_BITS`].
    #[inline(always)]
    pub fn take_many<const N: usize>(&mut self, width: u32, values: &mut [u32]) {
        let mask = (1u32 << width) - 1;
        for run in values.chunks_mut(N) {
            let mut window = self.peek();
            self.skip(run.len() as u32 * width);
            for value in run {
                *value = window as u32 & mask;
                window >>= width;
            }
        }
    }

    pub fn finish(self) -> Result<(), FormatError> {
        require(self.position.div_ceil(8) == self.bytes.len(), WRONG_LENGTH)
    }
}

/// The last few bytes as a word, padded with zeros.
#[cold]
fn tail(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

//! Codes a plane as the scan of a grey baseline JPEG, with a flat quantiser and fitted Huffman tables.
//!
//! The work grows with the coefficients that are not zero, which are few, and the transform is the one that the step was
//! chosen from. A library encoder repeats that transform: with jpeg-encoder, real assets' images take 1.3 to 1.7 times
//! as long to convert.

use glam::Vec4;
use vgeo_format::texture::patch::coding;

use super::{
    dct::{Block, Spectrum, round},
    huffman::{self, Code},
    put_sized,
};

/// The AC symbols for sixteen zeros, and for zeros up to the end of the block.
const SIXTEEN_ZEROS: usize = 0xf0;
const END_OF_BLOCK: usize = 0;
/// The two tables' symbols are counted in one array: the AC ones, and from here the DC ones.
const FIRST_DC_SYMBOL: usize = 256;
const SYMBOLS: usize = FIRST_DC_SYMBOL + 12;

/// JPEG's order of a [`Block`]'s coefficients: back and forth along the diagonals.
const ZIGZAG: [u8; 64] = {
    let (mut order, mut place, mut step) = ([0; 64], 0, 0);
    while place < 64 {
        let (diagonal, along) = (step / 8, step % 8);
        if along <= diagonal && diagonal - along < 8 {
            let across = diagonal - along;
            order[place] = if diagonal % 2 == 0 { 8 * along + across } else { 8 * across + along };
            place += 1;
        }
        step += 1;
    }
    order
};

/// For each of a [`Block`]'s vectors and each set of its lanes, a mask of those coefficients' places in [`ZIGZAG`].
static ZIGZAG_MASKS: [[u64; 16]; 16] = {
    let (mut masks, mut step) = ([[0; 16]; 16], 0);
    while step < 64 * 16 {
        let (place, lanes) = (step / 16, step % 16);
        let coefficient = ZIGZAG[place] as usize;
        masks[coefficient / 4][lanes] |= (lanes as u64 >> (coefficient % 4) & 1) << place;
        step += 1;
    }
    masks
};

pub(super) fn plane(spectrum: &Spectrum, step: u8) -> Vec<u8> {
    let mut scan = Scan { tokens: Vec::with_capacity(spectrum.texels), counts: [0; SYMBOLS], last_dc: 0 };
    for block in &spectrum.blocks {
        scan.add_block(block, f32::from(step).recip());
    }
    let (mut bytes, mut codes) = (vec![coding::JPEG, step], [Code::default(); SYMBOLS]);
    for table in [FIRST_DC_SYMBOL..SYMBOLS, 0..FIRST_DC_SYMBOL] {
        huffman::put_table(&mut bytes, &scan.counts[table.clone()], &mut codes[table]);
    }
    put_sized(&mut bytes, &scan.bytes(&codes));
    bytes
}

/// A symbol, and the bits of a number that follow its code. The symbol's low four bits say how many those are.
#[derive(Clone, Copy)]
struct Token {
    symbol: u16,
    number_bits: u16,
}

/// A scan whose Huffman codes are not yet known.
struct Scan {
    tokens: Vec<Token>,
    counts: [u32; SYMBOLS],
    last_dc: i32,
}

impl Scan {
    fn add_block(&mut self, block: &Block, inverse_step: f32) {
        let (mut quantized, mut nonzero) = ([[0.0; 4]; 16], 0);
        for ((coefficients, out), masks) in block.iter().zip(&mut quantized).zip(&ZIGZAG_MASKS) {
            let steps = round(coefficients * inverse_step);
            nonzero |= masks[steps.cmpne(Vec4::ZERO).bitmask() as usize];
            *out = steps.to_array();
        }
        let number_at = |place: usize| quantized.as_flattened()[usize::from(ZIGZAG[place]) % 64] as i32;

        let dc = number_at(0);
        self.add(FIRST_DC_SYMBOL, dc - self.last_dc);
        self.last_dc = dc;
        nonzero &= !1;
        let mut next_place = 1;
        while nonzero != 0 {
            let place = nonzero.trailing_zeros() as usize;
            let mut zeros = place - next_place;
            while zeros >= 16 {
                self.add(SIXTEEN_ZEROS, 0);
                zeros -= 16;
            }
            self.add(16 * zeros, number_at(place));
            next_place = place + 1;
            nonzero &= nonzero - 1;
        }
        if next_place < 64 {
            self.add(END_OF_BLOCK, 0);
        }
    }

    /// The symbol is `first_symbol` plus the number's length in bits. A negative number is stored less one.
    #[inline]
    fn add(&mut self, first_symbol: usize, number: i32) {
        let length = (2 * number.unsigned_abs() + 1).ilog2();
        let symbol = first_symbol + length as usize;
        let number_bits = (number - i32::from(number < 0)) & ((1 << length) - 1);
        self.counts[symbol] += 1;
        self.tokens.push(Token { symbol: symbol as u16, number_bits: number_bits as u16 });
    }

    /// The highest bit comes first, and ones fill the last byte.
    fn bytes(&self, codes: &[Code; SYMBOLS]) -> Vec<u8> {
        // A token takes under four bytes. Each one writes eight, so that the loop has no branch to mispredict.
        let mut bytes = vec![0; 4 * self.tokens.len() + 8];
        let (mut whole_bytes, mut recent_bits, mut pending) = (0, 0u64, 0);
        for &Token { symbol, number_bits } in &self.tokens {
            let (code, number_length) = (codes[usize::from(symbol)], u32::from(symbol % 16));
            let length = u32::from(code.length) + number_length;
            recent_bits = recent_bits << length | u64::from(code.bits) << number_length | u64::from(number_bits);
            pending += length;
            bytes[whole_bytes..][..8].copy_from_slice(&(recent_bits << (64 - pending)).to_be_bytes());
            whole_bytes += pending as usize / 8;
            pending %= 8;
        }
        bytes[whole_bytes] |= 0xff >> pending;
        bytes.truncate(whole_bytes + usize::from(pending > 0));
        bytes
    }
}

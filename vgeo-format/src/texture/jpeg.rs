//! Decodes a lossy plane, by rebuilding the grey JPEG file that it was cut from.
//!
//! A plane keeps only what varies: the quantiser's one step, the two Huffman tables and the scan. Every marker and size
//! that the JPEG decoder sees is written here, so stored bytes cannot reach its other features or make it allocate.

use glam::UVec2;
use zune_jpeg::{
    JpegDecoder,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use crate::{FormatError, error::require, wire::FieldReader};

const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const QUANTIZATION_TABLE: u8 = 0xdb;
const START_OF_FRAME: u8 = 0xc0;
const HUFFMAN_TABLE: u8 = 0xc4;
const START_OF_SCAN: u8 = 0xda;

/// The longest Huffman code, in bits.
const MAX_CODE_BITS: usize = 16;

pub(super) fn decode(fields: &mut FieldReader, size: UVec2) -> Result<Vec<u8>, FormatError> {
    let step = fields.u8()?;
    require(step > 0, "a quantiser's step is 0")?;
    let [width, height] = size.to_array().map(|side| (side as u16).to_be_bytes());

    let mut file = vec![0xff, START_OF_IMAGE];
    put_segment(&mut file, QUANTIZATION_TABLE, &[&[0], &[step; 64]]);
    // 8 bits a sample, and one component that is not subsampled.
    put_segment(&mut file, START_OF_FRAME, &[&[8], &height, &width, &[1, 1, 0x11, 0]]);
    // A symbol's low four bits count the bits of its coefficient. For AC, its high four count the zeros before it.
    put_huffman_table(&mut file, fields, 0x00, |symbol| symbol <= 11)?;
    put_huffman_table(&mut file, fields, 0x10, |symbol| symbol & 15 <= 10)?;
    // That component, with all 64 coefficients.
    put_segment(&mut file, START_OF_SCAN, &[&[1, 1, 0, 0, 63, 0]]);
    for run in fields.sized()?.split_inclusive(|&byte| byte == 0xff) {
        file.extend_from_slice(run);
        // JPEG follows each 0xff that is not a marker with a zero.
        if run.ends_with(&[0xff]) {
            file.push(0);
        }
    }
    file.extend([0xff, END_OF_IMAGE]);

    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::Luma);
    let mut plane = vec![0; size.element_product() as usize];
    let decoded = JpegDecoder::new_with_options(ZCursor::new(&file), options).decode_into(&mut plane);
    require(decoded.is_ok(), "a plane's JPEG scan does not decode")?;
    Ok(plane)
}

/// A stored table is the length of its longest code, the count of codes of each length up to that, and the symbols.
fn put_huffman_table(
    file: &mut Vec<u8>,
    fields: &mut FieldReader,
    class: u8,
    is_valid: impl Fn(u8) -> bool,
) -> Result<(), FormatError> {
    const FAULT: &str = "a Huffman table is invalid";
    let longest = fields.count(MAX_CODE_BITS, FAULT)? as usize;
    let counts = fields.take(longest)?;
    let symbols = fields.take(counts.iter().map(|&count| usize::from(count)).sum())?;
    // JPEG leaves the code of all ones unused.
    let codes_used = counts.iter().fold(0u32, |used, &count| 2 * used + u32::from(count));
    require(codes_used < 1 << longest && (1..=256).contains(&symbols.len()), FAULT)?;
    require(symbols.iter().all(|&symbol| is_valid(symbol)), FAULT)?;
    put_segment(file, HUFFMAN_TABLE, &[&[class], counts, &[0; MAX_CODE_BITS][longest..], symbols]);
    Ok(())
}

fn put_segment(file: &mut Vec<u8>, marker: u8, parts: &[&[u8]]) {
    let length = 2 + parts.iter().map(|part| part.len()).sum::<usize>();
    file.extend([0xff, marker]);
    file.extend((length as u16).to_be_bytes());
    parts.iter().for_each(|part| file.extend_from_slice(part));
}

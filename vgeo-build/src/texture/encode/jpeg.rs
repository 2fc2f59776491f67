//! Codes a plane as a grey JPEG with a flat quantiser and fitted Huffman tables, and strips what a decoder can rebuild.

use glam::UVec2;
use jpeg_encoder::{ColorType, Encoder, QuantizationTableType, SamplingFactor};
use vgeo_format::texture::patch::coding;

use super::put_sized;

const HUFFMAN_TABLE: u8 = 0xc4;
const START_OF_SCAN: u8 = 0xda;

pub(super) fn plane(plane: &[u8], size: UVec2, step: u8) -> Vec<u8> {
    let mut file = Vec::with_capacity(plane.len() / 2);
    let mut encoder = Encoder::new(&mut file, 100);
    let table = || QuantizationTableType::Custom(Box::new([step.into(); 64]));
    encoder.set_quantization_tables(table(), table());
    encoder.set_sampling_factor(SamplingFactor::F_1_1);
    encoder.set_optimized_huffman_tables(true);
    encoder.encode(plane, size.x as u16, size.y as u16, ColorType::Luma).expect("a patch is a valid image");

    let mut bytes = vec![coding::JPEG, step];
    // The file is a start marker, segments with lengths, the scan, and an end marker. The DC table comes before the AC.
    let mut rest = &file[2..file.len() - 2];
    loop {
        let (marker, length) = (rest[1], usize::from(u16::from_be_bytes([rest[2], rest[3]])));
        let segment = &rest[4..2 + length];
        rest = &rest[2 + length..];
        match marker {
            HUFFMAN_TABLE => put_huffman_table(&mut bytes, segment),
            START_OF_SCAN => break,
            _ => {}
        }
    }
    put_sized(&mut bytes, &without_stuffing(rest));
    bytes
}

fn put_huffman_table(out: &mut Vec<u8>, segment: &[u8]) {
    let (counts, symbols) = segment[1..].split_at(16);
    let longest = 1 + counts.iter().rposition(|&count| count > 0).expect("a table has a code");
    out.push(longest as u8);
    out.extend(&counts[..longest]);
    out.extend(symbols);
}

/// Removes the zero that follows each 0xff in a scan.
fn without_stuffing(scan: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(scan.len());
    for (index, run) in scan.split_inclusive(|&byte| byte == 0xff).enumerate() {
        bytes.extend_from_slice(&run[usize::from(index > 0)..]);
    }
    bytes
}

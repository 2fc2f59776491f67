//! TIFF, read one strip or one row of tiles at a time.

use std::io::Cursor;

use glam::UVec2;
use tiff::{
    ColorType,
    decoder::{DecodingResult, Limits},
    tags::Tag,
};
use vgeo_format::texture::patch::from_ycbcr;

use super::decoder::{Decoder, image_bytes, to_byte, to_rgba};
use crate::plan::PartError;

type TiffDecoder<'a> = tiff::decoder::Decoder<Cursor<&'a [u8]>>;

/// How a file's samples are arranged. TIFF calls both strips and tiles *chunks*.
struct Layout {
    size: UVec2,
    chunk_size: UVec2,
    color_type: ColorType,
    channels: usize,
    /// 1, or the count of channels if each has chunks of its own.
    planes: usize,
}

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let mut decoder = TiffDecoder::new(Cursor::new(bytes))?;
    let (size, color_type) = (UVec2::from(decoder.dimensions()?), decoder.colortype()?);
    let channels = match color_type {
        ColorType::Gray(1 | 2 | 4 | 8 | 16) => 1,
        ColorType::GrayA(8 | 16) | ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } => 2,
        ColorType::RGB(8 | 16) | ColorType::YCbCr(8) => 3,
        ColorType::RGBA(8 | 16) | ColorType::CMYK(8 | 16) => 4,
        other => return Err(format!("a TIFF of {other:?} pixels is not read; save it as 8 or 16-bit RGB").into()),
    };
    let is_planar = decoder.find_tag_unsigned::<u16>(Tag::PlanarConfiguration)? == Some(2);
    let chunk_size = UVec2::from(decoder.chunk_dimensions()).max(UVec2::ONE);
    let layout = Layout { size, chunk_size, color_type, channels, planes: if is_planar { channels } else { 1 } };

    let band_size = UVec2::new(size.x, chunk_size.y.min(size.y));
    let chunk_bytes = image_bytes(UVec2::new(chunk_size.x, band_size.y), 3 * channels as u64);
    let mut limits = Limits::default();
    limits.decoding_buffer_size = usize::try_from(chunk_bytes).unwrap_or(usize::MAX).max(limits.decoding_buffer_size);
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(bytes.len());
    let mut decoder = decoder.with_limits(limits);

    Ok(Decoder::new(size, image_bytes(band_size, channels as u64).saturating_add(chunk_bytes), move |on_row| {
        let mut row = vec![[0; 4]; size.x as usize];
        for chunk_row in 0..size.y.div_ceil(chunk_size.y) {
            for samples in read_band(&mut decoder, &layout, chunk_row)?.chunks_exact(channels * row.len()) {
                to_rgba(samples, channels, &mut row);
                match color_type {
                    ColorType::YCbCr(_) => row.iter_mut().for_each(|pixel| *pixel = from_ycbcr(*pixel)),
                    ColorType::CMYK(_) => row.iter_mut().for_each(|pixel| *pixel = from_cmyk(*pixel)),
                    _ => {}
                }
                if on_row(&row).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }))
}

/// The interleaved 8-bit samples of one row of chunks.
fn read_band(decoder: &mut TiffDecoder, layout: &Layout, chunk_row: u32) -> Result<Vec<u8>, PartError> {
    let Layout { size, chunk_size, color_type, channels, planes } = *layout;
    let (columns, rows) = (size.x.div_ceil(chunk_size.x), size.y.div_ceil(chunk_size.y));
    let height = chunk_size.y.min(size.y - chunk_row * chunk_size.y) as usize;
    let stride = channels * size.x as usize;
    let mut band = vec![0; height * stride];
    for (plane, column) in (0..planes).flat_map(|plane| (0..columns).map(move |column| (plane, column))) {
        let width = chunk_size.x.min(size.x - column * chunk_size.x) as usize;
        let chunk = decoder.read_chunk((plane as u32 * rows + chunk_row) * columns + column)?;
        let samples = to_bytes(chunk, color_type.bit_depth(), width)?;
        let start = (column * chunk_size.x) as usize * channels + plane;
        for (to, from) in band.chunks_exact_mut(stride).zip(samples.chunks_exact(width * channels / planes)) {
            to[start..].iter_mut().step_by(planes).zip(from).for_each(|(to, from)| *to = *from);
        }
    }
    Ok(band)
}

/// A chunk's samples at one byte each.
fn to_bytes(chunk: DecodingResult, bits: u8, width: usize) -> Result<Vec<u8>, PartError> {
    let (bits, max) = (usize::from(bits), (1u32 << bits) - 1);
    match chunk {
        DecodingResult::U16(samples) => Ok(samples.into_iter().map(to_byte).collect()),
        DecodingResult::U8(samples) if bits == 8 => Ok(samples),
        DecodingResult::U8(packed) => {
            let sample = |row: &[u8], x: usize| u32::from(row[x * bits / 8]) >> (8 - bits - x * bits % 8) & max;
            let rows = packed.chunks_exact((width * bits).div_ceil(8));
            Ok(rows.flat_map(|row| (0..width).map(move |x| (sample(row, x) * 255 / max) as u8)).collect())
        }
        _ => Err("a TIFF of signed or floating-point samples is not read; save it as 8 or 16-bit RGB".into()),
    }
}

fn from_cmyk([cyan, magenta, yellow, black]: [u8; 4]) -> [u8; 4] {
    let [red, green, blue] = [cyan, magenta, yellow].map(|ink| (u32::from(!ink) * u32::from(!black) / 255) as u8);
    [red, green, blue, 255]
}

//! KTX2 and Basis Universal files. Only the first image of the largest level is read, and it is decoded whole.

use std::{borrow::Cow, io::Read};

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use glam::UVec2;
use ktx2::{Format, SupercompressionScheme};

use super::decoder::{Decoder, image_bytes, send_rows};
use crate::plan::PartError;

/// How the pixels of a KTX2 file that is not Basis are stored.
#[derive(Clone, Copy)]
enum Storage {
    /// This many channels of one byte each.
    Plain(usize),
    /// Blocks of 4 × 4 pixels, of this many bytes each, and the function that turns one into RGBA.
    Blocks(usize, fn(&[u8], &mut [u8; 64])),
}

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let reader = ktx2::Reader::new(bytes).map_err(|error| format!("the KTX2 file is damaged: {error}"))?;
    let header = reader.header();
    let Some(storage) = header.format.and_then(storage_of) else {
        return open_basis(bytes).map_err(|error| match header.format {
            Some(format) => format!("a KTX2 file of format {format:?} is not read").into(),
            None => error,
        });
    };
    let size = UVec2::new(header.pixel_width, header.pixel_height.max(1));
    Ok(Decoder::new(size, image_bytes(size.saturating_add(UVec2::splat(3)), 8), move |on_row| {
        let stored = reader.levels().next().ok_or("the KTX2 file has no image")?.data;
        let (width, height) = (size.x as usize, size.y as usize);
        match storage {
            Storage::Plain(channels) => {
                let samples = decompress(stored, header.supercompression_scheme, width * height * channels)?;
                let _ = send_rows(&samples, channels, size.x, on_row);
            }
            Storage::Blocks(block_bytes, decode_block) => {
                let row_bytes = width.div_ceil(4) * block_bytes;
                let blocks = decompress(stored, header.supercompression_scheme, row_bytes * height.div_ceil(4))?;
                let mut decoded = vec![[0; 64]; width.div_ceil(4)];
                for y in 0..height {
                    if y % 4 == 0 {
                        let row = blocks[y / 4 * row_bytes..].chunks_exact(block_bytes);
                        row.zip(&mut decoded).for_each(|(block, pixels)| decode_block(block, pixels));
                    }
                    let row = decoded.iter().flat_map(|pixels| pixels[y % 4 * 16..][..16].as_chunks().0);
                    if on_row(&row.take(width).copied().collect::<Vec<_>>()).is_break() {
                        break;
                    }
                }
            }
        }
        Ok(())
    }))
}

pub(super) fn open_basis(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let describe = |error: basisu::Error| format!("its Basis Universal data cannot be decoded: {error:?}");
    let transcoder = Transcoder::new(bytes).map_err(describe)?;
    let size = UVec2::from(transcoder.base_dimensions());
    Ok(Decoder::new(size, image_bytes(size, 6), move |on_row| {
        let pixels = transcoder.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE).map_err(describe)?;
        let _ = send_rows(&pixels, 4, size.x, on_row);
        Ok(())
    }))
}

fn storage_of(format: Format) -> Option<Storage> {
    Some(match format {
        Format::R8_UNORM | Format::R8_SRGB => Storage::Plain(1),
        Format::R8G8B8_UNORM | Format::R8G8B8_SRGB => Storage::Plain(3),
        Format::R8G8B8A8_UNORM | Format::R8G8B8A8_SRGB => Storage::Plain(4),
        Format::BC1_RGB_UNORM_BLOCK | Format::BC1_RGB_SRGB_BLOCK => Storage::Blocks(8, |block, pixels| {
            bcdec_rs::bc1(block, pixels, 16);
            pixels.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
        }),
        Format::BC1_RGBA_UNORM_BLOCK | Format::BC1_RGBA_SRGB_BLOCK => {
            Storage::Blocks(8, |block, pixels| bcdec_rs::bc1(block, pixels, 16))
        }
        Format::BC3_UNORM_BLOCK | Format::BC3_SRGB_BLOCK => {
            Storage::Blocks(16, |block, pixels| bcdec_rs::bc3(block, pixels, 16))
        }
        Format::BC4_UNORM_BLOCK => Storage::Blocks(8, decode_bc4),
        Format::BC5_UNORM_BLOCK => Storage::Blocks(16, decode_bc5),
        Format::BC7_UNORM_BLOCK | Format::BC7_SRGB_BLOCK => {
            Storage::Blocks(16, |block, pixels| bcdec_rs::bc7(block, pixels, 16))
        }
        _ => return None,
    })
}

fn decode_bc4(block: &[u8], pixels: &mut [u8; 64]) {
    let mut greys = [0; 16];
    bcdec_rs::bc4(block, &mut greys, 4, false);
    pixels.copy_from_slice(greys.map(|grey| [grey, grey, grey, 255]).as_flattened());
}

/// BC5 holds the x and y of normals, so blue becomes their z.
fn decode_bc5(block: &[u8], pixels: &mut [u8; 64]) {
    let mut pairs = [[0; 2]; 16];
    bcdec_rs::bc5(block, pairs.as_flattened_mut(), 8, false);
    let with_z = |[x, y]: [u8; 2]| {
        let [across, up] = [x, y].map(|byte| f32::from(byte) / 127.5 - 1.0);
        [x, y, (128.0 + 127.5 * (1.0 - across * across - up * up).max(0.0).sqrt()) as u8, 255]
    };
    pixels.copy_from_slice(pairs.map(with_z).as_flattened());
}

/// The first `length` bytes of a level.
fn decompress(
    stored: &[u8],
    scheme: Option<SupercompressionScheme>,
    length: usize,
) -> Result<Cow<'_, [u8]>, PartError> {
    const CUT_SHORT: &str = "the KTX2 file's image is cut short";
    match scheme {
        None => Ok(stored.get(..length).ok_or(CUT_SHORT)?.into()),
        Some(SupercompressionScheme::Zstandard) => {
            let mut bytes = vec![0; length];
            ruzstd::decoding::StreamingDecoder::new(stored)?.read_exact(&mut bytes).map_err(|_| CUT_SHORT)?;
            Ok(bytes.into())
        }
        Some(SupercompressionScheme::ZLIB) => {
            // Further layers or faces make it stop at the limit, with the first image complete.
            let inflated = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(stored, length);
            let bytes = inflated.or_else(|error| match error.status {
                miniz_oxide::inflate::TINFLStatus::HasMoreOutput => Ok(error.output),
                _ => Err(CUT_SHORT),
            })?;
            Ok(Some(bytes).filter(|bytes| bytes.len() == length).ok_or(CUT_SHORT)?.into())
        }
        Some(other) => Err(format!("KTX2's compression {other:?} is not read").into()),
    }
}

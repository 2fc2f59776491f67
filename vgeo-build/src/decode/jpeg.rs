//! JPEG. A baseline file is read a few rows at a time, and a progressive one needs all its coefficients in memory.

use std::ops::ControlFlow;

use glam::UVec2;
use zune_jpeg::{
    JpegDecoder, SampleRatios, ScanlineReadStatus,
    errors::DecodeErrors,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::decoder::{Decoder, OnRow, image_bytes, send_rows};
use crate::plan::PartError;

/// The height of JPEG's largest blocks.
const ROWS_AT_ONCE: usize = 32;
const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
const CUT_SHORT: &str = "the JPEG is cut short";

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(describe)?;
    let info = decoder.info().ok_or("the JPEG has no header")?;
    let size = UVec2::new(info.width.into(), info.height.into());
    let output = if info.components == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    // Upsampling chroma needs the next row of blocks too.
    let withheld_rows =
        if matches!(info.sample_ratio, SampleRatios::None | SampleRatios::H) { 8 } else { ROWS_AT_ONCE };
    let is_buffered = decoder.buffers_all_coefficients() == Some(true);
    let coefficient_bytes = if is_buffered { image_bytes(size + 32, 2 * u64::from(info.components)) } else { 0 };

    Ok(Decoder::new(size, coefficient_bytes + u64::from(size.x) * 1024, move |on_row| {
        let options = options.jpeg_set_out_colorspace(output);
        let Some(rows_read) = read_rows(bytes, options, size.x, on_row)? else { return Ok(()) };
        // Some writers leave out the end marker, and the decoder then withholds the last blocks. With the marker added
        // it would also fill in any amount of missing data, so add it only if they are all that is missing.
        if is_buffered || size.y as usize > rows_read + withheld_rows {
            return Err(CUT_SHORT.into());
        }
        let mut y = 0;
        let mut on_new_row = |row: &[[u8; 4]]| {
            y += 1;
            if y > rows_read { on_row(row) } else { ControlFlow::Continue(()) }
        };
        match read_rows(&[bytes, &END_OF_IMAGE].concat(), options, size.x, &mut on_new_row)? {
            None => Ok(()),
            Some(_) => Err(CUT_SHORT.into()),
        }
    }))
}

/// If the bytes end early, it returns how many rows they gave.
fn read_rows(bytes: &[u8], options: DecoderOptions, width: u32, on_row: OnRow) -> Result<Option<usize>, PartError> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    let mut scanlines = decoder.scanline_output();
    let channels = options.jpeg_get_out_colorspace().num_components();
    let stride = channels * width as usize;
    let mut samples = vec![0; ROWS_AT_ONCE * stride];
    loop {
        let rows = match scanlines.read_scanlines(&mut samples, stride).map_err(describe)? {
            ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. } => rows,
            ScanlineReadStatus::Complete => return Ok(None),
            _ => return Ok(Some(scanlines.output_scanline())),
        };
        if send_rows(&samples[..rows * stride], channels, width, on_row).is_break() {
            return Ok(None);
        }
    }
}

fn describe(error: DecodeErrors) -> String {
    format!("the JPEG cannot be decoded: {}", error.to_string().trim())
}

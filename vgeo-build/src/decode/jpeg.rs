//! JPEG. A baseline file is read a few rows at a time, and a progressive one needs all its coefficients in memory.

use glam::UVec2;
use zune_jpeg::{
    JpegDecoder, ScanlineReadStatus,
    errors::DecodeErrors,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use super::decoder::{Decoder, image_bytes, send_rows};
use crate::plan::PartError;

/// The height of JPEG's largest blocks.
const ROWS_AT_ONCE: usize = 32;

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let options = DecoderOptions::default().set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers().map_err(describe)?;
    let info = decoder.info().ok_or("the JPEG has no header")?;
    let size = UVec2::new(info.width.into(), info.height.into());
    let output = if info.components == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    let is_buffered = decoder.buffers_all_coefficients() == Some(true);
    let coefficient_bytes = if is_buffered { image_bytes(size + 32, 2 * u64::from(info.components)) } else { 0 };

    Ok(Decoder::new(size, coefficient_bytes + u64::from(size.x) * 1024, move |on_row| {
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options.jpeg_set_out_colorspace(output));
        let mut scanlines = decoder.scanline_output();
        let stride = output.num_components() * size.x as usize;
        let mut samples = vec![0; ROWS_AT_ONCE * stride];
        loop {
            let rows = match scanlines.read_scanlines(&mut samples, stride).map_err(describe)? {
                ScanlineReadStatus::RowsProcessed { rows: rows @ 1.. } => rows,
                ScanlineReadStatus::Complete => return Ok(()),
                _ => return Err("the JPEG is cut short".into()),
            };
            if send_rows(&samples[..rows * stride], output.num_components(), size.x, on_row).is_break() {
                return Ok(());
            }
        }
    }))
}

fn describe(error: DecodeErrors) -> String {
    format!("the JPEG cannot be decoded: {}", error.to_string().trim())
}

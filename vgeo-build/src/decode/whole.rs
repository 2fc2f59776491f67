//! WebP, TGA and BMP, which are decoded whole.

use std::io::Cursor;

use glam::UVec2;
use image::{ImageDecoder, ImageFormat, ImageReader};

use super::decoder::{Decoder, image_bytes, send_rows};
use crate::plan::PartError;

pub(super) fn open(bytes: &[u8], format: ImageFormat) -> Result<Decoder<'_>, PartError> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    // The conversion's own budget decides what fits.
    reader.no_limits();
    let decoder = reader.into_decoder()?;
    let size = UVec2::from(decoder.dimensions());
    // All three formats have one byte a channel.
    let channels = decoder.color_type().bytes_per_pixel();
    let working_bytes = match format {
        ImageFormat::WebP => 4,
        _ => 1,
    };
    Ok(Decoder::new(size, image_bytes(size, u64::from(channels) + working_bytes), move |on_row| {
        let mut samples = vec![0; decoder.total_bytes() as usize];
        decoder.read_image(&mut samples)?;
        let _ = send_rows(&samples, channels.into(), size.x, on_row);
        Ok(())
    }))
}

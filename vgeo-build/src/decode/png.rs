//! PNG of every depth and colour type. It is read a row at a time, unless it is interlaced.

use std::io::Cursor;

use glam::UVec2;
use png::{BitDepth, Transformations};

use super::decoder::{Decoder, image_bytes, to_byte, to_rgba};
use crate::plan::PartError;

pub(super) fn open(bytes: &[u8]) -> Result<Decoder<'_>, PartError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(describe)?;
    let (size, is_interlaced) = (UVec2::from(reader.info().size()), reader.info().interlaced);
    let (color_type, depth) = reader.output_color_type();
    let pixel_bytes = color_type.samples() * if depth == BitDepth::Sixteen { 2 } else { 1 };
    let frame_bytes = if is_interlaced { image_bytes(size, pixel_bytes as u64) } else { 0 };

    Ok(Decoder::new(size, frame_bytes, move |on_row| {
        let (mut row, mut narrowed) = (vec![[0; 4]; size.x as usize], Vec::new());
        let mut send = |samples: &[u8]| {
            if depth == BitDepth::Sixteen {
                narrowed.clear();
                narrowed.extend(samples.as_chunks().0.iter().map(|&sample| to_byte(u16::from_be_bytes(sample))));
                to_rgba(&narrowed, color_type.samples(), &mut row);
            } else {
                to_rgba(samples, color_type.samples(), &mut row);
            }
            on_row(&row)
        };
        if is_interlaced {
            let mut frame = vec![0; frame_bytes as usize];
            reader.next_frame(&mut frame).map_err(describe)?;
            let _ = frame.chunks_exact(pixel_bytes * size.x as usize).try_for_each(send);
            return Ok(());
        }
        for _ in 0..size.y {
            if send(reader.next_row().map_err(describe)?.ok_or(CUT_SHORT)?.data()).is_break() {
                break;
            }
        }
        Ok(())
    }))
}

const CUT_SHORT: &str = "the PNG is cut short";

fn describe(error: png::DecodingError) -> String {
    match error {
        // Reading from memory fails only at its end.
        png::DecodingError::IoError(_) => CUT_SHORT.into(),
        other => format!("the PNG is damaged: {other}"),
    }
}

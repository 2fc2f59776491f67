//! How a *patch*, a rectangle of texels, is coded: as planes of one byte a texel, each coded by itself.
//!
//! The encoder is in `vgeo-build`, and shares these definitions.

use glam::UVec2;

use super::jpeg;
use crate::{FormatError, error::require, wire::FieldReader};

/// The first byte of a patch: what its planes hold.
pub mod layout {
    /// Four planes, one for each channel.
    pub const CHANNELS: u8 = 0;
    /// JPEG's Y, Cb and Cr, and alpha.
    pub const YCBCR: u8 = 1;
    /// Red minus green, green, blue minus green, and alpha. The differences wrap around.
    pub const GREEN_SUBTRACTED: u8 = 2;
    /// The count of colours less one, four bytes for each, and one plane of indices.
    pub const PALETTE: u8 = 3;
}

/// The first byte of a plane: how it is coded.
pub mod coding {
    /// One byte, which every texel has.
    pub const CONSTANT: u8 = 0;
    /// Nothing: it equals the plane before it.
    pub const REPEATED: u8 = 1;
    /// Its bytes as they are.
    pub const RAW: u8 = 2;
    /// A length, and its bytes as a raw Deflate stream.
    pub const DEFLATE: u8 = 3;
    /// The same, of each byte's difference from [`predict`](super::predict)'s value.
    pub const PREDICTED: u8 = 4;
    /// A grey baseline JPEG without its headers: the quantiser's step, two Huffman tables, a length, and the scan.
    pub const JPEG: u8 = 5;
}

/// Guesses a byte from its neighbours, which are 0 outside the plane. This is the median predictor of JPEG-LS.
#[inline]
pub fn predict(left: u8, above: u8, above_left: u8) -> u8 {
    let (least, most) = (left.min(above), left.max(above));
    // The same as left + above − above_left, kept between left and above.
    least + (most - above_left.max(least).min(most))
}

pub(super) fn decode(fields: &mut FieldReader, size: UVec2) -> Result<Vec<[u8; 4]>, FormatError> {
    match fields.u8()? {
        layout::CHANNELS => decode_planes(fields, size, |channels| channels),
        layout::YCBCR => decode_planes(fields, size, from_ycbcr),
        layout::GREEN_SUBTRACTED => decode_planes(fields, size, |[red, green, blue, alpha]| {
            [red.wrapping_add(green), green, blue.wrapping_add(green), alpha]
        }),
        layout::PALETTE => {
            let count = usize::from(fields.u8()?) + 1;
            let palette: &[[u8; 4]] = fields.take(4 * count)?.as_chunks().0;
            let indices = decode_plane(fields, size, None)?;
            require(indices.iter().all(|&index| usize::from(index) < count), "a texel is not in its palette")?;
            Ok(indices.iter().map(|&index| palette[usize::from(index)]).collect())
        }
        _ => Err(FormatError::Malformed("a patch has an unknown layout")),
    }
}

/// Decodes four planes, and makes each texel from its four bytes.
fn decode_planes(
    fields: &mut FieldReader,
    size: UVec2,
    to_texel: impl Fn([u8; 4]) -> [u8; 4],
) -> Result<Vec<[u8; 4]>, FormatError> {
    let first = decode_plane(fields, size, None)?;
    let second = decode_plane(fields, size, Some(&first))?;
    let third = decode_plane(fields, size, Some(&second))?;
    let fourth = decode_plane(fields, size, Some(&third))?;
    let bytes = first.iter().zip(&second).zip(&third).zip(&fourth);
    Ok(bytes.map(|(((&a, &b), &c), &d)| to_texel([a, b, c, d])).collect())
}

/// JFIF's conversion to RGB, with 6 fractional bits so that it fits 16-bit SIMD lanes.
#[inline]
pub fn from_ycbcr([y, cb, cr, alpha]: [u8; 4]) -> [u8; 4] {
    let (y, cb, cr) = (i16::from(y), i16::from(cb) - 128, i16::from(cr) - 128);
    let channel = |chroma: i16| (y + ((chroma + 32) >> 6)).clamp(0, 255) as u8;
    [channel(90 * cr), channel(-22 * cb - 46 * cr), channel(113 * cb), alpha]
}

/// The inverse of [`from_ycbcr`], to within rounding.
#[inline]
pub fn to_ycbcr([red, green, blue, alpha]: [u8; 4]) -> [u8; 4] {
    let [red, green, blue] = [red, green, blue].map(i32::from);
    let byte = |scaled: i32| ((scaled + (1 << 13)) >> 14).min(255) as u8;
    let y = 4909 * red + 9605 * green + 1870 * blue;
    let cb = (128 << 14) - 2780 * red - 5440 * green + 8220 * blue;
    let cr = (128 << 14) + 8160 * red - 6830 * green - 1330 * blue;
    [byte(y), byte(cb), byte(cr), alpha]
}

fn decode_plane(fields: &mut FieldReader, size: UVec2, previous: Option<&[u8]>) -> Result<Vec<u8>, FormatError> {
    let length = size.element_product() as usize;
    match fields.u8()? {
        coding::CONSTANT => Ok(vec![fields.u8()?; length]),
        coding::REPEATED => previous.map(Vec::from).ok_or(FormatError::Malformed("a first plane repeats another")),
        coding::RAW => Ok(fields.take(length)?.to_vec()),
        coding::DEFLATE => inflate(fields.sized()?, length),
        coding::PREDICTED => {
            let mut plane = inflate(fields.sized()?, length)?;
            add_predictions(&mut plane, size.x as usize);
            Ok(plane)
        }
        coding::JPEG => jpeg::decode(fields, size),
        _ => Err(FormatError::Malformed("a plane has an unknown coding")),
    }
}

fn inflate(stream: &[u8], length: usize) -> Result<Vec<u8>, FormatError> {
    let mut plane = vec![0; length];
    let written = miniz_oxide::inflate::decompress_slice_iter_to_slice(&mut plane, [stream].into_iter(), false, true);
    require(written == Ok(length), "a plane does not inflate to its size")?;
    Ok(plane)
}

fn add_predictions(plane: &mut [u8], width: usize) {
    let zeros = vec![0; width];
    let mut row_above = &zeros[..];
    for row in plane.chunks_exact_mut(width) {
        let (mut left, mut above_left) = (0, 0);
        for (byte, &above) in row.iter_mut().zip(row_above) {
            *byte = byte.wrapping_add(predict(left, above, above_left));
            (left, above_left) = (*byte, above);
        }
        row_above = row;
    }
}

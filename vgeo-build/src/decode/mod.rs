//! Reads image files as rows of 8-bit RGBA. Gamma, colour profiles and EXIF rotation are ignored, as glTF requires.

mod decoder;
mod jpeg;
mod ktx2;
mod png;
mod tiff;
mod whole;

use image::ImageFormat;
use vgeo_format::texture::TileGrid;

pub(crate) use self::decoder::{Decoder, OnRow};
use crate::{plan::PartError, texture::TextureError};

/// The extensions of the files that [`open`] reads.
pub(crate) const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "webp", "ktx2", "basis", "tif", "tiff", "tga", "bmp"];

/// Reads an image's header. Its first bytes tell its format, since names often lie. Only TGA, which has no such bytes,
/// is known by `name`.
pub(crate) fn open<'a>(bytes: &'a [u8], name: &str) -> Result<Decoder<'a>, PartError> {
    let decoder = match bytes {
        [0x89, b'P', b'N', b'G', ..] => png::open(bytes),
        [0xff, 0xd8, ..] => jpeg::open(bytes),
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => tiff::open(bytes),
        [0xab, b'K', b'T', b'X', b' ', b'2', ..] => ktx2::open(bytes),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => whole::open(bytes, ImageFormat::WebP),
        [] => Err("the file is empty".into()),
        _ if bytes.starts_with(b"version https://git-lfs") => Err("it is a Git LFS pointer; run `git lfs pull`".into()),
        _ if name.to_ascii_lowercase().ends_with(".tga") => whole::open(bytes, ImageFormat::Tga),
        [b'B', b'M', ..] => whole::open(bytes, ImageFormat::Bmp),
        [b's', b'B', ..] => ktx2::open_basis(bytes),
        _ => Err("not a PNG, JPEG, WebP, KTX2, Basis, TIFF, TGA or BMP image".into()),
    }?;
    TileGrid::new(decoder.size).ok_or(TextureError::Size(decoder.size))?;
    Ok(decoder)
}

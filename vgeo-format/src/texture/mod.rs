//! The texture format: an image and its mips as tiles that stream by ranges.

mod cell;
mod grid;
mod head;
mod jpeg;
pub mod patch;
mod writer;

use serde::{Deserialize, Serialize};

pub use self::{
    cell::{PatchArea, patch_areas},
    grid::*,
    head::{MAX_TEXTURE_HEAD_BYTES, MAX_TILE_BYTES, TEXTURE_EXTENSION, TEXTURE_MAGIC, TextureHead},
    writer::TextureWriter,
};

/// What a texture's texels mean. A decoded tile always has four bytes a texel.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TextureKind {
    /// sRGB red, green and blue, and linear alpha that is not premultiplied.
    Color,
    /// Four linear channels.
    Data,
    /// A unit normal's x and y, each as `(byte − 128) / 127`, and then the *spread* of the normals that a texel
    /// averages: `sqrt(1 − the length of their mean)`, as `byte / 255`. Alpha is 255.
    Normal,
}

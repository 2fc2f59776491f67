//! What a caller chooses about a texture.

use vgeo_format::texture::TextureKind;

use super::coverage::Coverage;

/// How to build a texture. The default is an opaque colour image, all of which is used.
#[derive(Clone, Debug)]
pub struct TextureOptions {
    /// What the pixels mean. A normal map comes as glTF's does: x, y and z from 0 to 255 for −1 to 1.
    pub kind: TextureKind,
    /// For colour: alpha is opacity. It is then stored exactly, and it weights the colours in mips.
    pub uses_alpha: bool,
    /// With `uses_alpha`: alpha is a mask, and this is the least that passes, from 0 to 1. The mips' alpha is then the share
    /// of texels that pass, so that the mask keeps its coverage at any distance.
    pub mask_cutoff: Option<f32>,
    /// For colour: alpha is kept, but the colours matter where it is 0 too, so it does not weight them. With neither
    /// this nor `uses_alpha`, alpha becomes 255.
    pub independent_alpha: bool,
    /// For data: which channels are read. The others become 255, which costs nothing to store.
    pub channels: [bool; 4],
    /// Whether every tile is stored exactly. Otherwise only small images are, and the tiles that it costs little for.
    pub lossless: bool,
    /// The texels that are used, if that is known. The rest do not count in mips, and may be changed or left out.
    pub coverage: Option<Coverage>,
}

impl Default for TextureOptions {
    fn default() -> Self {
        Self {
            kind: TextureKind::Color,
            uses_alpha: false,
            mask_cutoff: None,
            independent_alpha: false,
            channels: [true; 4],
            lossless: false,
            coverage: None,
        }
    }
}

impl TextureOptions {
    pub(super) fn weights_by_alpha(&self) -> bool {
        self.kind == TextureKind::Color && self.uses_alpha && !self.independent_alpha
    }

    /// Which of the source's channels are stored.
    pub(super) fn kept_channels(&self) -> [bool; 4] {
        match self.kind {
            TextureKind::Color => [true, true, true, self.uses_alpha || self.independent_alpha],
            TextureKind::Data => self.channels,
            TextureKind::Normal => [true, true, true, false],
        }
    }
}

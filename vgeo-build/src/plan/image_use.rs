//! Which images a part uses, and for what. This is known before the part is loaded, so that all shards plan the same
//! textures.

use std::collections::BTreeSet;

use vgeo_format::{AlphaMode, Filter, TextureRole};

use super::{
    image::{Image, SourceMaterial},
    udim,
};

/// What a use of an image makes of its alpha. Each needs different mips.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum AlphaUse {
    /// It is not opacity, so the colours matter where it is 0 too.
    Independent,
    /// It is the opacity of a blended surface.
    Blend,
    /// It is a mask, and this is the least byte that passes. With 256, none does.
    Mask(u16),
}

impl AlphaUse {
    /// How `material` uses the alpha of its image in `role`.
    pub fn of(material: &SourceMaterial, role: TextureRole) -> Self {
        let passes = |&byte: &u16| f32::from(byte) / 255.0 * material.base_color[3] >= material.alpha_cutoff;
        match (role, material.alpha_mode) {
            (TextureRole::BaseColor, AlphaMode::Blend) => Self::Blend,
            (TextureRole::BaseColor, AlphaMode::Mask) => Self::Mask((0..256).find(passes).unwrap_or(256)),
            _ => Self::Independent,
        }
    }
}

/// One use of an image by a material.
#[derive(Clone, Debug)]
pub(crate) struct ImageUse {
    pub image: Image,
    pub role: TextureRole,
    pub alpha: AlphaUse,
    /// Whether it is magnified without filtering.
    pub is_nearest: bool,
}

impl ImageUse {
    /// Every use by `material`. Each tile of a UDIM set is an image.
    pub fn of(material: &SourceMaterial) -> impl Iterator<Item = Self> {
        material.textures.iter().flat_map(|(&role, binding)| {
            let numbers: BTreeSet<u32> = udim::tile_numbers(&binding.texture);
            let images = match numbers.is_empty() {
                true => vec![binding.texture.clone()],
                false => numbers.iter().map(|&number| udim::tile(&binding.texture, number)).collect(),
            };
            let alpha = AlphaUse::of(material, role);
            let is_nearest = binding.sampling.mag_filter == Filter::Nearest;
            images.into_iter().map(move |image| Self { image, role, alpha, is_nearest })
        })
    }
}

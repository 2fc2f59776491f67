//! Which images a part uses, and for what. This is known before the part is loaded, so that all shards plan the same
//! textures.

use std::collections::BTreeSet;

use vgeo_format::{AlphaMode, Filter, TextureRole};

use super::{
    image::{Image, SourceMaterial},
    udim,
};

/// One use of an image by a material.
#[derive(Clone, Debug)]
pub(crate) struct ImageUse {
    pub image: Image,
    pub role: TextureRole,
    /// Whether its alpha is the surface's opacity.
    pub is_opacity: bool,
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
            let is_opacity = role == TextureRole::BaseColor && material.alpha_mode != AlphaMode::Opaque;
            let is_nearest = binding.sampling.mag_filter == Filter::Nearest;
            images.into_iter().map(move |image| Self { image, role, is_opacity, is_nearest })
        })
    }
}

//! The textures of a conversion: one for each distinct image, kind and use of alpha, with what all its uses need of it.
//!
//! The table follows from the plan and the images' bytes alone, so every shard numbers the textures alike.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    convert::Infallible,
    sync::{Mutex, MutexGuard, PoisonError},
};

use vgeo_format::{AlphaMode, Material, TextureRole, texture::TextureKind};

use super::{alpha_map::AlphaMap, pixels::Readable};
use crate::{
    convert::{
        options::{ConvertOptions, Lighting, Shard},
        schedule::{Budget, Event},
    },
    mesh::grid::MIN_UV_STEPS,
    plan::{AlphaUse, Content, ConversionPlan, Image, ImageUse, Part, SourceMaterial},
    texture::{Coverage, TextureOptions, estimate_texture_memory},
};

/// The fixed cost of a texture, in texels, for balancing shards.
const TEXTURE_OVERHEAD: u64 = 10_000;
/// Encoded tiles stay in memory up to this many bytes, and then go to a temporary file.
pub(super) const SPOOL_BYTES: u64 = 1 << 20;

/// A texture to build.
pub(super) struct PlannedTexture {
    pub source: Readable,
    /// Without the coverage.
    pub options: TextureOptions,
    /// Whether this shard builds it.
    pub is_owned: bool,
    /// Set if its alpha is opacity, a part of this shard uses it, and it can be read.
    alpha_map: Option<AlphaMap>,
    /// What the parts loaded so far use of it.
    coverage: Mutex<Option<Coverage>>,
}

impl PlannedTexture {
    fn new(source: Readable, kind: TextureKind, alpha: AlphaUse) -> Self {
        let uses_alpha = alpha != AlphaUse::Independent;
        let mask_cutoff = match alpha {
            // Halfway between two bytes, so that rounding cannot move a texel across it.
            AlphaUse::Mask(least) => Some((f32::from(least) - 0.5) / 255.0),
            AlphaUse::Independent | AlphaUse::Blend => None,
        };
        let options =
            TextureOptions { kind, uses_alpha, mask_cutoff, channels: [false; 4], ..TextureOptions::default() };
        Self { source, options, is_owned: false, alpha_map: None, coverage: Mutex::new(None) }
    }

    fn add_use(&mut self, image_use: &ImageUse) {
        let options = &mut self.options;
        options.lossless |= image_use.is_nearest;
        options.independent_alpha |= image_use.role == TextureRole::SpecularGlossiness;
        for &channel in data_channels(image_use.role) {
            options.channels[channel] = true;
        }
    }

    pub fn coverage(&self) -> MutexGuard<'_, Option<Coverage>> {
        self.coverage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn texels(&self) -> u64 {
        self.source.size.element_product().into()
    }

    /// The most memory that building it takes, or finding its coverage, which takes a bit a texel.
    pub fn memory(&self) -> u64 {
        let building = estimate_texture_memory(self.source.size) + 2 * SPOOL_BYTES;
        self.source.memory.saturating_add(building).max(self.texels() / 8)
    }
}

fn kind_of(role: TextureRole) -> TextureKind {
    match role {
        TextureRole::Normal | TextureRole::ClearcoatNormal => TextureKind::Normal,
        _ if data_channels(role).is_empty() => TextureKind::Color,
        _ => TextureKind::Data,
    }
}

/// The channels that a role reads, unless it is a colour or a normal.
fn data_channels(role: TextureRole) -> &'static [usize] {
    match role {
        TextureRole::Occlusion | TextureRole::Clearcoat | TextureRole::Transmission => &[0],
        TextureRole::ClearcoatRoughness => &[1],
        TextureRole::MetallicRoughness => &[1, 2],
        TextureRole::Specular => &[3],
        TextureRole::BaseColor
        | TextureRole::Emissive
        | TextureRole::SpecularColor
        | TextureRole::SpecularGlossiness
        | TextureRole::Normal
        | TextureRole::ClearcoatNormal => &[],
    }
}

pub(in crate::convert) struct TextureTable {
    pub(super) textures: Vec<PlannedTexture>,
    indices: HashMap<(Image, TextureKind, AlphaUse), u32>,
    /// The addresses of the parts whose coverage has been added.
    covered_parts: Mutex<HashSet<usize>>,
    lighting: Lighting,
    converts_images: bool,
    pub(super) budget: Budget,
    /// Why each image that is left out cannot be read, by where it is.
    pub(super) failures: BTreeMap<String, String>,
    /// The files that are converted and lie outside their model's folder.
    pub(super) outside_files: BTreeSet<String>,
}

impl TextureTable {
    /// Hashes every image of the plan and reads its header. `on_tick` is called several times a second.
    pub fn new(plan: &ConversionPlan, options: &ConvertOptions, budget: Budget, on_tick: impl FnMut()) -> Self {
        let mut table = Self {
            textures: Vec::new(),
            indices: HashMap::new(),
            covered_parts: Mutex::default(),
            lighting: options.lighting,
            converts_images: options.textures,
            budget,
            failures: BTreeMap::new(),
            outside_files: BTreeSet::new(),
        };
        let parts = plan.models.iter().flat_map(|model| &model.parts).filter(|_| options.textures);
        let uses = parts.flat_map(|part| &part.image_uses);
        let readable = table.open_images(uses.clone().flat_map(|image_use| image_use.image.leaves()), on_tick);

        let mut by_content = HashMap::new();
        for image_use in uses {
            let (image, kind, alpha) = (&image_use.image, kind_of(image_use.role), image_use.alpha);
            let source = match image.content() {
                Content::Packed(channels) => {
                    let open = |(leaf, channel)| Some((readable.get(&leaf)?.clone(), channel));
                    Readable::packed(image, channels.clone().map(|channel| channel.and_then(open)))
                }
                _ => readable.get(image).cloned(),
            };
            let Some(source) = source else { continue };
            let index = *by_content.entry((source.hash, kind, alpha)).or_insert_with(|| {
                table.textures.push(PlannedTexture::new(source, kind, alpha));
                table.textures.len() - 1
            });
            table.textures[index].add_use(image_use);
            table.indices.insert((image.clone(), kind, alpha), index as u32);
        }
        let weights: Vec<u64> = table.textures.iter().map(|texture| texture.texels() + TEXTURE_OVERHEAD).collect();
        for (texture, is_owned) in table.textures.iter_mut().zip(options.shard.unwrap_or(Shard::WHOLE).owns(&weights)) {
            texture.is_owned = is_owned;
        }
        table
    }

    fn open_images<'a>(
        &mut self,
        images: impl Iterator<Item = &'a Image>,
        mut on_tick: impl FnMut(),
    ) -> HashMap<&'a Image, Readable> {
        let mut seen = HashSet::new();
        let images: Vec<&Image> = images.filter(|&image| seen.insert(image)).collect();
        let mut readable = HashMap::new();
        let Ok(()) = self.budget.run(
            (0..images.len()).map(|job| (0, job)),
            |job, _| Ok(Readable::open(images[job])?),
            |event| {
                match event {
                    Event::Finished(job, Ok(opened)) => drop(readable.insert(images[job], opened)),
                    Event::Finished(job, Err(cause)) => drop(self.failures.insert(images[job].source().into(), cause)),
                    Event::Tick => on_tick(),
                }
                Ok::<_, Infallible>(())
            },
        );
        for image in readable.keys() {
            if let Content::Encoded { file: Some(file), .. } = image.content()
                && file.is_outside
            {
                self.outside_files.insert(file.path.display().to_string());
            }
        }
        readable
    }

    /// Summarises the images that `parts` use as opacity. An image that fails is reported when it is converted.
    pub fn read_alpha_maps<'a>(&mut self, parts: impl Iterator<Item = &'a Part>, mut on_tick: impl FnMut()) {
        let uses = parts.flat_map(|part| &part.image_uses).filter(|image_use| image_use.alpha != AlphaUse::Independent);
        let wanted: BTreeMap<usize, AlphaUse> = uses
            .filter_map(|ImageUse { image, role, alpha, .. }| {
                Some((self.index_of(image, *role, *alpha)? as usize, *alpha))
            })
            .collect();
        let mut maps = Vec::new();
        let Ok(()) = self.budget.run(
            wanted.keys().map(|&index| (self.textures[index].memory(), index)),
            |index, _| Ok(AlphaMap::read(&self.textures[index].source, wanted[&index])?),
            |event| {
                if let Event::Finished(index, Ok(map)) = event {
                    maps.push((index, map));
                }
                on_tick();
                Ok::<_, Infallible>(())
            },
        );
        for (index, map) in maps {
            self.textures[index].alpha_map = Some(map);
        }
    }

    /// The summary of a material's base colour image.
    pub(super) fn alpha_map(&self, material: &SourceMaterial) -> Option<&AlphaMap> {
        self.texture_of(material, TextureRole::BaseColor)?.alpha_map.as_ref()
    }

    /// For each UV set, the longest side of the materials' images, but no less than the UV grid resolves anyway.
    pub fn image_sides(&self, materials: &[SourceMaterial]) -> [u32; 2] {
        let mut sides = [MIN_UV_STEPS; 2];
        for material in materials {
            for (&role, binding) in &material.textures {
                let side = &mut sides[usize::from(binding.sampling.uv_set != 0)];
                *side =
                    self.texture_of(material, role).map_or(0, |texture| texture.source.size.max_element()).max(*side);
            }
        }
        sides
    }

    fn texture_of(&self, material: &SourceMaterial, role: TextureRole) -> Option<&PlannedTexture> {
        let index = self.index_of(&material.textures.get(&role)?.texture, role, AlphaUse::of(material, role))?;
        Some(&self.textures[index as usize])
    }

    pub(super) fn covered_parts(&self) -> MutexGuard<'_, HashSet<usize>> {
        self.covered_parts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What shards must agree on for their texture numbers to mean the same.
    pub fn fingerprint(&self) -> String {
        self.textures.iter().map(|texture| format!("{} {:?}", texture.source.hash, texture.options)).collect()
    }

    fn index_of(&self, image: &Image, role: TextureRole, alpha: AlphaUse) -> Option<u32> {
        self.indices.get(&(image.clone(), kind_of(role), alpha)).copied()
    }

    /// The texture for a use of `image`, if this shard builds it.
    pub(super) fn owned(&self, image: &Image, role: TextureRole, alpha: AlphaUse) -> Option<&PlannedTexture> {
        let index = self.index_of(image, role, alpha)?;
        Some(&self.textures[index as usize]).filter(|texture| texture.is_owned)
    }

    /// The textures that `part` may use and that this shard builds.
    pub(super) fn owned_by_part(&self, part: &Part) -> impl Iterator<Item = &PlannedTexture> {
        part.image_uses.iter().filter_map(|image_use| self.owned(&image_use.image, image_use.role, image_use.alpha))
    }

    /// A part's materials with the numbers of their textures. Missing images that only loading the part could reveal,
    /// as a UDIM set's are, go into `failures`. The materials of `solid_slots` become opaque, and keep their textures.
    pub fn bind(
        &self,
        mut materials: Vec<SourceMaterial>,
        solid_slots: &[u16],
        failures: &mut BTreeMap<String, String>,
    ) -> Vec<Material> {
        if materials.is_empty() && self.lighting == Lighting::Unlit {
            materials.push(SourceMaterial::default());
        }
        let bind = |material: SourceMaterial| {
            let mut has_baked_light = false;
            let mut material = material.clone().map_textures(|role, image| {
                for leaf in image.leaves().into_iter().filter(|_| self.converts_images) {
                    if let Content::Missing(cause) = leaf.content() {
                        failures.insert(leaf.source().into(), cause.clone());
                    }
                }
                let index = self.index_of(&image, role, AlphaUse::of(&material, role))?;
                has_baked_light |= role == TextureRole::BaseColor && image.has_baked_light;
                Some(index)
            });
            material.unlit = match self.lighting {
                Lighting::Auto => material.unlit || has_baked_light,
                Lighting::Lit => false,
                Lighting::Unlit => true,
            };
            material
        };
        let mut materials: Vec<Material> = materials.into_iter().map(bind).collect();
        solid_slots.iter().for_each(|&slot| materials[usize::from(slot)].alpha_mode = AlphaMode::Opaque);
        materials
    }
}

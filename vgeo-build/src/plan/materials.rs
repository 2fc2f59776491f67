//! Deduplicates materials.

use std::collections::{BTreeMap, HashMap};

use vgeo_format::Material;

/// Every field of a material, in hashable form.
type Key = (String, [u32; 5], bool, u8, BTreeMap<String, String>);

#[derive(Default)]
pub(crate) struct MaterialTable {
    materials: Vec<Material>,
    indices: HashMap<Key, u32>,
}

impl MaterialTable {
    /// The index of `material`, which is added if it is new.
    pub fn index_of(&mut self, material: &Material) -> u32 {
        let Material { name, base_color: [r, g, b, a], double_sided, alpha_mode, alpha_cutoff, images } =
            material.clone();
        let key = (name, [r, g, b, a, alpha_cutoff].map(f32::to_bits), double_sided, alpha_mode as u8, images);
        *self.indices.entry(key).or_insert_with(|| {
            self.materials.push(material.clone());
            self.materials.len() as u32 - 1
        })
    }

    pub fn into_materials(self) -> Vec<Material> {
        self.materials
    }
}

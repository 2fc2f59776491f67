//! Deduplicates materials.

use std::collections::HashMap;

use vgeo_format::Material;

#[derive(Default)]
pub(crate) struct MaterialTable {
    materials: Vec<Material>,
    /// By the material's JSON, since its floats cannot be hashed.
    indices: HashMap<String, u32>,
}

impl MaterialTable {
    /// The index of `material`, which is added if it is new.
    pub fn index_of(&mut self, material: &Material) -> u32 {
        let key = serde_json::to_string(material).expect("a material is plain data");
        *self.indices.entry(key).or_insert_with(|| {
            self.materials.push(material.clone());
            self.materials.len() as u32 - 1
        })
    }

    pub fn into_materials(self) -> Vec<Material> {
        self.materials
    }
}

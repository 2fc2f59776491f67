//! Deduplicates materials.

use std::collections::HashMap;

use vgeo_format::MaterialOf;

pub(crate) struct MaterialTable<Texture> {
    materials: Vec<MaterialOf<Texture>>,
    /// By the material's JSON, since its floats cannot be hashed.
    indices: HashMap<String, u32>,
}

impl<Texture> Default for MaterialTable<Texture> {
    fn default() -> Self {
        Self { materials: Vec::new(), indices: HashMap::new() }
    }
}

impl<Texture: Clone + serde::Serialize> MaterialTable<Texture> {
    /// The index of `material`, which is added if it is new.
    pub fn index_of(&mut self, material: &MaterialOf<Texture>) -> u32 {
        let key = serde_json::to_string(material).expect("a material is plain data");
        *self.indices.entry(key).or_insert_with(|| {
            self.materials.push(material.clone());
            self.materials.len() as u32 - 1
        })
    }

    pub fn into_materials(self) -> Vec<MaterialOf<Texture>> {
        self.materials
    }
}

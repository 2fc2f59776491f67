//! The scene's materials, and their records in the table.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;
use vgeo_format::{AlphaMode, MaterialOf};
use vgeo_residency::{Handle, Handles, TextureId};

use crate::{
    CutError,
    table::Table,
    textures::{STACK_SLOTS, SceneTexture, flag, mark_stacks},
};

/// A material of a running scene.
pub type Material = MaterialOf<TextureId>;

/// Names a material. Once that is removed the id names nothing, ever; nor does it in another scene.
pub type MaterialId = Handle<OfMaterial>;

/// The kind of a [`MaterialId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfMaterial {}

/// A plain material for one slot of one geometry: all that a host needs which shades for itself.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct SlotMaterial {
    /// The host's number for the material, which shaders get back.
    pub id: u32,
    /// Linear red, green, blue and alpha.
    pub base_color: [f32; 4],
    /// Whether back faces are drawn too.
    pub double_sided: bool,
}

impl Default for SlotMaterial {
    /// White and one-sided, with the id `u32::MAX`.
    fn default() -> Self {
        Self { id: u32::MAX, base_color: [1.0; 4], double_sided: false }
    }
}

impl From<SlotMaterial> for Material {
    fn from(SlotMaterial { base_color, double_sided, .. }: SlotMaterial) -> Self {
        Self { base_color, double_sided, ..Self::default() }
    }
}

// The bits of `GpuMaterial::flags`, as in `scene/material.wesl`.
pub(crate) const DOUBLE_SIDED: u32 = 1;
pub(crate) const ALPHA_MASK: u32 = 2;
pub(crate) const ALPHA_BLEND: u32 = 4;
pub(crate) const UNLIT: u32 = 8;
pub(crate) const SPECULAR_GLOSSINESS: u32 = 16;
pub(crate) const TRANSMISSIVE: u32 = 32;
pub(crate) const EXTENDED: u32 = 64;
/// From here up, a bit for each role that it has a texture for.
pub(crate) const ROLES_SHIFT: u32 = 8;

/// A material's record in the table.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct GpuMaterial {
    pub base_color: [f32; 4],
    pub id: u32,
    pub flags: u32,
    pub alpha_cutoff: f32,
    pub metallic: f32,
    pub roughness: f32,
    pub emissive: [f32; 3],
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub ior: f32,
    pub specular: f32,
    pub specular_color: [f32; 3],
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    pub transmission: f32,
    /// The address of its textures' bindings, in the order of their roles.
    pub textures: u32,
}

impl GpuMaterial {
    fn new(material: &Material, id: u32, textures: u32) -> Self {
        let gloss = material.specular_glossiness;
        Self {
            base_color: material.base_color,
            id,
            flags: flags_of(material),
            alpha_cutoff: material.alpha_cutoff,
            metallic: material.metallic,
            roughness: gloss.map_or(material.roughness, |gloss| 1.0 - gloss.glossiness),
            emissive: material.emissive.map(|channel| channel * material.emissive_strength),
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            ior: material.ior,
            specular: material.specular,
            specular_color: gloss.map_or(material.specular_color, |gloss| gloss.specular),
            clearcoat: material.clearcoat,
            clearcoat_roughness: material.clearcoat_roughness,
            clearcoat_normal_scale: material.clearcoat_normal_scale,
            transmission: material.transmission,
            textures,
        }
    }
}

fn flags_of(material: &Material) -> u32 {
    flag(material.double_sided, DOUBLE_SIDED)
        | flag(material.alpha_mode == AlphaMode::Mask, ALPHA_MASK)
        | flag(material.alpha_mode == AlphaMode::Blend, ALPHA_BLEND)
        | flag(material.unlit, UNLIT)
        | flag(is_transmissive(material), TRANSMISSIVE)
        | flag(material.specular_glossiness.is_some(), SPECULAR_GLOSSINESS)
        | flag(is_extended(material), EXTENDED)
        | material.textures.keys().map(|&role| 1 << (ROLES_SHIFT + role as u32)).sum::<u32>()
}

/// Whether it uses more than glTF's core material, or the second UV set.
fn is_extended(material: &Material) -> bool {
    let extensions = |material: &Material| {
        let clearcoat = [material.clearcoat, material.clearcoat_roughness, material.clearcoat_normal_scale];
        (material.ior, material.specular, material.specular_color, clearcoat, material.transmission)
    };
    extensions(material) != extensions(&Material::default())
        || material.specular_glossiness.is_some()
        || material.textures.iter().any(|(&role, binding)| role as u32 >= STACK_SLOTS || binding.sampling.uv_set != 0)
}

fn is_transmissive(material: &Material) -> bool {
    material.transmission > 0.0 && !material.unlit
}

/// How many of a scene's materials are not opaque.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub struct AlphaCounts {
    /// Those with a mask.
    pub masked: u32,
    /// Those that are blended, or transmit light.
    pub translucent: u32,
}

impl AlphaCounts {
    fn add(&mut self, material: &Material, count: i32) {
        if material.alpha_mode == AlphaMode::Blend || is_transmissive(material) {
            self.translucent = self.translucent.strict_add_signed(count);
        } else if material.alpha_mode == AlphaMode::Mask {
            self.masked = self.masked.strict_add_signed(count);
        }
    }
}

pub(crate) struct MaterialEntry {
    pub material: Material,
    host_id: u32,
    /// Its record stays in this place when it is edited, so geometries can point at it.
    pub place: Range<u32>,
    /// Where its textures' bindings are; empty if it has none.
    bindings: Range<u32>,
    /// How many slots of geometries have it.
    pub users: u32,
}

pub(crate) struct Materials {
    pub entries: Handles<OfMaterial, MaterialEntry>,
    pub textures: FxHashMap<TextureId, SceneTexture>,
    pub alpha_counts: AlphaCounts,
    /// Every flag that a material has had, and those that cost a shader too little to be worth compiling it again.
    pub possible_flags: u32,
    /// That of the material of slots that were given none.
    pub default_address: u32,
}

impl Materials {
    pub fn new(table: &mut Table) -> Result<Self, CutError> {
        let default = SlotMaterial::default();
        let place = table.insert(bytemuck::cast_slice(&[GpuMaterial::new(&default.into(), default.id, 0)]))?;
        Ok(Self {
            entries: Handles::default(),
            textures: FxHashMap::default(),
            alpha_counts: AlphaCounts::default(),
            possible_flags: DOUBLE_SIDED | ALPHA_MASK | ALPHA_BLEND | UNLIT,
            default_address: place.start,
        })
    }

    pub fn add(&mut self, table: &mut Table, material: Material, host_id: u32) -> Result<MaterialId, CutError> {
        let bindings = self.bind_textures(table, &material)?;
        let record = GpuMaterial::new(&material, host_id, bindings.start);
        let place = table.insert(bytemuck::cast_slice(&[record]));
        let place = place.inspect_err(|_| self.unbind_textures(table, &material, bindings.clone()))?;
        self.alpha_counts.add(&material, 1);
        self.possible_flags |= flags_of(&material);
        Ok(self.entries.insert(MaterialEntry { material, host_id, place, bindings, users: 0 }))
    }

    /// Gives the material that it was.
    pub fn replace(&mut self, table: &mut Table, id: MaterialId, material: Material) -> Result<Material, CutError> {
        self.entries.get(id).ok_or(CutError::Removed)?;
        let bindings = self.bind_textures(table, &material)?;
        let entry = &mut self.entries[id];
        self.alpha_counts.add(&entry.material, -1);
        self.alpha_counts.add(&material, 1);
        self.possible_flags |= flags_of(&material);
        table.write(
            entry.place.start,
            bytemuck::cast_slice(&[GpuMaterial::new(&material, entry.host_id, bindings.start)]),
        );
        let previous = std::mem::replace(&mut entry.material, material);
        let previous_bindings = std::mem::replace(&mut entry.bindings, bindings);
        self.unbind_textures(table, &previous, previous_bindings);
        Ok(previous)
    }

    pub fn remove(&mut self, table: &mut Table, id: MaterialId) -> Result<(), CutError> {
        if self.entries.get(id).ok_or(CutError::Removed)?.users > 0 {
            return Err(CutError::InUse);
        }
        let entry = self.entries.remove(id).ok_or(CutError::Removed)?;
        self.alpha_counts.add(&entry.material, -1);
        self.unbind_textures(table, &entry.material, entry.bindings);
        table.remove(entry.place);
        Ok(())
    }

    /// Checks a material, and puts its textures' bindings into the table.
    fn bind_textures(&mut self, table: &mut Table, material: &Material) -> Result<Range<u32>, CutError> {
        if let Some((field, _)) = material.numbers().find(|(_, number)| !number.is_finite()) {
            return Err(CutError::InvalidMaterial(field));
        }
        let mut bindings = Vec::new();
        for (&role, binding) in &material.textures {
            let texture = self.textures.get(&binding.texture).ok_or(CutError::Removed)?;
            bindings.push((role, texture.binding(&binding.sampling)));
        }
        mark_stacks(&mut bindings);
        let records: Vec<_> = bindings.into_iter().map(|(_, record)| record).collect();
        let place = if records.is_empty() { 0..0 } else { table.insert(bytemuck::cast_slice(&records))? };
        for binding in material.textures.values() {
            self.textures.entry(binding.texture).and_modify(|texture| texture.users += 1);
        }
        Ok(place)
    }

    fn unbind_textures(&mut self, table: &mut Table, material: &Material, place: Range<u32>) {
        if !place.is_empty() {
            table.remove(place);
        }
        for binding in material.textures.values() {
            self.textures.entry(binding.texture).and_modify(|texture| texture.users -= 1);
        }
    }
}

//! Adding, changing and removing textures, materials, geometries and instances.

use std::sync::Arc;

use glam::DAffine3;
use vgeo_format::{Texture, source::ByteSource, texture::TileGrid};
use vgeo_residency::{GeometryId, GeometrySource, TextureId};

use super::Scene;
use crate::{
    CutError, InstanceId, Material, MaterialId, SlotMaterial,
    geometries::{Geometry, MAX_SLOTS},
    table::Table,
    textures::SceneTexture,
};

/// Textures. Any number of materials can share one.
impl Scene {
    /// Adds the texture that `entry` describes, whose bytes are those of `source` from 0. It is drawn in its mean colour
    /// until its tiles arrive. Textures with the same content share their tiles.
    pub fn add_texture(&mut self, entry: &Texture, source: Arc<dyn ByteSource>) -> Result<TextureId, CutError> {
        let grid = TileGrid::new(entry.size.into()).ok_or(CutError::InvalidTexture)?;
        let full = CutError::TooMany { what: "pages and tiles", limit: Table::max_blocks(&self.gpu) };
        let id = self.residency.open_texture(entry, source).ok_or(full)?;
        let first_tile = self.residency.first_tile(id).ok_or(CutError::Removed)?;
        self.materials.textures.insert(id, SceneTexture::new(entry, grid, first_tile));
        Ok(id)
    }

    /// Removes a texture that no material has, and gives its tiles' memory back.
    pub fn remove_texture(&mut self, id: TextureId) -> Result<(), CutError> {
        if self.materials.textures.get(&id).ok_or(CutError::Removed)?.users > 0 {
            return Err(CutError::InUse);
        }
        self.materials.textures.remove(&id);
        self.residency.close_texture(id);
        Ok(())
    }

    /// How many textures there are.
    pub fn texture_count(&self) -> u32 {
        self.materials.textures.len() as u32
    }
}

/// Materials. Any number of geometries can share one.
impl Scene {
    /// Adds a material. Shaders and picking give `id` back.
    pub fn add_material(&mut self, material: Material, id: u32) -> Result<MaterialId, CutError> {
        self.materials.add(&mut self.table, material, id)
    }

    /// A material as it was last set.
    pub fn material(&self, id: MaterialId) -> Option<&Material> {
        Some(&self.materials.entries.get(id)?.material)
    }

    /// Changes a material, for all geometries that have it.
    pub fn set_material(&mut self, id: MaterialId, material: Material) -> Result<(), CutError> {
        let double_sided = material.double_sided;
        let previous = self.materials.replace(&mut self.table, id, material)?;
        self.are_instance_flags_stale |= previous.double_sided != double_sided;
        self.progress.is_edited = true;
        Ok(())
    }

    /// Removes a material that no geometry has.
    pub fn remove_material(&mut self, id: MaterialId) -> Result<(), CutError> {
        self.materials.remove(&mut self.table, id)
    }
}

/// Geometries and instances.
impl Scene {
    /// Starts opening a container, whose slot `i` has `materials[i]`; later slots are white and one-sided. It can be
    /// placed at once, and appears when its head has been read. Geometries with the same content share their pages.
    pub fn add_geometry_with_materials(
        &mut self,
        source: impl Into<GeometrySource>,
        materials: &[MaterialId],
    ) -> Result<GeometryId, CutError> {
        let geometry =
            Geometry::new(&mut self.table, &mut self.materials, &materials[..materials.len().min(MAX_SLOTS)])?;
        let id = self.residency.open(source.into());
        self.geometries.insert(id, geometry);
        Ok(id)
    }

    /// The same with plain materials, which are made for this geometry and removed with it.
    pub fn add_geometry(
        &mut self,
        source: impl Into<GeometrySource>,
        materials: &[SlotMaterial],
    ) -> Result<GeometryId, CutError> {
        let mut ids = Vec::new();
        let added = materials
            .iter()
            .take(MAX_SLOTS)
            .try_for_each(|&slot| self.add_material(slot.into(), slot.id).map(|id| ids.push(id)))
            .and_then(|()| self.add_geometry_with_materials(source, &ids));
        match added {
            Ok(id) => _ = self.geometries.entry(id).and_modify(|geometry| geometry.owns_materials = true),
            Err(_) => ids.into_iter().try_for_each(|id| self.remove_material(id))?,
        }
        added
    }

    /// The material of each slot that a geometry was given.
    pub fn materials_of(&self, id: GeometryId) -> Option<&[MaterialId]> {
        Some(&self.geometries.get(&id)?.materials)
    }

    /// Removes a geometry and all its instances, and gives their memory back.
    pub fn remove_geometry(&mut self, id: GeometryId) -> Result<(), CutError> {
        let geometry = self.geometries.remove(&id).ok_or(CutError::Removed)?;
        let placing = self.instances.owners.iter().rev().filter(|(_, geometry)| *geometry == id);
        for instance in placing.map(|(instance, _)| *instance).take(geometry.instances as usize).collect::<Vec<_>>() {
            self.remove_instance(instance)?;
        }
        self.residency.close(id);
        geometry.remove(&mut self.table, &mut self.materials)
    }

    /// Places a geometry by any affine matrix. Shaders and picking give `user_id` back.
    pub fn add_instance(
        &mut self,
        geometry: GeometryId,
        world_from_object: DAffine3,
        user_id: u32,
    ) -> Result<InstanceId, CutError> {
        let record = self.geometries.get_mut(&geometry).ok_or(CutError::Removed)?;
        let id = self.instances.add(&self.gpu, geometry, record.instance(user_id), world_from_object)?;
        record.instances += 1;
        self.progress.is_edited = true;
        Ok(id)
    }

    /// Moves an instance.
    pub fn set_transform(&mut self, id: InstanceId, world_from_object: DAffine3) -> Result<(), CutError> {
        self.progress.is_edited = true;
        self.instances.set_matrix(id, world_from_object)
    }

    /// Hides an instance from all views, or shows it again.
    pub fn set_hidden(&mut self, id: InstanceId, hidden: bool) -> Result<(), CutError> {
        self.progress.is_edited = true;
        self.instances.set_hidden(id, hidden)
    }

    /// Removes an instance.
    pub fn remove_instance(&mut self, id: InstanceId) -> Result<(), CutError> {
        let geometry = self.instances.remove(id)?;
        self.geometries.entry(geometry).and_modify(|record| record.instances -= 1);
        self.progress.is_edited = true;
        Ok(())
    }

    /// An instance's matrix, as the GPU has it.
    pub fn transform(&self, id: InstanceId) -> Option<DAffine3> {
        Some(self.instances.get(id)?.world_from_object())
    }

    /// How many geometries there are, in any state.
    pub fn geometry_count(&self) -> u32 {
        self.geometries.len() as u32
    }

    /// How many instances there are.
    pub fn instance_count(&self) -> u32 {
        self.instances.count()
    }

    /// How many instances are mirrored.
    pub fn mirrored_count(&self) -> u32 {
        self.instances.mirrored
    }
}

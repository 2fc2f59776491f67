//! Places all of a manifest in a scene.

use vgeo_format::AlphaMode;

use super::Scene;
use crate::{CutError, GeometryId, GeometrySource, InstanceId, MaterialId, TextureId};

/// What [`Scene::add_scene`] added, in the manifest's order.
#[derive(Clone, Default, Debug)]
pub struct Placed {
    /// The textures.
    pub textures: Vec<TextureId>,
    /// Each one's `id` is its index here.
    pub materials: Vec<MaterialId>,
    /// The containers.
    pub geometries: Vec<GeometryId>,
    /// Each one's `user_id` is its index here.
    pub instances: Vec<InstanceId>,
}

impl Scene {
    /// Adds all that an opened manifest holds, or none of it.
    pub fn add_scene(&mut self, opened: &vgeo_format::Scene) -> Result<Placed, CutError> {
        let mut placed = Placed::default();
        let outcome = self.place(opened, &mut placed);
        if outcome.is_err() {
            self.remove_scene(&placed);
        }
        outcome.map(|()| placed)
    }

    /// Removes what is left of what [`Scene::add_scene`] added. A material or texture that you use elsewhere stays.
    pub fn remove_scene(&mut self, placed: &Placed) {
        // Instances first: finding a geometry's would take a search of all.
        for &instance in placed.instances.iter().rev() {
            let _ = self.remove_instance(instance);
        }
        for &geometry in &placed.geometries {
            let _ = self.remove_geometry(geometry);
        }
        for &material in &placed.materials {
            let _ = self.remove_material(material);
        }
        for &texture in &placed.textures {
            let _ = self.remove_texture(texture);
        }
    }

    fn place(&mut self, opened: &vgeo_format::Scene, placed: &mut Placed) -> Result<(), CutError> {
        let manifest = &opened.manifest;
        for (entry, source) in manifest.textures.iter().zip(&opened.textures) {
            placed.textures.push(self.add_texture(entry, source.clone())?);
        }
        for (id, material) in (0..).zip(&manifest.materials) {
            let mut material = material.clone().map_textures(|_, index| placed.textures.get(index as usize).copied());
            if material.alpha_mode == AlphaMode::Opaque {
                material.base_color[3] = 1.0;
            }
            placed.materials.push(self.add_material(material, id)?);
        }
        for (geometry, container) in manifest.geometries.iter().zip(&opened.containers) {
            let source = GeometrySource {
                source: container.source.clone(),
                head: container.head.clone(),
                content_id: Some(container.content_id),
            };
            let materials = geometry.materials.iter().map_while(|&index| placed.materials.get(index as usize).copied());
            placed.geometries.push(self.add_geometry_with_materials(source, &materials.collect::<Vec<_>>())?);
        }
        for (user_id, instance) in (0..).zip(&manifest.instances) {
            let geometry = *placed.geometries.get(instance.geometry as usize).ok_or(CutError::Removed)?;
            placed.instances.push(self.add_instance(geometry, instance.world_from_object(), user_id)?);
        }
        Ok(())
    }
}

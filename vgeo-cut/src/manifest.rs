//! Places all of a manifest in a scene.

use vgeo_format::AlphaMode;

use crate::{CutError, GeometryId, GeometrySource, InstanceId, Scene, SlotMaterial};

/// What [`Scene::add_scene`] added, in the manifest's order.
#[derive(Clone, Default, Debug)]
pub struct Placed {
    /// Removing these removes it all.
    pub geometries: Vec<GeometryId>,
    /// Each one's `user_id` is its index here.
    pub instances: Vec<InstanceId>,
}

impl Scene {
    /// Adds an opened manifest's geometries and instances, or none of them. A material's id is its index in the manifest.
    pub fn add_scene(&mut self, opened: &vgeo_format::Scene) -> Result<Placed, CutError> {
        let mut placed = Placed::default();
        let outcome = self.place(opened, &mut placed);
        if outcome.is_err() {
            self.remove_scene(&placed);
        }
        outcome.map(|()| placed)
    }

    /// Removes what is left of what [`Scene::add_scene`] added.
    pub fn remove_scene(&mut self, placed: &Placed) {
        // Instances first: finding a geometry's would take a search of all.
        for &instance in placed.instances.iter().rev() {
            let _ = self.remove_instance(instance);
        }
        for &geometry in &placed.geometries {
            let _ = self.remove_geometry(geometry);
        }
    }

    fn place(&mut self, opened: &vgeo_format::Scene, placed: &mut Placed) -> Result<(), CutError> {
        let manifest = &opened.manifest;
        let slot_material = |&id: &u32| {
            manifest.materials.get(id as usize).map_or_else(SlotMaterial::default, |material| {
                let mut base_color = material.base_color;
                if material.alpha_mode == AlphaMode::Opaque {
                    base_color[3] = 1.0;
                }
                SlotMaterial { id, base_color, double_sided: material.double_sided }
            })
        };
        for (geometry, container) in manifest.geometries.iter().zip(&opened.containers) {
            let source = GeometrySource {
                source: container.source.clone(),
                head: container.head.clone(),
                content_id: Some(container.content_id),
            };
            let materials: Vec<_> = geometry.materials.iter().map(slot_material).collect();
            placed.geometries.push(self.add_geometry(source, &materials)?);
        }
        for (user_id, instance) in (0..).zip(&manifest.instances) {
            let geometry = *placed.geometries.get(instance.geometry as usize).ok_or(CutError::Removed)?;
            placed.instances.push(self.add_instance(geometry, instance.world_from_object(), user_id)?);
        }
        Ok(())
    }
}

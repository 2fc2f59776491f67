//! The bounding box of a whole scene.

use glam::DVec3;

use super::Manifest;

impl Manifest {
    /// The minimum and maximum corner of the world-space bounding box of all instances, or `None` if there are none.
    pub fn world_bounds(&self) -> Option<[DVec3; 2]> {
        let instances = self.instances.iter();
        let boxes = instances
            .filter_map(|instance| Some(instance.world_bounds(self.geometries.get(instance.geometry as usize)?)));
        boxes.reduce(|[min, max], [other_min, other_max]| [min.min(other_min), max.max(other_max)])
    }
}

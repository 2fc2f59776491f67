//! Reads the GPU's cut back, with the geometry as the pool holds it.

use std::collections::BTreeMap;

use glam::DAffine3;
use vgeo_format::{Cluster, Layout};
use vgeo_gpu::read_blocking;
use vgeo_residency::{GeometryId, GeometryState};

use crate::{CutError, InstanceId, Scene, ViewCut, queues::Counters};

const CLAMPED: u32 = 1 << 31;

/// The clusters that the GPU selected for one instance.
#[derive(Clone, Debug)]
pub struct InstanceCut {
    /// The instance.
    pub instance: InstanceId,
    /// The geometry that it places.
    pub geometry: GeometryId,
    /// Its matrix.
    pub world_from_object: DAffine3,
    /// The geometry's grids.
    pub layout: Layout,
    /// The clusters, in the order of the pool.
    pub clusters: Vec<Cluster>,
}

impl ViewCut {
    /// Waits for the GPU and gives the last submitted frame's cut. Call it before the scene is edited or its next
    /// frame begun. It is for tools and tests, and fails in a browser.
    pub fn read_back(&self, scene: &Scene) -> Result<Vec<InstanceCut>, CutError> {
        self.check_scene(scene)?;
        let read = |buffer: &wgpu::Buffer, offset: u64, bytes: u64| {
            let words = read_blocking::<u32>(&self.gpu, bytes, |encoder, to| {
                encoder.copy_buffer_to_buffer(buffer, offset, to, 0, bytes)
            });
            words.ok_or(CutError::Readback)
        };
        let header = size_of::<Counters>() as u64;
        let counters: Counters = bytemuck::cast_slice(&read(&self.queues.cut, 0, header)?)[0];
        let list = read(&self.queues.cut, header, 8 * u64::from(counters.stats().clusters_drawn))?;
        let mut addresses = BTreeMap::<u32, Vec<u32>>::new();
        for &[instance, address] in list.as_chunks().0 {
            addresses.entry(instance & !CLAMPED).or_default().push(address);
        }
        // No block is longer than this, so the last cluster's data lies within it.
        let used = addresses
            .values()
            .flatten()
            .max()
            .map_or(0, |&last| 4 * u64::from(last) + u64::from(vgeo_format::MAX_BLOCK_BYTES));
        let pool = read(&scene.pool.buffer, 0, used.min(scene.pool.buffer.size()))?;

        let instance_cut = |(index, mut addresses): (u32, Vec<u32>)| {
            let &(instance, geometry) = scene.instances.owners.get(index as usize)?;
            let GeometryState::Open { head, .. } = scene.residency().state(geometry)? else { return None };
            addresses.sort_unstable();
            let clusters = addresses.iter().map(|&address| Cluster::unpack(&pool[address as usize..], 0)).collect();
            Some(InstanceCut {
                instance,
                geometry,
                world_from_object: scene.transform(instance)?,
                layout: head.layout,
                clusters,
            })
        };
        addresses.into_iter().map(instance_cut).collect::<Option<_>>().ok_or(CutError::Removed)
    }
}

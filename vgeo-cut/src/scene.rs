//! Geometries and instances on the GPU, and the start and end of each frame.

use std::sync::Arc;

use glam::DAffine3;
use vgeo_residency::{Budgets, GeometryId, GeometrySource, GeometryState, POOL_PADDING_BYTES, Residency};

use crate::{
    CutError, InstanceId, SlotMaterial,
    feedback::Feedback,
    geometries::Geometries,
    gpu::{Gpu, Scatter},
    instances::Instances,
    kernels::Kernels,
    pool::Pool,
};

/// Counts changes, so that a report that comes back frames later can be told from a stale one.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct Epoch {
    /// Changes to instances and views.
    pub poses: u64,
    /// Changes to the pool and to queues' sizes.
    pub contents: u64,
}

/// All that is drawn: geometries, their instances, and the pages that are resident.
///
/// A frame is [`Scene::begin_frame`], then the passes of any number of [views](crate::ViewCut), then
/// [`Scene::end_frame`]. Submit a frame, or drop it, before beginning the next. Edits take effect at the next beginning.
pub struct Scene {
    pub(crate) gpu: Gpu,
    pub(crate) kernels: Arc<Kernels>,
    residency: Residency,
    pub(crate) pool: Pool,
    pub(crate) geometries: Geometries,
    pub(crate) instances: Instances,
    /// How many instances the GPU has in this frame.
    pub(crate) drawn_instances: u32,
    pub(crate) feedback: Feedback<Epoch>,
    pub(crate) epoch: Epoch,
    /// How many frames have begun.
    pub(crate) frame: u64,
    pub(crate) is_lost: bool,
    is_edited: bool,
    /// How many frames began with instances edited.
    edits: u64,
    /// The epoch of the last report, and how many whole reports in a row have had it.
    reported: (Epoch, u32),
}

impl Scene {
    /// An empty scene on the host's device, with budgets that suit it. WebGPU's default limits are enough.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, CutError> {
        let limits = device.limits();
        if limits.max_storage_buffers_per_shader_stage < 8 || limits.max_compute_invocations_per_workgroup < 256 {
            return Err(CutError::WeakDevice);
        }
        let gpu = Gpu::new(device, queue);
        let scatter = Scatter::new(&gpu);
        let budgets = match device.adapter_info().device_type {
            wgpu::DeviceType::DiscreteGpu => Budgets { ram_bytes: 512 << 20, vram_bytes: 1 << 30 },
            _ => Budgets { ram_bytes: 256 << 20, vram_bytes: 256 << 20 },
        };
        Ok(Self {
            kernels: Arc::new(Kernels::new(&gpu)),
            residency: Residency::new(Self::bindable(&gpu, budgets)),
            geometries: Geometries::new(&gpu, &scatter),
            instances: Instances::new(&gpu, &scatter),
            drawn_instances: 0,
            pool: Pool::new(&gpu, scatter),
            feedback: Feedback::new(&gpu),
            epoch: Epoch::default(),
            frame: 0,
            is_lost: false,
            is_edited: true,
            edits: 0,
            reported: Default::default(),
            gpu,
        })
    }

    fn bindable(gpu: &Gpu, budgets: Budgets) -> Budgets {
        Budgets { vram_bytes: budgets.vram_bytes.min(gpu.max_binding_bytes() - POOL_PADDING_BYTES), ..budgets }
    }

    /// Changes the budgets, and gives those now in force: a VRAM budget is reduced to what the device can bind.
    pub fn set_budgets(&mut self, budgets: Budgets) -> Result<Budgets, CutError> {
        self.residency.set_budgets(Self::bindable(&self.gpu, budgets))?;
        Ok(self.residency.budgets())
    }

    /// The tiers' budgets and readings, and the state of each geometry.
    pub fn residency(&self) -> &Residency {
        &self.residency
    }

    /// Starts opening a container, whose slot `i` has `materials[i]`. It can be placed at once, and appears when its
    /// head lands. Geometries with the same content share their pages.
    pub fn add_geometry(
        &mut self,
        source: impl Into<GeometrySource>,
        materials: &[SlotMaterial],
    ) -> Result<GeometryId, CutError> {
        self.geometries.add(materials, || self.residency.open(source.into()))
    }

    /// Removes a geometry and all its instances, and gives their memory back.
    pub fn remove_geometry(&mut self, id: GeometryId) -> Result<(), CutError> {
        let count = self.geometries.records.get(&id).ok_or(CutError::Removed)?.instances;
        let placing = self.instances.owners.iter().rev().filter(|(_, geometry)| *geometry == id);
        for instance in placing.map(|(instance, _)| *instance).take(count as usize).collect::<Vec<_>>() {
            self.remove_instance(instance)?;
        }
        self.geometries.remove(id);
        self.residency.close(id);
        Ok(())
    }

    /// Places a geometry by any affine matrix. Shaders and picking give `user_id` back.
    pub fn add_instance(
        &mut self,
        geometry: GeometryId,
        world_from_object: DAffine3,
        user_id: u32,
    ) -> Result<InstanceId, CutError> {
        let record = self.geometries.records.get_mut(&geometry).ok_or(CutError::Removed)?;
        let id = self.instances.add(&self.gpu, geometry, record.instance(user_id), world_from_object)?;
        record.instances += 1;
        self.is_edited = true;
        Ok(id)
    }

    /// Moves an instance.
    pub fn set_transform(&mut self, id: InstanceId, world_from_object: DAffine3) -> Result<(), CutError> {
        self.is_edited = true;
        self.instances.set_matrix(id, world_from_object)
    }

    /// Hides an instance from all views, or shows it again.
    pub fn set_hidden(&mut self, id: InstanceId, hidden: bool) -> Result<(), CutError> {
        self.is_edited = true;
        self.instances.set_hidden(id, hidden)
    }

    /// Removes an instance.
    pub fn remove_instance(&mut self, id: InstanceId) -> Result<(), CutError> {
        let geometry = self.instances.remove(id)?;
        self.geometries.records.entry(geometry).and_modify(|record| record.instances -= 1);
        self.is_edited = true;
        Ok(())
    }

    /// An instance's matrix, as the GPU has it.
    pub fn transform(&self, id: InstanceId) -> Option<DAffine3> {
        Some(self.instances.get(id)?.world_from_object())
    }

    /// How many geometries there are, in any state.
    pub fn geometry_count(&self) -> u32 {
        self.geometries.records.len() as u32
    }

    /// How many instances there are.
    pub fn instance_count(&self) -> u32 {
        self.instances.count()
    }

    /// How many instances are mirrored.
    pub fn mirrored_count(&self) -> u32 {
        self.instances.mirrored
    }

    /// The bytes of the scene's GPU buffers outside the VRAM budget. Each view has its own besides.
    pub fn working_bytes(&self) -> u64 {
        let tables =
            self.geometries.first_slots.bytes() + self.geometries.materials.bytes() + self.pool.working_bytes();
        tables + self.instances.records.bytes() + self.instances.moved_buffer.size() + self.feedback.bytes()
    }

    /// Takes in earlier frames' requests and the pages that have arrived, and uploads all that changed. It submits
    /// those uploads itself, so they hold even if the frame is dropped. It never waits.
    pub fn begin_frame(&mut self) {
        self.frame += 1;
        self.is_lost = self.is_lost || self.gpu.device.poll(wgpu::PollType::Poll).is_err() || self.gpu.is_lost();
        if self.is_lost {
            return;
        }
        if let Some(report) = self.feedback.receive() {
            let (previous, repeats) = self.reported;
            self.residency.report(&report.wants, report.tag.poses == previous.poses);
            self.reported = (report.tag, if report.tag == previous { repeats } else { 0 } + u32::from(report.is_whole));
        }

        let changes = self.residency.update();
        for &id in &changes.geometries {
            if let Some(GeometryState::Open { first_block: first_slot, .. }) = self.residency.state(id) {
                self.geometries.set_first_slot(id, first_slot);
            }
        }
        let edited = u64::from(std::mem::take(&mut self.is_edited));
        self.edits += edited;
        self.epoch.poses += edited;
        self.epoch.contents += u64::from(!(changes.table.is_empty() && changes.geometries.is_empty()));

        let (gpu, mut encoder) = (&self.gpu, None);
        self.pool.apply(gpu, &changes, self.residency.table_length(), &mut encoder);
        self.feedback.fit(gpu, self.pool.table.buffer());
        self.geometries.first_slots.flush(gpu, &mut encoder);
        self.geometries.materials.flush(gpu, &mut encoder);
        self.instances.flush(gpu, &mut encoder);
        self.drawn_instances = self.instances.count();
        if let Some(encoder) = encoder {
            gpu.queue.submit([encoder.finish()]);
        }
        self.residency.discard(changes);
    }

    /// Records the reading back of what this frame's views wanted.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        if !self.is_lost {
            self.feedback.gather(&self.gpu, encoder, self.epoch);
        }
    }

    /// Whether the picture is final: nothing is in flight, and every page that the current views want is resident,
    /// refused or failed.
    pub fn is_settled(&self) -> bool {
        // An epoch's first frame is culled against older depth, and what its second pass draws occludes two frames later.
        !self.is_edited && self.reported.0 == self.epoch && self.reported.1 >= 4 && self.residency.is_idle()
    }

    /// How many frames have begun.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// A number that changes whenever the same view could give another picture: with every edit and upload.
    pub fn revision(&self) -> u64 {
        self.edits + self.epoch.contents
    }

    /// Counts a change outside the scene that can change what its views want, such as a queue that grew.
    pub(crate) fn unsettle(&mut self) {
        self.epoch.contents += 1;
    }

    /// The device and queue.
    #[doc(hidden)]
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The bind groups that switch a kernel between phases.
    #[doc(hidden)]
    pub fn phases(&self) -> &crate::gpu::Phases {
        &self.kernels.phases
    }

    /// The layout of [`ViewCut::bind_group`](crate::ViewCut::bind_group), for all shader stages.
    pub fn drawn_layout(&self) -> &wgpu::BindGroupLayout {
        &self.kernels.drawn_layout
    }

    /// The previous frame's records of the instances that have moved since: an `array<VgeoInstance>`. The entry at an
    /// instance's `moved` is its own if that entry's `moved` is the instance's index, and its `stretch` is not 0.
    pub fn moved_instances(&self) -> &wgpu::Buffer {
        &self.instances.moved_buffer
    }
}

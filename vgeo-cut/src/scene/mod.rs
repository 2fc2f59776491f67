//! All that a scene keeps on the GPU, and the start and end of each frame.

mod edit;
mod manifest;

use rustc_hash::FxHashMap;
use vgeo_gpu::Gpu;
use vgeo_residency::{Budgets, GeometryId, GeometryState, POOL_PADDING_BYTES, Residency};

pub use self::manifest::Placed;
use crate::{
    AlphaCounts, CutError,
    atlas::Atlas,
    feedback::Feedback,
    geometries::Geometry,
    instances::Instances,
    kernels::Kernels,
    materials::Materials,
    pool::Pool,
    progress::{Epoch, Progress},
    table::Table,
};

/// All that is drawn: materials, geometries, their instances, and the blocks that are resident.
///
/// A frame is [`Scene::begin_frame`], then the passes of any number of [views](crate::ViewCut), then
/// [`Scene::end_frame`]. Submit a frame, or drop it, before beginning the next. Edits take effect at the next beginning.
pub struct Scene {
    pub(crate) gpu: Gpu,
    pub(crate) kernels: Kernels,
    residency: Residency,
    pub(crate) pool: Pool,
    pub(crate) atlas: Atlas,
    pub(crate) table: Table,
    materials: Materials,
    /// The materials' counts, whether there are textures, and the materials' possible flags, when this frame began.
    frame_materials: (AlphaCounts, bool, u32),
    geometries: FxHashMap<GeometryId, Geometry>,
    pub(crate) instances: Instances,
    /// Whether a material has changed in a way that instances' flags repeat.
    are_instance_flags_stale: bool,
    pub(crate) feedback: Feedback<Epoch>,
    pub(crate) progress: Progress,
    /// How many frames have begun.
    frame: u64,
    pub(crate) is_lost: bool,
}

impl Scene {
    /// An empty scene on the host's device, with budgets that suit it. WebGPU's default limits are enough.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self, CutError> {
        let limits = device.limits();
        if limits.max_storage_buffers_per_shader_stage < 8 || limits.max_compute_invocations_per_workgroup < 256 {
            return Err(CutError::WeakDevice);
        }
        let gpu = Gpu::new(device, queue);
        let mut table = Table::new(&gpu);
        let budgets = match device.adapter_info().device_type {
            wgpu::DeviceType::DiscreteGpu => Budgets { ram_bytes: 512 << 20, vram_bytes: 1 << 30 },
            _ => Budgets { ram_bytes: 256 << 20, vram_bytes: 256 << 20 },
        };
        Ok(Self {
            kernels: Kernels::new(&gpu),
            residency: Residency::with_table_limit(Self::bindable(&gpu, budgets), Table::max_blocks(&gpu)),
            pool: Pool::new(&gpu),
            atlas: Atlas::new(&gpu, 0),
            materials: Materials::new(&mut table)?,
            table,
            frame_materials: Default::default(),
            geometries: FxHashMap::default(),
            instances: Instances::new(&gpu),
            are_instance_flags_stale: false,
            feedback: Feedback::new(&gpu),
            progress: Progress::default(),
            frame: 0,
            is_lost: false,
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

    /// The budgets, what they hold, and the state of each geometry.
    pub fn residency(&self) -> &Residency {
        &self.residency
    }

    /// The bytes of the scene's GPU buffers outside the VRAM budget. Each view has its own besides.
    pub fn working_bytes(&self) -> u64 {
        self.table.bytes() + self.pool.working_bytes() + self.instances.records.bytes() + self.feedback.bytes()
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
            let is_still = self.progress.receive_report(report.tag, report.is_complete);
            self.residency.report(&report.wants, is_still);
        }

        let changes = self.residency.update();
        for &id in &changes.geometries {
            if let Some(GeometryState::Open { first_block, .. }) = self.residency.state(id) {
                self.geometries[&id].set_first_block(&mut self.table, first_block);
            }
        }
        if std::mem::take(&mut self.are_instance_flags_stale) {
            self.geometries.values_mut().for_each(|geometry| geometry.update_instance_flags(&self.materials));
            self.instances.update_material_flags(|id| self.geometries[&id].instance_flags);
        }
        let Materials { alpha_counts, textures, possible_flags, .. } = &self.materials;
        self.frame_materials = (*alpha_counts, !textures.is_empty(), *possible_flags);
        self.progress.begin_frame(!changes.table.is_empty() || !changes.geometries.is_empty());

        let (gpu, mut encoder) = (&self.gpu, None);
        self.atlas.apply(gpu, &changes);
        self.pool.apply(gpu, &changes, &mut encoder);
        self.table.set_blocks(self.residency.table_length(), &changes.table);
        self.table.flush(gpu, &mut encoder);
        self.feedback.fit(gpu, self.residency.table_length());
        self.instances.flush(gpu, &mut encoder);
        if let Some(encoder) = encoder {
            gpu.queue.submit([encoder.finish()]);
        }
        self.residency.discard(changes);
    }

    /// Records the reading back of what this frame's views wanted.
    pub fn end_frame(&mut self, encoder: &mut wgpu::CommandEncoder) {
        if !self.is_lost {
            self.feedback.gather(&self.gpu, encoder, self.progress.epoch());
        }
    }

    /// Whether the picture is final: nothing is in flight, and every page and tile that the current views want is resident,
    /// refused or failed.
    pub fn is_settled(&self) -> bool {
        self.progress.is_reported() && self.residency.is_idle()
    }

    /// How many frames have begun.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// A number that changes whenever the same view could give another picture: with every edit and upload.
    pub fn revision(&self) -> u64 {
        self.progress.revision()
    }

    /// The device, the queue and the compiled kernels, for a renderer that is built on this scene.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// How many materials are not opaque in this frame. A renderer needs its alpha test and its blending only for those.
    pub fn alpha_counts(&self) -> AlphaCounts {
        self.frame_materials.0
    }

    /// Whether there are textures in this frame.
    pub fn has_textures(&self) -> bool {
        self.frame_materials.1
    }

    /// Every bit that `VgeoMaterial::flags` may have in this frame. A shader can leave out the code for the others.
    pub fn possible_material_flags(&self) -> u32 {
        self.frame_materials.2
    }

    /// The layout of [`ViewCut::bind_group`](crate::ViewCut::bind_group), for all shader stages.
    pub fn drawn_layout(&self) -> &wgpu::BindGroupLayout {
        &self.kernels.drawn_layout
    }
}

//! One view's cut: its buffers, and the recording of its two passes.

use glam::UVec2;
use vgeo_gpu::{CachedBindGroup, Gpu, RecentCounters};

use crate::{
    Culling, CutError, CutStats, DepthSource, Scene, View,
    kernels::Kernels,
    progress::ViewReports,
    pyramid::Pyramid,
    queues::*,
    uniforms::{Camera, SceneLayout, Selection},
};

const THREADS: u32 = 256;
const SPAN: u32 = 8;
/// Enough workgroups to give every multiprocessor of a large GPU some.
const MIN_WORKGROUPS: u32 = 128;
/// Each workgroup ends by adding to the same few counters, so more than fit at once would only queue up there.
const MAX_WORKGROUPS: u32 = 1024;

/// One of the two passes of occlusion culling.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pass {
    /// What the previous frame's depth does not hide.
    First = 0,
    /// Of the rest, what the first pass's depth does not hide.
    Second = 1,
}

/// One dispatch of a pass.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Step {
    /// Culls instances, and draws far ones outright.
    Instances,
    /// Tests the groups and pieces that heads list.
    Roots,
    /// Tests the groups that pieces list.
    Groups,
    /// Tests clusters.
    Clusters,
}

impl Step {
    /// All, in order.
    pub const ALL: [Self; 4] = [Self::Instances, Self::Roots, Self::Groups, Self::Clusters];
}

/// The cut of one view. Keep one for each camera, shadow cascade or split of the screen, and use it once a frame:
///
/// 1. [`prepare`](Self::prepare);
/// 2. [`select`](Self::select) and [`draw`](Self::draw) the first pass;
/// 3. if [`has_second_pass`](Self::has_second_pass): [`build_pyramid`](Self::build_pyramid), then select and draw it;
/// 4. [`finish`](Self::finish).
pub struct ViewCut {
    pub(crate) gpu: Gpu,
    kernels: Kernels,
    reports: ViewReports,
    selection: wgpu::Buffer,
    camera: wgpu::Buffer,
    pub(crate) queues: Queues,
    pyramid: Pyramid,
    cut_binding: CachedBindGroup,
    drawn_binding: CachedBindGroup,
    bound_atlas: wgpu::Texture,
    counters: RecentCounters<Counters>,
    /// The view that is drawn, and the one that selects; they differ only while frozen.
    views: Option<(View, View)>,
    pyramid_view: Option<View>,
    is_frozen: bool,
    /// The size of view that the queues were made for.
    queues_size: UVec2,
    has_second_pass: bool,
    instance_count: u32,
    /// The scene's frame in which it was last prepared.
    frame: u64,
}

impl ViewCut {
    /// A cut of `scene`. Its buffers follow the size of the views that it is given.
    pub fn new(scene: &Scene) -> Self {
        let gpu = scene.gpu.clone();
        Self {
            selection: gpu.uniform::<Selection>("vgeo selection"),
            camera: gpu.uniform::<Camera>("vgeo camera"),
            queues: Queues::new(&gpu, Capacities { spans: 1, clusters: 1, instances: 1 }),
            pyramid: Pyramid::new(&gpu, UVec2::ONE),
            kernels: scene.kernels.clone(),
            reports: scene.progress.views.clone(),
            cut_binding: CachedBindGroup::default(),
            drawn_binding: CachedBindGroup::default(),
            bound_atlas: scene.atlas.texture.clone(),
            counters: RecentCounters::default(),
            views: None,
            pyramid_view: None,
            is_frozen: false,
            queues_size: UVec2::ZERO,
            has_second_pass: false,
            instance_count: 0,
            frame: 0,
            gpu,
        }
    }

    /// While frozen, it keeps selecting and culling for the last view, and later views only look at the result.
    pub fn set_frozen(&mut self, frozen: bool) {
        self.is_frozen = frozen;
    }

    /// Shrinks every queue to next to nothing, for tests of overflow. They grow again as usual.
    #[cfg(feature = "testing")]
    pub fn shrink_queues(&mut self, scene: &mut Scene, spans: u32, clusters: u32) {
        self.queues = Queues::new(&self.gpu, Capacities { spans, clusters, instances: 1 });
        self.counters = RecentCounters::default();
        scene.feedback.shrink_list();
        self.reports.report_resized_queues();
    }

    /// Refuses any scene but the one that it was made for, and that one once its device is lost.
    pub fn check_scene(&self, scene: &Scene) -> Result<(), CutError> {
        if !self.reports.is_shared_with(&scene.progress.views) {
            return Err(CutError::OtherScene);
        }
        if scene.is_lost { Err(CutError::DeviceLost) } else { Ok(()) }
    }

    /// Takes this frame's view. Call it after [`Scene::begin_frame`]. A view that differs from the last one is reported
    /// to the scene, which then is not settled.
    pub fn prepare(&mut self, scene: &Scene, view: &View) -> Result<(), CutError> {
        self.check_scene(scene)?;
        view.check()?;
        // The pyramid takes a little over two bytes a pixel, and is bound whole.
        let limit = self.gpu.max_binding_bytes() / 3;
        if u64::from(view.size.element_product()) > limit {
            return Err(CutError::TooMany { what: "pixels in a view", limit: limit as u32 });
        }
        if self.frame == scene.frame() {
            return Err(CutError::NoNewFrame);
        }
        self.frame = scene.frame();

        let (previous, previous_selecting) = self.views.unzip();
        let selecting = previous_selecting.filter(|_| self.is_frozen).unwrap_or(*view);
        if previous_selecting.map(|view| view.unjittered()) != Some(selecting.unjittered()) {
            self.reports.report_moved();
        }
        self.views = Some((*view, selecting));
        self.instance_count = scene.instances.uploaded.instances;
        self.fit_buffers(selecting.size);

        let culls_occluded = selecting.culling == Culling::All;
        self.pyramid_view.take_if(|_| !culls_occluded);
        self.has_second_pass = culls_occluded && !self.is_frozen;
        // A new queue buffer is zeroed, so 0 and 1 must be no frame's stamps.
        let stamp = ((2 * self.frame) as u32).max(2);
        let layout = SceneLayout {
            counts: scene.instances.uploaded,
<<<<<<< HEAD
            blocks_start: scene.table.uploaded_blocks_start(),
            atlas_texel: scene.atlas.texel(),
=======
            blocks_start: scene.table.blocks_start(),
            atlas_size: scene.atlas.size(),
>>>>>>> layer-tests
        };
        let (levels, capacities) = (self.pyramid.shape.levels, self.queues.capacities);
        let selection = Selection::new(&selecting, self.pyramid_view.as_ref(), levels, capacities, layout, stamp);
        let camera = Camera::new(view, &previous.unwrap_or(*view), layout);
        self.gpu.queue.write_buffer(&self.selection, 0, bytemuck::bytes_of(&selection));
        self.gpu.queue.write_buffer(&self.camera, 0, bytemuck::bytes_of(&camera));

        let (pool, instances, table) = (&scene.pool.buffer, scene.instances.records.buffer(), scene.table.buffer());
        let (cut, priorities) = (&self.queues.cut, &scene.feedback.priorities);
        let for_cut =
            [&self.selection, pool, instances, table, cut, priorities, &self.pyramid.buffer, &self.queues.work];
        self.cut_binding.update(&self.gpu, &self.kernels.cut_layout, &for_cut);
        if self.bound_atlas != scene.atlas.texture {
            (self.bound_atlas, self.drawn_binding) = (scene.atlas.texture.clone(), CachedBindGroup::default());
        }
        let for_drawing = [&self.camera, pool, instances, table, cut, priorities];
        self.drawn_binding.update_with(&self.gpu, &self.kernels.drawn_layout, &for_drawing, scene.atlas.resources());
        Ok(())
    }

    fn fit_buffers(&mut self, size: UVec2) {
        self.counters.receive();
        let mut capacities = self.queues.capacities;
        // At a new size they start over, so that one large view does not keep its memory for good.
        if std::mem::replace(&mut self.queues_size, size) != size {
            capacities = Capacities::usual(size);
        }
        capacities = capacities.fitting(self.counters.latest()).within_limits(&self.gpu, self.instance_count);
        if capacities != self.queues.capacities {
            self.queues = Queues::new(&self.gpu, capacities);
            self.reports.report_resized_queues();
        }
        if self.pyramid.shape.size != size {
            (self.pyramid, self.pyramid_view) = (Pyramid::new(&self.gpu, size), None);
        }
    }

    /// Whether this frame needs the pyramid and the second pass.
    pub fn has_second_pass(&self) -> bool {
        self.has_second_pass
    }

    /// Records the selection and culling of one pass's clusters.
    pub fn select(&self, compute: &mut wgpu::ComputePass, pass: Pass) {
        for step in Step::ALL {
            self.select_step(compute, pass, step);
        }
    }

    /// Records one dispatch of [`select`](Self::select), for a host that times them apart.
    pub fn select_step(&self, compute: &mut wgpu::ComputePass, pass: Pass, step: Step) {
        let Some(bindings) = self.cut_binding.current() else { return };
        let (kernels, lengths) = (&self.kernels, &self.counters.latest().lengths);
        let spanned = |queue: usize| lengths[pass as usize][queue].saturating_mul(SPAN);
        let deferred = |queue: usize| if pass == Pass::Second { lengths[0][queue] } else { 0 };
        let (kernel, threads) = match step {
            Step::Instances if pass == Pass::First => (&kernels.instances, self.instance_count),
            Step::Instances => (&kernels.instances, deferred(DEFERRED_INSTANCES)),
            Step::Roots => (&kernels.entries, spanned(ROOT_SPANS)),
            Step::Groups => (&kernels.entries, spanned(PIECE_SPANS).saturating_add(deferred(DEFERRED_GROUPS))),
            Step::Clusters => (&kernels.clusters, spanned(CLUSTER_SPANS).saturating_add(deferred(DEFERRED_CLUSTERS))),
        };
        compute.set_bind_group(0, bindings, &[]);
        compute.set_bind_group(1, &kernels.phases.groups[pass as usize + 2 * usize::from(step == Step::Groups)], &[]);
        if (pass, step) == (Pass::First, Step::Instances) {
            compute.set_pipeline(&kernels.reset);
            compute.dispatch_workgroups(1, 1, 1);
        }
        compute.set_pipeline(kernel);
        let workgroups = self.gpu.workgroups(threads.div_ceil(THREADS), MIN_WORKGROUPS);
        compute.dispatch_workgroups(workgroups.min(MAX_WORKGROUPS), 1, 1);
    }

    /// Records the building of the depth pyramid from what the first pass drew.
    pub fn build_pyramid(&mut self, compute: &mut wgpu::ComputePass, depth: DepthSource) {
        self.pyramid.build(&self.gpu, compute, depth);
        self.pyramid_view = self.views.map(|(drawn, _)| drawn);
    }

    /// The bind group that [`wgsl::drawn`](crate::wgsl::drawn) reads; `None` before the first view. It can change with
    /// every [`prepare`](Self::prepare).
    pub fn bind_group(&self) -> Option<&wgpu::BindGroup> {
        self.drawn_binding.current()
    }

    /// Draws one pass's clusters with the pipeline that is set, whose shaders have the cut in bind group `group`.
    /// On Direct3D 12 the instance must keep wgpu's default `VALIDATION_INDIRECT_CALL`, or the second pass is wrong.
    pub fn draw(&self, render: &mut wgpu::RenderPass, group: u32, pass: Pass) {
        let Some(bindings) = self.bind_group() else { return };
        render.set_bind_group(group, bindings, &[]);
        render.draw_indirect(&self.queues.cut, pass as u64 * size_of::<wgpu::util::DrawIndirectArgs>() as u64);
    }

    /// Records the reading back of the counters, by which the queues grow.
    pub fn finish(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.counters.request(&self.gpu, encoder, &self.queues.cut);
    }

    /// The view that was last prepared.
    pub fn view(&self) -> Option<&View> {
        self.views.as_ref().map(|(drawn, _)| drawn)
    }

    /// The counts of the latest frame that has come back.
    pub fn stats(&self) -> CutStats {
        self.counters.latest().stats()
    }

    /// How many clusters a pass had in the latest frame that has come back.
    pub fn recent_clusters(&self, pass: Pass) -> u32 {
        self.counters.latest().draws[pass as usize].instance_count
    }

    /// The most clusters that both passes together can have in this frame.
    pub fn max_clusters(&self) -> u32 {
        self.queues.capacities.clusters + self.queues.capacities.instances
    }

    /// The bytes of its GPU buffers.
    pub fn working_bytes(&self) -> u64 {
        self.queues.work.size() + self.queues.cut.size() + self.pyramid.buffer.size()
    }
}

//! A kernel that runs once for each pixel, with a bind group of its own.

use glam::UVec2;
use vgeo_gpu::{Gpu, Kernel, Shader, Use};

use crate::recorder::Recorder;

/// The pixels of a workgroup, which each kernel must declare too. With 8 × 8, starting the workgroups takes longer than a
/// simple kernel does.
const WORKGROUP_SIZE: UVec2 = UVec2::new(16, 8);

pub(crate) struct PixelPass {
    /// Its name among the GPU's times.
    name: &'static str,
    kernel: Kernel,
    pub layout: wgpu::BindGroupLayout,
    pub group: wgpu::BindGroup,
}

impl PixelPass {
    /// Its own bind group, of `uses`, comes after `shared_layouts`.
    pub fn new(
        gpu: &Gpu,
        name: &'static str,
        (shader, entry_point): (Shader, &'static str),
        shared_layouts: &[&wgpu::BindGroupLayout],
        uses: &[Use],
    ) -> Self {
        let (layout, group) = gpu.bind_uses(name, uses);
        Self { name, kernel: gpu.kernel(shader, entry_point, &[shared_layouts, &[&layout]].concat()), layout, group }
    }

    pub fn record(&self, recorder: &mut Recorder, shared_groups: &[&wgpu::BindGroup], size: UVec2) {
        let compute = recorder.compute(self.name);
        compute.set_pipeline(&self.kernel);
        for (index, group) in (0..).zip(shared_groups.iter().chain([&&self.group])) {
            compute.set_bind_group(index, *group, &[]);
        }
        compute.dispatch_workgroups(size.x.div_ceil(WORKGROUP_SIZE.x), size.y.div_ceil(WORKGROUP_SIZE.y), 1);
    }
}

//! The visibility buffer, whose layout `scene/planes.wesl` describes, and the kernels that empty it.

use glam::UVec2;
use vgeo_cut::ViewCut;
use vgeo_gpu::{Binding, Kernel, Use, shaders};

use crate::{context::Context, recorder::Recorder};

/// How many translucent fragments a pixel keeps in order.
pub(crate) const LAYERS: u32 = 4;
/// The bytes of a pixel in one plane.
pub(super) const PLANE_BYTES: u64 = 8;
/// The opaque plane, the layers, and the two planes of the tail.
pub(super) const LAYERED_PLANES: u64 = 1 + LAYERS as u64 + 2;
const CLEARED_PIXELS_PER_WORKGROUP: u32 = 2048;

pub(crate) struct VisibilityBuffer {
    pub buffer: wgpu::Buffer,
    size: UVec2,
    /// The second bind group of the surface module.
    pub surface_group: wgpu::BindGroup,
    clear_group: wgpu::BindGroup,
    clear: Kernel,
    /// Only where it has layers.
    clear_layers: Option<Kernel>,
}

impl VisibilityBuffer {
    pub fn new(context: &Context, size: UVec2, has_layers: bool) -> Self {
        let gpu = &context.gpu;
        let planes = if has_layers { LAYERED_PLANES } else { 1 };
        let bytes = planes * PLANE_BYTES * u64::from(size.element_product());
        let buffer = gpu.storage("vgeo visibility", bytes.next_multiple_of(16));
        let (layout, clear_group) = gpu.bind_uses("vgeo clear", &[Use::Buffer(Binding::Write, &buffer)]);
        let groups = [context.scene.drawn_layout(), &layout];
        Self {
            surface_group: gpu.bind_buffers(context.surface_layouts()[1], &[&buffer]),
            clear: gpu.kernel(shaders::raster_clear(), "clear", &groups),
            clear_layers: has_layers.then(|| gpu.kernel(shaders::raster_clear_layers(), "clear_layers", &groups)),
            clear_group,
            buffer,
            size,
        }
    }

    pub fn has_layers(&self) -> bool {
        self.clear_layers.is_some()
    }

    pub fn clear(&self, recorder: &mut Recorder, cut: &ViewCut) {
        let compute = recorder.compute("clear");
        compute.set_bind_group(0, cut.bind_group(), &[]);
        compute.set_bind_group(1, &self.clear_group, &[]);
        for kernel in self.clear_layers.iter().chain([&self.clear]) {
            compute.set_pipeline(kernel);
            compute.dispatch_workgroups(self.size.element_product().div_ceil(CLEARED_PIXELS_PER_WORKGROUP), 1, 1);
        }
    }
}

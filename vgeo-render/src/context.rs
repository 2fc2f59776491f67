//! What every pass needs while it is made or recorded.

use vgeo_cut::Scene;
use vgeo_gpu::{Binding, Gpu, Phases};
use wgpu::ShaderStages;

/// The scene, the device, and the layouts that passes share.
pub(crate) struct Context {
    pub scene: Scene,
    pub gpu: Gpu,
    pub phases: Phases,
    visibility_layout: wgpu::BindGroupLayout,
}

impl Context {
    pub fn new(scene: Scene) -> Self {
        let gpu = scene.gpu().clone();
        let all_stages = ShaderStages::COMPUTE | ShaderStages::VERTEX_FRAGMENT;
        let visibility_layout = gpu.layout("vgeo surface", all_stages, &[Binding::Read]);
        Self { phases: Phases::new(&gpu), visibility_layout, scene, gpu }
    }

    /// Those of the surface module: the scene's bind group, and the visibility buffer's.
    pub fn surface_layouts(&self) -> [&wgpu::BindGroupLayout; 2] {
        [self.scene.drawn_layout(), &self.visibility_layout]
    }
}

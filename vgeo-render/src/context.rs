//! What every pass needs while it is made or recorded.

use std::sync::OnceLock;

use vgeo_cut::Scene;
use vgeo_gpu::{Binding, Gpu, Phases};
use wgpu::ShaderStages;

use crate::{environment::{self, Environment}, reflectance::reflectance_table};

/// The scene, the device, and the resources that passes share.
pub(crate) struct Context {
    pub scene: Scene,
    pub gpu: Gpu,
    pub phases: Phases,
    pub environment: Environment,
    /// For the environment and the reflectance table.
    pub sampler: wgpu::Sampler,
    reflectance_table: OnceLock<wgpu::TextureView>,
    visibility_layout: wgpu::BindGroupLayout,
}

impl Context {
    pub fn new(scene: Scene) -> Self {
        let gpu = scene.gpu().clone();
        let all_stages = ShaderStages::COMPUTE | ShaderStages::VERTEX_FRAGMENT;
        let visibility_layout = gpu.layout("vgeo surface", all_stages, &[Binding::Read]);
        Self { environment: Environment::none(&gpu), sampler: environment::sampler(&gpu), reflectance_table: OnceLock::new(), phases: Phases::new(&gpu), visibility_layout, scene, gpu }
    }

    /// It is computed when it is first needed, since a host that shades for itself never needs it.
    pub fn reflectance_table(&self) -> &wgpu::TextureView {
        self.reflectance_table.get_or_init(|| reflectance_table(&self.gpu))
    }

    /// Those of the surface module: the scene's bind group, and the visibility buffer's.
    pub fn surface_layouts(&self) -> [&wgpu::BindGroupLayout; 2] {
        [self.scene.drawn_layout(), &self.visibility_layout]
    }
}

//! The cut's pipelines, which all views of a scene share.

use vgeo_gpu::{
    Binding::{self, Read, Uniform, Write},
    Gpu, Kernel, Phases, shaders,
};
use wgpu::ShaderStages;

#[derive(Clone)]
pub(crate) struct Kernels {
    pub phases: Phases,
    pub cut_layout: wgpu::BindGroupLayout,
    pub drawn_layout: wgpu::BindGroupLayout,
    pub reset: Kernel,
    pub instances: Kernel,
    pub entries: Kernel,
    pub clusters: Kernel,
}

impl Kernels {
    pub fn new(gpu: &Gpu) -> Self {
        // The selection, the pool, the instances, the table, the cut, the priorities, the pyramid and the queues.
        const CUT: [Binding; 8] = [Uniform, Read, Read, Read, Write, Write, Read, Write];
        // The camera, the pool, the instances, the table, the cut, the priorities, and the atlas.
        const ATLAS: Binding = Binding::sampled(wgpu::TextureViewDimension::D2Array);
        const DRAWN: [Binding; 9] = [Uniform, Read, Read, Read, Read, Write, ATLAS, ATLAS, Binding::Sampler];
        let phases = Phases::new(gpu);
        let cut_layout = gpu.layout("vgeo cut", ShaderStages::COMPUTE, &CUT);
        let kernel = |shader, entry_point| gpu.kernel(shader, entry_point, &[&cut_layout, &phases.layout]);
        Self {
            drawn_layout: gpu.layout("vgeo drawn", ShaderStages::COMPUTE | ShaderStages::VERTEX_FRAGMENT, &DRAWN),
            reset: kernel(shaders::cut_reset(), "reset"),
            instances: kernel(shaders::cut_instances(), "cut_instances"),
            entries: kernel(shaders::cut_entries(), "cut_entries"),
            clusters: kernel(shaders::cut_clusters(), "cut_clusters"),
            phases,
            cut_layout,
        }
    }
}

//! The pipelines that all views of a scene share.

use wgpu::ShaderStages;

use crate::{
    gpu::{
        Binding::{self, Read, Uniform, Write},
        Gpu, Kernel, Phases,
    },
    pyramid::PyramidKernels,
    wgsl,
};

pub(crate) struct Kernels {
    pub phases: Phases,
    pub cut_layout: wgpu::BindGroupLayout,
    pub drawn_layout: wgpu::BindGroupLayout,
    pub reset: Kernel,
    pub instances: Kernel,
    pub entries: Kernel,
    pub clusters: Kernel,
    pub pyramid: PyramidKernels,
}

impl Kernels {
    pub fn new(gpu: &Gpu) -> Self {
        const CUT: [Binding; 9] = [Uniform, Read, Read, Read, Read, Read, Write, Write, Write];
        let phases = Phases::new(gpu);
        let cut_layout = gpu.layout("vgeo cut", ShaderStages::COMPUTE, &CUT);
        let program = gpu.program("vgeo cut", wgsl::CUT, &[&cut_layout, &phases.layout]);
        let all_stages = ShaderStages::COMPUTE | ShaderStages::VERTEX_FRAGMENT;
        Self {
            drawn_layout: gpu.layout("vgeo drawn", all_stages, &[Uniform, Read, Read, Read, Read]),
            reset: program.kernel("reset"),
            instances: program.kernel("cut_instances"),
            entries: program.kernel("cut_entries"),
            clusters: program.kernel("cut_clusters"),
            pyramid: PyramidKernels::new(gpu),
            phases,
            cut_layout,
        }
    }
}

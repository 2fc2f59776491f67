//! A host's own compute shader, which reads each pixel through the surface module.

use bytemuck::Pod;
use vgeo_gpu::{Binding, read_blocking};
use vgeo_render::{wgpu, wgsl};

use crate::stage::Stage;

const MAIN: &str = "
@group(0) @binding(0) var<storage, read_write> results: array<Result>;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < vgeo_camera.size) {
        results[id.y * vgeo_camera.size.x + id.x] = of_pixel(id.xy);
    }
}";

/// It has vgeo's bind groups after its own.
pub struct HostShader {
    layout: wgpu::BindGroupLayout,
    kernel: wgpu::ComputePipeline,
}

impl HostShader {
    /// `source` declares the type `Result`, and `fn of_pixel(pixel: vec2u) -> Result`.
    pub fn new(stage: &Stage, source: &str) -> Self {
        let layout = stage.runtime.scene().gpu().layout("host", wgpu::ShaderStages::COMPUTE, &[Binding::Write]);
        let [drawn, surface] = stage.runtime.surface_layouts();
        Self { kernel: stage.host_kernel(&(wgsl::surface(1) + source + MAIN), &[&layout, drawn, surface]), layout }
    }

    /// Records it for the view that the stage last drew, and gives the buffer of results.
    pub fn record<T>(&self, stage: &Stage, encoder: &mut wgpu::CommandEncoder) -> wgpu::Buffer {
        let (gpu, size) = (stage.runtime.scene().gpu(), stage.target.view().unwrap().size);
        let results = gpu.storage("results", u64::from(size.element_product()) * size_of::<T>() as u64);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.kernel);
        pass.set_bind_group(0, &gpu.bind_buffers(&self.layout, &[&results]), &[]);
        for (index, group) in (1..).zip(stage.target.surface_groups().unwrap()) {
            pass.set_bind_group(index, group, &[]);
        }
        pass.dispatch_workgroups(size.x.div_ceil(8), size.y.div_ceil(8), 1);
        results
    }

    /// Each pixel's result in the stage's last frame.
    pub fn read<T: Pod>(&self, stage: &Stage) -> Vec<T> {
        let bytes = u64::from(stage.target.view().unwrap().size.element_product()) * size_of::<T>() as u64;
        let run = |encoder: &mut wgpu::CommandEncoder, to: &wgpu::Buffer| {
            let results = self.record::<T>(stage, encoder);
            encoder.copy_buffer_to_buffer(&results, 0, to, 0, None);
        };
        read_blocking(stage.runtime.scene().gpu(), bytes, run).unwrap()
    }
}

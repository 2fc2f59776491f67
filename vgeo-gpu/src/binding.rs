//! Bind groups and their layouts. Bindings are always numbered from 0, in the order given.

use wgpu::{BindingResource, BindingType, ShaderStages, TextureSampleType, TextureViewDimension};

use crate::Gpu;

/// What a binding holds.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// A uniform buffer.
    Uniform,
    /// A storage buffer that is only read.
    Read,
    /// A storage buffer that is written. Vertex shaders never see it.
    Write,
    /// A texture that is loaded or sampled.
    Texture(TextureSampleType, TextureViewDimension),
    /// A storage texture that is written.
    Output(wgpu::TextureFormat, TextureViewDimension),
    /// A filtering sampler.
    Sampler,
}

impl Binding {
    /// A 2D texture of floats that is only loaded.
    pub const LOADED: Self = Self::Texture(TextureSampleType::Float { filterable: false }, TextureViewDimension::D2);

    /// A texture of floats that is filtered.
    pub const fn sampled(dimension: TextureViewDimension) -> Self {
        Self::Texture(TextureSampleType::Float { filterable: true }, dimension)
    }

    fn entry(self, binding: u32, mut visibility: ShaderStages) -> wgpu::BindGroupLayoutEntry {
        let buffer = |ty| BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let ty = match self {
            Self::Uniform => buffer(wgpu::BufferBindingType::Uniform),
            Self::Read => buffer(wgpu::BufferBindingType::Storage { read_only: true }),
            Self::Write => {
                visibility -= ShaderStages::VERTEX;
                buffer(wgpu::BufferBindingType::Storage { read_only: false })
            }
            Self::Texture(sample_type, view_dimension) => {
                BindingType::Texture { sample_type, view_dimension, multisampled: false }
            }
            Self::Output(format, view_dimension) => {
                BindingType::StorageTexture { access: wgpu::StorageTextureAccess::WriteOnly, format, view_dimension }
            }
            Self::Sampler => BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        };
        wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
    }
}

/// A resource, and how a kernel uses it.
#[derive(Clone, Copy, Debug)]
pub enum Use<'a> {
    /// A whole buffer.
    Buffer(Binding, &'a wgpu::Buffer),
    /// A texture view.
    Texture(Binding, &'a wgpu::TextureView),
    /// A filtering sampler.
    Sampler(&'a wgpu::Sampler),
}

impl<'a> Use<'a> {
    /// A uniform buffer.
    pub fn uniform(buffer: &'a wgpu::Buffer) -> Self {
        Self::Buffer(Binding::Uniform, buffer)
    }

    /// A 2D texture of floats that is only loaded.
    pub fn loaded(view: &'a wgpu::TextureView) -> Self {
        Self::Texture(Binding::LOADED, view)
    }

    /// A 2D storage texture that is written.
    pub fn output(view: &'a wgpu::TextureView) -> Self {
        Self::Texture(Binding::Output(view.texture().format(), TextureViewDimension::D2), view)
    }

    fn split(self) -> (Binding, BindingResource<'a>) {
        match self {
            Self::Buffer(binding, buffer) => (binding, buffer.as_entire_binding()),
            Self::Texture(binding, view) => (binding, BindingResource::TextureView(view)),
            Self::Sampler(sampler) => (Binding::Sampler, BindingResource::Sampler(sampler)),
        }
    }
}

impl Gpu {
    /// A layout of `bindings`.
    pub fn layout(&self, label: &str, stages: ShaderStages, bindings: &[Binding]) -> wgpu::BindGroupLayout {
        let entries: Vec<_> = (0..).zip(bindings).map(|(index, binding)| binding.entry(index, stages)).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries })
    }

    /// A bind group of `resources`.
    pub fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// A bind group of whole buffers.
    pub fn bind_buffers(&self, layout: &wgpu::BindGroupLayout, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        self.bind(layout, buffers.iter().map(|buffer| buffer.as_entire_binding()))
    }

    /// A bind group for kernels, with the layout that its resources' uses imply.
    pub fn bind_for_compute(&self, label: &str, uses: &[Use]) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
        let (bindings, resources): (Vec<_>, Vec<_>) = uses.iter().copied().map(Use::split).unzip();
        let layout = self.layout(label, ShaderStages::COMPUTE, &bindings);
        let group = self.bind(&layout, resources);
        (layout, group)
    }
}

/// Bind groups of one `u32` each, which tell a kernel which of its phases to run. WebGPU has no push constants.
#[derive(Clone)]
pub struct Phases {
    /// Their layout.
    pub layout: wgpu::BindGroupLayout,
    /// Group `i` holds `i`.
    pub groups: [wgpu::BindGroup; 4],
}

impl Phases {
    /// Phases 0 to 3.
    pub fn new(gpu: &Gpu) -> Self {
        let layout = gpu.layout("vgeo phase", ShaderStages::COMPUTE, &[Binding::Uniform]);
        let group = |phase: u32| gpu.bind_buffers(&layout, &[&gpu.uniform_with("vgeo phase", &[phase; 4])]);
        Self { groups: [0, 1, 2, 3].map(group), layout }
    }
}

/// A bind group that is made again only when one of its buffers is replaced.
#[derive(Default)]
pub struct CachedBindGroup(Option<(Vec<wgpu::Buffer>, wgpu::BindGroup)>);

impl CachedBindGroup {
    /// The bind group of `buffers`.
    pub fn update(&mut self, gpu: &Gpu, layout: &wgpu::BindGroupLayout, buffers: &[&wgpu::Buffer]) -> &wgpu::BindGroup {
        self.update_with(gpu, layout, buffers, [])
    }

    /// The bind group of `buffers` and then `others`. Only the buffers are compared, so reset it when one of the others
    /// is replaced.
    pub fn update_with<'a>(
        &mut self,
        gpu: &Gpu,
        layout: &wgpu::BindGroupLayout,
        buffers: &[&'a wgpu::Buffer],
        others: impl IntoIterator<Item = BindingResource<'a>>,
    ) -> &wgpu::BindGroup {
        self.0.take_if(|(bound, _)| !bound.iter().eq(buffers.iter().copied()));
        let resources = buffers.iter().map(|buffer| buffer.as_entire_binding()).chain(others);
        &self.0.get_or_insert_with(|| (buffers.iter().copied().cloned().collect(), gpu.bind(layout, resources))).1
    }

    /// The bind group of the last update.
    pub fn current(&self) -> Option<&wgpu::BindGroup> {
        self.0.as_ref().map(|(_, group)| group)
    }
}

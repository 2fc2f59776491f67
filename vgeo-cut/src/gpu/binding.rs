//! Bind groups and their layouts.

use wgpu::util::DeviceExt;

use super::Gpu;

/// What a binding holds.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    /// A uniform buffer.
    Uniform,
    /// A storage buffer that is only read.
    Read,
    /// A storage buffer that is written.
    Write,
    /// Anything else.
    Other(wgpu::BindingType),
}

impl Binding {
    /// A 2D texture that is loaded, or sampled.
    pub const fn texture(sample_type: wgpu::TextureSampleType) -> Self {
        Self::Other(wgpu::BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        })
    }

    /// A 2D storage texture that is written.
    pub const fn output(format: wgpu::TextureFormat) -> Self {
        let access = wgpu::StorageTextureAccess::WriteOnly;
        Self::Other(wgpu::BindingType::StorageTexture {
            access,
            format,
            view_dimension: wgpu::TextureViewDimension::D2,
        })
    }
}

impl Gpu {
    /// A layout whose bindings are numbered from 0.
    pub fn layout(&self, label: &str, visibility: wgpu::ShaderStages, bindings: &[Binding]) -> wgpu::BindGroupLayout {
        let buffer = |ty| wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        let entry = |(binding, kind): (u32, &Binding)| {
            let ty = match *kind {
                Binding::Uniform => buffer(wgpu::BufferBindingType::Uniform),
                Binding::Read => buffer(wgpu::BufferBindingType::Storage { read_only: true }),
                Binding::Write => buffer(wgpu::BufferBindingType::Storage { read_only: false }),
                Binding::Other(ty) => ty,
            };
            wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None }
        };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: Some(label), entries: &entries })
    }

    /// Binds `resources` in order.
    pub fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> =
            (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// Binds whole buffers in order.
    pub fn bind_buffers(&self, layout: &wgpu::BindGroupLayout, buffers: &[&wgpu::Buffer]) -> wgpu::BindGroup {
        self.bind(layout, buffers.iter().map(|buffer| buffer.as_entire_binding()))
    }
}

/// Tells a kernel which of its phases to run: bind groups of one `u32` each, from 0 to 3.
#[derive(Clone)]
pub struct Phases {
    /// Their layout.
    pub layout: wgpu::BindGroupLayout,
    /// Group `i` holds `i`.
    pub groups: [wgpu::BindGroup; 4],
}

impl Phases {
    pub(crate) fn new(gpu: &Gpu) -> Self {
        let layout = gpu.layout("vgeo phase", wgpu::ShaderStages::COMPUTE, &[Binding::Uniform]);
        let groups = [0u32, 1, 2, 3].map(|phase| {
            let (contents, usage) = (&[phase; 4], wgpu::BufferUsages::UNIFORM);
            let descriptor = wgpu::util::BufferInitDescriptor {
                label: Some("vgeo phase"),
                contents: bytemuck::bytes_of(contents),
                usage,
            };
            gpu.bind_buffers(&layout, &[&gpu.device.create_buffer_init(&descriptor)])
        });
        Self { layout, groups }
    }
}

/// A bind group of whole buffers that is made again when one of them is replaced.
#[derive(Default)]
pub struct Rebinding(Option<(Vec<wgpu::Buffer>, wgpu::BindGroup)>);

impl Rebinding {
    /// The bind group of `buffers`.
    pub fn update(&mut self, gpu: &Gpu, layout: &wgpu::BindGroupLayout, buffers: &[&wgpu::Buffer]) -> &wgpu::BindGroup {
        self.0.take_if(|(bound, _)| !bound.iter().eq(buffers.iter().copied()));
        &self.0.get_or_insert_with(|| (buffers.iter().copied().cloned().collect(), gpu.bind_buffers(layout, buffers))).1
    }

    /// The bind group of the last update.
    pub fn current(&self) -> Option<&wgpu::BindGroup> {
        self.0.as_ref().map(|(_, group)| group)
    }
}

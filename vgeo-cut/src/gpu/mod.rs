//! Small helpers over wgpu that the cut and the rasterisers share. They are not a stable interface.

mod mirror;
mod readback;
mod scatter;

pub(crate) use self::{mirror::Mirror, scatter::Scatter};
pub use readback::{Readback, read_blocking};
use wgpu::util::DeviceExt;

/// A device and its queue.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The host's device.
    pub device: wgpu::Device,
    /// The host's queue.
    pub queue: wgpu::Queue,
    max_binding_bytes: u64,
    is_software: bool,
}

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
    /// Shares the host's device and queue.
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let limits = device.limits();
        Self {
            device: device.clone(),
            queue: queue.clone(),
            // Shaders count words in 32 bits, and some drivers count bytes so.
            max_binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(u32::MAX.into())
                & !15,
            is_software: device.adapter_info().device_type == wgpu::DeviceType::Cpu,
        }
    }

    /// The longest buffer that can be bound for storage.
    pub fn max_binding_bytes(&self) -> u64 {
        self.max_binding_bytes
    }

    /// Whether the device is a rasteriser on the CPU.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// How many workgroups to give a kernel that strides over its work, of which it lately had `expected` workgroups'
    /// worth. That spares indirect dispatches, which cost three times as much as direct ones. A real GPU gets at
    /// least `filling`, in case the work has grown.
    pub fn workgroups(&self, expected: u32, filling: u32) -> u32 {
        let least = if self.is_software { filling / 16 } else { filling };
        expected.saturating_add(expected / 8).clamp(least, u16::MAX.into())
    }

    /// Whether the device is lost. wgpu tells only the host's callback, and then treats the use of any new buffer as
    /// the caller's mistake, so this makes one to see.
    pub(crate) fn is_lost(&self) -> bool {
        let usage = wgpu::BufferUsages::MAP_WRITE;
        let probe = wgpu::BufferDescriptor { label: Some("vgeo probe"), size: 4, usage, mapped_at_creation: true };
        self.device.create_buffer(&probe).get_mapped_range_mut(..).is_err()
    }

    /// A zeroed buffer that can be copied from and to.
    pub fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let usage = usage | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A zeroed storage buffer.
    pub fn storage(&self, label: &str, size: u64) -> wgpu::Buffer {
        self.buffer(label, size, wgpu::BufferUsages::STORAGE)
    }

    /// A uniform buffer for one `T`.
    pub fn uniform<T>(&self, label: &str) -> wgpu::Buffer {
        self.buffer(label, size_of::<T>() as u64, wgpu::BufferUsages::UNIFORM)
    }

    /// A 2D texture of one level.
    pub fn texture(
        &self,
        label: &str,
        size: glam::UVec2,
        format: wgpu::TextureFormat,
        usage: wgpu::TextureUsages,
    ) -> wgpu::TextureView {
        let descriptor = wgpu::TextureDescriptor {
            label: Some(label),
            size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format,
            usage: usage | wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
        };
        self.device.create_texture(&descriptor).create_view(&Default::default())
    }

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

    /// Compiles WGSL for pipelines with the given bind groups.
    pub fn program(&self, label: &str, wgsl: &str, groups: &[&wgpu::BindGroupLayout]) -> Program {
        let (label, source) = (Some(label), wgpu::ShaderSource::Wgsl(wgsl.into()));
        let groups: Vec<_> = groups.iter().copied().map(Some).collect();
        let layout = wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &groups, immediate_size: 0 };
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..Default::default() };
        #[expect(unsafe_code, reason = "without a counter in every loop, the cut's kernels measure 10 to 15% faster")]
        // SAFETY: bounds checks stay on. Only vgeo's own WGSL comes here, and each of its loops steps a counter toward
        // a bound that is fixed or was checked when its block was decoded, so none is endless.
        let module =
            unsafe { self.device.create_shader_module_trusted(wgpu::ShaderModuleDescriptor { label, source }, checks) };
        Program { module, layout: self.device.create_pipeline_layout(&layout), device: self.device.clone() }
    }
}

/// A shader module and its pipeline layout.
pub struct Program {
    device: wgpu::Device,
    module: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
}

impl Program {
    /// The pipeline of one compute entry point. Workgroup memory is not zeroed for it.
    pub fn kernel(&self, entry_point: &str) -> wgpu::ComputePipeline {
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry_point),
            layout: Some(&self.layout),
            module: &self.module,
            entry_point: Some(entry_point),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        })
    }

    /// The pipeline of the entry point `vertex` and one fragment entry point. It culls no face.
    pub fn render_pipeline(
        &self,
        fragment: &str,
        color: wgpu::TextureFormat,
        depth: Option<(wgpu::TextureFormat, wgpu::CompareFunction)>,
    ) -> wgpu::RenderPipeline {
        let (module, targets) = (&self.module, [Some(color.into())]);
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(fragment),
            layout: Some(&self.layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some("vertex"),
                compilation_options: Default::default(),
                buffers: &[],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: Some(fragment),
                compilation_options: Default::default(),
                targets: &targets,
            }),
            primitive: Default::default(),
            depth_stencil: depth.map(|(format, compare)| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(true),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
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

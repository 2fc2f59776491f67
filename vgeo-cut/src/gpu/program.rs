//! Shader modules and their pipelines.

use std::{
    ops::Deref,
    sync::{Arc, Mutex, OnceLock, PoisonError, Weak},
};

use super::Gpu;

impl Gpu {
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
        Program { module, layout: self.device.create_pipeline_layout(&layout), gpu: self.clone() }
    }
}

/// A shader module and its pipeline layout.
#[derive(Clone)]
pub struct Program {
    gpu: Gpu,
    module: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
}

impl Program {
    /// One compute entry point. Workgroup memory is not zeroed for it.
    pub fn kernel(&self, entry_point: &'static str) -> Kernel {
        let entry = Arc::new(Entry { program: self.clone(), entry_point, pipeline: OnceLock::new() });
        self.gpu.uncompiled.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&entry));
        Kernel(entry)
    }

    pub(super) fn compile(&self, entry_point: &str) -> wgpu::ComputePipeline {
        self.gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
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
        self.gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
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

pub(super) struct Entry {
    program: Program,
    entry_point: &'static str,
    pipeline: OnceLock<wgpu::ComputePipeline>,
}

impl Entry {
    fn pipeline(&self) -> &wgpu::ComputePipeline {
        self.pipeline.get_or_init(|| self.program.compile(self.entry_point))
    }
}

/// The kernels that were named and not yet used.
pub(super) type Uncompiled = Arc<Mutex<Vec<Weak<Entry>>>>;

/// A compute pipeline. The first one to be used compiles all that have been named so far, side by side: without a warm
/// cache a driver takes a fifth of a second over each of the large ones.
pub struct Kernel(Arc<Entry>);

impl Deref for Kernel {
    type Target = wgpu::ComputePipeline;

    fn deref(&self) -> &Self::Target {
        if self.0.pipeline.get().is_none() {
            let named =
                std::mem::take(&mut *self.0.program.gpu.uncompiled.lock().unwrap_or_else(PoisonError::into_inner));
            compile_together(named.iter().filter_map(Weak::upgrade));
        }
        self.0.pipeline()
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn compile_together(entries: impl Iterator<Item = Arc<Entry>>) {
    std::thread::scope(|scope| {
        // One that gets no thread is compiled when it is used.
        entries.for_each(|entry| _ = std::thread::Builder::new().spawn_scoped(scope, move || _ = entry.pipeline()));
    });
}

/// A browser compiles in another process.
#[cfg(target_arch = "wasm32")]
fn compile_together(entries: impl Iterator<Item = Arc<Entry>>) {
    entries.for_each(|entry| _ = entry.pipeline());
}

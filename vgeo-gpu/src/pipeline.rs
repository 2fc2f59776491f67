//! Pipelines of vgeo's shaders.

use std::{
    ops::Deref,
    sync::{Arc, Mutex, OnceLock, PoisonError, Weak},
};

use rustc_hash::FxHashMap;

use crate::{Gpu, Shader, shaders::Overrides};

fn compile_module(device: &wgpu::Device, shader: Shader) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(shader.wgsl().into());
    let descriptor = wgpu::ShaderModuleDescriptor { label: Some(shader.name()), source };
    let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..Default::default() };
    #[expect(unsafe_code, reason = "without a counter in every loop, the cut's kernels measure 10 to 15% faster")]
    // SAFETY: bounds checks stay on. A `Shader` is always one of this crate's own, and each of their loops steps a counter
    // toward a bound that is fixed or was checked when its block was decoded, so none is endless.
    unsafe {
        device.create_shader_module_trusted(descriptor, checks)
    }
}

impl Gpu {
    fn pipeline_layout(&self, shader: Shader, groups: &[&wgpu::BindGroupLayout]) -> wgpu::PipelineLayout {
        let groups: Vec<_> = groups.iter().copied().map(Some).collect();
        self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(shader.name()),
            bind_group_layouts: &groups,
            immediate_size: 0,
        })
    }

    /// A compute entry point. It is made once for each device, so `groups` must be equivalent each time. Workgroup
    /// memory is not zeroed for it.
    pub fn kernel(&self, shader: Shader, entry_point: &'static str, groups: &[&wgpu::BindGroupLayout]) -> Kernel {
        let create = || {
            Kernel(Arc::new(LazyPipeline {
                device: self.device.clone(),
                shader,
                entry_point,
                layout: self.pipeline_layout(shader, groups),
                pipeline: OnceLock::new(),
                cache: Arc::downgrade(&self.kernels),
            }))
        };
        let mut kernels = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        kernels.entry((shader.name(), shader.overrides(), entry_point)).or_insert_with(create).clone()
    }

    /// The pipeline of the entry point `vertex` and one fragment entry point. It culls no face, and writes depth
    /// unless it blends.
    pub fn render_pipeline(
        &self,
        shader: Shader,
        fragment: &str,
        groups: &[&wgpu::BindGroupLayout],
        color: wgpu::ColorTargetState,
        depth: Option<(wgpu::TextureFormat, wgpu::CompareFunction)>,
    ) -> wgpu::RenderPipeline {
        let is_blended = color.blend.is_some();
        let module = &compile_module(&self.device, shader);
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(fragment),
            layout: Some(&self.pipeline_layout(shader, groups)),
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
                targets: &[Some(color)],
            }),
            primitive: Default::default(),
            depth_stencil: depth.map(|(format, compare)| wgpu::DepthStencilState {
                format,
                depth_write_enabled: Some(!is_blended),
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

/// A device's kernels, by shader, overrides and entry point.
pub(crate) type KernelCache = Mutex<FxHashMap<(&'static str, Overrides, &'static str), Kernel>>;

#[derive(Debug)]
struct LazyPipeline {
    device: wgpu::Device,
    shader: Shader,
    entry_point: &'static str,
    layout: wgpu::PipelineLayout,
    pipeline: OnceLock<wgpu::ComputePipeline>,
    cache: Weak<KernelCache>,
}

/// A compute pipeline that is compiled lazily. The first use of any kernel compiles all that exist by then, in parallel:
/// without a warm cache, a driver takes a fifth of a second over each of the large ones. So create all of a frame's
/// kernels before using one.
#[derive(Clone, Debug)]
pub struct Kernel(Arc<LazyPipeline>);

impl Kernel {
    /// Compiles this kernel now, and no other.
    pub(crate) fn compile(&self) -> &wgpu::ComputePipeline {
        let LazyPipeline { device, shader, entry_point, layout, pipeline, .. } = &*self.0;
        pipeline.get_or_init(|| {
            let overrides = shader.overrides().into_iter().flatten();
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(entry_point),
                layout: Some(layout),
                module: &compile_module(device, *shader),
                entry_point: Some(entry_point),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &overrides.map(|(name, value)| (name, value.into())).collect::<Vec<_>>(),
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        })
    }

    fn is_compiled(&self) -> bool {
        self.0.pipeline.get().is_some()
    }
}

impl Deref for Kernel {
    type Target = wgpu::ComputePipeline;

    fn deref(&self) -> &Self::Target {
        if !self.is_compiled()
            && let Some(cache) = self.0.cache.upgrade()
        {
            let kernels = cache.lock().unwrap_or_else(PoisonError::into_inner);
            compile_in_parallel(kernels.values().filter(|kernel| !kernel.is_compiled()));
        }
        self.compile()
    }
}

#[cfg(not(target_arch = "wasm32"))]
fn compile_in_parallel<'a>(kernels: impl Iterator<Item = &'a Kernel>) {
    std::thread::scope(|scope| {
        for kernel in kernels {
            // A kernel that gets no thread is compiled when it is used.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || _ = kernel.compile());
        }
    });
}

/// A browser compiles in another process, so these calls return at once.
#[cfg(target_arch = "wasm32")]
fn compile_in_parallel<'a>(kernels: impl Iterator<Item = &'a Kernel>) {
    kernels.for_each(|kernel| _ = kernel.compile());
}

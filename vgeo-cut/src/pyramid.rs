//! The depth pyramid: for squares of 4, 8, 16… pixels, the farthest depth in each.
//!
//! It is built once a frame, between the two passes, and the next frame's first pass uses it as it is. What only the
//! second pass drew is missing from it then, but passes that first test for the reason that it passed the second.

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, UVec4};
use wgpu::ShaderStages;

use crate::{
    gpu::{Binding, Gpu, Kernel},
    wgsl,
};

const BASE_PIXELS: u32 = 4;
const TILE_PIXELS: u32 = 64;

/// `PyramidLevels` in WGSL.
pub(crate) type Levels = [UVec4; 12];

/// `Shape` in WGSL.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Shape {
    pub levels: Levels,
    pub size: UVec2,
    padding: UVec2,
}

/// The reversed depth of what the first pass drew, at the view's size.
#[derive(Clone, PartialEq, Debug)]
pub enum DepthSource {
    /// A depth texture, cleared to 0. It may hold the host's own occluders too.
    Texture(wgpu::TextureView),
    /// A storage buffer of two words a pixel, row by row; the second is the depth.
    Buffer(wgpu::Buffer),
}

struct Variant {
    source_layout: wgpu::BindGroupLayout,
    tiles: Kernel,
    top: Kernel,
}

/// Each variant is compiled when first used.
pub(crate) struct PyramidKernels {
    layout: wgpu::BindGroupLayout,
    from_texture: OnceLock<Variant>,
    from_buffer: OnceLock<Variant>,
}

impl PyramidKernels {
    pub fn new(gpu: &Gpu) -> Self {
        let layout =
            gpu.layout("vgeo pyramid", ShaderStages::COMPUTE, &[Binding::Uniform, Binding::Write, Binding::Write]);
        Self { layout, from_texture: OnceLock::new(), from_buffer: OnceLock::new() }
    }

    fn variant(&self, gpu: &Gpu, source: &DepthSource) -> &Variant {
        let (cell, binding, wgsl) = match source {
            DepthSource::Texture(_) => {
                (&self.from_texture, Binding::texture(wgpu::TextureSampleType::Depth), wgsl::PYRAMID_FROM_TEXTURE)
            }
            DepthSource::Buffer(_) => (&self.from_buffer, Binding::Read, wgsl::PYRAMID_FROM_BUFFER),
        };
        cell.get_or_init(|| {
            let source_layout = gpu.layout("vgeo pyramid source", ShaderStages::COMPUTE, &[binding]);
            let program = gpu.program("vgeo pyramid", wgsl, &[&self.layout, &source_layout]);
            Variant { tiles: program.kernel("reduce_tiles"), top: program.kernel("reduce_top"), source_layout }
        })
    }
}

pub(crate) struct Pyramid {
    pub shape: Shape,
    pub buffer: wgpu::Buffer,
    group: wgpu::BindGroup,
    source: Option<(DepthSource, wgpu::BindGroup)>,
}

impl Pyramid {
    pub fn new(gpu: &Gpu, kernels: &PyramidKernels, size: UVec2) -> Self {
        let mut texels = 0;
        let mut levels: Levels = std::array::from_fn(|level| {
            let extent = size.map(|side| side.div_ceil(BASE_PIXELS << level));
            texels += extent.element_product();
            UVec4::new(texels - extent.element_product(), extent.x, extent.y, 0)
        });
        // Any device can bind from a multiple of 256 bytes.
        let (pixels_at, pixel_words) = (texels.next_multiple_of(64), 8 * levels[0].y * levels[0].z);
        levels[0].w = pixels_at;
        let shape = Shape { levels, size, padding: UVec2::ZERO };
        let uniform = gpu.uniform::<Shape>("vgeo pyramid");
        gpu.queue.write_buffer(&uniform, 0, bytemuck::bytes_of(&shape));
        let buffer = gpu.storage("vgeo pyramid", 4 * u64::from(pixels_at + pixel_words));
        let parts = [(0, texels), (pixels_at, pixel_words)].map(|(start, words)| {
            let (offset, size) = (4 * u64::from(start), wgpu::BufferSize::new(4 * u64::from(words)));
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &buffer, offset, size })
        });
        let group = gpu.bind(&kernels.layout, [uniform.as_entire_binding()].into_iter().chain(parts));
        Self { shape, group, buffer, source: None }
    }

    pub fn build(&mut self, gpu: &Gpu, kernels: &PyramidKernels, pass: &mut wgpu::ComputePass, source: DepthSource) {
        let variant = kernels.variant(gpu, &source);
        self.source.take_if(|(bound, _)| *bound != source);
        let (_, source_group) = self.source.get_or_insert_with(|| {
            let resource = match &source {
                DepthSource::Texture(view) => wgpu::BindingResource::TextureView(view),
                DepthSource::Buffer(buffer) => buffer.as_entire_binding(),
            };
            (source.clone(), gpu.bind(&variant.source_layout, [resource]))
        });
        pass.set_bind_group(0, &self.group, &[]);
        pass.set_bind_group(1, &*source_group, &[]);
        pass.set_pipeline(&variant.tiles);
        pass.dispatch_workgroups(self.shape.size.x.div_ceil(TILE_PIXELS), self.shape.size.y.div_ceil(TILE_PIXELS), 1);
        pass.set_pipeline(&variant.top);
        pass.dispatch_workgroups(1, 1, 1);
    }
}

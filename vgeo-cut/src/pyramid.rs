//! The depth pyramid: for squares of 4, 8, 16… pixels, the farthest depth in each.
//!
//! It is built once a frame, between the two passes, and the next frame's first pass uses it unchanged. It then lacks what
//! only the second pass drew, but those clusters were not hidden by it, so they pass the first test anyway.

use bytemuck::{Pod, Zeroable};
use glam::{UVec2, UVec4};
use vgeo_gpu::{Binding, Gpu, Kernel, Use, shaders};
use wgpu::{ShaderStages, TextureSampleType, TextureViewDimension};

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

/// The kernels and the bind group for one source of depth.
struct Builder {
    source: DepthSource,
    group: wgpu::BindGroup,
    tiles: Kernel,
    top: Kernel,
}

impl Builder {
    fn new(gpu: &Gpu, pyramid_layout: &wgpu::BindGroupLayout, source: DepthSource) -> Self {
        let depth = match &source {
            DepthSource::Texture(view) => {
                Use::Texture(Binding::Texture(TextureSampleType::Depth, TextureViewDimension::D2), view)
            }
            DepthSource::Buffer(buffer) => Use::Buffer(Binding::Read, buffer),
        };
        let (layout, group) = gpu.bind_for_compute("vgeo pyramid source", &[depth]);
        let shader = shaders::pyramid_build(matches!(source, DepthSource::Texture(_)));
        let [tiles, top] =
            ["reduce_tiles", "reduce_top"].map(|name| gpu.kernel(shader, name, &[pyramid_layout, &layout]));
        Self { source, group, tiles, top }
    }
}

pub(crate) struct Pyramid {
    pub shape: Shape,
    pub buffer: wgpu::Buffer,
    layout: wgpu::BindGroupLayout,
    group: wgpu::BindGroup,
    builder: Option<Builder>,
}

impl Pyramid {
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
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
        let uniform = gpu.uniform_with("vgeo pyramid", &shape);
        let buffer = gpu.storage("vgeo pyramid", 4 * u64::from(pixels_at + pixel_words));
        let parts = [(0, texels), (pixels_at, pixel_words)].map(|(start, words)| {
            let (offset, size) = (4 * u64::from(start), wgpu::BufferSize::new(4 * u64::from(words)));
            wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &buffer, offset, size })
        });
        let layout =
            gpu.layout("vgeo pyramid", ShaderStages::COMPUTE, &[Binding::Uniform, Binding::Write, Binding::Write]);
        let group = gpu.bind(&layout, [uniform.as_entire_binding()].into_iter().chain(parts));
        Self { shape, buffer, layout, group, builder: None }
    }

    pub fn build(&mut self, gpu: &Gpu, pass: &mut wgpu::ComputePass, source: DepthSource) {
        self.builder.take_if(|builder| builder.source != source);
        let builder = self.builder.get_or_insert_with(|| Builder::new(gpu, &self.layout, source));
        pass.set_bind_group(0, &self.group, &[]);
        pass.set_bind_group(1, &builder.group, &[]);
        pass.set_pipeline(&builder.tiles);
        pass.dispatch_workgroups(self.shape.size.x.div_ceil(TILE_PIXELS), self.shape.size.y.div_ceil(TILE_PIXELS), 1);
        pass.set_pipeline(&builder.top);
        pass.dispatch_workgroups(1, 1, 1);
    }
}

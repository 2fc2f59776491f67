//! What any engine has before it meets vgeo: a device, textures, pipelines and screenshots. This is plain wgpu.
#![allow(dead_code, reason = "each example uses a part")]

use glam::UVec2;
use wgpu::{TextureFormat, TextureUsages};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub const SIZE: UVec2 = UVec2::new(640, 360);
pub const COLOR_FORMAT: TextureFormat = TextureFormat::Rgba8UnormSrgb;
pub const DEPTH_FORMAT: TextureFormat = TextureFormat::Depth32Float;

/// A device with WebGPU's default features and limits, and the textures that stand in for its window.
pub struct Host {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub color: wgpu::TextureView,
    pub depth: wgpu::TextureView,
}

pub fn texture_descriptor(
    size: UVec2,
    format: TextureFormat,
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
    }
}

impl Host {
    pub fn new() -> Result<Self> {
        let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
        let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
        let attachment = |format, usage| {
            let descriptor = texture_descriptor(SIZE, format, usage | TextureUsages::RENDER_ATTACHMENT);
            device.create_texture(&descriptor).create_view(&Default::default())
        };
        let color = attachment(COLOR_FORMAT, TextureUsages::COPY_SRC);
        let depth = attachment(DEPTH_FORMAT, TextureUsages::TEXTURE_BINDING);
        Ok(Self { device, queue, color, depth })
    }

    /// The pipeline of the entry points `vertex` and `fragment`, which tests and writes depth and culls no face.
    pub fn pipeline(
        &self,
        wgsl: &str,
        groups: &[Option<&wgpu::BindGroupLayout>],
        buffers: &[Option<wgpu::VertexBufferLayout>],
        depth_compare: wgpu::CompareFunction,
    ) -> wgpu::RenderPipeline {
        let source = wgpu::ShaderSource::Wgsl(wgsl.into());
        let module = &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let layout = wgpu::PipelineLayoutDescriptor { bind_group_layouts: groups, ..Default::default() };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(COLOR_FORMAT.into())],
            }),
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: DEPTH_FORMAT,
                depth_write_enabled: Some(true),
                depth_compare: Some(depth_compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        })
    }

    /// Begins a pass that keeps what is there or, given the farthest depth, clears to that and to black.
    pub fn pass<'a>(&self, encoder: &'a mut wgpu::CommandEncoder, clear_depth: Option<f32>) -> wgpu::RenderPass<'a> {
        fn operations<T>(clear: Option<T>) -> wgpu::Operations<T> {
            wgpu::Operations {
                load: clear.map_or(wgpu::LoadOp::Load, wgpu::LoadOp::Clear),
                store: wgpu::StoreOp::Store,
            }
        }
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &self.color,
                depth_slice: None,
                resolve_target: None,
                ops: operations(clear_depth.map(|_| wgpu::Color::BLACK)),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(operations(clear_depth)),
                stencil_ops: None,
            }),
            ..Default::default()
        })
    }

    /// Submits a frame and waits for it. With a window, the swap chain sets the pace instead.
    pub fn submit(&self, encoder: wgpu::CommandEncoder) -> Result<()> {
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// Writes the colour attachment to a PNG file.
    pub fn screenshot(&self, path: &str) -> Result<()> {
        const { assert!((4 * SIZE.x).is_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT)) };
        let buffer = &self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: u64::from(4 * SIZE.x * SIZE.y),
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIZE.x), ..Default::default() };
        let (mut encoder, color) = (self.device.create_command_encoder(&Default::default()), self.color.texture());
        encoder.copy_texture_to_buffer(
            color.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            color.size(),
        );
        encoder.map_buffer_on_submit(buffer, wgpu::MapMode::Read, .., drop);
        self.submit(encoder)?;

        let mut png = png::Encoder::new(std::fs::File::create(path)?, SIZE.x, SIZE.y);
        png.set_color(png::ColorType::Rgba);
        Ok(png.write_header()?.write_image_data(&buffer.get_mapped_range(..)?)?)
    }
}

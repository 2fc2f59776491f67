//! Computes the mean luminance of each tile of a picture on the GPU, and reads it back asynchronously.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
};

use glam::UVec2;
use vgeo_render::wgpu::{self, BufferUsages};

use super::detect::Luminance;

/// A tile's width in pixels. It must match `luminance.wgsl`.
const TILE: u32 = 4;
/// Frames are skipped while this many readbacks are pending.
const MAX_IN_FLIGHT: usize = 16;

struct Measurement<Tag> {
    tag: Tag,
    size: UVec2,
    tiles: wgpu::Buffer,
    buffer: wgpu::Buffer,
    is_mapped: Arc<OnceLock<bool>>,
}

pub(super) struct LuminanceReadback<Tag> {
    device: wgpu::Device,
    kernel: wgpu::ComputePipeline,
    in_flight: VecDeque<Measurement<Tag>>,
}

impl<Tag> LuminanceReadback<Tag> {
    pub fn new(device: &wgpu::Device) -> Self {
        let kernel = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("luminance"),
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("../../shaders/luminance.wgsl")),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Self { device: device.clone(), kernel, in_flight: VecDeque::new() }
    }

    /// Records the dispatch and the readback for `picture`. The encoder must be submitted.
    pub fn measure(&mut self, encoder: &mut wgpu::CommandEncoder, picture: &wgpu::TextureView, tag: Tag) {
        if self.in_flight.len() >= MAX_IN_FLIGHT {
            return;
        }
        let size = (UVec2::new(picture.texture().width(), picture.texture().height()) + TILE - 1) / TILE;
        let bytes = 4 * u64::from(size.element_product());
        let [tiles, buffer] =
            [BufferUsages::STORAGE | BufferUsages::COPY_SRC, BufferUsages::MAP_READ | BufferUsages::COPY_DST]
                .map(|usage| wgpu::BufferDescriptor {
                    label: Some("luminance"),
                    size: bytes,
                    usage,
                    mapped_at_creation: false,
                })
                .map(|descriptor| self.device.create_buffer(&descriptor));
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.kernel.get_bind_group_layout(0),
            entries: &[
                wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::TextureView(picture) },
                wgpu::BindGroupEntry { binding: 1, resource: tiles.as_entire_binding() },
            ],
        });
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.kernel);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(size.x.div_ceil(8), size.y.div_ceil(8), 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&tiles, 0, &buffer, 0, bytes);
        let is_mapped = Arc::new(OnceLock::new());
        let flag = is_mapped.clone();
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., move |outcome| _ = flag.set(outcome.is_ok()));
        self.in_flight.push_back(Measurement { tag, size, tiles, buffer, is_mapped });
    }

    /// The oldest measurement, if its readback has completed.
    pub fn receive(&mut self) -> Option<(Tag, Luminance)> {
        let done = self.in_flight.pop_front_if(|oldest| oldest.is_mapped.get().is_some())?;
        done.is_mapped.get().filter(|&&is_mapped| is_mapped)?;
        let tiles = bytemuck::pod_collect_to_vec(&done.buffer.get_mapped_range(..).ok()?);
        // Destroy the buffers now: a browser would keep them until its next garbage collection.
        done.tiles.destroy();
        done.buffer.destroy();
        Some((done.tag, Luminance { size: done.size, tiles }))
    }
}

//! vgeo's shaders, and the wgpu plumbing that `vgeo-cut` and `vgeo-render` share.
//!
//! Engines use those two crates. This one's interface follows their needs, and may change in any release.

#![cfg_attr(target_arch = "wasm32", expect(clippy::arc_with_non_send_sync, reason = "a page has one thread"))]

mod binding;
mod mirror;
mod pipeline;
mod queue;
mod readback;
mod scatter;
pub mod shaders;

use std::sync::Arc;

pub use self::{
    binding::{Binding, CachedBindGroup, Phases, Use},
    mirror::Mirror,
    pipeline::Kernel,
    queue::{RecentCounters, grown_capacity},
    readback::{Readback, read_blocking},
    scatter::Scatter,
    shaders::Shader,
};

/// A device and its queue.
#[derive(Clone, Debug)]
pub struct Gpu {
    /// The host's device.
    pub device: wgpu::Device,
    /// The host's queue.
    pub queue: wgpu::Queue,
    max_binding_bytes: u64,
    is_software: bool,
    kernels: Arc<pipeline::KernelCache>,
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
            kernels: Arc::default(),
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

    /// How many workgroups to dispatch for a kernel that loops over however much work there is, and lately had `expected`
    /// workgroups' worth. This avoids indirect dispatches, which cost three times as much as direct ones. A real GPU gets
    /// at least `minimum`, in case the work has grown.
    pub fn workgroups(&self, expected: u32, minimum: u32) -> u32 {
        let minimum = if self.is_software { minimum / 16 } else { minimum };
        expected.saturating_add(expected / 8).clamp(minimum, u16::MAX.into())
    }

    /// Whether the device is lost. wgpu tells only the host's callback, and afterwards reports any use of a new buffer
    /// as a validation error. So this creates a buffer, and sees whether it works.
    pub fn is_lost(&self) -> bool {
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

    /// A uniform buffer that holds `value`.
    pub fn uniform_with<T: bytemuck::Pod>(&self, label: &str, value: &T) -> wgpu::Buffer {
        let buffer = self.uniform::<T>(label);
        self.queue.write_buffer(&buffer, 0, bytemuck::bytes_of(value));
        buffer
    }

    /// A sampler that filters linearly, and clamps to the edge.
    pub fn linear_sampler(&self, anisotropy_clamp: u16) -> wgpu::Sampler {
        self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            anisotropy_clamp,
            ..Default::default()
        })
    }

    /// A 2D texture of one level that holds `texels`, row by row.
    pub fn texture_with<Texel: bytemuck::Pod>(
        &self,
        label: &str,
        size: glam::UVec2,
        format: wgpu::TextureFormat,
        texels: &[Texel],
    ) -> wgpu::TextureView {
        let view = self.texture(label, size, format, wgpu::TextureUsages::COPY_DST);
        let bytes_per_row = Some(size.x * size_of::<Texel>() as u32);
        let (texture, layout) = (view.texture(), wgpu::TexelCopyBufferLayout { bytes_per_row, ..Default::default() });
        self.queue.write_texture(texture.as_image_copy(), bytemuck::cast_slice(texels), layout, texture.size());
        view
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
}

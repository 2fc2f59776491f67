//! Reads the last frame's picture and depth back from the GPU.

use std::{fs, path::Path};

use anyhow::{Context, Result};
use bevy::{
    prelude::*,
    render::{
        RenderApp,
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderQueue},
        texture::GpuImage,
        view::ViewDepthTexture,
    },
};

use crate::field::{Field, NEAR};

/// Bevy's device and queue.
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: RenderQueue,
}

impl Gpu {
    pub fn of(world: &World) -> Self {
        let device = world.resource::<RenderDevice>().wgpu_device().clone();
        Self { device, queue: world.resource::<RenderQueue>().clone() }
    }

    pub fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    /// Lets `copy` fill a buffer of this size, and waits to read it back.
    pub fn read(&self, size: u64, copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer)) -> Result<Vec<u8>> {
        let buffer = self.buffer(size, wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ);
        let mut encoder = self.device.create_command_encoder(&default());
        copy(&mut encoder, &buffer);
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., drop);
        self.queue.submit([encoder.finish()]);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(buffer.get_mapped_range(..).to_vec())
    }

    /// The pixels of a texture of four bytes a pixel, row by row from the top.
    fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<u8>> {
        let row = 4 * texture.width();
        let stride = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(stride), ..default() };
        let padded = self.read(u64::from(stride * texture.height()), |encoder, buffer| {
            let to = wgpu::TexelCopyBufferInfo { buffer, layout };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), to, texture.size());
        })?;
        Ok(padded.chunks(stride as usize).flat_map(|padded| &padded[..row as usize]).copied().collect())
    }
}

pub struct Capture {
    size: UVec2,
    rgba: Vec<u8>,
    /// Each pixel's distance along the view axis; 0 where nothing is drawn.
    distances: Vec<f32>,
}

impl Capture {
    pub fn of(app: &mut App, field: &Field) -> Result<Self> {
        let gpu = Gpu::of(app.world());
        let world = app.sub_app_mut(RenderApp).world_mut();
        let depth = gpu.read_texture(&world.query::<&ViewDepthTexture>().single(world)?.texture)?;
        let picture = &world.resource::<RenderAssets<GpuImage>>().get(&field.picture).context("no picture")?.texture;
        let distance = |depth: f32| if depth > 0.0 { NEAR / depth } else { 0.0 };
        Ok(Self {
            size: uvec2(picture.width(), picture.height()),
            rgba: gpu.read_texture(picture)?,
            distances: depth.chunks(4).map(bytemuck::pod_read_unaligned).map(distance).collect(),
        })
    }

    /// The share of the pixels that show a rock.
    pub fn coverage(&self) -> f64 {
        self.distances.iter().filter(|&&distance| distance > 0.0).count() as f64 / self.distances.len() as f64
    }

    /// Writes `name.png`, and `name.pfm` as `vgeo-viewer --depth` does.
    pub fn save(&self, folder: &Path, name: &str) -> Result<()> {
        let UVec2 { x: width, y: height } = self.size;
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, width, height);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(&self.rgba)?;

        let mut pfm = format!("Pf\n{width} {height}\n-1.0\n").into_bytes();
        pfm.extend(self.distances.chunks(width as usize).rev().flatten().flat_map(|distance| distance.to_le_bytes()));

        fs::create_dir_all(folder)?;
        for (extension, bytes) in [("png", png), ("pfm", pfm)] {
            let path = folder.join(name).with_extension(extension);
            fs::write(&path, bytes).with_context(|| path.display().to_string())?;
        }
        Ok(())
    }
}

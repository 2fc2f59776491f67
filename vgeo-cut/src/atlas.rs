//! The atlas: the texture that holds the resident tiles, as residency dictates.

use glam::{UVec2, Vec2};
use vgeo_format::texture::CELL_TEXELS;
use vgeo_gpu::Gpu;
use vgeo_residency::{ATLAS_COLUMNS, AtlasResize, Changes, TileUpload};
use wgpu::{TextureFormat, TextureUsages};

const LAYER_CELLS: u32 = ATLAS_COLUMNS * ATLAS_COLUMNS;
const CELL_EXTENT: wgpu::Extent3d =
    wgpu::Extent3d { width: CELL_TEXELS, height: CELL_TEXELS, depth_or_array_layers: 1 };

pub(crate) struct Atlas {
    pub texture: wgpu::Texture,
    /// As linear data, and as sRGB colours.
    views: [wgpu::TextureView; 2],
    sampler: wgpu::Sampler,
    cells: u32,
}

impl Atlas {
    /// An atlas of no cells is one texel, so that there is always something to bind.
    pub fn new(gpu: &Gpu, cells: u32) -> Self {
        let layer = UVec2::new(cells.min(ATLAS_COLUMNS), cells.min(LAYER_CELLS) / ATLAS_COLUMNS) * CELL_TEXELS;
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("vgeo atlas"),
            size: wgpu::Extent3d {
                width: layer.x.max(1),
                height: layer.y.max(1),
                depth_or_array_layers: (cells / LAYER_CELLS).max(1),
            },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: TextureFormat::Rgba8Unorm,
            usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_SRC | TextureUsages::COPY_DST,
            view_formats: &[TextureFormat::Rgba8UnormSrgb],
        });
        let views = [TextureFormat::Rgba8Unorm, TextureFormat::Rgba8UnormSrgb].map(|format| {
            let dimension = Some(wgpu::TextureViewDimension::D2Array);
            texture.create_view(&wgpu::TextureViewDescriptor { format: Some(format), dimension, ..Default::default() })
        });
        Self { texture, views, sampler: gpu.bilinear_sampler(), cells }
    }

    /// Of a layer, in texels.
    pub fn size(&self) -> Vec2 {
        UVec2::new(self.texture.width(), self.texture.height()).as_vec2()
    }

    /// The bindings of `scene/texture.wesl`.
    pub fn resources(&self) -> [wgpu::BindingResource<'_>; 3] {
        let [data, colors] = self.views.each_ref().map(wgpu::BindingResource::TextureView);
        [data, colors, wgpu::BindingResource::Sampler(&self.sampler)]
    }

    fn cell(&self, cell: u32) -> wgpu::TexelCopyTextureInfo<'_> {
        let [x, y] = [cell % ATLAS_COLUMNS, cell % LAYER_CELLS / ATLAS_COLUMNS].map(|place| place * CELL_TEXELS);
        wgpu::TexelCopyTextureInfo {
            origin: wgpu::Origin3d { x, y, z: cell / LAYER_CELLS },
            ..self.texture.as_image_copy()
        }
    }

    pub fn apply(&mut self, gpu: &Gpu, changes: &Changes) {
        if let Some(resize) = &changes.atlas_resize {
            self.resize(gpu, resize);
        }
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * CELL_TEXELS), ..Default::default() };
        for TileUpload { cell, texels } in &changes.tiles {
            gpu.queue.write_texture(self.cell(*cell), texels, layout, CELL_EXTENT);
        }
    }

    fn resize(&mut self, gpu: &Gpu, resize: &AtlasResize) {
        let old = std::mem::replace(self, Self::new(gpu, resize.cells));
        if old.cells == 0 || self.cells == 0 {
            return;
        }
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let smaller = if old.cells < self.cells { &old.texture } else { &self.texture };
        encoder.copy_texture_to_texture(old.cell(0), self.cell(0), smaller.size());
        for &[from, to] in &resize.moves {
            encoder.copy_texture_to_texture(old.cell(from), self.cell(to), CELL_EXTENT);
        }
        // Submitted by itself: writes through the queue run before the next submission's commands, so in a later one this
        // copy would overwrite this frame's new tiles.
        gpu.queue.submit([encoder.finish()]);
    }
}

//! Reads a target's results, waiting for the GPU. This is for tools and tests, and fails in a browser.

use vgeo_cut::{CutError, InstanceCut};
use vgeo_gpu::read_blocking;

use crate::{Error, Runtime, Target, frame::HDR_FORMAT};

impl Runtime {
    /// Waits for the GPU and gives the pixels of a texture of four bytes a pixel that has `COPY_SRC`, row by row from the
    /// top. It is for tools and tests, and fails in a browser.
    pub fn read_texture(&self, texture: &wgpu::Texture) -> Result<Vec<[u8; 4]>, Error> {
        self.read_texels(texture)
    }

    fn read_texels<Texel: bytemuck::Pod>(&self, texture: &wgpu::Texture) -> Result<Vec<Texel>, Error> {
        let texel_bytes = size_of::<Texel>() as u32;
        let can_copy = texture.usage().contains(wgpu::TextureUsages::COPY_SRC);
        if texture.format().block_copy_size(None) != Some(texel_bytes) || !can_copy {
            return Err(CutError::Readback.into());
        }
        let row_bytes = (texel_bytes * texture.width()).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
            let size = wgpu::Extent3d { depth_or_array_layers: 1, ..texture.size() };
            encoder.copy_texture_to_buffer(texture.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, size);
        };
        let bytes = u64::from(row_bytes) * u64::from(texture.height());
        let padded: Vec<Texel> = read_blocking(self.scene().gpu(), bytes, copy).ok_or(CutError::Readback)?;
        let rows = padded.chunks((row_bytes / texel_bytes) as usize);
        Ok(rows.flat_map(|row| &row[..texture.width() as usize]).copied().collect())
    }
}

/// These wait for the GPU, and read the last frame that was submitted. They are for tools and tests, and fail in a
/// browser.
impl Target {
    /// The picture's sRGB pixels, row by row from the top.
    pub fn read_picture(&self, runtime: &Runtime) -> Result<Vec<[u8; 4]>, Error> {
        self.visibility.cut.check_scene(runtime.scene())?;
        let picture = self.picture().filter(|picture| picture.texture().format() != HDR_FORMAT);
        runtime.read_texture(picture.ok_or(Error::NotDrawn)?.texture())
    }

    /// The linear pixels of a picture that was drawn with [`Look::hdr`](crate::Look::hdr), row by row from the top.
    pub fn read_hdr_picture(&self, runtime: &Runtime) -> Result<Vec<[f32; 4]>, Error> {
        self.visibility.cut.check_scene(runtime.scene())?;
        let picture = self.picture().filter(|picture| picture.texture().format() == HDR_FORMAT);
        let halves: Vec<[half::f16; 4]> = runtime.read_texels(picture.ok_or(Error::NotDrawn)?.texture())?;
        Ok(halves.into_iter().map(|pixel| pixel.map(f32::from)).collect())
    }

    /// Each pixel's distance along the view axis, row by row from the top; 0 where nothing is drawn.
    pub fn read_depth(&self, runtime: &Runtime) -> Result<Vec<f32>, Error> {
        self.visibility.cut.check_scene(runtime.scene())?;
        let view = self.view().ok_or(Error::NotDrawn)?;
        let bytes = 8 * u64::from(view.size.element_product());
        let copy = |encoder: &mut wgpu::CommandEncoder, to: &wgpu::Buffer| {
            encoder.copy_buffer_to_buffer(&self.visibility.buffer, 0, to, 0, bytes)
        };
        let pixels = read_blocking::<[f32; 2]>(runtime.scene().gpu(), bytes, copy).ok_or(CutError::Readback)?;
        let distance = |[_, depth]: [f32; 2]| if depth > 0.0 { view.distance_at(depth) as f32 } else { 0.0 };
        Ok(pixels.into_iter().map(distance).collect())
    }

    /// The clusters that the GPU selected. Call it before the scene is edited or its next frame begun.
    pub fn read_cut(&self, runtime: &Runtime) -> Result<Vec<InstanceCut>, Error> {
        Ok(self.visibility.cut.read_back(runtime.scene())?)
    }
}

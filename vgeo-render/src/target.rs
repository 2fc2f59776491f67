//! What one camera draws into.

use glam::UVec2;
use vgeo_cut::{CutError, CutStats, InstanceCut, View, gpu::read_blocking};

use crate::{Error, Picked, Runtime, pick::Picker, raster::Visibility, shading::Shading};

/// One camera's cut, visibility buffer and picture, and what it keeps from frame to frame. Make one for each view of a
/// frame, and draw it at most once a frame. It follows the size of the views that it is given.
pub struct Target {
    pub(crate) visibility: Visibility,
    pub(crate) shading: Option<Shading>,
    pub(crate) picker: Picker,
}

impl Target {
    /// A target for `runtime`.
    pub fn new(runtime: &Runtime) -> Self {
        Self { visibility: Visibility::new(runtime.scene()), shading: None, picker: Picker::default() }
    }

    /// The view that it last drew, with TAA's jitter.
    pub fn view(&self) -> Option<&View> {
        self.visibility.cut.view()
    }

    /// The picture of the last [`Runtime::draw`]: `Rgba8Unorm` holding sRGB-encoded values, to sample or copy.
    pub fn picture(&self) -> Option<&wgpu::TextureView> {
        Some(self.shading.as_ref()?.picture())
    }

    /// The same before TAA has blended it with earlier frames.
    pub fn unblended_picture(&self) -> Option<&wgpu::TextureView> {
        Some(&self.shading.as_ref()?.frame)
    }

    /// The two bind groups of [`wgsl::surface`](crate::wgsl::surface), for what it last drew.
    pub fn surface_groups(&self) -> Option<[&wgpu::BindGroup; 2]> {
        self.visibility.surface_groups()
    }

    /// The counts of the latest frame that has come back from the GPU.
    pub fn stats(&self) -> CutStats {
        self.visibility.stats()
    }

    /// Whether TAA, if it is on, has averaged all its jitters since the picture last changed.
    pub fn is_converged(&self) -> bool {
        self.shading.as_ref().is_none_or(Shading::is_converged)
    }

    /// The bytes of its GPU buffers and textures, which no budget counts.
    pub fn working_bytes(&self) -> u64 {
        self.visibility.working_bytes() + self.shading.as_ref().map_or(0, Shading::working_bytes)
    }

    /// While frozen, it keeps selecting and culling for the last view, and later views only look at the result.
    pub fn set_frozen(&mut self, frozen: bool) {
        self.visibility.cut.set_frozen(frozen);
    }

    /// Asks what the next frame shows at a pixel. The answer comes from [`Target::take_picked`] a few frames later.
    pub fn pick(&mut self, pixel: UVec2) {
        self.picker.asked = Some(pixel);
    }

    /// The latest answer to [`Target::pick`], once.
    pub fn take_picked(&mut self) -> Option<Picked> {
        self.picker.receive();
        self.picker.answer.take()
    }

    /// Shrinks every queue, for tests of overflow. They grow again as usual.
    #[doc(hidden)]
    pub fn starve(&mut self, runtime: &mut Runtime, spans: u32, clusters: u32, tiles: u32) {
        self.visibility.cut.starve(runtime.scene_mut(), spans, clusters);
        self.visibility.starve_tiles(tiles);
    }
}

/// These wait for the GPU, and read the last frame that was submitted. They are for tools and tests, and fail in a
/// browser.
impl Target {
    /// The picture's sRGB pixels, row by row from the top.
    pub fn read_picture(&self, runtime: &Runtime) -> Result<Vec<[u8; 4]>, Error> {
        self.visibility.cut.check_scene(runtime.scene())?;
        runtime.read_texture(self.picture().ok_or(Error::NotDrawn)?.texture())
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
        Ok(pixels
            .into_iter()
            .map(|[_, depth]| if depth > 0.0 { view.distance_at(depth) as f32 } else { 0.0 })
            .collect())
    }

    /// The clusters that the GPU selected. Call it before the scene is edited or its next frame begun.
    pub fn read_cut(&self, runtime: &Runtime) -> Result<Vec<InstanceCut>, Error> {
        Ok(self.visibility.cut.read_back(runtime.scene())?)
    }
}

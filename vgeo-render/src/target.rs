//! What one camera draws into.

use glam::UVec2;
use vgeo_cut::{CutStats, View};

use crate::{Picked, pick::Picker, shading::Shading, visibility::Visibility};

/// One camera's cut, visibility buffer and picture, and what it keeps from frame to frame. Make one for each view of a
/// frame, and draw it at most once a frame. It follows the size of the views that it is given.
pub struct Target {
    pub(crate) visibility: Visibility,
    pub(crate) shading: Shading,
    pub(crate) picker: Picker,
}

impl Target {
    /// The view that it last drew, with TAA's jitter.
    pub fn view(&self) -> Option<&View> {
        self.visibility.cut.view()
    }

    /// The picture of the last [`draw`](crate::Runtime::draw), to sample or copy: `Rgba8Unorm` holding sRGB-encoded
    /// values with straight alpha or, with [`Look::hdr`](crate::Look::hdr), `Rgba16Float` holding linear, premultiplied ones.
    pub fn picture(&self) -> Option<&wgpu::TextureView> {
        self.shading.picture()
    }

    /// The same before TAA has blended it with earlier frames. Under TAA it needs
    /// [`Look::keep_unblended`](crate::Look::keep_unblended).
    pub fn unblended_picture(&self) -> Option<&wgpu::TextureView> {
        self.shading.unblended_picture()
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
        self.shading.is_converged()
    }

    /// The bytes of its GPU buffers and textures, which no budget counts.
    pub fn working_bytes(&self) -> u64 {
        self.visibility.working_bytes() + self.shading.working_bytes()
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
}

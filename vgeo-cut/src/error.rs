//! Why a call was refused.

/// Why a call was refused. The scene is as it was before it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CutError {
    /// What the handle named was removed.
    #[error("the geometry, instance, material or texture was removed")]
    Removed,
    /// The material or texture cannot be removed while something uses it.
    #[error("the material or texture is still in use")]
    InUse,
    /// The material's named field holds a NaN or an infinity.
    #[error("the material's {0} is not finite")]
    InvalidMaterial(&'static str),
    /// The texture has a side of no texels, or of more than 32,768.
    #[error("the texture's sides are not from 1 to 32768 texels")]
    InvalidTexture,
    /// The matrix holds a NaN, or a number too large for an `f32`.
    #[error("the instance's matrix is not finite")]
    InvalidMatrix,
    /// The view cannot be drawn, for the stated reason.
    #[error("invalid view: {0}")]
    InvalidView(&'static str),
    /// The cut or target was made for another scene or runtime.
    #[error("the cut or target belongs to another scene")]
    OtherScene,
    /// The device is lost. Make a new scene on a new one.
    #[error("the device is lost")]
    DeviceLost,
    /// No frame was begun, or the cut or target has had its one view of this frame.
    #[error("a cut or target takes one view a frame: begin a frame, or use one for each view")]
    NoNewFrame,
    /// The device's buffers hold no more.
    #[error("this device holds at most {limit} {what}")]
    TooMany {
        /// Of what.
        what: &'static str,
        /// How many it holds.
        limit: u32,
    },
    /// The device falls short of WebGPU's default limits.
    #[error("this device cannot run vgeo, which needs compute shaders with 8 storage buffers and 256 threads")]
    WeakDevice,
    /// A budget is too small for the roots.
    #[error(transparent)]
    Budget(#[from] vgeo_residency::BudgetError),
    /// Waiting for the GPU failed: the device is lost, or this is a browser.
    #[error("the GPU's results could not be read back")]
    Readback,
}

//! Why a call was refused.

/// Why the runtime refused a call.
#[derive(Clone, Copy, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The scene refused it.
    #[error(transparent)]
    Cut(#[from] vgeo_cut::CutError),
    /// The device lacks what the named thing needs.
    #[error("this device cannot run {0}")]
    Unsupported(&'static str),
    /// The view has more pixels than the device can bind a visibility buffer for.
    #[error("this device draws at most {0} pixels in one view")]
    ViewTooLarge(u64),
    /// The panorama has no texels, or not as many as its size says.
    #[error("the panorama's size does not match its texels")]
    InvalidPanorama,
    /// The target holds no picture of the kind that was asked for.
    #[error("the target has not been drawn")]
    NotDrawn,
    /// The host's attachment does not suit, for the stated reason.
    #[error("the picture cannot be presented: {0}")]
    Attachment(&'static str),
}

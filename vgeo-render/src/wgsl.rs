//! The WGSL that turns a pixel into a surface, for a host's own shaders, and the crate's own programs.

use vgeo_cut::wgsl::drawn;

macro_rules! shaders {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!("../shaders/", $file, ".wgsl"))),+)
    };
}

/// The module that reads a target's visibility buffer, from any shader stage. Put it before your own WGSL, and bind
/// [`Target::surface_groups`](crate::Target::surface_groups) at `first_group` and the next. All its names start with
/// `vgeo`; it takes six storage buffers.
///
/// Where `vgeo_depth(pixel)` is above 0, `vgeo_surface(pixel)` gives this:
///
/// ```wgsl
#[doc = include_str!("../shaders/surface_type.wgsl")]
/// ```
pub fn surface(first_group: u32) -> String {
    drawn(first_group) + shaders!("surface_type", "surface")
}

/// The crate's own programs.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Program {
    Clear,
    Compute64,
    Compute32,
    Hardware,
    Resolve,
    Pick,
    Occlusion,
    Shade,
    ShadowCopy,
    Taa,
    Difference,
    Present,
}

impl Program {
    /// All of them, for validation.
    pub const ALL: [Self; 12] = {
        use Program::*;
        [Clear, Compute64, Compute32, Hardware, Resolve, Pick, Occlusion, Shade, ShadowCopy, Taa, Difference, Present]
    };

    /// Its WGSL.
    pub fn source(self) -> String {
        const COMPUTE: &str = shaders!("raster/common", "raster/small", "raster/large");
        match self {
            Self::Clear => shaders!("raster/clear").into(),
            Self::Compute64 => drawn(0) + COMPUTE + shaders!("raster/write64"),
            Self::Compute32 => drawn(0) + COMPUTE + shaders!("raster/write32"),
            Self::Hardware => drawn(0) + shaders!("raster/hardware"),
            Self::Resolve => shaders!("raster/resolve").into(),
            Self::Pick => surface(0) + shaders!("pick"),
            Self::Occlusion => surface(0) + shaders!("shading/look", "shading/occlusion"),
            Self::Shade => surface(0) + shaders!("shading/look", "shading/shade"),
            Self::ShadowCopy => shaders!("shading/shadow_copy").into(),
            Self::Taa => shaders!("shading/taa").into(),
            Self::Difference => shaders!("shading/difference").into(),
            Self::Present => surface(0) + shaders!("present"),
        }
    }
}

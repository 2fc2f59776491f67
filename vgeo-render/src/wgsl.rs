//! The WGSL that turns a pixel into a surface, for a host's own shaders.

/// The module that reads a target's visibility buffer. Put it before your own WGSL, and bind
/// [`Target::surface_groups`](crate::Target::surface_groups) at `first_group` and the next. All its names start with
/// `vgeo`; it takes six storage buffers.
///
/// Where `vgeo_depth(pixel)` is above 0, `vgeo_surface(pixel)` gives a `VgeoSurface`, in any shader stage.
/// `vgeo_inputs(surface)` samples its material's streamed textures, in a fragment or compute shader.
/// `vgeo_layer_count(pixel)` and `vgeo_layer(pixel, index)` give the translucent surfaces in front of it.
/// `docs/embedding.md` describes the fields of both.
pub fn surface(first_group: u32) -> String {
    vgeo_gpu::shaders::surface_library(first_group)
}

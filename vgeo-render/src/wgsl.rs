//! The WGSL that turns a pixel into a surface, for a host's own shaders.

/// The module that reads a target's visibility buffer, from any shader stage. Put it before your own WGSL, and bind
/// [`Target::surface_groups`](crate::Target::surface_groups) at `first_group` and the next. All its names start with
/// `vgeo`; it takes six storage buffers.
///
/// Where `vgeo_depth(pixel)` is above 0, `vgeo_surface(pixel)` gives this:
///
/// ```wgsl
/// struct VgeoSurface {
///     user_id: u32, material: VgeoMaterial, position: vec3f, normal: vec3f, face_normal: vec3f, front: bool,
///     uv: vec2f, uv_dx: vec2f, uv_dy: vec2f, tangent: vec4f, color: vec4f, motion: vec2f,
///     drawn: VgeoDrawn, triangle: u32,
/// }
/// ```
///
/// `vgeo_inputs(surface)` samples its material's streamed textures, in a fragment or compute shader.
/// `docs/embedding.md` describes the fields of both.
pub fn surface(first_group: u32) -> String {
    vgeo_gpu::shaders::surface_library(first_group)
}

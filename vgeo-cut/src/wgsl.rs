//! The WGSL that draws a cut, for a host's own shaders.

/// The module that reads a view's cut, bound to `group` as [`ViewCut::bind_group`](crate::ViewCut::bind_group). Put it
/// before your own WGSL. All its names start with `vgeo`.
///
/// A vertex shader needs only `vgeo_vertex(vertex_index, instance_index)`.
pub fn drawn(group: u32) -> String {
    vgeo_gpu::shaders::drawn_library(group)
}

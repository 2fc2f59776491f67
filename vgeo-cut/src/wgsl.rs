//! The WGSL that draws a cut, for a host's own shaders, and the crate's own programs.

macro_rules! shaders {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!("../shaders/", $file, ".wgsl"))),+)
    };
}

/// The module that reads a view's cut, bound to `group` as [`ViewCut::bind_group`](crate::ViewCut::bind_group). Put it
/// before your own WGSL. All its names start with `vgeo`.
///
/// A vertex shader needs only `vgeo_vertex(vertex_index, instance_index)`.
pub fn drawn(group: u32) -> String {
    format!("const VGEO_GROUP = {group};\n{}", shaders!("shared/instance", "shared/cluster", "shared/drawn"))
}

pub(crate) const CUT: &str = shaders!(
    "shared/instance",
    "shared/cluster",
    "shared/levels",
    "cut/bindings",
    "cut/judge",
    "cut/culling",
    "cut/queues",
    "cut/workgroup",
    "cut/instances",
    "cut/entries",
    "cut/clusters"
);
pub(crate) const PYRAMID_FROM_BUFFER: &str = shaders!("depth_buffer", "shared/levels", "pyramid");
pub(crate) const PYRAMID_FROM_TEXTURE: &str = shaders!("depth_texture", "shared/levels", "pyramid");
pub(crate) const SCATTER: &str = shaders!("scatter");
pub(crate) const GATHER: &str = shaders!("gather");

/// Every program that this crate compiles, by name, for validation.
#[doc(hidden)]
pub const PROGRAMS: [(&str, &str); 5] = [
    ("cut", CUT),
    ("pyramid from buffer", PYRAMID_FROM_BUFFER),
    ("pyramid from texture", PYRAMID_FROM_TEXTURE),
    ("scatter", SCATTER),
    ("gather", GATHER),
];

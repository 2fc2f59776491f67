//! vgeo's shaders. The build script links each from the modules in `shaders/`, once for each variant.
//!
//! There is a function for each shader, whose arguments choose the variant.

/// One of vgeo's own shaders. Only this module can make one, which is what lets them run without loop counters.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    name: &'static str,
    wgsl: &'static str,
}

impl Shader {
    /// Its module's path, and the conditions that hold in this variant.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its linked text.
    pub fn wgsl(self) -> &'static str {
        self.wgsl
    }
}

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// The WGSL that reads a view's cut from bind group `group`.
pub fn drawn_library(group: u32) -> String {
    in_group(group, include_str!(concat!(env!("OUT_DIR"), "/drawn.wgsl")))
}

/// The same, with the WGSL that reads a visibility buffer from the next bind group.
pub fn surface_library(first_group: u32) -> String {
    in_group(first_group, include_str!(concat!(env!("OUT_DIR"), "/surface.wgsl")))
}

fn in_group(group: u32, library: &str) -> String {
    format!("const VGEO_GROUP = {group};\n{library}")
}

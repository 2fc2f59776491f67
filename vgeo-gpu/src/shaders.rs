//! vgeo's shaders. The build script links each from the modules in `shaders/`, once for each variant.
//!
//! There is a function for each shader, whose arguments choose the variant.

/// The names and values of some of a shader's `override`s.
pub(crate) type Overrides = [Option<(&'static str, u32)>; 4];

/// One of vgeo's own shaders. Only this module can make one, which is what lets them run without loop counters.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    name: &'static str,
    wgsl: &'static str,
    overrides: Overrides,
}

impl Shader {
    const fn new(name: &'static str, wgsl: &'static str) -> Self {
        Self { name, wgsl, overrides: [None; _] }
    }

    /// Its module's path, and the conditions that hold in this variant.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Its linked text.
    pub fn wgsl(self) -> &'static str {
        self.wgsl
    }

    /// The same shader, with a value for its `override` of this name. Only kernels take these.
    ///
    /// # Panics
    /// If it already has four.
    pub fn with_override(mut self, name: &'static str, value: impl Into<u32>) -> Self {
        let free = self.overrides.iter_mut().find(|place| place.is_none()).expect("there is room for an override");
        *free = Some((name, value.into()));
        self
    }

    pub(crate) fn overrides(self) -> Overrides {
        self.overrides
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

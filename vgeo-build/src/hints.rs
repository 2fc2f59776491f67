//! What a conversion knows of a mesh's materials, and the builder can use.

use vgeo_format::{Layout, Vertex};

/// The share of a triangle that its mask or its blended alpha leaves, from 0 to 1.
pub(crate) type TriangleOpacity<'a> = &'a (dyn Fn(&Layout, [Vertex; 3]) -> f32 + Sync);

#[derive(Clone, Copy, Default)]
pub(crate) struct MaterialHints<'a> {
    /// For each UV set, the longest side of the images that are sampled with it.
    pub image_sides: [u32; 2],
    /// `None` if every triangle is opaque.
    pub opacity: Option<TriangleOpacity<'a>>,
}

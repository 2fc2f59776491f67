//! What a conversion knows of a mesh beyond the [`Mesh`](crate::Mesh) itself, and the builder can use.

use vgeo_format::{Layout, Vertex};

/// The share of a triangle that its mask or its blended alpha leaves, from 0 to 1.
pub(crate) type TriangleOpacity<'a> = &'a (dyn Fn(&Layout, [Vertex; 3]) -> f32 + Sync);

#[derive(Clone, Copy, Default)]
pub(crate) struct BuildHints<'a> {
    /// For each UV set, the longest side of the images that are sampled with it.
    pub image_sides: [u32; 2],
    /// `None` if every triangle is opaque.
    pub opacity: Option<TriangleOpacity<'a>>,
    pub slots: Slots<'a>,
    /// For each vertex, what rounding its position to `f32` took from it. Empty if that is nothing.
    pub residuals: &'a [[f32; 3]],
    /// Replaces the mesh's own default precision, so that several meshes share a grid.
    pub default_precision: Option<f64>,
    /// Whether faces may be turned to agree with their neighbours, because the source's format states no sidedness.
    pub may_flip: bool,
}

/// What the builder needs to know of a slot's material.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct SlotMaterial {
    /// Equal for slots with equal materials.
    pub id: u32,
    /// Whether it hides what lies behind it.
    pub is_opaque: bool,
    pub is_double_sided: bool,
}

/// The materials of a mesh's slots, as far as they are known.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slots<'a>(pub &'a [SlotMaterial]);

impl Slots<'_> {
    /// An unknown material counts as opaque, single-sided and unlike any other.
    pub fn material(self, slot: u16) -> SlotMaterial {
        let unknown = SlotMaterial { id: slot.into(), is_opaque: true, is_double_sided: false };
        self.0.get(usize::from(slot)).copied().unwrap_or(unknown)
    }
}

//! The builder's input, and its preparation: validation, quantisation, welding, normals and tangents.

pub(crate) mod borders;
mod copies;
pub(crate) mod corners;
mod flat_layers;
pub(crate) mod grid;
pub(crate) mod layers;
mod parallel;
mod positions;
pub(crate) mod prepared;
pub(crate) mod probes;
mod small_parts;
mod snapped;
mod tangents;
mod validate;
mod weld;
mod winding;

/// An indexed triangle mesh. Front faces are counter-clockwise.
///
/// An attribute that the mesh lacks is empty; any other has one value for each position.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Mesh {
    /// Positions in object units.
    pub positions: Vec<[f32; 3]>,
    /// Normals of any length. Without them, and where one is zero, they are computed.
    pub normals: Vec<[f32; 3]>,
    /// Texture coordinates of any range, with v running down the image, as in glTF.
    pub uvs: Vec<[f32; 2]>,
    /// A second set of texture coordinates.
    pub second_uvs: Vec<[f32; 2]>,
    /// Tangents of any length, as in glTF: the bitangent is normal × tangent, or its opposite where w is negative. One
    /// that is zero follows the UVs. [`Mesh::compute_tangents`] gives those that baked normal maps expect.
    pub tangents: Vec<[f32; 4]>,
    /// sRGB colours with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// Three indices into the positions for each triangle.
    pub triangles: Vec<[u32; 3]>,
    /// A material slot for each triangle, or empty where all use slot 0.
    pub slots: Vec<u16>,
}

impl Mesh {
    /// A triangle's slot, which is 0 in a mesh without slots.
    #[inline]
    pub(crate) fn slot_of(&self, triangle: usize) -> u16 {
        self.slots.get(triangle).copied().unwrap_or(0)
    }
}

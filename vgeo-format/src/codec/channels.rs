//! A group's vertex attributes, decoded.

use wide::i32x4;

/// A group's attributes, indexed by vertex number. Numbers start at 1; entry 0 means "no vertex" and holds zeros.
#[derive(Default)]
pub(crate) struct Channels {
    pub positions: Vec<i32x4>,
    pub normals: Vec<i32x4>,
    pub uvs: Vec<i32x4>,
    pub colors: Vec<i32x4>,
    pub slots: Vec<i32x4>,
    pub second_uvs: Vec<i32x4>,
    /// In the GPU's layout: 16 bits of octahedral direction, and above them a bit that is set where it is mirrored.
    pub tangents: Vec<u32>,
}

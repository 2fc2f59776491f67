//! A triangle or an edge of a cluster, packed into one word.

/// A triangle as three local vertex indices, a byte each. As an edge, it means the one from its first to its second.
#[derive(Clone, Copy, Default)]
pub(crate) struct Corners(u32);

impl Corners {
    pub(super) fn new(from: u8, to: u8, opposite: u8) -> Self {
        Self(u32::from_le_bytes([from, to, opposite, 0]))
    }

    pub(super) fn from(self) -> u8 {
        self.0 as u8
    }

    pub(super) fn to(self) -> u8 {
        (self.0 >> 8) as u8
    }

    pub(super) fn opposite(self) -> u8 {
        (self.0 >> 16) as u8
    }

    /// The triangle on the other side of this edge, with `apex` as its third vertex. It starts at the same vertex.
    pub(super) fn across(self, apex: u8) -> Self {
        Self::new(self.from(), apex, self.to())
    }

    /// The same triangle, starting at its second vertex.
    pub(super) fn rotated(self) -> Self {
        Self(self.0 >> 8 | u32::from(self.from()) << 16)
    }

    /// The three indices side by side, in `width` bits each.
    #[inline(always)]
    pub fn packed(self, width: u32) -> u64 {
        (self.0 & 0xff | (self.0 & 0xff00) >> (8 - width) | (self.0 & 0xff_0000) >> (16 - 2 * width)).into()
    }
}

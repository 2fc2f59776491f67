//! A triangle or an edge of a cluster, in one word.

/// A triangle by its corners' places in the cluster, a byte each. In a queue it stands for its first edge.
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

    /// The triangle on the other side of this edge, from the same corner.
    pub(super) fn across(self, apex: u8) -> Self {
        Self::new(self.from(), apex, self.to())
    }

    /// The same triangle, from its next corner.
    pub(super) fn turned(self) -> Self {
        Self(self.0 >> 8 | u32::from(self.from()) << 16)
    }

    /// The three places side by side, in `width` bits each.
    #[inline(always)]
    pub fn packed(self, width: u32) -> u64 {
        (self.0 & 0xff | (self.0 & 0xff00) >> (8 - width) | (self.0 & 0xff_0000) >> (16 - 2 * width)).into()
    }
}

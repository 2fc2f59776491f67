//! The open edges of the cluster being coded, as a queue. Encoder and decoder keep the same front.
//!
//! The gate goes round and round the triangles coded so far, so its neighbours are nearly always the two ends of the
//! queue, and no links are needed. Whatever the mesh (non-manifold, inconsistently wound), a wrong guess costs bits and
//! never correctness.

use crate::MAX_CLUSTER_TRIANGLES;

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

/// Room for a [`Queue`]. A byte indexes it without a check.
pub(super) struct Ring<T>([T; 256]);

impl<T: Copy + Default> Default for Ring<T> {
    fn default() -> Self {
        Self([T::default(); 256])
    }
}

/// A queue of at most 255 items in a [`Ring`]. Its ends are kept apart from its memory, so that they stay in registers, and
/// it can be changed on a condition without a branch.
pub(super) struct Queue<'a, T> {
    ring: &'a mut Ring<T>,
    first: u8,
    end: u8,
}

/// A start brings three edges to an empty front, and any other triangle adds at most one.
pub(super) type Front<'a> = Queue<'a, Corners>;
const _: () = assert!(MAX_CLUSTER_TRIANGLES + 2 < 256);

impl<'a, T: Copy> Queue<'a, T> {
    pub fn new(ring: &'a mut Ring<T>) -> Self {
        Self { ring, first: 0, end: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> u8 {
        self.end.wrapping_sub(self.first)
    }

    /// Anything, if there is no such item.
    #[inline(always)]
    pub fn get(&self, index: u8) -> T {
        self.ring.0[usize::from(self.first.wrapping_add(index))]
    }

    /// Anything, if it is empty.
    #[inline(always)]
    pub fn last(&self) -> T {
        self.ring.0[usize::from(self.end.wrapping_sub(1))]
    }

    #[inline(always)]
    pub fn push_if(&mut self, condition: bool, item: T) {
        self.ring.0[usize::from(self.end)] = item;
        self.end = self.end.wrapping_add(condition.into());
    }

    #[inline(always)]
    pub fn drop_first_if(&mut self, condition: bool) {
        self.first = self.first.wrapping_add(condition.into());
    }

    #[inline(always)]
    pub fn drop_last_if(&mut self, condition: bool) {
        self.end = self.end.wrapping_sub(condition.into());
    }

    /// Empties a queue that has never dropped its first.
    #[inline(always)]
    pub fn take(&mut self) -> &[T] {
        &self.ring.0[..std::mem::take(&mut self.end).into()]
    }
}

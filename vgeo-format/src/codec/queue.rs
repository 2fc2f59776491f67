//! A small ring buffer with no branches and no bounds checks, for the inner loop of the walk.

/// The storage of a [`Queue`]. It has 256 entries, so a `u8` index needs no bounds check.
pub(super) struct Ring<T>([T; 256]);

impl<T: Copy + Default> Default for Ring<T> {
    fn default() -> Self {
        Self([T::default(); 256])
    }
}

/// A queue of at most 255 items in a [`Ring`]. Its indices are separate from its storage, so that they stay in
/// registers. The `_if` methods change it conditionally without a branch.
pub(super) struct Queue<'a, T> {
    ring: &'a mut Ring<T>,
    first: u8,
    end: u8,
}

impl<'a, T: Copy> Queue<'a, T> {
    pub fn new(ring: &'a mut Ring<T>) -> Self {
        Self { ring, first: 0, end: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> u8 {
        self.end.wrapping_sub(self.first)
    }

    /// Returns a stale value if there is no such item.
    #[inline(always)]
    pub fn get(&self, index: u8) -> T {
        self.ring.0[usize::from(self.first.wrapping_add(index))]
    }

    /// Returns a stale value if the queue is empty.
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

    /// Empties the queue and returns its items. Valid only if no item was ever dropped from the front.
    #[inline(always)]
    pub fn take(&mut self) -> &[T] {
        &self.ring.0[..std::mem::take(&mut self.end).into()]
    }
}

//! A small queue without branches or checks.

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

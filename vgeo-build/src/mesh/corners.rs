//! Converts per-corner attributes to per-vertex ones, by splitting vertices at seams.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Gives each distinct pair of a position and attributes a vertex. The first pair seen at a position keeps the
/// position's index, so only seams cost a hash look-up.
pub(crate) struct VertexSplitter<A> {
    /// Each vertex's attributes, or `None` for a position that no corner uses.
    attributes: Vec<Option<A>>,
    extra: FxHashMap<(u32, A), u32>,
    /// For each vertex added by a split, the position that it copies.
    copied: Vec<u32>,
}

impl<A: Copy + Eq + Hash> VertexSplitter<A> {
    pub fn new(positions: usize) -> Self {
        Self { attributes: vec![None; positions], extra: FxHashMap::default(), copied: Vec::new() }
    }

    #[inline]
    pub fn vertex(&mut self, position: u32, attributes: A) -> u32 {
        if *self.attributes[position as usize].get_or_insert(attributes) == attributes {
            return position;
        }
        *self.extra.entry((position, attributes)).or_insert_with(|| {
            self.copied.push(position);
            self.attributes.push(Some(attributes));
            self.attributes.len() as u32 - 1
        })
    }

    /// Extends per-position values, if there are any, to cover the vertices added by splits.
    pub fn extend<T: Copy>(&self, values: &mut Vec<T>) {
        if !values.is_empty() {
            values.reserve_exact(self.copied.len());
            self.copied.iter().for_each(|&position| values.push(values[position as usize]));
        }
    }

    /// A value for each vertex, made from its attributes.
    pub fn values<T: Default>(&self, value: impl Fn(A) -> T) -> Vec<T> {
        self.attributes.iter().map(|attributes| attributes.map(&value).unwrap_or_default()).collect()
    }
}

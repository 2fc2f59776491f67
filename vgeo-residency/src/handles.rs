//! A map whose keys cannot dangle: one names nothing once its value is removed, and nothing in any other map.

use std::{
    hash::{BuildHasher, RandomState},
    marker::PhantomData,
    ops::{Index, IndexMut},
};

use slotmap::{DefaultKey, SlotMap};

/// Names a geometry. Once that is closed the id names nothing, ever; nor does it in another scene.
pub type GeometryId = Handle<OfGeometry>;

/// The kind of a [`GeometryId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfGeometry {}

/// Names a texture. Once that is closed the id names nothing, ever; nor does it in another scene.
pub type TextureId = Handle<OfTexture>;

/// The kind of a [`TextureId`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub enum OfTexture {}

/// A key of a [`Handles`] whose values are of the kind `Of`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Handle<Of> {
    key: DefaultKey,
    /// A random number for the map that made it, so that another scene refuses it.
    owner: u32,
    kind: PhantomData<Of>,
}

/// Values behind [`Handle`]s.
pub struct Handles<Of, Value> {
    values: SlotMap<DefaultKey, Value>,
    owner: u32,
    kind: PhantomData<Of>,
}

impl<Of, Value> Default for Handles<Of, Value> {
    fn default() -> Self {
        Self { values: SlotMap::new(), owner: RandomState::new().hash_one(()) as u32, kind: PhantomData }
    }
}

impl<Of, Value> Handles<Of, Value> {
    fn key(&self, handle: Handle<Of>) -> Option<DefaultKey> {
        (handle.owner == self.owner).then_some(handle.key)
    }

    /// Adds a value.
    pub fn insert(&mut self, value: Value) -> Handle<Of> {
        Handle { key: self.values.insert(value), owner: self.owner, kind: PhantomData }
    }

    /// The value, if the handle still names one.
    pub fn get(&self, handle: Handle<Of>) -> Option<&Value> {
        self.values.get(self.key(handle)?)
    }

    /// The same, to change.
    pub fn get_mut(&mut self, handle: Handle<Of>) -> Option<&mut Value> {
        self.values.get_mut(self.key(handle)?)
    }

    /// Takes the value out, if the handle still names one.
    pub fn remove(&mut self, handle: Handle<Of>) -> Option<Value> {
        self.values.remove(self.key(handle)?)
    }
}

impl<Of, Value> Index<Handle<Of>> for Handles<Of, Value> {
    type Output = Value;

    fn index(&self, handle: Handle<Of>) -> &Value {
        &self.values[handle.key]
    }
}

impl<Of, Value> IndexMut<Handle<Of>> for Handles<Of, Value> {
    fn index_mut(&mut self, handle: Handle<Of>) -> &mut Value {
        &mut self.values[handle.key]
    }
}

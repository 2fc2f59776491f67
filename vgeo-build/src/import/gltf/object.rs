//! Declares JSON objects that are read as browsers read them, which is what exporters are tested against.
//!
//! Any key may be absent, `null` counts as absent, and of a repeated key the last value counts. serde's derived code
//! refuses the last two.

use std::{fmt, marker::PhantomData};

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};

pub(super) trait Object: Default {
    /// Reads the value of `key` into its field, or skips it.
    fn read_value<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;
}

#[derive(Default)]
pub(super) struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Object> Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut object = T::default();
        while let Some(key) = map.next_key::<String>()? {
            object.read_value(&key, &mut map)?;
        }
        Ok(object)
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::default())
    }

    /// Lua and PHP write an empty object as `[]`.
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<T, A::Error> {
        match list.next_element::<IgnoredAny>()? {
            None => Ok(T::default()),
            Some(_) => Err(serde::de::Error::invalid_type(serde::de::Unexpected::Seq, &self)),
        }
    }
}

/// Whether `key` is the snake-case `field` in camel case.
pub(super) fn is_key_of(key: &str, field: &str) -> bool {
    let mut key = key.bytes();
    let mut starts_word = false;
    for letter in field.bytes() {
        if letter != b'_' && key.next() != Some(if starts_word { letter.to_ascii_uppercase() } else { letter }) {
            return false;
        }
        starts_word = letter == b'_';
    }
    key.next().is_none()
}

/// Declares structs. A field's key is its name in camel case, or the text after `or`.
macro_rules! objects {
    ($($name:ident { $($field:ident $(or $key:literal)?: $type:ty,)* })*) => {$(
        #[derive(Default)]
        pub(super) struct $name { $(pub $field: $type,)* }

        impl super::object::Object for $name {
            fn read_value<'de, A>(&mut self, key: &str, map: &mut A) -> std::result::Result<(), A::Error>
            where
                A: serde::de::MapAccess<'de>,
            {
                $(if super::object::is_key_of(key, stringify!($field)) $(|| key == $key)? {
                    self.$field = map.next_value::<Option<$type>>()?.unwrap_or_default();
                    return Ok(());
                })*
                map.next_value::<serde::de::IgnoredAny>().map(drop)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                deserializer.deserialize_any(super::object::ObjectVisitor::default())
            }
        }
    )*};
}

pub(super) use objects;

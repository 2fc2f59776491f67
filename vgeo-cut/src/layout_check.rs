//! Compares Rust structs with the WGSL structs that read them. Only tests use it, here and in `vgeo-render`.

/// Asserts that each named field lies at the same offset in both and, unless told `..`, that they are equally long.
macro_rules! assert_same_layout {
    ($module:expr, $wgsl:literal, $rust:ty { $($field:ident $(as $member:literal)?),+ } $($open:tt)?) => {{
        let named = |(_, ty): &(_, &naga::Type)| ty.name.as_deref() == Some($wgsl);
        let naga::TypeInner::Struct { members, span } = &$module.types.iter().find(named).expect($wgsl).1.inner else {
            panic!("{} is not a struct", $wgsl)
        };
        $(
            let name = [$($member,)? stringify!($field)][0];
            let member = members.iter().find(|member| member.name.as_deref() == Some(name)).expect(name);
            assert_eq!(member.offset as usize, std::mem::offset_of!($rust, $field), "{}.{name}", $wgsl);
        )+
        // A struct that ends in an array of any length is compared up to that array.
        let length = if stringify!($($open)?).is_empty() { *span } else { members[members.len() - 1].offset };
        assert_eq!(length as usize, size_of::<$rust>(), $wgsl);
    }};
}

pub(crate) use assert_same_layout;

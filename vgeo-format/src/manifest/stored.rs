//! The JSON shape of a manifest.
//!
//! Instances are most of one, so they are written as rows without keys. A large manifest is also *terse*: it leaves out
//! the ids and node names that a reader can infer, and prints numbers that are all exactly `f32` with an `f32`'s
//! digits. That loses nothing. Rounding the numbers would save as much, but could open gaps between the
//! primitives of one mesh.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error as _, SeqAccess, Visitor},
};

use super::{Camera, Geometry, HeadsFile, Instance, Manifest, ManifestError, Material, Member, Texture};
use crate::{ContentId, material::is_default};

/// A manifest with fewer geometries and instances than this spells everything out, for people who edit it.
const TERSE_FROM: usize = 4096;
/// Each instance gets a copy of the name that it inherits, so a long one could exhaust memory.
const MAX_INHERITED_NAME_BYTES: usize = 64;

pub(super) type Reading = Stored<'static, [[f64; 3]; 2], Keyed>;
pub(super) type Writing<'a> = Stored<'a, [Numbers<'a, 3>; 2], Row<'a>>;

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "Bounds: Deserialize<'de>, Placement: Deserialize<'de>"))]
pub(super) struct Stored<'a, Bounds, Placement> {
    #[serde(default, skip_serializing_if = "is_default")]
    f32: Singles,
    #[serde(skip_serializing_if = "Option::is_none")]
    camera: Option<Camera>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sun: Option<[f64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heads: Option<HeadsFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "at_most::<_, _, { Manifest::MAX_TEXTURES }>")]
    textures: Vec<Cow<'a, Texture>>,
    #[serde(default, deserialize_with = "at_most::<_, _, { Manifest::MAX_MATERIALS }>")]
    materials: Vec<Cow<'a, Material>>,
    #[serde(deserialize_with = "at_most::<_, _, { Manifest::MAX_GEOMETRIES }>")]
    geometries: Vec<StoredGeometry<'a, Bounds>>,
    #[serde(deserialize_with = "at_most::<_, _, { Manifest::MAX_INSTANCES }>")]
    instances: Vec<Placement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(deserialize_with = "at_most::<_, _, { Manifest::MAX_INSTANCES }>")]
    members: Vec<Cow<'a, Member>>,
}

/// Which numbers stand for the `f32` nearest to them.
#[derive(Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(default)]
struct Singles {
    bounds: bool,
    matrix: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredGeometry<'a, Bounds> {
    #[serde(default, skip_serializing_if = "is_default")]
    name: Cow<'a, str>,
    file: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_default")]
    offset: u64,
    length: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_id: Option<ContentId>,
    bounds: Bounds,
    #[serde(default, skip_serializing_if = "is_default")]
    materials: Cow<'a, [u32]>,
}

/// An instance as it is read: serde takes an object or a row.
#[derive(Deserialize)]
pub(super) struct Keyed {
    geometry: u32,
    matrix: [f64; 12],
    #[serde(default)]
    node: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Row<'a>(u32, Numbers<'a, 12>, #[serde(skip_serializing_if = "Option::is_none")] Option<&'a str>);

pub(super) struct Numbers<'a, const COUNT: usize> {
    values: &'a [f64; COUNT],
    single: bool,
}

impl<const COUNT: usize> Serialize for Numbers<'_, COUNT> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.single {
            serializer.collect_seq(self.values.map(|value| value as f32))
        } else {
            serializer.collect_seq(self.values)
        }
    }
}

impl<'a> Writing<'a> {
    pub fn of(manifest: &'a Manifest) -> Self {
        let Manifest { camera, sun, heads, textures, materials, geometries, instances, members } = manifest;
        let terse = geometries.len() + instances.len() >= TERSE_FROM;
        let f32 = Singles {
            bounds: terse && are_shorter_as_f32(geometries.iter().flat_map(|geometry| geometry.bounds.as_flattened())),
            matrix: terse && are_shorter_as_f32(instances.iter().flat_map(|instance| &instance.matrix)),
        };
        let store = |geometry: &'a Geometry| StoredGeometry {
            name: (&*geometry.name).into(),
            file: (&*geometry.file).into(),
            offset: geometry.offset,
            length: geometry.length,
            content_id: Some(geometry.content_id).filter(|&id| !terse || id_in_name(&geometry.file) != Some(id)),
            bounds: geometry.bounds.each_ref().map(|values| Numbers { values, single: f32.bounds }),
            materials: (&*geometry.materials).into(),
        };
        let row = |Instance { geometry, matrix, node }: &'a Instance| {
            let is_implied = terse && node == inherited_name(geometries, *geometry);
            Row(*geometry, Numbers { values: matrix, single: f32.matrix }, (!is_implied).then_some(node))
        };
        Self {
            f32,
            camera: *camera,
            sun: *sun,
            heads: heads.clone(),
            textures: textures.iter().map(Cow::Borrowed).collect(),
            materials: materials.iter().map(Cow::Borrowed).collect(),
            geometries: geometries.iter().map(store).collect(),
            instances: instances.iter().map(row).collect(),
            members: members.iter().map(Cow::Borrowed).collect(),
        }
    }
}

impl Reading {
    pub fn into_manifest(self) -> Result<Manifest, ManifestError> {
        let Self { f32, camera, sun, heads, textures, materials, geometries, instances, members } = self;
        let geometries = geometries.into_iter().enumerate().map(|(index, stored)| {
            let no_id = || ManifestError::Invalid(format!("geometries[{index}]: it has no content_id"));
            Ok(Geometry {
                content_id: stored.content_id.or_else(|| id_in_name(&stored.file)).ok_or_else(no_id)?,
                name: stored.name.into(),
                file: stored.file.into(),
                offset: stored.offset,
                length: stored.length,
                bounds: stored.bounds.map(|corner| restore(corner, f32.bounds)),
                materials: stored.materials.into(),
            })
        });
        let geometries = geometries.collect::<Result<Vec<_>, ManifestError>>()?;
        let instance = |Keyed { geometry, matrix, node }| Instance {
            geometry,
            matrix: restore(matrix, f32.matrix),
            node: node.unwrap_or_else(|| inherited_name(&geometries, geometry).into()),
        };
        let instances = instances.into_iter().map(instance).collect();
        let materials = materials.into_iter().map(Cow::into_owned).collect();
        let textures = textures.into_iter().map(Cow::into_owned).collect();
        let members = members.into_iter().map(Cow::into_owned).collect();
        Ok(Manifest { camera, sun, heads, textures, materials, geometries, instances, members })
    }
}

/// Whether the numbers are all exactly `f32`, and some would print shorter as such. Reading an `f32` by way of `f64`
/// rounds twice, which gives the wrong result for one value near 7e-26, so that range is excluded.
fn are_shorter_as_f32<'a>(mut numbers: impl Iterator<Item = &'a f64> + Clone) -> bool {
    numbers.clone().all(|&number| f64::from(number as f32) == number && !(7e-26..8e-26).contains(&number.abs()))
        && numbers.any(|number| (number * 256.0).fract() != 0.0)
}

fn restore<const COUNT: usize>(numbers: [f64; COUNT], single: bool) -> [f64; COUNT] {
    if single { numbers.map(|number| f64::from(number as f32)) } else { numbers }
}

fn id_in_name(file: &str) -> Option<ContentId> {
    let stem = file.strip_suffix(".vgeo")?;
    stem.get(stem.len().checked_sub(32)?..)?.parse().ok()
}

fn inherited_name(geometries: &[Geometry], index: u32) -> &str {
    let name = geometries.get(index as usize).map(|geometry| &*geometry.name);
    name.filter(|name| name.len() <= MAX_INHERITED_NAME_BYTES).unwrap_or_default()
}

/// A list that is refused as soon as it passes `LIMIT`, before a hostile one has taken its memory.
fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const LIMIT: usize>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct List<T>(usize, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Vec<T>, A::Error> {
            let mut list = Vec::new();
            while let Some(item) = items.next_element()? {
                if list.len() == self.0 {
                    return Err(A::Error::custom(format_args!("a list passes its limit of {} entries", self.0)));
                }
                list.push(item);
            }
            Ok(list)
        }
    }

    deserializer.deserialize_seq(List(LIMIT, PhantomData))
}

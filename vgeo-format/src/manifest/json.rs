//! A manifest as text.
//!
//! Instances are most of a manifest, so they are written as rows without keys; both forms are read.

use std::{fmt, io, marker::PhantomData};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{Error as _, SeqAccess, Visitor},
};
use serde_json::ser::{CompactFormatter, Formatter};

use super::{Instance, Manifest, ManifestError};

const FORMAT: &str = "vgeo-scene";

/// The keys that every version has.
#[derive(Serialize, Deserialize)]
struct Stamp {
    format: String,
    version: u32,
}

impl Stamp {
    /// Our own writer puts the stamp first, which saves a pass over the text.
    fn read(text: &[u8]) -> Result<Self, ManifestError> {
        let current = format!(r#"{{"format":"{FORMAT}","version":{},"#, Manifest::VERSION);
        if text.starts_with(current.as_bytes()) {
            return Ok(Self::current());
        }
        match serde_json::from_slice::<Self>(text) {
            Ok(stamp) if stamp.format == FORMAT => Ok(stamp),
            Err(error) if !error.is_data() => Err(error.into()),
            _ => Err(ManifestError::Foreign),
        }
    }

    fn current() -> Self {
        Self { format: FORMAT.into(), version: Manifest::VERSION }
    }
}

impl Manifest {
    /// Reads and validates UTF-8 JSON, in time and memory linear in its length. Unknown keys are ignored.
    pub fn parse(text: &[u8]) -> Result<Self, ManifestError> {
        if text.len() as u64 > Self::MAX_BYTES {
            return Err(ManifestError::Invalid(format!("it is longer than {} bytes", Self::MAX_BYTES)));
        }
        let text = without_bom(text);
        match Stamp::read(text)?.version {
            Self::VERSION => {}
            other => return Err(ManifestError::Version(other)),
        }
        let manifest: Self = serde_json::from_slice(text)?;
        manifest.validate()?;
        Ok(manifest)
    }

    /// Whether `text` says that it is a manifest, of any version, valid or not.
    pub fn is_manifest(text: &[u8]) -> bool {
        Stamp::read(without_bom(text)).is_ok()
    }

    /// Validates the manifest and gives its compact JSON, from which [`Self::parse`] gives the same manifest.
    pub fn to_json(&self) -> Result<Vec<u8>, ManifestError> {
        #[derive(Serialize)]
        struct Stamped<'a> {
            #[serde(flatten)]
            stamp: Stamp,
            #[serde(flatten)]
            manifest: &'a Manifest,
        }

        self.validate()?;
        let mut text = Vec::new();
        Stamped { stamp: Stamp::current(), manifest: self }
            .serialize(&mut serde_json::Serializer::with_formatter(&mut text, BareIntegers))?;
        text.push(b'\n');
        Ok(text)
    }
}

pub(crate) fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Writes `1` for `1.0`: most entries of most matrices are whole.
struct BareIntegers;

impl Formatter for BareIntegers {
    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let whole = value as i32;
        if f64::from(whole) == value {
            self.write_i32(writer, whole)
        } else {
            CompactFormatter.write_f64(writer, value)
        }
    }
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(super) fn rows<S: Serializer>(instances: &[Instance], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(instances.iter().map(|instance| (instance.geometry, &instance.matrix, &instance.node)))
}

/// A list that is refused as soon as it passes `LIMIT`, before a hostile one has taken its memory.
pub(super) fn at_most<'de, D: Deserializer<'de>, T: Deserialize<'de>, const LIMIT: usize>(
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

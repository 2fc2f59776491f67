//! Reads and writes a manifest as JSON.

use std::io;

use serde::{Deserialize, Serialize};
use serde_json::ser::{CompactFormatter, Formatter};

use super::{
    Manifest, ManifestError,
    stored::{Reading, Writing},
};
pub(crate) use crate::bom::without_bom;

const FORMAT: &str = "vgeo-scene";

/// The keys that every version has.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

impl Header {
    /// vgeo writes these keys first, so its own manifests need only a prefix check instead of a pass over the text.
    fn read(text: &[u8]) -> Result<Self, ManifestError> {
        let current = format!(r#"{{"format":"{FORMAT}","version":{},"#, Manifest::VERSION);
        if text.starts_with(current.as_bytes()) {
            return Ok(Self::current());
        }
        match serde_json::from_slice::<Self>(text) {
            Ok(header) if header.format == FORMAT => Ok(header),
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
        match Header::read(text)?.version {
            Self::VERSION => {}
            other => return Err(ManifestError::Version(other)),
        }
        let manifest = serde_json::from_slice::<Reading>(text)?.into_manifest()?;
        manifest.validate()?;
        Ok(manifest)
    }

    /// Whether `text` says that it is a manifest, of any version, valid or not.
    pub fn is_manifest(text: &[u8]) -> bool {
        Header::read(without_bom(text)).is_ok()
    }

    /// Validates the manifest and returns its compact JSON, which [`Self::parse`] reads back unchanged.
    pub fn to_json(&self) -> Result<Vec<u8>, ManifestError> {
        #[derive(Serialize)]
        struct WithHeader<'a> {
            #[serde(flatten)]
            header: Header,
            #[serde(flatten)]
            manifest: Writing<'a>,
        }

        self.validate()?;
        let mut text = Vec::new();
        WithHeader { header: Header::current(), manifest: Writing::of(self) }
            .serialize(&mut serde_json::Serializer::with_formatter(&mut text, BareIntegers))?;
        text.push(b'\n');
        Ok(text)
    }
}

/// Writes `1` for `1.0`: most entries of most matrices are integers.
struct BareIntegers;

impl Formatter for BareIntegers {
    fn write_f32<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f32) -> io::Result<()> {
        match whole(value.into()) {
            Some(whole) => self.write_i32(writer, whole),
            None => CompactFormatter.write_f32(writer, value),
        }
    }

    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        match whole(value) {
            Some(whole) => self.write_i32(writer, whole),
            None => CompactFormatter.write_f64(writer, value),
        }
    }
}

fn whole(value: f64) -> Option<i32> {
    Some(value as i32).filter(|&whole| f64::from(whole) == value)
}

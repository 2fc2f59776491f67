//! Import errors, and the limits on input files.

use std::{fmt::Display, io};

/// The most triangles, and the most vertices, in one mesh.
pub const MAX_MESH_ELEMENTS: u64 = 1 << 30;
/// The most corners of one polygon.
pub const MAX_POLYGON_CORNERS: u64 = 1 << 16;
/// The most instances in one file.
pub const MAX_INSTANCES: u64 = vgeo_format::Manifest::MAX_INSTANCES as u64;
/// The most materials in one mesh.
pub const MAX_MATERIALS: u64 = 1 << 16;
/// The longest name of a glTF's node, mesh or material, and the longest URI of an image, in bytes.
pub const MAX_NAME_BYTES: u64 = 4096;

/// Why a file, or a part of it, cannot be read. Whoever reports it adds the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// The operating system could not read it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Its extension is not that of a supported format.
    #[error("not a glTF, GLB, OBJ, PLY, STL or ZIP file, going by its name")]
    UnknownFormat,
    /// It is valid but has no triangles.
    #[error("no triangle geometry{}", .0.as_ref().map(|found| format!(" ({found})")).unwrap_or_default())]
    NoTriangles(Option<String>),
    /// It breaks the rules of its format.
    #[error("{0}")]
    Malformed(String),
    /// It uses a feature that vgeo does not support.
    #[error("{0}")]
    Unsupported(String),
    /// It exceeds one of the documented limits.
    #[error("{count} {what} are more than the limit of {limit}")]
    PastLimit {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        count: u64,
        /// How many there may be.
        limit: u64,
    },
    /// Another error, with the line, element or object in which it lies.
    #[error("{place}: {cause}")]
    At {
        /// Such as `line 12` or `accessor 3`.
        place: String,
        /// What is wrong there.
        cause: Box<ImportError>,
    },
}

pub(super) type Result<T> = std::result::Result<T, ImportError>;

impl ImportError {
    pub(super) fn at(self, place: impl Display) -> Self {
        Self::At { place: place.to_string(), cause: Box::new(self) }
    }
}

/// An [`ImportError::Malformed`] with a formatted message.
macro_rules! malformed {
    ($($message:tt)*) => {
        $crate::import::ImportError::Malformed(format!($($message)*))
    };
}

/// Returns [`malformed`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::import::error::malformed!($($message)*));
        }
    };
}

pub(super) use {malformed, require};

pub(super) fn check_limit(what: &'static str, count: u64, limit: u64) -> Result<()> {
    if count > limit { Err(ImportError::PastLimit { what, count, limit }) } else { Ok(()) }
}

//! The errors of reading and writing a container.

/// Why a container could not be read or written. The caller adds the file's name.
#[derive(Clone, PartialEq, Eq, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The bytes do not start with this format's magic.
    #[error(
        "not a vgeo container (vgeo-convert makes them from meshes; other products use the .vgeo extension for unrelated formats)"
    )]
    Foreign,
    /// The file was written by a later release.
    #[error("format version {0} is newer than this release reads; upgrade vgeo")]
    NewerVersion(u32),
    /// The bytes end early.
    #[error("truncated: {found} of {expected} bytes are there")]
    Truncated {
        /// How many bytes there should be.
        expected: u64,
        /// How many there are.
        found: u64,
    },
    /// The named part does not match its checksum.
    #[error("{0} fails its checksum: the file is damaged or was replaced")]
    Checksum(&'static str),
    /// The bytes break the stated rule of the format.
    #[error("malformed: {0}")]
    Malformed(&'static str),
}

/// Returns [`FormatError::Malformed`] with `message` unless `condition` holds.
pub(crate) fn require(condition: bool, message: &'static str) -> Result<(), FormatError> {
    if condition { Ok(()) } else { Err(FormatError::Malformed(message)) }
}

//! The error of a failed read.

/// Why a read failed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{name}: {cause}")]
pub struct SourceError {
    /// The source's path or URL.
    pub name: String,
    /// What went wrong.
    pub cause: String,
}

impl SourceError {
    /// An error of the source called `name`.
    pub fn new(name: impl ToString, cause: impl ToString) -> Self {
        Self { name: name.to_string(), cause: cause.to_string() }
    }
}

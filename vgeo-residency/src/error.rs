//! Why something did not load.

use vgeo_format::{FormatError, source::SourceError};

use crate::BudgetError;

/// Why a container or a texture, or a part of one, did not load.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its bytes could not be read.
    #[error(transparent)]
    Source(#[from] SourceError),
    /// Its bytes were refused.
    #[error("{name}: {cause}")]
    Format {
        /// The file's path or URL.
        name: String,
        /// What is wrong with them.
        cause: FormatError,
    },
    /// It is not the file that was expected.
    #[error("{0}: the file is not the one that the scene names; it was rebuilt or replaced")]
    Replaced(String),
    /// The table has no room for its pages.
    #[error("{0}: the scene has more pages than the table can hold")]
    TooManyPages(String),
    /// Its root does not fit beside the others. It opens as soon as there is room.
    #[error("{name}: {cause}")]
    OverBudget {
        /// The container's path or URL.
        name: String,
        /// Which budget is too small.
        cause: BudgetError,
    },
}

impl LoadError {
    pub(crate) fn format(name: &str, cause: FormatError) -> Self {
        Self::Format { name: name.to_owned(), cause }
    }
}

//! What the viewer and the tools share as commands. It is no part of the library's API.

#[cfg(feature = "import")]
pub mod output;
pub mod terminal;
pub mod values;

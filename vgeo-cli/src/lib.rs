//! What vgeo's commands and its viewer share: argument parsers, terminal messages and output files.

#[cfg(feature = "output")]
pub mod output;
pub mod terminal;
pub mod values;

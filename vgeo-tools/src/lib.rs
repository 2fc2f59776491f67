//! What vgeo's command-line tools share.

pub mod args;
pub mod cli;
pub mod summary;

//! How every tool speaks and ends.

pub use vgeo_build::cli::terminal::{exit, message, print, printable};

/// Such as `1 container` or `17,424 instances`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

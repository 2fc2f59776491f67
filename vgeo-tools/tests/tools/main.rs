//! The tools, as users run them.

mod commands;
#[cfg(target_os = "linux")]
mod limits;
mod network;
mod shell;
mod textures;

//! The tools, as users run them.

mod commands;
mod network;

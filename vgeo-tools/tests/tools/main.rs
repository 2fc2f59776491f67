//! The tools, as users run them.

mod network;

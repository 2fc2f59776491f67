//! What vgeo's command-line tools share, and the server behind `vgeo-serve`.

pub mod allocator;
pub mod serve;
pub mod summary;

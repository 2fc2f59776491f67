//! vgeo-viewer.

fn main() {}

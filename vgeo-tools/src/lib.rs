//! vgeo-tools.
